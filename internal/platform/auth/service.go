// Package auth knows who is calling and what they may do: users, their
// passwords and passkeys, and the sessions, keys and grants that stand for them.
package auth

import (
	"context"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/store"
)

// Config holds the package's settings; its tags make them flags of the serve command.
type Config struct {
	AdminEmail     string        `help:"Email address of the admin to create when there is no user yet."`
	AdminPassword  string        `help:"That admin's password. Prefer the environment variable, since other users of a machine can read flags."`
	AuditRetention time.Duration `help:"Delete audit events older than this, such as 8760h. By default they are kept."`
	RequirePasskey bool          `help:"Let nobody publish, apply a data change, connect an agent or change users without a passkey."`

	// PublicURL is the origin at which people reach the server.
	PublicURL string `kong:"-"`
	// Mail is nil if the server sends no mail.
	Mail Mailer `kong:"-"`
	// HashKiB replaces the memory that hashing a password takes. Tests that make many users lower it.
	HashKiB uint32 `kong:"-"`
}

// Service is the package's entry point.
type Service struct {
	Passkeys Passkeys

	db        store.Store
	catalogs  *catalogs.Cache
	now       func() time.Time
	cfg       Config
	origins   *http.CrossOriginProtection
	throttle  *throttle
	uses      *uses
	forgotten *forgotten
	linkKey   string
}

// New returns the service.
func New(db store.Store, catalogs *catalogs.Cache, now func() time.Time, cfg Config) *Service {
	s := &Service{
		db: db, catalogs: catalogs, now: now, cfg: cfg,
		origins: http.NewCrossOriginProtection(), throttle: newThrottle(now), uses: newUses(), forgotten: newForgotten(),
	}
	s.Passkeys = Passkeys{s}
	return s
}

// Run does the background work until ctx ends.
func (s *Service) Run(ctx context.Context) {
	var workers sync.WaitGroup
	workers.Go(func() { s.saveUses(ctx) })
	workers.Go(func() { s.mailResetLinks(ctx) })
	workers.Wait()
}

// Audit returns a page of the audit log to an admin.
func (s *Service) Audit(ctx context.Context, h Human, q audit.Query) (*audit.Page, error) {
	if _, err := h.Require(Admin); err != nil {
		return nil, err
	}
	if err := s.complete(ctx, &q); err != nil {
		return nil, err
	}
	return view(ctx, s.db, func(tx store.Reader) (*audit.Page, error) { return audit.List(tx, q) })
}

// ExportAudit writes every matching event for an admin. A refusal writes nothing.
func (s *Service) ExportAudit(ctx context.Context, h Human, q audit.Query, format audit.Format, w io.Writer) error {
	if _, err := h.Require(Admin); err != nil {
		return err
	}
	if err := s.complete(ctx, &q); err != nil {
		return err
	}
	return audit.Export(ctx, s.db, q, format, w)
}

// complete gives a query the labels of the app, and the deployment's time zone if it names none.
func (s *Service) complete(ctx context.Context, q *audit.Query) error {
	snapshot, err := view(ctx, s.db, s.catalogs.At)
	if err != nil {
		return err
	}
	if q.Timezone == "" {
		q.Timezone = snapshot.Live.Zone().String()
	}
	q.UseLabels(snapshot.SubjectLabel)
	return nil
}

// view returns what read computes in a read transaction.
func view[T any](ctx context.Context, db store.Store, read func(store.Reader) (T, error)) (result T, err error) {
	err = db.View(ctx, func(tx store.Reader) error {
		result, err = read(tx)
		return err
	})
	return result, err
}
