package compile

import (
	"github.com/draftgate/draftgate/internal/model/metadata"
)

var userField = use{"a user field", func(f *metadata.Field) bool { return f.Target() == metadata.SysUserName }}

// SharingRule checks a sharing rule.
func SharingRule(c *Context, rule *metadata.SharingRule) *CompiledSharingRule {
	object := c.NeedObject("object", rule.Object)
	switch with := rule.SharedWith; with.Type {
	case "":
	case metadata.WithUser:
		if with.Value == "" {
			c.Missingf("sharedWith.value", "no user is named; give an id or an e-mail address")
		} else if metadata.Identifier.Check("", with.Value) == nil && c.Exists(metadata.TypePosition, with.Value) {
			c.Errorf("sharedWith.type", `%s is a position, not a user; write "type": "position"`, with.Value)
		}
	case metadata.WithPosition:
		Need[metadata.Position](c, "sharedWith.value", metadata.TypePosition, with.Value)
	case metadata.WithField:
		c.fieldAtPath("sharedWith.value", object, with.Value, userField)
	default:
		c.Unsupportedf("sharedWith.type", "sharing with a %s is not supported, as there are no business units or teams; share with a position", with.Type)
	}
	if object != nil && (object.Sharing() == metadata.PublicReadWrite || object.Sharing() == metadata.PublicRead && rule.AccessLevel != "edit") {
		c.Warnf("object", "the sharing model of %s is %s, which already gives everyone this access; to share only these records, make it private", object.Name, object.Sharing())
	}
	if rule.Condition.IsZero() {
		c.Missingf("condition", "the rule does not say which records it shares; give a condition, or true for all")
	}
	return &CompiledSharingRule{Condition: c.policy("condition", rule.Condition, object)}
}
