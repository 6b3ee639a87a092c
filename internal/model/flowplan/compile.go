package flowplan

import (
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

const (
	maxNodes     = 2000
	maxVariables = 5000
)

// compiler checks one flow in two passes. The first reads each node's config and each region's shape, and
// learns which node sets which variable. The second builds the steps in the order in which they run, so it
// knows which variables have a value before each.
//
// A value that broke the definition's schema has been reported already, and is left zero. The compiler
// therefore does not report a required value that is empty.
type compiler struct {
	valueCompiler
	outliner outliner
	asSystem bool
	// usesData is the first node that reads or writes records with the rights of the run's user.
	usesData *node
	// writes and calls are the flow's own, from which warnOfTriggerLoop starts its search.
	writes []causedWrite
	calls  []call
}

// node is a Node while it is compiled.
type node struct {
	*Node
	def     *metadata.FlowNode
	graph   *graph
	at      problem.Path
	in, out []*edge

	// config is the node's config with the old spellings of keys replaced. oldKeysUsed lists those that it had.
	config      []byte
	configAt    problem.Path
	oldKeysUsed []oldKey
	// build makes the step, in the second pass.
	build func() Step
	// branches are the labels of a decision's conditions.
	branches []string

	// bit is the node's number in a set. A set has it if the node has run, so that its outputs can be read.
	bit int
	// outputList lists the node's outputs. outputs has the same by name, and is made only if one is read.
	outputList []output
	outputs    map[string]expr.Type
	// sure holds what the node always sets when it succeeds, and may what it sometimes sets.
	sure, may set
	// sureOnward holds what is always set by the node or by those that follow it.
	sureOnward set
	// before says what is set when the node begins.
	before state
	// sureBeside caches the results of sureOnPlainEdges, by branch.
	sureBeside map[string]set

	// discovered is the node's number in the search for cycles. Nodes of one cycle have the same component.
	discovered, component   int
	visited, onPath, cyclic bool

	hasFaultEdge bool
	// readsVariable is set if a condition of the node or of its edges reads a variable or an output.
	// varies is set if a node of the same cycle sets that variable or output.
	readsVariable, varies bool
	// loneCondition is set if a decision has the key condition, which has no effect.
	loneCondition bool
	// pairsInConfig is set if an assignment has its pairs directly in its config, not under "assignments".
	pairsInConfig bool
	// undecoded is set if part of the config could not be decoded. Missing keys are then not reported.
	undecoded bool
	// reported is set once a read of the node's outputs has been reported, so that it is reported only once.
	reported bool
}

type output struct {
	name string
	typ  expr.Type
}

// written returns a key of the node's config as the author spelt it.
func (n *node) written(key string) string {
	for _, k := range n.oldKeysUsed {
		if k.present == key {
			return k.old
		}
	}
	return key
}

// key is the path of a member of the node's config.
func (n *node) key(name string) problem.Path { return n.configAt.Key(n.written(name)) }

// Compile checks a flow, reporting to ctx, and returns its plan.
func Compile(ctx *compile.Context, def *metadata.Flow) *Plan {
	c := new(compiler)
	c.scope = scope{Context: ctx, def: def, nodes: make(map[string]*node, len(def.Nodes))}
	c.plan = &Plan{Def: def, Trigger: Trigger{Kind: Manual}, Root: &Region{}}
	c.outliner = outliner{find: c.findFlow, self: def.Name}
	// A key that could not be decoded may be a misspelt runAs, so assume the wider rights and report no more.
	c.asSystem = def.RunsAsSystem() || c.HasUndecodedKey("")
	c.initVariables()
	root := graphReader{c}.readGraph(metadata.Region{Nodes: def.Nodes, Edges: def.Edges}, "", true)
	if c.overLimit {
		return c.plan
	}
	c.record.unknown = c.record.unknown || root.entry == nil || c.HasUndecodedKey("variables") || c.hasUnnamedVariable()
	c.record.shadowed = c.symbols["record"] != nil
	c.plan.HidesRecord = c.record.shadowed || c.symbols["previous"] != nil
	c.plan.Retry = c.errorHandling()
	c.plan.Root = c.region(root, c.declareVariables())
	c.declareOutputs(root)
	c.checkAuthority()
	c.checkRequiredPermissions()
	warnOfTriggerLoop(c)

	facts := &c.plan.Facts
	for _, list := range []*[]string{&facts.Reads, &facts.Creates, &facts.Updates, &facts.Deletes, &facts.Calls, &facts.Hosts, &facts.Secrets, &facts.Multi, &facts.Unfiltered} {
		slices.Sort(*list)
		*list = slices.Compact(*list)
	}
	return c.plan
}

// region builds a graph's nodes, given what is set when it is entered.
func (c *compiler) region(g *graph, entry state) *Region {
	region := &Region{Nodes: make([]*Node, len(g.nodes))}
	outer, outerState := c.current, c.state
	for i, n := range g.nodes {
		region.Nodes[i] = n.Node
		if !c.Full() {
			c.enter(n, entry)
			c.current, c.state = n, n.before
			n.Step = n.build()
			c.checkOutputsDeclared(n)
			c.buildEdges(n)
		}
	}
	c.current, c.state = outer, outerState
	c.checkCyclesVary(g)
	return region
}

// checkOutputsDeclared catches a mistake in a NodeType, which would hide an output from flows and from the guide.
func (c *compiler) checkOutputsDeclared(n *node) {
	for _, o := range n.outputList {
		if !slices.Contains(n.kind.Outputs, o.name) {
			c.Errorf(n.at, "the definition of the node type %s lacks %q in its Outputs", n.Type, o.name)
		}
	}
}

func (c *compiler) buildEdges(n *node) {
	n.Edges = make([]Edge, 0, len(n.out))
	c.state = n.after()
	var guards []guard
	for _, e := range n.out {
		if e.to == nil && e.def.Condition == nil {
			continue
		}
		built := Edge{Branch: e.branch, Default: e.fallback, Back: e.back, Label: e.def.Label}
		if e.to != nil {
			built.To = e.to.Node
		}
		if e.fault() {
			n.Fault = built.To
			continue
		}
		if e.def.Condition != nil {
			at := e.at().Key("condition")
			g := c.condition(e.def.Condition, at)
			if built.Condition, g.name = g.Program, e.def.ID; n.takesFirstMatch() && e.branch == "" {
				guards = c.checkShadowing(guards, g, at)
			}
		}
		if n.Type == "decision" && built.Default && built.Branch != "" { // the edge serves both a condition and the default
			n.Edges = append(n.Edges, Edge{To: built.To, Branch: built.Branch, Back: built.Back, Label: built.Label})
			built.Branch = ""
		}
		if built.To != nil {
			n.Edges = append(n.Edges, built)
		}
	}
}

func (c *compiler) errorHandling() *Retry {
	handling := c.def.ErrorHandling
	switch {
	case handling == nil || c.HasUndecodedKey("errorHandling"):
	case handling.Strategy == "continue":
		c.Unsupportedf("errorHandling.strategy", `a run cannot continue past a failure by itself; use "fail", and give the node that may fail a fault edge or put it in a try_catch`)
	case handling.Strategy == "retry" && handling.MaxRetries == 0:
		c.Errorf("errorHandling.maxRetries", `the strategy retry needs maxRetries; give 1 or more`)
	case handling.Strategy == "retry":
		return c.retry(&handling.RetryPolicy, "errorHandling")
	case handling.MaxRetries > 0:
		c.Warnf("errorHandling.maxRetries", `maxRetries has no effect unless the strategy is retry; add "strategy": "retry"`)
	}
	return nil
}

func (c *compiler) retry(policy *metadata.RetryPolicy, at problem.Path) *Retry {
	if policy == nil || policy.MaxRetries == 0 {
		return nil
	}
	c.noteWait(at, "a retry")
	retry := &Retry{MaxRetries: policy.MaxRetries, Backoff: time.Second, Multiplier: 1, Jitter: policy.Jitter}
	if policy.BackoffMs != nil {
		retry.Backoff = milliseconds(*policy.BackoffMs)
	}
	if policy.BackoffMultiplier != nil {
		retry.Multiplier = *policy.BackoffMultiplier
	}
	retry.MaxDelay = max(30*time.Second, retry.Backoff)
	if policy.MaxRetryDelayMs != nil {
		retry.MaxDelay = milliseconds(*policy.MaxRetryDelayMs)
	}
	return retry
}

func pattern(source string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source) })
}

