package records

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// checkRules applies the object's validation rules.
func (p *pending) checkRules() {
	event, env := metadata.Insert, p.env(p.data())
	if p.before != nil {
		event = metadata.Update
	}
	for _, rule := range p.rules {
		if !rule.AppliesTo(event) {
			continue
		}
		broken, detail := p.broken(rule, event, env)
		if broken == nil {
			continue
		}
		at := broken.Field
		if len(broken.Fields) > 0 {
			at = broken.Fields[0]
		}
		finding := problem.New(problem.Invalid, problem.Path(at), "%s%s", p.messageOf(broken), aside(broken, detail))
		if rule.Refuses() && broken.Refuses() {
			if p.problems = append(p.problems, finding); p.isReplay() {
				p.brokenRules[finding.Message] = rule.Name
			}
		} else {
			p.warnings = append(p.warnings, problem.Either(finding.String(), finding.Plain()))
		}
	}
}

// aside follows a rule's message, with the rule's name for agents and why it is broken if there is more to say.
func aside(rule *compile.Rule, why error) problem.Term {
	if why == nil {
		return problem.ForAgents(" (rule " + rule.Name + ")")
	}
	words := problem.WordsOf(why)
	if rule.Type != metadata.RuleStateMachine {
		words.Person = "this could not be checked; a value that it needs may be empty"
	}
	return problem.Either(" (rule "+rule.Name+": "+words.Agent+")", " ("+words.Person+")")
}

// broken returns the rule, or the one nested in it, that the record breaks, with
// what there is to add to its message. One that cannot be evaluated is broken.
func (p *pending) broken(rule *compile.Rule, event metadata.WriteEvent, env *expr.Env) (broken *compile.Rule, detail error) {
	var (
		fails bool
		err   error
	)
	if rule.Test != nil {
		var known bool
		if fails, known, err = p.test(rule.Test, env); !known {
			return nil, nil
		}
	} else if f := p.byName[rule.Field]; f != nil && (p.before == nil || f.Formula != nil || p.changed(f)) {
		v, _ := value.Member(env.Vars.(*expr.RecordVars).Record, f.Name)
		fails, err = p.breaksFieldRule(rule, f, v)
	}
	switch {
	case err != nil:
		return rule, err
	case rule.Type == metadata.RuleConditional:
		nested := rule.IfFalse
		if fails {
			nested = rule.IfTrue
		}
		if nested != nil && nested.AppliesTo(event) {
			return p.broken(nested, event, env)
		}
	case fails:
		return rule, nil
	}
	return nil, nil
}

// breaksFieldRule tests a written value. An error also breaks the rule, and says why.
func (p *pending) breaksFieldRule(rule *compile.Rule, f *field, v any) (bool, error) {
	switch {
	case rule.Type == metadata.RuleStateMachine:
		return false, p.checkTransition(rule, f, value.Text(v))
	case v == nil || v == "":
		return false, nil
	case rule.Type == metadata.RuleFormat:
		text := value.Text(v)
		return rule.Pattern != nil && !rule.Pattern.MatchString(text) || !metadata.HasFormat(text, rule.Format), nil
	}
	// A text field holds its JSON as text.
	if text, isText := v.(string); isText && f.kind == metadata.KindText {
		if document, err := jsonschema.UnmarshalJSON(strings.NewReader(text)); err == nil && shape.Limits([]byte(text)) == nil {
			return rule.JSONSchema.Validate(document) != nil, nil
		}
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(value.AppendJSON(nil, v)))
	return cmp.Or(err, rule.JSONSchema.Validate(document)) != nil, nil
}

func (p *pending) checkTransition(rule *compile.Rule, f *field, to string) error {
	allowed, limited := rule.InitialStates, len(rule.InitialStates) > 0 && to != ""
	if p.before != nil {
		from, _ := p.full.record(query.NewRow(p.id, p.before)).Field(f.Name)
		allowed, limited = rule.Transitions.Get(value.Text(from))
	}
	switch {
	case p.loading || !limited || slices.Contains(allowed, to):
		return nil
	case !p.limits[f.index].Plain():
		return errors.New("this change is not allowed")
	case len(allowed) == 0:
		return errors.New("its state is final")
	}
	labels := make([]string, len(allowed))
	for i, state := range allowed {
		labels[i] = f.optionLabel(state)
	}
	return problem.Errorf("the next state may be %s", problem.Either(problem.Choices(allowed), problem.Choices(labels)))
}
