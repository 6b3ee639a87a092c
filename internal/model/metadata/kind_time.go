package metadata

import (
	"fmt"
	"strings"
	"time"

	"github.com/draftgate/draftgate/internal/base/notation"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
)

// KindTime is a string in TimeLayout.
const KindTime Kind = 5

// TimeLayout is the stored form of a time of day. It sorts as text.
const TimeLayout = "15:04:05"

type timeKind struct{}

func init() { define(KindTime, timeKind{}) }

func (timeKind) traits() Traits {
	return Traits{Guide: "time_fields", Asked: "a time of day", Example: `"09:30:00"`, Base: KindTime, Scaled: true}
}

func (timeKind) types() []FieldTypeInfo {
	return []FieldTypeInfo{{Type: "time", Keys: []string{"format"}, Holds: `a time of day such as "09:30" or "09:30:15"`, Input: "time"}}
}

func (timeKind) operand(f *Field, v any) (any, error) {
	text, _ := v.(string)
	if len(text) == len("15:04") {
		text += ":00"
	}
	if _, err := time.Parse(TimeLayout, text); err != nil || len(text) != len(TimeLayout) {
		return nil, f.misfit(v)
	}
	return text, nil
}

func (timeKind) check(*Field, any) error { return nil }

func (timeKind) parse(_ *Field, text string, c notation.Conventions) (any, error) {
	if c.Exact {
		return text, nil
	}
	clock, err := notation.ReadClock(text)
	if err != nil {
		return nil, err
	}
	if clock%time.Second != 0 {
		return nil, fmt.Errorf("%s has a fraction of a second, which a time field would lose; round it", problem.Quote(text))
	}
	return time.Time{}.Add(clock).Format(TimeLayout), nil
}

func (timeKind) plainText(_ *Field, stored any, _ notation.Conventions) string {
	text := value.Text(stored)
	if len(text) == len(TimeLayout) {
		return strings.TrimSuffix(text, ":00")
	}
	return text
}
