package flow

import (
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/model/flowplan"
)

func init() { define("loop", beginLoop, proceedWithLoop) }

func beginLoop(g *segment, f *frame, step *flowplan.Loop) error {
	return beginIteration(g, f, &step.Iteration)
}

func proceedWithLoop(g *segment, f *frame, step *flowplan.Loop) error {
	if yielded, err := skipLeftOut(g, f); yielded || err != nil {
		return err
	}
	if f.nextItem(&step.Iteration) {
		return g.enterRegion(f, step.Body)
	}
	f.output("iterations", value.Int(f.index-f.leftOut))
	return completeIteration(g, f)
}
