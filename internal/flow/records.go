package flow

import (
	"cmp"
	"maps"

	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// bind fills in a filter's tokens, and gives its fields their live names. A token that has no
// value ends the run, since nothing that the flow could do next would be what its author meant.
func (g *segment) bind(object string, where *filter.Filter) (*filter.Filter, error) {
	bound, err := where.Bind(&filter.Env{Env: g.env, User: g.user.ExprUser()})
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

// onlyID returns the id that a bound filter names, if it tests nothing else.
func onlyID(where *filter.Filter) string {
	if where == nil || where.Op != filter.OpIn || where.Field != metadata.ID || len(where.Values) != 1 {
		return ""
	}
	id, _ := where.Values[0].(string)
	return id
}
