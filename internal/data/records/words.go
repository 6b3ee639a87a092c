package records

import (
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/plain"
)

// term is an object's name for agents, and its label for people.
func (o *object) term() problem.Term {
	return problem.Either(o.name, o.def.Label.Or(plain.Name(o.name)))
}

// recordsTerm is what an object's records are called together.
func (o *object) recordsTerm() problem.Term {
	words := problem.Termf("%s records", o.term())
	words.Person = o.def.PluralLabel.Or(words.Person)
	return words
}

// while is the condition under which a field's rule applies. People get it only if it can be said in words.
func (h *handle) while(condition *expr.Program) problem.Term {
	words := plain.Subject{Catalog: h.session.Catalog, Object: h.name}.Condition(condition.Source())
	if words == plain.Code(condition.Source()) {
		words = "the record is as it is now"
	}
	return problem.Either("while "+condition.Source(), "while "+words)
}

// refusal returns the write's problems, each with the label of its field, or nil if there are none.
func (p *pending) refusal() error {
	for i, found := range p.problems {
		if f := p.byName[string(found.Path)]; f != nil {
			p.problems[i] = found.About(f.Label.Or(plain.Name(f.Name)))
		}
	}
	return p.problems.Err()
}

// optionLabel is what people call a value of the field.
func (f *field) optionLabel(stored string) string {
	if option := f.Option(stored); option != nil {
		return option.Label.Or(stored)
	}
	return stored
}
