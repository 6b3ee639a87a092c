package records

import (
	"slices"

	"github.com/draftgate/draftgate/internal/access"
	"github.com/draftgate/draftgate/internal/catalog"
	"github.com/draftgate/draftgate/internal/records/query"
	"github.com/draftgate/draftgate/store"
)

// Apply brings the store in line with next, in the transaction that publishes it
// and after Impact found no violation. It builds and drops indexes and summaries
// for the named objects, which are those that differ from live, and inserts the
// named seeds. A seed that fails gives a Refusal. It returns how many records each
// seed inserted.
func (s *Service) Apply(tx store.Writer, live, next *catalog.Catalog, objects, seeds []string, publisher *access.Principal) (map[string]int, error) {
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
		// Its own summaries may have changed, and so may those over it.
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

// TrySeedsAlone returns what would refuse the named seeds if no record were stored,
// so it tells nothing of those that are. It skips a record that links to one.
func (s *Service) TrySeedsAlone(tx store.Reader, next *catalog.Catalog, seeds []string, p *access.Principal) error {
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

func (s *Service) publishingSession(tx store.Writer, next *catalog.Catalog, publisher *access.Principal) *Session {
	session := s.Session(tx, next, next, Actor{User: publisher, System: true})
	session.Triggers, session.settingUp = nil, true
	return session
}

// dropSummaries deletes the running figures of the summaries that after, which may be nil, lacks.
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
