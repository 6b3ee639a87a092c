package search

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/draftgate/draftgate/internal/base/collation"
)

const maxTerms = 16

// termSet has a bit for each of a query's terms.
type termSet uint16

// query is what was typed, as terms.
type query struct {
	terms []*term
	// required are the terms that a result must have.
	required termSet
	// phrases are lists of words that a result must have side by side.
	phrases [][][]byte
	// cut is set if some words were left out.
	cut bool
}

// reach says which words of a text a term matches.
type reach uint8

const (
	// inflections are the word and other forms of it.
	inflections reach = iota
	exactWord
	// anyEnding is every word that begins with the term.
	anyEnding
	// anywhere is for a script that does not set words apart.
	anywhere
)

// term is a word of the query.
type term struct {
	word []byte
	// stem is what a word of the text must begin with.
	stem  []byte
	reach reach
	// next is the tag of the word that follows in a phrase, or 0.
	next byte
	// endsTitle is set for the last word of what may be a whole title.
	endsTitle bool
	// records is how many sampled records hold the term, from which its weight follows.
	records int
	weight  float64
}

var stopWords = strings.Fields(`a about an and any are as at be by can do does for from how i in is it me my of on or our that the
	this to was we what when where which who why with you your`)

var straightQuotes = strings.NewReplacer("“", `"`, "”", `"`, "„", `"`)

// parseQuery reads words, prefixes that end in a star, and phrases in quotes.
func parseQuery(typed string) *query {
	q, loose := &query{}, []*term(nil)
	parts := strings.Split(straightQuotes.Replace(collation.Fold(typed)), `"`)
	for i, part := range parts {
		if isQuoted := i%2 == 1 && i < len(parts)-1; isQuoted {
			q.addPhrase([]byte(part))
			continue
		}
		for piece := range strings.SplitAfterSeq(part, "*") {
			before, starred := strings.CutSuffix(piece, "*")
			for word, unspaced := range runs([]byte(before)) {
				loose = append(loose, termsOf(word, unspaced, inflections)...)
			}
			if last, _ := utf8.DecodeLastRuneInString(before); starred && continuesWord(last) {
				loose[len(loose)-1] = newTerm(loose[len(loose)-1].word, anyEnding)
			}
		}
	}
	isStopWord := func(t *term) bool { return t.reach == inflections && slices.Contains(stopWords, string(t.word)) }
	if keywords := slices.DeleteFunc(slices.Clone(loose), isStopWord); len(keywords)+len(q.terms) > 0 {
		loose = keywords
	}
	for _, t := range loose {
		q.add(t, false)
	}
	return q
}

// beginnings is the query in which each word must begin a word of the text.
func beginnings(typed string) *query {
	q := &query{}
	for word, unspaced := range runs([]byte(collation.Fold(typed))) {
		for _, t := range termsOf(word, unspaced, anyEnding) {
			q.add(t, true)
		}
	}
	if last := len(q.terms) - 1; last >= 0 {
		q.terms[last].endsTitle = q.terms[last].reach == anyEnding
	}
	return q
}

func (q *query) addPhrase(text []byte) {
	var words [][]byte
	var previous *term
	for word, unspaced := range runs(text) {
		terms := termsOf(word, unspaced, exactWord)
		if previous != nil && previous.reach == exactWord && !unspaced {
			previous.next = tagOf(word)
		}
		for _, t := range terms {
			q.add(t, true)
		}
		words, previous = append(words, word), terms[0]
	}
	if words != nil {
		q.phrases = append(q.phrases, words)
	}
}

func (q *query) add(t *term, required bool) {
	switch {
	case slices.ContainsFunc(q.terms, func(known *term) bool { return known.reach == t.reach && bytes.Equal(known.word, t.word) }):
	case len(q.terms) == maxTerms:
		q.cut = true
	default:
		if required {
			q.required |= 1 << len(q.terms)
		}
		q.terms = append(q.terms, t)
	}
}

