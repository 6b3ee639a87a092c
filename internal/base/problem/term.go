package problem

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Term is a part of a message that agents and people know by different words,
// such as a field's name and its label. Pass it as an argument for %s.
type Term struct{ Agent, Person string }

// String returns the words for agents.
func (t Term) String() string { return t.Agent }

// MarshalText makes a Term in an answer read as the words for agents.
func (t Term) MarshalText() ([]byte, error) { return []byte(t.Agent), nil }

// ForAgents is a part of a message that people do not see, such as advice to call a tool.
func ForAgents(words string) Term { return Term{Agent: words} }

// ForPeople is a part of a message that agents do not see, such as the subject that a path gives them.
func ForPeople(words string) Term { return Term{Person: words} }

// Either is a part of a message that reads one way for agents and another for people.
func Either(agent, person string) Term { return Term{agent, person} }

// Termf formats a text once for agents and once for people, taking each one's
// words from the arguments that are a Term.
func Termf(format string, args ...any) Term {
	agent := fmt.Sprintf(format, args...)
	var plain []any
	for i, arg := range args {
		if term, ok := arg.(Term); ok {
			if plain == nil {
				plain = slices.Clone(args)
			}
			plain[i] = term.Person
		}
	}
	if plain == nil {
		return Term{agent, agent}
	}
	return Term{agent, fmt.Sprintf(format, plain...)}
}

// Plain returns the message as a page shows it.
func (p Problem) Plain() string { return cmp.Or(p.plain, p.Message) }

// Words returns both wordings of the message, so that another message can quote it.
func (p Problem) Words() Term { return Term{p.Message, p.Plain()} }

// About returns the problem with the label of what its path leads to.
func (p Problem) About(label string) Problem {
	p.subject = label
	return p
}

// Labelled is Plain for a message that does not stand beside its input, and so must say what it is about.
func (p Problem) Labelled() string {
	if p.subject == "" {
		return p.Plain()
	}
	return p.subject + ": " + p.Plain()
}

// Reword gives a refusal from Refuse a wording for people that shares nothing with the one for agents.
func Reword(refusal error, format string, args ...any) error {
	if r, ok := errors.AsType[*Refusal](refusal); ok {
		r.Problems[0].plain = Termf(format, args...).Person
	}
	return refusal
}

// wordedError is an error with both wordings. It is not a Refusal, because only its caller knows the code and the path.
type wordedError Term

func (e wordedError) Error() string { return e.Agent }

// Errorf is Termf for an error. Its text is the words for agents, and WordsOf gives both.
func Errorf(format string, args ...any) error { return wordedError(Termf(format, args...)) }

// WordsOf returns both wordings of an error, so that a message can quote it.
func WordsOf(err error) Term {
	words := Term{err.Error(), err.Error()}
	if worded, ok := errors.AsType[wordedError](err); ok {
		words.Person = worded.Person
	} else if refusal, ok := errors.AsType[*Refusal](err); ok {
		var lines []string
		for _, p := range refusal.Problems {
			if p.plain == "" && p.subject == "" { // it may rely on its path to say what it is about
				lines = append(lines, p.String())
			} else {
				lines = append(lines, p.Labelled())
			}
		}
		words.Person = strings.Join(lines, "\n")
	}
	return words
}
