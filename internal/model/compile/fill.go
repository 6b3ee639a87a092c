package compile

import (
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// conversionKeys checks what is wrong with a fill or an option's renamedFrom in any release. Their content is left to
// Fill, since they stay in the definition long after the fields and options that they name have gone.
func (c fieldCheck) conversionKeys(at problem.Path, field *metadata.Field) {
	switch {
	case !field.HasFill():
	case field.IsServerSet() || field.IsSystem():
		c.Errorf(at.Key("fill"), "the server sets this field, so it cannot be filled; remove this key")
	case field.IsMasked():
		c.Errorf(at.Key("fill"), "a %s cannot be filled, since its source would stay readable; remove this key, and write the values to the records", field.Type)
	}
	claimed := map[string]string{}
	for i, option := range field.Options {
		for _, former := range option.RenamedFrom {
			at, key := at.Key("options").Index(i).Key("renamedFrom"), metadata.NameKey(former)
			switch {
			case key == "":
				c.Errorf(at, "a former value is empty; to give empty records an option, give the field a fill")
			case former == option.Value:
				c.Errorf(at, "%s is the option's present value; give a former one, or leave this key out", problem.Quote(former))
			case claimed[key] != "" && claimed[key] != option.Value:
				c.Errorf(at, "%s already becomes the option %s; name it in one option", problem.Quote(former), problem.Quote(claimed[key]))
			}
			claimed[key] = option.Value
		}
	}
}

// Fill compiles a field's fill in the release in which it acts. c and before are those of the published catalog.
func Fill(c *Context, at problem.Path, field *metadata.Field, before *metadata.Object) *Value {
	v, scope := literal(field.Fill), expr.ScopeOf(c, map[string]expr.Type{"record": expr.RecordOf(before)})
	var fill *Value
	e, isCEL := metadata.Envelope(v)
	if program, _ := expr.Compile(e.Source, scope, expr.Any); isCEL && program != nil && program.Type().Kind == expr.KindText && field.Kind() != metadata.KindOption {
		// Text is read as a converted field's would be, so a fill need only tidy it, or name a record by its title.
		fill = &Value{Field: field, Program: c.expression(at, e, scope, expr.Any)}
	} else {
		fill = c.value(at, field, v, scope)
	}
	if fill.Program != nil {
		fieldCheck{c}.refuseMaskedReads(at, before, fill.Program)
	}
	return fill
}