// declareVariables compiles the declared variables, and returns what is set when a run starts.
func (c *compiler) declareVariables() state {
	c.state = state{}
	for i := range c.def.Variables {
		v, at := &c.def.Variables[i], problem.Path("variables").Index(i)
		s := c.symbols[v.Name]
		if s == nil || s.declared != v {
			continue
		}
		t := declaredType(v)
		variable := Variable{Name: v.Name, Input: v.IsInput, Default: c.value(v.DefaultValue, at.Key("defaultValue"))}
		if t.Kind != expr.KindAny {
			variable.Kind = t.Kind.String()
		}
		c.expect(variable.Default, t, at.Key("defaultValue"), "the variable "+problem.Quote(v.Name))
		// A variable without a default falls back on the record's field of the same name.
		if c.record.has(v.Name) && variable.Default == nil {
			t = fieldType(c.record.object, v.Name)
		}
		if v.IsInput || variable.Default != nil || c.record.has(v.Name) || c.HasUndecodedKey(at) {
			c.state.add(s.bit)
			c.assign(v.Name, t)
		}
		c.plan.Variables = append(c.plan.Variables, variable)
	}
	return c.state
}

// declareOutputs compiles the run's result, which may read any variable that some path sets.
func (c *compiler) declareOutputs(root *graph) {
	initial := c.state
	c.state = state{unknown: true}
	for i := range c.def.Variables {
		v, at := &c.def.Variables[i], problem.Path("variables").Index(i).Key("name")
		switch s := c.symbols[v.Name]; {
		case isOutputPath(v):
			c.plan.Outputs = append(c.plan.Outputs, Member{v.Name, c.text("{"+v.Name+"}", at)})
		case v.IsOutput:
			c.plan.Outputs = append(c.plan.Outputs, Member{v.Name, &Value{variable: v.Name}})
			if s != nil && !s.reported && !initial.maybeSet(s.bit) && !root.may.has(s.bit) && len(c.Errors) == 0 {
				c.Warnf(at, "nothing sets the output %s, so it is always null; set it in an assignment or as a node's outputVariable", problem.Quote(v.Name))
			}
		}
	}
}

