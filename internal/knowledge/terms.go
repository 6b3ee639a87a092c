package knowledge

import (
	"bytes"
	"encoding/binary"
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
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
	for _, word := range strings.FieldsFunc(string(fold(nil, []byte(query))), func(r rune) bool { return !isWordPart(r) }) {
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

// fold appends text in lower case, keeping every character at its position.
func fold(dst, text []byte) []byte {
	const eachByte, highBits = 0x0101010101010101, 0x8080808080808080
	dst = append(dst, text...)
	for rest := dst[len(dst)-len(text):]; len(rest) > 0; {
		if len(rest) >= 8 && binary.LittleEndian.Uint64(rest)&highBits == 0 {
			// Eight ASCII letters at once: a byte's high bit is set by the first sum from A on, and by the second beyond Z.
			eight := binary.LittleEndian.Uint64(rest)
			capitals := (eight + (0x80-'A')*eachByte) &^ (eight + (0x7f-'Z')*eachByte) & highBits
			binary.LittleEndian.PutUint64(rest, eight|capitals>>2)
			rest = rest[8:]
			continue
		}
		r, size := utf8.DecodeRune(rest)
		if lower := unicode.ToLower(r); lower != r && utf8.RuneLen(lower) == size {
			utf8.EncodeRune(rest, lower)
		}
		rest = rest[size:]
	}
	return dst
}

// inflected is the worth of a match that is not the very word.
const inflected = 0.6

// hits yields where the term occurs in folded text, and how much each occurrence is worth.
func (t *term) hits(text []byte) iter.Seq2[int, float64] {
	continuesWord := func(r rune, _ int) bool { return isWordPart(r) && !isUnspaced(r) }
	return func(yield func(int, float64) bool) {
		for from := 0; ; {
			at := bytes.Index(text[from:], t.stem)
			if at < 0 {
				return
			}
			at += from
			from = at + len(t.stem)
			worth := 1.0
			if !t.unspaced {
				if continuesWord(utf8.DecodeLastRune(text[:at])) {
					continue
				}
				for continuesWord(utf8.DecodeRune(text[from:])) {
					_, size := utf8.DecodeRune(text[from:])
					from += size
				}
				if found := text[at:from]; !bytes.Equal(found, t.word) {
					// A short word or a number must stand alone: "car" is not in "carbon", nor 1042 in 10425.
					if ending := found[len(t.stem):]; (len(t.stem) < 4 || unicode.IsDigit(rune(t.stem[len(t.stem)-1]))) && len(ending) > 0 && string(ending) != "s" {
						continue
					}
					worth = inflected
				}
			}
			if !yield(at, worth) {
				return
			}
		}
	}
}
