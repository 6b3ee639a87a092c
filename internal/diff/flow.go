package diff

import (
	"strings"

	"github.com/draftgate/draftgate/internal/flowplan"
	"github.com/draftgate/draftgate/internal/metadata"
)

// Flow describes a change to a flow.
func Flow(v Versions[metadata.Flow]) Description {
	d := v.describe("flow", func(f *metadata.Flow) string { return " with " + Count(len(f.Nodes), "step") })
	switch plan := v.Next.Flow(v.Name); {
	case plan == nil:
	case v.Before != nil:
		d.newSteps(v.Changes, plan)
	case v.After.Enabled():
		d.say("It runs %s.", Visible(strings.Join(strings.Fields(plan.Trigger.Describe()), " ")))
	}
	return d
}

// newSteps rewrites the line of each added step to say what the step does.
func (d *Description) newSteps(changes []Change, plan *flowplan.Plan) {
	for i, change := range changes[:min(len(changes), maxLines)] {
		if path := change.steps; change.Op == Added && len(path) > 1 && path[len(path)-2] == "nodes" {
			if node := plan.Node(path[len(path)-1]); node != nil {
				d.Lines[i] = "Adds the step " + word(node.ID) + ": " + Visible(node.Describe()) + "."
			}
		}
	}
}

// FlowTest describes a change to a stored test.
func FlowTest(v Versions[metadata.FlowTest]) Description {
	return v.describe("test", func(t *metadata.FlowTest) string { return " of the flow " + word(t.Flow) })
}
