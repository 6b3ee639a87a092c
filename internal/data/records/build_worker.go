package records

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"hash/maphash"
	"slices"

	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/platform/jobs"
	"github.com/draftgate/draftgate/store"
)

// A build handles up to buildPage records together, to save round trips. A page ends at a record of largeRecord bytes.
const (
	buildPage   = 64
	largeRecord = 16 << 10
)

// worker does a build's work within one transaction.
type worker struct {
	build   *build
	batch   *jobs.Batch
	session *Session
	tools   map[*part]*partTools
	// done is the progress that the transaction has made.
	done int
}

// partTools are the functions for one part's records, which are tied to a transaction.
type partTools struct {
	handle *handle
	fills  []fill
	// shares has a function for each summary in part.over.
	shares     []func(query.Row) share
	comparison *comparison
	checks     []*probe
}

func (b *build) worker(batch *jobs.Batch) *worker {
	session := b.service.publishingSession(batch, b.next, b.By)
	session.Live, session.surveys = b.Live, b.surveys
	return &worker{build: b, batch: batch, session: session, tools: map[*part]*partTools{}}
}

func (w *worker) toolsFor(p *part) (t *partTools, err error) {
	if t = w.tools[p]; t != nil {
		return t, nil
	}
	t = &partTools{}
	if t.handle, err = w.session.open(p.after.name); err != nil {
		return nil, err
	}
	for _, s := range p.over {
		shareOf, err := s.shares(t.handle)
		if err != nil {
			return nil, err
		}
		t.shares = append(t.shares, shareOf)
	}
	// The checks are those that the reviewer saw, which know nothing of moved summaries.
	reviewed := *w.session
	reviewed.Catalog = w.build.Next
	t.comparison = &comparison{session: &reviewed, before: p.before, after: objectIn(reviewed.Catalog, p.after.name)}
	if slices.Contains(w.build.Objects, p.after.name) {
		if t.fills, err = w.session.fills(p.after); err != nil {
			return nil, err
		}
		if err := t.comparison.compare(); err != nil {
			return nil, err
		}
		t.checks = slices.DeleteFunc(t.comparison.probes, func(p *probe) bool { return !p.blocks })
	}
	w.tools[p] = t
	return t, nil
}

// readAhead fetches in one round trip the figures that updating the rows will read.
func (w *worker) readAhead(p *part, rows []query.Row) error {
	var keys [][]byte
	for _, row := range rows {
		for _, s := range p.own {
			keys = append(keys, s.key(string(row.ID())))
		}
		for _, s := range p.over {
			keys = append(keys, s.shareKey(string(row.ID())))
			for _, parentID := range idsIn(row.Data.Get(s.link.slot)) {
				keys = append(keys, s.key(parentID))
			}
		}
	}
	_, err := w.batch.GetMany(keys)
	return err
}

// derived returns a record with the values that the build gives it.
func (w *worker) derived(p *part, row query.Row) (query.Row, error) {
	t, err := w.toolsFor(p)
	if err != nil || row.Data == nil || len(t.fills)+len(p.own) == 0 {
		return row, err
	}
	record := codec.Edit(row.Data, len(t.fills)+len(p.own))
	for _, f := range t.fills {
		v, err := f.value(row)
		if err != nil {
			return row, err
		}
		record.Set(f.to.slot, v)
	}
	for _, s := range p.own {
		v, err := s.fromFigures(w.batch, string(row.ID()))
		if err != nil {
			return row, err
		}
		record.Set(s.field.slot, s.rounded(v))
	}
	if row.Data = record.Record(); len(row.Data) > maxRecordBytes {
		return row, errRecordTooLarge
	}
	return row, nil
}

// update stores a record's derived values, and counts it in the summaries over it. Doing so twice does no harm,
// since each child's share is kept until the switch. depth is how many summaries have led here.
func (w *worker) update(p *part, stored query.Row, depth int) (query.Row, error) {
	row, err := w.derived(p, stored)
	if err != nil {
		return row, err
	}
	id, t := string(row.ID()), w.tools[p]
	if !bytes.Equal(row.Data, stored.Data) {
		p.after.table.WriteUnindexed(w.batch, id, row.Data)
		if p.filled {
			write := &Write{Object: p.after.name, ObjectID: p.after.id, ID: id, Before: stored.Data, After: row.Data, Reason: Converted, handle: t.handle}
			if err := w.session.Observer.Observe(t.handle.session, write); err != nil {
				return row, err
			}
		}
	}
	for i, s := range p.over {
		counted, err := w.batch.Get(s.shareKey(id))
		if err != nil {
			return row, err
		}
		old, next := decodeShare(counted), t.shares[i](row)
		if old.equals(next) {
			continue
		}
		if err := cmp.Or(s.apply(w.batch, id, old, -1), s.apply(w.batch, id, next, 1)); err != nil {
			return row, err
		}
		s.keepShare(w.batch, id, next, 1)
		if !w.build.partOf(s.parent.name).derivationBegun {
			continue
		}
		if depth >= maxSummaryDepth {
			return row, errSummariesTooDeep
		}
		for _, parentID := range append(idsIn(old.parents), idsIn(next.parents)...) {
			w.note(s.parent, parentID, depth+1)
		}
	}
	return row, t.handle.failure
}

