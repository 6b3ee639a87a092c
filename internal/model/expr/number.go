package expr

import (
	"math"
	"math/big"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/base/value"
)

// Inside an evaluation a number is a decimal.Decimal, or a *big.Rat if it is a
// quotient whose decimals never end. So 100 / 3 * 3 is exactly 100, and only the
// result is rounded. Every rounding takes a half away from zero.
const (
	// maxDigits is how many significant digits a result keeps, so that repeated
	// multiplication, as in compound interest, cannot grow without end.
	maxDigits = 60
	// maxFractionBits does the same for a fraction's two parts together.
	maxFractionBits = 512
	// maxMagnitude bounds the place of a result's first digit, on both sides of the point.
	maxMagnitude = 308
)

var (
	zero = decimal.NewFromInt(0)

	errTooLarge = failure("the result is too large for a number")
	errByZero   = failure("it divides by zero; test the divisor first, as in n == 0 ? 0 : x / n")
)

func integer[T ~int | ~int64](n T) decimal.Decimal { return decimal.NewFromInt(int64(n)) }

// asNumber returns v if it is a number.
func asNumber(v any) (n any, ok bool) {
	switch v.(type) {
	case decimal.Decimal, *big.Rat:
		return v, true
	}
	return nil, false
}

// looseNumber also reads text that spells a number.
func looseNumber(v any) (n any, ok bool) {
	text, isText := v.(string)
	if !isText {
		return asNumber(v)
	}
	if text = strings.TrimSpace(text); len(text) > shape.MaxNumberLength {
		return nil, false
	}
	d, err := decimal.NewFromString(text)
	if err != nil {
		return nil, false
	}
	d, err = bounded(d)
	return d, err == nil
}

func isNumeric(text string) bool { _, ok := looseNumber(text); return ok }

// approximate returns a number as a float64, which is exact enough for a count or a position.
func approximate(n any) float64 {
	if d, ok := n.(decimal.Decimal); ok && d.Exponent() == 0 && d.NumDigits() <= 15 {
		return float64(d.CoefficientInt64())
	}
	f, _ := fraction(n).Float64()
	return f
}

func fraction(n any) *big.Rat {
	if d, ok := n.(decimal.Decimal); ok {
		return d.Rat()
	}
	return n.(*big.Rat)
}

func compareNumbers(a, b any) int {
	if x, y, ok := both[decimal.Decimal](a, b); ok {
		return x.Cmp(y)
	}
	return fraction(a).Cmp(fraction(b))
}

func calculateNumbers(op rune, a, b any) (any, error) {
	if (op == '/' || op == '%') && compareNumbers(b, zero) == 0 {
		return nil, errByZero
	}
	if x, y, ok := both[decimal.Decimal](a, b); ok {
		switch op {
		case '+':
			return bounded(x.Add(y))
		case '-':
			return bounded(x.Sub(y))
		case '*':
			return bounded(x.Mul(y))
		case '%':
			return bounded(x.Mod(y))
		}
	}
	x, y, result := fraction(a), fraction(b), new(big.Rat)
	switch op {
	case '+':
		result.Add(x, y)
	case '-':
		result.Sub(x, y)
	case '*':
		result.Mul(x, y)
	case '/':
		result.Quo(x, y)
	case '%':
		times := truncate(result.Quo(x, y)).Rat()
		result.Sub(x, times.Mul(times, y))
	}
	if decimals, ends := result.FloatPrec(); ends {
		return bounded(decimal.NewFromBigRat(result, int32(decimals)))
	}
	if result.Num().BitLen()+result.Denom().BitLen() > maxFractionBits {
		return bounded(value.Quotient(result, maxDigits))
	}
	return result, nil
}

