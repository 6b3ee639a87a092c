package flowplan

import (
	"iter"
	"maps"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

const errorVariable = "$error"

var (
	errorType = expr.StructOf(map[string]expr.Type{"nodeId": expr.Text, "message": expr.Text})
	// runVariables are set in every run.
	runVariables = map[string]expr.Type{
		"$User":        expr.StructOf(map[string]expr.Type{"Id": expr.IDOf(metadata.SysUserName), "Email": expr.Email, "Name": expr.Text}),
		"current_user": expr.UserType(), "$runId": expr.Text, "$flowName": expr.Text, "$flowLabel": expr.Text,
	}
)

// RunVariables yields the variables that every run has, such as $User.
func RunVariables() iter.Seq2[string, expr.Type] { return maps.All(runVariables) }

// triggerRecord is what is known of the variable record.
type triggerRecord struct {
	// object is nil if the flow has no record, or can be called on a record of any object.
	object *metadata.Object
	// unknown is set if an error hides which object it is. Any name is then accepted as one of its fields.
	unknown bool
	// shadowed is set if the flow has a variable called record.
	shadowed bool
	// reported holds the names whose absence has been reported.
	reported map[string]bool
}

func (r *triggerRecord) report(name string) {
	if r.reported == nil {
		r.reported = map[string]bool{}
	}
	r.reported[name] = true
}

func (r *triggerRecord) has(field string) bool {
	return r.object != nil && r.object.Field(field) != nil
}

// fieldType is the type of a field that the object has.
func fieldType(object *metadata.Object, name string) expr.Type {
	if name == metadata.ID {
		return expr.IDOf(object.Name)
	}
	return expr.FieldType(object.Field(name))
}

// idOf is the type of a record's id. An unknown object gives Any, so that one wrong name causes no further errors.
func idOf(object *metadata.Object) expr.Type {
	if object == nil {
		return expr.Any
	}
	return expr.IDOf(object.Name)
}

// meaning is what a name refers to at the current point. At most one of symbol and node is set.
type meaning struct {
	expr.Type
	symbol *symbol
	node   *node
}

func (c *scope) resolve(name string) (meaning, bool) {
	s := c.symbols[name]
	builtin, isBuiltin := c.builtin(name)
	switch n := c.nodes[name]; {
	case s != nil && !s.assumed && !isBuiltin:
		return meaning{Type: c.typeOf(s), symbol: s}, true
	case s != nil && !s.assumed && c.state.maybeSet(s.bit):
		if !c.state.sure.has(s.bit) {
			return meaning{}, true
		}
		return meaning{Type: c.typeOf(s), symbol: s}, true
	case isBuiltin:
		return meaning{Type: builtin}, true
	case s != nil:
		return meaning{}, true
	case n != nil && n.hasOutputs():
		return meaning{Type: n.outputType(), node: n}, true
	}
	return meaning{}, c.record.unknown || c.synonymFor(name) != ""
}

// nameSynonyms are what other tools call our variables.
var nameSynonyms = map[string]string{
	"old": "previous", "oldrecord": "previous", "old_record": "previous", "prior": "previous", "before": "previous",
	"new": "record", "newrecord": "record", "new_record": "record", "trigger": "record", "current": "record", "payload": "record",
	"env": "$secret", "$env": "$secret", "secret": "$secret", "secrets": "$secret", "$secrets": "$secret",
}

// synonymFor returns our name for a variable that other tools call by this name, or "".
func (c *scope) synonymFor(name string) string {
	if name == c.plan.Trigger.Object && name != "" {
		return "record"
	}
	return nameSynonyms[strings.ToLower(name)]
}

// builtin resolves the names that no node sets.
func (c *scope) builtin(name string) (expr.Type, bool) {
	switch {
	case name == "record" || name == "$record" || name == "previous", c.inApprover && (name == "current" || name == "trigger"):
		return expr.RecordOf(c.record.object), true
	case name == "$secret":
		return expr.Map, c.inHTTP
	case name == metadata.ID && c.record.object != nil:
		return idOf(c.record.object), true
	case c.record.has(name):
		return expr.FieldType(c.record.object.Field(name).Typed(c.Context)), true
	}
	t, ok := runVariables[name]
	return t, ok
}

func (c *scope) lookup(name string) (expr.Type, bool) {
	if name == "record" && c.record.object != nil && !c.record.shadowed { // the most common read, which needs no check
		return expr.RecordOf(c.record.object), true
	}
	m, ok := c.resolve(name)
	if ok {
		c.reads = append(c.reads, name)
	}
	return m.Type, ok
}

// names yields what may be read at the current point.
func (c *scope) names(yield func(string) bool) {
	var names []string
	for name, s := range c.symbols {
		if !s.assumed && c.state.maybeSet(s.bit) {
			names = append(names, name)
		}
	}
	for id, n := range c.nodes {
		if n.hasOutputs() && c.state.maybeSet(n.bit) {
			names = append(names, id)
		}
	}
	for name := range runVariables {
		names = append(names, name)
	}
	if c.plan.Trigger.Kind != Scheduled {
		names = append(names, "record", "previous")
	}
	if c.inApprover {
		names = append(names, "current", "trigger")
	}
	for _, name := range names {
		if !yield(name) {
			return
		}
	}
}

// hasOutputs reports whether the node's id can be read as a name. The outputs of a flow that it calls count.
func (n *node) hasOutputs() bool {
	return n.kind == nil || len(n.kind.Outputs) > 0 || n.Effect() == CallsFlow || n.hasFaultEdge
}

// outputType returns the type of the node's outputs. It is Any until the node has been built.
func (n *node) outputType() expr.Type {
	if n.Step == nil || n.undecoded {
		return expr.Any
	}
	if n.outputs == nil {
		n.outputs = make(map[string]expr.Type, len(n.outputList))
		for _, o := range n.outputList {
			n.outputs[o.name] = o.typ
		}
	}
	if _, known := n.outputs["error"]; n.hasFaultEdge && !known {
		outputs := map[string]expr.Type{"error": expr.Text}
		maps.Copy(outputs, n.outputs) // copy, since other nodes may share the map
		n.outputs = outputs
	}
	return expr.StructOf(n.outputs)
}

// checkReads reports the names that source reads and that have no value at this point. Call it right after
// compiling source.
func (c *scope) checkReads(source string, at problem.Path) {
	for _, name := range c.reads {
		c.checkRead(name, source, at)
	}
	c.reads = c.reads[:0]
}

func (c *scope) checkRead(name, source string, at problem.Path) {
	if s := c.symbols[name]; s != nil {
		c.noteConditionRead(s.bit)
	}
	switch m, _ := c.resolve(name); {
	case m.symbol != nil:
		c.checkVariableRead(name, source, m.symbol, at)
	case m.node != nil:
		c.noteConditionRead(m.node.bit)
		c.checkOutputRead(m.node, at)
	case c.symbols[name] == nil && !c.record.unknown && c.synonymFor(name) != "":
		if _, ok := c.builtin(name); !ok && !c.record.reported[name] {
			c.Errorf(at, "unknown variable %s; did you mean %q?", problem.Quote(name), c.synonymFor(name))
			c.record.report(name)
		}
	case c.symbols[name] == nil || !c.state.maybeSet(c.symbols[name].bit):
		c.checkTriggerRead(name, source, at)
	}
}

var handlesNull = pattern(`\b(null|coalesce|isBlank|isEmpty|has|orValue|joinNonEmpty)\b`)

// mayExpectNull reports whether the author may know that a variable is set on only some paths. That is likely
// if the variable is declared, if the read tests it or follows a condition that may, or if it is set in
// another region, such as a loop's body.
func (c *scope) mayExpectNull(source string, s *symbol) bool {
	return s.declared != nil || c.inCondition || c.state.beforeCondition.has(s.bit) || handlesNull().MatchString(source) ||
		c.current != nil && s.setter.graph != c.current.graph
}

func (c *scope) checkVariableRead(name, source string, s *symbol, at problem.Path) {
	if s.reported || c.state.variableAlwaysSet(s) {
		return
	}
	s.reported = true
	quoted := problem.Quote(name)
	switch maybeSet := c.state.maybeSet(s.bit); {
	case name == errorVariable && maybeSet:
		c.Warnf(at, "$error is empty unless this node is reached by a fault edge; read it on the fault path alone")
	case name == errorVariable:
		c.Errorf(at, "$error is set only after a fault edge and in a catch region; read it there")
	case maybeSet && c.mayExpectNull(source, s):
		c.Warnf(at, "the variable %s is set on only some of the paths to this node, and is null on the others; declare it in variables with a defaultValue if that is not meant", quoted)
	case maybeSet:
		c.Errorf(at, "the variable %s is set by %s, which does not run on every path to this node; set it on the other paths too, or declare it in variables with a defaultValue", quoted, problem.Quote(s.setter.ID))
	case s.setter == nil:
		c.Errorf(at, `the variable %s is declared, but nothing sets it; mark it "isInput": true, give it a defaultValue, or set it in an earlier node`, quoted)
	case s.local:
		c.Errorf(at, "the variable %s exists only inside the node %s; move this node into its region", quoted, problem.Quote(s.setter.ID))
	default:
		c.Errorf(at, "the variable %s is read before it is set; %s sets it, so put that node earlier on this path, or declare the variable with a defaultValue", quoted, problem.Quote(s.setter.ID))
	}
}

func (c *scope) checkOutputRead(n *node, at problem.Path) {
	switch {
	case c.state.alwaysSet(n.bit) || n.reported:
	case c.state.maybeSet(n.bit):
		n.reported = true
		c.Warnf(at, "the node %s does not run on every path to here, and its outputs are null where it has not; read them on its own path", problem.Quote(n.ID))
	default:
		n.reported = true
		c.Errorf(at, "the outputs of the node %s are read before it has run; put it earlier on this path", problem.Quote(n.ID))
	}
	n.Outputs = n.ID
}

var testsPreviousForNull = pattern(`previous\s*[=!]=\s*null|null\s*[=!]=\s*previous`)

// checkTriggerRead refuses a name that this flow's trigger never gives a value.
func (c *scope) checkTriggerRead(name, source string, at problem.Path) {
	trigger := &c.plan.Trigger
	name = strings.TrimPrefix(name, "$")
	switch {
	case c.record.unknown || c.record.reported[name]:
		return
	case (name == "record" || name == "previous") && trigger.Kind == Scheduled:
		c.Errorf(at, "a scheduled flow has no %s; read records with get_record and go through them in a loop, or use a timeRelative trigger", name)
	case name == "previous" && trigger.Kind != Manual && !trigger.Update && !trigger.Delete && !testsPreviousForNull().MatchString(source):
		c.Errorf(at, "previous is always null here, because only an update or a delete has one; read record alone, or trigger on record-after-update")
	case name == "User" && !trigger.hasUser():
		c.Warnf(at, "no user starts this flow, so $User is empty; name the user in another way")
	case name == "current_user" && !trigger.hasUser() && !c.record.has(name):
		c.Warnf(at, "no user starts this flow, so current_user is empty; name the user in another way")
	default:
		return
	}
	c.record.report(name)
}

// noteConditionRead notes that the condition being compiled, if any, reads a variable or a node's output.
func (c *scope) noteConditionRead(bit int) {
	if n := c.current; c.inCondition && n != nil {
		n.readsVariable, n.varies = true, n.varies || n.cyclic && n.graph.cycleMay.has(bit)
	}
}
