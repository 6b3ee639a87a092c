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

// compiler checks one flow in two passes. The first reads each node's config and
// each region's shape, and learns which node sets which variable. The second builds
// the steps in the order in which they run, knowing what is set before each.
//
// A definition may be partly decoded, with the values that broke its schema left
// zero. Those have been reported, so a required value that is empty is passed over.
type compiler struct {
	*compile.Context
	def  *metadata.Flow
	plan *Plan

	overLimit bool

	nodes map[string]*node
	variables
	start  *node
	record triggerRecord
	// triggerTerms are those of the trigger's condition, if it reads nothing that a node sets.
	triggerTerms expr.Terms
	// secrets gathers the names of the secrets that the current http node reads.
	secrets  []string
	outliner outliner
	asSystem bool
	// usesData is the first node that reads or writes records with the rights of the run's user.
	usesData *node
	// writes and calls are where the search for trigger loops starts.
	writes []trail
	calls  []call
}

// node is a Node while it is compiled.
type node struct {
	*Node
	def     *metadata.FlowNode
	graph   *graph
	at      problem.Path
	in, out []*edge

	// config is the node's config with old spellings replaced, and respelt lists those.
	config   []byte
	configAt problem.Path
	respelt  []oldKey
	build    func() Step
	// branches are the labels of a decision's conditions.
	branches []string

	// bit stands for the node's outputs in a set.
	bit int
	// gives lists its outputs. Few are ever read, so the map is made on demand.
	gives   []output
	outputs map[string]expr.Type
	// sure and may hold what the node sets when it succeeds, and what it might set.
	sure, may set
	// ahead holds what is sure to be set by the node and those that follow it.
	ahead  set
	before state
	// promised holds, for each branch with several edges, what its plain ones are sure to set.
	promised map[string]set

	// These serve the ordering of the graph. Nodes of one cycle have the same component.
	visit, component        int
	visited, onPath, cyclic bool

	hasFaultEdge bool
	// readsVariable is set if a condition of it or its edges reads a variable or an output,
	// and varies if the cycle that it is in sets that.
	readsVariable, varies bool
	// loneCondition is set for a decision with the key condition, which decides nothing.
	loneCondition bool
	// bare is set if an assignment's pairs stand directly in its config.
	bare bool
	// damaged is set if the config broke its schema. What it lacks is then not reported.
	damaged bool
	// reported is set once a read of its outputs has been reported.
	reported bool
}

type output struct {
	name string
	typ  expr.Type
}

// written is a key of the node's config as the author spelt it.
func (n *node) written(key string) string {
	for _, k := range n.respelt {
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
	c := &compiler{Context: ctx, def: def, nodes: make(map[string]*node, len(def.Nodes))}
	c.plan = &Plan{Def: def, Trigger: Trigger{Kind: Manual}, Root: &Region{}}
	c.outliner = outliner{find: c.findFlow, self: def.Name}
	// A key that did not decode may be runAs, so what it would allow is not reported.
	c.asSystem = def.RunsAsSystem() || c.HasUndecodedKey("")
	c.initVariables()
	root := c.readGraph(metadata.Region{Nodes: def.Nodes, Edges: def.Edges}, "", true)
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
	c.warnOfTriggerLoop()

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
			c.buildEdges(n)
		}
	}
	c.current, c.state = outer, outerState
	c.checkCyclesVary(g)
	return region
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
			if built.Condition, g.name = g.Program, e.def.ID; n.Type == "decision" && e.branch == "" {
				guards = c.checkShadowing(guards, g, at)
			}
		}
		if n.Type == "decision" && built.Default && built.Branch != "" { // one edge for a condition and for "otherwise"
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
	c.waits(at, "a retry")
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

func (c *compiler) tooLarge(at problem.Path, format string, args ...any) {
	if !c.overLimit {
		c.Report(at, problem.List{problem.New(problem.TooLarge, "", format, args...)})
	}
	c.overLimit = true
}

func pattern(source string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source) })
}
