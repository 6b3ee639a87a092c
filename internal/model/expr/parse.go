package expr

import (
	"regexp"
	"strings"
	"sync"

	"cel.dev/cel-go/common"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/runes"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/parser"
	"github.com/shopspring/decimal"

	"github.com/draftgate/draftgate/internal/base/problem"
)

const (
	// MaxBytes is the length of the longest expression.
	MaxBytes = 16 << 10
	maxDepth = 200
	// dollar stands for the $ of names such as $error, which CEL does not allow.
	dollar = "_S_"
)

var celParser = sync.OnceValue(func() *parser.Parser {
	p, err := parser.NewParser(parser.Macros(parser.AllMacros...), parser.EnablePrattParser(true),
		parser.EnableOptionalSyntax(true), parser.MaxRecursionDepth(maxDepth), parser.ErrorReportingLimit(1))
	if err != nil {
		panic(err) // the options are constant
	}
	return p
})

func pattern(source string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source) })
}

var (
	dollarSign     = pattern(`\$`)
	literalPattern = pattern(`[\d.]+(?:[eE][-+]?\d+)?`)
	tokenLike      = pattern(`\{[^{}:]+\}`)
)

// slips are habits from other languages. Naming the habit explains a syntax error better than the parser's message does.
var slips = []struct {
	pattern func() *regexp.Regexp
	advice  string
}{
	{pattern(`[=!]==`), "compare with == and !="},
	{pattern(`<>`), "write != for <>"},
	{pattern(`=>`), "write >= to compare, and list.exists(x, condition) in place of an arrow function"},
	{pattern(`(^|[^=!<>])=([^=]|$)`), "compare with ==, not ="},
	{pattern(`(?i)\sis\s+(not\s+)?null\b`), "write == null or != null"},
	{pattern(`(?i)(^|[\s)])(and|or|not)[\s(]`), "write &&, || and ! for and, or and not"},
	{pattern(`\?\?`), "write coalesce(a, b) for a ?? b"},
	{pattern(`\?\.`), "write a.b for a?.b, which is empty if a is"},
	{pattern(`(?i)\sin\s*\(`), `write a list in square brackets, as in x in ["a", "b"]`},
	{pattern(`(?i)\bif\s*\(`), "write condition ? a : b"},
	{pattern(`\w\.\d`), "write list[0] for an element"},
}

// Parse reads the syntax of a CEL expression, without checking its names.
func Parse(source string) (*ast.AST, problem.List) {
	var problems problem.List
	if len(source) > MaxBytes {
		problems.Add(problem.TooLarge, "", "the expression has %d bytes, over the limit of 16 KiB; split it up", len(source))
		return nil, problems
	}
	if strings.TrimSpace(source) == "" {
		problems.Add(problem.Invalid, "", "the expression is empty; write one, or leave the key out")
		return nil, problems
	}
	text := source
	if strings.Contains(text, "$") {
		text = ReplaceCode(text, dollarSign(), func(string) string { return dollar })
	}
	parsed, errs := celParser().Parse(newSource(text))
	if found := errs.GetErrors(); len(found) > 0 {
		return nil, problem.List{syntaxProblem(source, found[0])}
	}
	keepDigits(parsed, text)
	return parsed, nil
}

// keepDigits restores the exact value of each literal that has a decimal point or an exponent. The parser has rounded it
// to a float64.
func keepDigits(parsed *ast.AST, text string) {
	const safeDigits = 15 // a float64 keeps this many digits exactly
	longest, run := 0, 0
	for _, c := range []byte(text) {
		if run++; c != '.' && (c < '0' || c > '9') {
			run = 0
		}
		longest = max(longest, run)
	}
	if longest <= safeDigits {
		return
	}
	characters := []rune(text)
	ast.PreOrderVisit(parsed.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		if near, ok := e.AsLiteral().(types.Double); ok {
			at, _ := parsed.SourceInfo().GetOffsetRange(e.ID())
			if n, ok := looseNumber(literalPattern().FindString(string(characters[at.Start:]))); ok {
				exact := n.(decimal.Decimal)
				if near < 0 {
					exact = exact.Neg()
				}
				e.SetKindCase(factory.NewLiteral(0, held{exact}))
			}
		}
	}))
}

