package flowplan

import (
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/model/metadata"
)

// The checks here find a literal write that one of the object's state machines refuses.

func (c *compiler) checkInitialStates(n *node, object *metadata.Object, written []Member) {
	for _, member := range written {
		if field := stateField(object, member); field != nil {
			c.CanStartIn(n.key("fields").Key(member.Name), object, field, member.Value.constantText())
		}
	}
}

// checkTransitions knows the state that a record is in from the node's filter or, if
// asTriggered, from the trigger's condition.
func (c *compiler) checkTransitions(n *node, object *metadata.Object, config *metadata.UpdateRecordConfig, written []Member, asTriggered bool) {
	for _, member := range written {
		field := stateField(object, member)
		if field == nil {
			continue
		}
		at, to := n.key("fields").Key(member.Name), member.Value.constantText()
		trigger, isOwn := &c.plan.Trigger, c.selectsOwnRecord(&config.DeleteRecordConfig)
		switch selected := gjson.GetBytes(config.Filter, field.Name).Str; {
		case isOwn && trigger.Before && !trigger.Update:
			c.CanStartIn(at, object, field, to)
		case isOwn && trigger.Before: // it may put back the stored state, or set a new record's
		case field.Option(selected) != nil:
			c.CanMoveTo(at, object, field, to, func(state string) bool { return state == selected })
		case isOwn && asTriggered:
			c.CanMoveTo(at, object, field, to, func(state string) bool { return c.triggerTerms.Admit(field.Name, state) })
		default:
			c.CanMoveTo(at, object, field, to, nil)
		}
	}
}

// stateField returns the select to which a member gives a literal, if its object has rules.
func stateField(object *metadata.Object, member Member) *metadata.Field {
	if object == nil || len(object.Validations) == 0 {
		return nil
	}
	if field := object.Field(member.Name); field != nil && field.Option(member.Value.constantText()) != nil {
		return field
	}
	return nil
}
