package search

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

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
)

func (r *ranking) result(m match) Result {
	result := Result{Object: m.from.object, ID: m.record.ID()}
	result.Field, result.Passage = r.bestPassage(m.from, m.record)
	if title := m.from.title; title.Name != metadata.ID && title.Name != result.Field {
		result.Title = strings.Clone(problem.Shorten(string(wordsOf(m.record, title, nil)), titleBytes))
	}
	return result
}

// bestPassage picks the stretch of one field that holds the weightiest set of terms.
// Of two that hold the same, the longer tells more.
func (r *ranking) bestPassage(from *source, record *records.Record) (name, passage string) {
	var best float64
	for _, field := range from.searched {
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