// bounded keeps a result within maxDigits and maxMagnitude.
func bounded(d decimal.Decimal) (decimal.Decimal, error) {
	digits := d.NumDigits()
	switch magnitude := digits + int(d.Exponent()) - 1; {
	case d.IsZero() || magnitude < -maxMagnitude:
		return zero, nil
	case magnitude >= maxMagnitude:
		return zero, errTooLarge
	case digits > maxDigits:
		return d.Round(int32(maxDigits - magnitude - 1)), nil
	}
	return d, nil
}

// costOfNumber returns what calculating with a number adds to the cost of an evaluation. That is 0 for an ordinary
// decimal.
func costOfNumber(n any) int {
	if r, ok := n.(*big.Rat); ok {
		return 4 + (r.Num().BitLen()+r.Denom().BitLen())/16
	}
	exponent := int(n.(decimal.Decimal).Exponent())
	return max(exponent, -exponent) / 8
}

func round(n any, decimals int32) decimal.Decimal {
	if d, ok := n.(decimal.Decimal); ok {
		if -d.Exponent() <= decimals {
			return d
		}
		return d.Round(decimals)
	}
	return decimal.NewFromBigRat(n.(*big.Rat), decimals)
}

func truncate(n any) decimal.Decimal {
	r := fraction(n)
	return decimal.NewFromBigInt(new(big.Int).Quo(r.Num(), r.Denom()), 0)
}

// toWhole rounds a number up to a whole one if direction is 1, and down if it is -1.
func toWhole(n any, direction int) decimal.Decimal {
	whole := truncate(n)
	if compareNumbers(n, whole) == direction {
		return whole.Add(integer(direction))
	}
	return whole
}

func numberFunctions() []*function {
	exact := func(usage string, params []Kind, body func(a []any) (any, error)) *function {
		return &function{usage: usage, params: params, result: KindNumber, exact: true, run: func(_ *run, a []any) (any, error) { return body(a) }}
	}
	conversion := func(usage string, f func(n any) any) *function {
		return define(usage, KindNumber, kinds(KindAny), func(r *run, a []any) (any, error) {
			if n, ok := looseNumber(a[0]); ok {
				return f(n), nil
			}
			text, _ := a[0].(string)
			if m, ok := parseMoment(text); ok {
				return integer(m.asInstant(r.zone()).Unix()), nil
			}
			if a[0] == nil {
				return nil, nil
			}
			return nil, failf("%s got %s that is not a number", usage, describe(a[0]))
		})
	}
	return []*function{
		exact("abs(number)", kinds(KindNumber), func(a []any) (any, error) {
			if compareNumbers(a[0], zero) < 0 {
				return calculateNumbers('-', zero, a[0])
			}
			return a[0], nil
		}),
		exact("floor(number)", kinds(KindNumber), func(a []any) (any, error) { return toWhole(a[0], -1), nil }),
		exact("ceil(number)", kinds(KindNumber), func(a []any) (any, error) { return toWhole(a[0], 1), nil }),
		exact("round(number, decimals?)", kinds(KindNumber, KindNumber), func(a []any) (any, error) {
			decimals := 0.0
			if len(a) > 1 {
				decimals = math.Max(-maxDigits, math.Min(maxDigits, approximate(a[1])))
			}
			return round(a[0], int32(decimals)), nil
		}).withOptional(),
		define("min(a, b)", KindAny, kinds(KindAny), extreme(-1)).withMore(),
		define("max(a, b)", KindAny, kinds(KindAny), extreme(1)).withMore(),
		exact("sum(list)", kinds(KindList), sum),
		conversion("int(x)", func(n any) any { return truncate(n) }),
		conversion("double(x)", func(n any) any { return n }),
	}
}

func sum(a []any) (total any, err error) {
	total = zero
	for _, element := range a[0].([]any) {
		if element == nil {
			continue
		}
		n, ok := asNumber(element)
		if !ok {
			return nil, failf("sum needs numbers and got %s", describe(element))
		}
		if total, err = calculateNumbers('+', total, n); err != nil {
			return nil, err
		}
	}
	return total, nil
}
