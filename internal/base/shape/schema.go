package shape

import (
	"reflect"
	"regexp"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/invopop/jsonschema"
	"github.com/shopspring/decimal"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
)

const (
	refPrefix  = "#/$defs/"
	refusedKey = "x-refused"
)

// Schema returns T's JSON Schema. Only a type that contains itself uses $ref.
func Schema[T any]() *jsonschema.Schema { return withDefinitions(Inline[T]()) }

func withDefinitions(root *jsonschema.Schema) *jsonschema.Schema {
	definitions := jsonschema.Definitions{}
	var collect func(*jsonschema.Schema)
	collect = func(s *jsonschema.Schema) {
		if s == nil {
			return
		}
		delete(s.Extras, refusedKey)
		if s.Ref != "" && definitions[s.Ref[len(refPrefix):]] == nil {
			target := inline(referencedType(s.Ref))
			definitions[s.Ref[len(refPrefix):]] = target
			collect(target)
		}
		for _, property := range properties(s) {
			collect(property)
		}
		for _, branch := range s.AnyOf {
			collect(branch)
		}
		collect(s.Items)
		collect(s.AdditionalProperties)
	}
	collect(root)
	if len(definitions) > 0 {
		root.Definitions = definitions
	}
	return root
}

// Inline returns a new copy of T's schema, for use inside a JSONSchema method.
func Inline[T any]() *jsonschema.Schema { return inline(reflect.TypeFor[T]()) }

func inline(root reflect.Type) *jsonschema.Schema {
	atRoot := true
	reflector := jsonschema.Reflector{
		Anonymous: true, DoNotReference: true, RequiredFromJSONSchemaTags: true,
		Mapper: func(t reflect.Type) *jsonschema.Schema {
			wasRoot := atRoot
			atRoot = false
			switch {
			case t == reflect.TypeFor[jsontext.Value](), t == reflect.TypeFor[value.JSON]():
				return &jsonschema.Schema{}
			case t == reflect.TypeFor[decimal.Decimal]():
				return &jsonschema.Schema{Type: "number"}
			case !wasRoot && t.Kind() == reflect.Struct && contains(t, t, map[reflect.Type]bool{}):
				ref := refPrefix + packagePaths.ReplaceAllString(t.Name(), "")
				referenced.Store(ref, t)
				return &jsonschema.Schema{Ref: ref}
			}
			return nil
		},
	}
	s := reflector.ReflectFromType(root)
	s.Version, s.Definitions = "", nil
	return s
}

var (
	// packagePaths matches what Go adds to the name of a generic type.
	packagePaths = regexp.MustCompile(`[\w./-]+\.|\W`)
	referenced   sync.Map // $ref → reflect.Type
)

func referencedType(ref string) reflect.Type {
	t, _ := referenced.Load(ref)
	return t.(reflect.Type)
}

// contains reports whether a value of type t can hold one of type target.
func contains(t, target reflect.Type, seen map[reflect.Type]bool) bool {
	if seen[t] {
		return t == target
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		return contains(t.Elem(), target, seen)
	case reflect.Struct:
		for field := range t.Fields() {
			if field.Tag.Get("json") != "-" && contains(field.Type, target, seen) {
				return true
			}
		}
	}
	return false
}

func properties(s *jsonschema.Schema) map[string]*jsonschema.Schema {
	all := map[string]*jsonschema.Schema{}
	if s.Properties != nil {
		for pair := s.Properties.Oldest(); pair != nil; pair = pair.Next() {
			all[pair.Key] = pair.Value
		}
	}
	return all
}

// Refuse gives a key that s does not allow a message of its own, in place of
// the nearest valid key. Call it from a JSONSchemaExtend method.
func Refuse(s *jsonschema.Schema, key string, code problem.Code, advice string) {
	refuse(s, key, refusedMember{Problem: problem.Problem{Code: code, Message: advice}})
}

// Synonym is Refuse for a key that authors write when they mean another, which it does not resemble.
func Synonym(s *jsonschema.Schema, written, meant string) {
	refuse(s, written, refusedMember{meant: meant})
}

type refusedMember struct {
	problem.Problem
	meant string
}

func refuse(s *jsonschema.Schema, key string, why refusedMember) {
	if s.Extras == nil {
		s.Extras = map[string]any{}
	}
	refused, _ := s.Extras[refusedKey].(map[string]refusedMember)
	if refused == nil {
		refused = map[string]refusedMember{}
		s.Extras[refusedKey] = refused
	}
	refused[key] = why
}
