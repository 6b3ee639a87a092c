package query

import (
	"math"

	"github.com/draftgate/draftgate/store"
)

// The store keeps no statistics, since every write would have to touch them.
// Plans are compared by counting a few keys and by testing a sample of records.
const (
	// fewEntries is the number of entries below which an index is chosen without comparing costs.
	fewEntries = 200
	// maxUnion is the largest number of records that are fetched by id for the branches of an Or.
	maxUnion = 1000
	// sampleRows are read from each end of the table.
	sampleRows = 128
	// assumedRows is the table size assumed when estimating the gain from stopping early.
	assumedRows = 100_000
)

// rowCost is the cost of visiting one key of the plan, in scanned records.
func (p *plan) rowCost() float64 {
	switch {
	case p.packable: // 0.1 once packed, but frequent writes may prevent packing
		return 0.4
	case p.index == nil:
		return 1
	case p.loads:
		return 16
	}
	return 0.6
}

// count counts the keys in the plan's ranges, up to limit. An empty range counts as one, for its seek.
func (p *plan) count(tx store.Reader, limit int) (count int, err error) {
	for i := 0; i < len(p.ranges) && count < limit && err == nil; i++ {
		keys := p.ranges[i]
		keys.Expect = min(limit, maxUnion)
		err = tx.Scan(keys, func(_, _ []byte) bool { count++; return count < limit })
		count = max(count, i+1)
	}
	return count, err
}

// narrowest returns the candidate whose ranges hold the fewest entries, or nil if none holds fewer than limit.
func narrowest(tx store.Reader, candidates []*plan, limit int) (best *plan, err error) {
	for _, p := range candidates {
		if len(p.narrowing) == 0 || limit <= 1 {
			continue
		}
		count, err := p.count(tx, limit)
		if err != nil {
			return nil, err
		}
		if count < limit {
			best, limit = p, count
		}
	}
	return best, nil
}

// sample is the first and the last records of a table.
type sample [2][]Row

func (t *Table) sample(tx store.Reader) (s sample, err error) {
	for end := 0; end < len(s) && err == nil; end++ {
		keys := store.Prefix(t.prefix)
		keys.Reverse, keys.Expect = end == 1, sampleRows
		s[end] = make([]Row, 0, sampleRows)
		err = tx.Scan(keys, func(key, data []byte) bool {
			s[end] = append(s[end], Row{key, data})
			return len(s[end]) < sampleRows
		})
	}
	return s, err
}

// share estimates the fraction of the table that c selects. mean averages the two ends of the sample, and
// least is the lower of the two.
func (s sample) share(c Cond) (mean, least float64) {
	match := c.Matcher()
	least = 1
	for _, rows := range s {
		hits := 0.25
		for _, row := range rows {
			if match(row) {
				hits++
			}
		}
		share := hits / (float64(len(rows)) + 0.25)
		mean, least = mean+share/2, min(least, share)
	}
	return mean, least
}

func (t *Table) cheapest(tx store.Reader, plans []*plan, d demand) (*plan, error) {
	s, err := t.sample(tx)
	if err != nil {
		return nil, err
	}
	visited := 1.0 // the part of its keys that an ordered plan visits before it has enough
	if d.enough > 0 {
		matching, _ := s.share(d.where)
		visited = min(1, float64(d.enough)/(matching*assumedRows))
	}
	var best, hopeful *plan
	bestCost, hopefulCost := math.Inf(1), math.Inf(1)
	for _, p := range plans {
		mean, least := s.share(Cond{conds: p.narrowing})
		cost := p.rowCost()
		if p.ordered {
			cost *= visited
		}
		if mean*cost < bestCost {
			best, bestCost = p, mean*cost
		}
		if least*cost < hopefulCost {
			hopeful, hopefulCost = p, least*cost
		}
	}
	if hopeful == best || hopefulCost > bestCost/2 {
		return best, nil
	}
	// The ends disagree, as when one parent's children were loaded last. Only counting can tell.
	keys, err := hopeful.count(tx, math.MaxInt)
	if err != nil {
		return nil, err
	}
	asCostly := int(float64(keys) * hopeful.rowCost() / best.rowCost())
	if keys, err = best.count(tx, asCostly); keys < asCostly {
		return best, err
	}
	return hopeful, err
}
