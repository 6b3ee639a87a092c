package flowplan

import (
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/expr"
)

// The checks here find branches that can never run, and cycles that are never left.

// maxCompared bounds the conditions of a decision that are compared in pairs.
const maxCompared = 32

// guard is a compiled condition with its terms. Its program is nil if there is none, or it has errors.
type guard struct {
	*expr.Program
	terms expr.Terms
	// name is its label, or the id of its edge.
	name string
}

// checkLogic reports a condition that can never hold, either by itself or together with the trigger's condition.
func (c *valueCompiler) checkLogic(program *expr.Program, at problem.Path) expr.Terms {
	isField := func(name string) bool { return c.symbols[name] == nil && !c.record.shadowed }
	terms := program.Terms(isField)
	if terms.SwitchedOff() {
		c.Warnf(at, "%s never holds, so what it guards never runs; correct it, unless that is meant", problem.Quote(program.Source()))
		return nil
	}
	errors := len(c.Errors)
	if c.CheckLogic(at, program, terms, isField); len(c.Errors) > errors {
		return nil
	}
	if c.recordIsAsTriggered() && c.triggerTerms.Exclude(terms) {
		c.Warnf(at, "%s never holds here, because the flow starts only if %s; change one of the two", problem.Quote(program.Source()), problem.Quote(c.plan.Trigger.Condition.Source()))
	}
	return terms
}

// recordIsAsTriggered reports whether the record is sure to be unchanged since the trigger's condition read it.
func (c *valueCompiler) recordIsAsTriggered() bool {
	facts := &c.plan.Facts
	return c.triggerTerms != nil && !facts.Waits && len(facts.Creates)+len(facts.Updates)+len(facts.Deletes)+len(facts.Calls) == 0 &&
		!c.current.cyclic && c.current.graph == c.start.graph
}

// checkShadowing refuses a decision's condition if an earlier one holds whenever it does. It returns the
// earlier conditions with this one added.
func (c *compiler) checkShadowing(earlier []guard, g guard, at problem.Path) []guard {
	if g.terms == nil || len(earlier) == maxCompared {
		return earlier
	}
	if i := slices.IndexFunc(earlier, func(e guard) bool { return g.terms.Imply(e.terms) }); i >= 0 {
		c.Errorf(at, "this branch is never taken, because a decision takes the first that matches and %s matches whenever this one does; put the narrower condition first", problem.Quote(earlier[i].name))
	}
	return append(earlier, g)
}

// checkCyclesVary warns of a cycle in which each round takes the same branches as the one before.
func (c *compiler) checkCyclesVary(g *graph) {
	varies := false
	var closing *edge
	for i, n := range g.nodes {
		if !n.cyclic || len(c.Errors) > 0 {
			continue
		}
		varies = varies || n.varies || n.hasFaultEdge || n.mayChangeConditions()
		if back := slices.IndexFunc(n.out, func(e *edge) bool { return e.back }); back >= 0 {
			closing = n.out[back]
		}
		if i+1 < len(g.nodes) && g.nodes[i+1].component == n.component {
			continue
		}
		if !varies {
			c.Warnf(closing.at(), "nothing in this cycle changes what its conditions read, so a run that repeats it once never leaves; count the rounds in an assignment, and test that count")
		}
		varies = false
	}
}

// mayChangeConditions reports whether records or the time may differ after the node, or it may see that they do.
func (n *node) mayChangeConditions() bool {
	return n.Effect() != NoEffect && n.Effect() != NotifiesPeople || len(n.kind.Regions) > 0 || n.kind.Waits(n.raw())
}
