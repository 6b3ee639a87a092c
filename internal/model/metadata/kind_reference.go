package metadata

import (
	"slices"

	"github.com/draftgate/draftgate/internal/base/notation"
	"github.com/draftgate/draftgate/internal/base/value"
)

// KindReference is a string: the id of a record of Field.Target.
const KindReference Kind = 8

// The reference types.
const (
	FieldLookup       FieldType = "lookup"
	FieldMasterDetail FieldType = "master_detail"
	FieldTree         FieldType = "tree"
	FieldUser         FieldType = "user"
)

type referenceKind struct{}

func init() { define(KindReference, referenceKind{}) }

func (referenceKind) traits() Traits {
	return Traits{Guide: "reference_fields", Asked: "a record from the list", Example: `"r1"`, Base: KindText, Chosen: true}
}

func (referenceKind) types() []FieldTypeInfo {
	parentKeys := []string{"reference", "deleteBehavior", "lookupFilters"}
	lookupKeys := slices.Concat(parentKeys, []string{"multiple"})
	return []FieldTypeInfo{
		{Type: FieldLookup, Keys: lookupKeys, Holds: "a record's id"},
		{Type: FieldMasterDetail, Keys: parentKeys, Holds: "the id of the parent record"},
		{Type: FieldTree, Keys: parentKeys, Holds: "the id of the parent record in the same object"},
		{Type: FieldUser, Keys: lookupKeys, Holds: "a user's id"},
	}
}

func (referenceKind) operand(f *Field, v any) (any, error) { return operandOf[string](f, v) }

func (referenceKind) check(*Field, any) error { return nil }

// parse keeps the text, since only a caller that reads records can turn a title into an id.
func (referenceKind) parse(_ *Field, text string, _ notation.Conventions) (any, error) {
	return text, nil
}

func (referenceKind) plainText(_ *Field, stored any, _ notation.Conventions) string {
	return value.Text(stored)
}

// Target names the object that the field points to, or is empty.
func (f *Field) Target() string {
	switch f.Type {
	case FieldUser:
		return SysUserName
	case FieldTree:
		return f.object
	case FieldLookup, FieldMasterDetail:
		if !f.dangles {
			return f.Reference
		}
	}
	return ""
}

// What happens to a record when the record that it points to is deleted.
const (
	SetNull  = "set_null"
	Cascade  = "cascade"
	Restrict = "restrict"
)

// OnDelete is SetNull, Cascade or Restrict, with the defaults applied.
func (f *Field) OnDelete() string {
	switch {
	case f.DeleteBehavior == Cascade || f.DeleteBehavior == Restrict:
		return f.DeleteBehavior
	case f.Type == FieldMasterDetail:
		return Cascade
	case f.IsRequired():
		return Restrict
	}
	return SetNull
}
