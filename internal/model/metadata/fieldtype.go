package metadata

import (
	"slices"

	"github.com/invopop/jsonschema"
)

// FieldType is a field's type as its definition names it.
type FieldType string

// FieldTypeInfo describes a field type.
type FieldTypeInfo struct {
	Type FieldType
	// Kind is that of the definition which lists the type. Only a computed type states its own.
	Kind Kind
	// List is true if the value is always an array.
	List bool
	// Computed is true if the server works the value out.
	Computed bool
	// Keys are the settings that apply to this type but not to all.
	Keys []string
	// Holds tells an agent what a value looks like.
	Holds string
	// Asked replaces the kind's Traits.Asked.
	Asked string
	// Input is the type of the HTML input that edits a value, or "textarea". It is empty where the kind decides.
	Input string
	// Hint is shown under the input.
	Hint string
	// Parts are the members of a structured value that have an input each.
	Parts []Part
}

// Part is a member of a structured value.
type Part struct {
	Key, Label string
	Type       FieldType
}

// FieldTypes lists every field type, kind by kind, with the computed types last.
var FieldTypes []FieldTypeInfo

var fieldTypeInfo = map[FieldType]*FieldTypeInfo{}

func addFieldType(info FieldTypeInfo) {
	at := slices.IndexFunc(FieldTypes, func(other FieldTypeInfo) bool { return other.Computed || other.Kind > info.Kind })
	if at < 0 || info.Computed {
		at = len(FieldTypes)
	}
	FieldTypes, fieldTypeInfo[info.Type] = slices.Insert(FieldTypes, at, info), &info
}

var unknownFieldType = FieldTypeInfo{Holds: "any value"}

// Info describes the type. An unknown type is of KindAny.
func (t FieldType) Info() *FieldTypeInfo {
	if info, ok := fieldTypeInfo[t]; ok {
		return info
	}
	return &unknownFieldType
}

// JSONSchema implements jsonschema's custom schema hook.
func (FieldType) JSONSchema() *jsonschema.Schema {
	s := ofKind("string")
	for _, info := range FieldTypes {
		s.Enum = append(s.Enum, string(info.Type))
	}
	return s
}
