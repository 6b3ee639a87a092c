package metadata

import (
	"github.com/draftgate/draftgate/internal/base/notation"
	"github.com/draftgate/draftgate/internal/base/value"
)

// KindBool is a bool.
const KindBool Kind = 6

// FieldBoolean is yes or no.
const FieldBoolean FieldType = "boolean"

type boolKind struct{}

func init() { define(KindBool, boolKind{}) }

func (boolKind) traits() Traits { return Traits{Asked: "Yes or No", Example: `true`, Base: KindBool} }

func (boolKind) types() []FieldTypeInfo {
	return []FieldTypeInfo{{Type: FieldBoolean, Holds: "true or false"}, {Type: "toggle", Holds: "true or false"}}
}

func (boolKind) operand(f *Field, v any) (any, error) { return operandOf[bool](f, v) }

func (boolKind) check(*Field, any) error { return nil }

func (boolKind) parse(_ *Field, text string, c notation.Conventions) (any, error) {
	if c.Exact {
		return text == "true", nil
	}
	yes, err := notation.ReadBool(text)
	if err != nil {
		return nil, err
	}
	return yes, nil
}

func (boolKind) plainText(_ *Field, stored any, c notation.Conventions) string {
	switch yes, ok := stored.(bool); {
	case !ok || c.Exact:
		return value.Text(stored)
	case yes:
		return "Yes"
	}
	return "No"
}
