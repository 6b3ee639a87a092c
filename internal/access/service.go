// Package access knows who is calling and what they may do: users, their
// passwords, and the sessions, keys and grants that stand for them.
package access

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/audit"
	"github.com/draftgate/draftgate/internal/catalogstore"
	"github.com/draftgate/draftgate/store"
)

// Config holds the package's settings; its tags make them flags of the serve command.
type Config struct {
	AdminEmail     string        `help:"Email address of the admin to create when there is no user yet."`
	AdminPassword  string        `help:"That admin's password. Prefer the environment variable, since other users of a machine can read flags."`
	AuditRetention time.Duration `help:"Delete audit events older than this, such as 8760h. By default they are kept."`

	// PublicURL is the origin at which people reach the server.
	PublicURL string `kong:"-"`
}

// Service is the package's entry point.
type Service struct {
	db       store.Store
	catalogs *catalogstore.Cache
	now      func() time.Time
	cfg      Config
	origins  *http.CrossOriginProtection
	throttle *throttle
	uses     *uses
}

// New returns the service.
func New(db store.Store, catalogs *catalogstore.Cache, now func() time.Time, cfg Config) *Service {
	return &Service{
		db: db, catalogs: catalogs, now: now, cfg: cfg,
		origins: http.NewCrossOriginProtection(), throttle: newThrottle(now), uses: newUses(),
	}
}

// Audit returns a page of the audit log to an admin.
func (s *Service) Audit(ctx context.Context, h Human, q audit.Query) (*audit.Page, error) {
	if _, err := h.Require(Admin); err != nil {
		return nil, err
	}
	return view(ctx, s.db, func(tx store.Reader) (*audit.Page, error) { return audit.List(tx, q) })
}

// ExportAudit writes every matching event for an admin. A refusal writes nothing.
func (s *Service) ExportAudit(ctx context.Context, h Human, q audit.Query, format audit.Format, w io.Writer) error {
	if _, err := h.Require(Admin); err != nil {
		return err
	}
	return audit.Export(ctx, s.db, q, format, w)
}

// Expire deletes sessions, grants and set-up links that have run out, keys a
// while after they have, and audit events past their retention.
func (s *Service) Expire(ctx context.Context) error {
	now := s.now()
	err := errors.Join(
		DeleteExpired(ctx, s.db, sessions, now),
		DeleteExpired(ctx, s.db, grants, now),
		DeleteExpired(ctx, s.db, setupTokens, now),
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

// deleteWhere searches without blocking writers, and deletes in short
// transactions that spare a value which has changed since.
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

// view returns what read computes in a read transaction.
func view[T any](ctx context.Context, db store.Store, read func(store.Reader) (T, error)) (result T, err error) {
	err = db.View(ctx, func(tx store.Reader) error {
		result, err = read(tx)
		return err
	})
	return result, err
}
