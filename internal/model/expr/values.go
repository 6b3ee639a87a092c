package expr

import (
	"cmp"
	"maps"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/shopspring/decimal"

	"github.com/draftgate/draftgate/internal/base/collation"
	"github.com/draftgate/draftgate/internal/base/value"
)

// describe names a value's kind for a message.
func describe(v any) string {
	kind := KindRecord
	switch v.(type) {
	case nil:
		kind = KindNull
	case bool:
		return "a boolean"
	case string:
		kind = KindText
	case decimal.Decimal, *big.Rat:
		kind = KindNumber
	case time.Duration:
		kind = KindDuration
	case []any:
		kind = KindList
	case map[string]any:
		kind = KindMap
	}
	return kindNames[kind].phrase
}

func truth(v any) (bool, error) {
	holds, ok := v.(bool)
	if !ok && v != nil {
		return false, failf("%s stands where true or false is needed; compare it with something", describe(v))
	}
	return holds, nil
}

// member reads a member or an element. What is missing is empty, and so is any part of an empty value.
func member(from, key any) (any, error) {
	switch from := from.(type) {
	case nil:
		return nil, nil
	case map[string]any, value.Row:
		v, _ := value.Member(from, toText(key))
		return v, nil
	case []any:
		if key == nil {
			return nil, nil
		}
		if key == "length" {
			return integer(len(from)), nil
		}
		if n, ok := looseNumber(key); ok && approximate(n) == math.Trunc(approximate(n)) {
			at := approximate(n)
			if at < 0 || at >= float64(len(from)) {
				return nil, nil
			}
			return from[int(at)], nil
		}
		return nil, failure("a list has no named members; pick an element by its position")
	}
	return nil, failf("%s has no members", describe(from))
}

func equal(a, b any) bool {
	switch a := a.(type) {
	case nil, bool, int, time.Duration, *regexp.Regexp:
		return a == b
	case string:
		b, ok := b.(string)
		return ok && (a == b || compareText(a, b) == 0)
	case decimal.Decimal, *big.Rat:
		y, ok := asNumber(b)
		return ok && compareNumbers(a, y) == 0
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, equal)
	}
	// Listing a record computes its formulas, among which may be the one that tests it for null.
	return hasMembers(a) && hasMembers(b) && maps.EqualFunc(members(a), members(b), equal)
}

func hasMembers(v any) bool {
	switch v.(type) {
	case map[string]any, value.Row:
		return true
	}
	return false
}

func members(v any) map[string]any {
	if row, ok := v.(value.Row); ok {
		return maps.Collect(row.Fields())
	}
	return v.(map[string]any)
}

// compareText orders dates and times by what they mean, and other text as a dictionary does.
func compareText(a, b string) int {
	if x, ok := parseMoment(a); ok {
		if y, ok := parseMoment(b); ok {
			return x.Compare(y.Time)
		}
	} else if x, ok := parseClock(a); ok {
		if y, ok := parseClock(b); ok {
			return x.Compare(y)
		}
	}
	return collation.Compare(a, b)
}

// compare orders two values that are not empty.
func compare(a, b any) (int, error) {
	if x, y, ok := both[string](a, b); ok {
		return compareText(x, y), nil
	}
	if x, y, ok := both[time.Duration](a, b); ok {
		return cmp.Compare(x, y), nil
	}
	x, okA := looseNumber(a)
	y, okB := looseNumber(b)
	if !okA || !okB {
		return 0, failf("%s cannot be compared with %s", describe(a), describe(b))
	}
	return compareNumbers(x, y), nil
}

func both[T any](a, b any) (x, y T, ok bool) {
	x, okA := a.(T)
	y, okB := b.(T)
	return x, y, okA && okB
}

var comparisons = map[string]func(a, b any) (bool, error){
	"==": func(a, b any) (bool, error) { return equal(a, b), nil },
	"!=": func(a, b any) (bool, error) { return !equal(a, b), nil },
	"<":  ordered(-1, -1),
	"<=": ordered(-1, 0),
	">":  ordered(1, 1),
	">=": ordered(0, 1),
}

// ordered is a comparison that holds when the order is within [low, high], and never for an empty value.
func ordered(low, high int) func(a, b any) (bool, error) {
	return func(a, b any) (bool, error) {
		if a == nil || b == nil {
			return false, nil
		}
		order, err := compare(a, b)
		return low <= order && order <= high, err
	}
}

func (r *run) isIn(v, in any) (bool, error) {
	switch in := in.(type) {
	case nil:
		return false, nil
	case []any:
		return slices.ContainsFunc(in, func(element any) bool { return equal(r.alike(v, element)) }), nil
	case map[string]any, value.Row:
		_, ok := value.Member(in, toText(v))
		return ok, nil
	}
	return false, failf("in needs a list, not %s", describe(in))
}

// calculate applies an arithmetic operator. An empty operand makes the result
// empty, except that it adds nothing to text or to a list.
func calculate(op rune, a, b any, zone *time.Location) (any, error) {
	x, okA := asNumber(a)
	y, okB := asNumber(b)
	if okA && okB {
		return calculateNumbers(op, x, y)
	}
	if a == nil || b == nil {
		other := a
		if a == nil {
			other = b
		}
		_, isList := other.([]any)
		if text, isText := other.(string); op == '+' && (isList || isText && !isMoment(text)) {
			return other, nil
		}
		return nil, nil
	}
	if x, y, ok := both[string](a, b); ok && op == '+' {
		return x + y, nil
	}
	if x, y, ok := both[[]any](a, b); ok && op == '+' {
		return slices.Concat(x, y), nil
	}
	if result, ok := calculateTimes(op, a, b, zone); ok {
		return result, nil
	}
	return nil, failf("%c cannot combine %s and %s", op, describe(a), describe(b))
}

// finish turns a result into a value of package value.
func finish(v any) any {
	switch v := v.(type) {
	case *big.Rat:
		return value.Quotient(v, value.QuotientDecimals)
	case time.Duration:
		return strconv.FormatFloat(v.Seconds(), 'f', -1, 64) + "s"
	case []any, map[string]any:
		return value.Convert(v, finish)
	}
	return v
}
