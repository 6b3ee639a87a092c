package records

import (
	"slices"

	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

// Apply updates the store to match next. Call it in the transaction that publishes next, after Impact has
// found no violation. It builds and drops the indexes and summaries of the named objects, which are those
// that differ from live, and inserts the named seeds. It returns how many records each seed inserted, or a
// Refusal if a seed fails.
func (s *Service) Apply(tx store.Writer, live, next *catalog.Catalog, objects, seeds []string, publisher *auth.Principal) (map[string]int, error) {
	session := s.publishingSession(tx, next, publisher)
	var stale []*summary
	for _, name := range objects {
		before, after := objectIn(live, name), objectIn(next, name)
		if err := query.Reindex(tx, before.tableOrNil(), after.tableOrNil()); err != nil {
			return nil, err
		}
		if err := dropSummaries(tx, before, after); err != nil {
			return nil, err
		}
		if after == nil {
			continue
		}
		// Both the object's own summaries and the summaries of its records in other objects may have changed.
		summaries := slices.Clone(after.usage().summaries)
		for _, f := range after.fields {
			summaries = append(summaries, summaryOf(next, after, f))
		}
		for _, summary := range summaries {
			if summary != nil && !summary.isBuiltIn(live) && !slices.Contains(stale, summary) {
				stale = append(stale, summary)
			}
		}
	}
	for _, summary := range stale {
		if err := summary.rebuild(session); err != nil {
			return nil, err
		}
	}
	return session.insertSeeds(seeds, false)
}

// TrySeedsAlone tries the named seeds as if no records were stored, so its error reveals nothing about
// stored records. It skips seed records that link to a record outside the trial.
func (s *Service) TrySeedsAlone(tx store.Reader, next *catalog.Catalog, seeds []string, p *auth.Principal) error {
	alone := store.NewOverlay(store.Empty)
	err := tx.Scan(store.Prefix([]byte(seededSpace)), func(key, id []byte) bool {
		alone.Put(slices.Clone(key), slices.Clone(id))
		return true
	})
	if err == nil {
		_, err = s.publishingSession(alone, next, p).insertSeeds(seeds, true)
	}
	return err
}

func (s *Service) publishingSession(tx store.Writer, next *catalog.Catalog, publisher *auth.Principal) *Session {
	session := s.Session(tx, next, next, Actor{User: publisher, System: true})
	session.Triggers, session.settingUp, session.Cause.Origin = nil, true, FromRelease
	return session
}

// dropSummaries deletes the running figures of the summaries that before has and after does not. Either
// may be nil.
func dropSummaries(tx store.Writer, before, after *object) error {
	if before == nil {
		return nil
	}
	for _, f := range before.fields {
		if f.Summary == nil {
			continue
		}
		if kept := after.inSlot(f.slot); kept == nil || kept.Summary == nil {
			if err := before.clearSummary(tx, f); err != nil {
				return err
			}
		}
	}
	return nil
}
