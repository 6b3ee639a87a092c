package metadata

import (
	"fmt"

	"github.com/shopspring/decimal"

	"github.com/draftgate/draftgate/internal/base/notation"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
)

// KindNumber is a decimal.Decimal.
const KindNumber Kind = 2

// The number types that other code names.
const (
	FieldNumber   FieldType = "number"
	FieldCurrency FieldType = "currency"
	FieldPercent  FieldType = "percent"
	FieldProgress FieldType = "progress"
)

type numberKind struct{}

func init() { define(KindNumber, numberKind{}) }

func (numberKind) traits() Traits {
	return Traits{Guide: "number_fields", Asked: "a number", Example: `12.5`, Base: KindNumber, Scaled: true}
}

func (numberKind) types() []FieldTypeInfo {
	keys := []string{"min", "max", "precision", "scale", "step", "currencyConfig", "format"}
	return []FieldTypeInfo{
		{Type: FieldNumber, Keys: keys, Holds: "a number"},
		{Type: FieldCurrency, Keys: keys, Holds: "an amount as a number"},
		{Type: FieldPercent, Keys: keys, Holds: "a number: a fraction of 1, or a percentage if max is above 1"},
		{Type: "rating", Keys: keys, Holds: "a number"},
		{Type: "slider", Keys: keys, Holds: "a number"},
		{Type: FieldProgress, Keys: keys, Holds: "a number"},
	}
}

func (numberKind) operand(f *Field, v any) (any, error) { return operandOf[decimal.Decimal](f, v) }

func (numberKind) check(f *Field, stored any) error {
	n := stored.(decimal.Decimal)
	switch {
	case f.Min != nil && n.LessThan(f.Min.Decimal):
		return fmt.Errorf("%s is below the minimum; give at least %s", describe(n), f.Min)
	case f.Max != nil && n.GreaterThan(f.Max.Decimal):
		return fmt.Errorf("%s is above the maximum; give at most %s", describe(n), f.Max)
	case f.Scale != nil && -int(n.Exponent()) > *f.Scale && !n.Equal(n.Truncate(int32(*f.Scale))):
		return fmt.Errorf("%s has too many decimals; round it to %d", describe(n), *f.Scale)
	}
	if digits, limited := f.wholeDigits(); limited && n.Abs().GreaterThanOrEqual(decimal.New(1, int32(digits))) {
		return fmt.Errorf("%s has too many digits; give at most %d before the decimal point", describe(n), digits)
	}
	return nil
}

func (numberKind) parse(f *Field, text string, c notation.Conventions) (any, error) {
	n, err := notation.ReadNumber(text, c)
	switch {
	case err != nil:
		return nil, err
	case n.Currency != "" && f.Type == FieldPercent:
		return nil, fmt.Errorf("%s is an amount of money; give a percentage", problem.Quote(text))
	case f.CurrencyConfig != nil && !n.CouldBeIn(f.CurrencyConfig.DefaultCurrency):
		return nil, fmt.Errorf("%s is in another currency; give the amount in %s", problem.Quote(text), f.CurrencyConfig.DefaultCurrency)
	case !n.Percent:
		return n.Value, nil
	case f.Type == FieldNumber || f.IsFraction():
		return n.Value.Shift(-2), nil
	case f.Type == FieldProgress && f.Max != nil && f.Max.IsPositive():
		return n.Value.Mul(f.Max.Decimal).Shift(-2), nil
	case f.Type == FieldProgress || f.Type == FieldPercent:
		return n.Value, nil
	}
	return nil, fmt.Errorf("%s is a percentage; give a plain number", problem.Quote(text))
}

func (numberKind) plainText(f *Field, stored any, c notation.Conventions) string {
	n, ok := value.Decimal(stored)
	switch {
	case !ok || c.Exact:
		return value.Text(stored)
	case f.IsFraction():
		return notation.NumberText(n.Shift(2), c) + "%"
	case f.Type == FieldPercent:
		return notation.NumberText(n, c) + "%"
	}
	return notation.NumberText(n, c)
}

// IsFraction reports whether the field is a percentage that stores 25% as 0.25.
func (f *Field) IsFraction() bool {
	return f.Type == FieldPercent && (f.Max == nil || f.Max.LessThanOrEqual(decimal.NewFromInt(1)))
}

// wholeDigits is how many digits may precede the decimal point. Authors often write
// precision alone and mean decimals, so it is a limit only if scale is given too.
func (f *Field) wholeDigits() (digits int, limited bool) {
	if f.Precision == nil || f.Scale == nil || *f.Precision <= *f.Scale {
		return 0, false
	}
	return *f.Precision - *f.Scale, true
}

// ShownDecimals is how many decimals a page shows of the field's numbers, even where they are zeros.
func (f *Field) ShownDecimals() int {
	switch {
	case f.CurrencyConfig != nil && f.CurrencyConfig.Precision != nil:
		return *f.CurrencyConfig.Precision
	case f.Scale != nil:
		return *f.Scale
	case f.Type == FieldCurrency || f.CurrencyConfig != nil:
		return 2
	}
	return 0
}
