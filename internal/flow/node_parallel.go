package flow

import "github.com/draftgate/draftgate/internal/model/flowplan"

func init() { define("parallel", nextBranch, nextBranch) }

func nextBranch(g *segment, f *frame, step *flowplan.Parallel) error {
	if f.index < len(step.Branches) {
		return g.enterRegion(f, step.Branches[f.index])
	}
	return g.complete(f)
}
