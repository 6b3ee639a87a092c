package flow

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/flowplan"
)

// failure is a mistake of the flow or its data, as opposed to an error of the store.
type failure struct {
	code    problem.Code
	message string
	// plain is the message in a person's words, if those differ.
	plain string
	// node is the id of the node that failed first.
	node string
	// fatal is set if no fault edge, catch or retry may handle the failure.
	fatal bool
	// cancels is set if the run's record is gone.
	cancels bool
	// public is set if the message quotes no record, so anyone who sees the run may read it.
	public bool
	// wait is how long an outside service asked us to wait before the next attempt.
	wait time.Duration
}

func (f *failure) Error() string { return f.message }

const maxMessageBytes = 2000

// fault returns a failure that the flow may handle.
func fault(format string, args ...any) *failure {
	words := problem.Termf(format, args...)
	f := &failure{code: problem.Invalid, message: problem.Shorten(words.Agent, maxMessageBytes)}
	if words.Person != words.Agent {
		f.plain = problem.Shorten(words.Person, maxMessageBytes)
	}
	return f
}

// fatal returns a failure that ends the run.
func fatal(format string, args ...any) *failure {
	f := fault(format, args...)
	f.fatal = true
	return f
}

// stopped returns a fatal failure whose message names only metadata.
func stopped(code problem.Code, format string, args ...any) *failure {
	f := fatal(format, args...)
	f.code, f.public = code, true
	return f
}

// asFailure turns the refusal of a data operation into a failure, and passes any other error on.
func asFailure(err error) error {
	code := problem.CodeOf(err)
	if code == "" || code == problem.Internal || code == problem.Unavailable {
		return err
	}
	f := fault("%s", problem.WordsOf(err))
	f.code = code
	return f
}

// asFatal is asFailure for a mistake that the flow may not handle.
func asFatal(err error) error {
	err = asFailure(err)
	if failed, ok := errors.AsType[*failure](err); ok {
		failed.fatal = true
	}
	return err
}

// unwind pops the stack down to whatever handles the failure, undoing the writes
// of each node that it leaves. If nothing does, the run fails.
func (g *segment) unwind(failed *failure) error {
	failed = cmp.Or(g.halt, failed)
	for len(g.frames) > 0 {
		depth, f := len(g.frames)-1, g.top()
		if f.node != nil {
			failed.node = cmp.Or(failed.node, f.node.ID)
			g.undo(nodeLevel(depth))
			if try, ok := f.node.Step.(*flowplan.TryCatch); ok && !failed.fatal && tryHandles(f, try) {
				return retryOrCatch(g, f, try, failed)
			}
			g.logStep(f, Failed, failed.message)
			g.Steps[len(g.Steps)-1].PlainError = problem.Shorten(failed.plain, 300)
			if f.node.Fault != nil && !failed.fatal {
				return g.followFault(f, failed)
			}
		}
		g.undo(flowLevel(depth))
		g.frames = g.frames[:depth]
		if f.isRoot && !failed.fatal && f.mayRetry() {
			return g.retryFlow(f.call, failed)
		}
	}
	g.undo(0)
	g.Status, g.WaitingFor, g.cancelled = Failed, "", failed.cancels
	g.Error, g.PlainError, g.Code, g.FailedNode, g.PublicError = failed.message, failed.plain, failed.code, failed.node, failed.public
	return nil
}

func (g *segment) followFault(f *frame, failed *failure) error {
	target := f.node.Fault
	g.dry.move(f, f.node.ID, target)
	f.set("$error", failed.variable())
	f.output("error", failed.message)
	if target.Rank <= f.node.Rank {
		if err := f.countReturn(target); err != nil {
			return err
		}
	}
	f.schedule(target)
	f.node = nil
	return nil
}

func (f *failure) variable() map[string]any {
	return map[string]any{"nodeId": f.node, "message": f.message}
}

func (c *call) mayRetry() bool {
	return c.plan.Retry != nil && c.attempts < c.plan.Retry.MaxRetries && !c.paused
}

// retryFlow runs a failed flow again from its start.
func (g *segment) retryFlow(c *call, failed *failure) error {
	c.attempts++
	c.vars = nil
	if _, err := g.enterFlow(c); err != nil {
		return err
	}
	return g.backOff(c.plan.Retry, c.attempts, failed)
}

// backOff waits before the given retry, which counts from 1.
func (g *segment) backOff(policy *flowplan.Retry, retry int, failed *failure) error {
	delay := policy.Delay(retry)
	if policy.Jitter {
		delay -= rand.N(delay/2 + 1)
	}
	if delay = max(delay, failed.wait); delay > 0 && g.dry == nil {
		return g.pause(forRetry, delay)
	}
	if delay > 0 {
		g.keepWrites()
	}
	return g.goOn()
}

// handlesFailure reports whether a fault edge, catch or retry would handle a failure of the node in progress.
func (r *run) handlesFailure() bool {
	for _, f := range r.frames {
		if try, ok := f.node.Step.(*flowplan.TryCatch); ok && !f.caught && (try.Catch != nil || try.Retry != nil) {
			return true
		}
		if f.node.Fault != nil || f.plan.Retry != nil && !f.paused {
			return true
		}
	}
	return false
}

func unlessNotFound(err error) error {
	if problem.CodeOf(err) == problem.NotFound {
		return nil
	}
	return asFailure(err)
}

// FailureMessage reports whether err is a mistake of a flow or its data rather than an error of the store,
// and if so returns its message.
func FailureMessage(err error) (message string, isFailure bool) {
	if failed, ok := errors.AsType[*failure](asFailure(err)); ok {
		return failed.message, true
	}
	return "", false
}
