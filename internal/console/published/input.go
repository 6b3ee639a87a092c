package published

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/console/page"
	"github.com/draftgate/draftgate/internal/filter"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/problem"
	"github.com/draftgate/draftgate/internal/records"
	"github.com/draftgate/draftgate/internal/shape"
	"github.com/draftgate/draftgate/internal/value"
)

// A field's inputs are named inputPrefix and the field. Beside them a form posts
// wasPrefix and the field, which tells an empty input from one that was not on the form.
const (
	inputPrefix = "f."
	wasPrefix   = "was."
	findPrefix  = "find."
	// maxChoices is how many records a lookup offers at once.
	maxChoices = 50
)

// input is the control for one field.
type input struct {
	Name, Label, Help, Placeholder string
	// Control is select, boxes, radios, checkbox, textarea, parts or fixed, or else the type of an input element.
	Control                  string
	Texts                    []string
	Was, Problem             string
	Required, Wide, Monotype bool
	Rows                     int
	Choices                  []choice
	Parts                    []part
	// Fixed is the value of a field that cannot be changed.
	Fixed cell
	// Searches is set for a lookup that has more records than it lists.
	Searches bool
	Search   string
	// Conditional marks an input, and Narrowed its choices, as depending on the form's other values.
	Conditional, Narrowed, Hidden bool
}

type choice struct{ Value, Label string }

// Text is what a single input holds.
func (in *input) Text() string { return strings.Join(in.Texts, "") }

// Holds reports whether a choice is made.
func (in *input) Holds(choice string) bool { return slices.Contains(in.Texts, choice) }

// form is the dot of the template "form".
type form struct {
	Title, Description, Warning string
	Crumbs                      []entry
	// Subjects are the records that the form is about.
	Subjects cell
	Sections []*section
	// Problems are those that belong to no input.
	Problems    problem.List
	Refused     bool
	Zone        string
	Submit      string
	Danger      bool
	Inert       bool
	Cancel      string
	Action      string
	ContinueURL string
}

// isSaving reports whether a form is posted to be acted on, and not only to be shown anew.
func isSaving(r *page.Request) bool { return r.Method == http.MethodPost && !r.Form.Has("refresh") }

// blame puts each problem of a refusal beside its input, whose name is the last or only part of its path.
func (v *visit) blame(f *form, refusal error) {
	f.Zone, f.Action = v.zone.String(), cmp.Or(f.Action, v.URL.RequestURI())
	if refusal == nil {
		return
	}
	f.Refused = true
problems:
	for _, p := range v.Refused(refusal).Problems {
		name := string(p.Path)
		for _, prefix := range []string{"params.", "inputs.", "outputs."} {
			name = strings.TrimPrefix(name, prefix)
		}
		for _, s := range f.Sections {
			for _, in := range s.Inputs {
				if in.Name == name && in.Problem == "" {
					in.Problem, in.Hidden, s.Hidden = p.Message, false, false
					continue problems
				}
			}
		}
		f.Problems = append(f.Problems, p)
	}
}

func isLongText(f *metadata.Field) bool {
	return slices.Contains([]metadata.FieldType{"textarea", "markdown", "html", "richtext", "code", "signature"}, f.Type)
}

var inputTypes = map[metadata.FieldType]string{
	metadata.FieldEmail: "email", metadata.FieldURL: "url", metadata.FieldPhone: "tel", metadata.FieldPassword: "password", metadata.FieldSecret: "password",
	metadata.FieldDate: "date", metadata.FieldDateTime: "datetime-local", "time": "time",
}

// newInput makes the control that suits a field. offered narrows a lookup's records.
func (v *visit) newInput(f *metadata.Field, texts []string, offered *filter.Filter) (*input, error) {
	in := &input{
		Name: f.Name, Label: labelOf(f), Help: f.InlineHelpText.Or(string(f.Description)), Placeholder: string(f.Placeholder),
		Texts: texts, Required: f.IsRequired(), Control: cmp.Or(inputTypes[f.Type], "text"), Rows: cmp.Or(f.Rows, 4),
	}
	hint := func(text string) { in.Help = strings.TrimSpace(in.Help + " " + text) }
	switch kind, parts := f.Kind(), partsByType[f.Type]; {
	case kind == metadata.KindBool:
		in.Control = "checkbox"
	case kind == metadata.KindOption:
		in.offer(f, optionChoices(f))
	case kind == metadata.KindReference:
		return in, v.offerRecords(in, f, offered)
	case parts != nil && len(texts) != 1:
		in.Control, in.Parts, in.Wide = "parts", parts, true
		in.Texts = append(texts, make([]string, len(parts))...)
	case kind == metadata.KindJSON:
		in.Control, in.Monotype, in.Wide = "textarea", true, true
		hint("As JSON.")
	case isTyped(f):
		in.Control, in.Rows = "textarea", 3
		hint("One to a line.")
	case isLongText(f) || strings.ContainsAny(in.Text(), "\r\n"): // an input would drop the line breaks
		in.Control, in.Monotype, in.Wide = "textarea", f.Type == "code" || f.Type == "html", true
		hint(map[metadata.FieldType]string{"markdown": "In Markdown.", "html": "In HTML.", "richtext": "Plain text or HTML."}[f.Type])
	case kind == metadata.KindFile:
		in.Placeholder = cmp.Or(in.Placeholder, "https://")
		hint("The file's address.")
	case kind == metadata.KindDateTime:
		hint("Time zone: " + v.zone.String() + ".")
	case kind == metadata.KindNumber:
		if in.Control = "decimal"; isFraction(f) {
			hint("0.25 is 25%.")
		} else if f.Min != nil && f.Max != nil {
			hint("From " + f.Min.String() + " to " + f.Max.String() + ".")
		}
	case f.Type == "color":
		in.Placeholder = cmp.Or(in.Placeholder, "#2563EB")
	}
	return in, nil
}

