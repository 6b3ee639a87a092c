package metadata

import (
	"slices"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/base/notation"
	"github.com/draftgate/draftgate/internal/base/value"
)

// The compiler demands a kind's methods. This test demands what it cannot: the traits, and that the methods agree.
func TestEveryKindIsComplete(t *testing.T) {
	bases := []Kind{KindAny, KindText, KindNumber, KindBool, KindDate, KindDateTime, KindTime}
	for number, d := range kinds {
		if d == nil {
			continue
		}
		kind := Kind(number)
		if !slices.Contains(bases, d.Base) || kind != KindAny && d.Structured != (d.Base == KindAny) {
			t.Errorf("%T: give it the Base that expressions see, or make it Structured", d.definition)
		}
		if d.Scaled != slices.Contains([]Kind{KindNumber, KindDate, KindDateTime, KindTime}, d.Base) && d.Base != KindText {
			t.Errorf("%T: numbers, dates and times are Scaled, and booleans and structures are not", d.definition)
		}
		for _, info := range d.types() {
			if info.Type == "" || info.Holds == "" || info.Type.Info().Holds != info.Holds {
				t.Errorf("%T: the type %q needs a name of its own, and Holds", d.definition, info.Type)
			}
		}
		at := slices.IndexFunc(FieldTypes, func(info FieldTypeInfo) bool { return info.Kind == kind && info.Parts == nil })
		example, err := value.Decode(jsontext.Value(d.Example))
		if at < 0 || err != nil {
			t.Errorf("%T: give it a field type, and an Example in JSON", d.definition)
			continue
		}
		f := &Field{Name: "it", Type: FieldTypes[at].Type}
		if _, err := (&Field{Type: FieldFormula, ReturnType: returnTypeOf(d.Base)}).Normalize(example); err != nil {
			t.Errorf("%T: its Example is no value of its Base: %v", d.definition, err)
		}
		if _, err := f.Normalize([]any{}); d.Base != KindAny && (err == nil || d.Asked == "" && kind != KindText) {
			t.Errorf("%T: it must refuse a value of another kind, and say in Asked what to enter", d.definition)
		}
		for _, c := range []notation.Conventions{{}, {Exact: true}} {
			text := f.PlainText(example, c)
			v, err := f.Parse(text, c)
			if err == nil {
				v, err = f.Normalize(v)
			}
			if got := string(value.AppendJSON(nil, v)); got != d.Example || err != nil {
				t.Errorf("%T: %s came back from %q as %s, %v", d.definition, d.Example, text, got, err)
			}
		}
	}
}

func returnTypeOf(base Kind) string {
	for name, kind := range returnKinds {
		if kind == base {
			return name
		}
	}
	return ""
}
