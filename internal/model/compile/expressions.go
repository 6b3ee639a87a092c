package compile

import (
	"regexp"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// expression compiles the CEL at a path. It returns nil if none is written or it has mistakes.
func (c *Context) expression(at problem.Path, e metadata.Expression, scope *expr.Scope, want expr.Type) *expr.Program {
	if !c.isCEL(at, e) {
		return nil
	}
	program, problems := expr.Compile(e.Source, scope, want)
	c.Report(at, problems)
	if program != nil {
		c.CodeSize += program.Size()
		c.positionsNamedIn(at, e.Source)
		if want.Kind == expr.KindBool {
			c.CheckLogic(at, program, program.Terms(nil), nil)
		}
		for _, linked := range program.Followed() {
			if linked.IsMasked() {
				c.Errorf(at, "%s.%s is a %s, which cannot be read through a lookup; do not read it here", linked.Object, linked.Name, linked.Type)
				return nil
			}
		}
	}
	return program
}

// CheckLogic reports a condition that always holds or never holds, or that has an alternative which never holds.
// A plain false passes, since it switches a rule or a branch off on purpose.
func (c *Context) CheckLogic(at problem.Path, program *expr.Program, terms expr.Terms, isField func(name string) bool) {
	source := program.Source()
	if terms.SwitchedOff() {
		return
	}
	if terms.Contradict() {
		c.Errorf(at, "%s can never hold; join alternatives with ||, and name the value before a change as previous.<field>", problem.Quote(source))
	} else if name := expr.ExcludesNothing(source); name != "" {
		c.Errorf(at, "%s always differs from one of two values, so that test always holds; to exclude both, join the two != with &&", name)
	} else if program.HasDeadAlternative(isField) {
		c.Warnf(at, "an alternative in %s contradicts itself, so it never holds; check its && and its brackets", problem.Quote(source))
	}
}

// isCEL reports whether there is CEL to compile, and reports another dialect.
func (c *Context) isCEL(at problem.Path, e metadata.Expression) bool {
	if e.IsZero() || c.Full() || c.HasUndecodedKey(at) {
		return false
	}
	if e.Dialect != "" && e.Dialect != "cel" {
		c.Errorf(at.Key("dialect"), `the dialect %s cannot be used here; write CEL, with "dialect": "cel"`, problem.Quote(e.Dialect))
		return false
	}
	return true
}

// positionTest matches 'x' in current_user.positions, and current_user.positions.exists(p, p == 'x').
var positionTest = regexp.MustCompile(`['"]([^'"]+)['"]\s+in\s+(?:\w+\.|current_)?user\.positions\b|user\.positions\.exists\(\s*\w+\s*,\s*\w+\s*==\s*['"]([^'"]+)['"]`)

// positionsNamedIn checks the positions for which an expression tests the user.
func (c *Context) positionsNamedIn(at problem.Path, source string) {
	for _, match := range positionTest.FindAllStringSubmatch(source, -1) {
		Need[metadata.Position](c, at, metadata.TypePosition, match[1]+match[2])
	}
}

// predicate compiles a condition over record and current_user, such as a visibleWhen.
func (c *Context) predicate(at problem.Path, e metadata.Expression, object *metadata.Object) *expr.Program {
	if e.IsZero() {
		return nil
	}
	return c.expression(at, e, expr.FormulaScope(c, object), expr.Bool)
}
