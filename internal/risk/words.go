package risk

import (
	"strings"
	"unicode"

	"github.com/draftgate/draftgate/internal/diff"
	"github.com/draftgate/draftgate/internal/problem"
)

const maxQuotedBytes = 120

func quote[S ~string](text S) string { return diff.Quoted(string(text), maxQuotedBytes) }

// word writes a name as it is, or in quotes if it could pass for prose.
func word(name string) string {
	odd := func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_.-$*:", r)
	}
	if name == "" || len(name) > maxQuotedBytes || strings.ContainsFunc(name, odd) {
		return quote(name)
	}
	return name
}

// words lists names, cutting a long list short.
func words(names []string) string {
	shown := make([]string, len(names))
	for i, name := range names {
		shown[i] = word(name)
	}
	return problem.Choices(shown)
}
