package shape

import (
	"encoding"
	"errors"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/shopspring/decimal"

	"github.com/draftgate/draftgate/internal/base/problem"
)

// filling is how a value that fits its rule gets into its Go type. The JSON library cannot fill a whole
// document, because it stops at the first value that a type's own unmarshaler refuses. A draft's answer
// must list every mistake, and the checks that follow need the rest of the draft.
type filling uint8

const (
	// unmarshalled leaves it to the JSON library, which reads the value a second time.
	unmarshalled filling = iota
	// direct is for plain structs, slices, strings, numbers and booleans, set as they are checked.
	direct
	// ordered is direct for a Map.
	ordered
)

// orderedMap is a *Map of any type of value.
type orderedMap interface {
	valueType() reflect.Type
	// add returns the place of a key's value.
	add(key string) reflect.Value
}

var directKinds = map[reflect.Kind]string{
	reflect.Struct: "object", reflect.Slice: "array", reflect.String: "string", reflect.Bool: "boolean",
	reflect.Int: "integer", reflect.Int64: "integer", reflect.Float64: "number",
}

// fillingOf decides how to fill t, or what it points to, from a value of a schema type.
func fillingOf(t reflect.Type, schemaType string) filling {
	if t == nil {
		return unmarshalled
	}
	switch t = pointee(t); reflect.New(t).Interface().(type) {
	case orderedMap:
		if t.PkgPath() == reflect.TypeFor[Object]().PkgPath() { // not a struct that embeds one
			return ordered
		}
	case json.UnmarshalerFrom, json.Unmarshaler, encoding.TextUnmarshaler:
	default:
		if schemaType != "" && directKinds[t.Kind()] == schemaType {
			return direct
		}
	}
	return unmarshalled
}

func pointee(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

// allocate returns v, or if it is a pointer a new value to which it now points.
func allocate(v reflect.Value) reflect.Value {
	if v.Kind() != reflect.Pointer {
		return v
	}
	v.Set(reflect.New(v.Type().Elem()))
	return v.Elem()
}

// fieldAt returns a field of a struct, allocating the embedded structs on the way to it.
func fieldAt(v reflect.Value, index []int) reflect.Value {
	for _, i := range index {
		if v.Kind() == reflect.Pointer && !v.IsNil() {
			v = v.Elem()
		}
		v = allocate(v).Field(i)
	}
	return v
}

// jsonFields returns a struct's fields by their JSON names. Its own hide those of the structs that it embeds.
func jsonFields(t reflect.Type) map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case name == "" && field.Anonymous && pointee(field.Type).Kind() == reflect.Struct:
			for name, inner := range jsonFields(pointee(field.Type)) {
				inner.Index = append([]int{field.Index[0]}, inner.Index...)
				if other, taken := fields[name]; !taken || len(inner.Index) < len(other.Index) {
					fields[name] = inner
				}
			}
		case name == "-" || !field.IsExported():
		case name == "":
			fields[field.Name] = field
		default:
			fields[name] = field
		}
	}
	return fields
}

// Limits has checked for duplicates, and a blanked member repeats the empty key.
var unmarshalOptions = json.JoinOptions(jsontext.AllowDuplicateNames(true), json.WithUnmarshalers(
	json.UnmarshalFromFunc(func(dec *jsontext.Decoder, d *decimal.Decimal) error {
		raw, err := dec.ReadValue()
		if err != nil {
			return err
		}
		return d.UnmarshalJSON(raw)
	})))

// edit replaces a part of the document that the JSON library would refuse.
type edit struct {
	start, end int
	text       string
}

const (
	blankMember = `"":0`
	blankValue  = "null"
)

// replace notes an edit of what was read since start.
func (w *walker) replace(start int, text string) {
	w.edits = append(w.edits, edit{start, w.at, text})
}

// unmarshal checks the next value, and has the JSON library decode what is valid of it.
func (w *walker) unmarshal(r *rule, into reflect.Value) bool {
	start, problems := w.at, len(w.problems)
	w.edits = w.edits[:0]
	if !w.value(r, nowhere) || w.stopped() {
		return false
	}
	var edited []byte
	for _, e := range w.edits {
		edited, start = append(append(edited, w.doc[start:e.start]...), e.text...), e.end
	}
	raw := w.doc[start:w.at]
	if edited != nil {
		raw = append(edited, raw...)
	}
	err := json.Unmarshal(raw, into.Addr().Interface(), unmarshalOptions)
	if err != nil {
		into.SetZero()
		if len(w.problems) == problems {
			w.problems = append(w.problems, unmarshalProblems(err)...)
		}
	}
	return err == nil
}

// unmarshalProblems reports what a type's own unmarshaler refused.
func unmarshalProblems(err error) problem.List {
	var path problem.Path
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		path = pointerPath(semantic.JSONPointer)
	}
	if refusal, ok := errors.AsType[*problem.Refusal](err); ok {
		return refusal.Problems.Under(path)
	}
	return problem.List{problem.New(problem.Invalid, path, "this value does not have the form that the schema gives%s", problem.ForAgents("; see describe_type"))}
}
