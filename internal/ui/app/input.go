package app

import (
	"cmp"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/ui/page"
)

// A field's inputs are named inputPrefix plus the field's name. A form also posts wasPrefix plus that name, which
// distinguishes an empty input from one that was not on the form.
const (
	inputPrefix = "f."
	wasPrefix   = page.WasPrefix
	findPrefix  = "find."
	// clearPrefix names the box that removes a stored password or secret.
	clearPrefix = "clear."
	// maxChoices is how many records a lookup offers at once.
	maxChoices = 50
)

// input is the control for one field.
type input struct {
	Name, Label, Help, Placeholder string
	// Control is select, boxes, radios, checkbox, textarea, parts, file or fixed, or else the type of an input element.
	Control                  string
	Texts                    []string
	Was, Problem             string
	Required, Wide, Monotype bool
	Rows                     int
	Choices                  []choice
	Parts                    []metadata.Part
	Files                    page.FileInput
	// Fixed is the value of a field that cannot be changed.
	Fixed cell
	// Class styles that value.
	Class string
	// Searches is set for a lookup that has more records than it lists.
	Searches bool
	Search   string
	// Found describes the search's result.
	Found string
	// Clearable is set for a stored password or secret, whose input is never filled in.
	Clearable, Cleared bool
	// JSON is set for a box whose problems are located by line.
	JSON bool
	// Conditional marks an input, and Narrowed its choices, as depending on the form's other values.
	Conditional, Narrowed, Hidden bool
}

type choice struct{ Value, Label string }

// Text is what a single input holds.
func (in *input) Text() string { return strings.Join(in.Texts, "") }

// Holds reports whether a choice is made.
func (in *input) Holds(choice string) bool { return slices.Contains(in.Texts, choice) }

func isLongText(f *metadata.Field) bool { return f.Type.Info().Input == "textarea" }

// nameOf is the name of a field's inputs, without their prefix.
func (v *pageRequest) nameOf(f *metadata.Field) string { return v.scope + f.Name }

// newInput makes the control that suits a field. offered narrows a lookup's records.
func (v *pageRequest) newInput(f *metadata.Field, texts []string, offered *filter.Filter) (*input, error) {
	in := &input{
		Name: v.nameOf(f), Label: labelOf(f), Help: f.InlineHelpText.Or(string(f.Description)), Placeholder: string(f.Placeholder),
		Texts: texts, Required: f.IsRequired(), Control: cmp.Or(f.Type.Info().Input, "text"), Rows: cmp.Or(f.Rows, 4),
	}
	hint := func(text string) { in.Help = strings.TrimSpace(in.Help + " " + text) }
	switch kind, parts := f.Kind(), f.Type.Info().Parts; {
	case f.IsMasked():
	case kind == metadata.KindBool:
		in.Control = "checkbox"
	case kind == metadata.KindOption:
		in.offer(f, optionChoices(f))
	case kind == metadata.KindFile:
		return in, fileBuilder{v}.offer(in, f)
	case kind == metadata.KindReference:
		return in, v.lookups().offerRecords(in, f, offered)
	case parts != nil && len(texts) != 1:
		in.Control, in.Parts, in.Wide = "parts", parts, true
		in.Texts = append(texts, make([]string, len(parts))...)
	case kind == metadata.KindJSON:
		in.Control, in.Monotype, in.Wide, in.JSON = "textarea", true, true, true
		hint("As JSON.")
	case isTyped(f):
		in.Control, in.Rows = "textarea", 3
		hint("One to a line.")
	case isLongText(f) || strings.ContainsAny(in.Text(), "\r\n"): // an input would drop the line breaks
		in.Control, in.Monotype, in.Wide = "textarea", f.Type == "code" || f.Type == "html", true
		hint(f.Type.Info().Hint)
	case kind == metadata.KindDateTime:
		hint("Time zone: " + v.zone.String() + ".")
		if _, hasOffset := metadata.ParseInstant(in.Text()); hasOffset { // which a browser's date picker would drop
			in.Control = "text"
			hint("The clocks show this time twice, and the offset at the end says which is meant. Remove it if you change the day.")
		}
	case kind == metadata.KindNumber:
		if in.Control = "decimal"; f.IsFraction() {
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
			if f.Kind() == metadata.KindReference {
				label = "A record that you may not see"
			}
			if option := f.Option(held); option != nil {
				label = option.Label.Or(held)
			}
			in.Choices = append(in.Choices, choice{held, label})
		}
	}
}
