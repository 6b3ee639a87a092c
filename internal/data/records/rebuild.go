package records

import (
	"cmp"
	"slices"
	"time"

	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/store"
)

// Rebuild is an upgrade step that recomputes, a batch at a time, what older versions derived from records
// by different rules: the indexes that hold text, and all summaries. It starts no flow.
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
			if s.volatile { // the day may change between batches, so make a sweep due afterwards
				if err := s.makeSweepDue(tx); err != nil {
					return nil, err
				}
			}
		}
	}
	// Refreshing a parent updates its indexes and the summaries over it, so those must be complete first.
	return store.BatchOf(tx, slices.Concat(indexes, figures, parents), from)
}

// figurePasses replace the summary's running figures.
func (s *summary) figurePasses(session *Session) []store.Pass {
	var (
		h       *handle
		shareOf func(query.Row) share
	)
	return []store.Pass{
		store.Clearing(s.parent.figuresPrefix(s.field)),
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

// parentPass returns the pass that stores the summary's value in each parent, from the running figures.
func (s *summary) parentPass(session *Session) store.Pass {
	return s.parent.table.Pass(func(_ store.Writer, row query.Row) error {
		_, err := session.refreshAll(staleSummaries{{s.parent, string(row.ID())}: {s}})
		return err
	})
}
