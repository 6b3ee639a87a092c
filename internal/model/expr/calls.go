package expr

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"cel.dev/cel-go/common/ast"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// foreignFunctions maps the names of other languages' functions to advice on what to write here.
var foreignFunctions = map[string]string{
	"includes": "contains(text, part), or value in list", "length": "size(x)", "count": "size(list)",
	"tolowercase": "lower(text)", "touppercase": "upper(text)", "tostring": "string(x)", "text": "string(x)",
	"number": "double(x)", "parseint": "int(x)", "parsefloat": "double(x)", "concat": "a + b",
	"isnull": "x == null", "ifnull": "coalesce(a, b)", "ispickval": `record.field == "value"`,
	"ischanged": "record.field != previous.field", "priorvalue": "previous.field", "isnew": "previous == null",
	"some": "list.exists(x, condition)", "every": "list.all(x, condition)", "datediff": "daysBetween(a, b)",
	"year": "date.getFullYear()", "month": "date.getMonth() + 1", "day": "date.getDate()",
	"and": "a && b", "or": "a || b", "not": "!a", "if": "condition ? a : b",
	"exists": "list.exists(x, condition)", "all": "list.all(x, condition)", "has": "has(record.field)",
	"map": "list.map(x, value)", "filter": "list.filter(x, condition)",
}

// function checks a call. Any function may be written as a method of its first argument.
func (c *checker) function(call ast.CallExpr) operand {
	name, sources := call.FunctionName(), call.Args()
	if name == "TODAY" || name == "NOW" {
		name = strings.ToLower(name)
	}
	if call.IsMemberFunction() && (call.Target().AsIdent() != "Math" || !c.inToken) {
		sources = append([]ast.Expr{call.Target()}, sources...)
	}
	fn := functions()[name]
	if fn == nil {
		c.fail("unknown function %s; %s", problem.Quote(name), functionAdvice(name))
		return operand{}
	}
	c.inContext = c.inContext || fn.readsClock
	args := c.values(sources)
	if len(args) < fn.required() || len(args) > len(fn.params) && !fn.variadic {
		c.fail("%s does not take %d arguments; write %s", name, len(args), fn.usage)
		return operand{}
	}
	before := len(c.problems)
	for i, arg := range args {
		c.checkArgument(name, fn, i, arg)
	}
	if len(c.problems) > before {
		return operand{Type: Type{Kind: fn.result}}
	}
	result := c.refine(name, args, Type{Kind: fn.result})
	if fn.usesField {
		args = append(args, operand{tree: c.code.constant(cmp.Or(args[0].Field, args[0].Element().Field, &metadata.Field{}))})
	}
	return operand{Type: result, tree: c.code.invoke(name, trees(args)...)}
}

func functionAdvice(name string) string {
	if instead, ok := foreignFunctions[strings.ToLower(name)]; ok {
		return "write " + instead
	}
	return problem.Suggest(name, maps.Keys(functions()))
}

func (c *checker) checkArgument(name string, fn *function, i int, arg operand) {
	want := Type{Kind: fn.param(i)}
	switch {
	case name == "date" || name == "datetime" || name == "timestamp":
		arg.Field = nil // these exist to read dates out of text
	case want.Kind == KindText && i == 0 && name == "contains" && arg.Kind == KindList:
		c.fail("%s is a list, not text; write value in %[1]s", c.spell(arg))
		return
	}
	if !arg.Fits(want) {
		c.fail("%s is %s where %s needs %s; write %s", c.spell(arg), arg.Type, name, want, fn.usage)
		return
	}
	c.checkLiterals(arg, want)
	if need := narrowerNeed(name, i, arg); need != "" {
		c.fail("%s is %s where %s needs %s; write %s", c.spell(arg), arg.Type, name, need, fn.usage)
	}
}

