package risk

import (
	"cmp"
	"strings"
	"unicode"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/wording"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

const maxQuotedBytes = 120

func quote[S ~string](text S) string { return wording.Quoted(string(text), maxQuotedBytes) }

// word writes a name as it is, or in quotes if it could pass for prose.
func word(name string) string {
	odd := func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_.-$*:", r)
	}
	if name == "" || len(name) > maxQuotedBytes || strings.ContainsFunc(name, odd) {
		return quote(name)
	}
	return name
}

// named returns a term that shows agents the name and people the label. A missing label is made from the name.
func named[S ~string](name string, label S) problem.Term {
	if label == "" || string(label) == name {
		label = S(capital(strings.ReplaceAll(name, "_", " ")))
	}
	return problem.Term{Agent: word(name), Person: quote(label)}
}

func capital(text string) string {
	for _, first := range text {
		return string(unicode.ToUpper(first)) + strings.TrimPrefix(text, string(first))
	}
	return ""
}

// item names an item as the release leaves it, or as it was if the release deletes it.
func (j *judgement) item(t metadata.Type, name string) problem.Term {
	item, ok := j.next.Item(metadata.Key{Type: t, Name: name})
	if !ok {
		item, _ = j.live.Item(metadata.Key{Type: t, Name: name})
	}
	return named(name, item.Label())
}

func (j *judgement) items(t metadata.Type, names []string) problem.Term {
	return list(names, func(name string) problem.Term { return j.item(t, name) })
}

func (j *judgement) object(name string) problem.Term { return j.item(metadata.TypeObject, name) }

func (j *judgement) flow(name string) problem.Term { return j.item(metadata.TypeFlow, name) }

func fieldTerm(field *metadata.Field) problem.Term { return named(field.Name, field.Label) }

// field names a field with its object.
func (j *judgement) field(f expr.Read) problem.Term {
	label := orZero(cmp.Or(fieldOf(j.next, f), fieldOf(j.live, f))).Label
	return problem.Termf("%s of %s", named(f.Field, label), j.object(f.Object))
}

// list names several things, cutting a long list short.
func list[T any](things []T, name func(T) problem.Term) problem.Term {
	agent, person := make([]string, len(things)), make([]string, len(things))
	for i, thing := range things {
		term := name(thing)
		agent[i], person[i] = term.Agent, term.Person
	}
	return problem.Term{Agent: problem.Choices(agent), Person: problem.Choices(person)}
}

// words lists names that have no labels, such as hosts.
func words(names []string) problem.Term {
	return list(names, func(name string) problem.Term { return problem.Term{Agent: word(name), Person: word(name)} })
}
