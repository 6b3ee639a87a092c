package flowplan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/invopop/jsonschema"
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// This file holds what the nodes that read and write records have in common.

// Selection is the records that a node updates or deletes.
type Selection struct {
	Object string
	// Filter names one id unless Multi is set. With Multi it may be nil, which selects every record.
	Filter *filter.Filter
	Multi  bool
}

func (s *Selection) records(w Vocabulary) string {
	switch {
	case s.Multi && s.Filter.IsAll():
		return "EVERY " + w.Each(s.Object)
	case s.Multi:
		return "every " + w.Each(s.Object) + where(w, s.Object, s.Filter)
	}
	return w.The(s.Object, s.Filter)
}

func (s *Selection) selects() (string, *filter.Filter) { return s.Object, s.Filter }

func refuseSelectors(s *jsonschema.Schema) {
	for _, key := range []string{"recordId", "id"} {
		shape.Refuse(s, key, problem.Invalid, `a record is selected by a filter; write "filter": {"id": "{record.id}"}`)
	}
	shape.Synonym(s, "where", "filter")
}

func fieldSynonyms(s *jsonschema.Schema) {
	shape.Synonym(s, "values", "fields")
	shape.Synonym(s, "data", "fields")
}

// dataObject resolves the object of a node that reads or writes records, and notes the node's effect on it.
func dataObject(c *compiler, n *node, name string) *metadata.Object {
	if c.usesData == nil && !c.asSystem {
		c.usesData = n
	}
	switch facts := &c.plan.Facts; n.Effect() {
	case CreatesRecords:
		facts.Creates = append(facts.Creates, name)
	case UpdatesRecords:
		facts.Updates = append(facts.Updates, name)
	case DeletesRecords:
		facts.Deletes = append(facts.Deletes, name)
	default:
		facts.Reads = append(facts.Reads, name)
	}
	if object := c.Object(name); object != nil && (object != metadata.SysUser || n.Effect() == ReadsRecords) {
		warnIfLocked(c, n, object)
		return object
	}
	return c.needObject(name, n.key("objectName"))
}

// compileFilter compiles a where filter. It is nil if there is none, or the object is unknown.
func compileFilter(c *compiler, raw []byte, object *metadata.Object, at problem.Path) *filter.Filter {
	if isEmpty(raw) || object == nil || c.Full() {
		return nil
	}
	parsed, problems := filter.ParseWhere(raw, object, at, filter.Options{Tokens: &c.exprScope})
	c.Report("", problems)
	slices.Sort(c.reads)
	reads := slices.Compact(c.reads)
	gjson.ParseBytes(raw).ForEach(func(key, operand gjson.Result) bool {
		at := at.Key(key.Str)
		for _, name := range reads {
			if strings.Contains(operand.Raw, name) {
				c.checkRead(name, operand.Raw, at)
			}
		}
		if len(problems) == 0 && operand.Type == gjson.String {
			c.forgetsBraces(operand.Str, at)
			if field := object.Field(key.Str); field != nil && len(field.Options) > 0 && strings.HasPrefix(operand.Str, "{") {
				c.checkLiteralsOf(strings.Trim(operand.Str, "{} "), field, at)
			}
			if key.Str == metadata.ID { // catch the id of a record of another object, which would match nothing
				checkID(c, operand.Str, object, at)
			}
		}
		return !c.Full()
	})
	c.reads = c.reads[:0]
	if len(problems) == 0 && parsed != nil && len(parsed.Children) > 1 {
		c.CanMatch(at, parsed, object)
	}
	return parsed
}

func checkID(c *compiler, source string, object *metadata.Object, at problem.Path) {
	if source == "{record.id}" && object == c.record.object && !c.record.shadowed {
		return
	}
	template, _ := expr.CompileTemplate(source, &c.exprScope)
	if template == nil || template.Type().Fits(expr.IDOf(object.Name)) {
		return
	}
	advice := "use a lookup to it, or filter on another field"
	for field := range object.AllFields() {
		if field.Target() != "" && field.Target() == template.Type().Target {
			advice = "to select the records that point to it, filter on " + field.Name
			break
		}
	}
	c.Errorf(at, "%s is %s, which no record of %s has; %s", source, template.Type(), object.Name, advice)
}

