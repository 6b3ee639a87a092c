package expr

import (
	"strings"
	"unicode"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
)

// HasToken reports whether text is a template rather than plain text.
func HasToken(text string) bool { open, _ := nextToken(text, 0); return open >= 0 }

// nextToken finds the next pair of braces that holds a token, or the next double pair, as source[open:end].
func nextToken(source string, from int) (open, end int) {
	for start := from; ; {
		skipped := strings.IndexByte(source[from:], '{')
		if skipped < 0 {
			return -1, -1
		}
		from += skipped + 1
		if length := tokenLength(source[from:]); length >= 0 {
			if open, end = from-1, from+length+1; isEnclosed(source, start, open, end) {
				return open - 1, end + 1
			}
			return open, end
		}
	}
}

// isEnclosed reports whether source[open:end] stands directly inside braces that open at start or later.
func isEnclosed(source string, start, open, end int) bool {
	return strings.HasSuffix(source[start:open], "{") && strings.HasPrefix(source[end:], "}")
}

// tokenText returns what is between the braces of a token that nextToken has found.
func tokenText(token string) string {
	inner := token[1 : len(token)-1]
	if strings.HasPrefix(inner, "{") && tokenLength(inner[1:]) == len(inner)-2 {
		inner = inner[1 : len(inner)-1]
	}
	return strings.TrimSpace(inner)
}

// SingleBraces writes each token of a text as {token}, so that code which looks for a certain one needs to know only
// that spelling.
func SingleBraces(text string) string {
	var out strings.Builder
	for from := 0; ; {
		open, end := nextToken(text, from)
		if open < 0 {
			return out.String() + text[from:]
		}
		out.WriteString(text[from:open] + "{" + tokenText(text[open:end]) + "}")
		from = end
	}
}

// tokenLength returns the length of the token that follows an opening brace, up to its closing brace. It returns -1 for
// the braces of JSON, CSS and regular expressions, which stay text. Code with a mistake counts as a token, so that the
// mistake is reported.
func tokenLength(text string) int {
	next := strings.IndexAny(text, "{}")
	if next < 0 {
		return -1
	}
	isFlat := text[next] == '}' && isToken(text[:next])
	if isFlat && !strings.ContainsAny(text[:next], `'"`) {
		return next
	}
	closing := closingBrace(text)
	switch {
	case closing > next && isExpression(text[:closing]):
		return closing
	case isFlat:
		return next
	case !beginsAsCode(text):
		return -1
	case closing < 0:
		return strings.IndexByte(text, '}')
	}
	return closing
}

// isToken reports whether the text between two braces, which has no braces of its own, is a token.
func isToken(inner string) bool {
	code, formatters := splitFormatters(inner)
	return isCode(code) || formatters != nil && !strings.Contains(inner, ":")
}

// isCode is isToken for text without formatters.
func isCode(inner string) bool {
	if !strings.ContainsFunc(inner, func(r rune) bool { return r != ',' && !isDigit(r) && !unicode.IsSpace(r) }) {
		return false
	}
	if !strings.Contains(inner, ":") {
		return true
	}
	code := maskStrings(inner)
	colon := strings.IndexByte(code, ':')
	return colon < 0 || strings.Contains(code[:colon], "?")
}

// maxNestedBraces keeps the search for tokens linear in the length of the text.
const maxNestedBraces = 64

// closingBrace finds the end of code that has strings and braces of its own. It is -1
// if there is none, and at a colon that belongs to no ?, which makes the text JSON or CSS.
func closingBrace(text string) int {
	var quote byte
	depth, opened, asked := 0, 0, false
	for i := 0; i < len(text) && opened <= maxNestedBraces; i++ {
		b := text[i]
		if b == '{' {
			opened++
		}
		switch {
		case quote != 0 && b == '\\' && i+1 < len(text) && text[i+1] != '{':
			i++
		case quote != 0:
			if b == quote {
				quote = 0
			}
		case b == '"' || b == '\'':
			quote = b
		case b == '{':
			depth++
		case b == '}' && depth == 0:
			return i
		case b == '}':
			depth--
		case b == '?' || b == '|' && depth == 0: // a formatter's argument also follows a colon
			asked = true
		case b == ':' && depth == 0 && !asked:
			return -1
		}
	}
	return -1
}

// isExpression reports whether text is CEL, and neither a CSS rule such as p { color: red } nor a token in quotes.
func isExpression(text string) bool {
	text, _ = splitFormatters(text)
	parsed, _ := Parse(asCEL(text))
	if parsed == nil {
		return false
	}
	if quoted, ok := parsed.Expr().AsLiteral().(types.String); ok {
		return !strings.Contains(string(quoted), "{") || !strings.Contains(string(quoted), "}")
	}
	return len(ast.MatchDescendants(ast.NavigateAST(parsed), ast.KindMatcher(ast.StructKind))) == 0
}

// codeStart matches how code tends to begin: with a member of a built-in variable, a method call, or a function call. It
// captures the function's name.
var codeStart = pattern(`^[\s(!]*(?:(?:record|previous|vars|\$\w+)[.\[]|\w+(?:\.\w+)+\(|(\w+)\()`)

func beginsAsCode(text string) bool {
	match := codeStart().FindStringSubmatch(text)
	return match != nil && (match[1] == "" || functions()[match[1]] != nil)
}

// QuoteTokens makes plain text of the chosen tokens that have braces or a bare colon of their own, by writing their first brace as {'{'}.
func QuoteTokens(text string, chosen func(token string) bool) string {
	for from := 0; ; {
		open, end := nextToken(text, from)
		if open < 0 {
			return text
		}
		const brace = `{'{'}`
		inner := tokenText(text[open:end])
		if from = end; (strings.ContainsAny(inner, "{}") || !isCode(inner)) && chosen(inner) {
			text, from = text[:open]+brace+text[open+1:], open+len(brace)
		}
	}
}
