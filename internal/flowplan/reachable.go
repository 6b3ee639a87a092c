package flowplan

import (
	"slices"

	"github.com/draftgate/draftgate/internal/expr"
	"github.com/draftgate/draftgate/internal/problem"
)

// The checks here find branches that can never run.

// maxCompared bounds the conditions of a decision that are compared in pairs.
const maxCompared = 32

func (c *compiler) terms(source string) expr.Terms {
	return expr.TermsOf(source, func(name string) bool { return c.symbols[name] == nil && c.symbols["record"] == nil })
}

// guard is a condition of a decision.
type guard struct {
	name, source string
	at           problem.Path
}

// checkShadowing refuses a condition that only holds when an earlier one does.
func (c *compiler) checkShadowing(guards []guard) {
	if len(guards) < 2 {
		return
	}
	var earlier []expr.Terms
	for _, g := range guards[:min(len(guards), maxCompared)] {
		terms := c.terms(g.source)
		i := slices.IndexFunc(earlier, terms.Imply)
		if i >= 0 && g.source != "" {
			c.Errorf(g.at, "this branch is never taken, because a decision takes the first that matches and %s matches whenever this one does; put the narrower condition first", problem.Quote(guards[i].name))
		}
		earlier = append(earlier, terms)
	}
}
