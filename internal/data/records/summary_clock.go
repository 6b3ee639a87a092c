package records

import (
	"bytes"
	"cmp"
	"context"
	"log/slog"
	"reflect"
	"slices"
	"time"

	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/store"
)

// A summary that reads the clock, for example through a filter on {today}, can change without a write. It
// therefore stores the share that each child last contributed. A write replaces that stored share, and a
// periodic sweep corrects the shares that time has changed.

// sweepBatch is how many children one transaction of a sweep corrects.
const sweepBatch = 250

// lastSweep is stored for each summary that reads the clock. Listing those finds
// the summaries without compiling every object.
type lastSweep struct {
	Object string `json:"object"`
	// Period is the day or minute for which the stored shares are correct.
	Period string `json:"period"`
}

func (s *summary) sweepKey() []byte { return s.parent.key(sweepSpace, s.field.slotPart()) }

// shareKey lies among the summary's running figures, under a parent id that no record has.
func (s *summary) shareKey(childID string) []byte { return append(s.key(""), childID...) }

// period returns the day or minute that contains now, during which time changes no share.
func (s *summary) period(now time.Time) string {
	at := func(hour int) *filter.Filter {
		instant := time.Date(2000, time.June, 15, hour, 0, 0, 0, time.UTC)
		bound, _ := s.field.Summary.Filter.Bind(&filter.Env{Env: expr.Env{Now: instant}}) // the check has bound it too
		return bound
	}
	readsTimeOfDay := func(f *field) bool { return f.Formula != nil && f.Formula.ReadsTimeOfDay() }
	if slices.ContainsFunc(s.reads, readsTimeOfDay) || !reflect.DeepEqual(at(1), at(2)) {
		return now.UTC().Format("2006-01-02T15:04")
	}
	return now.Format(time.DateOnly)
}

func (s *summary) noteSweep(tx store.Writer, now time.Time) error {
	return store.PutJSON(tx, s.sweepKey(), lastSweep{s.parent.name, s.period(now)})
}

func (s *summary) makeSweepDue(tx store.Writer) error {
	return store.PutJSON(tx, s.sweepKey(), lastSweep{Object: s.parent.name})
}

// A share is stored as a record with these slots.
const shareParents, shareValue = codec.FirstField, codec.FirstField + 1

func (sh share) equals(other share) bool {
	return codec.Equal(sh.parents, other.parents) && codec.Equal(sh.value, other.value)
}

func decodeShare(stored codec.Record) share {
	return share{stored.Get(shareParents), stored.Get(shareValue)}
}

// keepShare stores what a child has been counted with, or forgets it if sign is -1 or it has no parent.
func (s *summary) keepShare(tx store.Writer, childID string, sh share, sign int) {
	if sign < 0 || sh.parents == nil {
		tx.Delete(s.shareKey(childID))
		return
	}
	stored := codec.Edit(nil, 2)
	stored.Set(shareParents, sh.parents)
	stored.Set(shareValue, sh.value)
	tx.Put(s.shareKey(childID), stored.Record())
}

// sweepRegularly keeps the summaries that read the clock up to date, until ctx ends.
func (s *Service) sweepRegularly(ctx context.Context) {
	for {
		if err := s.SweepSummaries(ctx); err != nil && ctx.Err() == nil {
			slog.Error("could not bring the summaries up to date", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Until(time.Now().Truncate(time.Minute).Add(time.Minute))):
		}
	}
}

// SweepSummaries corrects the summaries that time has outdated. As with a formula that reads the clock,
// the change starts no flow and leaves updated_at alone.
func (s *Service) SweepSummaries(ctx context.Context) error {
	due := map[string]lastSweep{}
	err := s.db.View(ctx, func(tx store.Reader) error {
		return store.ScanJSON(tx, store.Prefix(sweepSpace.Key()), func(key []byte, last *lastSweep) bool {
			due[string(key)] = *last
			return true
		})
	})
	for key, last := range due {
		err = cmp.Or(err, s.sweep(ctx, []byte(key), last))
	}
	return err
}

