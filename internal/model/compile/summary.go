package compile

import (
	"cmp"
	"slices"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

func (c fieldCheck) summary(at problem.Path, object *metadata.Object, field *metadata.Field) *CompiledSummary {
	summary := field.SummaryOperations
	if summary == nil {
		c.Missingf(at, `a summary needs to know what to aggregate; give {"object": "<child>", "field": "<its field>", "function": "sum"}`)
		return nil
	}
	if c.awaitsChild(at.Key("object"), summary.Object) {
		return nil
	}
	child := c.NeedObject(at.Key("object"), summary.Object)
	if child == nil {
		return nil
	}
	compiled := &CompiledSummary{Object: child.Name, Function: summary.Function, Filter: c.where(at.Key("filter"), summary.Filter, child)}
	if link := c.childLink(at, child, object, summary.RelationshipField); link != nil {
		compiled.Link = link.Name
	}
	switch {
	case summary.Function == "count" || summary.Function == "":
		c.optionalField(at, "field", child, summary.Field, anyField)
	case summary.Field == "":
		c.Missingf(at.Key("field"), "%s needs a field; name a number field of %s", summary.Function, child.Name)
	default:
		compiled.Field = summary.Field
		c.summaryField(at.Key("field"), field, child)
		c.summaryCycle(at.Key("field"), object, field)
		c.refuseLookupFormulas(at.Key("field"), child, summary.Field)
	}
	c.refuseLookupFormulas(at.Key("filter"), child, slices.Collect(compiled.Filter.Fields())...)
	if _, err := compiled.Filter.Bind(&filter.Env{Env: expr.Env{Now: time.Unix(0, 0)}}); err != nil {
		c.Errorf(at.Key("filter"), "a summary is stored, and the same for every reader, so it cannot depend on the user; remove that test, or use a dataset's measure")
	}
	if field.ReturnType != "" && field.Kind() != metadata.KindNumber && !slices.Contains([]string{"min", "max", ""}, summary.Function) {
		c.Errorf(parent(at).Key("returnType"), "only min and max can give anything but a number; remove this key")
	}
	return compiled
}

// summaryField checks the field that a summary aggregates. Other items take a summary's kind
// from its definition alone, so a min or max of dates must declare its returnType.
func (c fieldCheck) summaryField(at problem.Path, field *metadata.Field, child *metadata.Object) {
	summary := field.SummaryOperations
	if summary.Function != "min" && summary.Function != "max" {
		c.field(at, child, summary.Field, numberField)
		return
	}
	of := c.field(at, child, summary.Field, orderedField)
	if of == nil || of.Type == "" {
		return
	}
	if gives := cmp.Or(returnTypes[expr.FieldType(of).Kind], "number"); gives != cmp.Or(field.ReturnType, "number") {
		c.Errorf(parent(parent(at)).Key("returnType"), `the %s of %s.%s is a %s; give this field "returnType": %[4]q`, summary.Function, child.Name, of.Name, gives)
	}
}

// awaitsChild reports a child object that is not drafted yet, with an error that CanWait accepts.
// It reports nothing for what looks like a typing error in an existing name, which the caller refuses.
func (c fieldCheck) awaitsChild(at problem.Path, name string) bool {
	if c.Full() || c.Exists(metadata.TypeObject, name) || metadata.MachineName.Check("", name) != nil {
		return false
	}
	nearest := problem.Nearest(name, c.Names(metadata.TypeObject))
	if metadata.IsSlip(name, nearest) {
		return false
	}
	advice := "draft it, with a field that points to this object, before publishing"
	if nearest != "" && nearest != c.self.Name {
		advice = "did you mean " + problem.Quote(nearest) + "? Otherwise " + advice
	}
	c.add(&c.Errors, problem.New(problem.NotFound, at, "there is no object %s yet; %s", problem.Quote(name), advice))
	return true
}

// summaryCycle reports a summary that, through other summaries, aggregates itself.
func (c fieldCheck) summaryCycle(at problem.Path, object *metadata.Object, field *metadata.Field) {
	chain := []string{object.Name + "." + field.Name}
	for field != nil && field.SummaryOperations != nil && field.SummaryOperations.Function != "count" {
		summary := field.SummaryOperations
		next, child := summary.Object+"."+summary.Field, c.Object(summary.Object)
		if next == chain[0] {
			c.Errorf(at, "the summary depends on itself: %s; aggregate another field", cycleText(chain))
		}
		if child == nil || len(chain) > maxMasters || slices.Contains(chain, next) {
			return
		}
		chain, field = append(chain, next), child.Field(summary.Field)
	}
}
