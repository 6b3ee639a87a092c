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

	"github.com/draftgate/draftgate/internal/problem"
)

// rule is a schema prepared for checking. A nil rule allows any value. It keeps
// no part of the schema, whose nodes are several times its size.
type rule struct {
	kind     string // the schema's type
	required []string
	// least and most bound a number, a string's length or an array's.
	least, most float64
	target      func() *rule // of a $ref
	branches    []*rule
	members     map[string]member
	others      *rule // for members not named
	closed      bool  // members not named are refused
	refused     map[string]refusedMember
	items       *rule
	keys        *rule
	enum        []string
	pattern     *regexp.Regexp
}

type member struct {
	rule *rule
	// required is the member's bit among the object's required ones, or 0.
	required uint64
}

var (
	rules    sync.Map // reflect.Type → *rule
	patterns sync.Map // string → *regexp.Regexp
)

func ruleFor(t reflect.Type) *rule {
	cached, ok := rules.Load(t)
	if !ok {
		cached, _ = rules.LoadOrStore(t, newRule(inline(t)))
	}
	return cached.(*rule)
}

func newRule(s *jsonschema.Schema) *rule {
	if s == nil || s.Ref == "" && s.Type == "" && len(s.AnyOf) == 0 {
		return nil
	}
	r := &rule{kind: s.Type, required: s.Required, closed: s.AdditionalProperties == jsonschema.FalseSchema}
	r.least = bound(s.Minimum, cmp.Or(s.MinLength, s.MinItems), math.Inf(-1))
	r.most = bound(s.Maximum, cmp.Or(s.MaxLength, s.MaxItems), math.Inf(1))
	if ref := s.Ref; ref != "" {
		r.target = sync.OnceValue(func() *rule { return ruleFor(referencedType(ref)) })
	}
	for _, branch := range s.AnyOf {
		r.branches = append(r.branches, newRule(branch))
	}
	if s.Properties != nil {
		r.members = map[string]member{}
	}
	for name, property := range properties(s) {
		m := member{rule: newRule(property)}
		if i := slices.Index(s.Required, name); i >= 0 {
			m.required = 1 << i
		}
		r.members[name] = m
	}
	r.others, r.items, r.keys = newRule(s.AdditionalProperties), newRule(s.Items), newRule(s.PropertyNames)
	r.refused, _ = s.Extras[refusedKey].(map[string]refusedMember)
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
	return r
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

// forKind returns the rule for a value of the given kind; ok is false if r allows none.
func (r *rule) forKind(kind jsontext.Kind) (match *rule, ok bool) {
	switch {
	case r == nil:
		return nil, true
	case r.target != nil:
		return r.target().forKind(kind)
	case len(r.branches) > 0:
		for _, branch := range r.branches {
			if match, ok := branch.forKind(kind); ok {
				return match, true
			}
		}
		return nil, false
	}
	name := typeName(kind)
	return r, r.kind == name || r.kind == "integer" && name == "number"
}

func typeName(kind jsontext.Kind) string {
	switch kind {
	case '{':
		return "object"
	case '[':
		return "array"
	case '"':
		return "string"
	case '0':
		return "number"
	case 't', 'f':
		return "boolean"
	}
	return "null"
}

// expected says what r allows, to end the sentence "give ...".
func (r *rule) expected() string {
	switch {
	case r == nil:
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
	case r.items != nil:
		return "an array, each element " + r.items.expected()
	}
	return withArticle(r.kind)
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
