package knowledge

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/draftgate/draftgate/internal/base/collation"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

const (
	passageBytes = 600
	// leadBytes is how much text a passage may show before its first match.
	leadBytes  = 150
	titleBytes = 200
	titleBoost = 2
	// saturation and lengthPenalty are BM25's k1 and b. A low k1 favours more of the words over repeats of one.
	saturation    = 0.6
	lengthPenalty = 0.5
)

// ranking scores records by BM25, and keeps the best.
type ranking struct {
	terms []*term
	limit int
	best  []Result

	sampled, sampledBytes int
	// words, folded and counts describe the record in hand.
	words, folded []byte
	counts        [maxTerms]float64
}

// read takes a field's text in hand.
func (r *ranking) read(record *records.Record, field *metadata.Field) {
	r.words = wordsOf(record, field, r.words)
	r.folded = collation.AppendFold(r.folded[:0], unsafe.String(unsafe.SliceData(r.words), len(r.words)))
}

// count finds how often a record holds each term, and returns the length of its text.
func (r *ranking) count(from *source, record *records.Record) (length int) {
	clear(r.counts[:])
	for _, field := range from.fields {
		r.read(record, field)
		length += len(r.folded)
		boost := 1.0
		if field == from.title {
			boost = titleBoost
		}
		for i, t := range r.terms {
			for h := t.nextHit(r.folded, 0); h.worth > 0; h = t.nextHit(r.folded, h.end) {
				r.counts[i] += h.worth * boost
			}
		}
	}
	return length
}

func (r *ranking) sample(from *source, record *records.Record, seen int) bool {
	r.sampled++
	r.sampledBytes += r.count(from, record)
	for i, t := range r.terms {
		if r.counts[i] > 0 {
			t.records++
		}
	}
	return seen < sampleSize
}

// weigh makes the rarer terms of the sample count for more.
func (r *ranking) weigh() {
	for _, t := range r.terms {
		t.weight = math.Log(1 + (float64(r.sampled-t.records)+0.5)/(float64(t.records)+0.5))
	}
}

func (r *ranking) rank(from *source, record *records.Record, _ int) bool {
	length := r.count(from, record)
	average := float64(r.sampledBytes+1) / float64(r.sampled)
	damping := saturation * (1 - lengthPenalty + lengthPenalty*min(float64(length)/average, 4))
	var score float64
	matched := 0
	for i, t := range r.terms {
		if count := r.counts[i]; count > 0 {
			score += t.weight * count / (count + damping)
			matched++
		}
	}
	score *= float64(matched) // a record with all the words beats one with the rarest alone
	if matched == 0 || len(r.best) == r.limit && score <= r.best[r.limit-1].score {
		return true
	}
	result := Result{Object: from.object, ID: record.ID(), score: score}
	result.Field, result.Passage = r.bestPassage(from, record)
	if from.title.Name != metadata.ID && from.title.Name != result.Field {
		result.Title = strings.Clone(problem.Shorten(string(wordsOf(record, from.title, nil)), titleBytes))
	}
	at := slices.IndexFunc(r.best, func(other Result) bool { return other.score < score })
	if at < 0 {
		at = len(r.best)
	}
	r.best = slices.Insert(r.best, at, result)
	r.best = r.best[:min(len(r.best), r.limit)]
	return true
}

// bestPassage picks the stretch of one field that holds the weightiest set of terms.
// Of two that hold the same, the longer tells more.
func (r *ranking) bestPassage(from *source, record *records.Record) (name, passage string) {
	var best float64
	for _, field := range from.fields {
		r.read(record, field)
		at, weight := r.bestWindow()
		if weight == 0 || weight < best {
			continue
		}
		text := string(r.words)
		if len(r.folded) != len(text) {
			at = collation.Unfolded(text, at)
		}
		if cut := cutPassage(text, at); weight > best || len(cut) > len(passage) {
			best, name, passage = weight, field.Name, cut
		}
	}
	return name, passage
}

// bestWindow returns the first match of the best window in the folded text.
func (r *ranking) bestWindow() (start int, weight float64) {
	const maxHitsOfTerm = 1000
	type termAt struct{ at, term int }
	var hits []termAt
	for i, t := range r.terms {
		most := len(hits) + maxHitsOfTerm
		for h := t.nextHit(r.folded, 0); h.worth > 0 && len(hits) < most; h = t.nextHit(r.folded, h.end) {
			hits = append(hits, termAt{h.start, i})
		}
	}
	slices.SortFunc(hits, func(a, b termAt) int { return cmp.Compare(a.at, b.at) })
	var inside [maxTerms]int
	end := 0
	for _, first := range hits {
		for ; end < len(hits) && hits[end].at < first.at+passageBytes-2*leadBytes; end++ {
			inside[hits[end].term]++
		}
		var sum float64
		for i, t := range r.terms {
			if inside[i] > 0 {
				sum += t.weight
			}
		}
		if sum > weight {
			start, weight = first.at, sum
		}
		inside[first.term]--
	}
	return start, weight
}

// cutPassage takes the text around a position, from the start of its sentence where that is near.
func cutPassage(text string, at int) string {
	if len(text) <= passageBytes {
		return strings.TrimSpace(text)
	}
	start, lead := max(0, at-leadBytes), ""
	for !utf8.RuneStart(text[start]) && start > 0 {
		start--
	}
	if before := text[start:at]; start > 0 {
		sentence := max(strings.LastIndex(before, ". "), strings.LastIndexByte(before, '\n'))
		if sentence < 0 {
			sentence, lead = strings.IndexByte(before, ' '), "…"
		}
		start += sentence + 1
	}
	passage := problem.Shorten(text[start:], passageBytes)
	if space := strings.LastIndexByte(passage, ' '); len(text)-start > passageBytes && space > passageBytes-leadBytes/2 {
		passage = passage[:space] + "…"
	}
	return strings.Clone(lead + strings.TrimSpace(passage))
}
