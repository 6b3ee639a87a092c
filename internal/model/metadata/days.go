package metadata

import (
	"time"

	"github.com/draftgate/draftgate/internal/base/value"
)

// ParseDay reads a value that is a day with no time.
func ParseDay(v any) (day time.Time, ok bool) {
	text, _ := v.(string)
	if len(text) != len(DateLayout) {
		return time.Time{}, false
	}
	day, err := time.Parse(DateLayout, text)
	return day, err == nil
}

// ParseInstant reads a value that is an instant with its zone.
func ParseInstant(v any) (instant time.Time, ok bool) {
	text, _ := v.(string)
	if len(text) <= len(DateLayout) || text[len(DateLayout)] != 'T' {
		return time.Time{}, false
	}
	instant, err := time.Parse(time.RFC3339, text)
	return instant, err == nil
}

// InstantText is the stored form of an instant, or of the nearest one that can be stored.
func InstantText(instant time.Time) string {
	switch instant = instant.UTC(); {
	case instant.Year() < 0:
		return "0000-01-01T00:00:00.000Z"
	case instant.Year() > 9999:
		return "9999-12-31T23:59:59.999Z"
	}
	return instant.Format(DateTimeLayout)
}

// NormalizeIn is Normalize, except that a bare day in a datetime is the day's first instant in zone.
func (f *Field) NormalizeIn(v any, zone *time.Location) (any, error) {
	if day, ok := ParseDay(v); ok && f.Kind() == KindDateTime {
		v = InstantText(value.StartOf(day, zone))
	}
	return f.Normalize(v)
}
