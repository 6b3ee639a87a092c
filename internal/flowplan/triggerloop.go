package flowplan

import (
	"slices"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/expr"
	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/problem"
)

// The search for a trigger loop is bounded, so that checking a flow costs no more in
// a large application than in a small one.
const (
	maxLoopFlows  = 64
	maxLoopWrites = 256
)

// write is a node that changes records.
type write struct {
	sketch
	object string
}

func writesOf(def *metadata.Flow, nodes []sketch) []write {
	var writes []write
	trigger := triggerOf(def)
	for _, s := range nodes {
		if s.typ != "create_record" && s.typ != "update_record" && s.typ != "delete_record" {
			continue
		}
		w := write{s, s.get("objectName").Str}
		if pending := trigger.Before && w.object == def.TriggerObject() && isOwnID(idOperand(s.get("filter"))); !pending {
			writes = append(writes, w)
		}
	}
	return writes
}

// triggerOf gives the Kind and the events of another flow's record trigger.
func triggerOf(def *metadata.Flow) Trigger {
	return recordTrigger(gjson.GetBytes(def.StartConfig(), "triggerType").Str)
}

// warnOfTriggerLoop follows the flow's writes, breadth first, through the flows that they start.
func (c *compiler) warnOfTriggerLoop() {
	facts := &c.plan.Facts
	if c.plan.Trigger.Kind != RecordChange || !c.def.Enabled() || len(c.Errors) > 0 ||
		len(facts.Creates)+len(facts.Updates)+len(facts.Deletes)+len(facts.Calls) == 0 {
		return
	}
	type step struct {
		write
		origin problem.Path
		via    []string
	}
	var queue []step
	own, seen := sketches(c.def), map[string]bool{c.def.Name: true}
	for _, w := range writesOf(c.def, own) {
		queue = append(queue, step{write: w, origin: c.nodes[w.id].at})
	}
	for _, s := range own {
		if len(facts.Calls) == 0 || len(queue) > maxLoopWrites {
			break
		}
		if called := c.outliner.done[s.get("flowName").Str]; called != nil && !seen[called.def.Name] {
			seen[called.def.Name] = true
			for _, w := range writesOf(called.def, called.sketches) {
				queue = append(queue, step{w, c.nodes[s.id].at, []string{called.def.Name}})
			}
		}
	}
	budget, self := maxLoopFlows, listenerOf(c.def)
	for i := 0; i < min(len(queue), maxLoopWrites); i++ {
		next := queue[i]
		if next.object == c.plan.Trigger.Object && next.starts(self) {
			through := ""
			if len(next.via) > 0 {
				through = " through " + strings.Join(next.via, " and ")
			}
			c.Warnf(next.origin, "this write can trigger this flow again%s, in a loop that the server cuts off; give the start node a condition that the write makes false, such as a comparison with previous", through)
			return
		}
		for _, def := range c.FlowsOn(next.object) {
			if budget--; budget < 0 {
				break
			}
			if !seen[def.Name] && def.Enabled() && next.starts(listenerOf(def)) {
				seen[def.Name] = true
				for _, w := range writesOf(def, sketches(def)) {
					queue = append(queue, step{w, next.origin, append(slices.Clip(next.via), def.Name)})
				}
			}
		}
	}
}

// listener is a flow's record trigger, read once for all the writes that are tried against it.
type listener struct {
	Trigger
	condition string
	// watched are the fields whose previous value the condition reads.
	watched []string
}

var previousField = pattern(`\bprevious\.(\w+)`)

func listenerOf(def *metadata.Flow) listener {
	condition := gjson.GetBytes(def.StartConfig(), "condition")
	if condition.IsObject() {
		condition = condition.Get("source")
	}
	l := listener{Trigger: triggerOf(def), condition: condition.Str}
	for _, match := range previousField().FindAllStringSubmatch(l.condition, -1) {
		l.watched = append(l.watched, match[1])
	}
	return l
}

// starts reports whether the write may start a flow that is triggered by its object.
func (w write) starts(l listener) bool {
	listens := w.typ == "create_record" && l.Create || w.typ == "update_record" && l.Update || w.typ == "delete_record" && l.Delete
	if !listens || l.condition == "" || w.typ == "delete_record" {
		return listens
	}
	sets := func(field string) bool { return w.config.Get("fields").Get(field).Exists() }
	if w.typ == "update_record" && len(l.watched) > 0 && !slices.ContainsFunc(l.watched, sets) {
		return false
	}
	parsed, problems := expr.Parse(l.condition)
	return problems != nil || !w.falsifies(parsed.Expr())
}

// falsifies reports whether a condition is plainly false for the values that the write sets.
func (w write) falsifies(e ast.Expr) bool {
	if e.Kind() != ast.CallKind {
		return w.valueOf(e).Type == gjson.False
	}
	args := e.AsCall().Args()
	switch name := e.AsCall().FunctionName(); name {
	case operators.LogicalAnd:
		return slices.ContainsFunc(args, w.falsifies)
	case operators.LogicalOr:
		return w.falsifies(args[0]) && w.falsifies(args[1])
	case operators.LogicalNot:
		return w.valueOf(args[0]).Type == gjson.True
	case "isBlank", "isEmpty":
		return len(args) == 1 && w.valueOf(args[0]).String() != ""
	case operators.Equals, operators.NotEquals:
		written, literal := w.valueOf(args[0]), args[1].AsLiteral()
		if !written.Exists() || literal == nil {
			return false
		}
		if literal == types.NullValue {
			return (written.Type == gjson.Null) != (name == operators.Equals)
		}
		if written.Type == gjson.JSON || expr.HasToken(written.Str) {
			return false
		}
		return (literal.Equal(types.DefaultTypeAdapter.NativeToValue(written.Value())) == types.True) != (name == operators.Equals)
	}
	return false
}

// valueOf is what the write sets the field to that an expression names, bare or as record.x.
func (w write) valueOf(e ast.Expr) gjson.Result {
	name := e.AsIdent()
	if e.Kind() == ast.SelectKind && e.AsSelect().Operand().AsIdent() == "record" {
		name = e.AsSelect().FieldName()
	}
	if name == "" {
		return gjson.Result{}
	}
	return w.config.Get("fields").Get(name)
}
