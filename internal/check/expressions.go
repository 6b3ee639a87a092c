package check

import (
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/expr"
	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/problem"
	"github.com/draftgate/draftgate/internal/shape"
	"github.com/draftgate/draftgate/internal/value"
)

// expression compiles the CEL at a path. It returns nil if none is written or it has mistakes.
func (c *Context) expression(at problem.Path, e metadata.Expression, scope *expr.Scope, want expr.Type) *expr.Program {
	if !c.isCEL(at, e) {
		return nil
	}
	program, problems := expr.Compile(e.Source, scope, want)
	c.Report(at, problems)
	if program != nil {
		c.positionsNamedIn(at, e.Source)
		// A plain false switches a rule or a button off on purpose.
		if want.Kind == expr.KindBool && !strings.Contains(e.Source, "false") {
			c.CheckLogic(at, e.Source, expr.TermsOf(e.Source, nil))
		}
		for _, far := range program.Followed() {
			if far.IsMasked() {
				c.Errorf(at, "%s.%s is a %s, which cannot be read through a lookup; do not read it here", far.Object, far.Name, far.Type)
				return nil
			}
		}
	}
	return program
}

// CheckLogic reports a condition, split into terms, that does not depend on what it tests.
func (c *Context) CheckLogic(at problem.Path, source string, terms expr.Terms) {
	if terms.Contradict() {
		c.Errorf(at, "%s can never hold; join alternatives with ||, and name the value before a change as previous.<field>", problem.Quote(source))
	} else if name := expr.ExcludesNothing(source); name != "" {
		c.Errorf(at, "%s always differs from one of two values, so that test always holds; to exclude both, join the two != with &&", name)
	}
}

// isCEL reports whether there is CEL to compile, and reports another dialect.
func (c *Context) isCEL(at problem.Path, e metadata.Expression) bool {
	if e.IsZero() || c.Full() || c.HasUndecodedKey(at) {
		return false
	}
	if e.Dialect != "" && e.Dialect != "cel" {
		c.Errorf(at.Key("dialect"), `the dialect %s cannot be used here; write CEL, with "dialect": "cel"`, problem.Quote(e.Dialect))
		return false
	}
	return true
}

var positionTest = regexp.MustCompile(`['"]([\w.-]+)['"]\s+in\s+(?:current_user|user|ctx\.user|os\.user)\.positions\b`)

// positionsNamedIn checks the positions for which an expression tests the user.
func (c *Context) positionsNamedIn(at problem.Path, source string) {
	for _, match := range positionTest.FindAllStringSubmatch(source, -1) {
		Need[metadata.Position](c, at, metadata.TypePosition, match[1])
	}
}

// predicate compiles a condition over record and current_user, such as a visibleWhen.
func (c *Context) predicate(at problem.Path, e metadata.Expression, object *metadata.Object) *expr.Program {
	if e.IsZero() {
		return nil
	}
	return c.expression(at, e, expr.FormulaScope(c, object), expr.Bool)
}

// literal returns the value of JSON that a definition holds: nil if there is none.
func literal(raw []byte) any {
	v, _ := value.Decode(raw) // decoding the definition has proved it valid, or left it empty
	return v
}

// members returns the members of a JSON object that a definition holds.
func members(object shape.Object) shape.Map[jsontext.Value] {
	if all, _ := shape.Decode[shape.Map[jsontext.Value]](object, ""); all != nil {
		return *all
	}
	return shape.Map[jsontext.Value]{}
}

// value compiles what a definition gives as a field's value: an envelope, or a literal.
func (c *Context) value(at problem.Path, field *metadata.Field, v any, scope *expr.Scope) *Value {
	if e, ok := metadata.Envelope(v); ok {
		return &Value{Field: field, Program: c.expression(at, e, scope, expr.FieldType(field))}
	}
	if c.Full() {
		return &Value{Field: field}
	}
	stored, err := field.Normalize(v)
	if err != nil {
		c.Errorf(at, "%v", err)
	}
	return &Value{Field: field, Literal: stored}
}

// defaultValue is value for a default, which also knows "NOW()" and
// "current_user". It returns nil if there is none.
func (c *Context) defaultValue(at problem.Path, field *metadata.Field, raw []byte, object *metadata.Object) *Value {
	v := literal(raw)
	if v == nil {
		return nil
	}
	source := ""
	switch kind := field.Kind(); {
	case kind == metadata.KindOption:
	case v == "NOW()":
		source = "now()"
	case v == "current_user" && field.IsList():
		source = "[current_user.id]"
	case v == "current_user":
		source = "current_user.id"
	case v == "TODAY()" || v == "today()" || v == "now()" || v == "{today}" || v == "today":
		if kind == metadata.KindDate || kind == metadata.KindDateTime {
			c.Errorf(at, `a string is a literal here; write "NOW()", or {"dialect": "cel", "source": "today()"}`)
			return nil
		}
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

// patch compiles field values that are written on a user's behalf.
func (c *Context) patch(at problem.Path, patch shape.Object, object *metadata.Object) []*Value {
	var values []*Value
	for name, raw := range members(patch).All() {
		if field := c.writable(at.Key(name), object, name); field != nil {
			values = append(values, c.value(at.Key(name), field, literal(raw), expr.FormulaScope(c, object)))
		}
	}
	return values
}
