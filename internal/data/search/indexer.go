package search

import (
	"context"
	"slices"
	"time"

	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/store"
)

const (
	// shortQueue is how many queued writes are worth indexing. Fewer are simply read by each search.
	shortQueue = 16
	// queuePage is how many queued writes one step takes.
	queuePage = 8000
)

// step is one change of an object's index. It is worked out in a read transaction, which holds nobody up, and
// stored only if the index has not changed meanwhile. So any node may take one, and a crash loses only that step.
type step struct {
	*text
	session *records.Session
	object  uint64
	now     time.Time

	manifest *manifest
	built    *builder
	// taken leave the queue, and leftOver join it.
	taken    []queuedWrite
	leftOver []string
	deleted  []segment
	// emptiesQueue is set if the step indexes all the queued writes that it has seen.
	emptiesQueue bool
}

// step takes the next step for an object, and returns it, or nil if there is none. A queue shorter than least is left.
func (s *Service) step(ctx context.Context, object uint64, least int) (st *step, err error) {
	var taken bool
	err = s.db.View(ctx, func(tx store.Reader) error {
		live, err := s.catalogs.Live(tx)
		if err != nil {
			return err
		}
		session := s.data.Session(store.NewOverlay(tx), live, live, records.Actor{System: true})
		st = &step{text: textOf(live, namesByID(live)[object]), session: session, object: object, now: s.now()}
		taken, err = st.prepare(least)
		return err
	})
	if !taken || err != nil {
		return nil, err
	}
	m := st.manifest
	var pieces [][]byte
	if st.built != nil && len(st.built.ids) > 0 {
		pieces, st.built.segment.ID = st.built.finish(), m.Version
		m.Segments = append(m.Segments, st.built.segment)
	}
	return st, s.db.Update(ctx, func(tx store.Writer) error {
		if stored, err := readManifest(tx, object); err != nil || stored != nil && stored.Version != m.Version {
			st.emptiesQueue = false
			return err
		}
		for i, piece := range pieces {
			tx.Put(st.built.segment.pieceKey(object, i), piece)
		}
		for _, old := range st.deleted {
			old.remove(tx, object)
		}
		for _, w := range st.taken {
			tx.Delete(w.key(object))
		}
		for _, id := range st.leftOver {
			queuedWrite{stamp: s.data.NextStamp(), id: id}.put(tx, object)
		}
		return m.save(tx, object)
	})
}

// prepare works out the most urgent step, and reports whether there is one.
func (st *step) prepare(least int) (found bool, err error) {
	tx := st.session.Tx
	if st.manifest, err = readManifest(tx, st.object); err != nil {
		return false, err
	}
	queued, err := readQueue(tx, st.object, queuePage)
	if err != nil {
		return false, err
	}
	m := st.manifest
	switch {
	case m == nil:
		// The manifest comes before any words, since it is how an erasure stops a step that is under way.
		st.manifest = &manifest{}
		if len(queued) > 0 || !st.isIndexed() {
			return len(queued) >= least, nil
		}
		page, err := st.session.Query(records.Query{Object: st.text.object, CountTo: shortQueue})
		return err == nil && page.Capped, err
	case len(m.Dropped) > 0:
		st.deleted, m.Dropped = m.Dropped[:1], m.Dropped[1:]
	case !st.isIndexed():
		st.taken = queued
		return len(queued) > 0, nil
	case m.Signature != st.signature:
		m.reset(st.signature, st.now)
	case len(queued) == queuePage:
		err = st.indexQueued(queued)
	case m.Walking:
		err = st.walk()
	case len(m.toMerge()) > 0:
		err = st.merge()
	case m.needsRenewal(st.now):
		m.renew(st.now)
	case len(queued) >= least:
		err = st.indexQueued(queued)
		st.emptiesQueue = len(st.leftOver) == 0
	default:
		return false, nil
	}
	return true, err
}

func (st *step) indexQueued(queued []queuedWrite) error {
	m := st.manifest
	st.taken = queued
	for _, w := range queued {
		if w.replaces {
			m.Outdated++
		}
	}
	isAheadOfWalk := func(id string) bool { return m.Partial && id > m.Cursor }
	return st.index(slices.DeleteFunc(idsOf(queued), isAheadOfWalk))
}

// merge indexes the records of some segments again, as they are now. That needs no second way to make a
// segment, and leaves out what has been changed or deleted.
func (st *step) merge() error {
	m := st.manifest
	st.deleted = m.toMerge()
	m.Segments = slices.DeleteFunc(m.Segments, func(s segment) bool { return slices.Contains(st.deleted, s) })
	ids, err := readAllIDs(st.session.Tx, st.object, st.deleted)
	if err != nil {
		return err
	}
	return st.index(ids)
}

// index builds a segment of the records that still exist. Those for which it has no room are left over.
func (st *step) index(ids []string) (err error) {
	st.built = newBuilder(st.text)
	st.leftOver, err = new(loader).each(st.session, st.text.object, ids, func(record *records.Record) bool {
		st.built.add(record)
		return st.built.segment.Load < 2*fullLoad
	})
	return err
}

// walk builds a segment of the records after the cursor.
func (st *step) walk() error {
	m := st.manifest
	st.built = newBuilder(st.text)
	err := st.session.ScanAfter(st.text.object, m.Cursor, func(record *records.Record) bool {
		st.built.add(record)
		return st.built.segment.Load < fullLoad
	})
	if st.built.segment.Load >= fullLoad {
		m.Cursor = st.built.ids[len(st.built.ids)-1]
	} else {
		m.Dropped, m.Replaced, m.Walking, m.Partial, m.Cursor = append(m.Dropped, m.Replaced...), nil, false, false, ""
	}
	return err
}