func (q *query) allTerms() termSet { return termSet(1<<len(q.terms) - 1) }

// termsOf returns a word as one term, and unspaced text as pairs of characters.
func termsOf(run []byte, unspaced bool, r reach) (terms []*term) {
	if !unspaced {
		return []*term{newTerm(run, r)}
	}
	for pair := range pairs(run) {
		terms = append(terms, newTerm(pair, anywhere))
	}
	return terms[:max(1, len(terms)-1)]
}

func newTerm(word []byte, r reach) *term {
	t := &term{word: word, stem: word, reach: r}
	if r == inflections {
		t.stem = stem(word)
	}
	return t
}

// stem cuts a common English ending, so that "policies" finds "policy".
func stem(word []byte) []byte {
	for _, ending := range []string{"ies", "ing", "ed", "es", "y", "e", "s"} {
		if cut, ok := bytes.CutSuffix(word, []byte(ending)); ok && (len(cut) >= 4 || len(cut) == 3 && ending == "s") {
			return cut
		}
	}
	return word
}

// takesAnyEnding reports whether a term matches every word that begins with its stem. A short word or a number
// does not: "car" is not in "carbon", nor 1042 in 10425.
func (t *term) takesAnyEnding() bool {
	return t.reach >= anyEnding || t.reach == inflections && len(t.stem) >= 4 && !unicode.IsDigit(rune(t.stem[len(t.stem)-1]))
}

// forms lists the words that a term matches, unless it takes any ending.
func (t *term) forms() [][]byte {
	if t.reach == exactWord {
		return [][]byte{t.word}
	}
	return [][]byte{t.word, t.stem, append(slices.Clip(t.stem), 's')}
}

// inflected is the worth of a match that is not the very word.
const inflected = 0.6

// worthOf returns what a word that begins with the term's stem counts for.
func (t *term) worthOf(word []byte) float64 {
	switch ending := string(word[len(t.stem):]); {
	case t.reach == anywhere || bytes.Equal(word, t.word):
		return 1
	case t.takesAnyEnding() || t.reach == inflections && (ending == "" || ending == "s"):
		return inflected
	}
	return 0
}

// hit is an occurrence of a term in folded text. The zero hit is none.
type hit struct {
	start, end int
	worth      float64
}

// nextHit returns the term's first occurrence at or after from.
func (t *term) nextHit(text []byte, from int) hit {
	for {
		at := bytes.Index(text[from:], t.stem)
		if at < 0 {
			return hit{}
		}
		at += from
		from = at + len(t.stem)
		if t.reach == anywhere {
			return hit{at, from, 1}
		}
		if before, _ := utf8.DecodeLastRune(text[:at]); continuesWord(before) {
			continue
		}
		for next, size := utf8.DecodeRune(text[from:]); continuesWord(next); next, size = utf8.DecodeRune(text[from:]) {
			from += size
		}
		if worth := t.worthOf(text[at:from]); worth > 0 {
			return hit{at, from, worth}
		}
	}
}

// hasPhrase reports whether folded text has the words with nothing but spaces and punctuation between them.
func hasPhrase(text []byte, words [][]byte) bool {
	for at := 0; ; at++ {
		found := bytes.Index(text[at:], words[0])
		if found < 0 {
			return false
		}
		at += found
		if !splitsWord(text, at) && beginsWithWords(text, at, words) {
			return true
		}
	}
}

func beginsWithWords(text []byte, at int, words [][]byte) bool {
	for _, word := range words {
		at += max(0, bytes.IndexFunc(text[at:], isWordPart))
		if !bytes.HasPrefix(text[at:], word) || splitsWord(text, at+len(word)) {
			return false
		}
		at += len(word)
	}
	return true
}

func splitsWord(text []byte, at int) bool {
	before, _ := utf8.DecodeLastRune(text[:at])
	after, _ := utf8.DecodeRune(text[at:])
	return continuesWord(before) && continuesWord(after)
}
