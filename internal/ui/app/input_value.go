package app

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// This file converts between a field's value and the texts that its inputs hold.

// part is a member of a structured value that has an input of its own.
type part struct{ Key, Label string }

var partsByType = map[metadata.FieldType][]part{
	metadata.FieldLocation: {{"lat", "Latitude"}, {"lng", "Longitude"}, {"altitude", "Altitude"}, {"accuracy", "Accuracy"}},
	metadata.FieldAddress: {
		{"street", "Street"}, {"city", "City"}, {"state", "State"}, {"postalCode", "Postal code"},
		{"country", "Country"}, {"countryCode", "Country code"}, {"formatted", "On one line"},
	},
}

// partsOf returns a text for each of the field's parts, or nil if those cannot hold the value.
func partsOf(f *metadata.Field, v any) (texts []string) {
	members, _ := v.(map[string]any)
	known := 0
	for _, p := range partsByType[f.Type] {
		member, ok := members[p.Key]
		if texts = append(texts, value.Text(member)); ok {
			known++
		}
	}
	if known < len(members) {
		return nil
	}
	return texts
}

// isTyped reports whether a list is typed one element to a line, and not chosen.
func isTyped(f *metadata.Field) bool {
	return f.IsList() && f.Kind() != metadata.KindOption && f.Kind() != metadata.KindReference
}

// textsOf is what the field's inputs hold for a value.
func textsOf(f *metadata.Field, v any, zone *time.Location) []string {
	if parts := partsOf(f, v); parts != nil {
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
		texts[i] = value.Text(element)
		if instant, err := time.Parse(time.RFC3339, texts[i]); err == nil && f.Kind() == metadata.KindDateTime {
			texts[i] = instantText(instant.In(zone))
		} else if f.Kind() == metadata.KindTime && len(texts[i]) == len(metadata.TimeLayout) {
			texts[i] = strings.TrimSuffix(texts[i], ":00")
		}
	}
	if isTyped(f) {
		return []string{strings.Join(texts, "\n")}
	}
	return texts
}

// parse is the value that the field's inputs hold. The services check that it fits the field.
func parse(f *metadata.Field, texts []string, zone *time.Location) (any, error) {
	if parts := partsByType[f.Type]; len(texts) > 1 && len(texts) == len(parts) {
		return parseParts(f, parts, texts)
	}
	if !f.IsList() {
		return parseOne(f, strings.Join(texts, ""), zone)
	}
	if isTyped(f) {
		texts = strings.Split(strings.Join(texts, "\n"), "\n")
	}
	var elements []any
	for _, text := range texts {
		element, err := parseOne(f, strings.TrimSpace(text), zone)
		if err != nil {
			return nil, err
		}
		if element != nil {
			elements = append(elements, element)
		}
	}
	if elements == nil {
		return nil, nil
	}
	return elements, nil
}

func parseParts(f *metadata.Field, parts []part, texts []string) (any, error) {
	members := map[string]any{}
	for i, p := range parts {
		text := strings.TrimSpace(texts[i])
		if text == "" {
			continue
		}
		if members[p.Key] = text; f.Type == metadata.FieldLocation {
			var err error
			if members[p.Key], err = parseNumber(text); err != nil {
				return nil, err
			}
		}
	}
	if len(members) == 0 {
		return nil, nil
	}
	return members, nil
}

func parseOne(f *metadata.Field, text string, zone *time.Location) (any, error) {
	kind := f.Kind()
	if kind != metadata.KindText || slices.Contains([]metadata.FieldType{metadata.FieldEmail, metadata.FieldURL}, f.Type) {
		text = strings.TrimSpace(text)
	}
	switch {
	case kind == metadata.KindBool:
		return text == "true", nil
	case text == "":
		return nil, nil
	case kind == metadata.KindNumber:
		return parseNumber(text)
	case kind == metadata.KindDateTime:
		return parseInstant(text, zone)
	case kind == metadata.KindJSON || kind == metadata.KindFile && text[0] == '{':
		if err := shape.Limits([]byte(text)); err != nil {
			return nil, fmt.Errorf("this cannot be read as JSON: %w", err)
		}
		return value.Decode(jsontext.Value(text))
	}
	return lineBreaks.Replace(text), nil
}

// lineBreaks undoes what a browser does: it posts each as CR LF.
var lineBreaks = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func parseNumber(text string) (any, error) {
	sign, digits := "", text
	if rest, negative := strings.CutPrefix(text, "-"); negative {
		sign, digits = "-", rest
	}
	if strings.HasPrefix(digits, ".") {
		digits = "0" + digits
	}
	if raw := jsontext.Value(sign + digits); raw.Kind() == '0' && shape.Limits(raw) == nil {
		return value.Decode(raw)
	}
	return nil, fmt.Errorf("%s is not a number; write it as in 1234.5", problem.Quote(text))
}

// instantText formats an instant as local time. For the second occurrence of a time that repeats when the clocks go
// back, it adds the offset, or the text would be read as the first.
func instantText(instant time.Time) string {
	if first, _ := value.InstantOf(value.ClockOf(instant), instant.Location()); !first.Equal(instant) {
		return instant.Format(time.RFC3339)
	}
	return strings.TrimSuffix(instant.Format("2006-01-02T15:04:05"), ":00")
}

func parseInstant(text string, zone *time.Location) (any, error) {
	if instant, ok := metadata.ParseInstant(text); ok {
		return instant.UTC().Format(metadata.DateTimeLayout), nil
	}
	for _, layout := range []string{"2006-01-02T15:04", "2006-01-02T15:04:05"} {
		clock, err := time.Parse(layout, text)
		if err != nil {
			continue
		}
		instant, exists := value.InstantOf(clock, zone)
		if !exists {
			return nil, fmt.Errorf("there is no %s in %s, because the clocks go forward; choose another time, such as %s",
				clock.Format("15:04 on 2 January 2006"), zone, instant.In(zone).Format("15:04"))
		}
		return instant.Format(metadata.DateTimeLayout), nil
	}
	return nil, errors.New("this is not a day with a time; give both")
}

// fingerprint hashes the value that a field's inputs hold, regardless of how a browser formats it. A form carries it
// for each stored value, so that saving can tell which ones the person changed.
func fingerprint(f *metadata.Field, texts []string, zone *time.Location) string {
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
