package records

import (
	"cmp"
	"slices"
	"time"

	"github.com/draftgate/draftgate/internal/catalog"
	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/records/query"
	"github.com/draftgate/draftgate/store"
)

// Rebuild is a step of an upgrade. It makes anew, a batch at a time, what was derived
// from the records under other rules: the indexes that hold text, and all summaries,
// which may order, filter or calculate. It starts no flow.
func Rebuild(tx store.Writer, live *catalog.Catalog, from []byte) (next []byte, err error) {
	session := NewSession(tx, live, live, Actor{System: true}, time.Now())
	session.settingUp = true
	var indexes, figures, parents []store.Pass
	for _, name := range slices.Sorted(live.Names(metadata.TypeObject)) {
		o := objectIn(live, name)
		if o == nil {
			continue
		}
		indexes = append(indexes, o.table.RebuildWordIndexes()...)
		for _, f := range o.fields {
			s := summaryOf(live, o, f)
			if s == nil {
				continue
			}
			figures, parents = append(figures, s.figurePasses(session)...), append(parents, s.parentPass(session))
			if s.volatile { // the day may change between batches, so a sweep is due after them
				if err := store.PutJSON(tx, s.sweepKey(), lastSweep{Object: name}); err != nil {
					return nil, err
				}
			}
		}
	}
	// Refreshing a parent keeps its indexes and the summaries over it, so those must be whole by then.
	return store.BatchOf(tx, slices.Concat(indexes, figures, parents), from)
}

// figurePasses replace the summary's running figures.
func (s *summary) figurePasses(session *Session) []store.Pass {
	var (
		h       *handle
		shareOf func(query.Row) share
	)
	return []store.Pass{
		store.Clearing(s.parent.key(summarySpace, s.field.slotPart())),
		s.child.table.Pass(func(tx store.Writer, row query.Row) (err error) {
			if h == nil {
				if h, err = session.open(s.child.name); err == nil {
					shareOf, err = s.shares(h)
				}
			}
			if err != nil {
				return err
			}
			return cmp.Or(s.apply(tx, string(row.ID()), shareOf(row), 1), h.failure)
		}),
	}
}

// parentPass stores in each parent what its running figures come to.
func (s *summary) parentPass(session *Session) store.Pass {
	return s.parent.table.Pass(func(_ store.Writer, row query.Row) error {
		_, err := session.refreshAll(staleSummaries{{s.parent, string(row.ID())}: {s}})
		return err
	})
}
