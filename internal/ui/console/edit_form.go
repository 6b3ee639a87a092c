package console

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/jsondoc"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// The form editor compares its inputs with the definition that the person started from, and turns the differences into
// patch operations. It therefore leaves alone whatever it does not show, and its changes can be applied on top of
// another writer's.

// textInput is the input for one of an item's top-level texts, such as its label.
type textInput struct{ Key, Label string }

func textInputs(t metadata.Type) []textInput {
	switch t {
	case metadata.TypeObject:
		return []textInput{{"label", "Label"}, {"pluralLabel", "Plural label"}, {"description", "Description"}}
	case metadata.TypeManifest:
		return []textInput{{"name", "Name"}, {"description", "Description"}}
	}
	return []textInput{{"label", "Label"}, {"description", "Description"}}
}

// fieldInputs is one field's row of inputs.
type fieldInputs struct {
	Name, Type string
	HasOptions bool
	definition gjson.Result
}

func fieldsOf(t metadata.Type, definition jsontext.Value) (fields []fieldInputs) {
	if t != metadata.TypeObject {
		return nil
	}
	for name, field := range gjson.GetBytes(definition, "fields").ForEach {
		fieldType := metadata.FieldType(field.Get("type").Str)
		fields = append(fields, fieldInputs{name.Str, string(fieldType), fieldType.Info().Kind == metadata.KindOption, field})
	}
	return fields
}

// displayText returns a member that is text or a locale map, on one line.
func displayText(definition []byte, key string) string {
	var label metadata.Label
	_ = json.Unmarshal([]byte(gjson.GetBytes(definition, key).Raw), &label) // an absent member is no text
	return strings.Join(strings.Fields(string(label)), " ")
}

// formValues returns what the inputs hold for a definition.
func formValues(t metadata.Type, definition jsontext.Value) url.Values {
	values := url.Values{}
	for _, text := range textInputs(t) {
		values.Set(text.Key, displayText(definition, text.Key))
	}
	for _, field := range fieldsOf(t, definition) {
		values.Set("label."+field.Name, displayText([]byte(field.definition.Raw), "label"))
		values.Set("required."+field.Name, when(field.definition.Get("required").Bool(), "on"))
		var lines []string
		for _, option := range field.definition.Get("options").Array() {
			lines = append(lines, option.Get("value").Str+": "+displayText([]byte(option.Raw), "label"))
		}
		values.Set("options."+field.Name, strings.Join(lines, "\n"))
	}
	return values
}

type formOption struct {
	Label string `json:"label"`
	Value string `json:"value"`
}

// parseOptions reads lines of the form "value: Label".
func parseOptions(text string) (options []formOption) {
	for line := range strings.Lines(text) {
		name, label, _ := strings.Cut(line, ":")
		if name = strings.TrimSpace(name); name != "" || strings.TrimSpace(label) != "" {
			options = append(options, formOption{cmp.Or(strings.TrimSpace(label), name), name})
		}
	}
	return options
}

type patch struct{ operations []jsondoc.Operation }

func (p *patch) remove(path string) {
	p.operations = append(p.operations, jsondoc.Operation{Op: "remove", Path: path})
}

func (p *patch) add(path string, raw jsontext.Value) {
	p.operations = append(p.operations, jsondoc.Operation{Op: "add", Path: path, Value: raw})
}

// setText sets a text, or removes it if text is empty. In a locale map it sets the English entry.
func (p *patch) setText(path string, current gjson.Result, text string) {
	switch {
	case text == "":
		p.remove(path)
	case current.IsObject():
		p.add(path+"/en", value.AppendJSON(nil, text))
	default:
		p.add(path, value.AppendJSON(nil, text))
	}
}

func formOperations(t metadata.Type, base jsontext.Value, form url.Values) ([]jsondoc.Operation, error) {
	if err := shape.Limits(base); err != nil {
		return nil, err
	}
	p, before := patch{operations: []jsondoc.Operation{}}, formValues(t, base)
	edited := func(input string) (string, bool) {
		text := strings.TrimSpace(typed(form.Get(input)))
		return text, text != before.Get(input)
	}
	for _, input := range textInputs(t) {
		if text, changed := edited(input.Key); changed {
			p.setText("/"+input.Key, gjson.GetBytes(base, input.Key), text)
		}
	}
	for _, field := range fieldsOf(t, base) {
		path := "/fields/" + field.Name
		if !form.Has("label."+field.Name) && !form.Has("remove."+field.Name) { // a restored form has no inputs for this field
			continue
		}
		if form.Has("remove." + field.Name) {
			p.remove(path)
			continue
		}
		if text, changed := edited("label." + field.Name); changed {
			p.setText(path+"/label", field.definition.Get("label"), text)
		}
		if text, changed := edited("required." + field.Name); changed {
			p.add(path+"/required", value.AppendJSON(nil, text != ""))
		}
		if text, changed := edited("options." + field.Name); changed && field.HasOptions {
			if err := checkOptions("options."+field.Name, parseOptions(text)); err != nil {
				return nil, err
			}
			if !field.definition.Get("options").IsArray() {
				p.add(path+"/options", []byte("[]"))
			}
			if err := p.setOptions(path+"/options/", parseOptions(before.Get("options."+field.Name)), parseOptions(text)); err != nil {
				return nil, err
			}
		}
	}
	err := p.addField(base, form)
	return p.operations, err
}

// setOptions edits options one by one, so that each keeps its colour and other settings.
func (p *patch) setOptions(path string, before, after []formOption) error {
	wanted, labels := map[string]bool{}, map[string]string{}
	var wantedOrder, order []string
	for _, option := range after {
		wanted[option.Value], wantedOrder = true, append(wantedOrder, option.Value)
	}
	for _, option := range before {
		if labels[option.Value] = option.Label; wanted[option.Value] {
			order = append(order, option.Value)
		} else {
			p.remove(path + option.Value)
		}
	}
	for _, option := range after {
		if label, exists := labels[option.Value]; !exists {
			raw, err := json.Marshal(option, jsontext.AllowInvalidUTF8(true))
			if err != nil {
				return err
			}
			p.add(path+"-", raw)
			order = append(order, option.Value)
		} else if label != option.Label {
			p.add(path+option.Value+"/label", value.AppendJSON(nil, option.Label))
		}
	}
	if !slices.Equal(order, wantedOrder) {
		for _, name := range wantedOrder {
			p.operations = append(p.operations, jsondoc.Operation{Op: "move", From: path + name, Path: path + "-"})
		}
	}
	return nil
}

func (p *patch) addField(base jsontext.Value, form url.Values) error {
	field := struct {
		Type      string       `json:"type"`
		Label     string       `json:"label,omitzero"`
		Required  bool         `json:"required,omitzero"`
		Reference string       `json:"reference,omitzero"`
		Options   []formOption `json:"options,omitzero"`
	}{form.Get("new.type"), strings.TrimSpace(form.Get("new.label")), form.Has("new.required"), strings.TrimSpace(form.Get("new.reference")), parseOptions(form.Get("new.options"))}
	name := strings.TrimSpace(form.Get("new.name"))
	if name == "" && field.Label == "" && field.Reference == "" && field.Options == nil {
		return nil
	}
	if err := metadata.MachineName.Check("new.name", name).Err(); err != nil {
		return err
	}
	if gjson.GetBytes(base, "fields."+name).Exists() {
		return problem.Refuse(problem.Exists, "new.name", "there is a field %s already; choose another name", problem.Quote(name))
	}
	raw, err := json.Marshal(field, jsontext.AllowInvalidUTF8(true))
	p.add("/fields/"+name, raw)
	return err
}
