package search

import (
	"cmp"
	"context"
	"slices"
	"sort"

	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

const (
	// sampleSize is how many records show how common a word is, where the index cannot.
	sampleSize = 200
	// fewRecords is how many a reader must see for the index to be quicker than reading them all.
	fewRecords = 1000
	// firstRecords is about how many indexed records are looked at first. They also show how common a word is.
	firstRecords = 10_000
	// plenty is how many records with the same words are enough to choose from. Older ones are then passed over,
	// unless the words are in their titles, so that a common word costs the same in any number of records.
	plenty = 1000
)

// source is one object in one search.
type source struct {
	*text
	// searched are the fields that the caller searches.
	searched []*metadata.Field

	// index is nil if all records are scanned. Then there are no segments either.
	index *manifest
	// segments are those yet to be looked at, newest first, and first are the postings of the ones before them.
	segments []segment
	first    []segmentPostings
	// queued are the records whose text has changed since it was indexed.
	queued []queuedWrite
	// seen counts the indexed records that have been looked at, by kind.
	seen   map[choice]int
	loader loader
}

// newSource returns nil unless the session's user may read some of the wanted fields in full.
func newSource(s *records.Session, object string, wanted func(*metadata.Field) bool) *source {
	t, granted := textOf(s.Catalog, object), s.Rights().Object(object)
	if t == nil || !granted.Read {
		return nil
	}
	searched := slices.DeleteFunc(slices.Clone(t.fields), func(f *metadata.Field) bool { return !wanted(f) || !granted.Field(f.Name).Plain() })
	if len(searched) == 0 {
		return nil
	}
	return &source{text: t, searched: searched, seen: map[choice]int{}}
}

func (from *source) boost(field *metadata.Field) float64 {
	if field == from.title {
		return titleBoost
	}
	return 1
}

// boosts gives the boost of each indexed field, or 0 if it is not searched.
func (from *source) boosts() []float64 {
	boosts := make([]float64, len(from.fields))
	for i, field := range from.fields {
		if slices.Contains(from.searched, field) {
			boosts[i] = from.boost(field)
		}
	}
	return boosts
}

// open decides whether to use the index, and tells r how common its terms are.
func (from *source) open(s *records.Session, r *ranking) (err error) {
	seesAll := s.Rights().Object(from.object).ReadRows.IsAll()
	if from.index, err = from.usableIndex(s, seesAll); err != nil {
		return err
	}
	if from.index != nil {
		if from.queued, err = readQueue(s.Tx, from.id, 0); err != nil {
			return err
		}
		from.segments = slices.Concat(from.index.Replaced, from.index.Segments)
		slices.Reverse(from.segments)
		if from.first, err = from.lookUpNext(s, r, firstRecords); err != nil {
			return err
		}
	}
	// The order of results must not tell how common a word is in records that are hidden.
	if seesAll && len(from.first) > 0 {
		for _, p := range from.first {
			p.sample(r)
		}
		return nil
	}
	sampled := 0
	return s.Scan(from.object, nil, func(record *records.Record) bool {
		r.sample(from, record)
		sampled++
		return sampled < sampleSize
	})
}

func (from *source) usableIndex(s *records.Session, seesAll bool) (*manifest, error) {
	if !from.isIndexed() {
		return nil, nil
	}
	m, err := readManifest(s.Tx, from.id)
	if m == nil || m.Signature != from.signature {
		return nil, err
	}
	if !seesAll {
		if page, err := s.Query(records.Query{Object: from.object, CountTo: fewRecords}); err != nil || !page.Capped {
			return nil, err
		}
	}
	return m, nil
}

// lookUpNext reads the postings of the next segments, which hold at least so many records.
func (from *source) lookUpNext(s *records.Session, r *ranking, records int) ([]segmentPostings, error) {
	n := 0
	for ; n < len(from.segments) && records > 0; n++ {
		records -= from.segments[n].Records
	}
	group, err := lookUp(s.Tx, from.id, from.segments[:n], r.terms, from.boosts())
	if err != nil {
		return nil, err
	}
	from.segments = from.segments[n:]
	for i := range group {
		if p := &group[i]; from.hasPlenty(r, p.best()) {
			p.keepTitle(slices.Index(from.fields, from.title))
		}
	}
	if from.first != nil { // the first are all needed, as the sample
		group = slices.DeleteFunc(group, func(p segmentPostings) bool {
			best := p.best()
			return best.terms&r.required != r.required || from.hasPlenty(r, best)
		})
	}
	return group, readLongLists(s.Tx, from.id, group)
}

func (from *source) hasPlenty(r *ranking, kind choice) bool {
	if len(from.searched) == 1 || !slices.Contains(from.searched, from.title) {
		kind.onlyTitle = false // titles are then no better choice than the rest
	}
	return from.seen[kind] >= plenty && r.isFilled(kind.terms)
}

// rank offers r every record that could be among the best.
func (from *source) rank(ctx context.Context, s *records.Session, r *ranking) error {
	offer := func(record *records.Record) bool {
		r.offer(from, record)
		return ctx.Err() == nil
	}
	if from.index == nil {
		return cmp.Or(s.Scan(from.object, nil, offer), ctx.Err())
	}
	if from.index.Partial {
		if err := s.ScanAfter(from.object, from.index.Cursor, offer); err != nil {
			return err
		}
	}
	if err := from.offerAll(ctx, s, r, idsOf(from.queued)); err != nil {
		return err
	}
	return from.rankIndexed(ctx, s, r)
}

func (from *source) rankIndexed(ctx context.Context, s *records.Session, r *ranking) (err error) {
	for group, size := from.first, 4*firstRecords; ; size *= 2 {
		if err := from.verify(ctx, s, r, group, r.candidates(group, from.seen)); err != nil {
			return err
		}
		if len(from.segments) == 0 || from.hasPlenty(r, choice{r.allTerms(), true}) {
			return nil
		}
		if group, err = from.lookUpNext(s, r, size); err != nil {
			return err
		}
	}
}

// verify reads the candidates' records, best first, for as long as one could be among the results.
func (from *source) verify(ctx context.Context, s *records.Session, r *ranking, group []segmentPostings, found []candidate) error {
	for size, round := r.limit, 0; ; size, round = min(2*size, loadRecords), round+1 {
		// The first few usually settle it, so the rest are sorted only if they do not.
		switch threshold := r.threshold(); round {
		case 0:
			moveBestToEnd(found, size)
		case 1:
			found = slices.DeleteFunc(found, func(c candidate) bool { return c.score() <= threshold })
			slices.Sort(found)
		default:
			found = found[sort.Search(len(found), func(i int) bool { return found[i].score() > threshold }):]
		}
		if size = min(size, len(found)); size == 0 {
			return nil
		}
		ids, err := readIDs(s.Tx, from.id, group, found[len(found)-size:])
		if err != nil {
			return err
		}
		slices.Reverse(ids)
		if err := from.offerAll(ctx, s, r, ids); err != nil {
			return err
		}
		found = found[:len(found)-size]
	}
}

func (from *source) offerAll(ctx context.Context, s *records.Session, r *ranking, ids []string) error {
	_, err := from.loader.each(s, from.object, ids, func(record *records.Record) bool {
		r.offer(from, record)
		return ctx.Err() == nil
	})
	return cmp.Or(err, ctx.Err())
}
