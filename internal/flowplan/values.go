package flowplan

import (
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/shopspring/decimal"
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/expr"
	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/problem"
)

// condition compiles CEL that must give true or false.
func (c *compiler) condition(e *metadata.Expression, at problem.Path) *expr.Program {
	if e == nil {
		return nil
	}
	if e.Dialect != "" && e.Dialect != "cel" {
		c.Errorf(at.Key("dialect"), `a condition is CEL; use the dialect "cel"`)
		return nil
	}
	c.inCondition = true
	program := c.expression(e.Source, expr.Bool, at)
	c.inCondition = false
	if program != nil {
		c.CheckLogic(at, e.Source, c.terms(e.Source))
	}
	return program
}

func (c *compiler) expression(source string, want expr.Type, at problem.Path) *expr.Program {
	if c.Full() {
		return nil
	}
	program, problems := expr.Compile(source, &c.scope, want)
	c.Report(at, problems)
	c.checkReads(source, at)
	return program
}

// value compiles JSON that may hold templates and expressions. It is nil for null or no JSON.
func (c *compiler) value(raw []byte, at problem.Path) *Value { return c.valueOf(raw, expr.Any, at) }

// valueOf is value where an expression must give the type want.
func (c *compiler) valueOf(raw []byte, want expr.Type, at problem.Path) *Value {
	if len(raw) == 0 {
		return nil
	}
	return c.json(gjson.ParseBytes(raw), want, at)
}

