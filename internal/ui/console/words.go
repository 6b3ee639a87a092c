package console

import (
	"fmt"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/authoring"
)

// typeName writes a metadata type as words.
func typeName(t any) string {
	return strings.ReplaceAll(fmt.Sprint(t), "_", " ")
}

// badge is a few words in one of the stylesheet's tones.
type badge struct{ Tone, Text string }

var opBadges = map[authoring.Op]badge{
	authoring.OpCreate: {"add", "new"}, authoring.OpUpdate: {"replace", "changed"}, authoring.OpDelete: {"remove", "deleted"},
}

func opBadge(op authoring.Op) badge { return opBadges[op] }

// when is text if the condition holds, and otherwise empty.
func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// prefixed is text after a prefix, or nothing if there is no text.
func prefixed(prefix, text string) string { return when(text != "", prefix+text) }

// list joins the texts that are not empty.
func list(texts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return text == "" }), ", ")
}

func listOf[T any](elements []T, text func(T) string) string {
	texts := make([]string, len(elements))
	for i, element := range elements {
		texts[i] = text(element)
	}
	return list(texts...)
}

// typed undoes what a browser does to the line breaks of a text area.
func typed(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }
