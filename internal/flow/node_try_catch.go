package flow

import (
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/model/flowplan"
)

func init() { define("try_catch", attempt, attempt) }

// attempt enters the try region, for the first time or for a retry.
func attempt(g *segment, f *frame, step *flowplan.TryCatch) error {
	f.output("attempts", value.Int(f.index+1))
	f.output("caught", false)
	return g.enterRegion(f, step.Try)
}

// tryHandles reports whether a try_catch node can still retry or catch a failure inside it.
func tryHandles(f *frame, step *flowplan.TryCatch) bool {
	return !f.caught && (step.Catch != nil || step.Retry != nil && f.index < step.Retry.MaxRetries)
}

func retryOrCatch(g *segment, f *frame, step *flowplan.TryCatch, failed *failure) error {
	g.guardNode(len(g.frames) - 1)
	if step.Retry != nil && f.index < step.Retry.MaxRetries {
		f.index++
		return g.backOff(step.Retry, f.index, failed)
	}
	f.caught = true
	f.set(step.ErrorVariable, failed.variable())
	f.output("caught", true)
	f.output("error", failed.message)
	return g.enterRegion(f, step.Catch)
}
