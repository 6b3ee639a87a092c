package flow

import (
	"cmp"
	"time"

	"github.com/draftgate/draftgate/internal/model/flowplan"
)

func init() { define("wait", runWait, nil) }

func runWait(g *segment, f *frame, step *flowplan.Wait) error {
	g.markPaused()
	if step.Event != "" {
		return awaitSignal(g, f, step)
	}
	if g.dry != nil {
		g.record(f, Effect{Type: "wait", Duration: step.Duration.String()})
		g.keepWrites()
		return g.complete(f)
	}
	// After a long wait, a flow that triggers itself again is a recurring job rather than recursion. The
	// depth count restarts, and only maxRepeats limits it.
	if step.Duration >= time.Hour {
		g.Ancestors = nil
	}
	return g.pause(forTimer, step.Duration)
}

func awaitSignal(g *segment, f *frame, step *flowplan.Wait) error {
	if g.dry != nil {
		g.record(f, Effect{Type: "wait", Title: cmp.Or(step.Signal, step.Event)})
		g.keepWrites()
		f.output("payload", g.dry.inputs[f.node.ID+".payload"])
		return g.complete(f)
	}
	g.Awaited = &awaited{Type: step.Event, Signal: step.Signal, Secret: step.Secret}
	return g.pause(forSignal, cmp.Or(f.node.Timeout, untilAnswered))
}
