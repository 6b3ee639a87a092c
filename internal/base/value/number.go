package value

import (
	"math/big"

	"github.com/shopspring/decimal"
)

// QuotientDecimals is how many decimals a quotient has if its decimals never end.
const QuotientDecimals = 16

// Quotient rounds a fraction to a number of decimals, taking a half away from
// zero. Zeros that lead the decimals are not counted, so a tiny one is not lost.
func Quotient(r *big.Rat, decimals int) decimal.Decimal {
	if r.Sign() != 0 && r.Num().CmpAbs(r.Denom()) < 0 {
		// The fraction is below 1/10^n exactly if the whole part of its inverse is at least 10^n.
		inverse := new(big.Int).Quo(r.Denom(), r.Num())
		decimals += len(inverse.Abs(inverse).String()) - 1
	}
	return decimal.NewFromBigRat(r, int32(decimals))
}
