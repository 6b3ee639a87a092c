package metadata

import (
	"fmt"

	"github.com/draftgate/draftgate/internal/base/notation"
)

// Kind is the kind of value that a field holds, or that each element of a list field holds.
// Each kind is defined in a file of its own, kind_<name>.go, together with its field types.
type Kind uint8

// definition is everything that a kind must say about itself. The values that it is given are never nil.
type definition interface {
	traits() Traits
	types() []FieldTypeInfo
	// operand returns the stored form of a value, or an error if the value is of another kind.
	operand(f *Field, v any) (any, error)
	// check tests a value in its stored form against the field's settings, such as its bounds.
	check(f *Field, stored any) error
	// parse reads text that is not empty. It has been trimmed, unless the kind is FreeText.
	parse(f *Field, text string, c notation.Conventions) (any, error)
	// plainText writes a stored value so that parse reads it again. The value may be of another
	// kind, as a masked one is.
	plainText(f *Field, stored any, c notation.Conventions) string
}

// Traits tell other packages how to treat a kind, so that they need not list the kinds.
type Traits struct {
	// Guide names the file in typedocs/rules that holds the rules which the kind's field types share.
	Guide string
	// Asked says what a person should enter, where FieldTypeInfo.Holds speaks of JSON or ids.
	Asked string
	// Example is a stored value, in JSON. Tests that try every kind use it.
	Example string
	// Base is the kind that expressions and filters see: text, number, bool, date, datetime, time or any.
	// Stored values sort as those of the base do, except that options and references have their own order.
	Base Kind
	// FreeText is text as people type it. It keeps its spaces, may be "", and sorts as in a dictionary.
	FreeText bool
	// Words can be searched for a part of their text.
	Words bool
	// Chosen values are picked from a list instead of being typed.
	Chosen bool
	// Scaled values lie on a scale, so that they have a least, a greatest and ranges.
	Scaled bool
	// Structured values may be objects or arrays, so they cannot be compared, sorted or grouped.
	Structured bool
}

// kinds is indexed by Kind. It has room for every number, so that a lookup needs no bounds check.
var kinds [256]*definedKind

type definedKind struct {
	definition
	Traits
}

// define adds a kind. Each kind's file calls it from init.
func define(kind Kind, d definition) {
	if kinds[kind] != nil {
		panic(fmt.Sprintf("metadata: %T and %T have the same number", kinds[kind].definition, d))
	}
	kinds[kind] = &definedKind{d, d.traits()}
	for _, info := range d.types() {
		if !info.Computed {
			info.Kind = kind
		}
		addFieldType(info)
	}
}

// Traits returns the kind's traits, which must not be changed.
func (k Kind) Traits() *Traits { return &kinds[k].Traits }

// Base is the kind that expressions and filters see.
func (k Kind) Base() Kind { return kinds[k].Base }

// IsDated reports whether a value falls on a day of the calendar.
func (k Kind) IsDated() bool { return k.Base() == KindDate || k.Base() == KindDateTime }

// IsQuoted reports whether a value may be a JSON string. That holds for all but numbers and booleans.
func (k Kind) IsQuoted() bool { return k.Base() != KindNumber && k.Base() != KindBool }
