package flowplan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/invopop/jsonschema"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

func init() {
	define(readDecision, NodeType{
		Name:     "decision",
		Summary:  "Takes the first branch whose condition holds.",
		Effect:   NoEffect,
		Waits:    never,
		synonyms: []string{"condition", "if", "switch", "branch"},
		route:    routeDecision,
	})
}

// DecisionConfig is the config of a decision node. Without conditions its edges decide.
type DecisionConfig struct {
	Conditions []DecisionCondition  `json:"conditions,omitzero" jsonschema_description:"The first that holds picks the edge with the same label."`
	Mode       string               `json:"mode,omitzero" jsonschema:"enum=exclusive,enum=inclusive" jsonschema_description:"inclusive takes every edge whose condition holds, not only the first."`
	Condition  *metadata.Expression `json:"condition,omitzero" jsonschema_description:"Has no effect: put a lone condition on the edge that it guards."`
}

// JSONSchemaExtend explains where a lone condition goes.
func (DecisionConfig) JSONSchemaExtend(s *jsonschema.Schema) {
	shape.Refuse(s, "expression", problem.Invalid, LoneConditionAdvice)
}

// LoneConditionAdvice is the message for a decision whose one condition is in its config.
const LoneConditionAdvice = `a decision has no single condition; put it on the edge that it guards, and mark the other edge "isDefault": true`

// DecisionCondition is one labelled branch of a decision.
type DecisionCondition struct {
	Label      string               `json:"label" jsonschema:"required,minLength=1"`
	Expression *metadata.Expression `json:"expression" jsonschema:"required"`
}

// Decision takes the first of Branches whose condition holds. If it has none, the conditions of its edges decide.
type Decision struct {
	Branches []Branch
	// Inclusive takes every edge whose condition holds, not only the first.
	Inclusive bool
}

// takesFirstMatch reports whether the node leaves by at most one of its edges that have a condition.
func (n *Node) takesFirstMatch() bool {
	decision, ok := n.Step.(*Decision)
	return ok && !decision.Inclusive
}

// Branch is one labelled condition of a Decision.
type Branch struct {
	Label     string
	Condition *expr.Program
}

func (s *Decision) describe(Vocabulary) string {
	if s.Inclusive {
		return "take every branch that applies"
	}
	return "take the first branch that applies"
}

func (*Decision) trace(*usesTracer, *Node) {}

func readDecision(c *compiler, n *node, config *DecisionConfig) func() Step {
	n.loneCondition = config.Condition != nil
	for _, condition := range config.Conditions {
		if condition.Label != "" && condition.Expression != nil {
			n.branches = append(n.branches, condition.Label)
		}
	}
	return func() Step {
		step := &Decision{Inclusive: config.Mode == "inclusive"}
		if step.Inclusive && len(config.Conditions) > 0 {
			c.Errorf(n.key("mode"), "of labelled conditions only the first that holds is taken; put the conditions on the edges, or remove this key")
		}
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

func routeDecision(c *compiler, n *node, edges []*edge) {
	labels := make(map[string]bool, len(n.branches)) // true once an edge has the label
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
		c.Errorf(n.key("condition"), LoneConditionAdvice)
		n.undecoded = true
	} else if n.loneCondition {
		c.Warnf(n.key("condition"), "this condition has no effect, because the branches have their own; remove it")
	}
	doubtful := n.undecoded || n.graph.broken || slices.ContainsFunc(plain, func(e *edge) bool { return c.HasUndecodedKey(e.at()) })
	if !doubtful {
		unmatched := slices.DeleteFunc(slices.Clone(n.branches), func(label string) bool { return labels[label] })
		checkDecision(c, n, edges, plain, fallback, unmatched)
	}
	for _, e := range plain {
		e.fallback = true
	}
}

// checkDecision requires an edge for each labelled condition, and at most one default edge. plain are the
// edges without a condition, and unmatched the labels without an edge.
func checkDecision(c *compiler, n *node, edges, plain []*edge, fallback *edge, unmatched []string) {
	switch {
	case len(unmatched) > 0:
		reportUnmatched(c, n, plain, unmatched)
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

// reportUnmatched reports each condition that has no edge. If an edge's label looks like a typo for it, the
// error is on that edge.
func reportUnmatched(c *compiler, n *node, plain []*edge, unmatched []string) {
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
