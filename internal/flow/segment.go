package flow

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

// segment advances a run, inside one transaction, until it ends or must wait.
type segment struct {
	svc *Service
	run
	// parent is the segment whose write triggered this one.
	parent *segment
	*budget
	// dry is set in a dry run.
	dry *recorder
	// firstMove is where the run begins in the moves of dry.
	firstMove int
	// change is the pending write, in a before-trigger.
	change *records.Change
	// deferred leaves all of the run's nodes to a later segment.
	deferred bool

	// base is the transaction below all savepoints. user is the user for whom the run acts.
	base       store.Writer
	user       *auth.Principal
	data       records.Session
	savepoints savepoints
	// observer is that of the outermost session, to which the segment passes each write on. writing is the
	// call for which data was last handed out.
	observer records.Observer
	writing  *call
	rereads
	checkpoints
	lists heldLists
	// cyclic is set if a write led to this run from an earlier run of the same flow.
	cyclic bool
	// broken is set if the run's flow no longer fits the schema.
	broken bool
	// settled is the decision with which the segment left an approval.
	settled string
	// mirroring is set while an approval writes its status field.
	mirroring bool
	// shown are variables that only the expression being evaluated sees.
	shown map[string]any
	env   expr.Env
	next  []*flowplan.Node
}

// newSegment returns a segment within data's transaction, for data's user.
func (s *Service) newSegment(data *records.Session) *segment {
	within := triggersOf(data)
	g := &segment{svc: s, parent: within.outer, dry: within.dry, base: data.Tx, user: data.Actor.User, data: *data}
	if g.parent != nil {
		g.budget = g.parent.budget
	} else {
		g.budget = &budget{turn: turnWork}
		g.meter = meter{data.Tx, &g.work}
		g.base = &g.meter
	}
	if g.dry != nil {
		g.firstMove = len(g.dry.moves)
	}
	g.Cause = data.FullCause()
	g.observer = data.Observer
	if g.parent != nil {
		g.observer = g.parent.observer
	}
	g.data.Triggers, g.data.Observer, g.data.Spent = triggers{svc: s, outer: g, dry: g.dry}, g, &g.work
	g.env = expr.Env{Vars: g, Now: data.Now, Follow: g.follow, Spent: &g.work}
	return g
}

// start runs a flow from its beginning. It returns only the store's errors.
func (g *segment) start(plan *flowplan.Plan, trigger string, about subject, inputs map[string]any) error {
	g.Flow, g.Trigger, g.Object, g.RecordID = plan.Def.Name, trigger, about.object, about.id
	if g.Indirect = g.parent != nil; g.user != nil {
		g.UserID = g.user.User.ID
	}
	about = g.holdSubject(about, trigger != byAction || plan.Def.RunsAsSystem())
	return g.drive(func() error {
		g.first = &call{plan: plan, subject: about, inputs: inputs}
		entered, err := g.enterFlow(g.first)
		switch {
		case err != nil:
			return err
		case !entered:
			g.Status = Skipped
			return nil
		case g.deferred:
			return g.pause(forTurn, 0)
		}
		return g.joinChain()
	})
}

// id returns the run's id, which is made on demand since most triggers are skipped.
func (g *segment) id() string {
	if g.ID == "" {
		g.ID = g.svc.ids.Next(g.data.Now)
	}
	return g.ID
}

// drive calls first, then runs nodes until the run has a status, and stores the outcome.
func (g *segment) drive(first func() error) error {
	g.guard(0)
	err := first()
	for err != nil || g.Status == "" || g.misreading != nil {
		if g.misreading != nil {
			err, g.misreading = g.misreading, nil
		}
		if err == nil {
			err = g.step()
		} else if failed, ok := errors.AsType[*failure](err); ok {
			// A bad answer that the flow handles is an answer too.
			if err = g.unwind(failed); g.answered != nil && g.Status == "" && err == nil {
				g.keepAnswer(restart{From: fromTurn})
			}
		} else {
			return err
		}
		if err == nil && g.halt != nil && g.Status != Failed {
			err = g.halt
		}
	}
	g.release(0)
	if g.dry != nil || g.Status == Skipped {
		return nil
	}
	g.id()
	if g.Status == Failed && g.change == nil && !g.cancelled {
		if err := g.keepFailure(); err != nil {
			return err
		}
	}
	return g.svc.log(g.base, &g.entry, g.data.Now)
}

// step runs the next node of the innermost graph, or leaves that graph.
func (g *segment) step() error {
	f := g.top()
	if f.isRoot && len(f.heldBack) > 0 {
		if err := finishApproving(g, f); err != nil {
			return err
		}
	}
	if len(f.pending) == 0 {
		return g.leave()
	}
	if g.work > maxSegmentWork && g.mayYield() {
		return g.yield()
	}
	f.node, f.position = f.pending[0], position{began: g.work}
	f.pending = slices.Delete(f.pending, 0, 1)
	if err := g.spend(); err != nil {
		return err
	}
	if g.dry != nil && g.parent == nil && f.call == g.frames[0].call {
		g.dry.path = append(g.dry.path, f.node.ID)
	}
	g.dry.move(f, "", f.node)
	if f.node.Outputs != "" {
		f.set(f.node.Outputs, map[string]any{})
	}
	g.guardNode(len(g.frames) - 1)
	r, known := runners[f.node.Type]
	if !known {
		return fmt.Errorf("flow: no code runs a node of type %s", f.node.Type)
	}
	node, quoted := f.node, g.Quoted
	err := r.begin(g, f)
	if err == nil && keepsNothing(node.Step) {
		g.Quoted = quoted
	}
	return err
}

// complete finishes the frame's node, and makes the nodes after it ready.
func (g *segment) complete(f *frame) error { return g.completeBy(f, "") }

func (g *segment) completeBy(f *frame, branch string) (err error) {
	if f == g.answered {
		g.keepAnswer(restart{From: fromAnswer, Branch: branch})
	}
	node := f.node
	if g.next, err = node.Next(g.next[:0], branch, g.holds); err != nil {
		return err
	}
	for _, next := range g.next {
		if next.Rank <= node.Rank {
			if err := f.countReturn(next); err != nil {
				return err
			}
		}
		f.schedule(next)
		g.dry.move(f, node.ID, next)
	}
	g.release(nodeLevel(len(g.frames) - 1))
	g.logStep(f, Completed, "")
	f.node, f.position = nil, position{}
	return nil
}

// What a run can wait for.
const (
	forTimer    = "timer"
	forSignal   = "signal"
	forHTTP     = "http"
	forScreen   = "screen"
	forApproval = "approval"
	forRevision = "revision"
	// forRetry is the delay before another attempt, and forTurn a long run giving way to other writers.
	forRetry = "retry"
	forTurn  = "turn"
)

// pause ends the segment, and saves the run. A job resumes it after delay, unless that is negative.
func (g *segment) pause(reason string, delay time.Duration) error {
	if g.change != nil {
		return stopped(problem.Invalid, "a before-trigger cannot wait; use an after-trigger")
	}
	if delay >= 0 {
		if err := g.svc.tasks.Put(g.tx(), g.id(), g.data.Now.Add(delay), task{Kind: resumeTask}); err != nil {
			return err
		}
	}
	if err := g.save(); err != nil {
		return err
	}
	g.Status, g.WaitingFor = Waiting, reason
	if f := g.top(); f.node != nil && reason != forTurn {
		g.logStep(f, Waiting, "")
	}
	return nil
}

// untilAnswered is the delay of a pause that no timer ends.
const untilAnswered = time.Duration(-1)
