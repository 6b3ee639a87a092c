// Package services wires the services together over one store.
package services

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/authoring/blueprint"
	"github.com/draftgate/draftgate/internal/authoring/describe"
	"github.com/draftgate/draftgate/internal/authoring/draft"
	"github.com/draftgate/draftgate/internal/authoring/impact"
	"github.com/draftgate/draftgate/internal/authoring/packages"
	"github.com/draftgate/draftgate/internal/authoring/release"
	"github.com/draftgate/draftgate/internal/data/datachange"
	"github.com/draftgate/draftgate/internal/data/exporter"
	"github.com/draftgate/draftgate/internal/data/files"
	"github.com/draftgate/draftgate/internal/data/history"
	"github.com/draftgate/draftgate/internal/data/importer"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/data/search"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/flow/action"
	"github.com/draftgate/draftgate/internal/flow/approval"
	"github.com/draftgate/draftgate/internal/flow/comment"
	"github.com/draftgate/draftgate/internal/flow/notify"
	"github.com/draftgate/draftgate/internal/flow/publicform"
	"github.com/draftgate/draftgate/internal/flow/trial"
	"github.com/draftgate/draftgate/internal/outside/mail"
	"github.com/draftgate/draftgate/internal/outside/sso"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/internal/platform/secrets"
	"github.com/draftgate/draftgate/internal/services/settings"
	"github.com/draftgate/draftgate/store"
)

// Config gathers the services' settings.
type Config struct {
	Access    auth.Config      `embed:""`
	SignOn    sso.Config       `embed:"" prefix:"oidc-"`
	Records   records.Config   `embed:""`
	Files     files.Config     `embed:""`
	History   history.Config   `embed:""`
	Flows     flow.Config      `embed:""`
	Authoring authoring.Config `embed:""`
	Settings  settings.Config  `embed:""`
}

// Locate tells the services the server's public origin and its data folder.
func (cfg *Config) Locate(publicURL, dataDir string) {
	cfg.Records.DataDir = dataDir
	cfg.Access.PublicURL = publicURL
	cfg.SignOn.PublicURL = publicURL
	cfg.Files.PublicURL = publicURL
	cfg.Flows.PublicURL = publicURL
	cfg.Authoring.PublicURL = publicURL
}

// App is the services that every surface calls.
type App struct {
	DB          *store.Monitor
	Catalogs    *catalogs.Cache
	Now         func() time.Time
	Access      *auth.Service
	SignOn      *sso.Provider // nil if there is none
	Records     *records.Service
	Files       *files.Service
	History     *history.Service
	Search      *search.Service
	Importer    *importer.Service
	Exporter    *exporter.Service
	DataChanges *datachange.Service
	Flows       *flow.Service
	Actions     *action.Service
	Approvals   *approval.Service
	Comments    *comment.Service
	Inbox       *notify.Service
	PublicForms *publicform.Service
	Trials      *trial.Service
	Secrets     *secrets.Service
	Drafts      *draft.Service
	Releases    *release.Service
	Impact      *impact.Service
	Blueprints  *blueprint.Service
	Packages    *packages.Service
	Describe    *describe.Service
	Settings    *settings.Service
}

// New wires the services. It starts no background work.
func New(backEnd store.Store, now func() time.Time, cfg Config) *App {
	db := &store.Monitor{Store: backEnd}
	catalogs := catalogs.New()
	if smtp := cfg.Flows.SMTP; smtp.Host != "" {
		cfg.Access.Mail = func(ctx context.Context, to, subject, text string) error {
			_, err := smtp.Send(ctx, rand.Text(), &mail.Letter{To: to, Subject: subject, Body: text})
			return err
		}
	}
	access := auth.New(db, catalogs, now, cfg.Access)
	data := records.New(db, catalogs, now, cfg.Records)
	past := history.New(db, catalogs, data, release.FormerObjects, now, cfg.History)
	cfg.Files.Retention = past.Retention()
	uploads := files.New(db, catalogs, access, data, now, cfg.Files)
	past.AddCopies(uploads.Forget)
	cfg.Flows.Files = uploads
	flows := flow.New(db, catalogs, data, now, cfg.Flows)
	past.AddCopies(flows.Copies)
	index := search.New(db, catalogs, data, now)
	past.AddCopies(index.Copies)
	sheets := importer.New(data, uploads)
	changes := datachange.New(db, catalogs, data, sheets, flows, now, datachange.Config{PublicURL: cfg.Flows.PublicURL, Retention: past.Retention()})
	past.AddCopies(changes.Copies)
	trials := trial.New(db, catalogs, data, now)
	base := &authoring.Base{DB: db, Catalogs: catalogs, Now: now, Config: cfg.Authoring}
	drafts := draft.New(base, trials)
	blueprints := blueprint.New(base, drafts)
	evidence := impact.New(base, data)
	return &App{
		DB:          db,
		Catalogs:    catalogs,
		Now:         now,
		Access:      access,
		SignOn:      sso.New(cfg.SignOn),
		Records:     data,
		Files:       uploads,
		History:     past,
		Search:      index,
		Importer:    sheets,
		Exporter:    exporter.New(data, access, cfg.Flows.PublicURL),
		DataChanges: changes,
		Flows:       flows,
		Actions:     action.New(db, catalogs, data, flows),
		Approvals:   approval.New(db, catalogs, data, flows.ApprovalRuns()),
		Comments:    comment.New(data, flows),
		Inbox:       notify.New(db),
		PublicForms: publicform.New(db, catalogs, data, uploads, now),
		Trials:      trials,
		Secrets:     secrets.New(db, catalogs, data.Box(), now),
		Drafts:      drafts,
		Releases:    release.New(base, drafts, data, flows, evidence),
		Impact:      evidence,
		Blueprints:  blueprints,
		Packages:    packages.New(base, drafts),
		Describe:    describe.New(base, drafts, blueprints, changes, flows),
		Settings:    settings.New(db, catalogs, data, flows, now, cfg.Settings),
	}
}

// Start prepares the services, once, before the first request.
func (a *App) Start(ctx context.Context) error {
	if err := a.Flows.Start(ctx); err != nil {
		return err
	}
	if err := a.Access.Start(ctx); err != nil {
		return err
	}
	isNew, err := a.Access.NeedsSetup(ctx)
	if err != nil {
		return err
	}
	// The zone comes first, since packages are checked and seeded in it.
	if err := a.Settings.Start(ctx, isNew); err != nil {
		return err
	}
	return a.Packages.Start(ctx)
}

// Run does the background work until ctx ends.
func (a *App) Run(ctx context.Context) {
	var workers sync.WaitGroup
	workers.Go(func() { a.Access.Run(ctx) })
	workers.Go(func() { a.Flows.Run(ctx) })
	workers.Go(func() { a.Records.Run(ctx) })
	workers.Go(func() { a.History.Run(ctx) })
	workers.Go(func() { a.DataChanges.Run(ctx) })
	workers.Go(func() { a.Files.Run(ctx) })
	workers.Go(func() { a.Search.Run(ctx) })
	workers.Wait()
}

// Expire deletes what has outlived its use.
func (a *App) Expire(ctx context.Context) error {
	a.Search.Expire()
	return errors.Join(a.Access.Expire(ctx), a.Files.Expire(ctx), a.Flows.Expire(ctx), a.History.Expire(ctx))
}
