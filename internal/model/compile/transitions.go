package compile

import (
	"iter"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// stateMachines yields the state machine rules on a field that can refuse an insert or an update.
// It leaves out a rule that names an unknown state, which its object's check reports.
func stateMachines(object *metadata.Object, field *metadata.Field, event metadata.WriteEvent) iter.Seq[*metadata.Validation] {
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

// CanStartIn reports an error if a state machine does not let a new record start in a state.
func (c *Context) CanStartIn(at problem.Path, object *metadata.Object, field *metadata.Field, state string) {
	for v := range stateMachines(object, field, metadata.Insert) {
		if len(v.InitialStates) > 0 && field.Option(state) != nil && !slices.Contains(v.InitialStates, state) {
			c.Errorf(at, "the rule %s lets no %s start as %s; give one of %s", v.Name, object.Name, problem.Quote(state), problem.Choices(v.InitialStates))
			return
		}
	}
}

// CanMoveTo reports an error if a state machine allows no change at all to a state.
// mayBeIn, which may be nil, says which states the record is expected to be in. If none of those
// leads to the new state, that is only a warning, because another write may change the record first.
func (c *Context) CanMoveTo(at problem.Path, object *metadata.Object, field *metadata.Field, to string, mayBeIn func(state string) bool) {
	if field.Option(to) == nil || len(field.Options) > maxListed {
		return
	}
	for v := range stateMachines(object, field, metadata.Update) {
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
