package auth

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/store"
)

// expiry is a stored value that says only how long its key counts.
type expiry struct {
	ExpiresAt time.Time `json:"expiresAt"`
}

// Expire deletes expired sessions, grants, links and challenges, and audit events past their retention. It deletes an
// expired key only after expiredKeysListed.
func (s *Service) Expire(ctx context.Context) error {
	now := s.now()
	err := errors.Join(
		DeleteExpired(ctx, s.db, sessions, now),
		DeleteExpired(ctx, s.db, grants, now),
		DeleteExpired(ctx, s.db, setupTokens, now),
		DeleteExpired(ctx, s.db, tickets, now),
		DeleteExpired(ctx, s.db, spentChallenges, now),
		DeleteExpired(ctx, s.db, apiKeys, now.Add(-expiredKeysListed)),
	)
	if s.cfg.AuditRetention > 0 {
		old := audit.Before(now.Add(-s.cfg.AuditRetention))
		err = errors.Join(err, deleteWhere(ctx, s.db, old, func([]byte) bool { return true }))
	}
	return err
}

// DeleteExpired deletes the values of a space whose member "expiresAt" has passed.
func DeleteExpired(ctx context.Context, db store.Store, space store.Space, now time.Time) error {
	return deleteWhere(ctx, db, store.Prefix(space.Key()), func(raw []byte) bool {
		expiresAt := gjson.GetBytes(raw, "expiresAt")
		return expiresAt.Exists() && !now.Before(expiresAt.Time())
	})
}

// deleteWhere deletes the values in r for which doomed is true. It searches without blocking writers, and deletes in
// short transactions that test each value again.
func deleteWhere(ctx context.Context, db store.Store, r store.Range, doomed func(value []byte) bool) error {
	const batch = 1000
	for {
		found, err := view(ctx, db, func(tx store.Reader) (keys [][]byte, err error) {
			err = tx.Scan(r, func(key, value []byte) bool {
				if doomed(value) {
					keys = append(keys, bytes.Clone(key))
				}
				return len(keys) < batch
			})
			return keys, err
		})
		if err != nil || len(found) == 0 {
			return err
		}
		err = db.Update(ctx, func(tx store.Writer) error {
			values, err := tx.GetMany(found)
			for i, value := range values {
				if value != nil && doomed(value) {
					tx.Delete(found[i])
				}
			}
			return err
		})
		if err != nil || len(found) < batch {
			return err
		}
		r.Start = found[len(found)-1]
	}
}
