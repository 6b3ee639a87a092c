package flow

import "github.com/draftgate/draftgate/internal/model/flowplan"

func init() { define("assignment", runAssignment, nil) }

func runAssignment(g *segment, f *frame, step *flowplan.Assignment) error {
	for _, member := range step.Set {
		v, err := g.eval(member.Value)
		if err != nil {
			return err
		}
		f.set(member.Name, v)
	}
	return g.complete(f)
}
