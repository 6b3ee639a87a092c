package problem

import (
	"cmp"
	"fmt"
	"slices"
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
