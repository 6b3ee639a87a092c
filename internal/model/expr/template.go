package expr

import (
	"slices"
	"strings"
	"unicode"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
)

const (
	secretVar = "$secret"
	// maxRenderedBytes stops a loop that keeps doubling a text.
	maxRenderedBytes = 4 << 20
)

// Template is checked text with {tokens}, which may also be written {{ so }}. It is safe for concurrent use.
type Template struct {
	source string
	parts  []Part
}

// Part is a piece of a template: literal text or one token.
type Part struct {
	Text    string // for a token, what is between its braces
	IsToken bool
	Type    Type
	path    []step   // of a token that names a value
	program *Program // of a token that computes one
}

// step is one name in a path. If follow is set, the value before it is an id of that object.
type step struct{ name, follow string }

// CompileTemplate checks a template's tokens in a scope. The template is nil if
// there are problems, whose paths are empty.
func CompileTemplate(source string, scope *Scope) (*Template, problem.List) {
	c := checker{scope: scope, inToken: true}
	var room [8]Part // enough for most templates, which then need no second allocation
	parts, literalFrom := room[:0], 0
	for at := 0; len(c.problems) < maxProblems; {
		open, end := nextToken(source, at)
		if open < 0 {
			break
		}
		token := tokenText(source[open:end])
		if isEnclosed(source, at, open, end) {
			c.fail("{{{%s}}} has three braces, but a value is never taken as markup; write {{%[1]s}}", problem.Shorten(token, 120))
		}
		at = end
		if open > literalFrom {
			parts = append(parts, Part{Text: source[literalFrom:open], Type: Text})
		}
		parts = append(parts, c.token(token))
		literalFrom = end
	}
	if len(c.problems) > 0 {
		return nil, c.problems
	}
	if literalFrom < len(source) {
		parts = append(parts, Part{Text: source[literalFrom:], Type: Text})
	}
	template := &Template{source: source, parts: slices.Clone(parts)}
	if scope.Compiled != nil {
		scope.Compiled(template)
	}
	return template, nil
}

var (
	strictEquals = pattern(`[=!]==`)
	dottedIndex  = pattern(`[A-Za-z_]\w*(\.\d+)+`)
)

func (c *checker) token(token string) Part {
	part := Part{Text: token, IsToken: true}
	before := len(c.problems)
	code, formatters := splitFormatters(token)
	if formatters == nil && len(token) <= MaxBytes && c.isPath(token) {
		part.path, part.Type = c.path(token)
	} else if source, ok := c.formatted(asCEL(code), formatters); ok {
		if part.program = c.compile(source, Any); part.program != nil {
			part.Type = part.program.result
		}
	}
	if usual := usualFormatter(part.Type); c.scope.ForPeople && usual != "" && len(c.problems) == before {
		if formatted := c.token(token + " | " + usual); len(c.problems) == before {
			return formatted
		}
		c.problems = c.problems[:before] // the path has a name that CEL cannot spell, so the value stays as it is
	}
	for i := before; i < len(c.problems); i++ {
		c.problems[i].Message = "in {" + problem.Shorten(token, 120) + "}, " + c.problems[i].Message
	}
	return part
}

// asCEL rewrites what a token may have and CEL may not: === and !==, and list.0 for list[0].
func asCEL(token string) string {
	if strings.Contains(token, "==") {
		token = ReplaceCode(token, strictEquals(), func(op string) string { return op[:2] })
	}
	if !hasDotBeforeDigit(token) {
		return token
	}
	return ReplaceCode(token, dottedIndex(), func(path string) string {
		name, indexes, _ := strings.Cut(path, ".")
		return name + "[" + strings.ReplaceAll(indexes, ".", "][") + "]"
	})
}

func hasDotBeforeDigit(text string) bool {
	for i := 1; i < len(text); i++ {
		if text[i-1] == '.' && isDigit(rune(text[i])) {
			return true
		}
	}
	return false
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

func isNameRune(r rune) bool {
	return unicode.IsLetter(r) || r == '_' || r == '$' || unicode.IsDigit(r) || unicode.IsMark(r)
}

func isName(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return !isNameRune(r) })
}