// NumberLiteral is the value of a number in a parsed expression.
func NumberLiteral(v ref.Val) (number decimal.Decimal, ok bool) {
	switch v := v.(type) {
	case types.Int:
		return integer(v), true
	case types.Uint:
		return decimal.NewFromUint64(uint64(v)), true
	case types.Double:
		return decimal.NewFromFloat(float64(v)), true // the parser refuses one that is not finite
	}
	number, ok = v.Value().(decimal.Decimal)
	return number, ok
}

// offsetSource keeps positions as offsets. The parser would otherwise convert each to a line and column and back, with
// two allocations.
type offsetSource struct {
	common.Source
	runes.Buffer
}

func newSource(text string) *offsetSource {
	s := common.NewTextSource(text)
	return &offsetSource{s, s.(runes.Buffer)}
}

func (*offsetSource) OffsetLocation(int32) (common.Location, bool) { return nil, false }

func syntaxProblem(source string, err *common.Error) problem.Problem {
	if strings.Contains(err.Message, "recursion") {
		return problem.New(problem.TooLarge, "", "the expression nests deeper than the limit of %d; simplify it", maxDepth)
	}
	if _, word, ok := strings.Cut(err.Message, "reserved identifier: "); ok && word != "if" {
		return problem.New(problem.Invalid, "", "%s is a reserved word in CEL; write record.%[1]s for a field, or vars.%[1]s for a flow's variable", word)
	}
	bare := ReplaceCode(source, tokenLike(), func(token string) string { return token[1 : len(token)-1] })
	if bare != source {
		return problem.New(problem.Invalid, "", "an expression is CEL and takes no {braces}, which belong to templates; write %s", problem.Shorten(bare, 200))
	}
	code := maskStrings(source)
	for _, slip := range slips {
		if slip.pattern().MatchString(code) {
			return problem.New(problem.Invalid, "", "%s is not valid CEL; %s", quoteCode(source), slip.advice)
		}
	}
	return problem.New(problem.Invalid, "", "%s is not valid CEL at character %d (%s); check its brackets, quotes and operators",
		quoteCode(source), err.Location.Column()+1, problem.Shorten(strings.TrimPrefix(err.Message, "Syntax error: "), 120))
}

// quoteCode sets off code in a message. Double quotes would clash with its own.
func quoteCode(source string) string { return "`" + problem.Shorten(source, 160) + "`" }

// ReplaceCode replaces the matches of a pattern outside an expression's string literals.
func ReplaceCode(source string, pattern *regexp.Regexp, replace func(match string) string) string {
	var out strings.Builder
	done := 0
	for _, match := range pattern.FindAllStringIndex(maskStrings(source), -1) {
		out.WriteString(source[done:match[0]])
		out.WriteString(replace(source[match[0]:match[1]]))
		done = match[1]
	}
	return out.String() + source[done:]
}

// maskStrings overwrites what is between quotes, keeping every position.
func maskStrings(source string) string {
	masked := []byte(source)
	var quote byte
	escaped := false
	for i, b := range masked {
		switch {
		case quote == 0:
			if b == '"' || b == '\'' {
				quote = b
			}
		case b == quote && !escaped:
			quote = 0
		default:
			escaped = b == '\\' && !escaped
			masked[i] = '#'
		}
	}
	return string(masked)
}

// Unparse spells a part of a parsed expression for a message.
func Unparse(e ast.Expr, info *ast.SourceInfo) string {
	text, err := parser.Unparse(e, info)
	if err != nil { // a list macro, which is not kept as written
		return "the value"
	}
	return problem.Shorten(strings.ReplaceAll(text, dollar, "$"), 120)
}
