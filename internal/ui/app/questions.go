package app

import (
	"slices"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/flow/question"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/ui/page"
)

// yesNoOrLeave is the type of a question that sets a checkbox field whose stored values
// the form does not show. A checkbox could not tell No from untouched.
const yesNoOrLeave = "yes, no or leave"

// leavable turns an optional checkbox question without a default into a choice of Yes, No or "Leave as it is". It
// returns any other question unchanged.
func leavable(asked question.Input) question.Input {
	if fieldOf(asked).Kind() == metadata.KindBool && !asked.Required && asked.Default == nil {
		asked.Type, asked.Placeholder = yesNoOrLeave, "Leave as it is"
		asked.Options = []question.Option{{Value: "true", Label: "Yes"}, {Value: "false", Label: "No"}}
	}
	return asked
}

// fieldOf makes a field of an action's parameter, a screen's field or an approver's output.
func fieldOf(asked question.Input) *metadata.Field {
	f := &metadata.Field{
		Name: asked.Name, Label: metadata.Label(asked.Label), Type: metadata.FieldType(asked.Type), Required: asked.Required,
		Description: metadata.Label(asked.Description), Multiple: asked.Multiple, Reference: asked.Reference,
		Accept: asked.Accept, MaxSize: asked.MaxSize,
	}
	if f.Placeholder = metadata.Label(asked.Placeholder); asked.Reference != "" {
		f.Type = metadata.FieldLookup
	} else if asked.Type == yesNoOrLeave {
		f.Type = "radio"
	}
	for _, option := range asked.Options {
		f.Options = append(f.Options, metadata.Option{Value: option.Value, Label: metadata.Label(option.Label)})
	}
	return f
}

// heldTexts is what a question's inputs hold: what was posted, else what the address gives, else its default.
func heldTexts(r *page.Request, question question.Input, zone *time.Location) ([]string, error) {
	if r.Form.Has(wasPrefix + question.Name) {
		return r.PostForm[inputPrefix+question.Name], nil
	}
	if texts, given := r.Form[inputPrefix+question.Name]; given || question.Default == nil {
		return texts, nil
	}
	preset, err := value.Decode(question.Default)
	return textsOf(fieldOf(question), preset, zone), err
}

// questions is the section that asks for a flow's or an action's inputs, if there are any.
// The hidden ones are in the page too, for the script to show once they apply.
func (v *pageRequest) questions(asked []question.Input, hidden ...string) ([]*section, error) {
	if len(asked) == 0 {
		return nil, nil
	}
	s := &section{Columns: 1}
	for _, question := range asked {
		texts, err := heldTexts(v.Request, question, v.zone)
		if err != nil {
			return nil, err
		}
		in, err := v.newInput(fieldOf(question), texts, nil)
		if err != nil {
			return nil, err
		}
		in.Conditional, in.Hidden = question.Conditional, slices.Contains(hidden, question.Name)
		s.Inputs = append(s.Inputs, in)
	}
	return []*section{s}, nil
}

// answers reads the posted answers to some questions. It leaves out hidden questions, and empty inputs unless they
// clear a default.
func (v *pageRequest) answers(asked []question.Input, hidden ...string) (map[string]any, error) {
	values := map[string]any{}
	problems := v.strays(func(input string) bool {
		return slices.ContainsFunc(asked, func(question question.Input) bool { return question.Name == input })
	})
	for _, question := range asked {
		if !v.PostForm.Has(wasPrefix+question.Name) || slices.Contains(hidden, question.Name) {
			continue
		}
		f, texts := fieldOf(question), v.PostForm[inputPrefix+question.Name]
		if v.lookups().isSearched(f) {
			found, err := v.lookups().search(f, texts, nil)
			if err != nil {
				return nil, err
			}
			if texts = found.held; !found.decided {
				problems = append(problems, undecided(f.Name))
			}
		}
		switch answer, err := parse(f, texts, v.zone); {
		case err != nil:
			problems.Add(problem.Invalid, problem.Path(question.Name), "%v", err)
		case answer != nil && question.Type == yesNoOrLeave:
			values[question.Name] = answer == "true"
		case answer != nil || question.Default != nil && !f.IsMasked(): // a password's default is not shown
			values[question.Name] = answer
		}
	}
	return values, problems.Err()
}

// answers calls pageRequest.answers in a new transaction, for a handler that is not in one.
func (p *Pages) answers(r *page.Request, asked []question.Input) (values map[string]any, err error) {
	err = p.read(r, false, func(v *pageRequest) (err error) {
		values, err = v.answers(asked)
		return err
	})
	return values, err
}

func asObject(values map[string]any) shape.Object { return value.AppendJSON(nil, values) }
