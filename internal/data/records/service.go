// Package records reads and writes live data, under its user's rights.
//
// A Session does so inside a caller's transaction. The Service's methods are the
// data tools and routes: each checks a scope, opens a transaction and answers in
// JSON. Subpackage codec is the stored form, and query the indexes and the planner.
package records

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/internal/platform/jobs"
	"github.com/draftgate/draftgate/internal/platform/seal"
	"github.com/draftgate/draftgate/store"
)

// Config holds the package's settings; its tags make them flags of the serve command.
type Config struct {
	SecretKey string `help:"Key that encrypts secrets in the store, of 24 characters or more. With PostgreSQL no secret can be stored without it; otherwise one is made on first use."`
	DataDir   string `kong:"-"`
	// Box, if set, is used in place of one made from those two.
	Box *seal.Box `kong:"-"`
}

// Service is the package's entry point.
type Service struct {
	db        store.Store
	catalogs  *catalogs.Cache
	now       func() time.Time
	box       *seal.Box
	uploads   Uploads
	triggers  Triggers
	observers Observers
	switched  SwitchObserver
	stamps    stamps
	builds    *jobs.Tasks[buildState]
	cleanups  *jobs.Tasks[leftover]
}

// New returns the service.
func New(db store.Store, catalogs *catalogs.Cache, now func() time.Time, cfg Config) *Service {
	s := &Service{db: db, catalogs: catalogs, now: now, stamps: stamps{now: now}, box: cmp.Or(cfg.Box, seal.New(cfg.SecretKey, cfg.DataDir))}
	s.builds, s.cleanups = jobs.NewTasks(buildTasks, db, now, s.abandonBuild), jobs.NewTasks(cleanupTasks, db, now, cleanUp)
	return s
}

// Run does the background work until ctx ends.
func (s *Service) Run(ctx context.Context) {
	var workers sync.WaitGroup
	workers.Go(func() { s.builds.Run(ctx) })
	workers.Go(func() { s.cleanups.Run(ctx) })
	s.sweepRegularly(ctx)
	workers.Wait()
}

// CleanUp deletes what releases and failed builds have left behind, as Run does in the background.
func (s *Service) CleanUp(ctx context.Context) error {
	return cmp.Or(s.builds.Drain(ctx), s.cleanups.Drain(ctx))
}

// SetTriggers installs the flow engine, before the service is used.
func (s *Service) SetTriggers(t Triggers) { s.triggers = t }

// Box encrypts with the server's secret key.
func (s *Service) Box() *seal.Box { return s.box }

// Session returns a session with the service's triggers, observers, clock and key.
func (s *Service) Session(tx store.Writer, schema, live *catalog.Catalog, actor Actor) *Session {
	return &Session{Tx: tx, Catalog: schema, Live: live, Actor: actor, Now: s.now().In(live.Zone()), Triggers: s.triggers, Observer: &s.observers, box: s.box, uploads: s.newUploads(), stamps: &s.stamps}
}

func (s *Service) sessionFor(tx store.Writer, p *auth.Principal) (*Session, error) {
	snapshot, err := s.catalogs.At(tx)
	if err != nil {
		return nil, err
	}
	session := s.Session(tx, snapshot.Live, snapshot.Live, Actor{User: p})
	session.drafts = snapshot
	return session, nil
}

// Read runs fn in a read transaction as p, who needs data:read. With draft it
// reads through the draft view, for which p also needs metadata:read.
func (s *Service) Read(ctx context.Context, p *auth.Principal, draft bool, fn func(*Session) error) error {
	if err := p.Require(auth.DataRead); err != nil {
		return err
	}
	if draft {
		if err := p.Require(auth.MetadataRead); err != nil {
			return err
		}
	}
	return s.db.View(ctx, func(tx store.Reader) error {
		session, err := s.sessionFor(store.NewOverlay(tx), p)
		if err != nil {
			return err
		}
		if draft {
			session.Catalog = session.drafts.DraftView()
		}
		return fn(session)
	})
}

// Write runs fn in a write transaction as p, who needs data:write. fn may run more than once.
func (s *Service) Write(ctx context.Context, p *auth.Principal, fn func(*Session) error) error {
	return s.write(ctx, p, s.db.Update, fn)
}

func (s *Service) write(ctx context.Context, p *auth.Principal, update func(context.Context, func(store.Writer) error) error, fn func(*Session) error) error {
	if err := p.Require(auth.DataWrite); err != nil {
		return err
	}
	return update(ctx, func(tx store.Writer) error {
		session, err := s.sessionFor(tx, p)
		if err != nil {
			return err
		}
		session.Warnings = &Warnings{For: p}
		return fn(session)
	})
}

// audit logs a write if an agent made it.
func (s *Session) audit(action audit.Action, object, id, detail string) error {
	p := s.Actor.User
	if p.Kind != auth.KindAgent {
		return nil
	}
	event := p.Event(s.Now, action, object, id)
	event.Detail = detail
	return audit.Append(s.Tx, event)
}
