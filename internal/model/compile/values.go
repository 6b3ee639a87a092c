package compile

import (
	"iter"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// literal returns the value of JSON that a definition holds: nil if there is none.
func literal(raw []byte) any {
	if len(raw) == 0 {
		return nil
	}
	v, _ := value.Decode(raw) // decoding the definition has proved it valid
	return v
}

// members returns the members of a JSON object that a definition holds.
func members(object shape.Object) shape.Map[jsontext.Value] {
	if all, _ := shape.Decode[shape.Map[jsontext.Value]](object, ""); all != nil {
		return *all
	}
	return shape.Map[jsontext.Value]{}
}

// value compiles what a definition gives as a field's value: a literal, or {"dialect": "cel", "source": ...}.
func (c *Context) value(at problem.Path, field *metadata.Field, v any, scope *expr.Scope) *Value {
	if e, ok := metadata.Envelope(v); ok {
		return &Value{Field: field, Program: c.expression(at, e, scope, expr.FieldType(field))}
	}
	if c.Full() {
		return &Value{Field: field}
	}
	stored, err := field.NormalizeConstant(v)
	if parts, ok := v.(map[string]any); ok && err == nil {
		c.KnownParts(at, field, maps.Keys(parts))
	}
	const advice = `a string is a literal here; to have it computed, write {"dialect": "cel", "source": %s}`
	switch source := meantAsCEL(field, v); {
	case source != "" && (err != nil || field.Kind() == metadata.KindReference):
		c.Errorf(at, advice, problem.Quote(source))
	case err != nil:
		c.Errorf(at, "%v", err)
	case source != "" && field.Kind() == metadata.KindText:
		c.Warnf(at, advice, problem.Quote(source))
	}
	if _, isDay := metadata.ParseDay(v); isDay && err == nil && field.Kind().Base() == metadata.KindDateTime {
		stored = v // the day's first instant depends on the time zone, which is not known yet
	}
	return &Value{Field: field, Literal: stored}
}

// KnownParts warns of each name that is not a part of an address or a location field.
func (c *Context) KnownParts(at problem.Path, field *metadata.Field, names iter.Seq[string]) {
	known := expr.FieldType(field).Members
	if known == nil {
		return
	}
	for _, name := range slices.Sorted(names) {
		if _, ok := known[name]; !ok && len(c.Warnings) <= maxFindings {
			c.Warnf(at.Key(name), "%s has no part %s, so it is stored but cannot be read in an expression; %s", field.Name, problem.Quote(name), problem.Suggest(name, maps.Keys(known)))
		}
	}
}

// celSpellings maps what flows and filters write for the time and the user, in lower case and without braces, to CEL.
var celSpellings = map[string]string{
	"now()": "now()", "now": "now()", "today()": "today()", "today": "today()",
	"current_user": "current_user.id", "current_user_id": "current_user.id", "$user.id": "current_user.id",
}

var (
	memberRead = regexp.MustCompile(`^(record|current_user)\.\w+$`)
	call       = regexp.MustCompile(`^\w+\(.*\)$`)
)

// meantAsCEL returns the expression that a literal for a field was probably meant as, or "".
func meantAsCEL(field *metadata.Field, v any) string {
	text, _ := v.(string)
	bare, isFree := strings.Trim(text, "{}"), field.Kind() == metadata.KindText
	switch source := celSpellings[strings.ToLower(bare)]; {
	case field.Kind() == metadata.KindOption && bare == text:
	case source != "" && (bare != text || !isFree):
		return source
	case memberRead.MatchString(bare), !isFree && call.MatchString(bare):
		return bare
	}
	return ""
}

// defaultValue compiles a default, which may also be "NOW()" or "current_user".
// It returns nil if there is none.
func (c *Context) defaultValue(at problem.Path, field *metadata.Field, raw []byte, object *metadata.Object) *Value {
	v, source := literal(raw), ""
	switch {
	case v == nil:
		return nil
	case field.Kind() == metadata.KindOption:
	case v == "NOW()" && field.Kind().Base() == metadata.KindTime:
		source = "string(now()).substring(11, 19)"
	case v == "NOW()":
		source = "now()"
	case v == "current_user" && field.IsList():
		source = "[current_user.id]"
	case v == "current_user":
		source = "current_user.id"
	}
	if source != "" {
		v = map[string]any{"dialect": "cel", "source": source}
	}
	return c.value(at, field, v, expr.FormulaScope(c, object))
}

// writable returns the field at a path if a user can write to it, and reports it otherwise.
func (c *Context) writable(at problem.Path, object *metadata.Object, name string) *metadata.Field {
	field := c.NeedField(at, object, name)
	switch {
	case field == nil:
	case field.IsServerSet():
		c.Errorf(at, "%s is set by the server and cannot be written; leave it out", field.Name)
	case field.Readonly:
		c.Errorf(at, "%s is read-only, so a user's write to it is refused; leave it out, or write it from a flow with runAs system", field.Name)
	default:
		return field
	}
	return nil
}

// fieldValues compiles values that are written on a user's behalf.
func (c *Context) fieldValues(at problem.Path, written shape.Object, object *metadata.Object) []*Value {
	var values []*Value
	for name, raw := range members(written).All() {
		if field := c.writable(at.Key(name), object, name); field != nil {
			values = append(values, c.value(at.Key(name), field, literal(raw), expr.FormulaScope(c, object)))
		}
	}
	return values
}

// patch compiles values that update a stored record. They must not clear a required field.
func (c *Context) patch(at problem.Path, patch shape.Object, object *metadata.Object) []*Value {
	for name, raw := range members(patch).All() {
		if object != nil && object.Field(name) != nil && object.Field(name).IsRequired() && isBlank(literal(raw)) {
			c.Errorf(at.Key(name), "%s is required and cannot be cleared; give a value, or leave it out", name)
		}
	}
	values := c.fieldValues(at, patch, object)
	for _, v := range values {
		if state, ok := v.Literal.(string); ok {
			c.CanMoveTo(at.Key(v.Field.Name), object, v.Field, state, nil)
		}
	}
	return values
}
