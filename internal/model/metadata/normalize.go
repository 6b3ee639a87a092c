package metadata

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/shopspring/decimal"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/base/value"
)

// Normalize checks a value against the field's type and constraints, and
// returns it in its stored form. An error reads "what is wrong; how to fix it".
//
// nil passes: whether a value is required is the caller's concern. An empty
// string is nil for a date, time, option, reference or file. A number with too
// many decimals is refused.
func (f *Field) Normalize(v any) (any, error) {
	if v == nil {
		return nil, nil
	}
	if !f.IsList() {
		return f.normalizeOne(v)
	}
	elements, ok := v.([]any)
	if !ok {
		return nil, problem.Errorf("%s is not %s; this field holds several values%s", describe(v), problem.Either("an array", "a list"), problem.ForAgents(", so write ["+describe(v)+"]"))
	}
	list := make([]any, len(elements))
	for i, element := range elements {
		var err error
		if list[i], err = f.normalizeOne(element); err != nil {
			return nil, err
		}
		if list[i] == nil {
			return nil, errors.New("the array holds an empty value; leave it out")
		}
	}
	return list, nil
}

// NormalizeIn is like Normalize, but reads a day given for a datetime field as that day's first instant in zone.
func (f *Field) NormalizeIn(v any, zone *time.Location) (any, error) {
	if day, ok := ParseDay(v); ok && f.Kind().Base() == KindDateTime {
		v = InstantText(value.StartOf(day, zone))
	}
	return f.Normalize(v)
}

// NormalizeComputed is like NormalizeIn, for a value that an expression, a template or
// an aggregate computed: any number is rounded to the field's scale, and an
// instant in a date field becomes its day in zone.
func (f *Field) NormalizeComputed(v any, zone *time.Location) (any, error) {
	switch computed := v.(type) {
	case decimal.Decimal:
		if f.Scale != nil {
			v = computed.Round(int32(*f.Scale))
		}
	case string:
		if f.Kind().Base() != KindDate {
			break
		}
		if instant, ok := ParseInstant(v); ok {
			v = instant.In(zone).Format(DateLayout)
		}
	}
	return f.NormalizeIn(v, zone)
}

// Operand returns the stored form of one value that is compared with the field,
// or with an element if it is a list. It checks the value's kind and that an
// option exists, but not bounds, lengths or formats.
func (f *Field) Operand(v any) (any, error) {
	if v == nil {
		return nil, nil
	}
	return kinds[f.Kind()].operand(f, v)
}

// operandOf is the operand method of a kind that stores any value of one Go type as it is.
func operandOf[T any](f *Field, v any) (any, error) {
	if _, ok := v.(T); !ok {
		return nil, f.misfit(v)
	}
	return v, nil
}

func (f *Field) normalizeOne(v any) (any, error) {
	kind := f.Kind()
	d := kinds[kind]
	switch {
	case v == nil:
		return nil, nil
	case d.Base == KindAny && value.DeeperThan(v, shape.MaxDepth):
		// A request cannot hold such a value, but a flow that keeps wrapping a stored value could build one.
		return nil, fmt.Errorf("the value nests more than %d levels deep; flatten it", shape.MaxDepth)
	case v == "" && kind.IsQuoted() && !d.FreeText && kind != KindAny && kind != KindJSON:
		return nil, nil
	}
	stored, err := d.operand(f, v)
	if err != nil {
		return nil, err
	}
	return stored, d.check(f, stored)
}

// misfit is the error about a value of the wrong kind or shape.
func (f *Field) misfit(v any) error {
	holds := f.Type.Info().Holds
	if f.IsComputed() && f.ReturnType != "" {
		holds = "a value of its returnType, " + f.ReturnType
	}
	forAgents := fmt.Sprintf("%s does not fit the %s field %s; give %s", describe(v), f.Type, f.Name, holds)
	return problem.Errorf("%s", problem.Either(forAgents, "this does not fit here; give "+cmp.Or(f.Type.Info().Asked, f.Kind().Traits().Asked, holds)))
}

func describe(v any) string { return problem.Shorten(string(value.AppendJSON(nil, v)), 80) }
