package search

import (
	"context"
	"encoding/binary"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/draftgate/draftgate/internal/data/history"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/store"
)

// How long the indexer waits, so that one step takes many writes: when a search has found the queue long, and else.
const (
	soon  = 20 * time.Millisecond
	later = time.Second
)

// Service searches, and keeps the indexes.
type Service struct {
	db       store.Store
	catalogs *catalogs.Cache
	data     *records.Service
	now      func() time.Time

	mu sync.Mutex
	// due are the objects whose indexes may need work, and everything stands for all of them.
	due map[uint64]bool
	// timer fires at wakeAt, unless that is zero.
	timer  *time.Timer
	wakeAt time.Time
}

const everything = 0

// New returns the service, which from then on hears of data's writes and releases.
func New(db store.Store, catalogs *catalogs.Cache, data *records.Service, now func() time.Time) *Service {
	s := &Service{db: db, catalogs: catalogs, data: data, now: now, due: map[uint64]bool{}, timer: time.NewTimer(later)}
	s.schedule(everything, later)
	data.AddObserver(records.ObserverFunc(s.observe))
	data.OnSwitch(s.switched)
	return s
}

// observe queues a record whose text changes. It reads nothing and shares no key, so writers do not meet here. A
// key is deleted only by the step that has read it, so the order in which writes commit does not matter.
func (s *Service) observe(session *records.Session, w *records.Write) error {
	t := textOf(session.Live, w.Object)
	differs := func(slot codec.Slot) bool { return !codec.Equal(w.Before.Get(slot), w.After.Get(slot)) }
	if w.Reason == records.Converted || !t.isIndexed() || w.Op() == records.Update && !slices.ContainsFunc(t.slots, differs) {
		return nil
	}
	queuedWrite{w.Stamp, w.ID, w.Before != nil}.put(session.Tx, t.id)
	session.Tx.AfterCommit(func() { s.schedule(t.id, later) })
	return nil
}

// switched empties the indexes that a release makes useless. Left alone, one could seem right again after a
// rollback, though it had missed the writes between.
func (s *Service) switched(tx store.Writer, live, next *catalog.Catalog, changed []string) error {
	for _, name := range changed {
		was, is := textOf(live, name), textOf(next, name)
		if was == nil || is != nil && is.signature == was.signature {
			continue
		}
		if err := s.empty(tx, was.id); err != nil {
			return err
		}
	}
	tx.AfterCommit(func() { s.schedule(everything, later) })
	return nil
}

func (s *Service) empty(tx store.Writer, object uint64) error {
	m, err := readManifest(tx, object)
	if m == nil {
		return err
	}
	m.reset(0, s.now())
	tx.AfterCommit(func() { s.schedule(object, soon) })
	return m.save(tx, object)
}

// Copies implements history.Copies. A segment cannot lose one record, so the object's index goes, and is built anew.
func (s *Service) Copies(gone *history.Gone) (passes []store.Pass) {
	objects := []uint64{gone.ObjectID}
	for _, record := range gone.Records {
		objects = append(objects, record.ObjectID)
	}
	slices.Sort(objects)
	for _, object := range slices.Compact(objects) {
		var m *manifest
		passes = append(passes,
			store.Pass{Prefix: manifestKey(object), Visit: func(tx store.Writer, _, _ []byte) error { return s.empty(tx, object) }},
			store.Pass{Prefix: piecePrefix(object), Visit: func(tx store.Writer, key, _ []byte) (err error) {
				if m == nil {
					if m, err = readManifest(tx, object); m == nil {
						return err
					}
				}
				// The new index may have been begun between two batches.
				isIn := func(s segment) bool { return s.ID == binary.BigEndian.Uint64(key[len(key)-12:]) }
				if !slices.ContainsFunc(m.Segments, isIn) && !slices.ContainsFunc(m.Replaced, isIn) {
					tx.Delete(key)
				}
				return nil
			}})
	}
	return passes
}

// schedule has the indexer look at an object within a delay.
func (s *Service) schedule(object uint64, delay time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.due[object] = true
	if at := time.Now().Add(delay); s.wakeAt.IsZero() || at.Before(s.wakeAt) {
		s.wakeAt = at
		s.timer.Reset(delay)
	}
}

// Expire has the indexer look at every object, which drops the words of changed and deleted text in time.
func (s *Service) Expire() { s.schedule(everything, later) }

// Run keeps the indexes up to date until ctx ends.
func (s *Service) Run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.timer.C:
		}
		if err := s.work(ctx); err != nil && ctx.Err() == nil {
			slog.WarnContext(ctx, "the search index will be brought up to date later", "error", err)
			s.schedule(everything, time.Minute)
		}
	}
}

// CatchUp does at once what Run does in the background, for every object.
func (s *Service) CatchUp(ctx context.Context) error {
	s.Expire()
	return s.work(ctx)
}

// work takes one step for each object in turn, until none is due.
func (s *Service) work(ctx context.Context) error {
	s.mu.Lock()
	due := s.due
	s.due, s.wakeAt = map[uint64]bool{}, time.Time{}
	s.mu.Unlock()

	least := shortQueue
	if due[everything] {
		delete(due, everything)
		if err := s.db.View(ctx, func(tx store.Reader) error { return s.addAllObjects(tx, due) }); err != nil {
			return err
		}
		least = 1
	}
	var failures error
	emptied := map[uint64]bool{}
	for len(due) > 0 {
		for object := range due {
			worthTaking := least
			if emptied[object] {
				// Later writes have set the timer. Taking them as they come would make tiny segments, each merged many times.
				worthTaking = queuePage
			}
			st, err := s.step(ctx, object, worthTaking)
			if failures = errors.Join(failures, err); st == nil || err != nil {
				delete(due, object)
			} else if st.emptiesQueue {
				emptied[object] = true
			}
		}
		least = shortQueue
	}
	return failures
}

// addAllObjects adds the live objects, and those that have left an index behind.
func (s *Service) addAllObjects(tx store.Reader, objects map[uint64]bool) error {
	live, err := s.catalogs.Live(tx)
	if err != nil {
		return err
	}
	for id := range namesByID(live) {
		objects[id] = true
	}
	return tx.Scan(store.Prefix([]byte(manifestSpace)), func(key, _ []byte) bool {
		objects[binary.BigEndian.Uint64(key[len(manifestSpace):])] = true
		return true
	})
}

func namesByID(live *catalog.Catalog) map[uint64]string {
	type key struct{}
	return catalog.Memo(live, key{}, func() map[uint64]string {
		names := map[uint64]string{}
		for entry := range live.All(metadata.TypeObject) {
			if entry.Layout != nil {
				names[entry.Layout.ID] = entry.Name
			}
		}
		return names
	})
}
