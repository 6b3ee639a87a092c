package flowplan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

func readDecision(c *compiler, n *node, config *metadata.DecisionConfig) func() Step {
	n.loneCondition = config.Condition != nil
	for _, condition := range config.Conditions {
		if condition.Label != "" && condition.Expression != nil {
			n.branches = append(n.branches, condition.Label)
		}
	}
	return func() Step {
		step := &Decision{}
		var guards []guard
		for i, condition := range config.Conditions {
			at := n.key("conditions").Index(i).Key("expression")
			g := c.condition(condition.Expression, at)
			g.name = condition.Label
			guards = c.checkShadowing(guards, g, at)
			step.Branches = append(step.Branches, Branch{condition.Label, g.Program})
		}
		return step
	}
}

func (c *compiler) routeDecision(n *node, edges []*edge) {
	labels := make(map[string]bool, len(n.branches)) // whether an edge carries it
	for _, label := range n.branches {
		labels[label] = false
	}
	var fallback *edge
	var plain []*edge
	for _, e := range edges {
		if _, ok := labels[e.def.Label]; ok {
			e.branch, labels[e.def.Label] = e.def.Label, true
		}
		switch {
		case e.fallback && fallback != nil:
			c.Errorf(e.at().Key("isDefault"), "the decision already has the default edge %s; give this one a condition", problem.Quote(fallback.def.ID))
		case e.fallback:
			fallback = e
		case e.branch != "":
		case e.def.Condition == nil:
			plain = append(plain, e)
		}
	}
	if n.loneCondition && len(n.branches) == 0 && !slices.ContainsFunc(edges, func(e *edge) bool { return e.def.Condition != nil }) {
		c.Errorf(n.key("condition"), metadata.LoneConditionAdvice)
		n.damaged = true
	} else if n.loneCondition {
		c.Warnf(n.key("condition"), "this condition has no effect, because the branches have their own; remove it")
	}
	doubtful := n.damaged || n.graph.broken || slices.ContainsFunc(plain, func(e *edge) bool { return c.HasUndecodedKey(e.at()) })
	if !doubtful {
		unmatched := slices.DeleteFunc(slices.Clone(n.branches), func(label string) bool { return labels[label] })
		c.checkDecision(n, edges, plain, fallback, unmatched)
	}
	for _, e := range plain {
		e.fallback = true
	}
}

// checkDecision requires an edge for each labelled condition, and at most one for "otherwise".
func (c *compiler) checkDecision(n *node, edges, plain []*edge, fallback *edge, unmatched []string) {
	switch {
	case len(unmatched) > 0:
		c.reportUnmatched(n, plain, unmatched)
	case len(edges) == 0:
		c.Errorf(n.at, "no edge leaves the decision %s; add an edge with a condition for each branch", problem.Quote(n.ID))
	case len(plain) > 1 && len(plain) == len(edges):
		c.Errorf(plain[0].at().Key("condition"), "no edge of the decision %s has a condition, and a label alone decides nothing; give each edge but one a condition", problem.Quote(n.ID))
	case len(plain) > 1 || len(plain) == 1 && fallback != nil:
		c.Errorf(plain[0].at().Key("condition"), "the edges %s and %s both leave the decision %s with no condition, and only one can be its default; give this one a condition", problem.Quote(plain[0].def.ID), problem.Quote(cmp.Or(fallback, plain[len(plain)-1]).def.ID), problem.Quote(n.ID))
	case len(edges) == 1 && edges[0].def.Condition == nil && len(n.branches) == 0:
		c.Warnf(n.at, "the decision %s has no condition, so its one edge is always taken; give the edge a condition", problem.Quote(n.ID))
	case len(plain) == 1 && len(n.branches) > 0 && plain[0].def.Label != "" && !strings.EqualFold(plain[0].def.Label, "default"):
		c.Warnf(plain[0].at().Key("label"), `no condition has the label %s, so this edge is taken when none holds; say so with "isDefault": true`, problem.Quote(plain[0].def.Label))
	}
}

// reportUnmatched blames an edge whose label misspells a condition's, else the condition.
func (c *compiler) reportUnmatched(n *node, plain []*edge, unmatched []string) {
	for _, e := range plain[:min(len(plain), maxCompared)] {
		if label := problem.Nearest(e.def.Label, slices.Values(unmatched)); label != "" {
			c.Errorf(e.at().Key("label"), "no condition of the decision %s has the label %s; did you mean %s?", problem.Quote(n.ID), problem.Quote(e.def.Label), problem.Quote(label))
			unmatched = slices.DeleteFunc(unmatched, func(other string) bool { return other == label })
		}
	}
	for _, label := range unmatched {
		if c.Full() {
			return
		}
		at := n.key("conditions").Index(slices.Index(n.branches, label)).Key("label")
		c.Errorf(at, `no edge that leaves the decision has the label %s; give the edge for this branch "label": %[1]s`, problem.Quote(label))
	}
}
