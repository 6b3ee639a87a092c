package flow

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/model/plain"
	"github.com/draftgate/draftgate/store"
)

const (
	maxExecutions = 1_000_000
	// maxDepth bounds the triggers and subflows below the outermost flow.
	maxDepth = 16
	// maxRepeats limits how many runs in one chain of triggers may repeat an earlier flow of that chain.
	// maxDepth alone would not stop a chain that fans out across segments.
	maxRepeats = 5_000
	// maxReturns bounds how often back edges lead to one node.
	maxReturns = 100
	// maxHeldBytes bounds all the variables of a segment and of those that triggered it.
	maxHeldBytes  = 128 << 20
	maxStateBytes = 32 << 20
)

// budget is shared by a segment and the runs that its writes trigger.
type budget struct {
	// work is the work done so far. meter wraps the transaction, and adds the cost of each read to work.
	work  int
	meter meter
	// turn is the amount of work after which a node yields to other writers.
	turn int
	// halt is set once any of the runs exceeds a limit, and makes all of them fail.
	halt *failure
	// unweighed is the size of the values computed since the variables were last added up.
	unweighed int
}

func (b *budget) exceed(format string, args ...any) error {
	if b.halt == nil {
		b.halt = stopped(problem.TooLarge, format, args...)
	}
	return b.halt
}

// spend accounts for one node.
func (g *segment) spend() error {
	if g.Executed++; g.Executed > maxExecutions {
		return g.exceed("the run passed the limit of 1,000,000 node executions; work on fewer items at a time")
	}
	g.work += costOfNode
	return g.checkWork()
}

func (f *frame) countReturn(to *flowplan.Node) error {
	if f.returns == nil {
		f.returns = map[string]int{}
	}
	if f.returns[to.ID]++; f.returns[to.ID] >= maxReturns {
		return stopped(problem.TooLarge, "the node %s passed the limit of %d entries; give the back edge a condition that ends the cycle, or use a loop node", problem.Either(to.ID, plain.Label(to.Label, to.ID)), maxReturns)
	}
	return nil
}

// lineage returns the names of the flows that led to the innermost frame, ending with that frame's flow.
func (r *run) lineage() []string {
	names := slices.Clone(r.Ancestors)
	for _, f := range r.frames {
		if f.isRoot {
			names = append(names, f.plan.Def.Name)
		}
	}
	return names
}

func (g *segment) checkDepth() error {
	names := g.lineage()
	if len(names) <= maxDepth+1 {
		return nil
	}
	return g.exceed("triggers and subflows passed the limit of %d deep: … %s; %s", maxDepth, strings.Join(names[len(names)-4:], " → "), recursionAdvice)
}

const recursionAdvice = "a flow that triggers itself needs a start condition, such as record.x != previous.x, that its own write does not meet"

// joinChain accounts for a run that another run's write has triggered.
func (g *segment) joinChain() error {
	if g.parent == nil {
		return nil
	}
	g.Ancestors, g.Origin = g.parent.lineage(), cmp.Or(g.parent.Origin, g.parent.id())
	if err := g.checkDepth(); err != nil || !slices.Contains(g.Ancestors, g.Flow) {
		return err
	}
	g.cyclic = true
	key := repeats.Key(g.Origin)
	stored, err := store.GetJSON[repeatCount](g.base, key)
	if err != nil {
		return err
	}
	count := cmp.Or(stored, new(repeatCount)).Count
	if count >= maxRepeats {
		return g.exceed("the flow %s passed the limit of 5,000 runs that one change may trigger in a cycle; %s", g.Flow, recursionAdvice)
	}
	return store.PutJSON(g.base, key, repeatCount{Count: count + 1, At: g.data.Now.Unix()})
}

// leaveChain makes the run the start of a new chain of triggers. That is safe after waiting for a person
// or a signal, because a cycle through such a step cannot repeat by itself.
func (r *run) leaveChain() { r.Ancestors, r.Origin = nil, "" }

// repeatCount counts the repeats in one chain of triggers. It is deleted markerLife after the last one.
type repeatCount struct {
	Count int   `json:"count"`
	At    int64 `json:"at"`
}

// checkSize refuses a value that is too large, such as one that a loop keeps doubling. Whenever the values
// checked add up to maxHeldBytes/2, it also checks the total size of the run's variables.
func (g *segment) checkSize(v any) error {
	room := value.Remaining(v, flowplan.MaxValueBytes)
	if room < 0 {
		return errValueTooLarge()
	}
	if g.unweighed += flowplan.MaxValueBytes - room; g.unweighed < maxHeldBytes/2 {
		return nil
	}
	g.unweighed, room = 0, maxHeldBytes
	for s := g; s != nil; s = s.parent {
		for _, f := range s.frames {
			room = value.Remaining(f.pages, value.Remaining(f.results, room))
			if f.isRoot {
				for _, held := range f.vars {
					room = value.Remaining(held, room)
				}
			}
		}
	}
	if room < 0 {
		return g.exceed("the run's variables passed the limit of %d MiB together; keep less in them", maxHeldBytes>>20)
	}
	return nil
}

func errValueTooLarge() error {
	return stopped(problem.TooLarge, "a value passed the limit of 16 MiB or %d levels; keep less in variables", value.MaxLevels)
}

// checked returns the error to report after computing v: a failed read of a row, err itself, or that v is
// too large.
func (g *segment) checked(v any, err error) error {
	switch {
	case g.misreading != nil:
		return g.misreading
	case err == nil:
		return g.checkSize(v)
	case errors.Is(err, flowplan.ErrTooLarge):
		return errValueTooLarge()
	}
	return asFailure(err)
}
