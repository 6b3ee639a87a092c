package knowledge

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/draftgate/draftgate/internal/base/collation"
)

const maxTerms = 16

// term is a word of the query.
type term struct {
	word []byte
	// stem is what a word of the text must begin with.
	stem []byte
	// unspaced marks a script that does not set words apart, where a match may be anywhere.
	unspaced bool
	// records is how many sampled records hold the term, from which its weight follows.
	records int
	weight  float64
}

var stopWords = strings.Fields(`a about an and any are as at be by can do does for from how i in is it me my of on or our that the
	this to was we what when where which who why with you your`)

func isWordPart(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) }

func isUnspaced(r rune) bool {
	return r >= 0x0e00 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)
}

// termsOf splits a query into words, and unspaced text into pairs of characters.
// more is true if some were left out.
func termsOf(query string) (terms []*term, more bool) {
	var words []string
	for _, word := range strings.FieldsFunc(collation.Fold(query), func(r rune) bool { return !isWordPart(r) }) {
		for runes := []rune(word); len(runes) > 0; {
			unspaced := isUnspaced(runes[0])
			end := slices.IndexFunc(runes, func(r rune) bool { return isUnspaced(r) != unspaced })
			if end < 0 {
				end = len(runes)
			}
			if !unspaced || end == 1 {
				words = append(words, string(runes[:end]))
			}
			for i := 0; unspaced && i+2 <= end; i++ {
				words = append(words, string(runes[i:i+2]))
			}
			runes = runes[end:]
		}
	}
	if keywords := slices.DeleteFunc(slices.Clone(words), func(word string) bool { return slices.Contains(stopWords, word) }); len(keywords) > 0 {
		words = keywords
	}
	for i, word := range words {
		if slices.Index(words, word) == i {
			first, _ := utf8.DecodeRuneInString(word)
			terms = append(terms, &term{word: []byte(word), stem: []byte(stem(word)), unspaced: isUnspaced(first)})
		}
	}
	return terms[:min(len(terms), maxTerms)], len(terms) > maxTerms
}

// stem cuts a common English ending, so that "policies" finds "policy".
func stem(word string) string {
	for _, ending := range []string{"ies", "ing", "ed", "es", "y", "e", "s"} {
		if cut, ok := strings.CutSuffix(word, ending); ok && (len(cut) >= 4 || len(cut) == 3 && ending == "s") {
			return cut
		}
	}
	return word
}

// inflected is the worth of a match that is not the very word.
const inflected = 0.6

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
		if t.unspaced {
			return hit{at, from, 1}
		}
		if before, _ := utf8.DecodeLastRune(text[:at]); continuesWord(before) {
			continue
		}
		for next, size := utf8.DecodeRune(text[from:]); continuesWord(next); next, size = utf8.DecodeRune(text[from:]) {
			from += size
		}
		if bytes.Equal(text[at:from], t.word) {
			return hit{at, from, 1}
		}
		if t.allowsEnding(text[at+len(t.stem) : from]) {
			return hit{at, from, inflected}
		}
	}
}

func continuesWord(r rune) bool { return r != utf8.RuneError && isWordPart(r) && !isUnspaced(r) }

// allowsEnding reports whether a term may match the start of a longer word. A short word or a number may not: "car" is
// not in "carbon", nor 1042 in 10425.
func (t *term) allowsEnding(ending []byte) bool {
	standsAlone := len(t.stem) < 4 || unicode.IsDigit(rune(t.stem[len(t.stem)-1]))
	return !standsAlone || len(ending) == 0 || string(ending) == "s"
}