// sweep finds the changed shares in a read transaction, so it blocks writers only while it corrects them.
func (s *Service) sweep(ctx context.Context, key []byte, last lastSweep) error {
	// with calls fn unless a release has removed the summary meanwhile.
	with := func(tx store.Writer, fn func(*summary, *handle) error) error {
		live, err := s.catalogs.Live(tx)
		if err != nil {
			return err
		}
		for _, found := range clockSummaries(live, last.Object) {
			if bytes.Equal(found.sweepKey(), key) {
				session := s.publishingSession(tx, live, nil)
				session.Cause.Origin = FromClock
				children, err := session.open(found.child.name)
				if err != nil {
					return err
				}
				return fn(found, children)
			}
		}
		return nil
	}
	var changed []string
	var begun time.Time
	err := s.db.View(ctx, func(tx store.Reader) error {
		return with(store.NewOverlay(tx), func(found *summary, children *handle) (err error) {
			if found.period(children.now) != last.Period {
				begun = children.now
				changed, err = found.changedShares(children)
			}
			return err
		})
	})
	if err != nil || begun.IsZero() {
		return err
	}
	for ids := range slices.Chunk(changed, sweepBatch) {
		err := s.db.Update(ctx, func(tx store.Writer) error {
			return with(tx, func(_ *summary, children *handle) error { return children.recount(ids) })
		})
		if err != nil {
			return err
		}
	}
	return s.db.Update(ctx, func(tx store.Writer) error {
		return with(tx, func(found *summary, _ *handle) error { return found.noteSweep(tx, begun) })
	})
}

func clockSummaries(c *catalog.Catalog, object string) (found []*summary) {
	parent := objectIn(c, object)
	if parent == nil {
		return nil
	}
	for _, f := range parent.fields {
		if s := summaryOf(c, parent, f); s != nil && s.volatile {
			found = append(found, s)
		}
	}
	return found
}

// changedShares returns the ids of the children whose share is no longer the stored one.
func (s *summary) changedShares(children *handle) (changed []string, err error) {
	shareOf, err := s.shares(children)
	if err != nil {
		return nil, err
	}
	var (
		keys   [][]byte
		shares []share
	)
	compare := func() bool {
		var stored [][]byte
		stored, err = children.session.Tx.GetMany(keys)
		for i := range stored {
			if !decodeShare(stored[i]).equals(shares[i]) {
				changed = append(changed, string(keys[i][len(s.shareKey("")):]))
			}
		}
		keys, shares = keys[:0], shares[:0]
		return err == nil
	}
	scanErr := children.scan(query.Cond{}, func(row query.Row) bool {
		keys, shares = append(keys, s.shareKey(string(row.ID()))), append(shares, shareOf(row))
		return len(keys) < 4096 || compare()
	})
	if err = cmp.Or(scanErr, err); err == nil {
		compare()
	}
	return changed, err
}

// recount counts some children again, as a write that changes nothing would.
func (h *handle) recount(ids []string) error {
	stale := staleSummaries{}
	for _, id := range ids {
		row, err := h.stored(id)
		if err == nil {
			err = h.outdate(id, row.Data, row.Data, stale)
		}
		if err != nil {
			return err
		}
	}
	_, err := h.session.refreshAll(stale)
	return err
}

// mayDependOnZone reports whether the summary reads the clock, has a filter that needs a zone, or reads a
// formula that may involve a date.
func (s *summary) mayDependOnZone() bool {
	isFormula := func(f *field) bool { return f.Formula != nil }
	mayBeDate := func(f *field) bool {
		return !isFormula(f) && f.kind.IsQuoted() && !f.kind.Traits().Chosen
	}
	return s.volatile || !s.field.Summary.Filter.IsBound() || slices.ContainsFunc(s.reads, isFormula) && slices.ContainsFunc(s.reads, mayBeDate)
}
