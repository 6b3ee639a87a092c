package records

import (
	"slices"

	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

// TrySeeds tries the named seeds on the stored records, and returns a Refusal if one fails.
func (s *Service) TrySeeds(tx store.Reader, live, next *catalog.Catalog, seeds []string, p *auth.Principal) error {
	session := s.publishingSession(store.NewOverlay(tx), next, p)
	session.Live = live // only its indexes and summaries are stored
	_, err := session.insertSeeds(seeds, false)
	return err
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
