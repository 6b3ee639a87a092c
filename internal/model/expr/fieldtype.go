package expr

import (
	"slices"

	"github.com/draftgate/draftgate/internal/model/metadata"
)

// baseKinds maps the Base of a field's kind to the kind of expression.
var baseKinds = map[metadata.Kind]Kind{
	metadata.KindText: KindText, metadata.KindNumber: KindNumber, metadata.KindBool: KindBool,
	metadata.KindDate: KindDate, metadata.KindDateTime: KindDateTime, metadata.KindTime: KindTime,
}

// structuredTypes holds the field types whose structure is known. A type with parts is a struct of them.
var structuredTypes = func() map[metadata.FieldType]Type {
	types := map[metadata.FieldType]Type{
		metadata.FieldComposite: Map, metadata.FieldRecord: Map, metadata.FieldRepeater: ListOf(Map), metadata.FieldVector: ListOf(Number),
	}
	for _, info := range metadata.FieldTypes {
		members := map[string]Type{}
		for _, part := range info.Parts {
			members[part.Key] = Type{Kind: baseKinds[part.Type.Info().Kind.Base()]}
		}
		if info.Type == metadata.FieldAddress {
			members["postal_code"] = Text // another spelling of postalCode
		}
		if len(members) > 0 {
			types[info.Type] = StructOf(members)
		}
	}
	return types
}()

// FieldType is the type of a field's value. As the type that is wanted, it
// accepts what may be written to the field.
func FieldType(field *metadata.Field) Type {
	kind, target := field.Kind(), field.Target()
	t := Type{Kind: baseKinds[kind.Base()], Target: target, Field: field}
	if kind == metadata.KindReference && target == "" {
		return Any // the missing reference is the mistake, and is reported there
	}
	if t.Kind == KindAny {
		if structured, ok := structuredTypes[field.Type]; ok {
			return structured
		}
	}
	if field.IsList() {
		return ListOf(t)
	}
	return t
}

// Email is the type of a user's e-mail address.
var Email = FieldType(metadata.SysUser.Field("email"))

func (t Type) isEmail() bool { return t.Field != nil && t.Field.Type == metadata.FieldEmail }

func (t Type) hasOptions() bool {
	return t.Field != nil && len(t.Field.Options) > 0 && t.Field.Kind() == metadata.KindOption
}

func (t Type) options() []string { return slices.Collect(t.Field.OptionValues()) }
