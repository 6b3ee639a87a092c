package flow

import (
	"cmp"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/flowplan"
)

func init() { define("get_record", getRecord, nil) }

func getRecord(g *segment, f *frame, step *flowplan.GetRecord) error {
	where, err := g.bind(step.Object, step.Filter)
	if err != nil {
		return err
	}
	data, err := g.session(f.call, step.Object)
	if err != nil {
		return err
	}
	page, err := data.Query(records.Query{Object: step.Object, Where: where, OrderBy: liveOrder(g, step.Order), Limit: step.Limit})
	if err != nil {
		return asFailure(err)
	}
	found := holdFound(g, step, where, data.Actor.System, page.Records)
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

// liveOrder gives a node's sort keys the names that their fields have now.
func liveOrder(g *segment, keys []flowplan.SortKey) []records.Order {
	order := make([]records.Order, len(keys))
	for i, key := range keys {
		var names []string
		for _, step := range key.Path {
			id := g.names().in(g.data.Catalog, step.Object).id(step.Field)
			names = append(names, cmp.Or(namingIn(g.data.Catalog, step.Object).name(id), step.Field))
		}
		if order[i].Field = strings.Join(names, "."); key.Descending {
			order[i].Order = "desc"
		}
	}
	return order
}

// holdFound makes rows of the records that a node has read.
func holdFound(g *segment, step *flowplan.GetRecord, where *filter.Filter, asSystem bool, found []*records.Record) []any {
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
