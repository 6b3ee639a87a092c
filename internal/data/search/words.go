package search

import (
	"iter"
	"unicode"
	"unicode/utf8"
	"unsafe"

	"github.com/draftgate/draftgate/internal/base/collation"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// fieldText is the text of one field at a time, as written and folded.
type fieldText struct{ words, folded []byte }

func (t *fieldText) read(record *records.Record, field *metadata.Field) {
	t.words = wordsOf(record, field, t.words)
	t.folded = collation.AppendFold(t.folded[:0], unsafe.String(unsafe.SliceData(t.words), len(t.words)))
}

func isWordPart(r rune) bool {
	if r < utf8.RuneSelf {
		return 'a' <= r|0x20 && r|0x20 <= 'z' || '0' <= r && r <= '9'
	}
	return unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}

// isUnspaced reports whether a character is of a script that does not set words apart.
func isUnspaced(r rune) bool {
	return r >= 0x0e00 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, kanaMarks, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)
}

// kanaMarks lengthen or voice a syllable, as in コーヒー. Unicode gives them to no script, since both kinds of kana use them.
var kanaMarks = &unicode.RangeTable{R16: []unicode.Range16{{Lo: 'ー', Hi: 'ー', Stride: 1}, {Lo: 'ｰ', Hi: 'ｰ', Stride: 1}, {Lo: 'ﾞ', Hi: 'ﾟ', Stride: 1}}}

func continuesWord(r rune) bool { return isWordPart(r) && !isUnspaced(r) }

// runs yields the words of a text. A stretch of unspaced script is one run, for which it yields true.
func runs(text []byte) iter.Seq2[[]byte, bool] {
	return func(yield func([]byte, bool) bool) {
		start, unspaced := -1, false
		for at, r := range unsafe.String(unsafe.SliceData(text), len(text)) {
			isPart := isWordPart(r)
			if start >= 0 && (!isPart || isUnspaced(r) != unspaced) {
				if !yield(text[start:at], unspaced) {
					return
				}
				start = -1
			}
			if start < 0 && isPart {
				start, unspaced = at, isUnspaced(r)
			}
		}
		if start >= 0 {
			yield(text[start:], unspaced)
		}
	}
}

// pairs yields each character of a run together with the next. The last stands alone.
func pairs(run []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for len(run) > 0 {
			_, first := utf8.DecodeRune(run)
			_, second := utf8.DecodeRune(run[first:])
			if !yield(run[:first+second]) {
				return
			}
			run = run[first:]
		}
	}
}

// tagOf is a small digest of a word, and never 0. A posting holds that of the next word, so that most records
// which have the words of a phrase, but not side by side, need not be read.
func tagOf(word []byte) byte {
	sum := uint32(2166136261)
	for _, b := range word {
		sum = (sum ^ uint32(b)) * 16777619
	}
	return byte(sum>>8%255) + 1
}
