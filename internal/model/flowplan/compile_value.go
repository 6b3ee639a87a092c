package flowplan

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/shopspring/decimal"
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// valueCompiler compiles conditions and values, and checks that each fits the place where it is used.
type valueCompiler struct {
	scope
	// start is the flow's start node.
	start *node
	// triggerTerms are the terms of the trigger's condition. They are nil if it reads a variable.
	triggerTerms expr.Terms
	// secrets gathers the names of the secrets that the current http node reads.
	secrets []string
}

// condition compiles CEL that must give true or false.
func (c *valueCompiler) condition(e *metadata.Expression, at problem.Path) guard {
	if e == nil || c.HasUndecodedKey(at) {
		return guard{}
	}
	if e.Dialect != "" && e.Dialect != "cel" {
		c.Errorf(at.Key("dialect"), `a condition is CEL; use the dialect "cel"`)
		return guard{}
	}
	c.inCondition = true
	program := c.expression(e.Source, expr.Bool, at)
	c.inCondition = false
	if program == nil {
		return guard{}
	}
	return guard{Program: program, terms: c.checkLogic(program, at)}
}

func (c *valueCompiler) expression(source string, want expr.Type, at problem.Path) *expr.Program {
	if c.Full() {
		return nil
	}
	program, problems := expr.Compile(source, &c.exprScope, want)
	c.Report(at, problems)
	c.checkReads(source, at)
	return program
}

// value compiles JSON that may hold templates and expressions. It is nil for null or no JSON.
func (c *valueCompiler) value(raw []byte, at problem.Path) *Value {
	return c.valueOf(raw, expr.Any, at)
}

// valueOf is like value, but an expression must give the type want.
func (c *valueCompiler) valueOf(raw []byte, want expr.Type, at problem.Path) *Value {
	if len(raw) == 0 {
		return nil
	}
	return c.json(gjson.ParseBytes(raw), want, at)
}

func (c *valueCompiler) json(j gjson.Result, want expr.Type, at problem.Path) *Value {
	switch {
	case j.Type == gjson.Null:
		return nil
	case j.Type == gjson.String:
		return c.text(j.Str, at)
	case j.Type == gjson.Number:
		number, err := decimal.NewFromString(j.Raw)
		return &Value{typ: expr.Number, source: j.Raw, constant: number, invalid: err != nil}
	case j.IsBool():
		return &Value{typ: expr.Bool, source: j.Raw, constant: j.Bool()}
	case j.IsArray():
		return c.array(j, want.Element(), at)
	}
	switch dialect := j.Get("dialect").Str; {
	case dialect == "cel":
		source := j.Get("source").Str
		program := c.expression(source, want, at)
		if program == nil {
			return &Value{invalid: true}
		}
		return &Value{typ: program.Type(), source: source, program: program}
	case dialect == "template" && j.Get("source").Exists():
		c.Errorf(at, `a template needs no envelope in a flow; write the text itself, as in "Hello {record.name}"`)
		return &Value{invalid: true}
	}
	return c.object(j, at)
}

func (c *valueCompiler) array(j gjson.Result, want expr.Type, at problem.Path) *Value {
	v := &Value{source: j.Raw}
	constants, element := []any{}, expr.Null
	j.ForEach(func(_, item gjson.Result) bool {
		compiled := c.json(item, want, at.Index(len(v.list)))
		v.list = append(v.list, compiled)
		element, _ = expr.Union(element, compiled.valueType())
		if constant, ok := compiled.Constant(); ok {
			constants = append(constants, constant)
		}
		return true
	})
	if v.typ = expr.List; element.Kind != expr.KindNull {
		v.typ = expr.ListOf(element)
	}
	if len(constants) == len(v.list) {
		v.list, v.constant = nil, constants
	}
	return v
}

func (c *valueCompiler) object(j gjson.Result, at problem.Path) *Value {
	v := &Value{typ: expr.Map, source: j.Raw}
	j.ForEach(func(key, member gjson.Result) bool {
		v.members = append(v.members, Member{key.Str, c.json(member, expr.Any, at.Key(key.Str))})
		return true
	})
	types, isConstant := make(map[string]expr.Type, len(v.members)), true
	for _, member := range v.members {
		if types[member.Name] = expr.Any; member.Value != nil {
			types[member.Name] = member.Value.typ
		}
		_, ok := member.Value.Constant()
		isConstant = isConstant && ok
	}
	if len(types) > 0 {
		v.typ = expr.StructOf(types)
	}
	if isConstant {
		v.constant, _ = EvalMembers(v.members, nil) // constants need no environment, and cannot fail
		v.members = nil
	}
	return v
}

