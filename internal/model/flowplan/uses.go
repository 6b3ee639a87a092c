package flowplan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/filter"
)

// Subject stands for the object of a run's record, which whatever starts the run decides.
const Subject = "$subject"

// Uses are the fields that a flow's own nodes use, and the flows that they call. A flow that is given its
// record by a caller is not compiled against that record's object, so catalog.FieldID adds the stable keys.
type Uses struct {
	// Reads are all fields whose values can affect a run. An empty Field stands for every field of the object.
	// A variable with no value reads as the field of its name, so those of the Subject may not exist.
	Reads []expr.Read
	// Writes are the fields that the flow sets.
	Writes []expr.Read
	Calls  []Call
	// Approvals are about the Subject.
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
}

// traceUses takes all code that was compiled for the flow to pass its result on whole, so that a new
// setting of a node is covered by default. The one exception is the collection of a loop or a map.
func traceUses(p *Plan) *Uses {
	t := &usesTracer{reads: map[expr.Read]bool{}, held: map[string][]expr.Held{}}
	t.Read, t.Variable = func(read expr.Read) { t.reads[read] = true }, t.variable
	if sweep := p.Trigger.Sweep; sweep != nil {
		t.Read(expr.Read{Object: Subject, Field: sweep.DateField})
		t.filter(Subject, sweep.Filter)
	}
	var iterations []*Iteration
	for _, n := range p.nodes {
		if it := t.step(n); it != nil {
			iterations = append(iterations, it)
		}
	}
	collections := t.iterate(iterations)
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
	for _, n := range p.nodes {
		if step, ok := n.Step.(*Map); ok {
			t.callsOnItems(step)
		}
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

// step notes the fields that a node names outside its code, and the records that it fetches. It returns the node's iteration, if any.
func (t *usesTracer) step(n *Node) *Iteration {
	switch step := n.Step.(type) {
	case *GetRecord:
		t.filter(step.Object, step.Filter)
		for _, name := range step.Fields {
			t.Read(expr.Read{Object: step.Object, Field: name})
		}
		if len(step.Fields) == 0 {
			t.fetches(n, step.Output, step.Object, step.Limit > 1)
		}
	case *CreateRecord:
		t.writes(step.Object, step.Fields)
		t.fetches(n, step.Output, step.Object, false)
	case *UpdateRecord:
		t.filter(step.Object, step.Filter)
		t.writes(step.Object, step.Fields)
	case *DeleteRecord:
		t.filter(step.Object, step.Filter)
	case *Screen:
		if step.Form != nil {
			t.writes(step.Form.Object, step.Form.Defaults)
		}
	case *Approval:
		t.approval(step)
	case *Subflow:
		t.call(step.Flow, Subject)
	case *Loop:
		return &step.Iteration
	case *Map:
		return &step.Iteration
	}
	return nil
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

func (t *usesTracer) approval(step *Approval) {
	t.uses.Approvals = append(t.uses.Approvals, step)
	if step.StatusField != "" {
		t.uses.Writes = append(t.uses.Writes, expr.Read{Object: Subject, Field: step.StatusField})
	}
	for _, approver := range step.Approvers {
		if approver.Field != "" {
			t.Read(expr.Read{Object: Subject, Field: approver.Field})
		}
	}
}

// iterate finds what each iteration's item may be, and returns the code of their collections.
// One item may be in the collection of another, in whatever order the nodes stand.
func (t *usesTracer) iterate(iterations []*Iteration) map[expr.Code]bool {
	collections := map[expr.Code]bool{}
	for grew := true; grew; {
		grew = false
		for _, it := range iterations {
			if code := it.Collection.code(); code != nil {
				collections[code] = true
				grew = t.hold(it.Item, t.Elements(code.Trace(&t.Tracer))...) || grew
			}
		}
	}
	return collections
}

// callsOnItems notes the records on which a map calls its flow: an item that has an id, and otherwise the run's own.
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
