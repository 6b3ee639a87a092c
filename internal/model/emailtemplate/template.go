// Package emailtemplate checks e-mail templates and fills them in.
package emailtemplate

import (
	"errors"
	"fmt"
	"html/template"
	"io"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// Builtins are the variables of the flow that a template reads without being given them.
var Builtins = []string{"record", "current_user"}

const (
	maxHTMLBytes = 200 << 10
	// The marks of html/template's actions are control characters, which a template may not hold.
	openMark, closeMark = "\x01", "\x02"
)

// Template is a checked template. It is safe for concurrent use.
type Template struct {
	replyTo             string
	subject, text, html *expr.Template
	// markup is html with each token replaced by an element of its data. It escapes each for where it stands.
	markup *template.Template
}

// Compile checks a template's tokens in a scope. The result is nil if there are problems.
func Compile(def *metadata.EmailContent, scope expr.Scope) (*Template, problem.List) {
	var problems problem.List
	scope.ForPeople = true
	compile := func(at problem.Path, source string) *expr.Template {
		compiled, found := expr.CompileTemplate(source, &scope)
		problems = append(problems, found.Under(at)...)
		return compiled
	}
	switch {
	case len(def.BodyHTML) > maxHTMLBytes:
		problems.Add(problem.TooLarge, "bodyHtml", "this passes the limit of %d KiB; link to pictures in place of embedding them", maxHTMLBytes>>10)
	case strings.ContainsAny(def.BodyHTML, openMark+closeMark):
		problems.Add(problem.Invalid, "bodyHtml", "this holds a control character; remove it")
	}
	if problems != nil {
		return nil, problems
	}
	t := &Template{replyTo: def.ReplyTo, subject: compile("subject", def.Subject), html: compile("bodyHtml", def.BodyHTML)}
	if def.BodyText != "" {
		t.text = compile("bodyText", def.BodyText)
	}
	if len(problems) > 0 {
		return nil, problems
	}
	if err := t.parseMarkup(); err != nil {
		reason := err.Error()
		if unsafe, ok := errors.AsType[*template.Error](err); ok {
			reason, _, _ = strings.Cut(unsafe.Description, ":")
		}
		problems.Add(problem.Invalid, "bodyHtml", "the HTML is faulty (%s); close each tag, quote and comment", problem.Shorten(reason, 120))
		return nil, problems
	}
	return t, nil
}

func (t *Template) parseMarkup() (err error) {
	var source strings.Builder
	var blanks []any
	for _, part := range t.html.Parts() {
		if part.IsToken {
			part.Text, blanks = fmt.Sprint(openMark, "index . ", len(blanks), closeMark), append(blanks, "")
		}
		source.WriteString(part.Text)
	}
	if t.markup, err = template.New("").Delims(openMark, closeMark).Parse(source.String()); err != nil {
		return err
	}
	return t.markup.Execute(io.Discard, blanks) // the first use works out where each token stands
}

// Filled is a template with its values.
type Filled struct{ Subject, Text, HTML, ReplyTo string }

// Fill evaluates the tokens. No value becomes markup, but its line breaks are kept.
func (t *Template) Fill(env *expr.Env) (filled Filled, err error) {
	filled.ReplyTo = t.replyTo
	if filled.Subject, err = t.subject.Render(env, nil); err != nil {
		return filled, err
	}
	var values []any
	_, err = t.html.Render(env, func(_, text string) (string, error) {
		if strings.Contains(text, "\n") {
			values = append(values, template.HTML(strings.ReplaceAll(template.HTMLEscapeString(text), "\n", "<br>\n")))
		} else {
			values = append(values, text)
		}
		return text, nil
	})
	if err != nil {
		return filled, err
	}
	var html strings.Builder
	if err := t.markup.Execute(&html, values); err != nil {
		return filled, err
	}
	if filled.HTML = html.String(); t.text == nil {
		filled.Text = plainText(filled.HTML)
	} else {
		filled.Text, err = t.text.Render(env, nil)
	}
	return filled, err
}
