// Package wording writes authors' text and counts into sentences that people read.
package wording

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/draftgate/draftgate/internal/base/problem"
)

// Visible spells out the characters with which text could hide part of itself
// from a reviewer or rearrange what surrounds it. Line breaks, tabs and the
// joiners and selectors that emoji and some scripts need stay as they are.
func Visible(text string) string {
	hidden := func(r rune) bool {
		if r <= unicode.MaxASCII {
			return unicode.IsControl(r) && r != '\n' && r != '\t'
		}
		return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector) &&
			!strings.ContainsRune("\u200c\u200d\ufe0e\ufe0f", r)
	}
	if !strings.ContainsFunc(text, hidden) {
		return text
	}
	var b strings.Builder
	for _, r := range text {
		if hidden(r) {
			fmt.Fprintf(&b, "<U+%04X>", r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

var plainQuotes = strings.NewReplacer("“", `"`, "”", `"`, "‟", `"`, "ˮ", `"`, "″", `"`, "〞", `"`, "❞", `"`, "\n", " ")

// Quoted sets the start of an author's text apart, in marks that the text cannot close.
func Quoted(text string, maxBytes int) string {
	return "“" + Visible(plainQuotes.Replace(problem.Shorten(text, maxBytes))) + "”"
}

// Count writes a number with a noun whose plural takes an s.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
