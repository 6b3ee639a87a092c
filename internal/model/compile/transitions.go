package compile

import (
	"iter"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// machines yields the state machines that refuse a kind of write to a select. One that names
// an unknown state is left out: its object's check reports that.
func machines(object *metadata.Object, field *metadata.Field, event metadata.WriteEvent) iter.Seq[*metadata.Validation] {
	isUnknown := func(state string) bool { return field.Option(state) == nil }
	return func(yield func(*metadata.Validation) bool) {
		for i := range object.Validations {
			v := &object.Validations[i]
			if v.Type != metadata.RuleStateMachine || v.Field != field.Name || !v.AppliesTo(event) || !v.Refuses() || object.IsPartial() {
				continue
			}
			sound := !slices.ContainsFunc(v.InitialStates, isUnknown)
			for from, targets := range v.Transitions.All() {
				sound = sound && !isUnknown(from) && !slices.ContainsFunc(targets, isUnknown)
			}
			if sound && !yield(v) {
				return
			}
		}
	}
}

// CanStartIn reports a state that is given to a new record, and that a state machine does not let it start in.
func (c *Context) CanStartIn(at problem.Path, object *metadata.Object, field *metadata.Field, state string) {
	for v := range machines(object, field, metadata.Insert) {
		if len(v.InitialStates) > 0 && field.Option(state) != nil && !slices.Contains(v.InitialStates, state) {
			c.Errorf(at, "the rule %s lets no %s start as %s; give one of %s", v.Name, object.Name, problem.Quote(state), problem.Choices(v.InitialStates))
			return
		}
	}
}

// CanMoveTo reports a state that is written to a stored record, and to which a state machine allows no change.
// mayBeIn, unless nil, tells the states that the record is expected in. Another write may have
// come between, so a change that is only ruled out from those is a warning.
func (c *Context) CanMoveTo(at problem.Path, object *metadata.Object, field *metadata.Field, to string, mayBeIn func(state string) bool) {
	if field.Option(to) == nil || len(field.Options) > maxListed {
		return
	}
	for v := range machines(object, field, metadata.Update) {
		var before, expected []string
		for from := range field.OptionValues() {
			if next, limited := v.Transitions.Get(from); from != to && (!limited || slices.Contains(next, to)) {
				before = append(before, from)
			}
			if mayBeIn != nil && mayBeIn(from) {
				expected = append(expected, from)
			}
		}
		leads := func(from string) bool { return from == to || slices.Contains(before, from) }
		// A record with no state may move anywhere.
		switch hasState := field.IsRequired() || field.HasDefault(); {
		case before == nil && hasState:
			c.Errorf(at, "the rule %s allows no change to %s; add it to that rule's transitions, or write another state", v.Name, problem.Quote(to))
			return
		case expected != nil && !slices.ContainsFunc(expected, leads) && (field.IsRequired() || !mayBeIn("")):
			c.Warnf(at, "%s is %s here, from which the rule %s allows no change to %s, so the write is refused; add that transition, or write another state",
				field.Name, strings.Join(expected, " or "), v.Name, problem.Quote(to))
			return
		}
	}
}
