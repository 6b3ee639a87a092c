package flowplan

import "github.com/draftgate/draftgate/internal/model/metadata"

func init() {
	define(readStart, NodeType{
		Name:       "start",
		Summary:    "Where a run begins. Its config is the flow's one trigger, whatever the flow's type says.",
		Effect:     NoEffect,
		Waits:      never,
		synonyms:   []string{"trigger"},
		oldKeys:    oldDataKeys,
		findConfig: func(_ *compiler, n *node) { n.config = wrapCronEnvelope(n.config) },
	})
}

// Start does nothing. The start node's config becomes the plan's Trigger.
type Start struct{}

func (*Start) describe(Vocabulary) string { return "start" }
func (*Start) trace(*usesTracer, *Node)   {}

func readStart(c *compiler, n *node, config *metadata.StartConfig) func() Step {
	if n.graph.at != "" || c.start != nil {
		if n.graph.at != "" && !isEmpty(n.config) {
			c.Errorf(n.configAt, "only the flow's own start node has a trigger; remove this config")
		}
		return func() Step { return &Start{} }
	}
	c.start = n
	trigger := &c.plan.Trigger
	readTrigger(c, n, config)
	if trigger.Object != "" && c.record.object == nil || n.undecoded && c.record.object == nil {
		c.record.unknown = true
	}
	return func() Step {
		if trigger.Sweep != nil {
			trigger.Sweep.Filter = compileFilter(c, config.TimeRelative.Filter, c.record.object, n.key("timeRelative").Key("filter"))
		}
		g := c.condition(config.Condition, n.key("condition"))
		if trigger.Condition = g.Program; trigger.Kind == RecordChange && !n.readsVariable {
			c.triggerTerms = g.terms
		}
		checkExpand(c, n, config.Expand)
		return &Start{}
	}
}