// noteWait notes that the run can pause here, and refuses that in a before-trigger. what is what it waits for.
func (c *compiler) noteWait(at problem.Path, what string) {
	c.plan.Facts.Waits = true
	if c.plan.Trigger.Before {
		c.Errorf(at, "a before-trigger runs inside the write and cannot wait for %s; use a record-after trigger", what)
	}
}

// noteScreen notes that the run shows a screen, and refuses that in a flow that no person starts.
func (c *compiler) noteScreen(at problem.Path, what string) {
	c.plan.Facts.Screens = true
	if kind := c.plan.Trigger.Kind; kind != Manual {
		c.Errorf(at, "nobody can answer %s, because the flow is started by its trigger; use notify or approval, or remove the trigger and start the flow from an action", what)
	}
}

// hasStoredRecord reports whether a run can have a stored record.
func (c *compiler) hasStoredRecord() bool {
	trigger := &c.plan.Trigger
	return trigger.Kind != Scheduled && trigger.Kind != Webhook && !trigger.Delete
}

// checkAuthority refuses a flow that would need the rights of a user and has none.
func (c *compiler) checkAuthority() {
	if on := &c.plan.Trigger; c.usesData != nil && on.Create && !on.Before && c.HasPublicForm(on.Object) {
		c.Warnf("runAs", `for a record from a public form this flow has no user, and the node %s would fail; give "runAs": "system"`, problem.Quote(c.usesData.ID))
	}
	if c.usesData == nil || c.plan.Trigger.hasUser() {
		return
	}
	if c.usesData.Effect() == CallsFlow {
		c.Errorf(c.usesData.key("flowName"), `no user starts this flow, and the flow that it calls uses records with a user's rights; give that flow "runAs": "system"`)
	} else {
		c.Errorf("runAs", `no user starts this flow, so the node %s would have no rights to records; give "runAs": "system"`, problem.Quote(c.usesData.ID))
	}
}

// checkRequiredPermissions warns that a trigger ignores them. If it did not, a user without them would escape the flow's rules.
func (c *compiler) checkRequiredPermissions() {
	c.Capabilities("requiredPermissions", c.def.RequiredPermissions)
	if len(c.def.RequiredPermissions) > 0 && c.plan.Trigger.Kind != Manual {
		c.Warnf("requiredPermissions", "these limit only actions and calling flows, and the trigger starts the flow for everyone; to limit the trigger, give it a condition")
	}
}