func optionChoices(f *metadata.Field) (choices []choice) {
	for _, option := range f.Options {
		choices = append(choices, choice{option.Value, option.Label.Or(option.Value)})
	}
	return choices
}

// offer sets the choices. What the input holds is always among them, so that saving does not clear it.
func (in *input) offer(f *metadata.Field, choices []choice) {
	in.Control, in.Choices = "select", choices
	if f.IsList() {
		in.Control = "boxes"
	} else if f.Type == "radio" {
		in.Control = "radios"
	}
	for _, held := range in.Texts {
		if held != "" && !slices.ContainsFunc(in.Choices, func(c choice) bool { return c.Value == held }) {
			label := held
			if option := f.Option(held); option != nil {
				label = option.Label.Or(held)
			}
			in.Choices = append(in.Choices, choice{held, label})
		}
	}
}

// offerRecords lists the chosen records of a lookup, then the first that match the search.
func (v *visit) offerRecords(in *input, f *metadata.Field, offered *filter.Filter) error {
	target := v.data.Catalog.Objects().Object(f.Target())
	if target == nil {
		return nil
	}
	var ids []any
	for _, id := range in.Texts {
		if id != "" {
			ids = append(ids, id)
		}
	}
	choices, _, err := v.findRecords(target, filter.In(metadata.ID, ids...), "", len(ids))
	if err != nil {
		return err
	}
	in.Search = strings.TrimSpace(v.Form.Get(findPrefix + f.Name))
	found, more, err := v.findRecords(target, offered, in.Search, maxChoices)
	in.Searches = more || v.Form.Has(findPrefix+f.Name)
	in.Narrowed = in.Searches || len(f.DependsOn) > 0
	in.offer(f, append(choices, slices.DeleteFunc(found, func(c choice) bool { return slices.Contains(choices, c) })...))
	return err
}

// findRecords returns the first records whose title has some text, by title. It
// finds none where the visitor may not look.
func (v *visit) findRecords(target *metadata.Object, where *filter.Filter, text string, limit int) (choices []choice, more bool, err error) {
	if text != "" {
		fields := []*metadata.Field{target.TitleField()}
		if target == metadata.SysUser {
			fields = append(fields, target.Field("email"))
		}
		where = filter.And(where, matching(fields, text))
	}
	found, err := v.data.Query(records.Query{Object: target.Name, Where: where, Limit: limit, CountTo: limit})
	if isRefusal(err) {
		return nil, false, nil
	} else if err != nil {
		return nil, false, err
	}
	for _, record := range found.Records {
		choices = append(choices, choice{record.ID(), titleOf(target, record)})
	}
	slices.SortStableFunc(choices, func(a, b choice) int { return cmp.Compare(strings.ToLower(a.Label), strings.ToLower(b.Label)) })
	return choices, found.HasMore, nil
}

// fieldOf makes a field of an action's parameter, a screen's field or an approver's output.
func fieldOf(asked flow.Input) *metadata.Field {
	f := &metadata.Field{
		Name: asked.Name, Label: metadata.Label(asked.Label), Type: metadata.FieldType(asked.Type), Required: asked.Required && !asked.Conditional,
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

// questions is the section that asks for a flow's or an action's inputs, if there are any.
func (v *visit) questions(asked []flow.Input) ([]*section, error) {
	if len(asked) == 0 {
		return nil, nil
	}
	s := &section{Columns: 1}
	for _, question := range asked {
		f := fieldOf(question)
		texts, given := v.Form[inputPrefix+f.Name]
		if v.Form.Has(wasPrefix + f.Name) {
			texts = v.PostForm[inputPrefix+f.Name]
		} else if !given && question.Default != nil {
			preset, err := value.Decode(question.Default)
			if err != nil {
				return nil, err
			}
			texts = textsOf(f, preset, v.zone)
		}
		in, err := v.newInput(f, texts, nil)
		if err != nil {
			return nil, err
		}
		s.Inputs = append(s.Inputs, in)
	}
	return []*section{s}, nil
}

// answers reads what was posted for questions.
func answers(r *page.Request, asked []flow.Input) (map[string]any, error) {
	values, zone := map[string]any{}, zoneOf(r)
	var problems problem.List
	for _, question := range asked {
		if !r.PostForm.Has(wasPrefix + question.Name) {
			continue
		}
		answer, err := parse(fieldOf(question), r.PostForm[inputPrefix+question.Name], zone)
		if err != nil {
			problems.Add(problem.Invalid, problem.Path(question.Name), "%v", err)
		} else if answer != nil {
			values[question.Name] = answer
		}
	}
	return values, problems.Err()
}

func asObject(values map[string]any) shape.Object { return value.AppendJSON(nil, values) }
