package console

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/diff"
)

// indented lays a definition out for reading and editing.
func indented(raw jsontext.Value) string {
	laid := raw.Clone()
	if err := laid.Indent(jsontext.WithIndent("  ")); err != nil {
		return string(raw)
	}
	return string(laid)
}

// shownJSON is a value as a diff shows it: whole, on one line if it is short.
func shownJSON(raw jsontext.Value) string {
	const oneLine = 100
	laid := raw.Clone()
	if len(raw) > oneLine && raw.Kind() != '"' || laid.Format(jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true)) != nil {
		return diff.Visible(indented(raw))
	}
	return diff.Visible(string(laid))
}

// typeName writes a metadata type as words.
func typeName(t any) string {
	return strings.ReplaceAll(fmt.Sprint(t), "_", " ")
}

// badge is a few words in one of the stylesheet's tones.
type badge struct{ Tone, Text string }

var opBadges = map[string]badge{"create": {"add", "new"}, "update": {"replace", "changed"}, "delete": {"remove", "deleted"}}

func opBadge(op any) badge { return opBadges[fmt.Sprint(op)] }