var valueSeed = maphash.MakeSeed()

// check returns ErrConflicting unless a derived record fits the next catalog.
func (w *worker) check(p *part, row query.Row) error {
	t := w.tools[p]
	for i, check := range t.checks {
		var conflicts bool
		if check.uniqueValue == nil {
			conflicts = check.affects(row)
		} else if value := check.uniqueValue(row); value != nil {
			if p.holders[i] == nil {
				p.holders[i] = map[uint64]string{}
			}
			hash, id := maphash.Bytes(valueSeed, value), string(row.ID())
			// The last holder may have lost the value since. If it regains it, a note will bring it here again.
			if holder := p.holders[i][hash]; holder != "" && holder != id {
				other, err := p.after.table.Get(w.batch, holder)
				if err == nil { // on a copy of the store, since deriving may take an autonumber that is not kept
					other, err = w.build.worker(jobs.NewBatch(store.NewOverlay(w.batch))).derived(p, other)
				}
				if err != nil {
					return err
				}
				conflicts = bytes.Equal(check.uniqueValue(other), value)
			}
			p.holders[i][hash] = id
		}
		if conflicts {
			return cmp.Or(t.comparison.failure, ErrConflicting)
		}
	}
	return t.comparison.failure
}

// note is a record that the build must look at again.
type note struct {
	key    []byte
	part   *part
	id     string
	before codec.Record // a version that the new indexes may hold
	depth  int
}

// note leaves the build a note of its own. It ends in one byte, where a writer's has a longer id.
func (w *worker) note(o *object, id string, depth int) {
	w.batch.Put(noteSpace.Key(w.build.state.ID, store.Ordered(o.id), id, string([]byte{byte(depth)})), nil)
}

// nextNotes reads a page of the notes in a range.
func (w *worker) nextNotes(keys store.Range) (notes []note, err error) {
	prefix := noteSpace.Key(w.build.state.ID)
	keys.Expect = buildPage
	err = w.batch.Scan(keys, func(key, before []byte) bool {
		object, rest := binary.BigEndian.Uint64(key[len(prefix):]), key[len(prefix)+9:len(key)-1]
		id, end, _ := bytes.Cut(rest, []byte{0})
		n := note{key: bytes.Clone(key), id: string(id)}
		n.part = w.build.parts[slices.IndexFunc(w.build.parts, func(p *part) bool { return p.after.id == object })]
		if len(end) == 1 {
			n.depth = int(end[0])
		}
		if len(before) > 0 {
			n.before = bytes.Clone(before)
		}
		notes = append(notes, n)
		return len(notes) < buildPage && len(before) < largeRecord
	})
	return notes, err
}

// workOffNotes works until the batch is full and it has done atLeast notes. It reports whether none is left.
func (w *worker) workOffNotes(atLeast int) (bool, error) {
	all := store.Prefix(noteSpace.Key(w.build.state.ID))
	for rest, count := all, 0; count < atLeast || !w.batch.Full(); {
		notes, err := w.nextNotes(rest)
		if err == nil && len(notes) == 0 && count > 0 { // working off a note can leave an earlier one
			notes, err = w.nextNotes(all)
		}
		if err != nil || len(notes) == 0 {
			return true, err
		}
		ids := map[*part][]string{}
		for _, n := range notes {
			ids[n.part] = append(ids[n.part], n.id)
		}
		for p := range ids {
			if err := p.after.table.Touch(w.batch, ids[p]); err != nil {
				return false, err
			}
		}
		for _, n := range notes {
			if err := w.workOff(n); err != nil {
				return false, err
			}
		}
		_, rest = all.CutAfter(notes[len(notes)-1].key)
		count += len(notes)
	}
	return false, nil
}

// workOff brings all that is built from a record up to date, and checks the record.
func (w *worker) workOff(n note) error {
	p := n.part
	w.batch.Delete(n.key)
	stored, err := p.after.table.Get(w.batch, n.id)
	if err != nil {
		return err
	}
	row, err := w.update(p, stored, n.depth)
	if err != nil {
		return err
	}
	for _, index := range p.indexes {
		for _, replaced := range []codec.Record{n.before, stored.Data} {
			if index.Differs(replaced, row.Data) {
				index.Entries(row.ID(), replaced, func(key, _ []byte) { w.batch.Delete(key) })
			}
		}
		index.Entries(row.ID(), row.Data, w.batch.Put)
	}
	if row.Data != nil {
		return w.check(p, row)
	}
	for _, l := range p.pointers {
		var pointing []string
		err := l.from.table.Scan(w.batch, l.field.holds(l.field.stored(), codec.Text(n.id)), func(row query.Row) bool {
			pointing = append(pointing, string(row.ID()))
			return true
		})
		if err != nil {
			return err
		}
		for _, id := range pointing {
			w.note(l.from, id, 0)
		}
	}
	return nil
}
