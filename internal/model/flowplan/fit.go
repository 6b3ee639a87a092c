package flowplan

import (
	"maps"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// The checks here tell whether a value fits the place that it goes to.

var looksComputed = pattern(`^[\s()\d.]*[-+*/][-+*/\s()\d.]*$`)

// isSumOutsideToken reports whether the value is like "{price} * 2".
func (v *Value) isSumOutsideToken() bool {
	return v.isMixed() && !slices.ContainsFunc(v.template.Parts(), func(p expr.Part) bool { return !p.IsToken && !looksComputed().MatchString(p.Text) })
}

// expect reports an error, and returns false, if a value cannot be of the type want. what names the place
// that the value goes to, as in "the field amount".
func (c *valueCompiler) expect(v *Value, want expr.Type, at problem.Path, what string) bool {
	if v == nil || v.invalid || v.typ.Fits(want) {
		return true
	}
	inner := problem.Shorten(strings.Trim(v.source, "{}"), 120)
	lone := v.template != nil && v.template.IsLone()
	advice := "give " + want.String()
	switch {
	case v.isSumOutsideToken():
		advice = "to compute, put it all in one token: {" + problem.Shorten(strings.NewReplacer("{", "", "}", "").Replace(v.source), 120) + "}"
	case lone && v.typ.Kind == expr.KindRecord && want.Kind == expr.KindText:
		advice = "name one of its fields, as in {" + inner + ".id}"
	case want.Kind == expr.KindText && want.Field != nil && len(want.Field.Options) > 0:
		advice = "give one of " + problem.Choices(slices.Collect(want.Field.OptionValues()))
	case want.Target == metadata.SysUserName:
		advice = "give a user's id, such as {$User.Id} or {record.owner_id}"
	case lone && want.Kind == expr.KindText && want.Target == "" && v.typ.Kind < expr.KindList && v.typ.Kind != expr.KindText:
		advice = "write {string(" + inner + ")}"
	case want.Kind == expr.KindList && v.typ.Fits(want.Element()):
		advice = "put it in square brackets"
	}
	c.Errorf(at, "%s is %s, but %s takes %s; %s", problem.Quote(v.source), v.typ, what, want, advice)
	return false
}

// fieldValue compiles a value that is written to a field. The field may be nil if it is unknown.
func (c *valueCompiler) fieldValue(field *metadata.Field, raw []byte, at problem.Path) *Value {
	if field == nil {
		return c.value(raw, at)
	}
	want := expr.FieldType(field)
	v := c.dataValue(raw, want, at)
	if field.Scale != nil {
		c.noteDestination(v, destination{scale: field.Scale})
	}
	if want.Members != nil && v != nil {
		c.KnownParts(at, field, maps.Keys(v.typ.Members))
	}
	if constant, ok := v.Constant(); ok {
		if text, _ := constant.(string); field.Target() != "" && (text == "current_user" || strings.ContainsAny(strings.TrimSpace(text), " @")) {
			c.Errorf(at, "%s is not the id of a record of %s; use a token such as {$User.Id}, or find the record with get_record", problem.Quote(text), field.Target())
		} else {
			c.normalize(field, constant, at)
		}
		return v
	}
	if kind := v.typ.Kind; v.template != nil && field.Kind() == metadata.KindText && !field.IsList() && (kind == expr.KindNumber || kind == expr.KindBool || kind == expr.KindAny) {
		v.asText = true
		return v
	}
	if v.list == nil || !field.IsList() {
		if c.expect(v, want, at, "the field "+field.Name) {
			c.checkOptions(v, field, at)
		}
		return v
	}
	for i, element := range v.list {
		if constant, ok := element.Constant(); ok {
			c.normalize(field, []any{constant}, at.Index(i))
		} else {
			c.expect(element, want.Element(), at.Index(i), "each element of "+field.Name)
		}
	}
	return v
}

func (c *valueCompiler) normalize(field *metadata.Field, constant any, at problem.Path) {
	if _, err := field.NormalizeConstant(constant); err != nil {
		c.Errorf(at, "%s", err)
	}
}

// checkOptions reports a value that may not be an option of the target field, such as a copy of a field with
// other options.
func (c *valueCompiler) checkOptions(v *Value, target *metadata.Field, at problem.Path) {
	if v.isMixed() {
		c.checkSpellsOption(v, target, at)
		return
	}
	if v.template != nil && len(target.Options) > 0 {
		c.checkLiteralsOf(strings.TrimSpace(v.template.Parts()[0].Text), target, at)
	} else if v.program != nil && len(target.Options) > 0 {
		c.checkLiteralsOf(strings.TrimSpace(v.source), target, at)
	}
	source := v.typ.Field
	const maxPairs = 10_000
	if source == nil || source == target || len(source.Options) == 0 || len(target.Options) == 0 || len(source.Options)*len(target.Options) > maxPairs {
		return
	}
	var lacking []string
	for option := range source.OptionValues() {
		if target.Option(option) == nil {
			lacking = append(lacking, option)
		}
	}
	report := c.Warnf
	if len(lacking) == len(source.Options) {
		report = c.Errorf
	}
	if len(lacking) > 0 {
		report(at, "%s may be %s, which the field %s does not take; map it to one of %s with a CEL envelope or a decision",
			problem.Quote(v.source), problem.Choices(lacking), target.Name, problem.Choices(slices.Collect(target.OptionValues())))
	}
}

// checkLiteralsOf checks that the literal texts given to a variable are options of a field. It does nothing
// if no variable has the name. A text that may never reach the field, because another node replaces it or a
// condition intervenes, may be a mere placeholder. That gets a warning, and only if it resembles an option.
func (c *valueCompiler) checkLiteralsOf(name string, field *metadata.Field, at problem.Path) {
	s := c.symbols[name]
	if s == nil || s.bound || s.reported || c.state.unknown || len(s.setters) > maxCompared || field.Kind() != metadata.KindOption {
		return
	}
	compare := func(v *Value, setter *node, mayNotArrive bool) {
		text, origin := v.constantText(), "its defaultValue"
		if text == "" || field.Option(text) != nil {
			return
		}
		if setter != nil {
			origin = "the node " + problem.Quote(setter.ID)
		}
		switch {
		case !mayNotArrive:
			s.reported = true
			c.Errorf(at, "%s has its value from %s, and %s", name, origin, field.NoOption(text))
		case metadata.IsSlip(text, problem.Nearest(text, field.OptionValues())):
			c.Warnf(at, "%s may have its value from %s, and %s", name, origin, field.NoOption(text))
		}
	}
	if i := slices.IndexFunc(c.plan.Variables, func(v Variable) bool { return v.Name == name }); i >= 0 {
		compare(c.plan.Variables[i].Default, nil, len(s.setters) > 0 || c.state.beforeCondition.has(s.bit))
	}
	for _, n := range s.setters {
		step, isAssignment := n.Step.(*Assignment)
		if !isAssignment || !c.state.may.has(n.bit) {
			continue
		}
		chooses := c.state.beforeCondition.has(n.bit) || slices.ContainsFunc(n.out, func(e *edge) bool { return e.def.Condition != nil })
		replaces := func(other *node) bool {
			return other != n && (other.Step == nil || other.before.may.has(n.bit) || other.graph != n.graph)
		}
		for _, member := range slices.Backward(step.Set) {
			if member.Name == name {
				compare(member.Value, n, chooses || slices.ContainsFunc(s.setters, replaces))
				break
			}
		}
	}
}

// checkSpellsOption refuses a template such as "tier_{n}" if no option of the field contains its literal parts.
func (c *valueCompiler) checkSpellsOption(v *Value, field *metadata.Field, at problem.Path) {
	spells := func(option metadata.Option) bool {
		return !slices.ContainsFunc(v.template.Parts(), func(p expr.Part) bool { return !p.IsToken && !strings.Contains(option.Value, p.Text) })
	}
	if field.Kind() == metadata.KindOption && len(field.Options) > 0 && !slices.ContainsFunc(field.Options, spells) {
		c.Errorf(at, "%s can never be an option of %s; give one of %s, or a lone token", problem.Quote(v.source), field.Name, problem.Choices(slices.Collect(field.OptionValues())))
	}
}
