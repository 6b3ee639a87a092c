package expr

import (
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// Kind is the sort of value that an expression gives. A value of any kind may be empty.
type Kind uint8

// The kinds. KindAny is known only at run time.
const (
	KindAny Kind = iota
	KindNull
	KindBool
	KindNumber
	KindText
	KindDate
	KindDateTime
	KindTime
	KindDuration
	KindList
	KindMap
	KindRecord
)

var kindNames = [...]struct{ name, phrase string }{
	KindAny:      {"unknown", "any value"},
	KindNull:     {"null", "null"},
	KindBool:     {"boolean", "true or false"},
	KindNumber:   {"number", "a number"},
	KindText:     {"text", "text"},
	KindDate:     {"date", "a date"},
	KindDateTime: {"datetime", "a date and time"},
	KindTime:     {"time", "a time of day"},
	KindDuration: {"duration", "a duration"},
	KindList:     {"list", "a list"},
	KindMap:      {"object", "an object"},
	KindRecord:   {"record", "a record"},
}

// String is the kind's one-word name.
func (k Kind) String() string { return kindNames[k].name }

func (k Kind) isDated() bool   { return k == KindDate || k == KindDateTime }
func (k Kind) isTextual() bool { return k == KindText || k == KindTime || k.isDated() }
func (k Kind) isScalar() bool  { return k != KindAny && k < KindList }
func (k Kind) isOpen() bool    { return k == KindAny || k == KindNull }

// Type is what is known of a value before it is computed. The zero Type is Any.
type Type struct {
	Kind Kind
	// prose is set for text with words around its tokens, which can be no id, date or time.
	prose   bool
	Elem    *Type            // of a list; nil if unknown
	Members map[string]Type  // of a map; nil if it may have any
	Object  *metadata.Object // of a record
	Target  string           // of a record id: the object that it points to
	Field   *metadata.Field  // the field that the value comes from, if any
}

// The types that need no more than a kind.
var (
	Any      = Type{}
	Null     = Type{Kind: KindNull}
	Bool     = Type{Kind: KindBool}
	Number   = Type{Kind: KindNumber}
	Text     = Type{Kind: KindText}
	Date     = Type{Kind: KindDate}
	DateTime = Type{Kind: KindDateTime}
	Time     = Type{Kind: KindTime}
	Duration = Type{Kind: KindDuration}
	List     = Type{Kind: KindList}
	Map      = Type{Kind: KindMap}
)

// ListOf is a list of elem.
func ListOf(elem Type) Type { return Type{Kind: KindList, Elem: &elem} }

// StructOf is a map with exactly these members.
func StructOf(members map[string]Type) Type {
	if members == nil {
		members = map[string]Type{}
	}
	return Type{Kind: KindMap, Members: members}
}

// RecordOf is a record of an object. An unknown (nil) object gives Any, so that
// one wrong name causes no further errors.
func RecordOf(object *metadata.Object) Type {
	if object == nil {
		return Any
	}
	return Type{Kind: KindRecord, Object: object}
}

// IDOf is the id of a record of the named object.
func IDOf(object string) Type { return Type{Kind: KindText, Target: object} }

// Element is the type of a list's elements, and Any for other types.
func (t Type) Element() Type {
	if t.Elem == nil {
		return Any
	}
	return *t.Elem
}

// String describes the type inside a sentence: "a number", "a list of ticket records".
func (t Type) String() string {
	switch {
	case t.Kind == KindRecord:
		return "a record of " + t.Object.Name
	case t.Target != "":
		return "an id of " + t.Target
	case t.isEmail():
		return "an e-mail address"
	case t.Element().Kind == KindRecord:
		return "a list of " + t.Elem.Object.Name + " records"
	}
	return kindNames[t.Kind].phrase
}

// Fits reports whether a value of this type may go where want is expected; for
// a field, that is FieldType(field). It is false only where that cannot work.
func (t Type) Fits(want Type) bool {
	switch {
	case t.Kind.isOpen() || want.Kind.isOpen():
		return true
	case t.Target != "" && want.Target != "":
		return t.Target == want.Target
	case want.Target != "" && (t.prose || t.isEmail() || t.hasOptions()), t.Target != "" && want.isEmail():
		return false
	case want.Kind == KindText:
		return t.Kind == KindText || t.Kind.isTextual() && want.Target == "" && !want.hasOptions()
	case t.Kind == KindText:
		// Free text may spell a date, but a text field is not meant to.
		return want.Kind.isTextual() && t.Field == nil && t.Target == "" && !t.prose
	case t.Kind.isDated():
		return want.Kind.isDated()
	case t.Kind == KindList:
		return want.Kind == KindList && t.Element().Fits(want.Element())
	case t.Kind == KindRecord:
		return want.Kind == KindMap || want.Kind == KindRecord && t.Object.Name == want.Object.Name
	case t.Kind == KindMap:
		return want.Kind == KindMap || want.Kind == KindRecord
	}
	return t.Kind == want.Kind
}

// Union is the type of a value that is either a or b. ok is false, and the
// type Any, if they have nothing in common.
func Union(a, b Type) (union Type, ok bool) {
	switch {
	case a.Kind == KindNull:
		return b, true
	case b.Kind == KindNull:
		return a, true
	case a.Kind == KindAny || b.Kind == KindAny:
		return Any, true
	case a.Kind != b.Kind:
		return unionOfKinds(a.Kind, b.Kind)
	case a.Kind == KindList:
		elem, _ := Union(a.Element(), b.Element())
		return ListOf(elem), true
	case a.Kind == KindRecord && a.Object.Name == b.Object.Name:
		return a, true
	case a.Kind == KindRecord || a.Kind == KindMap:
		return Map, true
	case a.Field == b.Field && a.Target == b.Target && a.prose == b.prose:
		return a, true
	case a.Target == b.Target:
		return Type{Kind: a.Kind, Target: a.Target}, true
	}
	return Type{Kind: a.Kind}, true
}

func unionOfKinds(a, b Kind) (Type, bool) {
	switch {
	case a.isDated() && b.isDated():
		return DateTime, true
	case a.isTextual() && b.isTextual():
		return Text, true
	case a >= KindMap && b >= KindMap:
		return Map, true
	}
	return Any, false
}
