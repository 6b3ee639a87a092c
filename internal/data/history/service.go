package history

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/internal/platform/jobs"
	"github.com/draftgate/draftgate/store"
)

// Config holds the package's settings; its tags make them flags of the serve command.
type Config struct {
	HistoryRetention time.Duration `default:"8760h" help:"Delete the history of records, and deleted records, once they are older than this. With 0 they are kept."`
}

// Service is the package's entry point.
type Service struct {
	db       store.Store
	catalogs *catalogs.Cache
	data     *records.Service
	now      func() time.Time
	cfg      Config
	former   FormerObjects
	copies   []Copies

	expiries *jobs.Tasks[struct{}]
	erasures *jobs.Tasks[erasure]
	purges   *jobs.Tasks[purge]
}

// New returns the service, which from then on keeps the history of data's writes.
func New(db store.Store, catalogs *catalogs.Cache, data *records.Service, former FormerObjects, now func() time.Time, cfg Config) *Service {
	s := &Service{db: db, catalogs: catalogs, data: data, former: former, now: now, cfg: cfg}
	s.expiries = jobs.NewTasks("history-expiry", db, now, s.expireBatch)
	s.erasures = jobs.NewTasks("history-erasure", db, now, s.eraseBatch)
	s.purges = jobs.NewTasks("history-purge", db, now, s.purgeBatch)
	data.AddObserver(records.ObserverFunc(record))
	return s
}

// Run finishes the work that callers have not waited for, until ctx ends.
func (s *Service) Run(ctx context.Context) {
	var workers sync.WaitGroup
	workers.Go(func() { s.expiries.Run(ctx) })
	workers.Go(func() { s.erasures.Run(ctx) })
	workers.Go(func() { s.purges.Run(ctx) })
	workers.Wait()
}

// Retention is how long entries are kept, or 0 if they are kept for good.
func (s *Service) Retention() time.Duration { return s.cfg.HistoryRetention }

// expired is the span of the entries that are past the retention.
func (s *Service) expired() Span { return Span{Until: s.now().Add(-s.cfg.HistoryRetention)} }

// Expire deletes the entries that are past the retention.
func (s *Service) Expire(ctx context.Context) error {
	if s.cfg.HistoryRetention == 0 {
		return nil
	}
	due := false
	err := s.db.View(ctx, func(tx store.Reader) error {
		sent, err := firstSent(tx, s.expired(), 1)
		due = len(sent) > 0
		return cmp.Or(err, Scan(tx, s.expired(), func(*Entry) bool { due = true; return false }))
	})
	if !due || err != nil {
		return err
	}
	const id = "all"
	err = s.db.Update(ctx, func(tx store.Writer) error { return s.expiries.Put(tx, &jobs.Task[struct{}]{ID: id}) })
	if err == nil {
		_, err = s.expiries.Wait(ctx, id)
	}
	return err
}

func (s *Service) expireBatch(b *jobs.Batch, _ *jobs.Task[struct{}]) (complete bool, err error) {
	const pageEntries = 256
	sent, err := firstSent(b, s.expired(), 16*pageEntries)
	for _, key := range sent {
		b.Delete(key)
	}
	if len(sent) > 0 || err != nil {
		return false, err
	}
	for span := s.expired(); ; {
		var page []*Entry
		err := Scan(b, span, func(e *Entry) bool {
			page = append(page, e)
			return len(page) < pageEntries
		})
		if len(page) == 0 || err != nil {
			return true, err
		}
		for _, e := range page {
			if more, err := e.expireNotes(b); more || err != nil {
				return false, err
			}
			if err := e.remove(b); err != nil || b.Full() {
				return false, err
			}
			span.After = e.WriteRef
		}
	}
}
