package expr

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"github.com/shopspring/decimal"

	"github.com/draftgate/draftgate/internal/value"
)

// maxExact is the bound below which a float64 holds every integer.
const maxExact = 1 << 53

// NumberLiteral is the value of a CEL number: a decimal if a float64 would lose digits.
func NumberLiteral(v ref.Val) (number any, ok bool) {
	switch v := v.(type) {
	case types.Double:
		return float64(v), true
	case types.Int:
		if v >= maxExact || v <= -maxExact {
			return decimal.NewFromInt(int64(v)), true
		}
		return float64(v), true
	case types.Uint:
		return decimal.NewFromUint64(uint64(v)), true
	}
	return nil, false
}

func toFloat(v any) (float64, bool) {
	switch v := v.(type) {
	case float64:
		return v, true
	case decimal.Decimal:
		// Both factors are exact here, so the quotient is the nearest float64, without big arithmetic.
		if exponent := int(v.Exponent()); exponent <= 0 && exponent >= -22 && v.NumDigits() <= 15 {
			return float64(v.CoefficientInt64()) / math.Pow10(-exponent), true
		}
		return v.InexactFloat64(), true
	}
	return 0, false
}

// looseFloat also reads text that spells a number.
func looseFloat(v any) (float64, bool) {
	if text, ok := v.(string); ok {
		n, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		return n, err == nil && n-n == 0
	}
	return toFloat(v)
}

func isNumeric(text string) bool { _, ok := looseFloat(text); return ok }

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
	case float64, decimal.Decimal:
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
			return float64(len(from)), nil
		}
		if at, ok := looseFloat(key); ok && at == math.Trunc(at) {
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
	case nil, bool, time.Duration:
		return a == b
	case string:
		b, ok := b.(string)
		return ok && (a == b || compareText(a, b) == 0)
	case float64, decimal.Decimal:
		order, ok := compareNumbers(a, b)
		return ok && order == 0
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

func compareNumbers(a, b any) (order int, ok bool) {
	x, okA := toFloat(a)
	y, okB := toFloat(b)
	if x == y && math.Abs(x) >= maxExact {
		exactA, _ := value.Decimal(a)
		exactB, _ := value.Decimal(b)
		return exactA.Cmp(exactB), okA && okB
	}
	return cmp.Compare(x, y), okA && okB
}

// compareText orders dates and times by what they mean, and other text by its bytes.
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
	return strings.Compare(a, b)
}

// compare orders two values that are not empty.
func compare(a, b any) (int, error) {
	if order, ok := compareNumbers(a, b); ok {
		return order, nil
	}
	if x, y, ok := both[string](a, b); ok {
		return compareText(x, y), nil
	}
	if x, y, ok := both[time.Duration](a, b); ok {
		return cmp.Compare(x, y), nil
	}
	x, okA := looseFloat(a)
	y, okB := looseFloat(b)
	if !okA || !okB {
		return 0, failf("%s cannot be compared with %s", describe(a), describe(b))
	}
	return cmp.Compare(x, y), nil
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

func isIn(v, in any) (bool, error) {
	switch in := in.(type) {
	case nil:
		return false, nil
	case []any:
		return slices.ContainsFunc(in, func(element any) bool { return equal(v, element) }), nil
	case map[string]any, value.Row:
		_, ok := value.Member(in, toText(v))
		return ok, nil
	}
	return false, failf("in needs a list, not %s", describe(in))
}

// calculate applies an arithmetic operator. An empty operand makes the result
// empty, except that it adds nothing to text or to a list.
func calculate(op rune, a, b any) (any, error) {
	x, okA := toFloat(a)
	y, okB := toFloat(b)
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
	if result, ok := calculateTimes(op, a, b); ok {
		return result, nil
	}
	return nil, failf("%c cannot combine %s and %s", op, describe(a), describe(b))
}

func calculateNumbers(op rune, x, y float64) (any, error) {
	var result float64
	switch {
	case op == '+':
		result = x + y
	case op == '-':
		result = x - y
	case op == '*':
		result = x * y
	case y == 0:
		return nil, failure("it divides by zero; test the divisor first, as in n == 0 ? 0 : x / n")
	case op == '/':
		result = x / y
	default:
		result = math.Mod(x, y)
	}
	if result-result != 0 {
		return nil, failure("the result is too large for a number")
	}
	return result, nil
}

// tidy drops the error of binary arithmetic, so that 19.99 * 3 is 59.97.
func tidy(n float64) float64 {
	if n == math.Trunc(n) {
		return n + 0 // no negative zero
	}
	var buffer [32]byte
	tidied, _ := strconv.ParseFloat(string(strconv.AppendFloat(buffer[:0], n, 'e', 14, 64)), 64) // it reads its own output
	return tidied
}

// finish turns a result into a value of package value, in the form that its kind is stored in.
func finish(v any, kind Kind) any {
	switch v := v.(type) {
	case float64:
		return tidy(v)
	case time.Duration:
		return strconv.FormatFloat(v.Seconds(), 'f', -1, 64) + "s"
	case string:
		if !kind.isDated() {
			break
		}
		if m, ok := parseMoment(v); ok {
			m.isDay = kind == KindDate
			return m.String()
		}
	case []any, map[string]any:
		return value.Convert(v, func(member any) any { return finish(member, KindAny) })
	}
	return v
}
