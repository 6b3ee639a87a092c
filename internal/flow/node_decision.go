package flow

import "github.com/draftgate/draftgate/internal/model/flowplan"

func init() { define("decision", runDecision, nil) }

func runDecision(g *segment, f *frame, step *flowplan.Decision) error {
	for _, branch := range step.Branches {
		holds, err := g.holds(branch.Condition)
		if err != nil {
			return err
		}
		if holds {
			return g.completeBy(f, branch.Label)
		}
	}
	return g.complete(f)
}
