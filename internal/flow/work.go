package flow

import (
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/store"
)

// Runs are limited by the work that they do, never by time, so that no outcome depends on the machine's
// load or on the back end. One unit of work is one step of an expression.
const (
	costOfNode  = 3
	costOfWrite = 25
	// A read costs costOfRead for the round trip to the database, plus one unit for each bytesPerCost bytes.
	costOfRead   = 50
	bytesPerCost = 1024

	// turnWork is how much work a loop, or a change of many records, does before it yields to other
	// writers. The first turn is the longest, so that most runs finish within the write that starts them.
	turnWork      = 250_000
	laterTurnWork = turnWork / 4
	// maxSegmentWork is the work after which a segment ends. A run that cannot yield fails at this point.
	maxSegmentWork = 20 * turnWork
	// Small runs always finish within the write that starts them, however many records it has. Once its larger runs
	// have done maxSurplusWork more than that, the rest are left to the background, so that others can write.
	smallRunWork   = 2000
	maxSurplusWork = 2 * turnWork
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

// mayYield reports whether the run can continue in another segment. A dry run cannot, nor can a run inside
// a before-trigger. A cycle of triggers cannot either, so that it reaches its limits in one transaction
// and is undone as a whole.
func (g *segment) mayYield() bool {
	for s := g; s != nil; s = s.parent {
		if s.change != nil || s.cyclic {
			return false
		}
	}
	return g.dry == nil
}

// hasHadTurn reports whether a node should leave its remaining items to another segment. It mainly counts
// the node's own work, so that a short loop inside a long one stays in one transaction.
func (g *segment) hasHadTurn(f *frame) bool {
	return (g.work-f.began > g.turn || g.work > 4*g.turn) && g.mayYield()
}

// yield ends the segment to let other writers in. The writes so far can then no longer be undone, so it
// turns off the enclosing retries, which would repeat them.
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
