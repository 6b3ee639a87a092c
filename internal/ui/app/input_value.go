package app

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"github.com/draftgate/draftgate/internal/base/notation"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// This file spreads a field's value over its inputs, and gathers it again. The field's kind reads and writes each text.

// formNotation is how the inputs of a form write values.
func formNotation(zone *time.Location) notation.Conventions {
	return notation.Conventions{Zone: zone, Exact: true}
}

// isTyped reports whether a list is typed one element to a line, and not chosen.
func isTyped(f *metadata.Field) bool {
	return f.IsList() && !f.Kind().Traits().Chosen && f.Kind() != metadata.KindFile
}

// textsOf is what the field's inputs hold for a value.
func textsOf(f *metadata.Field, v any, zone *time.Location) []string {
	if parts := f.PartTexts(v); parts != nil {
		return parts
	}
	elements, isList := v.([]any)
	switch {
	case v == nil:
		return nil
	case f.Kind() == metadata.KindJSON:
		return []string{indented(v)}
	case !isList:
		elements = []any{v}
	}
	texts := make([]string, len(elements))
	for i, element := range elements {
		texts[i] = f.PlainText(element, formNotation(zone))
	}
	if isTyped(f) {
		return []string{strings.Join(texts, "\n")}
	}
	return texts
}

// parse is the value that the field's inputs hold. The services check that it fits the field.
func parse(f *metadata.Field, texts []string, zone *time.Location) (any, error) {
	if len(texts) > 1 && len(texts) == len(f.Type.Info().Parts) {
		return f.ParseParts(texts, formNotation(zone))
	}
	if f.Kind() == metadata.KindFile {
		texts = fileTexts(f, texts)
	}
	if !f.IsList() {
		return parseOne(f, strings.Join(texts, ""), zone)
	}
	if isTyped(f) {
		texts = strings.Split(strings.Join(texts, "\n"), "\n")
	}
	trimmed := make([]string, len(texts))
	for i, text := range texts {
		trimmed[i] = lineBreaks.Replace(strings.TrimSpace(text))
	}
	return f.ParseEach(trimmed, formNotation(zone))
}

func parseOne(f *metadata.Field, text string, zone *time.Location) (any, error) {
	v, err := f.ParseOne(lineBreaks.Replace(text), formNotation(zone))
	if v == nil && f.Kind() == metadata.KindBool { // a box that is not ticked posts nothing
		return false, nil
	}
	return v, err
}

// lineBreaks undoes what a browser does: it posts each as CR LF.
var lineBreaks = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// fingerprint hashes the value that a field's inputs hold, regardless of how a browser formats it. A form carries it
// for each stored value, so that saving can tell which ones the person changed.
func fingerprint(f *metadata.Field, texts []string, zone *time.Location) string {
	if f.Kind() == metadata.KindFile {
		texts = fileTexts(f, texts)
	}
	if f.IsList() && !isTyped(f) {
		texts = slices.Sorted(slices.Values(texts)) // ticked boxes are posted in the page's order
	}
	v, err := parse(f, texts, zone)
	if err != nil {
		v = strings.Join(texts, "\n")
	}
	sum := sha256.Sum256(value.AppendJSON(nil, v))
	return hex.EncodeToString(sum[:12])
}
