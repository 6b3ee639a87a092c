package metadata

import (
	"fmt"
	"strings"
	"time"

	"github.com/draftgate/draftgate/internal/base/notation"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
)

// KindDate is a string in DateLayout.
const KindDate Kind = 3

// FieldDate is a day of the calendar, in no zone.
const FieldDate FieldType = "date"

// DateLayout is the stored form of a date. It sorts as text.
const DateLayout = "2006-01-02"

type dateKind struct{}

func init() { define(KindDate, dateKind{}) }

func (dateKind) traits() Traits {
	return Traits{Guide: "time_fields", Asked: "a date", Example: `"2027-05-01"`, Base: KindDate, Scaled: true}
}

func (dateKind) types() []FieldTypeInfo {
	return []FieldTypeInfo{{Type: FieldDate, Keys: []string{"format"}, Holds: `a date such as "2027-05-01"`, Input: "date"}}
}

// operand also accepts midnight in UTC, since dropping that time loses nothing.
func (dateKind) operand(f *Field, v any) (any, error) {
	if _, ok := ParseDay(v); ok {
		return v, nil
	}
	text, _ := v.(string)
	instant, ok := parseISO(text)
	day := instant.Format(DateLayout)
	if !ok || !instant.Equal(value.DayOf(instant)) || !strings.HasPrefix(text, day) {
		return nil, f.misfit(v)
	}
	return day, nil
}

func (dateKind) check(*Field, any) error { return nil }

func (dateKind) parse(_ *Field, text string, c notation.Conventions) (any, error) {
	if _, isStored := ParseDay(text); isStored || c.Exact {
		return text, nil
	}
	m, err := notation.ReadMoment(text, c)
	if err != nil {
		return nil, err
	}
	if !m.Clock.Equal(value.DayOf(m.Clock)) {
		return nil, fmt.Errorf("%s has a time of day, which a date field would lose; give the date alone", problem.Quote(text))
	}
	return m.Clock.Format(DateLayout), nil
}

func (dateKind) plainText(_ *Field, stored any, _ notation.Conventions) string {
	return value.Text(stored)
}

// ParseDay reads a value that is a day with no time.
func ParseDay(v any) (day time.Time, ok bool) {
	text, _ := v.(string)
	if len(text) != len(DateLayout) {
		return time.Time{}, false
	}
	day, err := time.Parse(DateLayout, text)
	return day, err == nil
}
