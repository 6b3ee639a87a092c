package metadata

import (
	"time"

	"github.com/draftgate/draftgate/internal/base/notation"
	"github.com/draftgate/draftgate/internal/base/value"
)

// KindDateTime is a string in DateTimeLayout.
const KindDateTime Kind = 4

// FieldDateTime is an instant.
const FieldDateTime FieldType = "datetime"

// DateTimeLayout is the stored form of an instant. It sorts as text.
const DateTimeLayout = "2006-01-02T15:04:05.000Z"

type dateTimeKind struct{}

func init() { define(KindDateTime, dateTimeKind{}) }

func (dateTimeKind) traits() Traits {
	return Traits{Guide: "time_fields", Asked: "a date and a time", Example: `"2027-05-01T09:30:00.000Z"`, Base: KindDateTime, Scaled: true}
}

func (dateTimeKind) types() []FieldTypeInfo {
	return []FieldTypeInfo{
		{Type: FieldDateTime, Keys: []string{"format"}, Holds: `an instant with its zone, such as "2027-05-01T09:30:00Z"`, Input: "datetime-local"},
	}
}

func (dateTimeKind) operand(f *Field, v any) (any, error) {
	text, _ := v.(string)
	instant, ok := parseISO(text)
	if !ok {
		return nil, f.misfit(v)
	}
	return instant.Format(DateTimeLayout), nil
}

func (dateTimeKind) check(*Field, any) error { return nil }

func (dateTimeKind) parse(_ *Field, text string, c notation.Conventions) (any, error) {
	if instant, ok := ParseInstant(text); ok {
		return instant.UTC().Format(DateTimeLayout), nil
	}
	m, err := notation.ReadMoment(text, c)
	if err != nil {
		return nil, err
	}
	instant, err := m.Instant(c.Location())
	if err != nil {
		return nil, err
	}
	return instant.Format(DateTimeLayout), nil
}

func (dateTimeKind) plainText(_ *Field, stored any, c notation.Conventions) string {
	if instant, ok := ParseInstant(stored); ok {
		return notation.InstantText(instant, c)
	}
	return value.Text(stored)
}

// parseISO reads a day, or an instant with its zone and with or without seconds. The result is in UTC.
func parseISO(text string) (instant time.Time, ok bool) {
	layout := time.RFC3339
	switch {
	case len(text) == len(DateLayout):
		layout = DateLayout
	case len(text) > 16 && text[16] != ':':
		layout = "2006-01-02T15:04Z07:00"
	}
	instant, err := time.Parse(layout, text)
	instant = instant.UTC()
	return instant, err == nil && instant.Year() >= 0 && instant.Year() <= 9999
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
