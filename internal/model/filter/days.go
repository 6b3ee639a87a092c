package filter

import (
	"fmt"
	"slices"
	"time"

	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// Which instants belong to a day depends on the time zone. So a test that compares days with instants waits for Bind,
// even though its operand is known.

// maxDays bounds the days in one list, since each is a test of its own.
const maxDays = 1000

func mayHoldInstants(field *metadata.Field) bool {
	return field.Kind().Base() == metadata.KindDateTime || field.Kind() == metadata.KindAny
}

// needsZone reports whether the operand, or an element of it, is a day where the field may hold instants, or the reverse.
func (o operator) needsZone(field *metadata.Field, operand any) bool {
	list, isList := operand.([]any)
	_, isDay := metadata.ParseDay(operand)
	switch kind := field.Kind(); {
	case o.takes == takesText:
		return false
	case kind.Base() != metadata.KindDate && !mayHoldInstants(field):
		return false
	case isList:
		return slices.ContainsFunc(list, func(element any) bool { return o.needsZone(field, element) })
	case kind.Base() == metadata.KindDate:
		_, isInstant := metadata.ParseInstant(operand)
		return isInstant && o.op != OpEqual && o.op != OpIn
	}
	return isDay
}

// awaitingZone returns a test that Bind completes once it knows the time zone.
func awaitingZone(field, operator, words string, build func(*time.Location) (*Filter, error)) *Filter {
	f := unbound(field, operator, words, func(env *Env) (*Filter, error) { return build(env.Now.Location()) })
	f.pending.constant = true
	return f
}

// onDay tests a field that may hold instants against the whole of a day.
func onDay(field *metadata.Field, op Op, day time.Time, zone *time.Location) *Filter {
	if field.Kind() == metadata.KindAny { // only each value shows what it is
		text := day.Format(metadata.DateLayout)
		if op == OpIn {
			return &Filter{Op: op, Field: field.Name, Values: []any{text}, days: zone}
		}
		return &Filter{Op: op, Field: field.Name, Value: text, days: zone}
	}
	first := metadata.InstantText(value.StartOf(day, zone))
	last := metadata.InstantText(value.StartOf(day.AddDate(0, 0, 1), zone).Add(-time.Millisecond))
	switch op {
	case OpLess, OpAtLeast:
		return &Filter{Op: op, Field: field.Name, Value: first}
	case OpAtMost, OpGreater:
		return &Filter{Op: op, Field: field.Name, Value: last}
	}
	return And(&Filter{Op: OpAtLeast, Field: field.Name, Value: first}, &Filter{Op: OpAtMost, Field: field.Name, Value: last})
}

// onAnyDay matches the instants of any of the days.
func onAnyDay(field *metadata.Field, days []time.Time, zone *time.Location) (*Filter, error) {
	if len(days) > maxDays {
		return nil, fmt.Errorf("the list has %d days, %w of %d; use fewer, or a range", len(days), errTooLarge, maxDays)
	}
	tests := make([]*Filter, len(days))
	for i, day := range days {
		tests[i] = onDay(field, OpIn, day, zone)
	}
	return Or(tests...), nil
}

// againstInstant turns a comparison of a date with an instant into a comparison of two dates. The date counts as its
// first instant.
func againstInstant(op Op, instant time.Time, zone *time.Location) (_ Op, day string) {
	on := value.DayOf(instant.In(zone))
	if !instant.Equal(value.StartOf(on, zone)) {
		op = map[Op]Op{OpLess: OpAtMost, OpAtMost: OpAtMost, OpGreater: OpGreater, OpAtLeast: OpGreater}[op]
	}
	return op, on.Format(metadata.DateLayout)
}

// ordersAs is like inOrder, except that in a node that has a zone, an instant that is compared with a day counts as the
// day on which it falls.
func (f *Filter) ordersAs(op Op, a, b any) bool {
	if f.days == nil {
		return f.inOrder(op, a, b)
	}
	dayOf := func(v, other any) any {
		instant, isInstant := metadata.ParseInstant(v)
		if _, isDay := metadata.ParseDay(other); isInstant && isDay {
			return instant.In(f.days).Format(metadata.DateLayout)
		}
		return v
	}
	return f.inOrder(op, dayOf(a, b), dayOf(b, a))
}

// IsConstant reports whether the filter needs nothing from Bind but the time zone, and so
// means the same at all times and for all users.
func (f *Filter) IsConstant() bool {
	if !f.IsBound() && f.Op == OpUnbound {
		return f.pending.constant
	}
	return f.IsBound() || !slices.ContainsFunc(f.Children, func(child *Filter) bool { return !child.IsConstant() })
}
