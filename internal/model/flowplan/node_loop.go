package flowplan

import (
	"cmp"

	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

func init() {
	define(readLoop, NodeType{
		Name:     "loop",
		Summary:  "Runs the nodes of its body for each item of a list, in order.",
		Effect:   NoEffect,
		Waits:    never,
		Outputs:  []string{"iterations"},
		Regions:  []RegionKey{{Key: "body", Title: "for each item"}},
		synonyms: []string{"foreach", "for_each"},
	})
}

// LoopConfig is the config of a loop node.
type LoopConfig struct {
	IterationConfig
	MaxIterations int              `json:"maxIterations,omitzero" jsonschema:"minimum=1,maximum=100000"`
	Body          *metadata.Region `json:"body,omitzero" jsonschema_description:"Required: the nodes to run for each item."`
}

// Loop runs Body for each item. Its output "iterations" is the number of items.
type Loop struct {
	Iteration
	Body *Region
}

func (s *Loop) describe(w Vocabulary) string { return "repeat " + s.each(w) }
func (s *Loop) trace(t *usesTracer, _ *Node) { t.iterations = append(t.iterations, &s.Iteration) }
func (s *Loop) regions() []innerRegion       { return []innerRegion{{Region: s.Body}} }

func readLoop(c *compiler, n *node, config *LoopConfig) func() Step {
	step := &Loop{Iteration: readIteration(c, n, &config.IterationConfig)}
	step.Max = cmp.Or(config.MaxIterations, maxLoopItems)
	body := c.readRegion(n, config.Body, n.key("body"))
	c.requireNodes(body)
	if body == nil {
		c.reportMissing(n, "body", `a loop with no body repeats nothing: the nodes after it run once; move the nodes to repeat into "body": {"nodes": […], "edges": […]}`)
		c.declare(n, step.Item, n.key("iteratorVariable"))
		c.declare(n, step.Index, n.key("indexVariable"))
		n.graph.broken = true // the author may have made a cycle of edges instead, which needs no second error
	}
	return func() Step {
		compileIteration(c, n, &config.IterationConfig, &step.Iteration, func(expr.Type) {
			if body != nil {
				entry := c.state
				entry.may = entry.may.union(body.may) // an earlier iteration may have set these
				step.Body = c.region(body, entry)
			}
		})
		if s := c.symbols[step.Item]; s != nil && body == nil && !n.undecoded {
			s.typ = step.Collection.valueType().Element() // the following nodes may read the item, as if they were the body
		}
		n.outputList = []output{{"iterations", expr.Number}}
		return step
	}
}
