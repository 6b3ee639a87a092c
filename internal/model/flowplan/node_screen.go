package flowplan

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

func init() {
	define(readScreen, NodeType{
		Name:     "screen",
		Summary:  "Pauses to ask the user, or to show a message or a record's form.",
		Effect:   AsksPeople,
		Waits:    screenWaits,
		synonyms: []string{"form"},
		oldKeys:  oldDataKeys,
		answers:  screenVariables,
		outline:  outlineScreen,
	})
}

// ScreenConfig is the config of a screen node: questions, or with objectName a record's form.
type ScreenConfig struct {
	Title        metadata.FlowValue            `json:"title,omitzero"`
	Description  metadata.FlowValue            `json:"description,omitzero"`
	Fields       []ScreenField                 `json:"fields,omitzero" jsonschema_description:"Each answer becomes a variable of the field's name."`
	WaitForInput *bool                         `json:"waitForInput,omitzero" jsonschema_description:"true pauses even without fields; false skips the screen."`
	ObjectName   string                        `json:"objectName,omitzero"`
	Mode         string                        `json:"mode,omitzero" jsonschema:"enum=create,enum=edit"`
	RecordID     metadata.FlowValue            `json:"recordId,omitzero" jsonschema_description:"The record to edit."`
	Defaults     shape.Map[metadata.FlowValue] `json:"defaults,omitzero"`
	IDVariable   string                        `json:"idVariable,omitzero" jsonschema_description:"Gets the id of the saved record."`
}

// ScreenField is one question on a screen.
type ScreenField struct {
	Name           string               `json:"name" jsonschema:"required,minLength=1"`
	Label          string               `json:"label,omitzero"`
	Type           string               `json:"type,omitzero" jsonschema_description:"A field type; text by default."`
	Required       bool                 `json:"required,omitzero"`
	Options        []ScreenOption       `json:"options,omitzero"`
	DefaultValue   metadata.FlowValue   `json:"defaultValue,omitzero"`
	Placeholder    string               `json:"placeholder,omitzero"`
	Description    string               `json:"description,omitzero"`
	InlineHelpText string               `json:"inlineHelpText,omitzero"`
	Min            *metadata.Number     `json:"min,omitzero"`
	Max            *metadata.Number     `json:"max,omitzero"`
	Reference      string               `json:"reference,omitzero" jsonschema_description:"The object whose records a lookup offers."`
	VisibleWhen    *metadata.Expression `json:"visibleWhen,omitzero"`
}

// ScreenOption is one choice of a ScreenField.
type ScreenOption struct {
	Value string `json:"value" jsonschema:"required"`
	Label string `json:"label,omitzero"`
}

// Screen asks the user. Each answer becomes a variable of its field's name.
type Screen struct {
	Title, Description *Value
	// Pauses is false for a screen that is skipped; its fields then take their defaults.
	Pauses bool
	Fields []Question
	// Form is set for a screen on which the client saves a record.
	Form *Form
}

// Question is something that a person enters on a screen or with a decision.
type Question struct {
	// Field has the name, label, type, options and whether it is required. Field.Normalize checks an answer.
	Field       *metadata.Field
	Placeholder string
	Default     *Value
	// VisibleWhen may read the other answers. It is nil if the question is always shown.
	VisibleWhen *expr.Program
}

// Form is a screen on which the client creates or edits a record, and then resumes with its id.
type Form struct {
	Object     string
	Edit       bool
	RecordID   *Value
	Defaults   []Member
	IDVariable string
}

func (s *Screen) describe(w Vocabulary) string {
	title := when(s.Title != nil, " titled "+say(w, s.Title))
	switch {
	case !s.Pauses:
		return "pass over a screen" + title
	case s.Form != nil && s.Form.Edit:
		return "let the user edit " + w.One(s.Form.Object) + ", " + say(w, s.Form.RecordID) + ", in a form" + title
	case s.Form != nil:
		return "let the user create " + w.One(s.Form.Object) + " in a form" + title
	case len(s.Fields) > 0:
		return "ask the user for " + list(s.Fields, func(q Question) string { return q.Field.Label.Or(q.Field.Name) }) + when(title != "", " on a screen"+title)
	}
	return "show the user a screen" + title
}

func (s *Screen) trace(t *usesTracer, _ *Node) {
	if s.Form != nil {
		t.writes(s.Form.Object, s.Form.Defaults)
	}
}

func screenWaits(n RawNode) bool { return n.get("waitForInput").Type != gjson.False }

// screenVariables names the variables that a screen sets.
func screenVariables(n RawNode) (names []string) {
	for _, name := range append(n.get("fields.#.name").Array(), n.get("idVariable")) {
		if name.Str != "" {
			names = append(names, name.Str)
		}
	}
	return names
}

func outlineScreen(o *outline, n RawNode) {
	o.screens = o.screens || screenWaits(n)
	for _, name := range screenVariables(n) {
		o.answers[name] = true
	}
}

func readScreen(c *compiler, n *node, config *ScreenConfig) func() Step {
	for i, field := range config.Fields {
		c.declare(n, field.Name, n.key("fields").Index(i).Key("name"))
	}
	c.declare(n, config.IDVariable, n.key("idVariable"))
	return func() Step {
		step := &Screen{
			Title: c.message(config.Title, n.key("title")), Description: c.message(config.Description, n.key("description")),
			Pauses: len(config.Fields) > 0 || config.ObjectName != "", Form: compileForm(c, n, config),
		}
		if config.WaitForInput != nil {
			step.Pauses = *config.WaitForInput
		}
		if step.Pauses {
			c.plan.Facts.Waits = true
			c.noteScreen(n.at, "a screen")
		}
		step.Fields = compileQuestions(c, n, config.Fields)
		return step
	}
}

