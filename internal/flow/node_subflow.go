package flow

import "github.com/draftgate/draftgate/internal/model/flowplan"

func init() { define("subflow", beginSubflow, completeSubflow) }

func beginSubflow(g *segment, f *frame, step *flowplan.Subflow) error {
	return g.callFlow(step, f.subject)
}

func completeSubflow(g *segment, f *frame, step *flowplan.Subflow) error {
	f.set(step.Output, f.results[0])
	f.set(f.node.Outputs, f.results[0])
	return g.complete(f)
}
