package metadata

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
