package expr

import (
	"slices"

	"github.com/draftgate/draftgate/internal/metadata"
)

var fieldKinds = map[metadata.Kind]Kind{
	metadata.KindText: KindText, metadata.KindOption: KindText, metadata.KindReference: KindText,
	metadata.KindNumber: KindNumber, metadata.KindBool: KindBool,
	metadata.KindDate: KindDate, metadata.KindDateTime: KindDateTime, metadata.KindTime: KindTime,
}

var structuredTypes = map[metadata.FieldType]Type{
	metadata.FieldLocation: StructOf(map[string]Type{"lat": Number, "lng": Number, "altitude": Number, "accuracy": Number}),
	metadata.FieldAddress: StructOf(map[string]Type{
		"street": Text, "city": Text, "state": Text, "postalCode": Text, "postal_code": Text, "country": Text, "countryCode": Text, "formatted": Text,
	}),
	metadata.FieldComposite: Map,
	metadata.FieldRecord:    Map,
	metadata.FieldRepeater:  ListOf(Map),
	metadata.FieldVector:    ListOf(Number),
}

// FieldType is the type of a field's value. As the type that is wanted, it
// accepts what may be written to the field.
func FieldType(field *metadata.Field) Type {
	if t, ok := structuredTypes[field.Type]; ok {
		return t
	}
	if field.Kind() == metadata.KindReference && field.Target() == "" {
		return Any // the missing reference is the mistake, and is reported there
	}
	t := Type{Kind: fieldKinds[field.Kind()], Target: field.Target(), Field: field}
	if field.IsList() {
		return ListOf(t)
	}
	return t
}

func (t Type) hasOptions() bool {
	return t.Field != nil && t.Field.Kind() == metadata.KindOption && len(t.Field.Options) > 0
}

func (t Type) options() []string { return slices.Collect(t.Field.OptionValues()) }
