package flow

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/plain"
)

// question is an action's parameter, a screen's field or an approver's output, with its default worked out.
type question struct {
	field             *metadata.Field
	help, placeholder string
	preset            any
	// zone is where a day that is given for a datetime begins.
	zone *time.Location
	// applies is nil for a question that is always asked. One that does not apply is not required.
	applies func(answers map[string]any) (bool, error)
}

// callers lists the nodes whose calls lead to the flow in progress.
func (g *segment) callers() (callers []flowplan.Caller) {
	for i, f := range g.frames[1:] {
		if outer := g.frames[i]; f.isRoot {
			callers = append(callers, flowplan.Caller{Plan: outer.plan, Node: outer.node})
		}
	}
	return callers
}

// ask prepares the questions of the node in progress.
func (g *segment) ask(planned []flowplan.Question) ([]question, error) {
	questions := make([]question, len(planned))
	for i, from := range planned {
		preset, err := g.eval(from.Default)
		if err != nil {
			return nil, err
		}
		name := from.Field.Name
		if _, isApproval := g.top().node.Step.(*flowplan.Approval); isApproval {
			name = g.top().node.ID + "." + name
		}
		questions[i] = question{field: g.top().plan.Asking(name, from.Field, g.data.Catalog.Flow, g.callers()...), help: string(from.Field.Description), placeholder: from.Placeholder, preset: preset, zone: g.data.Now.Location()}
		if from.VisibleWhen != nil {
			questions[i].applies = func(answers map[string]any) (bool, error) {
				defer g.showing(answers)()
				return g.holds(from.VisibleWhen)
			}
		}
	}
	return questions, nil
}

func describeQuestions(questions []question) []Input {
	inputs := make([]Input, len(questions))
	for i, q := range questions {
		field := q.field
		inputs[i] = Input{
			Name: field.Name, Label: string(field.Label), Type: string(field.Type), Required: field.Required, Description: q.help,
			Placeholder: q.placeholder, Multiple: field.IsList(), Reference: field.Target(), Conditional: q.applies != nil,
		}
		for _, option := range field.Options {
			inputs[i].Options = append(inputs[i].Options, Option{Value: option.Value, Label: string(option.Label)})
		}
		if q.preset != nil {
			inputs[i].Default = value.AppendJSON(nil, q.preset)
		}
	}
	return inputs
}

// take validates and returns the given answer to the question. A missing answer gets the default, while an
// explicit null stays empty.
func (q question) take(given map[string]any) (any, error) {
	if v, isGiven := given[q.field.Name]; isGiven {
		return q.field.NormalizeIn(v, q.zone)
	}
	return q.field.NormalizeComputed(q.preset, q.zone)
}

// inapplicable names the questions that do not apply to a half-filled form. An invalid answer counts as
// empty, and an answer to a question that does not apply is ignored.
func inapplicable(questions []question, given map[string]any) ([]string, error) {
	var names []string
	answers := make(map[string]any, len(questions))
	take := func(q question, from map[string]any) {
		var err error
		if answers[q.field.Name], err = q.take(from); err != nil {
			answers[q.field.Name] = nil
		}
	}
	for _, q := range questions {
		take(q, given)
	}
	for _, q := range questions {
		if applies, err := q.appliesTo(answers); err != nil {
			return nil, err
		} else if !applies {
			names = append(names, q.field.Name)
			take(q, nil)
		}
	}
	return names, nil
}

func (q question) appliesTo(answers map[string]any) (bool, error) {
	if q.applies == nil {
		return true, nil
	}
	return q.applies(answers)
}

// answer checks what was given, and returns an answer, possibly nil, for every question.
func answer(questions []question, given map[string]any, at problem.Path) (map[string]any, error) {
	var problems problem.List
	answers := make(map[string]any, len(questions))
	unfit := map[string]bool{}
	for _, q := range questions {
		name := q.field.Name
		var err error
		answers[name], err = q.take(given)
		if unfit[name] = err != nil; err != nil {
			problems = append(problems, problem.New(problem.Invalid, at.Key(name), "%s", problem.WordsOf(err)).About(string(q.field.Label)))
		}
	}
	for _, q := range questions {
		name := q.field.Name
		if !q.field.Required || unfit[name] || !isBlank(answers[name]) {
			continue
		}
		applies, err := q.appliesTo(answers)
		if err != nil {
			return nil, err
		}
		if applies {
			problems.Add(problem.Invalid, at.Key(name), "%s is required%s", problem.Either(q.field.Label.Or(name), q.field.Label.Or(plain.Name(name))), problem.ForAgents("; give a value of type "+string(q.field.Type)))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if _, asked := answers[name]; !asked && len(questions) == 0 {
			problems.Add(problem.Invalid, at.Key(name), "nothing is asked for here; leave it out")
		} else if !asked {
			problems.Add(problem.Invalid, at.Key(name), "this is not asked for; %s", problem.Either(problem.Suggest(name, maps.Keys(answers)), "open the form again"))
		}
	}
	return answers, problems.Err()
}

func isBlank(v any) bool {
	list, isList := v.([]any)
	return isList && len(list) == 0 || strings.TrimSpace(value.Text(v)) == ""
}
