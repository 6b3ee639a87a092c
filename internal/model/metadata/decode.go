package metadata

import (
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
)

// Decode reads the definition of the item called name. T is the struct of its type.
// Even if there are problems, Decode returns what it could read, with the names filled
// in and no nil pointer among the fields, actions or views. It returns nil only if it
// could read nothing.
func Decode[T any](name string, raw []byte) (*T, problem.List) {
	if len(raw) > MaxItemBytes {
		return nil, problem.List{problem.New(problem.TooLarge, "", "the definition has %d bytes; the limit is 1 MiB", len(raw))}
	}
	definition, slips, unread := DecodeAsMeant[T](raw, "")
	problems := slices.Concat(slips, unread)
	if definition == nil {
		return nil, problems
	}
	if item, ok := any(definition).(interface{ item() *Item }); ok {
		item.item().unread = unread
		problems = append(problems, item.item().setName(name)...)
	}
	if object, ok := any(definition).(*Object); ok {
		adviseOnFields(problems)
		problems = append(problems, object.link()...)
	}
	if item, ok := any(definition).(interface{ index() }); ok {
		item.index()
	}
	return definition, problems
}

// foreignFieldTypes maps what other systems call a type to its name here.
var foreignFieldTypes = map[string]string{
	"string": "text", "varchar": "text", "longtext": "textarea", "integer": "number", "int": "number", "float": "number",
	"double": "number", "decimal": "number", "money": "currency", "bool": "boolean", "checkbox": "boolean",
	"timestamp": "datetime", "picklist": "select", "enum": "select", "dropdown": "select", "reference": "lookup",
	"relation": "lookup", "rollup": "summary", "computed": "formula", "attachment": "file", "object": "json", "array": "tags",
}

// adviseOnFields gives better advice than a schema can on two habits from other systems.
func adviseOnFields(problems problem.List) {
	for i, p := range problems {
		wrong, _, _ := strings.Cut(p.Message, "; ")
		quoted, _, _ := strings.Cut(wrong, " ")
		keys, meant := strings.Split(string(p.Path), "."), foreignFieldTypes[strings.ToLower(strings.Trim(quoted, `"`))]
		switch {
		case p.Path == "fields":
			problems[i].Message = wrong + `; map each field's name to its definition, as in {"title": {"type": "text"}}`
		case len(keys) == 3 && keys[0] == "fields" && keys[2] == "type" && meant != "":
			problems[i].Message = wrong + "; did you mean " + problem.Quote(meant) + "?"
		}
	}
}

func (it *Item) item() *Item { return it }

func (it *Item) setName(name string) (problems problem.List) {
	if it.Name != "" && it.Name != name {
		problems.Add(problem.Invalid, "name", "%s differs from the item's name %s; make them the same, or leave this key out",
			problem.Quote(it.Name), problem.Quote(name))
	}
	it.Name = name
	return problems
}

// link tells an object's parts, such as its fields, their own names and that of the object.
func (o *Object) link() (problems problem.List) {
	o.addAttachments()
	for name, f := range o.Fields.All() {
		if f == nil {
			f = &Field{}
			o.Fields.Set(name, f)
		}
		if f.Name != "" && f.Name != name {
			problems.Add(problem.Invalid, problem.Path("fields").Key(name).Key("name"),
				"%s differs from the field's key %s; leave this key out", problem.Quote(f.Name), problem.Quote(name))
		}
		f.Name, f.object = name, o.Name
		f.SetOptions(f.Options)
		if slices.ContainsFunc(f.Options, func(o Option) bool { return needsRespelling(o.Value) }) {
			f.optionAt = addRespellings(positions(f.Options, func(o *Option) string { return o.Value }))
		}
		if needsRespelling(name) {
			o.misnamed.Set(Respell(name), f)
			f.Required = false // it may be given by either spelling
		}
		if o.IsPartial() && (f.Option("") != nil || o.Unread("fields."+name+".options") || o.Unread("fields."+name+".multiple")) {
			f.Type, f.Required = "", false // no use of the field can be judged without these
		}
		if f.Required && o.IsPartial() && slices.ContainsFunc(o.unread, func(p problem.Problem) bool { return strings.HasPrefix(string(p.Path), "fields."+name+".") }) {
			f.Required = false // what could not be read may be its default
		}
	}
	for i, action := range o.Actions {
		if action == nil {
			o.Actions[i] = &Action{}
		}
		if o.Actions[i].ObjectName == "" {
			o.Actions[i].ObjectName = o.Name
		}
	}
	o.actionAt = addRespellings(positions(o.Actions, func(a **Action) string { return (*a).Name }))
	fill(&o.ListViews)
	return problems
}

func (v *View) index() {
	fill(&v.ListViews)
	fill(&v.FormViews)
}

func (d *Dataset) index() {
	d.dimensionAt = addRespellings(positions(d.Dimensions, func(d *Dimension) string { return d.Name }))
	d.measureAt = addRespellings(positions(d.Measures, func(m *Measure) string { return m.Name }))
}

// positions maps each name to the first element that has it.
func positions[T any](elements []T, name func(*T) string) map[string]int {
	if len(elements) == 0 {
		return nil
	}
	at := make(map[string]int, len(elements))
	for i := range slices.Backward(elements) {
		at[name(&elements[i])] = i
	}
	return at
}

// addRespellings makes a badly spelt name, such as dueDate, also known by the spelling that
// its error suggests, due_date. References that already use that spelling then get no error.
func addRespellings(positions map[string]int) map[string]int {
	for name, i := range positions {
		if _, taken := positions[Respell(name)]; !taken {
			positions[Respell(name)] = i
		}
	}
	return positions
}

func element[T any](elements []T, positions map[string]int, name string) *T {
	if i, ok := positions[name]; ok {
		return &elements[i]
	}
	return nil
}

// fill replaces each nil pointer, which a value that did not decode leaves, with an empty value.
func fill[T any](m *shape.Map[*T]) {
	for key, v := range m.All() {
		if v == nil {
			m.Set(key, new(T))
		}
	}
}
