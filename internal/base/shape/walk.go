package shape

import (
	"bytes"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/shopspring/decimal"

	"github.com/draftgate/draftgate/internal/base/problem"
)

const (
	// MaxProblems ends the search for mistakes in input that is mostly mistakes.
	MaxProblems = 500
	// maxReserved bounds the room that is made for an array's elements before they are checked.
	maxReserved = 64
	maxKeyBytes = 128
)

// walker checks a document and fills a Go value from it, in one pass. A problem starts with an empty path, and each
// enclosing value then puts its own key in front.
type walker struct {
	cursor
	problems problem.List
	edits    []edit
}

// nowhere is the place of a value that is only checked.
var nowhere reflect.Value

func (w *walker) stopped() bool { return len(w.problems) >= MaxProblems }

func (w *walker) fail(format string, args ...any) bool {
	w.problems.Add(problem.Invalid, "", format, args...)
	return false
}

// place puts a key before the paths of the problems from an index on.
func (w *walker) place(from int, key string) {
	for i := from; i < len(w.problems); i++ {
		w.problems[i].Path = problem.Path(key).Key(string(w.problems[i].Path))
	}
}

// value checks the next value and stores it. It reports whether any of it could be used.
func (w *walker) value(r *rule, into reflect.Value) bool {
	kind := w.peek()
	match := r.forKind(kind)
	switch {
	case match == nil:
		return w.fail("%s is not allowed here; give %s", describe(w.next()), r.expected())
	case into.IsValid() && match.filling == unmarshalled:
		return w.unmarshal(match, into)
	case match.allowsAny():
		w.next()
	case kind == '{':
		w.object(match, allocate(into))
	case kind == '[':
		w.array(match, allocate(into))
	case kind == '0':
		return w.number(match, into)
	case kind == '"':
		return w.text(match, into)
	default:
		if raw := w.next(); into.IsValid() {
			allocate(into).SetBool(raw[0] == 't')
		}
	}
	return true
}

func describe(raw jsontext.Value) string {
	switch raw.Kind() {
	case '{':
		return "an object"
	case '[':
		return "an array"
	case '"':
		return "the string " + problem.Quote(string(unquote(raw)))
	}
	return string(raw)
}

func (w *walker) text(r *rule, into reflect.Value) bool {
	text := unquote(w.next())
	switch {
	case !w.checkText(r, text):
		return false
	case !into.IsValid():
	default:
		allocate(into).SetString(string(text))
	}
	return true
}

func (w *walker) checkText(r *rule, text []byte) bool {
	switch {
	case len(r.enum) > 0 && !slices.ContainsFunc(r.enum, func(choice string) bool { return choice == string(text) }):
		return w.fail("%s is not a valid value; %s", problem.Quote(string(text)), problem.Suggest(string(text), slices.Values(r.enum)))
	case r.pattern != nil && !r.pattern.Match(text):
		return w.fail("%s does not have the required form; %s", problem.Quote(string(text)),
			problem.Either("it must match "+r.pattern.String(), "write it with only "+charactersOf(r.pattern)))
	case r.least > 0 && float64(utf8.RuneCount(text)) < r.least:
		return w.fail("%s is too short; give at least %.0f characters", problem.Quote(string(text)), r.least)
	case float64(len(text)) > r.most && float64(utf8.RuneCount(text)) > r.most:
		return w.fail("the text is too long; give at most %.0f characters", r.most)
	}
	return true
}

