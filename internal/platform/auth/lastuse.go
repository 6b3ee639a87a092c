package auth

import (
	"context"
	"log/slog"
	"maps"
	"sync"
	"time"

	"github.com/draftgate/draftgate/store"
)

// lastUseResolution is how often a credential's LastUsedAt is brought up to date.
const lastUseResolution = time.Minute

// uses holds the times of use that Run has yet to save, so that no call waits for a write.
type uses struct {
	mu      sync.Mutex
	pending map[string]time.Time // by stored key
}

func newUses() *uses { return &uses{pending: map[string]time.Time{}} }

func (u *uses) note(key []byte, at time.Time) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.pending[string(key)] = at.UTC()
}

func (u *uses) unsaved(key []byte) (at time.Time, ok bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	at, ok = u.pending[string(key)]
	return at, ok
}

func (u *uses) save(ctx context.Context, db store.Store) error {
	u.mu.Lock()
	batch := maps.Clone(u.pending)
	u.mu.Unlock()
	if len(batch) == 0 {
		return nil
	}
	err := db.Update(ctx, func(tx store.Writer) error {
		for key, at := range batch {
			c, err := store.GetJSON[Credential](tx, []byte(key))
			if err == nil && c != nil && at.After(c.LastUsedAt) {
				c.LastUsedAt = at
				err = store.PutJSON(tx, []byte(key), c)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	for key := range batch {
		delete(u.pending, key)
	}
	return nil
}

// saveUses saves when credentials were last used, until ctx ends. It writes once a
// minute at most, since each write makes other nodes drop what they have cached.
func (s *Service) saveUses(ctx context.Context) {
	ticker := time.NewTicker(lastUseResolution)
	defer ticker.Stop()
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
		brief, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		if err := s.uses.save(brief, s.db); err != nil {
			slog.WarnContext(ctx, "could not save when credentials were last used", "error", err)
		}
		cancel()
	}
}
