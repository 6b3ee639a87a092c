package codec

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"
)

// A number is coefficient / 10^scale with the smallest scale that is not
// negative. It takes the first of three forms that holds it: small (an int32
// with up to 9 decimals), fixed (18 digits and decimals), or its digits as text.
const (
	maxSmallScale = 9
	maxScale      = 18
)

var pow10 = [maxScale + 1]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

// Number encodes a decimal exactly.
func Number(d decimal.Decimal) Value {
	if scale := -int(d.Exponent()); scale >= 0 && scale <= maxScale && d.NumDigits() < maxScale {
		return fixedNumber(d.CoefficientInt64(), scale)
	}
	digits := d.String()
	whole, fraction, _ := strings.Cut(digits, ".")
	coefficient, err := strconv.ParseInt(whole+fraction, 10, 64)
	if err == nil && len(fraction) <= maxScale && coefficient > -pow10[maxScale] && coefficient < pow10[maxScale] {
		return fixedNumber(coefficient, len(fraction))
	}
	return append(Value{tagLongNumber}, digits...)
}

// Int encodes a count.
func Int(n int) Value { return fixedNumber(int64(n), 0) }

func fixedNumber(coefficient int64, scale int) Value {
	for scale > 0 && coefficient%10 == 0 {
		coefficient /= 10
		scale--
	}
	v := append(make(Value, 0, 9), tagNumber+byte(scale))
	if scale <= maxSmallScale && coefficient >= math.MinInt32 && coefficient <= math.MaxInt32 {
		return binary.LittleEndian.AppendUint32(v, uint32(coefficient))
	}
	return binary.LittleEndian.AppendUint64(v, uint64(coefficient))
}

// billionthsAt has, for each scale of a small number, the billionths in a unit of its coefficient.
var billionthsAt = [16]int64{1e9, 1e8, 1e7, 1e6, 1e5, 1e4, 1e3, 1e2, 1e1, 1}

// Billionths returns a number in the small form as a count of billionths, so that such numbers compare as
// integers. Most numbers are small. ok is false for any other value.
func (v Value) Billionths() (n int64, ok bool) {
	if len(v) != 5 || v[0] < tagNumber {
		return 0, false
	}
	return v.small() * billionthsAt[v[0]&15], true
}

func (v Value) small() int64 { return int64(int32(binary.LittleEndian.Uint32(v[1:]))) }

// fixed returns the coefficient and scale of a number in the small or fixed form.
func (v Value) fixed() (coefficient int64, scale int) {
	if len(v) == 5 {
		return v.small(), int(v[0] - tagNumber)
	}
	return int64(binary.LittleEndian.Uint64(v[1:])), int(v[0] - tagNumber)
}

// Decimal returns a number.
func (v Value) Decimal() decimal.Decimal {
	if v[0] == tagLongNumber {
		return decimal.RequireFromString(string(v[1:]))
	}
	coefficient, scale := v.fixed()
	return decimal.New(coefficient, int32(-scale))
}

// appendDigits appends a number with no exponent and no needless zeros.
func (v Value) appendDigits(dst []byte) []byte {
	if v[0] == tagLongNumber {
		return append(dst, v[1:]...)
	}
	coefficient, scale := v.fixed()
	if scale == 0 {
		return strconv.AppendInt(dst, coefficient, 10)
	}
	if coefficient < 0 {
		dst, coefficient = append(dst, '-'), -coefficient
	}
	dst = strconv.AppendInt(dst, coefficient/pow10[scale], 10)
	// Adding a leading 1 preserves the fraction's leading zeros. The decimal point then overwrites the 1.
	point := len(dst)
	dst = strconv.AppendInt(dst, coefficient%pow10[scale]+pow10[scale], 10)
	dst[point] = '.'
	return dst
}

func compareNumbers(a, b Value) int {
	if a[0] == b[0] && a[0] != tagLongNumber {
		x, _ := a.fixed()
		y, _ := b.fixed()
		return cmp.Compare(x, y)
	}
	var bufferA, bufferB [48]byte
	x, y := a.appendDigits(bufferA[:0]), b.appendDigits(bufferB[:0])
	switch {
	case x[0] == '-' && y[0] == '-':
		x, y = y[1:], x[1:]
	case x[0] == '-':
		return -1
	case y[0] == '-':
		return 1
	}
	return cmp.Or(cmp.Compare(wholeDigits(x), wholeDigits(y)), bytes.Compare(x, y))
}

func wholeDigits(digits []byte) int {
	if point := bytes.IndexByte(digits, '.'); point >= 0 {
		return point
	}
	return len(digits)
}

// Sum adds numbers exactly. It keeps one integer for each scale, and turns to
// big numbers only when one of those nears overflow. The zero Sum is 0.
type Sum struct {
	byScale []int64
	big     decimal.Decimal
}

// Add adds a number.
func (s *Sum) Add(v Value) {
	if v[0] == tagLongNumber {
		s.big = s.big.Add(v.Decimal())
		return
	}
	coefficient, scale := v.fixed()
	if scale >= len(s.byScale) {
		s.byScale = append(s.byScale, make([]int64, scale+1-len(s.byScale))...)
	}
	total := s.byScale[scale] + coefficient
	if total > 1<<62 || total < -1<<62 {
		s.big, total = s.big.Add(decimal.New(total, int32(-scale))), 0
	}
	s.byScale[scale] = total
}

// Total returns the sum so far.
func (s *Sum) Total() decimal.Decimal {
	total := s.big
	for scale, coefficient := range s.byScale {
		if coefficient != 0 {
			total = total.Add(decimal.New(coefficient, int32(-scale)))
		}
	}
	return total
}
