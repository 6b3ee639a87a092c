package shape

import (
	"cmp"
	stdjson "encoding/json"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/invopop/jsonschema"

	"github.com/draftgate/draftgate/internal/base/problem"
)

// rule is a schema prepared for checking, joined with the Go type that it fills.
// It keeps no part of the schema, whose nodes are several times its size.
type rule struct {
	schemaType string
	kind       jsontext.Kind // of the values of that type, as cursor.peek gives it
	filling    filling
	required   []string
	// least and most bound a number, a string's length or an array's.
	least, most float64
	target      func() *rule // of a $ref
	branches    []*rule
	members     map[string]*member
	others      *rule // for members not named
	closed      bool  // members not named are refused
	refused     map[string]refusedMember
	items       *rule
	keys        *rule // nil if any key will do
	enum        []string
	pattern     *regexp.Regexp
}

type member struct {
	rule *rule
	// required is the member's bit among the object's required ones, or 0.
	required uint64
	// field is the index of its field in the struct, or nil.
	field []int
}

var (
	rules    sync.Map // reflect.Type → *rule
	patterns sync.Map // string → *regexp.Regexp

	kinds = map[string]jsontext.Kind{"object": '{', "array": '[', "string": '"', "number": '0', "integer": '0', "boolean": 't', "null": 'n'}
)

func ruleFor(t reflect.Type) *rule {
	cached, ok := rules.Load(t)
	if !ok {
		cached, _ = rules.LoadOrStore(t, newRule(inline(t), t))
	}
	return cached.(*rule)
}

// newRule prepares a schema, where nil allows any value. t is nil for a value that is only checked.
func newRule(s *jsonschema.Schema, t reflect.Type) *rule {
	s = cmp.Or(s, jsonschema.TrueSchema)
	r := &rule{schemaType: s.Type, kind: kinds[s.Type], filling: fillingOf(t, s.Type)}
	r.least = bound(s.Minimum, cmp.Or(s.MinLength, s.MinItems), math.Inf(-1))
	r.most = bound(s.Maximum, cmp.Or(s.MaxLength, s.MaxItems), math.Inf(1))
	if ref := s.Ref; ref != "" {
		r.target = sync.OnceValue(func() *rule { return ruleFor(referencedType(ref)) })
	}
	for _, branch := range s.AnyOf {
		r.branches = append(r.branches, newRule(branch, nil))
	}
	for _, choice := range s.Enum {
		r.enum = append(r.enum, fmt.Sprint(choice))
	}
	if s.Pattern != "" {
		compiled, ok := patterns.Load(s.Pattern)
		if !ok {
			compiled, _ = patterns.LoadOrStore(s.Pattern, regexp.MustCompile(s.Pattern))
		}
		r.pattern = compiled.(*regexp.Regexp)
	}
	switch {
	case r.kind == '{':
		r.addMembers(s, t)
	case r.kind == '[' && r.filling == direct:
		r.items = newRule(s.Items, pointee(t).Elem())
	case r.kind == '[':
		r.items = newRule(s.Items, nil)
	}
	return r
}

func (r *rule) addMembers(s *jsonschema.Schema, t reflect.Type) {
	var fields map[string]reflect.StructField
	var others reflect.Type
	switch r.filling {
	case direct:
		fields = jsonFields(pointee(t))
	case ordered:
		others = reflect.New(pointee(t)).Interface().(orderedMap).valueType()
	}
	r.members = map[string]*member{}
	for name, property := range properties(s) {
		m := &member{rule: newRule(property, fields[name].Type), field: fields[name].Index}
		if i := slices.Index(s.Required, name); i >= 0 {
			m.required = 1 << i
		}
		r.members[name] = m
	}
	r.required, r.closed = s.Required, s.AdditionalProperties == jsonschema.FalseSchema
	if !r.closed {
		r.others = newRule(s.AdditionalProperties, others)
	}
	if s.PropertyNames != nil {
		r.keys = newRule(s.PropertyNames, nil)
	}
	r.refused, _ = s.Extras[refusedKey].(map[string]refusedMember)
}

func bound(number stdjson.Number, count *uint64, unbounded float64) float64 {
	if n, err := number.Float64(); err == nil {
		return n
	}
	if count != nil {
		return float64(*count)
	}
	return unbounded
}

func (r *rule) allowsAny() bool { return r.schemaType == "" && r.target == nil && r.branches == nil }

// forKind returns the rule for a value of the given kind, or nil if r allows none.
func (r *rule) forKind(kind jsontext.Kind) *rule {
	switch {
	case r.kind == kind && kind != end || r.allowsAny():
		return r
	case r.target != nil:
		return r.target().forKind(kind)
	}
	for _, branch := range r.branches {
		if match := branch.forKind(kind); match != nil {
			return match
		}
	}
	return nil
}

// expected says what r allows, to end the sentence "give ...".
func (r *rule) expected() string {
	switch {
	case r.allowsAny():
		return "a value"
	case r.target != nil:
		return r.target().expected()
	case len(r.branches) > 0:
		var each []string
		for _, branch := range r.branches {
			each = append(each, branch.expected())
		}
		return strings.Join(each, " or ")
	case len(r.enum) > 0:
		return "one of " + problem.Choices(r.enum)
	case len(r.required) > 0:
		return "an object with " + strings.Join(r.required, ", ")
	case r.items != nil && !r.items.allowsAny():
		return "an array, each element " + r.items.expected()
	}
	return withArticle(r.schemaType)
}

func withArticle(typeName string) string {
	switch typeName {
	case "null":
		return typeName
	case "boolean":
		return "true or false"
	case "object", "array", "integer":
		return "an " + typeName
	}
	return "a " + typeName
}
