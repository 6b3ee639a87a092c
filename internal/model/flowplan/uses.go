package flowplan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/filter"
)

// Subject stands for the object of a run's record, which depends on what starts the run.
const Subject = "$subject"

// Uses are the fields that a flow's own nodes use, and the flows that they call. Fields are given by name,
// because a flow that gets its record from a caller does not know that record's object. catalog.FieldID
// turns the names into stable keys.
type Uses struct {
	// Reads are all fields whose values can affect a run. An empty Field stands for every field of the object.
	// Every variable's name is also listed as a field of the Subject, because a variable without a value
	// falls back on that field. Such a field need not exist.
	Reads []expr.Read
	// Writes are the fields that the flow sets.
	Writes []expr.Read
	Calls  []Call
	// Approvals are the flow's approval steps. Each is about the Subject.
	Approvals []*Approval
}

// Call is a flow that is called on a record of an object, which may be the Subject.
type Call struct{ Flow, Object string }

// Uses returns what the flow uses, sorted and without repeats. The plan must have no errors.
func (p *Plan) Uses() *Uses {
	p.tracing.Do(func() { p.uses = traceUses(p) })
	return p.uses
}

// usesTracer follows records from the nodes that fetch them to the code that reads them.
type usesTracer struct {
	expr.Tracer
	uses  Uses
	reads map[expr.Read]bool
	// held has, for each variable, all records that any node may put into it.
	held map[string][]expr.Held
	// iterations and maps are traced last, once it is known what every variable may hold.
	iterations []*Iteration
	maps       []*Map
}

// traceUses assumes that each template and expression passes on all of its result, so one that gives a record
// reads every field. That keeps a new setting of a node safe by default. The only exception is the collection
// of a loop or a map, whose items are followed.
func traceUses(p *Plan) *Uses {
	t := &usesTracer{reads: map[expr.Read]bool{}, held: map[string][]expr.Held{}}
	t.Read, t.Variable = func(read expr.Read) { t.reads[read] = true }, t.variable
	if sweep := p.Trigger.Sweep; sweep != nil {
		t.Read(expr.Read{Object: Subject, Field: sweep.DateField})
		t.filter(Subject, sweep.Filter)
	}
	for _, n := range p.nodes {
		if n.Step != nil {
			n.Step.trace(t, n)
		}
	}
	collections := t.iterate()
	for _, code := range p.code {
		if held := code.Trace(&t.Tracer); !collections[code] {
			t.Whole(held)
		}
	}
	for _, output := range p.Outputs {
		if output.Value.variable != "" {
			t.Whole(t.variable(output.Value.variable))
		}
	}
	for _, step := range t.maps {
		t.callsOnItems(step)
	}
	t.uses.Reads = sorted(slices.Collect(maps.Keys(t.reads)))
	t.uses.Writes = sorted(t.uses.Writes)
	return &t.uses
}

func sorted(fields []expr.Read) []expr.Read {
	slices.SortFunc(fields, func(a, b expr.Read) int {
		return cmp.Or(cmp.Compare(a.Object, b.Object), cmp.Compare(a.Field, b.Field))
	})
	return slices.Compact(fields)
}

func (t *usesTracer) variable(name string) []expr.Held {
	t.Read(expr.Read{Object: Subject, Field: name})
	switch name {
	case "record", "$record", "previous", "current", "trigger":
		return expr.Either(t.held[name], []expr.Held{{Object: Subject}})
	}
	return t.held[name]
}

// hold notes what a variable may hold, and reports whether that is new.
func (t *usesTracer) hold(variable string, held ...expr.Held) bool {
	before := len(t.held[variable])
	t.held[variable] = expr.Either(t.held[variable], held)
	return len(t.held[variable]) > before
}

func (t *usesTracer) fetches(n *Node, variable, object string, isList bool) {
	output := "record"
	if isList {
		output = "records"
	}
	t.hold(variable, expr.Held{Object: object, InList: isList})
	t.hold(n.ID, expr.Held{Object: object, Member: output, InList: isList})
}

func (t *usesTracer) filter(object string, where *filter.Filter) {
	for name := range where.Fields() {
		t.Read(expr.Read{Object: object, Field: name})
	}
}

func (t *usesTracer) writes(object string, fields []Member) {
	for _, field := range fields {
		t.uses.Writes = append(t.uses.Writes, expr.Read{Object: object, Field: field.Name})
	}
}

// iterate finds which records each iteration's item may be, and returns the code of the collections. It
// repeats until nothing changes, because one iteration's collection may read the item of another.
func (t *usesTracer) iterate() map[expr.Code]bool {
	collections := map[expr.Code]bool{}
	for grew := true; grew; {
		grew = false
		for _, it := range t.iterations {
			if code := it.Collection.code(); code != nil {
				collections[code] = true
				grew = t.hold(it.Item, t.Elements(code.Trace(&t.Tracer))...) || grew
			}
		}
	}
	return collections
}

// callsOnItems notes the objects on whose records a map calls its flow. That is the item if it has an id, and
// otherwise the run's own record.
func (t *usesTracer) callsOnItems(step *Map) {
	t.call(step.Flow, Subject)
	t.call(step.Flow, cmp.Or(step.ItemObject, Subject))
	for _, item := range t.held[step.Item] {
		t.call(step.Flow, item.Object)
	}
}

func (t *usesTracer) call(flow, object string) {
	if call := (Call{flow, object}); !slices.Contains(t.uses.Calls, call) {
		t.uses.Calls = append(t.uses.Calls, call)
	}
}

// code is the value's template or expression, and nil for any other value.
func (v *Value) code() expr.Code {
	switch {
	case v != nil && v.template != nil:
		return v.template
	case v != nil && v.program != nil:
		return v.program
	}
	return nil
}
