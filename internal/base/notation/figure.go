package notation

import (
	"strings"

	"github.com/shopspring/decimal"
	"golang.org/x/text/currency"
)

// Figure says how a number is written for people.
type Figure struct {
	// Pattern is a numeral pattern, such as 0,0 or 0.0%, or "currency" or "percent".
	Pattern string
	// Currency is an ISO 4217 code.
	Currency, Suffix string
	// Decimals is how many are shown at least, if Pattern has no digits.
	Decimals int
}

var currencySigns = map[string]string{"": "", "USD": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "CNY": "¥", "INR": "₹"}

// Text writes a number.
func (f Figure) Text(n decimal.Decimal) string {
	pattern := f.Pattern
	if pattern == "percent" {
		pattern = "0.[0]%"
	}
	first, last := strings.IndexAny(pattern, "0#"), strings.LastIndexAny(pattern, "0#]")
	if first < 0 {
		least := f.Decimals
		if unit, err := currency.ParseISO(f.Currency); least == 0 && err == nil {
			least, _ = currency.Standard.Rounding(unit)
		} else if least == 0 && pattern == "currency" {
			least = 2
		}
		pattern = "0,0." + strings.Repeat("0", least) + "[" + strings.Repeat("0", max(0, 2-least)) + "]"
		first, last = 0, len(pattern)-1
	}
	prefix, digits, suffix := pattern[:first], pattern[first:last+1], pattern[last+1:]
	if sign, known := currencySigns[f.Currency]; !known {
		prefix = f.Currency + " "
	} else if sign != "" {
		prefix = sign
	}
	if strings.Contains(suffix, "%") {
		n = n.Shift(2)
	}
	if before, abbreviated := strings.CutSuffix(suffix, "a"); abbreviated {
		thousands := min(4, (n.Abs().Truncate(0).NumDigits()-1)/3)
		n, suffix = n.Shift(int32(-3*thousands)), before+[]string{"", "k", "m", "b", "t"}[thousands]
	}
	if f.Suffix != suffix {
		suffix += f.Suffix
	}

	grouping, decimals, _ := strings.Cut(digits, ".")
	required, _, _ := strings.Cut(decimals, "[")
	n = n.Round(int32(min(20, strings.Count(decimals, "0")+strings.Count(decimals, "#"))))
	whole, fraction, _ := strings.Cut(n.Abs().String(), ".")
	if fraction += strings.Repeat("0", max(0, strings.Count(required, "0")-len(fraction))); fraction != "" {
		fraction = "." + fraction
	}
	for at := len(whole) - 3; at > 0 && strings.Contains(grouping, ","); at -= 3 {
		whole = whole[:at] + "," + whole[at:]
	}
	if n.IsNegative() {
		prefix = "-" + prefix
	}
	return prefix + whole + fraction + suffix
}