// narrowerNeed catches an argument that has the right type but is certain to fail, and says what the function needs
// instead. It returns "" if the argument may work.
func narrowerNeed(name string, i int, arg operand) (need string) {
	text, isLiteral := arg.literal.(string)
	isFreeText := arg.Kind == KindText && arg.Target == ""
	fits := true
	switch isGetter := strings.HasPrefix(name, "get"); {
	case arg.Kind.isOpen():
	case isGetter && i == 1:
		_, err := timeZone(text)
		need, fits = `a time zone such as "Europe/Berlin" or "+02:00"`, isFreeText && (!isLiteral || err == nil)
	case isGetter:
		_, isClock := parseClock(text)
		need, fits = "a date, a time or a duration", arg.Kind > KindText && arg.Kind < KindList || isFreeText && (!isLiteral || isClock || isMoment(text))
	case name == "int" || name == "double":
		need, fits = "a number, or text made of digits", arg.Kind != KindBool && arg.Kind != KindTime && arg.Kind != KindDuration && arg.Target == ""
	case name == "bool":
		_, err := strconv.ParseBool(text)
		need, fits = `true or false, also as text or as 1 or 0`, arg.Kind < KindText || isFreeText && (!isLiteral || err == nil)
	case name == "duration":
		need, fits = `text such as "36h30m"`, isFreeText
	case strings.HasPrefix(name, "format") && i == 1 && isLiteral:
		need, fits = formatNeed(name, text)
	case name == "formatTime" && i == 0:
		need, fits = "a time, or a date and time", arg.Kind == KindTime || arg.Kind == KindDateTime || isFreeText && arg.Field == nil
	case name == "sum":
		need, fits = "a list of numbers", arg.Element().Fits(Number)
	}
	if fits {
		return ""
	}
	return need
}

// refine makes the checks that a function's signature cannot express, and returns the type of its result.
func (c *checker) refine(name string, args []operand, result Type) Type {
	switch name {
	case "coalesce", "orValue", "value", "dyn":
		return c.common(name, args)
	case "min", "max":
		if result = c.common(name, args); result.Kind == KindBool || result.Kind >= KindList {
			c.fail("%s cannot order values such as %s; give it numbers, text, dates or times, or one list of them", name, result)
			return Any
		}
	case "addDays", "addMonths":
		if args[0].Kind.isDated() {
			return Type{Kind: args[0].Kind}
		}
	case "split":
		return ListOf(Text)
	case "size", "len":
		if x := args[0]; !x.Kind.isOpen() && !x.Kind.isTextual() && x.Kind != KindList && x.Kind != KindMap {
			c.fail("%s is %s, which has no size; pass text or a list", c.spell(x), x.Type)
		}
	case "int", "double":
		if text, ok := args[0].literal.(string); ok && !isNumeric(text) || args[0].Kind >= KindList {
			c.fail("%s is not a number; pass a number, or text made of digits", c.spell(args[0]))
		}
	case "duration":
		if text, ok := args[0].literal.(string); ok {
			if _, err := time.ParseDuration(text); err != nil {
				c.fail(`%s is not a duration; write hours, minutes and seconds, as in "36h30m", and add days with addDays(date, n)`, problem.Quote(text))
			}
		}
	case "matches":
		if text, ok := args[1].literal.(string); ok {
			compiled, err := regexp.Compile(text)
			if err != nil {
				c.fail("%s is not a regular expression (%s); use RE2 syntax, which has no lookahead or backreferences", problem.Quote(text), problem.Shorten(err.Error(), 160))
			}
			args[1].tree = c.code.constant(compiled)
		}
	}
	return result
}

// common is the type of a function that returns one of its arguments.
func (c *checker) common(name string, args []operand) Type {
	result := args[0].Type
	if len(args) == 1 && (name == "min" || name == "max") {
		c.expect(args[0], List)
		return result.Element()
	}
	for _, arg := range args[1:] {
		either, ok := union(operand{Type: result}, arg)
		if !ok {
			c.fail("%s is %s but %s is %s; give %s values of one kind", c.spell(args[0]), result, c.spell(arg), arg.Type, name)
		}
		if arg.literal != nil && result.Kind.isDated() {
			if text, _ := arg.literal.(string); isMoment(text) {
				continue
			}
		}
		result = either
	}
	if name == "dyn" {
		return Any
	}
	return result
}

// Functions lists how each function is written, sorted by name.
func Functions() []string {
	usages := make([]string, 0, len(functions()))
	for _, name := range FunctionNames() {
		usages = append(usages, functions()[name].usage)
	}
	return usages
}

// FunctionNames lists the functions' names in order.
func FunctionNames() []string { return slices.Sorted(maps.Keys(functions())) }
