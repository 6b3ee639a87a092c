package records

import (
	"cmp"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/store"
)

// CountAll is the CountTo that counts every match.
const CountAll = query.CountAll

// Query selects a page of records.
type Query struct {
	Object string
	// Where may be nil. Its macros are bound to the session's clock and user.
	Where   *filter.Filter
	OrderBy []Order
	// A Limit of 0 only counts.
	Limit, Offset int
	// CountTo is how many matches are worth counting: 0 for none, or CountAll.
	CountTo int
}

// Order is one key of a sort. Text sorts in dictionary order, a select in the order of its options, and a
// lookup by its record's title. A missing value is less than all others. Ties are broken by id, in the
// direction of the first key.
type Order = metadata.OrderKey

// Page is the answer to a Query.
type Page struct {
	Records []*Record
	// Total is the number of matches. If there are more than CountTo, it is CountTo and Capped is set.
	Total   int
	Capped  bool
	HasMore bool
}

// Get returns a record. One that is hidden from the actor is not found.
func (s *Session) Get(object, id string) (*Record, error) {
	h, err := s.openToRead(object)
	if err != nil {
		return nil, err
	}
	row, err := h.mustGet(id)
	if err != nil {
		return nil, err
	}
	record := h.lasting(row.Clone())
	return record, h.failure
}

// GetMany returns a record for each id, nil where it is missing or hidden.
func (s *Session) GetMany(object string, ids []string) ([]*Record, error) {
	h, err := s.openToRead(object)
	if err != nil {
		return nil, err
	}
	byID := make(map[string]*Record, len(ids))
	err = h.scanReadable(ids, func(row query.Row) { byID[string(row.ID())] = h.lasting(row.Clone()) })
	found := make([]*Record, len(ids))
	for i, id := range ids {
		found[i] = byID[id]
	}
	return found, cmp.Or(err, h.failure)
}

// scanReadable visits those of the records with these ids that the actor may read.
func (h *handle) scanReadable(ids []string, visit func(query.Row)) error {
	readable, err := h.readable(rowByRow)
	if err != nil {
		return err
	}
	source := store.Reader(h.session.Tx)
	if h.isUsers() {
		if source, err = usersByID(h.session.Tx, ids); err != nil {
			return err
		}
	}
	values := make([]codec.Value, len(ids))
	for i, id := range ids {
		values[i] = codec.Text(id)
	}
	return h.table.Scan(source, query.And(query.In(query.ID, values...), readable), func(row query.Row) bool {
		visit(row)
		return true
	})
}

// Scan visits the records that match, in no set order, until visit returns false.
// visit must not write, and its records are valid only until the transaction ends.
func (s *Session) Scan(object string, where *filter.Filter, visit func(*Record) bool) error {
	h, err := s.openToRead(object)
	if err != nil {
		return err
	}
	cond, err := h.selecting(where)
	if err != nil {
		return err
	}
	return h.scan(cond, func(row query.Row) bool { return visit(h.record(row)) })
}

// Query returns a page of the records that the actor may read.
func (s *Session) Query(q Query) (*Page, error) {
	h, err := s.openToRead(q.Object)
	if err != nil {
		return nil, err
	}
	countTo := q.CountTo
	if countTo != CountAll {
		q.CountTo++ // one more tells whether the cap was reached
	}
	rows, count, err := h.find(q, nil)
	if err != nil {
		return nil, err
	}
	page := &Page{Records: make([]*Record, len(rows)), Total: min(count, countTo), Capped: count > countTo, HasMore: count > q.Offset+len(rows)}
	for i, row := range rows {
		page.Records[i] = h.lasting(row.Clone())
	}
	return page, h.failure
}

// maxWindow keeps sums of offsets and limits far from overflow.
const maxWindow = 1 << 29

// find runs q. If q is invalid or problems is not empty, it returns all the problems instead.
func (h *handle) find(q Query, problems problem.List) (rows []query.Row, count int, err error) {
	f := query.Find{Offset: min(max(q.Offset, 0), maxWindow), Limit: min(max(q.Limit, 0), maxWindow), CountTo: q.CountTo}
	f.Order = h.sorts(q.OrderBy, &problems)
	if err := cmp.Or(h.failure, problems.Err()); err != nil {
		return nil, 0, err
	}
	return h.findReadable(f, q.Where)
}

func (h *handle) sorts(orderBy []Order, problems *problem.List) (sorts []query.Sort) {
	for i, order := range orderBy {
		at := problem.Path("orderBy").Index(i).Key("field")
		switch field := h.findJoined(order.Field, at, problems); {
		case field.field == nil:
		case !field.isSingle():
			problems.Add(problem.Invalid, at, "the values of the %s field %s have no order; sort by another field", field.Type, called(field.field))
		default:
			sorts = append(sorts, query.Sort{Column: field.column(), Descending: order.Order == "desc", Order: h.orderOf(field.field)})
		}
	}
	return sorts
}

// findReadable runs f on the records that match and that the actor may read.
func (h *handle) findReadable(f query.Find, where *filter.Filter) (rows []query.Row, count int, err error) {
	if f.Where, err = h.selecting(where); err != nil {
		return nil, 0, err
	}
	source, err := h.source()
	if err != nil {
		return nil, 0, err
	}
	rows, count, err = h.table.Find(source, f)
	return rows, count, cmp.Or(err, h.failure)
}

// isSingle reports whether the field holds one value that can be ordered.
func (f *field) isSingle() bool {
	return !f.IsList() && !f.kind.Traits().Structured
}
