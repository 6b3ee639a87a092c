package flowplan

import (
	"cmp"
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

func readScreen(c *compiler, n *node, config *metadata.ScreenConfig) func() Step {
	for i, field := range config.Fields {
		c.declare(n, field.Name, n.key("fields").Index(i).Key("name"))
	}
	c.declare(n, config.IDVariable, n.key("idVariable"))
	return func() Step {
		step := &Screen{
			Title: c.message(config.Title, n.key("title")), Description: c.message(config.Description, n.key("description")),
			Pauses: len(config.Fields) > 0 || config.ObjectName != "", Form: c.form(n, config),
		}
		if config.WaitForInput != nil {
			step.Pauses = *config.WaitForInput
		}
		if step.Pauses {
			c.plan.Facts.Waits = true
			c.needsPerson(n.at, "a screen")
		}
		step.Fields = c.questions(n, config.Fields)
		return step
	}
}

func (c *compiler) form(n *node, config *metadata.ScreenConfig) *Form {
	if config.ObjectName == "" {
		if config.Mode != "" || config.RecordID != nil || config.Defaults.Len() > 0 || config.IDVariable != "" {
			c.lacks(n, "objectName", "mode, recordId, defaults and idVariable belong to a record's form; give its objectName, or remove them")
		}
		return nil
	}
	object := c.needObject(config.ObjectName, n.key("objectName"))
	form := &Form{Object: config.ObjectName, Edit: config.Mode == "edit", IDVariable: config.IDVariable}
	form.RecordID = c.data(config.RecordID, expr.Text, n.key("recordId"))
	switch {
	case len(config.Fields) > 0:
		c.Errorf(n.key("fields"), "a screen is either a record's form or a list of questions; remove fields or objectName")
	case form.Edit && form.RecordID == nil:
		c.lacks(n, "recordId", `a form that edits needs its record; give "recordId": "{record.id}" or another id`)
	case form.RecordID != nil && !form.Edit:
		c.lacks(n, "mode", `a form that creates takes no recordId; give "mode": "edit", or remove recordId`)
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

func (c *compiler) questions(n *node, fields []metadata.ScreenField) []Question {
	questions := make([]Question, len(fields))
	asked := make(map[string]bool, len(fields))
	for i, f := range fields {
		at := n.key("fields").Index(i)
		if asked[f.Name] && f.Name != "" {
			c.Errorf(at.Key("name"), "the screen asks for %s twice; keep one", problem.Quote(f.Name))
		}
		asked[f.Name] = true
		field := &metadata.Field{Name: f.Name, Label: metadata.Label(f.Label), Description: metadata.Label(f.Description), Required: f.Required}
		for _, option := range f.Options {
			field.Options = append(field.Options, metadata.Option{Value: option.Value, Label: metadata.Label(cmp.Or(option.Label, option.Value))})
		}
		if len(f.Options) > 0 && f.Type == "" {
			f.Type = string(metadata.FieldSelect)
		}
		switch field.Type = c.answerType(f.Type, at.Key("type")); {
		case c.HasUndecodedKey(at):
			field.Type = ""
		case field.Kind() == metadata.KindOption && len(f.Options) == 0:
			c.Errorf(at.Key("options"), "there is nothing to choose from; give options as [{value, label}]")
			field.Type = ""
		case field.Kind() != metadata.KindOption && field.Type != "" && len(f.Options) > 0:
			c.Errorf(at.Key("type"), `a question of type %s takes no options; use the type "select"`, field.Type)
		}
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

var answerSynonyms = map[string]metadata.FieldType{
	"": metadata.FieldText, "string": metadata.FieldText, "integer": metadata.FieldNumber, "checkbox": metadata.FieldBoolean, "picklist": metadata.FieldSelect,
}

// answerType reads the type of something that a person enters. It is empty after an error.
func (c *compiler) answerType(name string, at problem.Path) metadata.FieldType {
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
