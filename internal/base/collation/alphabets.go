package collation

import (
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// The library takes a microsecond where a table takes nanoseconds. So its answers
// are kept for the characters of up to two bytes, which spell most alphabets.
const tabled = 0x800

// letter is what the library says of one character. It is zero for one that may join the character before it.
type letter struct {
	// weight is its first-level weight, or 0 if it has none or several.
	weight uint16
	// folded is 0 if it folds to several characters.
	folded rune
}

var alphabets = sync.OnceValue(func() *[tabled]letter {
	c, table := collators.Get().(*collator), new([tabled]letter)
	defer collators.Put(c)
	for char := range rune(tabled) {
		text := string(char)
		if unicode.IsMark(char) || norm.NFC.String(text) == "·" || !norm.NFC.PropertiesString(text).BoundaryBefore() { // l· is one letter
			continue
		}
		if letters := c.letters(text); len(letters) == 2 {
			table[char].weight = uint16(letters[0])<<8 | uint16(letters[1])
		}
		if folded := []rune(string(foldAny([]byte(text)))); len(folded) == 1 {
			table[char].folded = folded[0]
		}
	}
	return table
})

// letterAt returns the character at a place in text, and its size. The letter is zero
// if only the library can tell, as when an accent follows that makes й of и.
func letterAt(table *[tabled]letter, text string, at int) (l letter, size int) {
	if text[at] < utf8.RuneSelf { // no accent changes its weight
		return table[text[at]], 1
	}
	char, size := utf8.DecodeRuneInString(text[at:])
	if char >= tabled {
		return letter{}, size
	}
	if rest := text[at+size:]; rest != "" && rest[0] >= utf8.RuneSelf {
		if next, _ := utf8.DecodeRuneInString(rest); next >= tabled || table[next] == (letter{}) {
			return letter{}, size
		}
	}
	return table[char], size
}