// writtenFields compiles the values that a node writes.
func writtenFields(c *compiler, object *metadata.Object, values shape.Map[metadata.FlowValue], at problem.Path) []Member {
	members := make([]Member, 0, values.Len())
	for name, raw := range values.All() {
		at := at.Key(name)
		field := c.NeedField(at, object, name)
		switch {
		case field == nil:
		case field.IsComputed():
			c.Errorf(at, "%s is a %s field, which the server computes; remove it, or write the fields that it is computed from", problem.Quote(name), field.Type)
			field = nil
		case field.IsServerSet():
			c.Errorf(at, "%s is a system field, which the server sets; remove it", problem.Quote(name))
			field = nil
		case field.Readonly && !c.asSystem:
			c.Errorf(at, `%s is read-only for users; remove it, or give the flow "runAs": "system"`, problem.Quote(name))
		}
		members = append(members, Member{name, c.fieldValue(field, raw, at)})
	}
	return members
}

func isBlank(v *Value) bool {
	constant, ok := v.Constant()
	text, isText := constant.(string)
	return ok && (constant == nil || isText && strings.TrimSpace(text) == "")
}

// idOperand returns the value that a filter requires the id to equal, if there is one.
func idOperand(where gjson.Result) gjson.Result {
	id := where.Get(metadata.ID)
	if id.IsObject() && !id.Get("dialect").Exists() {
		id = id.Get("$eq")
	}
	if id.Type == gjson.Null {
		for _, part := range where.Get("$and").Array() {
			if id = idOperand(part); id.Type != gjson.Null {
				break
			}
		}
	}
	return id
}

// compileSelection compiles which records a node changes. verb is update or delete.
func compileSelection(c *compiler, n *node, object *metadata.Object, config *DeleteRecordConfig, verb string) Selection {
	errors := len(c.Errors)
	s := Selection{Object: config.ObjectName, Multi: config.Multi, Filter: compileFilter(c, config.Filter, object, n.key("filter"))}
	facts := &c.plan.Facts
	switch unfiltered := isEmpty(config.Filter) || object != nil && s.Filter.IsAll(); {
	case n.undecoded || len(c.Errors) > errors:
	case config.Multi && unfiltered:
		facts.Multi, facts.Unfiltered = append(facts.Multi, n.ID), append(facts.Unfiltered, n.ID)
		c.Warnf(n.key("multi"), "with no filter this will %s every record of %s; add a filter unless that is meant", verb, config.ObjectName)
	case config.Multi:
		facts.Multi = append(facts.Multi, n.ID)
	case unfiltered:
		c.Errorf(n.key("filter"), `no filter says which record to %s; give one such as {"id": "{record.id}"}, or "multi": true to %[1]s every record`, verb)
	case object != nil && !s.Filter.NamesOneRecord():
		c.Errorf(n.key("filter"), `the filter does not name one id, so it may match several records; filter on id, or give "multi": true to %s all that match`, verb)
	}
	return s
}

// selectsOwnRecord reports whether a node's filter names the record that started the flow.
func selectsOwnRecord(c *compiler, config *DeleteRecordConfig) bool {
	return config.ObjectName == c.plan.Trigger.Object && !c.record.shadowed && c.symbols["id"] == nil && isOwnID(idOperand(gjson.ParseBytes(config.Filter)))
}

func isOwnID(operand gjson.Result) bool {
	token := strings.Trim(cmp.Or(operand.Str, operand.Get("source").Str), "{} $")
	return token == "record.id" || token == "id" || token == "previous.id"
}

// countOfRecords is the output of a node that updates or deletes.
var countOfRecords = []output{{"result", expr.Number}}
