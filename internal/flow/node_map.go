package flow

import (
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/model/flowplan"
)

func init() { define("map", beginMap, proceedWithMap) }

func beginMap(g *segment, f *frame, step *flowplan.Map) error {
	return beginIteration(g, f, &step.Iteration)
}

func proceedWithMap(g *segment, f *frame, step *flowplan.Map) error {
	if yielded, err := skipLeftOut(g, f); yielded || err != nil {
		return err
	}
	if f.nextItem(&step.Iteration) {
		return g.callFlow(&step.Subflow, f.itemSubject(step))
	}
	results := f.allResults()
	f.set(step.Output, results)
	f.output("results", results)
	f.output("count", value.Int(f.index-f.leftOut))
	if err := g.checkSize(results); err != nil {
		return err
	}
	return completeIteration(g, f)
}

// itemSubject returns the subject of the flow that a map calls: the current item if it has an id, and
// otherwise the caller's subject.
func (f *frame) itemSubject(step *flowplan.Map) subject {
	item := f.items[f.index]
	if id, _ := value.Member(item, "id"); id != nil {
		return subject{object: step.ItemObject, id: value.Text(id), record: item}
	}
	return f.subject
}
