package flowplan

import (
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

func init() {
	define(readSubflow, NodeType{
		Name:     "subflow",
		Summary:  "Runs another flow on the same record, and waits for it.",
		Effect:   CallsFlow,
		Waits:    never,
		synonyms: []string{"call_flow"},
		oldKeys:  oldFlowKeys,
	})
}

// SubflowConfig is the config of a subflow node.
type SubflowConfig struct {
	FlowName       string                        `json:"flowName" jsonschema:"required,minLength=1"`
	Input          shape.Map[metadata.FlowValue] `json:"input,omitzero" jsonschema_description:"Values for the called flow's isInput variables."`
	OutputVariable string                        `json:"outputVariable,omitzero"`
}

// Subflow runs another flow on the same record, and has that flow's outputs. The variable Output gets them as a map.
type Subflow struct {
	Flow   string
	Input  []Member
	Output string
}

func (s *Subflow) describe(w Vocabulary) string {
	return "run the flow " + w.Flow(s.Flow) + when(len(s.Input) > 0, " with "+given(w, "", s.Input, " = ")) + when(s.Output != "", ", and keep the result as "+s.Output)
}

func (s *Subflow) trace(t *usesTracer, _ *Node) { t.call(s.Flow, Subject) }

func readSubflow(c *compiler, n *node, config *SubflowConfig) func() Step {
	c.declare(n, config.OutputVariable, n.key("outputVariable"))
	return func() Step {
		called := findCallee(c, n, config.FlowName)
		step := &Subflow{Flow: config.FlowName, Output: config.OutputVariable, Input: compileInputs(c, n, called, config, c.record.object)}
		if called != nil {
			checkInheritedRecord(c, n, called)
		}
		result := resultType(called)
		n.outputs, n.undecoded = result.Members, n.undecoded || called == nil
		c.assign(step.Output, result)
		return step
	}
}

// checkInheritedRecord checks what a called flow does with this flow's record.
func checkInheritedRecord(c *compiler, n *node, called *outline) {
	at := n.key("flowName")
	switch {
	case called.approves && !c.hasStoredRecord() && !c.plan.Trigger.Before:
		c.Errorf(at, "the flow %s puts its record up for approval, and this flow has no stored record to hand on; get records and call it with a map node", called.def.Name)
	case c.record.object != nil:
		checkRecordFits(c, n, called, c.record.object)
	case c.plan.Trigger.Kind == Scheduled && len(called.recordFields()) > 0:
		c.Errorf(at, "the flow %s reads record, and a scheduled flow has none to hand on; get records and call it with a map node", called.def.Name)
	}
}
