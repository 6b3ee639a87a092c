package flow

import (
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/flowplan"
)

func init() { define("update_record", updateRecords, updateRest) }

func updateRecords(g *segment, f *frame, step *flowplan.UpdateRecord) error {
	values, err := g.fieldValues(step.Object, step.Fields)
	if err != nil {
		return err
	}
	if g.change != nil && (step.Pending || f.call != g.frames[0].call) {
		if pending, err := isPending(g, step); err != nil {
			return err
		} else if pending {
			return changePending(g, f, values)
		}
	}
	f.values = values
	return changeEach(g, f, &step.Selection)
}

// isPending reports whether a node of a before-trigger, or of a flow that it calls, is about the record being written.
func isPending(g *segment, step *flowplan.UpdateRecord) (bool, error) {
	if step.Pending {
		return true, nil
	}
	where, err := g.bind(step.Object, step.Filter)
	return step.Object == g.change.Object && onlyID(where) == g.change.ID, err
}

func changePending(g *segment, f *frame, values map[string]any) error {
	c := g.change
	data, err := g.session(f.call, c.Object)
	if err != nil {
		return err
	}
	if g.dry != nil && g.parent == nil && !g.dry.ofWrites {
		// No write is under way: the record of a dry run has been stored in its overlay.
		quiet := *data
		quiet.Triggers = nil
		c.Record, err = quiet.Update(c.Object, c.ID, values)
	} else if err = c.Set(data, values); err == nil && g.dry != nil {
		g.dry.write(g.nameOf(f.call), records.Update, c.Object, c.ID, c.AsStored(values))
	}
	if err != nil {
		return asFailure(err)
	}
	for _, frame := range g.frames {
		if frame.id == c.ID {
			frame.record = c.Record
		}
	}
	f.output("result", value.Int(1))
	return g.complete(f)
}

func updateRest(g *segment, f *frame, step *flowplan.UpdateRecord) error {
	return changeRest(g, f, step.Object)
}
