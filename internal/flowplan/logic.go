package flowplan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/expr"
	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/problem"
	"github.com/draftgate/draftgate/internal/shape"
)

const (
	maxLoopItems = 100_000
	maxMapItems  = 10_000
)

func readEnd(c *compiler, n *node, config *metadata.EndConfig) func() Step {
	return func() Step {
		return &End{Refused: config.Outcome == "refused", Message: c.message(config.Message, n.key("message"))}
	}
}

func readDecision(c *compiler, n *node, config *metadata.DecisionConfig) func() Step {
	var guards []guard
	for i, condition := range config.Conditions {
		if condition.Label != "" && condition.Expression != nil {
			n.branches = append(n.branches, condition.Label)
			guards = append(guards, guard{condition.Label, condition.Expression.Source, n.key("conditions").Index(i).Key("expression")})
		}
	}
	c.checkShadowing(guards)
	return func() Step {
		step := &Decision{}
		for i, condition := range config.Conditions {
			step.Branches = append(step.Branches, Branch{condition.Label, c.condition(condition.Expression, n.key("conditions").Index(i).Key("expression"))})
		}
		return step
	}
}

// wrapAssignments puts pairs that stand directly in the config under "assignments".
// It reports whether it did.
func wrapAssignments(config []byte) ([]byte, bool) {
	if gjson.GetBytes(config, "assignments").Exists() {
		return config, false
	}
	pairs, misspelt := 0, false
	gjson.ParseBytes(config).ForEach(func(key, member gjson.Result) bool {
		pairs++
		misspelt = misspelt || member.Type == gjson.JSON && problem.Nearest(key.Str, slices.Values([]string{"assignments"})) != ""
		return true
	})
	if pairs == 0 || misspelt {
		return config, false
	}
	return slices.Concat([]byte(`{"assignments":`), config, []byte("}")), true
}

func readAssignment(c *compiler, n *node, config *metadata.AssignmentConfig) func() Step {
	type pair struct {
		name  string
		value []byte
		at    problem.Path
	}
	var pairs []pair
	at := n.key("assignments")
	if n.bare {
		at = n.configAt
	}
	switch written := gjson.ParseBytes(config.Assignments); {
	case written.IsArray():
		list, problems := shape.Decode[[]metadata.AssignmentPair](config.Assignments, at)
		c.ReportUndecoded(problems)
		n.damaged = n.damaged || len(problems) > 0
		for i, p := range *cmp.Or(list, new([]metadata.AssignmentPair)) {
			c.declare(n, p.Variable, at.Index(i).Key("variable"))
			pairs = append(pairs, pair{p.Variable, p.Value, at.Index(i).Key("value")})
		}
	case n.bare && written.Get("variable").Type == gjson.String && written.Get("value").Exists():
		c.Errorf(at, `this would set variables called "variable" and "value"; write {"assignments": {%s: …}}`, problem.Quote(written.Get("variable").Str))
		n.damaged = true
	case written.IsObject():
		written.ForEach(func(name, value gjson.Result) bool {
			at := at.Key(name.Str)
			c.declare(n, name.Str, at)
			pairs = append(pairs, pair{name.Str, []byte(value.Raw), at})
			return true
		})
	case !n.damaged:
		c.Errorf(at, `assignments must be an object; write {"variable": "value"}`)
	}
	return func() Step {
		step := &Assignment{Set: make([]Member, len(pairs))}
		for i, p := range pairs {
			v := c.data(p.value, expr.Any, p.at)
			step.Set[i] = Member{p.name, v}
			if s := c.symbols[p.name]; s != nil {
				c.assign(p.name, c.assignedType(s, v, p.at))
				c.state.add(s.bit)
			}
		}
		return step
	}
}

// assignedType checks a value against its variable's declaration. A declared type is
// free text, so only numbers and booleans are held to it.
func (c *compiler) assignedType(s *symbol, v *Value, at problem.Path) expr.Type {
	want := expr.Any
	if s.declared != nil {
		want = declaredType(s.declared)
	}
	if want.Kind != expr.KindNumber && want.Kind != expr.KindBool && v.isMixed() && s.typed && s.typ.Kind == expr.KindNumber && strings.ContainsAny(v.source, "+*") {
		want = expr.Number // "{total} + 1"
	}
	if (want.Kind == expr.KindNumber || want.Kind == expr.KindBool) && !c.expect(v, want, at, "the variable") {
		return want
	}
	return v.valueType()
}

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
	switch t := it.Collection.valueType(); {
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
	item := it.Collection.valueType().Element()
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

func readWait(c *compiler, n *node, config *metadata.WaitConfig) func() Step {
	return func() Step {
		if config.EventType != "timer" && config.EventType != "" {
			return c.waitForEvent(n, config)
		}
		c.waits(n.at, "a timer")
		duration, ok := parseDuration(config.TimerDuration)
		switch at := n.key("timerDuration"); {
		case config.Secret != "":
			c.Errorf(n.key("secret"), `a timer takes no secret; remove it, or give "eventType": "webhook"`)
		case config.TimerDuration == "":
			c.lacks(n, "timerDuration", `a timer needs a duration; give one such as "PT30M" or "P2D"`)
		case expr.HasToken(config.TimerDuration):
			c.Errorf(at, `a duration cannot hold a token; give a fixed one such as "P2D", or for a record's date use a timeRelative trigger`)
		case !ok:
			c.Errorf(at, `%s is not a duration; write weeks, days, hours, minutes and seconds as in "P1W", "P30D", "PT2H" or "PT30M" (months and years have no fixed length)`, problem.Quote(config.TimerDuration))
		case duration > maxWait:
			c.Errorf(at, "the wait is too long; wait at most %d days", maxWait/day)
		}
		return &Wait{Duration: duration}
	}
}

func (c *compiler) waitForEvent(n *node, config *metadata.WaitConfig) *Wait {
	c.waits(n.at, "a signal")
	if config.TimerDuration != "" {
		c.Errorf(n.key("timerDuration"), "only a timer has a duration; to bound this wait, give the node timeoutMs and a fault edge")
	}
	switch {
	case config.Secret != "" || config.EventType == "manual":
	case config.EventType == "condition":
		c.Warnf(n.key("eventType"), "no condition is watched, so the run waits until an admin resumes it; to act on a record's change, use a second flow with that trigger")
	default:
		c.Warnf(n.key("eventType"), `only an admin can resume this wait; to let a signed request do so, give "secret": "{$secret.name}"`)
	}
	n.gives = []output{{"payload", expr.Any}}
	return &Wait{Event: config.EventType, Signal: config.SignalName, Secret: c.secretReference(config.Secret, n.key("secret"))}
}
