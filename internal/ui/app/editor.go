package app

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/ui/page"
)

// editor is a record's form with what it holds now.
type editor struct {
	*pageRequest
	*layout
	object *object
	form   *compile.CompiledForm
	// stored is nil for a new record.
	stored *records.Record
	// editable marks the fields to which the user may give a value.
	editable map[string]bool
	// texts is what each field's inputs hold, and values the record as it would be saved.
	texts  map[string][]string
	values map[string]any
	// unseen are the presets that have no input.
	unseen map[string]any
	// undecided marks the lookups whose search box holds text that matches none of the chosen records.
	undecided map[string]bool
	// lines are the children that the form edits, once addLines has run.
	lines []*lines
}

func (v *pageRequest) editor(request formRequest) (e *editor, err error) {
	e = &editor{pageRequest: v}
	if request.id == "" {
		e.object, err = v.need(request.object, "create")
	} else if e.object, err = v.need(request.object, "update"); err == nil {
		e.stored, err = v.data.Get(request.object, request.id)
	}
	if err != nil {
		return nil, err
	}
	if e.editable, err = v.editableFields(e.object); err != nil {
		return nil, err
	}
	e.form = e.object.form(request.form)
	e.layout = e.object.layOut(e.form)
	e.addRest(e.furtherFields(request.form == ""))
	if request.cell != "" {
		e.keepOnly(request.cell)
	}
	return e, e.fill(e.presets(request.presets))
}

// editableFields marks the fields to which the user may give a value.
func (v *pageRequest) editableFields(o *object) (map[string]bool, error) {
	names, err := v.data.Editable(o.Name)
	editable := make(map[string]bool, len(names))
	for _, name := range names {
		editable[name] = true
	}
	return editable, err
}

// fill gives each field what was posted for it, else its preset, else its initial value.
func (e *editor) fill(presets map[string]any) error {
	e.texts, e.values, e.unseen, e.undecided = map[string][]string{}, map[string]any{}, map[string]any{}, map[string]bool{}
	for f := range e.object.Def.AllFields() {
		held, isPreset := presets[f.Name]
		if isPreset && !e.placed[f.Name] && e.editable[f.Name] {
			e.unseen[f.Name] = held
		} else if !isPreset {
			held = e.initial(f)
		}
		e.texts[f.Name], e.values[f.Name] = textsOf(f, held, e.zone), held
		switch texts := e.PostForm[inputPrefix+e.nameOf(f)]; {
		case !e.isPosted(f):
		case f.IsMasked() && strings.Join(texts, "") == "" && !e.PostForm.Has(clearPrefix+e.nameOf(f)): // its input is always shown empty
		case e.stored != nil && e.isOutdated(f, e.was(f)):
			e.Form.Set(wasPrefix+e.nameOf(f), e.was(f))
		default:
			e.hold(f, texts)
		}
	}
	return e.chooseFound()
}

func (e *editor) hold(f *metadata.Field, texts []string) {
	e.texts[f.Name] = texts
	e.values[f.Name], _ = parse(f, texts, e.zone) // saving reports what cannot be read
}

// chooseFound gives each lookup the record that its search box names.
func (e *editor) chooseFound() error {
	for _, s := range e.sections {
		for _, f := range s.fields {
			if !e.lookups().isSearched(f.Field) {
				continue
			}
			found, err := e.lookups().search(f.Field, e.texts[f.Name], e.offered(f))
			if err != nil {
				return err
			}
			e.hold(f.Field, found.held)
			e.undecided[f.Name] = !found.decided
		}
	}
	return nil
}

// furtherFields returns the fields to offer even if the form leaves them out. For a new record, those are the required
// fields without a default. For a stored record's default form they are all editable fields, so that each can be edited
// somewhere.
func (e *editor) furtherFields(isDefault bool) []*metadata.Field {
	fields := e.object.ownFields()
	if owner := metadata.SystemField(metadata.OwnerID); e.stored != nil && e.object.Def.Field(owner.Name) == owner {
		fields = append(fields, owner)
	}
	return slices.DeleteFunc(fields, func(f *metadata.Field) bool {
		needed := e.stored == nil && f.IsRequired() && !f.HasDefault()
		wanted := needed || isDefault && e.stored != nil
		return !wanted || !e.editable[f.Name]
	})
}

