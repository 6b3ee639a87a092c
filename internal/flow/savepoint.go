package flow

import (
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/model/plain"
	"github.com/draftgate/draftgate/store"
)

// savepoint holds the writes that one failure would undo. There is one for the
// whole segment, and one for each flow or node whose failure is handled.
type savepoint struct {
	level   int
	overlay *store.Overlay
	// mark is how much a dry run had recorded when the savepoint began.
	mark mark
	// steps and warnings are the numbers of logged steps and of warnings when the savepoint began.
	steps, warnings int
}

// savepoints are those that are open, from the outermost in.
type savepoints []savepoint

// flowLevel and nodeLevel return the savepoint levels of the flow and of the node in the frame at a depth.
func flowLevel(depth int) int { return 2 * depth }

func nodeLevel(depth int) int { return 2*depth + 1 }

// tx is where the run writes now.
func (g *segment) tx() store.Writer {
	if len(g.savepoints) == 0 {
		return g.base
	}
	return g.savepoints[len(g.savepoints)-1].overlay
}

func (g *segment) guard(level int) {
	if n := len(g.savepoints); n == 0 || g.savepoints[n-1].level < level {
		g.savepoints = append(g.savepoints, savepoint{level, store.NewOverlay(g.tx()), g.dry.mark(), g.stepCount(), len(g.data.Warnings.All())})
	}
}

func (g *segment) guardFlow(depth int) {
	if f := g.frames[depth]; f.isRoot && (depth == 0 || f.plan.Retry != nil) {
		g.guard(flowLevel(depth))
	}
}

func (g *segment) guardNode(depth int) {
	if node := g.frames[depth].node; node != nil {
		if _, isTry := node.Step.(*flowplan.TryCatch); isTry || node.Fault != nil {
			g.guard(nodeLevel(depth))
		}
	}
}

// guardAll creates the savepoints that the current frames need. Call it when there are none.
func (g *segment) guardAll() {
	for depth := range g.frames {
		g.guardFlow(depth)
		g.guardNode(depth)
	}
}

// release closes the savepoints at level and above, and keeps their writes.
func (g *segment) release(level int) {
	for s, ok := g.savepoints.pop(level); ok; s, ok = g.savepoints.pop(level) {
		s.overlay.Flush(g.tx())
	}
}

// keepWrites simulates a pause: the writes so far can no longer be undone, and rows read their records again.
func (g *segment) keepWrites() {
	g.keepOriginals()
	g.release(0)
	g.guardAll()
	if g.outdate(); g.dry == nil {
		g.answered = g.top()
	}
}

// undo closes the savepoints at level and above, and drops their writes.
func (g *segment) undo(level int) {
	for s, ok := g.savepoints.pop(level); ok; s, ok = g.savepoints.pop(level) {
		g.dry.rewind(s.mark)
		g.undoSteps(s.steps)
		g.data.Warnings.KeepFirst(s.warnings)
	}
}

// pop removes the innermost savepoint, if it is at level or above.
func (open *savepoints) pop(level int) (savepoint, bool) {
	last := len(*open) - 1
	if last < 0 || (*open)[last].level < level {
		return savepoint{}, false
	}
	s := (*open)[last]
	*open = (*open)[:last]
	return s, true
}

// session returns a session for using an object with the rights of c's flow.
func (g *segment) session(c *call, object string) (*records.Session, error) {
	// An object that is only drafted has neither stored records nor rights yet.
	if c.plan.Def.RunsAsSystem() || g.dry != nil && g.dry.isDraftOnly(object) {
		g.System = true
		return g.system(c, object), nil
	}
	if g.user == nil {
		return nil, errNoUser(c.plan.Def.Name, g.UserID)
	}
	data := g.system(c, object)
	data.Actor.System = false
	return data, nil
}

func errNoUser(flow, userID string) error {
	reason := "nobody started it"
	if userID != "" {
		reason = "that user is disabled"
	}
	return stopped(problem.Forbidden, `the flow %s uses records with its user's rights, but %s%s`,
		problem.Either(flow, plain.Name(flow)), reason, problem.ForAgents(`; set "runAs": "system" if it must run anyway`))
}

// system returns a session with the system's rights, and notes that the run uses the object. The session
// is reused, so it is valid only until the next call.
func (g *segment) system(c *call, object string) *records.Session {
	g.touch(object)
	g.data.Tx, g.data.Actor.User, g.data.Actor.System = g.tx(), g.user, true
	if g.writing != c || g.data.Cause.RunID != g.id() {
		g.writing, g.data.Cause = c, g.causeOfWrites()
	}
	return &g.data
}

// causeOfWrites continues the run's cause with its flow and the subflows that it is in. A flow is listed only
// once, so that one which restarts itself every day does not lengthen the list.
func (g *segment) causeOfWrites() records.Cause {
	own := []string{g.Flow}
	for i, f := range g.frames {
		if f.isRoot && i > 0 {
			own = append(own, f.plan.Def.Name)
		}
	}
	cause := g.Cause
	cause.Flows, cause.RunID = slices.Clone(cause.Flows), g.id()
	for _, flow := range own {
		cause.Flows = append(slices.DeleteFunc(cause.Flows, func(earlier string) bool { return earlier == flow }), flow)
	}
	if g.Trigger == byRecord && len(cause.Records) < maxDepth && !slices.Contains(cause.Records, g.RecordID) {
		cause.Records = append(slices.Clip(cause.Records), g.RecordID)
	}
	return cause
}
