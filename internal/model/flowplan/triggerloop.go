package flowplan

import (
	"slices"
	"strings"
	"unicode"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// The search for a trigger loop is bounded, so that checking a flow costs no more in
// a large application than in a small one.
const (
	maxLoopFlows  = 64
	maxLoopWrites = 256
)

// write is a node that changes records.
type write struct {
	RawNode
	object string
}

func writesOf(def *metadata.Flow, nodes []RawNode) []write {
	var writes []write
	trigger, own := triggerOf(def), def.TriggerObject()
	for _, s := range nodes {
		if !s.Type.Effect.writesRecords() {
			continue
		}
		w := write{s, s.get("objectName").Str}
		if pending := trigger.Before && w.object == own && isOwnID(idOperand(s.get("filter"))); !pending {
			writes = append(writes, w)
		}
	}
	return writes
}

// triggerOf reads another flow's record trigger. It fills in only the Kind and the events.
func triggerOf(def *metadata.Flow) Trigger {
	return recordTrigger(gjson.GetBytes(def.StartConfig(), "triggerType").Str)
}

// causedWrite is a write that the node origin of this flow causes, directly or through the flows named in via.
type causedWrite struct {
	write
	origin *node
	via    []string
}

// call is a node that calls a flow.
type call struct {
	node *node
	flow *outline
}

// noteWrite adds a node of this flow to the writes from which the search starts.
func (c *compiler) noteWrite(n *node, object string) {
	c.writes = append(c.writes, causedWrite{write: write{n.raw(), object}, origin: n})
}

// firstWrites lists the flow's own writes and those of the flows that it calls. It adds those flows to seen.
func firstWrites(c *compiler, seen map[string]bool) []causedWrite {
	writes := c.writes
	for _, call := range c.calls {
		if def := call.flow.def; !seen[def.Name] && len(writes) <= maxLoopWrites {
			seen[def.Name] = true
			for _, w := range writesOf(def, call.flow.nodes) {
				writes = append(writes, causedWrite{w, call.node, []string{def.Name}})
			}
		}
	}
	return writes
}

// warnOfTriggerLoop warns if the flow can trigger itself. It follows the flow's writes, breadth first,
// through the flows that they start.
func warnOfTriggerLoop(c *compiler) {
	if c.plan.Trigger.Kind != RecordChange || !c.def.Enabled() || len(c.Errors) > 0 {
		return
	}
	seen, listeners := map[string]bool{c.def.Name: true}, map[string]*listener{}
	queue, budget, self := firstWrites(c, seen), maxLoopFlows, &listener{Trigger: c.plan.Trigger}
	if self.Condition != nil {
		self.source = self.Condition.Source()
	}
	for i := 0; i < min(len(queue), maxLoopWrites); i++ {
		next := queue[i]
		if next.object == c.plan.Trigger.Object && next.starts(self) {
			through := ""
			if len(next.via) > 0 {
				through = " through " + strings.Join(next.via, " and ")
			}
			c.Warnf(next.origin.at, "this write can trigger this flow again%s, in a loop that the server cuts off; give the start node a condition that the write makes false, such as a comparison with previous", through)
			return
		}
		for _, def := range c.FlowsOn(next.object) {
			if budget--; budget < 0 {
				break
			}
			if seen[def.Name] || !def.Enabled() {
				continue
			}
			if listeners[def.Name] == nil {
				listeners[def.Name] = listenerOf(def)
			}
			if next.starts(listeners[def.Name]) {
				seen[def.Name] = true
				for _, w := range writesOf(def, RawNodes(def)) {
					queue = append(queue, causedWrite{w, next.origin, append(slices.Clip(next.via), def.Name)})
				}
			}
		}
	}
}

// listener is a flow's record trigger, read once for all the writes that are tried against it.
type listener struct {
	Trigger
	// source is its condition, which is parsed only if a write needs that.
	source string
	parsed *ast.AST
}

func listenerOf(def *metadata.Flow) *listener {
	condition := gjson.GetBytes(def.StartConfig(), "condition")
	if condition.IsObject() {
		condition = condition.Get("source")
	}
	return &listener{Trigger: triggerOf(def), source: condition.Str}
}

// starts reports whether the write may start a flow that is triggered by its object.
func (w write) starts(l *listener) bool {
	effect := w.Type.Effect
	listens := effect == CreatesRecords && l.Create || effect == UpdatesRecords && l.Update || effect == DeletesRecords && l.Delete
	if !listens || l.source == "" || effect == DeletesRecords {
		return listens
	}
	values := written{fields: w.get("fields"), updates: effect == UpdatesRecords}
	if !strings.Contains(l.source, "||") && values.skipWatchedFields(l.source) {
		return false
	}
	if l.parsed == nil {
		l.parsed, _ = expr.Parse(l.source) // the other flow's own check reports a mistake
	}
	return l.parsed == nil || !values.makeFalse(l.parsed.Expr(), l.parsed.SourceInfo())
}

// written is the values that a write sets.
type written struct {
	fields  gjson.Result
	updates bool
}

// skipWatchedFields reports whether the write is an update that sets none of the fields whose previous value a
// condition reads. Such a condition looks for a change, so it will not hold.
func (w written) skipWatchedFields(condition string) bool {
	_, rest, watches := strings.Cut(condition, "previous.")
	for more := watches; more; _, rest, more = strings.Cut(rest, "previous.") {
		if w.fields.Get(leadingWord(rest)).Exists() {
			return false
		}
	}
	return watches && w.updates
}

func leadingWord(text string) string {
	if end := strings.IndexFunc(text, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }); end >= 0 {
		return text[:end]
	}
	return text
}

