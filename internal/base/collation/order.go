// Package collation says how text is ordered, and when two texts are alike.
// Everything that sorts or searches for people goes through it, so that all agree.
package collation

import (
	"bytes"
	"cmp"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/collate"
	"golang.org/x/text/language"
	"golang.org/x/text/unicode/norm"
)

// Version names the Unicode tables that this package uses. An index that was built with other tables must be rebuilt.
const Version = "order " + collate.UnicodeVersion + "/" + collate.CLDRVersion + ", forms " + norm.Version + ", case " + cases.UnicodeVersion

// collator serves one goroutine at a time.
type collator struct {
	*collate.Collator
	keys collate.Buffer
}

var collators = sync.Pool{New: func() any { return &collator{Collator: collate.New(language.Und)} }}

// key is valid until the next call.
func (c *collator) key(text string) []byte {
	c.keys.Reset()
	return c.KeyFromString(&c.keys, text)
}

// letters is the first level of a key, which leaves out accents and case. Its
// weights take two bytes, or three if the top bit is set, and a weight of 0 ends it.
func (c *collator) letters(text string) []byte {
	key, end := c.key(text), 0
	for key[end] != 0 || key[end+1] != 0 {
		end += 2 + int(key[end]>>7)
	}
	return key[:end]
}

// Compare orders text as a dictionary does: by its letters, then by their accents,
// then small letters before capitals. Only equal texts give 0.
func Compare(a, b string) int {
	if a == b {
		return 0
	}
	table, same := alphabets(), 0
	for same < len(a) && same < len(b) && a[same] == b[same] && a[same] < utf8.RuneSelf {
		same++
	}
	for i, j := same, same; i < len(a) && j < len(b); {
		x, xSize := letterAt(table, a, i)
		y, ySize := letterAt(table, b, j)
		if x.weight == 0 || y.weight == 0 {
			break
		}
		if x.weight != y.weight {
			return cmp.Compare(x.weight, y.weight)
		}
		i, j = i+xSize, j+ySize
	}
	c := collators.Get().(*collator)
	defer collators.Put(c)
	return cmp.Or(c.CompareString(a, b), strings.Compare(a, b))
}

// AppendKey appends bytes that sort as Compare sorts the texts. They are about six times as long as the text.
func AppendKey(dst []byte, text string) []byte {
	c := collators.Get().(*collator)
	defer collators.Put(c)
	return append(append(append(dst, c.key(text)...), 0), text...)
}

// MaxLettersBytes is the most that AppendLetters appends: about 48 letters.
const MaxLettersBytes = 96

// AppendLetters appends a short key of the text's first letters, without their accents and case. Where two such keys
// differ, they sort as the texts do. No key is another key followed by two zero bytes, so two zero bytes can mark its
// end.
func AppendLetters(dst []byte, text string) []byte {
	start, table := len(dst), alphabets()
	for at := 0; ; {
		if at == len(text) || len(dst)-start == MaxLettersBytes {
			return dst
		}
		l, size := letterAt(table, text, at)
		if l.weight == 0 {
			break
		}
		dst, at = append(dst, byte(l.weight>>8), byte(l.weight)), at+size
	}
	c := collators.Get().(*collator)
	defer collators.Put(c)
	// The start of a long text is enough, unless it has too few letters to be sure.
	const enough = 8 * MaxLettersBytes
	letters := c.letters(text[:min(len(text), enough)])
	if len(text) > enough && len(letters) < 2*MaxLettersBytes {
		letters = c.letters(text)
	}
	return append(dst[:start], letters[:min(len(letters), MaxLettersBytes)]...)
}

// LettersOfPrefix returns bytes with which AppendLetters begins for every text that begins with prefix.
func LettersOfPrefix(prefix string) []byte {
	all := AppendLetters(nil, prefix)
	if prefix == "" || prefix[len(prefix)-1] < utf8.RuneSelf {
		return all
	}
	// What follows may join the last character into another letter, as и becomes й.
	last := len(prefix) - 1
	for last > 0 && (!utf8.RuneStart(prefix[last]) || !norm.NFC.PropertiesString(prefix[last:]).BoundaryBefore()) {
		last--
	}
	sure := AppendLetters(nil, prefix[:last])
	if bytes.HasPrefix(all, sure) {
		return sure
	}
	return nil
}
