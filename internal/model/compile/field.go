package compile

import (
	"cmp"
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// fieldCheck checks the fields of an object.
type fieldCheck struct{ *Context }

func (c fieldCheck) compile(at problem.Path, object *metadata.Object, field *metadata.Field) *CompiledField {
	compiled := &CompiledField{Field: field}
	c.Report(at, metadata.MachineName.Check("", field.Name))
	if field.Type == "" || c.Full() {
		return compiled
	}
	errorsBefore := len(c.Errors)
	c.typeKeys(at, field)
	c.bounds(at, field)
	c.conversionKeys(at, field)
	c.systemField(at, field)
	switch {
	case field.Type == metadata.FieldFormula:
		compiled.Formula = c.formula(at.Key("expression"), object, field)
	case field.Type == metadata.FieldSummary:
		compiled.Summary = c.summary(at.Key("summaryOperations"), object, field)
	case field.Type == metadata.FieldAutonumber:
		compiled.Number = c.numberFormat(at, object, field)
	case field.Type.Info().Kind == metadata.KindOption:
		compiled.OptionVisibleWhen = c.options(at.Key("options"), object, field)
	case field.Kind() == metadata.KindReference:
		compiled.Offered = c.reference(at, object, field)
	}
	if field.Type != metadata.FieldFormula && !field.Expression.IsZero() {
		// ObjectStack's example apps write this, so it is no error.
		c.expression(at.Key("expression"), field.Expression, expr.FormulaScope(c, object), expr.FieldType(field))
		c.Warnf(at.Key("expression"), `a field of type %s holds what is written to it, and its expression is not evaluated; use "type": "formula" to have it computed`, field.Type)
	}
	// A default can only be judged against settings that are right.
	if len(c.Errors) == errorsBefore {
		compiled.Default = c.fieldDefault(at.Key("defaultValue"), object, field)
	}
	if field.IsUnique() && !storedField.accepts(field) {
		c.Errorf(at.Key("unique"), "a field %s cannot be unique; remove this key", describeField(field))
	}
	if field.IsRequired() && field.Readonly && !field.HasDefault() {
		c.Warnf(at.Key("readonly"), "the field is required and read-only, so only the system can create a record; give it a defaultValue")
	}
	compiled.RequiredWhen = c.fieldRule(at.Key("requiredWhen"), field.RequiredWhen, object)
	compiled.ReadonlyWhen = c.fieldRule(at.Key("readonlyWhen"), field.ReadonlyWhen, object)
	compiled.VisibleWhen = c.predicate(at.Key("visibleWhen"), field.VisibleWhen, object)
	c.predicate(at.Key("settledWhen"), field.SettledWhen, object)
	c.Capabilities(at.Key("requiredPermissions"), field.RequiredPermissions)
	c.optionalField(at, "referenceVia", object, field.ReferenceVia, wordField)
	c.fieldGroup(at.Key("group"), object, field.Group)
	c.fieldRefs(at.Key("dependsOn"), object, field.DependsOn)
	return compiled
}

// fieldRule compiles a requiredWhen or a readonlyWhen.
func (c fieldCheck) fieldRule(at problem.Path, e metadata.Expression, object *metadata.Object) *expr.Program {
	if e.IsZero() {
		return nil
	}
	return c.expression(at, e, c.fieldRuleScope(object), expr.Bool)
}

func (c fieldCheck) fieldRuleScope(object *metadata.Object) *expr.Scope {
	link := object.Master()
	if link != nil && c.Object(link.Target()) != nil {
		return expr.FieldRuleScope(c, object, c.Object(link.Target()))
	}
	if link != nil || c.hasBrokenLink(object) {
		record := expr.RecordOf(object)
		return expr.ScopeOf(c, map[string]expr.Type{"record": record, "previous": record, "parent": expr.Any})
	}
	return expr.FieldRuleScope(c, object, nil)
}

// typeKeys reports keys that belong to other types of field. An essential key suggests that the
// type is wrong, so it is an error. Any other just has no effect, so it is a warning.
func (c fieldCheck) typeKeys(at problem.Path, f *metadata.Field) {
	for _, k := range [...]struct {
		key
		essential bool
	}{
		{key{"options", len(f.Options) > 0}, true},
		{key{"multiple", f.Multiple}, true},
		{key{"reference", f.Reference != ""}, true},
		{key{"summaryOperations", f.SummaryOperations != nil}, true},
		{key{"maxLength", f.MaxLength != nil}, false},
		{key{"minLength", f.MinLength != nil}, false},
		{key{"valueDomain", f.ValueDomain != ""}, false},
		{key{"min", f.Min != nil}, false},
		{key{"max", f.Max != nil}, false},
		{key{"scale", f.Scale != nil}, false},
		{key{"returnType", f.ReturnType != ""}, false},
		{key{"lookupFilters", len(f.LookupFilters) > 0}, false},
		{key{"accept", len(f.Accept) > 0}, false},
		{key{"maxSize", f.MaxSize != nil}, false},
		{key{"dimensions", f.Dimensions != nil}, false},
		// ObjectStack's compiler writes the defaults of these two on every field.
		{key{"deleteBehavior", f.DeleteBehavior != "" && f.DeleteBehavior != metadata.SetNull}, false},
		{key{"autonumberFormat", f.AutonumberFormat != "" && f.AutonumberFormat != metadata.DefaultNumberFormat}, false},
	} {
		if !k.written || slices.Contains(f.Type.Info().Keys, k.name) {
			continue
		}
		report := c.Warnf
		if k.essential {
			report = c.Errorf
		}
		report(at.Key(k.name), "a field of type %s does not use this key; remove it, or use one of the types %s", f.Type, problem.Choices(typesTaking(k.name)))
	}
}

func typesTaking(key string) (types []string) {
	for _, info := range metadata.FieldTypes {
		if slices.Contains(info.Keys, key) {
			types = append(types, string(info.Type))
		}
	}
	return types
}

func (c fieldCheck) bounds(at problem.Path, f *metadata.Field) {
	if f.Min != nil && f.Max != nil && f.Min.GreaterThan(f.Max.Decimal) {
		c.Errorf(at.Key("min"), "min is above max, so no value fits; lower it to at most %s", f.Max)
	}
	if f.MinLength != nil && f.MaxLength != nil && *f.MinLength > *f.MaxLength {
		c.Errorf(at.Key("minLength"), "minLength is above maxLength, so no text fits; lower it to at most %d", *f.MaxLength)
	}
	if f.Precision != nil && f.Scale != nil && *f.Scale > *f.Precision {
		c.Errorf(at.Key("scale"), "scale is above precision, which counts all digits; raise precision above %d", *f.Scale)
	}
}

func (c fieldCheck) systemField(at problem.Path, f *metadata.Field) {
	system := metadata.SystemField(f.Name)
	if system == nil {
		return
	}
	if f.Kind() != system.Kind() || f.IsList() || f.IsComputed() || f.IsMasked() || f.Target() != system.Target() && c.Object(f.Target()) != nil {
		c.Errorf(at.Key("type"), "%s is a system field of type %s; give it that type, or choose another name", f.Name, system.Type)
	}
}

func (c fieldCheck) fieldDefault(at problem.Path, object *metadata.Object, field *metadata.Field) *Value {
	if field.IsComputed() {
		if literal(field.DefaultValue) != nil {
			c.Errorf(at, "the server computes a field of type %s; remove this key", field.Type)
		}
		return nil
	}
	if written := c.defaultValue(at, field, field.DefaultValue, object); written != nil {
		if written.Program != nil {
			c.refuseMaskedReads(at, object, written.Program)
		}
		return written
	}
	var marked []any
	for _, option := range field.Options {
		if option.Default {
			marked = append(marked, option.Value)
		}
	}
	switch {
	case len(marked) == 0:
		return nil
	case field.IsList():
		return &Value{Field: field, Literal: marked}
	}
	return &Value{Field: field, Literal: marked[0]}
}

func (c fieldCheck) options(at problem.Path, object *metadata.Object, field *metadata.Field) map[string]*expr.Program {
	if len(field.Options) == 0 && field.Type != metadata.FieldTags {
		c.Missingf(at, `a field of type %s needs options; give some, such as [{"label": "Open", "value": "open"}]`, field.Type)
	}
	var conditions map[string]*expr.Program
	values, hasDefault := nameSet{}, false
	for i, option := range field.Options {
		at := at.Index(i)
		c.declare(at.Key("value"), values, option.Value, &metadata.DottedName)
		if option.Default && hasDefault && !field.IsList() {
			c.Errorf(at.Key("default"), "another option is already the default; mark only one")
		}
		hasDefault = hasDefault || option.Default
		putIfSet(&conditions, option.Value, c.predicate(at.Key("visibleWhen"), option.VisibleWhen, object))
	}
	return conditions
}

// reference checks a field that points to records, and returns its lookupFilters.
func (c fieldCheck) reference(at problem.Path, object *metadata.Object, field *metadata.Field) (compiled *filter.Filter) {
	reference := at.Key("reference")
	var target *metadata.Object
	switch name := cmp.Or(field.Target(), field.Reference); {
	case name == "":
		c.Missingf(reference, "a field of type %s needs the object that it points to; give its name", field.Type)
	case field.Reference != "" && field.Reference != name:
		c.Errorf(reference, "a field of type %s always points to %s; leave this key out, or use the type lookup", field.Type, name)
	default:
		target = c.NeedTarget(reference, name)
	}
	if field.Type == metadata.FieldMasterDetail {
		c.master(at, object, field)
	}
	if target != nil {
		c.optionalField(at, "displayField", target, field.DisplayField, anyField)
		c.optionalField(at, "descriptionField", target, field.DescriptionField, anyField)
		c.fieldRefs(at.Key("lookupColumns"), target, field.LookupColumns)
		for i, dependency := range field.DependsOn {
			c.optionalField(at.Key("dependsOn").Index(i), "param", target, dependency.Param, anyField)
		}
		rules := make([]metadata.FilterRule, len(field.LookupFilters))
		for i, rule := range field.LookupFilters {
			rules[i] = metadata.FilterRule(rule)
		}
		compiled = c.viewFilter(at.Key("lookupFilters"), rules, target)
	}
	c.relatedList(at, object, field)
	return compiled
}

// relatedList checks how the pages of a lookup's target list and edit this object's records.
func (c fieldCheck) relatedList(at problem.Path, object *metadata.Object, field *metadata.Field) {
	c.fieldList(at.Key("relatedListColumns"), object, field.RelatedListColumns, anyField)
	c.where(at.Key("relatedListFilter"), field.RelatedListFilter, object)
	c.optionalField(at, "inlineAmountField", object, field.InlineAmountField, numberField)
	for i, column := range field.InlineColumns {
		at := at.Key("inlineColumns").Index(i)
		c.choices(at.Key("options"), c.NeedField(at.Key("name"), object, column.Name), column.Options)
		c.fieldRule(at.Key("requiredWhen"), column.RequiredWhen, object)
		c.fieldRule(at.Key("readonlyWhen"), column.ReadonlyWhen, object)
		if column.Reference != "" {
			c.optionalField(at, "displayField", c.NeedTarget(at.Key("reference"), column.Reference), column.DisplayField, anyField)
		}
	}
}

// maxMasters bounds the search for a cycle among masters.
const maxMasters = 32

func (c fieldCheck) master(at problem.Path, object *metadata.Object, field *metadata.Field) {
	if field.DeleteBehavior == metadata.SetNull {
		c.Errorf(at.Key("deleteBehavior"), "a detail cannot outlive its master; use cascade or restrict, or the type lookup")
	}
	if field.Reference == metadata.SysUserName {
		c.Errorf(at.Key("reference"), "a user cannot be a master; use the type user")
		return
	}
	chain := []string{object.Name}
	for link := field; link != nil && len(chain) <= maxMasters; {
		if link.Reference == object.Name {
			c.Errorf(at.Key("reference"), "the object would be its own master: %s; use the type lookup or tree for one of the links", cycleText(chain))
			return
		}
		master := c.Object(link.Reference)
		if master == nil {
			return
		}
		chain, link = append(chain, master.Name), master.Master()
	}
}