// makeFalse reports whether a condition is plainly false for the values that the write sets.
func (w written) makeFalse(e ast.Expr, info *ast.SourceInfo) bool {
	switch args := e.AsCall().Args(); e.AsCall().FunctionName() {
	case operators.LogicalAnd:
		return w.makeFalse(args[0], info) || w.makeFalse(args[1], info)
	case operators.LogicalOr:
		return w.makeFalse(args[0], info) && w.makeFalse(args[1], info)
	}
	return w.failTest(e) || w.updates && w.skipWatchedFields(expr.Unparse(e, info))
}

// failTest is like makeFalse, for a condition without && or
//
// .
func (w written) failTest(e ast.Expr) bool {
	if e.Kind() != ast.CallKind {
		return w.valueOf(e).Type == gjson.False
	}
	args := e.AsCall().Args()
	switch name := e.AsCall().FunctionName(); name {
	case operators.LogicalNot:
		return w.valueOf(args[0]).Type == gjson.True
	case "isBlank", "isEmpty":
		return len(args) == 1 && w.valueOf(args[0]).String() != ""
	case operators.Equals, operators.NotEquals:
		given, literal := w.valueOf(args[0]), args[1].AsLiteral()
		if args[0].AsIdent() == "previous" && literal == types.NullValue {
			return w.updates == (name == operators.Equals)
		}
		if !given.Exists() || literal == nil {
			return false
		}
		if literal == types.NullValue {
			return (given.Type == gjson.Null) != (name == operators.Equals)
		}
		if given.Type == gjson.JSON || expr.HasToken(given.Str) {
			return false
		}
		return (literal.Equal(types.DefaultTypeAdapter.NativeToValue(given.Value())) == types.True) != (name == operators.Equals)
	}
	return false
}

// valueOf returns the value that the write gives to the field that an expression names, as x or record.x.
func (w written) valueOf(e ast.Expr) gjson.Result {
	name := e.AsIdent()
	if e.Kind() == ast.SelectKind && e.AsSelect().Operand().AsIdent() == "record" {
		name = e.AsSelect().FieldName()
	}
	if name == "" {
		return gjson.Result{}
	}
	return w.fields.Get(name)
}
