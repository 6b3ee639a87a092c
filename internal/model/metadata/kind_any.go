package metadata

import (
	"cmp"

	"github.com/draftgate/draftgate/internal/base/notation"
	"github.com/draftgate/draftgate/internal/base/value"
)

// KindAny is a value whose kind the definition does not tell: that of a formula without
// returnType, or of a field whose type did not decode. Checks accept any use of it.
const KindAny Kind = 0

// The computed types.
const (
	FieldFormula    FieldType = "formula"
	FieldSummary    FieldType = "summary"
	FieldAutonumber FieldType = "autonumber"
)

type anyKind struct{}

func init() { define(KindAny, anyKind{}) }

func (anyKind) traits() Traits { return Traits{Example: `"Ada"`, Base: KindAny} }

// types lists the computed types. Their Kind holds unless the field has a returnType.
func (anyKind) types() []FieldTypeInfo {
	shown := []string{"returnType", "scale", "precision", "currencyConfig", "format"}
	return []FieldTypeInfo{
		{Type: FieldFormula, Kind: KindAny, Computed: true, Keys: append([]string{"expression"}, shown...), Holds: "the result of an expression, computed on each read"},
		{Type: FieldSummary, Kind: KindNumber, Computed: true, Keys: append([]string{"summaryOperations"}, shown...), Holds: "a number, or the first or last date, aggregated from child records"},
		{Type: FieldAutonumber, Kind: KindText, Computed: true, Keys: []string{"autonumberFormat", "format"}, Holds: "text with a counter, assigned when the record is created"},
	}
}

func (anyKind) operand(_ *Field, v any) (any, error) { return v, nil }

func (anyKind) check(*Field, any) error { return nil }

func (anyKind) parse(_ *Field, text string, _ notation.Conventions) (any, error) { return text, nil }

func (anyKind) plainText(f *Field, stored any, c notation.Conventions) string {
	if _, ok := value.Decimal(stored); ok {
		return numberKind{}.plainText(f, stored, c)
	}
	return boolKind{}.plainText(f, stored, c)
}

// DefaultNumberFormat is the format of an autonumber that gives none.
const DefaultNumberFormat = "{0000}"

// NumberFormat is an autonumber's format. ObjectStack's compiler always fills in
// autonumberFormat, so while that holds the default, the key format is used instead.
func (f *Field) NumberFormat() string {
	if f.AutonumberFormat == "" || f.AutonumberFormat == DefaultNumberFormat {
		return cmp.Or(f.Format, DefaultNumberFormat)
	}
	return f.AutonumberFormat
}