var (
	unclosedToken = pattern(`(\{(?:record|previous|\$\w+)\.[\w.]*\w)(?:$|[^\w.}][^{}]*(?:$|\{))`)
	dayMacro      = pattern(`^\{(\d{1,5})_days?_(ago|from_now)\}$`)
)

// text compiles a string that may hold tokens.
func (c *valueCompiler) text(source string, at problem.Path) *Value {
	if strings.Count(source, "{") > strings.Count(source, "}") {
		if match := unclosedToken().FindStringSubmatch(source); match != nil {
			c.Errorf(at, "the token %s has no closing brace; write %[1]s}", problem.Shorten(match[1], 120))
			return &Value{invalid: true}
		}
	}
	if !expr.HasToken(source) {
		return &Value{typ: expr.Text, source: source, constant: source}
	}
	if c.Full() {
		return &Value{invalid: true}
	}
	template, problems := expr.CompileTemplate(source, &c.exprScope)
	if len(problems) > 0 {
		if match := dayMacro().FindStringSubmatch(source); match != nil {
			sign := map[string]string{"ago": "-", "from_now": "+"}[match[2]]
			problems[0].Message = match[0] + " is a macro, which only a filter takes; write {TODAY() " + sign + " " + match[1] + "}"
		}
	}
	c.Report(at, problems)
	c.checkReads(source, at)
	if template == nil {
		return &Value{invalid: true}
	}
	parts := template.Parts()
	for i, part := range parts {
		if name := part.Secret(); name != "" {
			c.secrets = append(c.secrets, c.secretName(name, at))
		}
		if i > 0 && part.IsToken && strings.HasSuffix(parts[i-1].Text, "$") && part.Type.Kind != expr.KindNumber && part.Type.Kind != expr.KindAny {
			c.Warnf(at, "the $ before {%s} stays in the text; if it is meant as part of the token, remove it", problem.Shorten(part.Text, 120))
		}
	}
	return &Value{typ: template.Type(), source: source, template: template}
}

// dataValue is like valueOf, for a value that is stored or passed on rather than shown. It also refuses text such
// as "record.name", whose author has surely forgotten the braces.
func (c *valueCompiler) dataValue(raw []byte, want expr.Type, at problem.Path) *Value {
	v := c.valueOf(raw, want, at)
	if c.forgetsBraces(v.constantText(), at) {
		return &Value{invalid: true}
	}
	return v
}

var tokenLike = pattern(`^(\$?[A-Za-z_]\w*)(?:\.(\w+))?(?:\.\w+)*( [-+*/] [\w.]+)*$`)

// forgetsBraces reports an error, and returns true, if text looks like a token without its braces.
func (c *valueCompiler) forgetsBraces(text string, at problem.Path) bool {
	forgets := c.readsLikeToken(text)
	if forgets {
		c.Errorf(at, "%s is taken as text; to use the value write %s", problem.Quote(text), problem.Quote("{"+text+"}"))
	}
	return forgets
}

func (c *valueCompiler) readsLikeToken(text string) bool {
	if strings.HasPrefix(text, "NOW()") || strings.HasPrefix(text, "TODAY()") {
		return true
	}
	end := strings.IndexAny(text, ". ")
	if end < 0 {
		return false
	}
	m, known := c.resolve(text[:end])
	if !known {
		return false
	}
	match := tokenLike().FindStringSubmatch(text)
	if match == nil {
		return false
	}
	_, isMember := m.Members[match[2]]
	isField := m.Object != nil && m.Object.Field(match[2]) != nil
	isSum := match[3] != "" && m.Kind == expr.KindNumber
	return isMember || isField || isSum || text == "record.id"
}

// message compiles a value that is shown as text.
func (c *valueCompiler) message(raw []byte, at problem.Path) *Value {
	v := c.value(raw, at)
	if kind := jsontext.Value(raw).Kind(); (kind == '{' || kind == '[') && v.program == nil && !v.invalid {
		c.Errorf(at, `%s is not allowed here; give text, as in "Hello {record.name}"`, v.typ)
	}
	return v
}