// isPath reports whether a token only names a value. Variables and node ids are
// free-form, so {send-mail.status} is a path if there is such a node.
func (c *checker) isPath(token string) bool {
	root, rest, dotted := strings.Cut(token, ".")
	if root == secretVar {
		rest = strings.ReplaceAll(rest, "-", "_")
	}
	for name := range strings.SplitSeq(rest, ".") {
		if dotted && !isName(name) {
			return false
		}
	}
	if isName(root) && !unicode.IsDigit(rune(root[0])) {
		return root != "true" && root != "false" && root != "null"
	}
	_, ok := c.scope.Lookup(root)
	return ok
}

func (c *checker) path(token string) (steps []step, t Type) {
	if c.scope.Flow {
		token = strings.TrimPrefix(token, "vars.")
	}
	steps = make([]step, 0, strings.Count(token, ".")+1)
	read := 0
	for name := range strings.SplitSeq(token, ".") {
		follow := ""
		if read == 0 {
			t = c.variable(name)
		} else {
			t, follow = c.member(t, name, func() string { return problem.Shorten(token[:read-1], 120) })
		}
		steps, read = append(steps, step{name, follow}), read+len(name)+1
	}
	if steps[0].name == secretVar && len(steps) != 2 {
		c.fail("a secret is named by one word; write {$secret.name}")
		return nil, Any
	}
	return steps, t
}

// Parts lists the literal text and the tokens in order.
func (t *Template) Parts() []Part { return t.parts }

// Size implements Code.
func (t *Template) Size() (size int) {
	for _, part := range t.parts {
		if size += 1 + len(part.path); part.program != nil {
			size += part.program.Size()
		}
	}
	return size
}

// isLiteral reports whether the template has no tokens.
func (t *Template) isLiteral() bool {
	return len(t.parts) == 0 || len(t.parts) == 1 && !t.parts[0].IsToken
}

// IsLone reports whether the template is exactly one token, which keeps its value's type.
func (t *Template) IsLone() bool { return len(t.parts) == 1 && t.parts[0].IsToken }

// Type is the type of a lone token, and otherwise Text.
func (t *Template) Type() Type {
	if t.IsLone() {
		return t.parts[0].Type
	}
	isWords := func(p Part) bool {
		return !p.IsToken && strings.ContainsFunc(p.Text, func(r rune) bool { return !isDigit(r) && !strings.ContainsRune("TZ:.+-", r) })
	}
	return Type{Kind: KindText, prose: !t.isLiteral() && slices.ContainsFunc(t.parts, isWords)}
}

// Secret is the name in a {$secret.name} token, and otherwise "". It is read
// as a member of the variable $secret, which the scope must offer.
func (p Part) Secret() string {
	if len(p.path) == 2 && p.path[0].name == secretVar {
		return p.path[1].name
	}
	return ""
}

// Eval is the part's value.
func (p Part) Eval(env *Env) (any, error) { return p.eval(&run{env: env}) }

func (p Part) eval(r *run) (any, error) {
	switch {
	case !p.IsToken:
		return p.Text, nil
	case p.program != nil:
		return p.program.eval(r)
	}
	v, _ := r.env.variable(p.path[0].name)
	for _, step := range p.path[1:] {
		var err error
		if step.follow != "" {
			v, err = r.env.follow(v, step.follow)
		}
		if err == nil {
			v, err = member(v, step.name)
		}
		if err != nil {
			return nil, explain("{"+p.Text+"}", err)
		}
	}
	return v, nil
}

// Eval gives a lone token's value as it is, and any other template as text.
func (t *Template) Eval(env *Env) (any, error) {
	if t.IsLone() {
		return t.parts[0].Eval(env)
	}
	return t.Render(env, nil)
}

// Escape makes a token's text safe for where it stands. It is given the text that was rendered before the token.
type Escape func(before, text string) (string, error)

// Render gives the template as text, passing each token's text through escape
// unless that is nil. What a token gives is never searched for tokens.
func (t *Template) Render(env *Env, escape Escape) (string, error) {
	if t.isLiteral() {
		return t.source, nil
	}
	var out strings.Builder
	r := &run{env: env} // the tokens share one cost limit
	for _, part := range t.parts {
		text := part.Text
		if part.IsToken {
			v, err := part.eval(r)
			if text = value.Text(v); err == nil && escape != nil {
				text, err = escape(out.String(), text)
			}
			if err != nil {
				return "", err
			}
		}
		if out.Len()+len(text) > maxRenderedBytes {
			return "", problem.Refuse(problem.TooLarge, "", "%s gives text over the limit of 4 MiB; use less in it", quoteCode(t.source))
		}
		out.WriteString(text)
	}
	return out.String(), nil
}
