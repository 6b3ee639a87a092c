package records

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/data/records/query"
)

const (
	// toolBudget leaves room for an answer's closing members and warnings.
	toolBudget  = shape.MaxAnswerBytes - 6<<10
	largeBudget = 8 * maxRecordBytes // a record fits however its text is escaped
	// largePageBudget ends a page early, so that memory stays bounded under many large requests.
	largePageBudget = 8 << 20

	maxListedProblems = 100
	maxWarnings       = 8
)

// answer is JSON that is written straight from stored bytes into one buffer.
type answer struct {
	json []byte
	// budget bounds a record, and pageBudget a list of them.
	budget, pageBudget int
	warnings           []any
}

func newAnswer(ref ObjectRef) *answer {
	if ref.Large {
		return &answer{budget: largeBudget, pageBudget: largePageBudget}
	}
	return &answer{budget: toolBudget, pageBudget: toolBudget}
}

// reserve allocates the buffer for rows, estimating the size of their JSON from their stored size.
func (a *answer) reserve(fields []*field, rows ...query.Row) {
	const repeatedSystemValues, envelope = 100, 200
	each := repeatedSystemValues
	for _, f := range fields {
		each += len(f.member) + len("null")
	}
	size := envelope + len(rows)*each
	for _, row := range rows {
		size += min(len(row.Data), 200*len(fields))
	}
	a.json = make([]byte, 0, min(size, a.pageBudget+2*each+envelope))
}

// add appends text that is already JSON.
func (a *answer) add(texts ...string) {
	for _, text := range texts {
		a.json = append(a.json, text...)
	}
}

func (a *answer) warn(format string, args ...any) {
	if len(a.warnings) < maxWarnings {
		a.warnings = append(a.warnings, problem.Shorten(fmt.Sprintf(format, args...), 600))
	} else if len(a.warnings) == maxWarnings {
		a.warnings = append(a.warnings, "there are more warnings than these")
	}
}

// end closes the answer's object, with the warnings under a key.
func (a *answer) end(warningsKey string) {
	if len(a.warnings) > 0 {
		if a.json[len(a.json)-1] != '{' {
			a.add(",")
		}
		a.add(`"`, warningsKey, `":`)
		a.json = value.AppendJSON(a.json, a.warnings)
	}
	a.add("}")
}

// list writes as many of n elements as fit, and always the first. It returns how many.
func (a *answer) list(n int, element func(i int)) int {
	for i := range n {
		end := len(a.json)
		if i > 0 {
			a.add(",")
		}
		if element(i); i > 0 && len(a.json) > a.pageBudget {
			a.json = a.json[:end]
			return i
		}
	}
	return n
}

// record writes a record, and leaves out its longest values if it would not fit. It never shortens a
// value, because a client could mistake that for the whole and write it back.
func (a *answer) record(r *Record, fields []*field) {
	start := len(a.json)
	a.json = r.appendJSON(a.json, fields)
	a.warnOfEmptiedFormulas(r)
	if len(a.json) <= a.budget {
		return
	}
	sizes := map[*field]int{}
	for _, f := range fields {
		sizes[f] = len(f.member) + len(r.read(f).AppendJSON(nil))
	}
	longest := slices.SortedStableFunc(slices.Values(fields), func(x, y *field) int { return cmp.Compare(sizes[y], sizes[x]) })
	omitted := 0
	for excess := len(a.json) - a.budget; excess > 0 && omitted < len(longest); omitted++ {
		excess -= sizes[longest[omitted]]
	}
	kept := slices.DeleteFunc(slices.Clone(fields), func(f *field) bool { return slices.Contains(longest[:omitted], f) })
	a.json = r.appendJSON(a.json[:start], kept)
	a.warn(`record %s is too large for one answer; read each field that is left out with get_record, naming it alone in fields and giving offset 0. Left out: %s`, r.ID(), fieldNames(longest[:omitted]))
}

// part writes as much as fits of a field's text from a byte offset, as {id, field, text, nextOffset?}.
func (a *answer) part(r *Record, f *field, offset int) error {
	text := value.Text(r.read(f).Decode())
	if offset > len(text) || offset < len(text) && !utf8.RuneStart(text[offset]) {
		return problem.Refuse(problem.Invalid, "offset", "no part of the text starts here; give 0, or the nextOffset of the last answer")
	}
	for size := a.budget; ; size /= 2 { // escapes make text longer
		end := min(offset+size, len(text))
		for end < len(text) && !utf8.RuneStart(text[end]) {
			end--
		}
		a.json = a.json[:0]
		a.add(`{"id":"`, r.ID(), `","field":"`, f.Name, `","text":`)
		if a.json = value.AppendJSON(a.json, text[offset:end]); len(a.json) > a.budget+1<<10 {
			continue
		}
		if end < len(text) {
			a.add(`,"nextOffset":`, strconv.Itoa(end))
		}
		a.add("}")
		return nil
	}
}

func (a *answer) warnOfEmptiedFormulas(r *Record) {
	if emptied := r.emptiedFormulas(); len(emptied) > 0 {
		a.warn("in record %s, formulas pass a limit on their size, work or depth, and so have no value: %s", r.ID(), fieldNames(emptied))
	}
}

func (a *answer) group(columns []string, values []codec.Value) {
	for i, separator := 0, "{"; i < len(values); i, separator = i+1, "," {
		a.add(separator)
		a.json = values[i].AppendJSON(append(value.AppendJSON(a.json, columns[i]), ':'))
	}
	a.add("}")
}
