package collation

import "strings"

// HasWords reports whether text holds each word of a search, in any order and any case.
func HasWords(text, search string) bool {
	folded := Fold(text)
	for word := range strings.FieldsSeq(Fold(search)) {
		if !strings.Contains(folded, word) {
			return false
		}
	}
	return true
}
