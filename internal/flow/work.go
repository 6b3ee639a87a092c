package flow

import (
	"github.com/draftgate/draftgate/internal/flowplan"
	"github.com/draftgate/draftgate/store"
)

// Runs are bounded by the work that they do and never by time, so that no outcome depends on
// how busy the machine is, or on the back end. The unit is one step of an expression.
const (
	costOfNode  = 3
	costOfWrite = 25
	// A read costs a round trip to the database, and then each key by its size.
	costOfRead   = 50
	bytesPerCost = 1024

	// turnWork is what a loop, or a change of many records, does before it gives way to other writers.
	// The first turn is the longest, so that most runs finish with the write that starts them.
	turnWork      = 250_000
	laterTurnWork = turnWork / 4
	// maxSegmentWork ends a segment, and fails it if its run cannot go on in another.
	maxSegmentWork = 20 * turnWork
)

// meter is a transaction that adds its reads to the work that is done in it.
type meter struct {
	store.Writer
	work *int
}

func (m *meter) Get(key []byte) ([]byte, error) {
	value, err := m.Writer.Get(key)
	*m.work += costOfRead + len(value)/bytesPerCost
	return value, err
}

func (m *meter) GetMany(keys [][]byte) ([][]byte, error) {
	values, err := m.Writer.GetMany(keys)
	*m.work += costOfRead
	for _, value := range values {
		*m.work += costOfNode + len(value)/bytesPerCost
	}
	return values, err
}

func (m *meter) Scan(r store.Range, visit func(key, value []byte) bool) error {
	*m.work += costOfRead
	return m.Writer.Scan(r, func(key, value []byte) bool {
		*m.work += 1 + len(value)/bytesPerCost
		return visit(key, value)
	})
}

// mayYield reports whether the run can go on in another segment. One that a before-trigger
// waits for cannot. Nor can a cycle of triggers, which is to meet its limits at once and be undone whole.
func (g *segment) mayYield() bool {
	for s := g; s != nil; s = s.parent {
		if s.change != nil || s.cyclic {
			return false
		}
	}
	return g.dry == nil
}

// hasHadTurn reports whether a node should do the rest of its items in another segment. It goes
// by the node's own work, so that a short loop within a long one stays in one transaction.
func (g *segment) hasHadTurn(f *frame) bool {
	return (g.work-f.began > g.turn || g.work > 4*g.turn) && g.mayYield()
}

// yield ends the segment, to let other writers in. Its writes can then no longer be undone,
// so nothing around them is retried, which would make them twice.
func (g *segment) yield() error {
	g.markPaused()
	for _, f := range g.frames {
		if f.node == nil {
			continue
		}
		if try, isTry := f.node.Step.(*flowplan.TryCatch); isTry && try.Retry != nil {
			f.index = try.Retry.MaxRetries
		}
	}
	return g.pause(forTurn, 0)
}

// checkWork fails a run that has done too much, and cannot go on later.
func (g *segment) checkWork() error {
	switch {
	case g.halt != nil:
		return g.halt
	case g.work <= maxSegmentWork || g.mayYield():
		return nil
	case g.dry != nil:
		return g.exceed("the dry run passed the limit of work; try it on less data")
	}
	return g.exceed("the run, with the flows that it triggered, passed the limit of work for one transaction; do long work in an after-trigger that does not trigger itself, which goes on in the background")
}
