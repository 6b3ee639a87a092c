package published

import (
	"slices"
	"time"

	"github.com/draftgate/draftgate/internal/console/page"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/problem"
	"github.com/draftgate/draftgate/internal/shape"
	"github.com/draftgate/draftgate/internal/value"
)

// fieldOf makes a field of an action's parameter, a screen's field or an approver's output.
func fieldOf(asked flow.Input) *metadata.Field {
	f := &metadata.Field{
		Name: asked.Name, Label: metadata.Label(asked.Label), Type: metadata.FieldType(asked.Type), Required: asked.Required,
		Description: metadata.Label(asked.Description), Multiple: asked.Multiple, Reference: asked.Reference,
	}
	if f.Placeholder = metadata.Label(asked.Placeholder); asked.Reference != "" {
		f.Type = metadata.FieldLookup
	}
	for _, option := range asked.Options {
		f.Options = append(f.Options, metadata.Option{Value: option.Value, Label: metadata.Label(option.Label)})
	}
	return f
}

// heldTexts is what a question's inputs hold: what was posted, else what the address gives, else its default.
func heldTexts(r *page.Request, question flow.Input, zone *time.Location) ([]string, error) {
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
func (v *visit) questions(asked []flow.Input, hidden ...string) ([]*section, error) {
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

// answers reads what was posted for questions. An empty input is left out, unless it had a default to clear.
func answers(r *page.Request, asked []flow.Input) (map[string]any, error) {
	values, zone := map[string]any{}, r.Zone()
	var problems problem.List
	for _, question := range asked {
		if !r.PostForm.Has(wasPrefix + question.Name) {
			continue
		}
		answer, err := parse(fieldOf(question), r.PostForm[inputPrefix+question.Name], zone)
		if err != nil {
			problems.Add(problem.Invalid, problem.Path(question.Name), "%v", err)
		} else if answer != nil || question.Default != nil {
			values[question.Name] = answer
		}
	}
	return values, problems.Err()
}

func asObject(values map[string]any) shape.Object { return value.AppendJSON(nil, values) }
