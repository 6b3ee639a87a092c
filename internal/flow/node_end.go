package flow

import (
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/flowplan"
)

func init() { define("end", runEnd, nil) }

func runEnd(g *segment, f *frame, step *flowplan.End) error {
	message, err := g.forPeople(step.Message)
	if err != nil {
		return err
	}
	message = problem.Shorten(message, maxMessageBytes)
	if step.Refused {
		g.logStep(f, Refused, "")
		g.Status, g.Error = Refused, message
		return nil
	}
	if message != "" && f.call == g.frames[0].call {
		g.Message = message
	}
	return g.complete(f)
}
