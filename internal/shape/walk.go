package shape

import (
	"bytes"
	"errors"
	"maps"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/problem"
	"github.com/draftgate/draftgate/internal/value"
)

// maxProblems ends the search for mistakes in input that is mostly mistakes.
const maxProblems = 500

// walker checks a document in one pass, and notes the edits after which what
// is left of it can be unmarshalled.
type walker struct {
	dec      *decoder
	at       problem.Path
	err      error
	problems problem.List
	edits    []edit

	unquoteArguments bool
	unquoted         []edit
	unreadable       problem.List
}

var (
	blankMember = []byte(`"":0`)
	null        = []byte("null")
)

func (w *walker) stopped() bool { return w.err != nil || len(w.problems) >= maxProblems }

func (w *walker) path() problem.Path { return w.at.Key(string(w.dec.path())) }

// fail reports a problem with the value that was read last.
func (w *walker) fail(format string, args ...any) bool {
	w.problems.Add(problem.Invalid, w.path(), format, args...)
	return false
}

func (w *walker) read() jsontext.Value {
	raw, err := w.dec.ReadValue()
	if err != nil {
		w.err = err
	}
	return raw
}

func (w *walker) delimiter() {
	if !w.stopped() {
		_, w.err = w.dec.ReadToken()
	}
}

func (w *walker) replace(start int64, text []byte) {
	w.edits = append(w.edits, edit{start, w.dec.InputOffset(), text})
}

// value checks the next value, and reports whether it can be decoded.
func (w *walker) value(r *rule) bool {
	kind, start := w.dec.PeekKind(), w.dec.InputOffset()
	match, ok := r.forKind(kind)
	if match != nil && ok && kind == '{' {
		return w.object(match)
	}
	if match != nil && ok && kind == '[' {
		return w.array(match)
	}
	raw := w.read()
	switch {
	case w.err != nil:
		return false
	case !ok:
		if w.unquoteArguments && kind == '"' && w.dec.StackDepth() == 1 {
			w.unquote(start, unquote(raw))
		}
		return w.fail("%s is not allowed here; give %s", describe(raw), r.expected())
	case match == nil:
		return true
	case kind == '"':
		return w.text(match, raw)
	case kind == '0':
		return w.number(match, start, raw)
	}
	return true
}

func describe(raw jsontext.Value) string {
	switch kind := raw.Kind(); kind {
	case '{', '[':
		return withArticle(typeName(kind))
	case '"':
		return "the string " + problem.Quote(string(unquote(raw)))
	}
	return string(raw)
}

func unquote(raw jsontext.Value) []byte {
	if bytes.IndexByte(raw, '\\') < 0 {
		return raw[1 : len(raw)-1]
	}
	text, _ := jsontext.AppendUnquote(nil, raw) // the decoder has validated it
	return text
}

func (w *walker) unquote(start int64, text []byte) {
	refusal, failed := errors.AsType[*problem.Refusal](Limits(text))
	if !failed {
		w.unquoted = append(w.unquoted, edit{start, w.dec.InputOffset(), text})
	} else if kind := jsontext.Value(text).Kind(); kind == '{' || kind == '[' {
		w.unreadable.Add(refusal.Code, w.path(), "%s", refusal.Error())
	}
}

func (w *walker) text(r *rule, raw jsontext.Value) bool {
	text := unquote(raw)
	switch {
	case len(r.enum) > 0 && !slices.ContainsFunc(r.enum, func(choice string) bool { return choice == string(text) }):
		return w.fail("%s is not a valid value; %s", problem.Quote(string(text)), problem.Suggest(string(text), slices.Values(r.enum)))
	case r.pattern != nil && !r.pattern.Match(text):
		return w.fail("%s does not have the required form; it must match %s", problem.Quote(string(text)), r.pattern)
	case r.least > 0 && float64(utf8.RuneCount(text)) < r.least:
		return w.fail("%s is too short; give at least %.0f characters", problem.Quote(string(text)), r.least)
	case float64(len(text)) > r.most && float64(utf8.RuneCount(text)) > r.most:
		return w.fail("the text is too long; give at most %.0f characters", r.most)
	}
	return true
}

func (w *walker) number(r *rule, start int64, raw jsontext.Value) bool {
	n, _ := strconv.ParseFloat(string(raw), 64)
	if len(r.enum) > 0 && !slices.Contains(r.enum, string(raw)) {
		return w.fail("%s is not a valid value; give %s", raw, r.expected())
	}
	if n < r.least {
		return w.fail("%s is too small; give at least %s", raw, value.Text(r.least))
	}
	if n > r.most {
		return w.fail("%s is too large; give at most %s", raw, value.Text(r.most))
	}
	if r.kind == "integer" {
		if n != math.Trunc(n) || math.Abs(n) >= 1<<53 {
			return w.fail("%s is not allowed here; give a whole number of at most 15 digits", raw)
		}
		if bytes.ContainsAny(raw, ".eE") { // JSON Schema counts 2.0 as an integer
			w.replace(start, strconv.AppendInt(nil, int64(n), 10))
		}
	}
	return true
}

func (w *walker) array(r *rule) bool {
	w.delimiter()
	count := 0
	for ; !w.stopped() && w.dec.PeekKind() != ']'; count++ {
		if start := w.dec.InputOffset(); !w.value(r.items) {
			w.replace(start, null)
		}
	}
	w.delimiter()
	if float64(count) < r.least {
		w.fail("the array has %d elements; give at least %.0f", count, r.least)
	}
	if float64(count) > r.most {
		w.fail("the array has %d elements; give at most %.0f", count, r.most)
	}
	return true
}

func (w *walker) object(r *rule) bool {
	w.delimiter()
	var given uint64
	for !w.stopped() && w.dec.PeekKind() != '}' {
		start := w.dec.InputOffset()
		quoted := w.read()
		if w.err != nil {
			break
		}
		m, known := r.members[string(unquote(quoted))]
		switch {
		case known && m.rule != nil && w.dec.PeekKind() == 'n':
			w.read()
			w.replace(start, blankMember)
		case known:
			given |= m.required
			if !w.value(m.rule) {
				w.replace(start, blankMember)
			}
		case r.closed:
			given |= w.unknownKey(r, string(unquote(quoted)))
			w.read()
			w.replace(start, blankMember)
		default:
			if r.keys != nil {
				w.text(r.keys, quoted)
			}
			if start := w.dec.InputOffset(); !w.value(r.others) {
				w.replace(start, null)
			}
		}
	}
	w.delimiter()
	for i, name := range r.required {
		if given&(1<<i) == 0 && !w.stopped() {
			w.problems.Add(problem.Invalid, w.path().Key(name), "this required key is missing; give %s", r.members[name].rule.expected())
		}
	}
	return true
}

// unknownKey reports a key, and returns the bit of the required key that it
// misspells, so that the one mistake is not also reported as a missing key.
func (w *walker) unknownKey(r *rule, name string) uint64 {
	if refused, ok := r.refused[name]; ok && refused.meant == "" {
		refused.Path = w.path()
		w.problems = append(w.problems, refused.Problem)
		return 0
	} else if ok {
		name = refused.meant
	}
	if len(r.members) == 0 {
		w.fail("unknown key; remove it")
		return 0
	}
	w.fail("unknown key; %s", problem.Suggest(name, maps.Keys(r.members)))
	return r.members[problem.Nearest(name, maps.Keys(r.members))].required
}
