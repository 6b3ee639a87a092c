package compile

import (
	"cmp"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// Decode calls metadata.Decode. For an object it then sets each formula's ReturnType, GivesList
// and FollowsLookups from its expression, so that uses of the formula can be checked.
func Decode[T any](name string, raw []byte) (*T, problem.List) {
	definition, problems := metadata.Decode[T](name, raw)
	if object, _ := any(definition).(*metadata.Object); object != nil && object.Fields.Len() <= metadata.MaxFields {
		inferFormulas(object)
	}
	return definition, problems
}

var returnTypes = map[expr.Kind]string{
	expr.KindNumber: "number", expr.KindText: "text", expr.KindBool: "boolean",
	expr.KindDate: "date", expr.KindDateTime: "datetime", expr.KindTime: "time",
}

// lookupDetector is a metadata.Objects that knows no object. It notes that an expression asked for one.
type lookupDetector struct{ followed bool }

func (d *lookupDetector) Object(string) *metadata.Object {
	d.followed = true
	return nil
}

func inferFormulas(object *metadata.Object) {
	formulas := func(names []string) []string {
		return slices.DeleteFunc(names, func(name string) bool { return object.Field(name).Type != metadata.FieldFormula })
	}
	compile := func(name string) (program *expr.Program, followed bool) {
		var lookups lookupDetector
		scope := expr.FormulaScope(&lookups, object)
		scope.AsDeclared = true
		program, _ = expr.Compile(object.Field(name).Expression.Source, scope, expr.Any) // Object reports the problems
		return program, lookups.followed
	}
	reads := func(name string) []string {
		if program, _ := compile(name); program != nil {
			return formulas(program.Fields(object.Name))
		}
		return nil
	}
	for _, name := range dependencyOrder(formulas(slices.Clone(object.Fields.Keys())), reads, func([]string) {}) {
		if program, followed := compile(name); program != nil {
			field := object.Field(name)
			field.ReturnType = cmp.Or(field.ReturnType, returnTypes[program.Type().Kind])
			field.GivesList = field.ReturnType == "" && program.Type().Kind == expr.KindList
			field.FollowsLookups = followed || slices.ContainsFunc(program.Fields(object.Name), func(read string) bool { return object.Field(read).FollowsLookups })
		}
	}
}

func (c fieldCheck) formula(at problem.Path, object *metadata.Object, field *metadata.Field) *expr.Program {
	if field.Expression.IsZero() {
		c.Missingf(at, "a formula needs an expression; give CEL over record, such as record.price * record.quantity")
		return nil
	}
	program := c.expression(at, field.Expression, expr.FormulaScope(c, object), expr.FieldType(field))
	if program == nil {
		return nil
	}
	c.refuseMaskedReads(at, object, program)
	return program
}

// refuseMaskedReads reports an expression that would copy a masked value into a field that is shown.
func (c fieldCheck) refuseMaskedReads(at problem.Path, object *metadata.Object, program *expr.Program) {
	for _, name := range program.Fields(object.Name) {
		if field := object.Field(name); field.IsMasked() {
			c.Errorf(at, "%s is a %s, which this would reveal; do not read it here", name, field.Type)
		}
	}
}

// refuseLookupFormulas reports the first of the fields that is a formula through a lookup. Its value
// depends on who reads it, so no stored value can be computed from it.
func (c fieldCheck) refuseLookupFormulas(at problem.Path, object *metadata.Object, names ...string) {
	for _, name := range names {
		if field := object.Field(name); field != nil && field.FollowsLookups {
			c.Errorf(at, "%s is a formula that reads through a lookup, so it changes with another record and with who reads it, and nothing stored can be made from it; copy the looked-up value into a field of %s, with a CEL defaultValue or a flow, and compute from that", name, object.Name)
			return
		}
	}
}

// MaxFormulaDepth is the longest chain of formulas that is computed, since each link takes stack.
const MaxFormulaDepth = 1000

// formulaChains reports formulas that read each other in a circle or in too long
// a chain, also through other objects and records. It names each formula as object.field.
func (c fieldCheck) formulaChains(object *metadata.Object, fields map[string]*CompiledField) {
	var own []string
	for name, field := range object.Fields.All() {
		if field.Type == metadata.FieldFormula {
			own = append(own, object.Name+"."+name)
		}
	}
	read := map[string][]string{}
	reads := func(formula string) []string {
		holder, name, _ := strings.Cut(formula, ".")
		if holder == object.Name {
			read[formula] = formulasRead(object, fields[name].Formula)
			return read[formula]
		}
		linked := c.Object(holder)
		program, _ := expr.Compile(linked.Field(name).Expression.Source, expr.FormulaScope(c, linked), expr.Any) // its own check reports the problems
		read[formula] = formulasRead(linked, program)
		return read[formula]
	}
	order := dependencyOrder(own, reads, func(cycle []string) {
		at := problem.Path("fields")
		if first := slices.IndexFunc(cycle, func(formula string) bool { return strings.HasPrefix(formula, object.Name+".") }); first >= 0 {
			cycle = slices.Concat(cycle[first:], cycle[:first])
			at = at.Key(strings.TrimPrefix(cycle[0], object.Name+".")).Key("expression")
		}
		c.Errorf(at, "the formula depends on itself: %s; break the cycle", strings.ReplaceAll(" "+cycleText(cycle), " "+object.Name+".", " ")[1:])
	})
	depth, warned := make(map[string]int, len(order)), false
	for _, formula := range order {
		for _, needed := range read[formula] {
			depth[formula] = max(depth[formula], depth[needed])
		}
		depth[formula]++
		name, isOwn := strings.CutPrefix(formula, object.Name+".")
		if !isOwn || depth[formula] <= MaxFormulaDepth {
			continue
		}
		if fields[name].TooDeep = true; !warned {
			warned = true
			c.Warnf(problem.Path("fields").Key(name).Key("expression"), "this formula ends a chain of more than %d that read one another, so it and those that read it have no value; store a step of the chain in a field", MaxFormulaDepth)
		}
	}
}

// formulasRead names the formulas that a program of an object reads.
func formulasRead(object *metadata.Object, program *expr.Program) (formulas []string) {
	if program == nil {
		return nil
	}
	for _, name := range program.Fields(object.Name) {
		if object.Field(name).Type == metadata.FieldFormula {
			formulas = append(formulas, object.Name+"."+name)
		}
	}
	for _, linked := range program.Followed() {
		if linked.Type == metadata.FieldFormula {
			formulas = append(formulas, linked.Object+"."+linked.Name)
		}
	}
	return formulas
}
