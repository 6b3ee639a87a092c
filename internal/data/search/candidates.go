package search

import (
	"math"
	"slices"
	"sync"
)

// candidate is a record of the index with its likely score, packed so that a better one is greater. Of two
// that are as good, the newer is.
type candidate uint64

func newCandidate(score float64, segment int, number uint16) candidate {
	return candidate(math.Float32bits(float32(score)))<<32 | candidate(^uint16(segment))<<16 | candidate(number)
}

func (c candidate) score() float64 { return float64(math.Float32frombits(uint32(c >> 32))) }
func (c candidate) segment() int   { return int(^uint16(c >> 16)) }
func (c candidate) number() int    { return int(uint16(c)) }

// moveBestToEnd leaves the n best candidates at the end, in ascending order.
func moveBestToEnd(all []candidate, n int) {
	rest, best := all[:max(0, len(all)-n)], all[max(0, len(all)-n):]
	slices.Sort(best)
	for i, c := range rest {
		if c > best[0] {
			at, _ := slices.BinarySearch(best, c)
			rest[i] = best[0]
			copy(best, best[1:at])
			best[at-1] = c
		}
	}
}

// tally is what the postings say of one record.
type tally struct {
	// count is for the term in hand, and sum for those before it.
	count, sum float32
	terms      termSet
	length     byte
	// mayBeNamed is set if its title may be just what was typed. It is then always read, since its length counts
	// all its fields, and would put it behind longer titles with less other text.
	mayBeNamed bool
}

// tallies has a tally for each record of a segment. All are zero between uses.
type tallies struct {
	of [maxSegmentRecords]tally
	// withTerm and withAny number the records that have the term in hand, and any term.
	withTerm, withAny []uint16
	dampings          [256]float64
}

var talliesPool = sync.Pool{New: func() any { return new(tallies) }}

// candidates scores the records of some segments from their postings, and returns those that pass the
// threshold. It adds to seen the records that are the best kind that their segment can offer.
func (r *ranking) candidates(group []segmentPostings, seen map[choice]int) (found []candidate) {
	all := talliesPool.Get().(*tallies)
	defer talliesPool.Put(all)
	for class := range all.dampings {
		all.dampings[class] = r.damping(longestOfClass(byte(class)))
	}
	threshold := r.threshold()
	for at, p := range group {
		for i, t := range r.terms {
			all.add(t, 1<<i, p.lists[i])
		}
		best, withAll := p.best(), 0
		found = slices.Grow(found, len(all.withAny))
		for _, number := range all.withAny {
			record := &all.of[number]
			if record.mayBeNamed {
				record.sum = math.MaxFloat32 / maxTerms
			}
			if score := r.total(float64(record.sum), record.terms); score > threshold {
				found = append(found, newCandidate(score, at, number))
			}
			if record.terms == best.terms {
				withAll++
			}
			*record = tally{}
		}
		all.withAny = all.withAny[:0]
		seen[best] += withAll
	}
	return found
}

// add scores one term.
func (all *tallies) add(t *term, bit termSet, lists []postingList) {
	for _, list := range lists {
		isLastWord := t.endsTitle && list.worth == titleBoost // not merely its beginning
		for p := list.postings; len(p) > 0; p = p[postingBytes:] {
			if t.next != 0 && p.next() != t.next {
				continue
			}
			record := &all.of[p.number()]
			if record.count == 0 {
				all.withTerm = append(all.withTerm, p.number())
			}
			record.count, record.length = record.count+list.worth, p.length()
			if isLastWord && p.next() == 0 {
				record.mayBeNamed = true
			}
		}
	}
	for _, number := range all.withTerm {
		record := &all.of[number]
		if record.terms == 0 {
			all.withAny = append(all.withAny, number)
		}
		record.sum += float32(t.score(float64(record.count), all.dampings[record.length]))
		record.terms, record.count = record.terms|bit, 0
	}
	all.withTerm = all.withTerm[:0]
}

// sample counts the segment's records towards the rarity of each term.
func (p segmentPostings) sample(r *ranking) {
	r.sampled += p.Records
	r.sampledBytes += p.Bytes
	for i, t := range r.terms {
		holders := 0
		for _, list := range p.lists[i] {
			last := -1
			for rest := list.postings; len(rest) > 0; rest = rest[postingBytes:] {
				if number := int(rest.number()); number != last {
					holders, last = holders+1, number
				}
			}
		}
		t.records += min(holders, p.Records)
	}
}
