package flowplan

import (
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

func init() {
	define(readMap, NodeType{
		Name:    "map",
		Summary: "Runs another flow for each item of a list, in turn.",
		Effect:  CallsFlow,
		Waits:   never,
		Outputs: []string{"results", "count"},
		oldKeys: oldFlowKeys,
	})
}

// MapConfig is the config of a map node.
type MapConfig struct {
	IterationConfig
	SubflowConfig
	ItemObject string `json:"itemObject,omitzero" jsonschema_description:"The object of which the items are records."`
}

// Map runs another flow for each item. Its outputs are "results" and "count". The variable Output gets the results too.
type Map struct {
	Iteration
	Subflow
	// An item that has an id becomes the called flow's record. ItemObject is the object of such items, or ""
	// if that is not known.
	ItemObject string
}

func (s *Map) describe(w Vocabulary) string { return s.each(w) + ", " + s.Subflow.describe(w) }

func (s *Map) trace(t *usesTracer, _ *Node) {
	t.iterations = append(t.iterations, &s.Iteration)
	t.maps = append(t.maps, s)
}

func readMap(c *compiler, n *node, config *MapConfig) func() Step {
	step := &Map{Iteration: readIteration(c, n, &config.IterationConfig), ItemObject: config.ItemObject}
	step.Max, step.Flow, step.Output = maxMapItems, config.FlowName, config.OutputVariable
	c.declare(n, config.OutputVariable, n.key("outputVariable"))
	return func() Step {
		called := findCallee(c, n, config.FlowName)
		object := c.needObject(config.ItemObject, n.key("itemObject"))
		compileIteration(c, n, &config.IterationConfig, &step.Iteration, func(item expr.Type) {
			switch of := objectOf(item); {
			case of != "" && config.ItemObject == "":
				step.ItemObject, object = of, c.Object(of)
			case of != "" && object != nil && of != object.Name:
				c.Errorf(n.key("itemObject"), "the items are records of %s, not of %s; write %q, or leave itemObject out", of, object.Name, of)
				object = nil
			case item.Kind == expr.KindAny && object != nil:
				defer c.bind(step.Item, expr.RecordOf(object))()
			}
			step.Input = compileInputs(c, n, called, &config.SubflowConfig, object)
		})
		if called != nil && object != nil {
			checkRecordFits(c, n, called, object)
		} else if called != nil && called.approves && step.ItemObject == "" {
			c.reportMissing(n, "itemObject", "the called flow puts each item up for approval, and must know of which object it is; give itemObject")
		}
		results := expr.ListOf(resultType(called))
		n.outputList = []output{{"results", results}, {"count", expr.Number}}
		c.assign(step.Output, results)
		return step
	}
}

// objectOf returns the object to which a record's type belongs, even if the record has only some fields.
func objectOf(t expr.Type) string {
	if t.Object != nil {
		return t.Object.Name
	}
	return t.Members[metadata.ID].Target
}
