package flowplan

import (
	"cmp"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

const (
	maxLoopItems = 100_000
	maxMapItems  = 10_000
)

// readIteration declares the variables of a loop or map.
func (c *compiler) readIteration(n *node, config *metadata.Iteration) Iteration {
	it := Iteration{Item: cmp.Or(config.IteratorVariable, "item"), Index: config.IndexVariable}
	c.declareLocal(n, it.Item, n.key("iteratorVariable"))
	c.declareLocal(n, it.Index, n.key("indexVariable"))
	if it.Item == it.Index {
		c.Errorf(n.key("indexVariable"), "the index would overwrite the item %s; give it another name", problem.Quote(it.Item))
	}
	return it
}

// iterate compiles the collection, and then calls each with the item and index in scope.
func (c *compiler) iterate(n *node, config *metadata.Iteration, it *Iteration, each func(item expr.Type)) {
	at := n.key("collection")
	if name := gjson.ParseBytes(config.Collection); name.Type == gjson.String && name.Str != "" && !expr.HasToken(name.Str) {
		it.Collection = c.text("{"+name.Str+"}", at)
	} else {
		it.Collection = c.value(config.Collection, at)
	}
	item := it.Collection.valueType().Element()
	switch t := it.Collection.valueType(); {
	case item.Kind == expr.KindList && len(it.Collection.list) == 1:
		c.Errorf(at, "the one item of this collection is itself a list; remove the square brackets round %s", problem.Quote(it.Collection.list[0].source))
		item = expr.Any
	case t.Kind == expr.KindRecord:
		c.Errorf(at, "%s is one record, not a list; give the get_record node a limit above 1", problem.Quote(it.Collection.source))
	case t.Kind == expr.KindNull && !n.damaged:
		c.Errorf(at, "the collection is null; name a list, as in {records}")
	default:
		c.expect(it.Collection, expr.List, at, "collection")
	}
	if s := c.symbols[it.Item]; s != nil && s.bound {
		c.Errorf(n.key("iteratorVariable"), "the item %s would overwrite that of the enclosing loop; give iteratorVariable another name", problem.Quote(it.Item))
	}
	if n.damaged {
		item = expr.Any
	}
	defer c.bind(it.Item, item)()
	defer c.bind(it.Index, expr.Number)()
	each(item)
}

func readLoop(c *compiler, n *node, config *metadata.LoopConfig) func() Step {
	step := &Loop{Iteration: c.readIteration(n, &config.Iteration)}
	step.Max = cmp.Or(config.MaxIterations, maxLoopItems)
	body := c.readRegion(n, config.Body, n.key("body"))
	c.requireNodes(body)
	if body == nil {
		c.lacks(n, "body", `a loop with no body repeats nothing: the nodes after it run once; move the nodes to repeat into "body": {"nodes": […], "edges": […]}`)
		c.declare(n, step.Item, n.key("iteratorVariable"))
		c.declare(n, step.Index, n.key("indexVariable"))
		n.graph.broken = true // its author may have drawn the loop with edges
	}
	return func() Step {
		c.iterate(n, &config.Iteration, &step.Iteration, func(expr.Type) {
			if body != nil {
				entry := c.state
				entry.may = entry.may.union(body.may) // from the item before
				step.Body = c.region(body, entry)
			}
		})
		if s := c.symbols[step.Item]; s != nil && body == nil && !n.damaged {
			s.typ = step.Collection.valueType().Element() // the nodes after it were meant as its body
		}
		n.gives = []output{{"iterations", expr.Number}}
		return step
	}
}

func readParallel(c *compiler, n *node, config *metadata.ParallelConfig) func() Step {
	if len(config.Branches) < 2 && !n.damaged {
		c.Errorf(n.key("branches"), "a parallel node needs two or more branches; add one, or put the nodes in the flow itself")
	}
	branches := make([]*graph, len(config.Branches))
	for i := range config.Branches {
		branches[i] = c.readRegion(n, &config.Branches[i].Region, n.key("branches").Index(i))
		c.requireNodes(branches[i])
		n.sure = n.sure.union(branches[i].sure)
	}
	return func() Step {
		step := &Parallel{}
		entry := c.state
		for i, branch := range branches { // they run in order, so each sees what those before it set
			region := c.region(branch, entry)
			region.Name = config.Branches[i].Name
			step.Branches = append(step.Branches, region)
			entry.sure = entry.sure.union(branch.sure)
			entry.may = entry.may.union(branch.may)
		}
		return step
	}
}

func readTryCatch(c *compiler, n *node, config *metadata.TryCatchConfig) func() Step {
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
		n.gives = []output{{"attempts", expr.Number}, {"caught", expr.Bool}, {"error", expr.Text}}
		return step
	}
}

// refuses reports whether the region's last node ends the whole run.
func (g *graph) refuses() bool {
	return len(g.nodes) > 0 && gjson.GetBytes(g.nodes[len(g.nodes)-1].config, "outcome").Str == "refused"
}
