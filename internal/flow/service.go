// Package flow is the engine that runs flows. Each type of node is run by a file named node_<type>.go.
//
// A run is a series of segments, each inside one transaction. A segment ends with
// the flow or where the run must wait; the run's stack of frames is then saved,
// and a job or a person resumes it. Nothing reaches the network from inside a
// transaction: calls and mail are jobs, which exist only if it commits.
//
// The engine uses its subpackages approval, notify and question. The subpackages action and trial use the
// engine, through attended.go and dry.go.
package flow

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow/internal/timeid"
	"github.com/draftgate/draftgate/internal/flow/internal/txn"
	"github.com/draftgate/draftgate/internal/outside/egress"
	"github.com/draftgate/draftgate/internal/outside/mail"
	"github.com/draftgate/draftgate/internal/outside/outbound"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/internal/platform/jobs"
	"github.com/draftgate/draftgate/store"
)

// The package's stored keys. Other spaces that begin with f belong to approval, notify, jobs and secrets.
const (
	runLog        store.Space = "fr" // run id -> entry
	states        store.Space = "fs" // run id -> savedRun
	longLists     store.Space = "fl" // list id -> a long list of a savedRun
	aside         store.Space = "fx" // run id, ... -> a page of a batch's ids, or the values of a record that the run has deleted
	renames       store.Space = "fy" // number -> rename
	waitingIn     store.Space = "fw" // flow, run id, version -> the version's Rename
	failedIn      store.Space = "fz" // flow, run id, version -> the same for a failed run's checkpoint, or withdrawn
	failures      store.Space = "ff" // flow, run id -> failedRun
	versions      store.Space = "fv" // flow, version -> definition
	repeats       store.Space = "fc" // id of a chain's first run -> repeatCount
	swept         store.Space = "fd" // day, flow, record id, date that a sweep found -> nothing
	pendingFields store.Space = "fu" // record id, field, run id -> nothing
)

const (
	taskWorkers     = 8
	deliveryWorkers = 64
)

// Config holds the package's settings; its tags make them flags of the serve command.
type Config struct {
	AllowEgress []string    `name:"allow-egress" placeholder:"HOST:PORT" help:"A loopback or private address that flows may call. Repeatable."`
	SMTP        mail.Server `embed:"" prefix:"smtp-"`
	PublicURL   string      `kong:"-"`
	Files       Files       `kong:"-"`
}

// Service is the package's entry point.
type Service struct {
	txn    txn.Opener
	now    func() time.Time
	cfg    Config
	caller outbound.Caller

	// Deliveries have their own queue, so that a slow host cannot delay timers.
	tasks      *jobs.Queue[task]
	deliveries *jobs.Queue[delivery]
	working    atomic.Bool
	// arrived holds the ids of deliveries whose success is not stored yet.
	arrived sync.Map

	ids    timeid.Source
	lists  listCache
	keeper *keeper
}

// New returns the service, and installs it as data's triggers.
func New(db store.Store, catalogs *catalogs.Cache, data *records.Service, now func() time.Time, cfg Config) *Service {
	s := &Service{
		txn: txn.Opener{DB: db, Catalogs: catalogs, Data: data}, now: now, cfg: cfg,
		caller:     outbound.Caller{Client: egress.New(cfg.AllowEgress), Box: data.Box(), Now: now},
		tasks:      jobs.New[task]("tasks", db, now),
		deliveries: newDeliveries(db, now),
	}
	s.keeper = newKeeper(s)
	data.SetTriggers(triggers{svc: s})
	return s
}

// Start refuses settings that cannot work.
func (s *Service) Start(context.Context) error {
	if err := egress.CheckAllowed(s.cfg.AllowEgress); err != nil {
		return fmt.Errorf("--allow-egress: %w", err)
	}
	return s.cfg.SMTP.Check()
}

// Run resumes runs, fires schedules and makes deliveries until ctx ends.
func (s *Service) Run(ctx context.Context) {
	s.working.Store(true)
	defer s.working.Store(false)
	var workers sync.WaitGroup
	workers.Go(func() { s.tasks.Run(ctx, taskWorkers, s.doTask) })
	workers.Go(func() { s.deliveries.Run(ctx, deliveryWorkers, s.deliver) })
	workers.Go(func() { s.keeper.run(ctx) })
	workers.Wait()
}

// RunDue does all the work that is due now, and returns. It serves in place of
// Run where the caller moves the clock.
func (s *Service) RunDue(ctx context.Context) error {
	for {
		tasks, taskErr := s.tasks.Drain(ctx, s.doTask)
		deliveries, deliveryErr := s.deliveries.Drain(ctx, s.deliver)
		if err := errors.Join(taskErr, deliveryErr); err != nil || tasks+deliveries == 0 {
			return err
		}
	}
}
