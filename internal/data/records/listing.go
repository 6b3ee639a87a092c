package records

import (
	"cmp"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/model/filter"
)

// Listing is the ids of some records, in order.
type Listing = query.Listing

// List is like Query, but gives the ids of all the matches. Their records can then be read in short transactions.
func (s *Session) List(object string, where *filter.Filter, orderBy []Order) (*Listing, error) {
	h, err := s.openToRead(object)
	if err != nil {
		return nil, err
	}
	var problems problem.List
	order := h.sorts(orderBy, &problems)
	if len(problems) > 0 {
		return nil, problems.Err()
	}
	cond, err := h.selecting(where)
	if err != nil {
		return nil, err
	}
	source, err := h.source()
	if err != nil {
		return nil, err
	}
	listing, err := h.table.List(source, cond, order)
	return listing, cmp.Or(err, h.failure)
}

// RequireQuery refuses fields or an order that the data API would refuse in a query, such as a path to an object that
// it does not list.
func (s *Session) RequireQuery(object string, fields []string, orderBy []Order) error {
	h, err := s.openForAPI(object, "list")
	if err != nil {
		return err
	}
	if !h.granted.Read {
		return h.forbidden("read", "allowRead")
	}
	var problems problem.List
	h.selected(fields, &problems)
	h.sorts(orderBy, &problems)
	return cmp.Or(h.failure, problems.Err())
}

// NoField words why a name, or a path through lookups, leads to no field that the actor may see.
func (s *Session) NoField(object, path string) string {
	h, err := s.open(object)
	if err != nil {
		return err.Error()
	}
	return h.noField(path)
}
