package flow

import (
	"cmp"
	"maps"
	"slices"

	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

func exprUser(p *auth.Principal) *expr.User {
	if p == nil {
		return nil
	}
	return &expr.User{ID: p.User.ID, Name: p.User.DisplayName(), Email: p.User.Email, Positions: p.User.Positions}
}

// bind fills in a filter's tokens, and gives its fields their live names. A token that has no
// value ends the run, since nothing that the flow could do next would be what its author meant.
func (g *segment) bind(object string, where *filter.Filter) (*filter.Filter, error) {
	bound, err := where.Bind(&filter.Env{Env: g.env, User: exprUser(g.user)})
	if old := g.names()[object]; old != nil && err == nil {
		bound, err = bound.Store(old.id).Restore(namingIn(g.data.Catalog, object).name)
	}
	return bound, cmp.Or(g.misreading, asFatal(err))
}

// fieldValues evaluates what a node writes, by the fields' live names. A computed number is rounded to its field's scale.
func (g *segment) fieldValues(object string, fields []flowplan.Member) (map[string]any, error) {
	values, err := g.members(fields)
	if err != nil {
		return nil, err
	}
	if old := g.names()[object]; old != nil {
		values = namingIn(g.data.Catalog, object).byName(old.byID(maps.All(values)))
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
	where, err := g.bind(step.Object, step.Filter)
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
	found := g.holdFound(step, where, data.Actor.System, page.Records)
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

// holdFound makes rows of the records that a node has read.
func (g *segment) holdFound(step *flowplan.GetRecord, where *filter.Filter, asSystem bool, found []*records.Record) []any {
	from := &source{table: table{step.Object, asSystem}, g: g}
	for _, name := range step.Fields {
		from.Chosen = append(from.Chosen, g.names().in(g.data.Catalog, step.Object).id(name))
	}
	if step.Limit > 1 && where != nil {
		if g.Writes == nil {
			g.Writes = map[string]int{}
		}
		from.Where, from.Writes = where.Store(namingIn(g.data.Catalog, step.Object).id), g.Writes[step.Object]
		g.Writes[step.Object] = from.Writes
	}
	rows := make([]any, len(found))
	var next *row
	for i, record := range slices.Backward(found) {
		r := from.hold(record.ID(), record)
		rows[i], r.next, next = r, next, r
	}
	return rows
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
	f.values = values
	return g.changeEach(f, &step.Selection)
}

// isPending reports whether a node of a before-trigger, or of a flow that it calls, is about the record being written.
func (g *segment) isPending(step *flowplan.UpdateRecord) (bool, error) {
	if step.Pending {
		return true, nil
	}
	where, err := g.bind(step.Object, step.Filter)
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

// onlyID returns the id that a bound filter names, if it tests nothing else.
func onlyID(where *filter.Filter) string {
	if where == nil || where.Op != filter.OpIn || where.Field != metadata.ID || len(where.Values) != 1 {
		return ""
	}
	id, _ := where.Values[0].(string)
	return id
}
