// Package datachange is the gate for changes to many records: whoever may draft one gets a plan, and only a
// person applies it.
//
// A Source proposes steps. Drafting tries each on the ordinary write path, in an overlay and under the
// drafter's rights, and stores what it would do. Applying carries the stored steps out in short batches,
// and leaves each record that is no longer as it was reviewed.
package datachange

import (
	"context"
	"sync"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/importer"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/internal/platform/jobs"
	"github.com/draftgate/draftgate/store"
)

// The package's stored keys.
const (
	plans   store.Space = "pc" // change id -> plan
	byUser  store.Space = "pu" // user id, change id -> change id
	waiting store.Space = "pw" // user id, change id -> change id, while it is being drafted or awaits a person
	chunks  store.Space = "ps" // change id, list, number of the first entry -> entries
	taken   store.Space = "pk" // change id, digest of a match key that a record has gained since the draft -> nothing
)

// Path is where the console lists data changes, and below which it shows each.
const Path = "/console/app/data-changes"

// The limits.
const (
	// MaxSteps is how many records or rows one change may cover.
	MaxSteps = 1_000_000
	// maxPlanBytes bounds what is stored of one plan.
	maxPlanBytes = 1 << 30
	// maxWaiting is how many of a user's changes may await a person.
	maxWaiting = 100
	// maxLargeDrafts is how many plans of more than a few batches a node works out at once.
	maxLargeDrafts = 2

	// keepSteps is how long a plan awaits a person, and how long its steps can be read after it has ended.
	keepSteps = 7 * 24 * time.Hour
	// keepSummary is how much longer its counts and its summary are kept.
	keepSummary = 365 * 24 * time.Hour
)

// Flows is what the package needs of the flow engine.
type Flows interface {
	// Rehearse makes the flows that s triggers dry runs. The function that it returns adds what they have
	// done since its last call to effects.
	Rehearse(s *records.Session) func(effects *Effects)
}

// Config holds the package's settings.
type Config struct {
	PublicURL string
	// Retention is how long the history keeps old values, or 0 for ever. An applied change keeps them no longer.
	Retention time.Duration
}

// Service is the package's entry point.
type Service struct {
	db       store.Store
	catalogs *catalogs.Cache
	data     *records.Service
	sheets   *importer.Service
	flows    Flows
	now      func() time.Time
	cfg      Config

	// tasks has one task for each change, which applies it and in the end removes it.
	tasks *jobs.Tasks[progress]
	// large holds a token for each large draft under way.
	large chan struct{}
	// drafts outlive their requests, until stop is called.
	drafts  sync.WaitGroup
	stopped context.Context
	stop    context.CancelFunc
}

// New returns the service.
func New(db store.Store, catalogs *catalogs.Cache, data *records.Service, sheets *importer.Service, flows Flows, now func() time.Time, cfg Config) *Service {
	s := &Service{db: db, catalogs: catalogs, data: data, sheets: sheets, flows: flows, now: now, cfg: cfg, large: make(chan struct{}, maxLargeDrafts)}
	s.tasks = jobs.NewTasks("data changes", db, now, s.advance)
	s.stopped, s.stop = context.WithCancel(context.Background())
	return s
}

// Run applies changes and removes old ones until ctx ends.
func (s *Service) Run(ctx context.Context) {
	s.tasks.Run(ctx)
	s.stop()
	s.drafts.Wait()
}

// RunDue does all the work that is due now. It serves in place of Run where the caller moves the clock.
func (s *Service) RunDue(ctx context.Context) error { return s.tasks.Drain(ctx) }

// session returns a session with p's rights on the live catalog.
func (s *Service) session(tx store.Writer, p *auth.Principal) (*records.Session, error) {
	live, err := s.catalogs.Live(tx)
	if err != nil {
		return nil, err
	}
	return s.data.Session(tx, live, live, records.Actor{User: p}), nil
}

// open returns a plan that p may see: their user's own, or for an admin any.
func (s *Service) open(tx store.Reader, p *auth.Principal, id string) (*plan, *catalog.Catalog, error) {
	var found *plan
	var err error
	if len(id) <= maxIDBytes {
		found, err = loadPlan(tx, id)
	}
	if err != nil {
		return nil, nil, err
	}
	if found == nil || found.By.UserID != p.User.ID && !p.IsAdmin() {
		return nil, nil, problem.Reword(problem.Refuse(problem.NotFound, "changeId", "you have no data change %s; use the changeId that draft_data_change gave", problem.Quote(id)),
			"this data change has expired, or is someone else's")
	}
	live, err := s.catalogs.Live(tx)
	return found, live, err
}

const maxIDBytes = 40

// isRefusal reports whether err is the fault of a request or a record, rather than of the server.
func isRefusal(err error) bool {
	code := problem.CodeOf(err)
	return err != nil && code != problem.Internal && code != problem.Unavailable
}