// presets returns the values that the form starts with. For a new record, the address overrides the form's defaults.
// The given values override both.
func (e *editor) presets(given map[string]any) map[string]any {
	presets := map[string]any{}
	if e.stored == nil {
		for _, initial := range e.form.Initial {
			presets[initial.Field.Name], _ = initial.Eval(e.env(nil)) // one that fails leaves the input empty
		}
		for param, texts := range e.URL.Query() {
			if name, ok := strings.CutPrefix(param, inputPrefix); ok && e.object.field(name) != nil {
				presets[name], _ = parse(e.object.field(name), texts, e.zone)
			}
		}
	}
	maps.Copy(presets, given)
	return presets
}

// initial is a field's stored value, or for a new record its default unless that depends on other fields.
func (e *editor) initial(f *metadata.Field) (v any) {
	if e.stored != nil {
		v, _ = e.stored.Field(f.Name)
	} else if compiled := e.object.Compiled.Fields[f.Name]; compiled != nil && compiled.Default != nil && !f.IsMasked() {
		if program := compiled.Default.Program; program == nil || len(program.Fields(e.object.Name)) == 0 {
			v, _ = compiled.Default.Eval(e.env(nil))
		}
	}
	return v
}

func (e *editor) isPosted(f *metadata.Field) bool { return e.PostForm.Has(wasPrefix + e.nameOf(f)) }

// was is the fingerprint of a field's stored value.
func (e *editor) was(f *metadata.Field) string {
	return fingerprint(f, textsOf(f, e.initial(f), e.zone), e.zone)
}

func (e *editor) isFixed(f placedField) bool {
	if !e.editable[f.Name] || f.settings.Readonly || e.stored != nil && f.settings.Immutable {
		return true
	}
	if f.ReadonlyWhen == nil || e.stored == nil {
		return false
	}
	vars := &expr.RecordVars{Record: e.stored, Previous: e.stored, User: e.rights.User()}
	if master := e.object.Def.Master(); master != nil {
		if parent, err := e.data.Get(master.Target(), value.Text(e.initial(master))); err == nil {
			vars.Parent = parent
		}
	}
	locked, _ := f.ReadonlyWhen.Test(&expr.Env{Vars: vars, Now: e.data.Now, Follow: e.followOrFail}) // if the condition fails here, saving still enforces it
	return locked
}

func anySet(conditions ...*expr.Program) bool { return cmp.Or(conditions...) != nil }

// inputs fills the sections with their controls.
func (e *editor) inputs() ([]*section, error) {
	for _, s := range e.sections {
		s.Conditional, s.Hidden = anySet(s.when...), !e.shows(e.values, s.when...)
		for _, f := range s.fields {
			if e.stored == nil && e.isFixed(f) {
				continue
			}
			in, err := e.control(f, e.stored)
			if err != nil {
				return nil, err
			}
			s.Inputs = append(s.Inputs, in)
		}
	}
	return slices.DeleteFunc(e.sections, func(s *section) bool { return len(s.Inputs) == 0 }), nil
}

// control returns a field's input or, if the field cannot be changed, its value in shown.
func (e *editor) control(f placedField, shown *records.Record) (in *input, err error) {
	if e.isFixed(f) {
		in = &input{Name: e.nameOf(f.Field), Control: "fixed", Fixed: e.cellOf(f.Field, shown, false)}
	} else if in, err = e.input(f); err != nil {
		return nil, err
	}
	in.Label, in.Wide = f.label(), in.Wide || f.isWide()
	in.Conditional, in.Hidden = anySet(f.when, f.VisibleWhen), !e.shows(e.values, f.when, f.VisibleWhen)
	return in, nil
}

