package flowplan

import (
	"strings"

	"github.com/draftgate/draftgate/internal/model/metadata"
)

// warnIfLocked warns of a write with a user's rights that follows an approval whose status may have locked the record.
func warnIfLocked(c *compiler, n *node, object *metadata.Object) {
	if object != c.record.object || c.plan.Def.RunsAsSystem() || n.Effect() != UpdatesRecords && n.Effect() != DeletesRecords {
		return
	}
	for _, earlier := range c.plan.nodes {
		if step, asks := earlier.Step.(*Approval); asks && step.StatusField != "" && strings.Contains(object.LockedWhen.Source, "record."+step.StatusField) {
			c.Warnf(n.key("objectName"), `the approval %s sets %s, which may lock the record through lockedWhen, and this node then fails; set "runAs": "system"`, earlier.ID, step.StatusField)
			return
		}
	}
}
