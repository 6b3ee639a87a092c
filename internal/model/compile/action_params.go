package compile

import (
	"cmp"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// input compiles a parameter. One that names a field gets a copy of it, without its default and its read-only flag.
func (c actionCheck) input(at problem.Path, action *metadata.Action, param *metadata.Param, object *metadata.Object) *Input {
	field := &metadata.Field{Type: metadata.FieldText}
	source := c.paramSource(at, action, param, object)
	switch {
	case source != nil:
		copied := *source
		copied.Readonly, copied.DefaultValue, copied.Storage = false, nil, metadata.FieldStorage{}
		copied.Required = source.Required && param.Field != ""
		field = &copied
	case param.Field != "" || action.Kind() == metadata.ActionUpdate || c.HasUndecodedKey(at):
		field.Type = ""
	}
	field.Name = cmp.Or(param.Name, param.Field)
	field.Type = cmp.Or(param.Type, field.Type)
	field.Label = cmp.Or(param.Label, field.Label)
	field.Reference = cmp.Or(param.Reference, field.Reference)
	field.MaxSize = cmp.Or(param.MaxSize, field.MaxSize)
	field.Required = field.Required || param.Required
	field.Multiple = field.Multiple || param.Multiple
	if param.Options != nil {
		field.SetOptions(param.Options)
	}

	switch {
	case field.Name == "":
		c.Missingf(at.Key("name"), "a parameter needs a name; give name, or field to copy one of the object's")
	case source == nil && (field.Type == metadata.FieldFormula || field.Type == metadata.FieldSummary):
		c.Errorf(at.Key("type"), "nobody enters a value of type %s; use a type such as text or number", field.Type)
	case source != nil && !expr.FieldType(field).Fits(expr.FieldType(source)):
		c.Errorf(at.Key("type"), "the parameter does not fit the field %s, which is %s; leave its type out", source.Name, describeField(source))
	case source != nil:
		for i, option := range param.Options {
			c.operand(at.Key("options").Index(i).Key("value"), source, option.Value)
		}
	case field.Kind() == metadata.KindOption && len(field.Options) == 0:
		c.Missingf(at.Key("options"), "a parameter of type %s needs options; give some, or copy a field", field.Type)
	case field.Kind() == metadata.KindReference && field.Target() == "":
		c.Missingf(at.Key("reference"), "a parameter of type %s needs the object that it points to; give its name", field.Type)
	}
	if param.Reference != "" {
		c.NeedTarget(at.Key("reference"), param.Reference)
	}

	hint, _ := action.AI.ParamHints.Get(field.Name)
	input := &Input{
		Field:       field,
		VisibleWhen: c.predicate(at.Key("visible"), param.Visible.Expression, object),
		Default:     c.defaultValue(at.Key("defaultValue"), field, param.DefaultValue, object),
		Help:        cmp.Or(hint.Description, string(param.Description), string(param.HelpText)),
	}
	if param.DefaultFromRow && field.Name != "" && (param.Field == "" || source != nil) {
		if from := c.NeedField(at.Key("defaultFromRow"), object, cmp.Or(param.Field, param.Name)); from != nil {
			input.FromRow = from.Name
		}
	}
	return input
}

// paramSource returns the field that a parameter copies, or that an update writes it to.
func (c actionCheck) paramSource(at problem.Path, action *metadata.Action, param *metadata.Param, object *metadata.Object) *metadata.Field {
	switch {
	case action.Kind() == metadata.ActionUpdate && param.Name != "":
		if param.Field != "" && param.Field != param.Name {
			c.Errorf(at.Key("name"), "an update writes a parameter to the field of its name; leave name out")
			return nil
		}
		return c.writable(at.Key("name"), object, param.Name)
	case param.Field == "":
		return nil
	case action.Kind() == metadata.ActionUpdate:
		return c.writable(at.Key("field"), object, param.Field)
	case param.ObjectOverride != "":
		object = c.NeedTarget(at.Key("objectOverride"), param.ObjectOverride)
	case action.ObjectName == "":
		c.Missingf(at.Key("objectOverride"), "a global action has no object to copy the field from; name the object here")
	}
	return c.NeedField(at.Key("field"), object, param.Field)
}
