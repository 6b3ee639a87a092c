package flowplan

import (
	"cmp"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

func init() {
	define(readTryCatch, NodeType{
		Name:    "try_catch",
		Summary: "Runs a region, retries it if it fails, and then runs another to handle the failure.",
		Effect:  NoEffect,
		Waits:   func(n RawNode) bool { return n.get("retry.maxRetries").Int() > 0 },
		Outputs: []string{"attempts", "caught", "error"},
		Regions: []RegionKey{{Key: "try", Title: "try"}, {Key: "catch", Title: "on failure"}},
	})
}

// TryCatchConfig is the config of a try_catch node.
type TryCatchConfig struct {
	Try           *metadata.Region      `json:"try" jsonschema:"required"`
	Catch         *metadata.Region      `json:"catch,omitzero"`
	ErrorVariable string                `json:"errorVariable,omitzero" jsonschema_description:"Holds {nodeId, message} in catch; $error by default."`
	Retry         *metadata.RetryPolicy `json:"retry,omitzero"`
}

// TryCatch runs Try, and retries it as Retry says. If it still fails, it runs Catch. Catch and Retry may be
// nil, and Catch may have no nodes. Its outputs are "attempts", "caught" and "error", which is the message.
type TryCatch struct {
	Try, Catch *Region
	// ErrorVariable gets {nodeId, message} before Catch runs.
	ErrorVariable string
	Retry         *Retry
}

func (s *TryCatch) describe(Vocabulary) string {
	text := "try some steps"
	if s.Retry != nil {
		text += ", " + s.Retry.describe()
	}
	return text + when(s.Catch != nil, ", and handle their failure")
}

func (*TryCatch) trace(*usesTracer, *Node) {}

func (s *TryCatch) regions() []innerRegion {
	if s.Catch == nil {
		return []innerRegion{{"Try", s.Try}}
	}
	return []innerRegion{{"Try", s.Try}, {"If that fails", s.Catch}}
}

func readTryCatch(c *compiler, n *node, config *TryCatchConfig) func() Step {
	step := &TryCatch{ErrorVariable: cmp.Or(config.ErrorVariable, errorVariable)}
	try, catch := c.readRegion(n, config.Try, n.key("try")), c.readRegion(n, config.Catch, n.key("catch"))
	c.requireNodes(try)
	if failure := c.declareLocal(n, step.ErrorVariable, n.key("errorVariable")); catch != nil {
		n.may = n.may.with(failure.bit)
	}
	if try != nil {
		n.sure = n.sure.union(try.sure)
		if catch != nil && !catch.refuses() {
			n.sure = n.sure.intersect(catch.sure).with(n.bit)
		}
	}
	return func() Step {
		step.Retry = c.retry(config.Retry, n.key("retry"))
		if try != nil {
			step.Try = c.region(try, c.state)
			c.state.may = c.state.may.union(try.may)
		}
		if catch != nil {
			if failure := c.symbols[step.ErrorVariable]; failure != nil {
				failure.typed, failure.typ, failure.latestBy = true, errorType, nil
				c.state.add(failure.bit)
			}
			step.Catch = c.region(catch, c.state)
		}
		n.outputList = []output{{"attempts", expr.Number}, {"caught", expr.Bool}, {"error", expr.Text}}
		return step
	}
}

// refuses reports whether the region's last node ends the whole run.
func (g *graph) refuses() bool {
	return len(g.nodes) > 0 && gjson.GetBytes(g.nodes[len(g.nodes)-1].config, "outcome").Str == "refused"
}
