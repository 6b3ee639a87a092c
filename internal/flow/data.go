package flow

import (
	"github.com/draftgate/draftgate/internal/access"
	"github.com/draftgate/draftgate/internal/expr"
	"github.com/draftgate/draftgate/internal/filter"
	"github.com/draftgate/draftgate/internal/flowplan"
	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/problem"
	"github.com/draftgate/draftgate/internal/records"
)

func exprUser(p *access.Principal) *expr.User {
	if p == nil {
		return nil
	}
	return &expr.User{ID: p.User.ID, Name: p.User.DisplayName(), Email: p.User.Email, Positions: p.User.Positions}
}

// bind fills in a filter's tokens. One that has no value ends the run, since
// nothing that the flow could do next would be what its author meant.
func (g *segment) bind(where *filter.Filter) (*filter.Filter, error) {
	bound, err := where.Bind(&filter.Env{Env: g.env, User: exprUser(g.user)})
	return bound, asFatal(err)
}

// fieldValues evaluates what a node writes. A computed number is rounded to its field's scale.
func (g *segment) fieldValues(object string, fields []flowplan.Member) (map[string]any, error) {
	values, err := g.members(fields)
	if err != nil {
		return nil, err
	}
	def := g.data.Catalog.Objects().Object(object)
	for name, v := range values {
		// The write reports the values that do not fit, all at once.
		if field := def.Field(name); field != nil {
			if stored, err := field.NormalizeComputed(v, g.data.Now.Location()); err == nil {
				values[name] = stored
			}
		}
	}
	return values, nil
}

func (g *segment) getRecord(f *frame, step *flowplan.GetRecord) error {
	where, err := g.bind(step.Filter)
	if err != nil {
		return err
	}
	data, err := g.session(f.call, step.Object)
	if err != nil {
		return err
	}
	page, err := data.Query(records.Query{Object: step.Object, Where: where, Limit: step.Limit})
	if err != nil {
		return asFailure(err)
	}
	found := make([]any, len(page.Records))
	for i, record := range page.Records {
		found[i] = project(record, step.Fields)
	}
	switch {
	case step.Limit > 1:
		f.set(step.Output, found)
		f.output("records", found)
	case len(found) == 0:
		f.set(step.Output, nil)
	default:
		f.set(step.Output, found[0])
		f.output("record", found[0])
		f.output("id", page.Records[0].ID())
	}
	if err = g.complete(f); err == nil && step.Limit > 1 && page.HasMore {
		g.note("more records match than the node's limit")
	}
	return err
}

func project(record *records.Record, fields []string) any {
	if len(fields) == 0 {
		return record
	}
	chosen := map[string]any{metadata.ID: record.ID()}
	for _, name := range fields {
		chosen[name], _ = record.Field(name)
	}
	return chosen
}

func (g *segment) createRecord(f *frame, step *flowplan.CreateRecord) error {
	values, err := g.fieldValues(step.Object, step.Fields)
	if err != nil {
		return err
	}
	data, err := g.session(f.call, step.Object)
	if err != nil {
		return err
	}
	record, err := data.Create(step.Object, values)
	if err != nil {
		return asFailure(err)
	}
	f.set(step.Output, record)
	f.output("record", record)
	f.output("id", record.ID())
	return g.complete(f)
}

func (g *segment) updateRecords(f *frame, step *flowplan.UpdateRecord) error {
	values, err := g.fieldValues(step.Object, step.Fields)
	if err != nil {
		return err
	}
	if g.change != nil && (step.Pending || f.call != g.frames[0].call) {
		if pending, err := g.isPending(step); err != nil {
			return err
		} else if pending {
			return g.changePending(f, values)
		}
	}
	return g.changeEach(f, &step.Selection, func(data *records.Session, id string) error {
		_, err := data.Update(step.Object, id, values)
		return err
	})
}

// isPending reports whether a node of a before-trigger, or of a flow that it calls, is about the record being written.
func (g *segment) isPending(step *flowplan.UpdateRecord) (bool, error) {
	if step.Pending {
		return true, nil
	}
	where, err := g.bind(step.Filter)
	return step.Object == g.change.Object && onlyID(where) == g.change.ID, err
}

func (g *segment) changePending(f *frame, values map[string]any) error {
	c := g.change
	data, err := g.session(f.call, c.Object)
	if err != nil {
		return err
	}
	if g.dry != nil && g.parent == nil {
		// No write is under way: the record of a dry run has been stored in its overlay.
		quiet := *data
		quiet.Triggers = nil
		c.Record, err = quiet.Update(c.Object, c.ID, values)
	} else {
		err = c.Set(data, values)
	}
	if err != nil {
		return asFailure(err)
	}
	for _, frame := range g.frames {
		if frame.id == c.ID {
			frame.record = c.Record
		}
	}
	f.output("result", 1.0)
	return g.complete(f)
}

func (g *segment) deleteRecords(f *frame, step *flowplan.DeleteRecord) error {
	return g.changeEach(f, &step.Selection, func(data *records.Session, id string) error { return data.Delete(step.Object, id) })
}

// changeEach changes the selected records. Naming one record that does not exist is a failure.
func (g *segment) changeEach(f *frame, step *flowplan.Selection, change func(*records.Session, string) error) error {
	where, err := g.bind(step.Filter)
	if err != nil {
		return err
	}
	data, err := g.session(f.call, step.Object)
	if err != nil {
		return err
	}
	ids := []string{onlyID(where)}
	if step.Multi || ids[0] == "" {
		ids = nil
		err := data.Scan(step.Object, where, func(record *records.Record) bool {
			ids = append(ids, record.ID())
			return g.checkTime() == nil
		})
		if err != nil {
			return asFailure(err)
		}
	}
	changed := 0
	for _, id := range ids {
		if err := g.checkTime(); err != nil {
			return err
		}
		// An earlier change of this node may have deleted the record, by a cascade or a trigger.
		if err := change(data, id); err == nil {
			changed++
		} else if changed == 0 || problem.CodeOf(err) != problem.NotFound {
			return asFailure(err)
		}
	}
	f.output("result", float64(changed))
	return g.complete(f)
}

// onlyID returns the id that a bound filter names, if it tests nothing else.
func onlyID(where *filter.Filter) string {
	if where == nil || where.Op != filter.OpIn || where.Field != metadata.ID || len(where.Values) != 1 {
		return ""
	}
	id, _ := where.Values[0].(string)
	return id
}