func compileForm(c *compiler, n *node, config *ScreenConfig) *Form {
	if config.ObjectName == "" {
		if config.Mode != "" || config.RecordID != nil || config.Defaults.Len() > 0 || config.IDVariable != "" {
			c.reportMissing(n, "objectName", "mode, recordId, defaults and idVariable belong to a record's form; give its objectName, or remove them")
		}
		return nil
	}
	object := c.needObject(config.ObjectName, n.key("objectName"))
	form := &Form{Object: config.ObjectName, Edit: config.Mode == "edit", IDVariable: config.IDVariable}
	form.RecordID = c.dataValue(config.RecordID, expr.Text, n.key("recordId"))
	switch {
	case len(config.Fields) > 0:
		c.Errorf(n.key("fields"), "a screen is either a record's form or a list of questions; remove fields or objectName")
	case form.Edit && form.RecordID == nil:
		c.reportMissing(n, "recordId", `a form that edits needs its record; give "recordId": "{record.id}" or another id`)
	case form.RecordID != nil && !form.Edit:
		c.reportMissing(n, "mode", `a form that creates takes no recordId; give "mode": "edit", or remove recordId`)
	case object != nil:
		c.expect(form.RecordID, expr.IDOf(object.Name), n.key("recordId"), "recordId")
	}
	for name, raw := range config.Defaults.All() {
		at := n.key("defaults").Key(name)
		field := c.NeedField(at, object, name)
		if field != nil && field.IsServerSet() {
			c.Errorf(at, "the server sets %s; remove it", problem.Quote(name))
			field = nil
		}
		form.Defaults = append(form.Defaults, Member{name, c.fieldValue(field, raw, at)})
	}
	c.assign(config.IDVariable, idOf(object))
	return form
}

func compileQuestions(c *compiler, n *node, fields []ScreenField) []Question {
	questions := make([]Question, len(fields))
	asked := make(map[string]bool, len(fields))
	for i, f := range fields {
		at := n.key("fields").Index(i)
		if asked[f.Name] && f.Name != "" {
			c.Errorf(at.Key("name"), "the screen asks for %s twice; keep one", problem.Quote(f.Name))
		}
		asked[f.Name] = true
		field := &metadata.Field{Name: f.Name, Label: metadata.Label(f.Label), Description: metadata.Label(cmp.Or(f.InlineHelpText, f.Description)), Required: f.Required}
		for _, option := range f.Options {
			field.Options = append(field.Options, metadata.Option{Value: option.Value, Label: metadata.Label(cmp.Or(option.Label, option.Value))})
		}
		if len(f.Options) > 0 && f.Type == "" {
			f.Type = string(metadata.FieldSelect)
		}
		switch field.Type = answerType(c, f.Type, at.Key("type")); {
		case c.HasUndecodedKey(at):
			field.Type = ""
		case field.Kind() == metadata.KindOption && len(f.Options) == 0:
			c.Errorf(at.Key("options"), "there is nothing to choose from; give options as [{value, label}]")
			field.Type = ""
		case field.Kind() != metadata.KindOption && field.Type != "" && len(f.Options) > 0:
			c.Errorf(at.Key("type"), `a question of type %s takes no options; use the type "select"`, field.Type)
		}
		limitAnswer(c, field, &f, at)
		questions[i] = Question{Field: field, Placeholder: f.Placeholder, Default: c.fieldValue(field, f.DefaultValue, at.Key("defaultValue"))}
	}
	c.state = n.after()
	for _, q := range questions {
		c.assign(q.Field.Name, expr.FieldType(q.Field))
	}
	for i, f := range fields {
		questions[i].VisibleWhen = c.condition(f.VisibleWhen, n.key("fields").Index(i).Key("visibleWhen")).Program
	}
	return questions
}

// limitAnswer gives a question its bounds, or the object that it picks from.
func limitAnswer(c *compiler, field *metadata.Field, f *ScreenField, at problem.Path) {
	switch {
	case field.Type == "":
	case (f.Min != nil || f.Max != nil) && field.Kind() != metadata.KindNumber:
		c.Errorf(at.Key("type"), `a question of type %s takes no min or max; use the type "number"`, field.Type)
	case f.Min != nil && f.Max != nil && f.Min.GreaterThan(f.Max.Decimal):
		c.Errorf(at.Key("max"), "no answer fits, since max is less than min; swap them")
	case f.Reference != "" && field.Kind() != metadata.KindReference:
		c.Errorf(at.Key("type"), `a question of type %s takes no reference; use the type "lookup"`, field.Type)
	case f.Reference == "" || c.NeedTarget(at.Key("reference"), f.Reference) != nil:
		field.Min, field.Max, field.Reference = f.Min, f.Max, f.Reference
	}
}

var answerSynonyms = map[string]metadata.FieldType{
	"": metadata.FieldText, "string": metadata.FieldText, "integer": metadata.FieldNumber, "checkbox": metadata.FieldBoolean, "picklist": metadata.FieldSelect,
}

// answerType reads the type of something that a person enters. It is empty after an error.
func answerType(c *compiler, name string, at problem.Path) metadata.FieldType {
	t := cmp.Or(answerSynonyms[name], metadata.FieldType(name))
	enterable := func(t metadata.FieldType) bool { return t != "" && !(&metadata.Field{Type: t}).IsComputed() }
	if enterable(t.Info().Type) {
		return t
	}
	var names []string
	for _, info := range metadata.FieldTypes {
		if enterable(info.Type) {
			names = append(names, string(info.Type))
		}
	}
	c.Errorf(at, "%s is not a type that a person can enter; %s", problem.Quote(name), problem.Suggest(name, slices.Values(names)))
	return ""
}
