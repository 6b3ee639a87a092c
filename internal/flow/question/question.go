// Package question describes what a person or an agent is asked to enter, and checks the answers. It serves
// an action's parameters, a screen's fields and an approver's outputs.
package question

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/plain"
)

// Question is one thing to enter, with its default worked out.
type Question struct {
	Field             *metadata.Field
	Help, Placeholder string
	Default           any
	// Zone is where a day that is given for a datetime begins.
	Zone *time.Location
	// Data, if set, decides which uploaded files may be given.
	Data *records.Session
	// Applies is nil for a question that is always asked. One that does not apply is not required.
	Applies func(answers map[string]any) (bool, error)
}

// ForInputs returns a question for each input variable of a flow.
func ForInputs(data *records.Session, plan *flowplan.Plan) (questions []Question) {
	for _, variable := range plan.Variables {
		if variable.Input {
			fieldType := metadata.FieldType(variable.Kind)
			if fieldType == "" || fieldType == "list" || fieldType == "object" {
				fieldType = "json"
			}
			questions = append(questions, Question{Field: plan.Asking(variable.Name, &metadata.Field{Name: variable.Name, Type: fieldType}, data.Live.Flow), Zone: data.Now.Location(), Data: data})
		}
	}
	return questions
}

// take validates and returns the given answer to the question. A missing answer gets the default, while an
// explicit null stays empty.
func (q Question) take(given map[string]any) (any, error) {
	if v, isGiven := given[q.Field.Name]; isGiven {
		v, err := q.Field.NormalizeIn(v, q.Zone)
		if err != nil || q.Data == nil {
			return v, err
		}
		return q.Data.AdmitUploads(q.Field, v)
	}
	return q.Field.NormalizeComputed(q.Default, q.Zone)
}

// Inapplicable names the questions that do not apply to a half-filled form. An invalid answer counts as
// empty, and an answer to a question that does not apply is ignored.
func Inapplicable(questions []Question, given map[string]any) ([]string, error) {
	var names []string
	answers := make(map[string]any, len(questions))
	take := func(q Question, from map[string]any) {
		var err error
		if answers[q.Field.Name], err = q.take(from); err != nil {
			answers[q.Field.Name] = nil
		}
	}
	for _, q := range questions {
		take(q, given)
	}
	for _, q := range questions {
		if applies, err := q.appliesTo(answers); err != nil {
			return nil, err
		} else if !applies {
			names = append(names, q.Field.Name)
			take(q, nil)
		}
	}
	return names, nil
}

func (q Question) appliesTo(answers map[string]any) (bool, error) {
	if q.Applies == nil {
		return true, nil
	}
	return q.Applies(answers)
}

// Check checks what was given, and returns an answer, possibly nil, for every question.
func Check(questions []Question, given map[string]any, at problem.Path) (map[string]any, error) {
	var problems problem.List
	answers := make(map[string]any, len(questions))
	unfit := map[string]bool{}
	for _, q := range questions {
		name := q.Field.Name
		var err error
		answers[name], err = q.take(given)
		if unfit[name] = err != nil; err != nil {
			problems = append(problems, problem.New(problem.Invalid, at.Key(name), "%s", problem.WordsOf(err)).About(string(q.Field.Label)))
		}
	}
	for _, q := range questions {
		name := q.Field.Name
		if !q.Field.Required || unfit[name] || !isBlank(answers[name]) {
			continue
		}
		applies, err := q.appliesTo(answers)
		if err != nil {
			return nil, err
		}
		if applies {
			problems.Add(problem.Invalid, at.Key(name), "%s is required%s", problem.Either(q.Field.Label.Or(name), q.Field.Label.Or(plain.Name(name))), problem.ForAgents("; give a value of type "+string(q.Field.Type)))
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
