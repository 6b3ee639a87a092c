package flow

import (
	"cmp"
	"maps"
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/store"
)

// readAhead is how many rows of a list are read in one round trip.
const readAhead = 128

// rereads caches the records that a segment has read again for its rows after a pause.
type rereads struct {
	// pauses counts the simulated pauses in this segment; see keepWrites.
	pauses  int
	current map[recordRef]snapshot
	// matching records whether each row of a list still matches the filter that found it.
	matching map[*row]bool
	// expected are the ids of the records that have been read ahead for a loop to change.
	expected []string
	// written are the records that the segment, with the runs that it triggered, has written.
	written []recordRef
	// misreading is the first error from a row's methods, which cannot return errors themselves.
	misreading error
}

type recordRef struct {
	table
	id string
}

func (r *rereads) misread(err error) { r.misreading = cmp.Or(r.misreading, err) }

// outdate makes every row read its record again.
func (r *rereads) outdate() { r.pauses, r.current, r.matching = r.pauses+1, nil, nil }

// Observe implements records.Observer for the writes of the run's own nodes, and those that follow from them.
func (g *segment) Observe(data *records.Session, w *records.Write) error {
	g.work += costOfWrite
	for s := g; s != nil; s = s.parent {
		s.written = append(s.written, recordRef{table{Object: w.Object}, w.ID})
		if _, isListed := s.Writes[w.Object]; isListed {
			s.Writes[w.Object]++
		}
	}
	if g.dry != nil && w.Reason == records.Asked {
		g.dry.write(g.nameOf(g.writing), w.Op(), w.Object, w.ID, w.Given())
	}
	return g.observer.Observe(data, w)
}

// reader returns a session that reads a table in tx. It returns nil if the table needs a user's rights and
// the run has no user.
func (g *segment) reader(tx store.Writer, t table) *records.Session {
	if !t.System && g.user == nil {
		return nil
	}
	data := g.data.As(records.Actor{User: g.user, System: t.System, Reader: g.data.Actor.Reader})
	data.Tx = tx
	return data
}

// fetch returns a table's records, with nil for each that is gone or may not be read.
func (g *segment) fetch(tx store.Writer, t table, ids []string) ([]*records.Record, error) {
	data := g.reader(tx, t)
	if data == nil {
		return nil, errNoUser(g.Flow, g.UserID)
	}
	found, err := data.GetMany(t.Object, ids)
	if code := problem.CodeOf(err); code == problem.Forbidden || code == problem.NotFound {
		return make([]*records.Record, len(ids)), nil
	}
	return found, asFatal(err)
}

// ahead returns a row and those that follow it.
func (r *row) ahead() (rows []*row, ids []string) {
	for size, from := 0, r.source; r != nil && r.source == from && len(rows) < readAhead && size < batchBytes; r = r.next {
		rows, ids, size = append(rows, r), append(ids, r.id), size+r.size
	}
	return rows, ids
}

// reread returns a row's record as it was when the segment began. The run's own writes therefore do not
// change a variable, just as in its first segment.
func (g *segment) reread(r *row) snapshot {
	if now, known := g.current[recordRef{r.table, r.id}]; known {
		return now
	}
	_, ids := r.ahead()
	found, err := g.fetch(g.base, r.table, ids)
	if err != nil {
		g.misread(err)
		return snapshot{}
	}
	if g.current == nil {
		g.current = map[recordRef]snapshot{}
	}
	for i, record := range found {
		ref, now := recordRef{r.table, ids[i]}, snapshot{}
		if record != nil {
			now.record = record
		} else if g.HasAside {
			kept, err := store.GetJSON[value.JSON](g.base, g.lostKey(ref))
			if g.misread(err); kept != nil {
				now.values = g.carried(r.Object, kept.V)
			}
		}
		g.current[ref] = now
	}
	return g.current[recordRef{r.table, r.id}]
}

// stillMatching returns the set of ids whose records match the filter.
func stillMatching(data *records.Session, object string, where *filter.Filter, ids []string) (map[string]bool, error) {
	named, matching := make([]any, len(ids)), make(map[string]bool, len(ids))
	for i, id := range ids {
		named[i] = id
	}
	err := data.Scan(object, filter.And(filter.In(metadata.ID, named...), where), func(record *records.Record) bool {
		matching[record.ID()] = true
		return true
	})
	return matching, err
}

// isGone reports whether v is a record that someone else has deleted, or taken out of the run's reach.
func isGone(v any) bool {
	r, isRow := v.(*row)
	return isRow && !r.snapshot().exists()
}

func (g *segment) lostKey(ref recordRef) []byte {
	rights := "user"
	if ref.System {
		rights = "system"
	}
	return aside.Key(g.id(), rights, ref.Object, ref.id)
}

// keepLost stores the last values of records that the run holds but can no longer read, because this
// segment deleted them or gave them to someone else. Later nodes may still use those values.
func (p *packer) keepLost() error {
	g, rows, listed := p.g, p.rows, p.listed
	if len(g.written) == 0 {
		return nil
	}
	held, tables := make(map[recordRef]*row, len(rows)), maps.Clone(listed)
	for _, r := range rows {
		if ref := (recordRef{r.table, r.id}); held[ref] == nil || r.Chosen == nil {
			held[ref], tables[r.table] = r, true
		}
	}
	for t := range tables {
		var ids []string
		for _, w := range g.written {
			if w.Object == t.Object && (listed[t] || held[recordRef{t, w.id}] != nil) {
				ids = append(ids, w.id)
			}
		}
		lost, err := p.missing(t, ids)
		if err != nil {
			return err
		} else if len(lost) == 0 {
			continue
		}
		before, err := g.fetch(g.base, t, lost)
		if err != nil {
			return err
		}
		for i, id := range lost {
			ref, last := recordRef{t, id}, snapshot{}
			if r := held[ref]; r != nil && r.isFresh() && (r.Chosen == nil || before[i] == nil) {
				last = r.read
			} else if before[i] != nil {
				last.record = before[i]
			} else {
				continue
			}
			g.HasAside = true
			g.tx().Put(g.lostKey(ref), value.AppendJSON(nil, g.withKeys(t.Object, last.valuesByID(namingIn(g.data.Catalog, t.Object)))))
		}
	}
	return nil
}

// missing returns the ids of the records that the run cannot read after its writes.
func (p *packer) missing(t table, ids []string) (lost []string, err error) {
	g := p.g
	if len(ids) == 0 || g.reader(nil, t) == nil {
		return nil, nil
	}
	slices.Sort(ids)
	ids = slices.Compact(ids)
	found, err := g.fetch(g.tx(), t, ids)
	for i, record := range found {
		if record == nil {
			lost = append(lost, ids[i])
		}
	}
	return lost, err
}
