package flow

import "github.com/draftgate/draftgate/internal/model/flowplan"

func init() { define("create_record", createRecord, nil) }

func createRecord(g *segment, f *frame, step *flowplan.CreateRecord) error {
	values, err := g.fieldValues(step.Object, step.Fields)
	if err != nil {
		return err
	}
	data, err := g.session(f.call, step.Object)
	if err != nil {
		return err
	}
	from := &source{table: table{step.Object, data.Actor.System}, g: g}
	record, err := data.Create(step.Object, values)
	if err != nil {
		return asFailure(err)
	}
	created := from.hold(record.ID(), record)
	f.set(step.Output, created)
	f.output("record", created)
	f.output("id", record.ID())
	return g.complete(f)
}
