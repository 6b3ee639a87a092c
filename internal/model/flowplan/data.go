package flowplan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// dataObject resolves the object of a node that reads or writes records, and adds it to a list of facts.
func (c *compiler) dataObject(n *node, name string, facts *[]string) *metadata.Object {
	if c.usesData == nil && !c.asSystem {
		c.usesData = n
	}
	*facts = append(*facts, name)
	if object := c.Object(name); object != nil && object != metadata.SysUser {
		return object
	}
	return c.needObject(name, n.key("objectName"))
}

// filter compiles a where filter. It is nil if there is none, or the object is unknown.
func (c *compiler) filter(raw []byte, object *metadata.Object, at problem.Path) *filter.Filter {
	if isEmpty(raw) || object == nil || c.Full() {
		return nil
	}
	parsed, problems := filter.ParseWhere(raw, object, at, filter.Options{Tokens: &c.scope})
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
			if key.Str == metadata.ID { // the id of another object's record would match nothing
				c.checkID(operand.Str, object, at)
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

func (c *compiler) checkID(source string, object *metadata.Object, at problem.Path) {
	if source == "{record.id}" && object == c.record.object && !c.record.shadowed {
		return
	}
	template, _ := expr.CompileTemplate(source, &c.scope)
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

func readGetRecord(c *compiler, n *node, config *metadata.GetRecordConfig) func() Step {
	c.declare(n, config.OutputVariable, n.key("outputVariable"))
	return func() Step {
		object := c.dataObject(n, config.ObjectName, &c.plan.Facts.Reads)
		step := &GetRecord{Object: config.ObjectName, Fields: config.Fields, Limit: max(config.Limit, 1), Output: config.OutputVariable}
		step.Filter = c.filter(config.Filter, object, n.key("filter"))
		if step.Limit == 1 && isEmpty(config.Filter) {
			c.lacks(n, "filter", `without a limit get_record reads one record, and no filter says which; give a filter, or a "limit" above 1 for a list`)
		}
		result := c.projection(object, config.Fields, n.key("fields"))
		n.gives = []output{{"record", result}, {"id", idOf(object)}}
		if step.Limit > 1 {
			result = expr.ListOf(result)
			n.gives = []output{{"records", result}}
		}
		if n.damaged {
			result = expr.Any
		}
		c.assign(step.Output, result)
		return step
	}
}

// projection is the type of a record of which only some fields are read, or all if none are named.
func (c *compiler) projection(object *metadata.Object, names []string, at problem.Path) expr.Type {
	if object == nil || len(names) == 0 {
		return expr.RecordOf(object)
	}
	members, complete := map[string]expr.Type{metadata.ID: expr.IDOf(object.Name)}, true
	for i, name := range names {
		if c.NeedField(at.Index(i), object, name) == nil {
			complete = false
		} else {
			members[name] = fieldType(object, name)
		}
	}
	if !complete {
		return expr.RecordOf(object)
	}
	return expr.StructOf(members)
}

func readCreateRecord(c *compiler, n *node, config *metadata.CreateRecordConfig) func() Step {
	c.declare(n, config.OutputVariable, n.key("outputVariable"))
	return func() Step {
		object := c.dataObject(n, config.ObjectName, &c.plan.Facts.Creates)
		step := &CreateRecord{Object: config.ObjectName, Output: config.OutputVariable}
		at := n.key("fields")
		step.Fields = c.writtenFields(object, config.Fields, at)
		if object != nil && !n.damaged {
			c.requireFields(object, step.Fields, at)
			c.checkInitialStates(n, object, step.Fields)
		}
		c.noteWrite(n, step.Object)
		n.gives = []output{{"record", expr.RecordOf(object)}, {"id", idOf(object)}}
		c.assign(step.Output, expr.RecordOf(object))
		return step
	}
}

// writtenFields compiles the values that a node writes.
func (c *compiler) writtenFields(object *metadata.Object, values shape.Map[metadata.FlowValue], at problem.Path) []Member {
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

// requireFields reports each required field that a new record would lack.
func (c *compiler) requireFields(object *metadata.Object, given []Member, at problem.Path) {
	var meant []string
	for _, member := range given {
		if object.Field(member.Name) == nil && !c.Full() {
			meant = append(meant, problem.Nearest(member.Name, object.FieldNames()))
		}
	}
	for field := range object.AllFields() {
		if !field.IsRequired() || field.HasDefault() || slices.Contains(meant, field.Name) ||
			slices.ContainsFunc(given, func(m Member) bool { return m.Name == field.Name && !isBlank(m.Value) }) {
			continue
		}
		advice := field.Type.Info().Holds
		if len(field.Options) > 0 {
			advice = "one of " + problem.Choices(slices.Collect(field.OptionValues()))
		} else if field.Target() != "" {
			advice = "the id of a record of " + field.Target()
		}
		c.Errorf(at.Key(field.Name), "%s requires the field %s; give %s", object.Name, problem.Quote(field.Name), advice)
	}
}

// idOperand is what a filter requires the id to equal, if anything.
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

// selection compiles which records a node changes. verb is update or delete.
func (c *compiler) selection(n *node, object *metadata.Object, config *metadata.DeleteRecordConfig, verb string) Selection {
	errors := len(c.Errors)
	s := Selection{Object: config.ObjectName, Multi: config.Multi, Filter: c.filter(config.Filter, object, n.key("filter"))}
	facts := &c.plan.Facts
	switch unfiltered := isEmpty(config.Filter) || object != nil && s.Filter.IsAll(); {
	case n.damaged || len(c.Errors) > errors:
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
func (c *compiler) selectsOwnRecord(config *metadata.DeleteRecordConfig) bool {
	return config.ObjectName == c.plan.Trigger.Object && !c.record.shadowed && c.symbols["id"] == nil && isOwnID(idOperand(gjson.ParseBytes(config.Filter)))
}

func isOwnID(operand gjson.Result) bool {
	token := strings.Trim(cmp.Or(operand.Str, operand.Get("source").Str), "{} $")
	return token == "record.id" || token == "id" || token == "previous.id"
}

// countOfRecords is what a node that updates or deletes gives.
var countOfRecords = []output{{"result", expr.Number}}

func readUpdateRecord(c *compiler, n *node, config *metadata.UpdateRecordConfig) func() Step {
	return func() Step {
		asTriggered := c.recordIsAsTriggered()
		object := c.dataObject(n, config.ObjectName, &c.plan.Facts.Updates)
		step := &UpdateRecord{Selection: c.selection(n, object, &config.DeleteRecordConfig, "update")}
		step.Fields = c.writtenFields(object, config.Fields, n.key("fields"))
		c.checkTransitions(n, object, config, step.Fields, asTriggered)
		if len(step.Fields) == 0 && !n.damaged {
			c.Errorf(n.key("fields"), "the node changes nothing; name the fields to set")
		}
		for _, member := range step.Fields {
			if object != nil && isBlank(member.Value) && object.Field(member.Name) != nil && object.Field(member.Name).IsRequired() {
				c.Errorf(n.key("fields").Key(member.Name), "%s is required and cannot be cleared; give a value, or leave it out", problem.Quote(member.Name))
			}
		}
		if trigger := &c.plan.Trigger; (trigger.Before || trigger.Delete) && c.selectsOwnRecord(&config.DeleteRecordConfig) {
			step.Pending = true
			if trigger.Delete {
				c.Errorf(n.key("filter"), "the record is being deleted, so it cannot be updated; to keep it, refuse the deletion in a record-before-delete flow with an end node whose outcome is refused")
			} else if where := gjson.ParseBytes(config.Filter); len(where.Map()) > 1 || !where.Get(metadata.ID).Exists() {
				c.Errorf(n.key("filter"), `a before-trigger changes its record by the filter {"id": "{record.id}"} alone; move the other tests to a condition`)
			}
		} else {
			c.noteWrite(n, step.Object)
		}
		n.gives = countOfRecords
		return step
	}
}

func readDeleteRecord(c *compiler, n *node, config *metadata.DeleteRecordConfig) func() Step {
	return func() Step {
		object := c.dataObject(n, config.ObjectName, &c.plan.Facts.Deletes)
		step := &DeleteRecord{c.selection(n, object, config, "delete")}
		if trigger := &c.plan.Trigger; (trigger.Before || trigger.Delete) && c.selectsOwnRecord(config) {
			c.Errorf(n.key("filter"), "this flow cannot delete the record that is being written or deleted; to stop the write, use a before-trigger with an end node whose outcome is refused")
		}
		c.noteWrite(n, step.Object)
		n.gives = countOfRecords
		return step
	}
}
