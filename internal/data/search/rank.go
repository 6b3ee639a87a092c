package search

import (
	"math"
	"math/bits"
	"slices"

	"github.com/draftgate/draftgate/internal/data/records"
)

const (
	titleBoost = 2
	// saturation and lengthPenalty are BM25's k1 and b. A low k1 favours more of the words over repeats of one.
	saturation    = 0.6
	lengthPenalty = 0.5
)

// ranking scores records by BM25, and keeps the best.
type ranking struct {
	*query
	limit int
	best  []match

	// sampled and sampledBytes measure the records from which rarity and the usual length are judged.
	sampled, sampledBytes int
	// fieldText and counts describe the record in hand.
	fieldText
	counts [maxTerms]float64
}

// match is a record among the best.
type match struct {
	from   *source
	record *records.Record
	score  float64
	terms  termSet
}

// count finds how often a record holds each term, and returns the length of its text.
func (r *ranking) count(from *source, record *records.Record) (length int) {
	clear(r.counts[:])
	for _, field := range from.searched {
		r.read(record, field)
		length += len(r.folded)
		for i, t := range r.terms {
			for h := t.nextHit(r.folded, 0); h.worth > 0; h = t.nextHit(r.folded, h.end) {
				r.counts[i] += h.worth * from.boost(field)
			}
		}
	}
	return length
}

func (r *ranking) sample(from *source, record *records.Record) {
	r.sampled++
	r.sampledBytes += r.count(from, record)
	for i, t := range r.terms {
		if r.counts[i] > 0 {
			t.records++
		}
	}
}

// weigh makes the rarer terms of the sample count for more.
func (r *ranking) weigh() {
	for _, t := range r.terms {
		t.weight = math.Log(1 + (float64(r.sampled-t.records)+0.5)/(float64(t.records)+0.5))
	}
}

// damping is how much less a match counts for in text of a length.
func (r *ranking) damping(length float64) float64 {
	average := float64(r.sampledBytes+1) / float64(max(r.sampled, 1))
	return saturation * (1 - lengthPenalty + lengthPenalty*min(length/average, 4))
}

func (t *term) score(count, damping float64) float64 { return t.weight * count / (count + damping) }

// total is a record's score from the sum of its terms' scores. A record with all the words beats one with the rarest alone.
func (r *ranking) total(sum float64, found termSet) float64 {
	if found&r.required != r.required {
		return 0
	}
	return sum * float64(bits.OnesCount16(uint16(found)))
}

// threshold is the score that a record must pass to be among the best.
func (r *ranking) threshold() float64 {
	if len(r.best) < r.limit {
		return 0
	}
	return r.best[r.limit-1].score
}

// offer scores a record, and keeps it if it is among the best.
func (r *ranking) offer(from *source, record *records.Record) {
	damping := r.damping(float64(r.count(from, record)))
	m := match{from: from, record: record}
	for i, t := range r.terms {
		if count := r.counts[i]; count > 0 {
			m.score += t.score(count, damping)
			m.terms |= 1 << i
		}
	}
	if m.score = r.total(m.score, m.terms); m.score <= r.threshold() || !r.hasPhrases(from, record) {
		return
	}
	if slices.ContainsFunc(r.best, func(other match) bool { return other.from == from && other.record.ID() == record.ID() }) {
		return
	}
	at := slices.IndexFunc(r.best, func(other match) bool { return other.score < m.score })
	if at < 0 {
		at = len(r.best)
	}
	r.best = slices.Insert(r.best, at, m)
	r.best = r.best[:min(len(r.best), r.limit)]
}

func (r *ranking) hasPhrases(from *source, record *records.Record) bool {
	missing := slices.Clone(r.phrases)
	for i := 0; i < len(from.searched) && len(missing) > 0; i++ {
		r.read(record, from.searched[i])
		missing = slices.DeleteFunc(missing, func(words [][]byte) bool { return hasPhrase(r.folded, words) })
	}
	return len(missing) == 0
}

// isFilled reports whether there are enough results, and the least of them has as many terms as these.
func (r *ranking) isFilled(terms termSet) bool {
	return len(r.best) == r.limit && bits.OnesCount16(uint16(r.best[r.limit-1].terms)) >= bits.OnesCount16(uint16(terms))
}
