package check

import (
	"slices"

	"github.com/draftgate/draftgate/internal/expr"
	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/problem"
)

// Decode is metadata.Decode, after which an object's formulas also have the
// returnType that their expressions imply, so that their uses can be checked.
func Decode[T any](name string, raw []byte) (*T, problem.List) {
	definition, problems := metadata.Decode[T](name, raw)
	if object, _ := any(definition).(*metadata.Object); object != nil && object.Fields.Len() <= metadata.MaxFields {
		inferReturnTypes(object)
	}
	return definition, problems
}

var returnTypes = map[expr.Kind]string{expr.KindNumber: "number", expr.KindText: "text", expr.KindBool: "boolean", expr.KindDate: "date"}

func inferReturnTypes(object *metadata.Object) {
	untyped := func(names []string) []string {
		return slices.DeleteFunc(names, func(name string) bool {
			field := object.Field(name)
			return field.Type != metadata.FieldFormula || field.ReturnType != ""
		})
	}
	compile := func(name string) *expr.Program {
		program, _ := expr.Compile(object.Field(name).Expression.Source, expr.FormulaScope(object), expr.Any) // Object reports the problems
		return program
	}
	reads := func(name string) []string {
		if program := compile(name); program != nil {
			return untyped(program.Fields(object.Name))
		}
		return nil
	}
	for _, name := range dependencyOrder(untyped(slices.Clone(object.Fields.Keys())), reads, func([]string) {}) {
		if program := compile(name); program != nil {
			object.Field(name).ReturnType = returnTypes[program.Type().Kind]
		}
	}
}

func (c *Context) formula(at problem.Path, object *metadata.Object, field *metadata.Field) *expr.Program {
	if field.Expression.IsZero() {
		c.Missingf(at, "a formula needs an expression; give CEL over record, such as record.price * record.quantity")
		return nil
	}
	program := c.expression(at, field.Expression, expr.FormulaScope(object), expr.FieldType(field))
	c.keepsSecrets(at, object, program)
	return program
}

// keepsSecrets reports an expression that would copy a masked value into a field that is shown.
func (c *Context) keepsSecrets(at problem.Path, object *metadata.Object, program *expr.Program) {
	if program == nil {
		return
	}
	for _, name := range program.Fields(object.Name) {
		if field := object.Field(name); field.IsMasked() {
			c.Errorf(at, "%s is a %s, which this would reveal; do not read it here", name, field.Type)
		}
	}
}

// orderFormulas puts each formula after those that it reads, and reports each cycle once.
func (c *Context) orderFormulas(object *metadata.Object, fields map[string]*CompiledField) []string {
	formulas := func(names []string) []string {
		return slices.DeleteFunc(names, func(name string) bool { return fields[name] == nil || fields[name].Formula == nil })
	}
	return dependencyOrder(formulas(slices.Clone(object.Fields.Keys())), func(name string) []string {
		return formulas(fields[name].Formula.Fields(object.Name))
	}, func(cycle []string) {
		c.Errorf(problem.Path("fields").Key(cycle[0]).Key("expression"), "the formula depends on itself: %s; break the cycle", cycleText(cycle))
	})
}
