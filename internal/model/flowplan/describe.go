package flowplan

import (
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/filter"
)

const (
	maxPhraseBytes = 160
	maxLineBytes   = 800
)

// Describe says in one line what the node does, as in: create a Case with Subject = “Renewal”.
func (n *Node) Describe(w Vocabulary) string {
	if n.Step == nil {
		return "do something that is not supported"
	}
	return oneLine(n.Step.describe(w), maxLineBytes)
}

// oneLine shortens an author's text and joins its lines, so that it cannot imitate further lines of a description.
func oneLine(text string, limit int) string {
	text = problem.Shorten(text, limit)
	if isOneLine(text) {
		return text
	}
	return strings.Join(strings.Fields(text), " ")
}

// isOneLine reports whether text is ASCII words with single spaces between them.
func isOneLine(text string) bool {
	previous := byte(' ')
	for i := range len(text) {
		b := text[i]
		if b < ' ' || b >= utf8.RuneSelf || b == ' ' && previous == ' ' {
			return false
		}
		previous = b
	}
	return previous != ' '
}

// String is the value as it was written, shortened, with text in quotes.
func (v *Value) String() string {
	switch {
	case v == nil:
		return "no value"
	case v.invalid:
		return "an invalid value"
	case v.program != nil:
		return code(v.program)
	case v.typ.Kind == expr.KindText && (v.template == nil || v.isMixed()):
		return quoted(v.source)
	}
	return oneLine(v.source, maxPhraseBytes)
}

// quoted puts an author's text in quotation marks, and escapes any that it contains.
func quoted(text string) string {
	return `"` + escapeQuotes.Replace(oneLine(text, maxPhraseBytes)) + `"`
}

var escapeQuotes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func code(p *expr.Program) string {
	if p == nil {
		return "an invalid condition"
	}
	return "`" + oneLine(p.Source(), 2*maxPhraseBytes) + "`"
}

// list joins phrases as "a, b and c", cutting a long list short.
func list[T any](items []T, phrase func(T) string) string {
	const most = 12
	if len(items) == 1 {
		return phrase(items[0])
	}
	phrases := make([]string, 0, min(len(items), most+1))
	for _, item := range items[:min(len(items), most)] {
		phrases = append(phrases, phrase(item))
	}
	if len(items) > most {
		phrases = append(phrases, strconv.Itoa(len(items)-most)+" more")
	}
	if last := len(phrases) - 1; last > 0 {
		return strings.Join(phrases[:last], ", ") + " and " + phrases[last]
	}
	return strings.Join(phrases, "")
}

// given describes the values that go to an object's fields, or to variables if object is empty.
func given(w Vocabulary, object string, members []Member, sign string) string {
	return list(members, func(m Member) string {
		if object == "" {
			return m.Name + sign + say(w, m.Value)
		}
		return w.Field(object, m.Name) + sign + w.Value(object, m.Name, m.Value)
	})
}

// say describes a value that goes to no field.
func say(w Vocabulary, v *Value) string { return w.Value("", "", v) }

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}

// when is text if the condition holds, and otherwise nothing.
func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func into(variable string) string { return when(variable != "", " into "+variable) }

func where(w Vocabulary, object string, f *filter.Filter) string {
	if f.IsAll() {
		return ""
	}
	return " where " + w.Filter(object, f)
}

func duration(d time.Duration) string {
	var parts []string
	for _, unit := range [...]struct {
		length time.Duration
		name   string
	}{{day, "day"}, {time.Hour, "hour"}, {time.Minute, "minute"}, {time.Second, "second"}, {time.Millisecond, "millisecond"}} {
		if d >= unit.length {
			parts = append(parts, count(int(d/unit.length), unit.name))
			d %= unit.length
		}
	}
	if parts == nil {
		return "0 seconds"
	}
	return strings.Join(parts, " ")
}

func (r *Retry) describe() string {
	return "up to " + count(r.MaxRetries, "more time") + ", first after " + duration(r.Delay(1))
}