func (w *walker) number(r *rule, into reflect.Value) bool {
	start := w.at
	raw := w.next()
	n, _ := strconv.ParseFloat(string(raw), 64) // Limits has checked its range
	integer := r.schemaType == "integer"
	switch {
	case len(r.enum) > 0 && !slices.Contains(r.enum, string(raw)):
		return w.fail("%s is not a valid value; give %s", raw, r.expected())
	case n < r.least:
		return w.fail("%s is too small; give at least %s", raw, decimal.NewFromFloat(r.least))
	case n > r.most:
		return w.fail("%s is too large; give at most %s", raw, decimal.NewFromFloat(r.most))
	case integer && (n != math.Trunc(n) || math.Abs(n) >= 1<<53):
		return w.fail("%s is not allowed here; give a whole number of at most 15 digits", raw)
	case into.IsValid() && integer:
		allocate(into).SetInt(int64(n))
	case into.IsValid():
		allocate(into).SetFloat(n)
	case integer && bytes.ContainsAny(raw, ".eE"): // JSON Schema counts 2.0 as an integer
		w.replace(start, strconv.FormatInt(int64(n), 10))
	}
	return true
}

func (w *walker) array(r *rule, into reflect.Value) {
	w.bracket()
	if into.IsValid() {
		into.Grow(max(w.count(maxReserved), 1)) // an empty array is not nil
	}
	count := 0
	for ; !w.stopped() && w.peek() != end; count++ {
		start, problems, element := w.at, len(w.problems), nowhere
		if into.IsValid() {
			into.Grow(1)
			into.SetLen(count + 1)
			element = into.Index(count)
		}
		if !w.value(r.items, element) {
			w.replace(start, blankValue)
		}
		if len(w.problems) > problems {
			w.place(problems, strconv.Itoa(count))
		}
	}
	w.bracket()
	switch {
	case w.stopped():
	case float64(count) < r.least:
		w.fail("the array has %d elements; give at least %.0f", count, r.least)
	case float64(count) > r.most:
		w.fail("the array has %d elements; give at most %.0f", count, r.most)
	}
}

func (w *walker) object(r *rule, into reflect.Value) {
	var given uint64
	for w.bracket(); !w.stopped() && w.peek() != end; {
		start, problems := w.at, len(w.problems)
		key := unquote(w.next())
		if m := r.members[string(key)]; m != nil {
			present, usable := w.member(m, into)
			if present {
				given |= m.required
			}
			if !usable {
				w.replace(start, blankMember)
			}
		} else if r.closed {
			given |= w.unknownKey(r, string(key))
			w.next()
			w.replace(start, blankMember)
		} else {
			w.otherMember(r, key, into)
		}
		if len(w.problems) > problems {
			w.place(problems, problem.Shorten(string(key), maxKeyBytes))
		}
	}
	w.bracket()
	for i, name := range r.required {
		if given&(1<<i) == 0 && !w.stopped() {
			w.problems.Add(problem.Invalid, problem.Path(name), "this required key is missing; give %s", r.members[name].rule.expected())
		}
	}
}

// member reads the value of a key that the schema names, into its field of a struct.
func (w *walker) member(m *member, parent reflect.Value) (present, usable bool) {
	if w.peek() == 'n' && !m.rule.allowsAny() {
		w.next()
		return false, false
	}
	if !parent.IsValid() || m.field == nil {
		return true, w.value(m.rule, nowhere)
	}
	return true, w.value(m.rule, fieldAt(parent, m.field))
}

// otherMember reads the value of a key that the author chose.
func (w *walker) otherMember(r *rule, key []byte, parent reflect.Value) {
	if r.keys != nil {
		w.checkText(r.keys, key)
	}
	into := nowhere
	if parent.IsValid() && r.filling == ordered {
		into = parent.Addr().Interface().(orderedMap).add(string(key))
	}
	w.peek()
	if start := w.at; !w.value(r.others, into) {
		w.replace(start, blankValue)
	}
}

// unknownKey reports a key. If that is a misspelling of a required key, it returns that key's bit, so that the same
// mistake is not also reported as a missing key. A key that begins with an underscore is never taken for a misspelling,
// since callers may allow such keys.
func (w *walker) unknownKey(r *rule, name string) uint64 {
	if refused, ok := r.refused[name]; ok && refused.meant == "" {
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
	if meant := r.members[problem.Nearest(name, maps.Keys(r.members))]; meant != nil && !strings.HasPrefix(name, "_") {
		return meant.required
	}
	return 0
}
