package flow

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/draftgate/draftgate/internal/flowplan"
	"github.com/draftgate/draftgate/internal/problem"
	"github.com/draftgate/draftgate/store"
)

const (
	maxExecutions  = 1_000_000
	maxSegmentTime = 2 * time.Second
	// turnTime is how long a segment runs before its loops give way to other writers.
	turnTime = maxSegmentTime / 4
	// maxDepth bounds the triggers and subflows below the outermost flow.
	maxDepth = 16
	// maxRepeats bounds the runs in one chain of triggers that repeat an earlier flow of it.
	// Depth alone would not stop a chain that fans out across segments.
	maxRepeats = 5_000
	// maxReturns bounds how often back edges lead to one node.
	maxReturns    = 100
	maxValueBytes = 16 << 20
	maxValueDepth = 256
	maxStateBytes = 32 << 20
)

// budget is shared by a segment and the runs that its writes trigger.
type budget struct {
	started time.Time
	// halt is the limit that one of them has passed. It fails them all.
	halt *failure
}

func (g *segment) exceed(format string, args ...any) error {
	if g.halt == nil {
		g.halt = stopped(problem.TooLarge, format, args...)
	}
	return g.halt
}

// spend accounts for one node.
func (g *segment) spend() error {
	if g.Executed++; g.Executed > maxExecutions {
		return g.exceed("the run passed the limit of 1,000,000 node executions; work on fewer items at a time")
	}
	return g.checkTime()
}

func (g *segment) checkTime() error {
	switch {
	case g.halt == nil && time.Since(g.started) <= maxSegmentTime:
		return nil
	case g.dry != nil:
		return g.exceed("the dry run passed the limit of 2 s; try it on less data")
	}
	return g.exceed("the run, with the flows that it triggered, passed the limit of 2 s for one segment; do less in one node or before-trigger, and use a loop, which commits as it goes")
}

// shouldYield reports whether a loop should go on in another segment.
func (g *segment) shouldYield() bool {
	for s := g; s != nil; s = s.parent {
		if s.change != nil {
			return false
		}
	}
	return g.dry == nil && time.Since(g.started) > turnTime
}

func (f *frame) countReturn(to *flowplan.Node) error {
	if f.returns == nil {
		f.returns = map[string]int{}
	}
	if f.returns[to.ID]++; f.returns[to.ID] >= maxReturns {
		return stopped(problem.TooLarge, "the node %s passed the limit of %d entries; give the back edge a condition that ends the cycle, or use a loop node", to.ID, maxReturns)
	}
	return nil
}

// lineage names the flows that led to the innermost frame, and its own.
func (g *segment) lineage() []string {
	names := slices.Clone(g.Ancestors)
	for _, f := range g.frames {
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

// leaveChain makes the run the first of a new chain of triggers. No cycle can
// turn by itself through a step that waits for a person or a signal.
func (g *segment) leaveChain() { g.Ancestors, g.Origin = nil, "" }

// repeatCount counts the repeats of one chain, until it has been quiet for markerLife.
type repeatCount struct {
	Count int   `json:"count"`
	At    int64 `json:"at"`
}

// checkSize refuses a value that has grown too large, as one does that a loop keeps doubling.
func checkSize(v any) error {
	if remaining(v, maxValueBytes, 0) < 0 {
		return stopped(problem.TooLarge, "a value passed the limit of 16 MiB or %d levels; keep less in variables", maxValueDepth)
	}
	return nil
}

// remaining subtracts v's rough size from room, and stops counting below zero.
func remaining(v any, room, depth int) int {
	const overhead = 16
	if room -= overhead; depth > maxValueDepth {
		return -1
	}
	switch v := v.(type) {
	case string:
		room -= len(v)
	case []any:
		for i := 0; i < len(v) && room >= 0; i++ {
			room = remaining(v[i], room, depth+1)
		}
	case map[string]any:
		for name, member := range v {
			if room = remaining(member, room-len(name), depth+1); room < 0 {
				break
			}
		}
	}
	return room
}