func (c *compiler) json(j gjson.Result, want expr.Type, at problem.Path) *Value {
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

func (c *compiler) array(j gjson.Result, want expr.Type, at problem.Path) *Value {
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

func (c *compiler) object(j gjson.Result, at problem.Path) *Value {
	v := &Value{source: j.Raw}
	constants, types := map[string]any{}, map[string]expr.Type{}
	j.ForEach(func(key, member gjson.Result) bool {
		compiled := c.json(member, expr.Any, at.Key(key.Str))
		v.members = append(v.members, Member{key.Str, compiled})
		if types[key.Str] = expr.Any; compiled != nil {
			types[key.Str] = compiled.typ
		}
		if constant, ok := compiled.Constant(); ok {
			constants[key.Str] = constant
		}
		return true
	})
	if v.typ = expr.Map; len(types) > 0 {
		v.typ = expr.StructOf(types)
	}
	if len(constants) == len(v.members) {
		v.members, v.constant = nil, constants
	}
	return v
}

var (
	unclosedToken = pattern(`(\{(?:record|previous|\$\w+)\.[\w.]*\w)(?:$|[^\w.}][^{}]*(?:$|\{))`)
	dayMacro      = pattern(`^\{(\d{1,5})_days?_(ago|from_now)\}$`)
)

// text compiles a string that may hold tokens.
func (c *compiler) text(source string, at problem.Path) *Value {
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
	template, problems := expr.CompileTemplate(source, &c.scope)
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

// data is valueOf for a value that is passed on, not shown, and so is hardly meant to read "record.name".
func (c *compiler) data(raw []byte, want expr.Type, at problem.Path) *Value {
	v := c.valueOf(raw, want, at)
	if c.forgetsBraces(v.constantText(), at) {
		return &Value{invalid: true}
	}
	return v
}

var tokenLike = pattern(`^(\$?[A-Za-z_]\w*)(?:\.(\w+))?(?:\.\w+)*( [-+*/] [\w.]+)*$`)

// forgetsBraces reports text that names a member of a variable, or computes with one, as a token would.
func (c *compiler) forgetsBraces(text string, at problem.Path) bool {
	forgets := c.readsLikeToken(text)
	if forgets {
		c.Errorf(at, "%s is taken as text; to use the value write %s", problem.Quote(text), problem.Quote("{"+text+"}"))
	}
	return forgets
}

func (c *compiler) readsLikeToken(text string) bool {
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
func (c *compiler) message(raw []byte, at problem.Path) *Value {
	v := c.value(raw, at)
	if kind := jsontext.Value(raw).Kind(); (kind == '{' || kind == '[') && v.program == nil && !v.invalid {
		c.Errorf(at, `%s is not allowed here; give text, as in "Hello {record.name}"`, v.typ)
	}
	return v
}

var (
	looksComputed = pattern(`^[\s()\d.]*[-+*/][-+*/\s()\d.]*$`)
	dateLiteral   = pattern(`^[\dT:.Z+-]*$`)
)

// literalsMatch reports whether all the text between a template's tokens matches a pattern.
func (v *Value) literalsMatch(pattern *regexp.Regexp) bool {
	return !slices.ContainsFunc(v.template.Parts(), func(p expr.Part) bool { return !p.IsToken && !pattern.MatchString(p.Text) })
}

// expect reports a value that cannot be of the type want. what names where it goes.
func (c *compiler) expect(v *Value, want expr.Type, at problem.Path, what string) bool {
	if v == nil || v.invalid {
		return true
	}
	fits := v.typ.Fits(want)
	if v.isMixed() && (want.Kind == expr.KindDate || want.Kind == expr.KindDateTime) {
		fits = v.literalsMatch(dateLiteral())
	}
	if fits {
		return true
	}
	inner := problem.Shorten(strings.Trim(v.source, "{}"), 120)
	lone := v.template != nil && v.template.IsLone()
	advice := "give " + want.String()
	switch {
	case v.isMixed() && v.literalsMatch(looksComputed()):
		advice = "to compute, put it all in one token: {" + problem.Shorten(strings.NewReplacer("{", "", "}", "").Replace(v.source), 120) + "}"
	case lone && v.typ.Kind == expr.KindRecord && want.Kind == expr.KindText:
		advice = "name one of its fields, as in {" + inner + ".id}"
	case lone && want.Kind == expr.KindText && want.Target == "" && v.typ.Kind < expr.KindList && (want.Field == nil || len(want.Field.Options) == 0):
		advice = "write {string(" + inner + ")}"
	case want.Kind == expr.KindList && v.typ.Fits(want.Element()):
		advice = "put it in square brackets"
	}
	c.Errorf(at, "%s is %s, but %s takes %s; %s", problem.Quote(v.source), v.typ, what, want, advice)
	return false
}

// fieldValue compiles a value that is written to a field. The field may be nil if it is unknown.
func (c *compiler) fieldValue(field *metadata.Field, raw []byte, at problem.Path) *Value {
	if field == nil {
		return c.value(raw, at)
	}
	want := expr.FieldType(field)
	v := c.data(raw, want, at)
	if constant, ok := v.Constant(); ok {
		if text, _ := constant.(string); field.Target() != "" && (text == "current_user" || strings.ContainsAny(strings.TrimSpace(text), " @")) {
			c.Errorf(at, "%s is not the id of a record of %s; use a token such as {$User.Id}, or find the record with get_record", problem.Quote(text), field.Target())
		} else {
			c.normalize(field, constant, at)
		}
		return v
	}
	if kind := v.typ.Kind; v.template != nil && field.Kind() == metadata.KindText && !field.IsList() && (kind == expr.KindNumber || kind == expr.KindBool || kind == expr.KindAny) {
		v.asText = true
		return v
	}
	if v.list == nil || !field.IsList() {
		if c.expect(v, want, at, "the field "+field.Name) {
			c.checkOptions(v, field, at)
		}
		return v
	}
	for i, element := range v.list {
		if constant, ok := element.Constant(); ok {
			c.normalize(field, []any{constant}, at.Index(i))
		} else {
			c.expect(element, want.Element(), at.Index(i), "each element of "+field.Name)
		}
	}
	return v
}

func (c *compiler) normalize(field *metadata.Field, constant any, at problem.Path) {
	if _, err := field.Normalize(constant); err != nil {
		c.Errorf(at, "%s", err)
	}
}

// checkOptions compares the options of a field that is copied with those of its target.
func (c *compiler) checkOptions(v *Value, target *metadata.Field, at problem.Path) {
	source := v.typ.Field
	const maxPairs = 10_000
	if source == nil || source == target || len(source.Options) == 0 || len(target.Options) == 0 || len(source.Options)*len(target.Options) > maxPairs {
		return
	}
	var lacking []string
	for option := range source.OptionValues() {
		if target.Option(option) == nil {
			lacking = append(lacking, option)
		}
	}
	report := c.Warnf
	if len(lacking) == len(source.Options) {
		report = c.Errorf
	}
	if len(lacking) > 0 {
		report(at, "%s may be %s, which the field %s does not take; map it to one of %s with a CEL envelope or a decision",
			problem.Quote(v.source), problem.Choices(lacking), target.Name, problem.Choices(slices.Collect(target.OptionValues())))
	}
}