// offered selects the records that a lookup lists: by its filters, and by the values of the fields on which it depends.
func (e *editor) offered(f placedField) *filter.Filter {
	offered, target := f.Offered, e.lookups().targetOf(f.Field)
	if target == nil {
		return offered
	}
	for _, ref := range f.DependsOn {
		if held, compared := e.values[ref.Field], target.Field(cmp.Or(ref.Param, ref.Field)); held != nil && compared != nil {
			if narrowed, err := filter.Condition(compared, "$eq", held); err == nil {
				offered = filter.And(offered, narrowed)
			}
		}
	}
	return offered
}

func (e *editor) input(f placedField) (*input, error) {
	shown := f.Field
	if e.rights.Masked(e.object.Name, f.Name) { // a date's or number's input would drop the mask, and so the value
		shown = &metadata.Field{Name: f.Name, Type: metadata.FieldText, Required: f.Required, Description: "Shown in part. To change it, type all of it."}
	}
	in, err := e.newInput(shown, e.texts[f.Name], e.offered(f))
	if err != nil {
		return nil, err
	}
	in.Required = in.Required || f.settings.Required
	in.Help, in.Placeholder = f.settings.HelpText.Or(in.Help), f.settings.Placeholder.Or(in.Placeholder)
	if in.Was = e.was(f.Field); e.isPosted(f.Field) {
		in.Was = e.Form.Get(wasPrefix + in.Name)
	}
	if f.IsMasked() && e.initial(f.Field) != nil {
		in.Clearable, in.Cleared = !in.Required, e.PostForm.Has(clearPrefix+in.Name)
		in.Placeholder = "Leave empty to keep the stored one"
	}
	if len(f.settings.Options) > 0 {
		in.offer(f.Field, writtenChoices(f.settings.Options))
	}
	if len(f.OptionVisibleWhen) > 0 {
		in.Narrowed = true
		in.offer(f.Field, slices.DeleteFunc(in.Choices, func(c choice) bool { return !e.shows(e.values, f.OptionVisibleWhen[c.Value]) }))
	}
	return in, nil
}

// offers reports whether the form has an input of some name.
func (e *editor) offers(input string) bool {
	return e.placed[input] || slices.ContainsFunc(e.lines, func(l *lines) bool { return l.offers(input) })
}

// changes are the values to write: for a stored record, only those that the person changed.
func (e *editor) changes() (map[string]any, problem.List) {
	changes := maps.Clone(e.unseen)
	var problems problem.List
	if e.scope == "" {
		problems = e.strays(e.offers)
	}
	for _, s := range e.sections {
		for _, f := range s.fields {
			at, shown := problem.Path(e.nameOf(f.Field)), e.shows(e.values, f.conditions(s)...)
			if !e.isPosted(f.Field) {
				if held := e.values[f.Name]; e.stored == nil && held != nil && f.settings.Readonly && e.editable[f.Name] {
					changes[f.Name] = held
				}
				continue
			}
			was, typed := e.PostForm.Get(wasPrefix+string(at)), fingerprint(f.Field, e.texts[f.Name], e.zone)
			switch v, err := parse(f.Field, e.texts[f.Name], e.zone); {
			case shown && e.undecided[f.Name]:
				problems = append(problems, undecided(string(at)))
			case v == nil && err == nil && shown && f.settings.Required:
				problems.Add(problem.Invalid, at, "a value is required")
			case typed == was && (e.stored != nil || !shown || v == nil):
			case err != nil:
				problems.Add(problem.Invalid, at, "%v", err)
			case e.stored == nil || page.Compare(was, typed, e.was(f.Field)) == page.Edited:
				changes[f.Name] = v
			case page.Compare(was, typed, e.was(f.Field)) == page.Clashing:
				problems = append(problems, e.clash(string(at), e.was(f.Field), f.Field, e.stored))
			}
		}
	}
	return changes, problems
}
