package flowplan

import (
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/model/metadata"
)

// The checks here find a literal write that one of the object's state machines refuses.

func checkInitialStates(c *compiler, n *node, object *metadata.Object, written []Member) {
	for _, member := range written {
		if field := stateField(object, member); field != nil {
			c.CanStartIn(n.key("fields").Key(member.Name), object, field, member.Value.constantText())
		}
	}
}

// checkTransitions refuses a literal state to which the object's state machine allows no move. It takes the
// record's present state from the node's filter or, if asTriggered is set, from the trigger's condition.
func checkTransitions(c *compiler, n *node, object *metadata.Object, config *UpdateRecordConfig, written []Member, asTriggered bool) {
	for _, member := range written {
		field := stateField(object, member)
		if field == nil {
			continue
		}
		at, to := n.key("fields").Key(member.Name), member.Value.constantText()
		trigger, isOwn := &c.plan.Trigger, selectsOwnRecord(c, &config.DeleteRecordConfig)
		switch selected := gjson.GetBytes(config.Filter, field.Name).Str; {
		case isOwn && trigger.Before && !trigger.Update:
			c.CanStartIn(at, object, field, to)
		case isOwn && trigger.Before: // any state may be valid: the stored one, or the first of a new record
		case field.Option(selected) != nil:
			c.CanMoveTo(at, object, field, to, func(state string) bool { return state == selected })
		case isOwn && asTriggered:
			c.CanMoveTo(at, object, field, to, func(state string) bool { return c.triggerTerms.Admit(field.Name, state) })
		default:
			c.CanMoveTo(at, object, field, to, nil)
		}
	}
}

// stateField returns the select field that a member sets to a literal option. It returns nil for any other
// member, and if the object has no validation rules.
func stateField(object *metadata.Object, member Member) *metadata.Field {
	if object == nil || len(object.Validations) == 0 {
		return nil
	}
	if field := object.Field(member.Name); field != nil && field.Option(member.Value.constantText()) != nil {
		return field
	}
	return nil
}
