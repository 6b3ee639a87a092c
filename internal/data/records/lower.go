package records

import (
	"cmp"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// selecting returns the scan condition for a caller's filter, limited to the records that the actor may read.
func (h *handle) selecting(where *filter.Filter) (query.Cond, error) {
	how := byIndex
	if h.narrows(where) {
		how = rowByRow
	}
	return h.selectingBy(how, where)
}

func (h *handle) selectingBy(how lookupTest, where *filter.Filter) (query.Cond, error) {
	requested, err := lowering{handle: h, requested: true, lookups: how}.bindAndLower(where)
	if err != nil {
		return query.None(), err
	}
	readable, err := h.readable(how)
	return query.And(requested, readable), err
}

// lowerRequested refuses a filter that tests what the actor may not see.
func (h *handle) lowerRequested(where *filter.Filter) (query.Cond, error) {
	return lowering{handle: h, requested: true, lookups: rowByRow}.bindAndLower(where)
}

// lowerPublished converts a summary's filter, which may test any field.
func (h *handle) lowerPublished(where *filter.Filter) (query.Cond, error) {
	return lowering{handle: h, lookups: rowByRow}.bindAndLower(where)
}

// lowering turns a filter on names and values into a condition on slots and bytes.
type lowering struct {
	*handle
	// requested is set for a caller's filter, which sees only what the actor may.
	requested bool
	lookups   lookupTest
}

func (l lowering) bindAndLower(where *filter.Filter) (query.Cond, error) {
	if !where.IsBound() {
		now := l.now
		if l.requested {
			now = l.session.ViewerNow()
		}
		var err error
		if where, err = where.Bind(&filter.Env{Env: expr.Env{Now: now}, User: l.user}); err != nil {
			return query.None(), err
		}
	}
	return l.lower(where)
}

func (l lowering) lower(f *filter.Filter) (query.Cond, error) {
	switch {
	case f == nil:
		return query.Cond{}, nil
	case f.Op > filter.OpNot:
		return l.lowerTest(f)
	}
	conds := make([]query.Cond, len(f.Children))
	for i, child := range f.Children {
		var err error
		if conds[i], err = l.lower(child); err != nil {
			return query.None(), err
		}
	}
	switch f.Op {
	case filter.OpAnd:
		return query.And(conds...), nil
	case filter.OpOr:
		return query.Or(conds...), nil
	}
	return query.Not(conds[0]), nil
}

func (l lowering) field(name string) (*field, error) {
	if f := l.byName[name]; f != nil && !l.requested {
		return f, nil
	}
	var problems problem.List
	f := l.testable(name, "where", &problems)
	return f, problems.Err()
}

func (l lowering) lowerTest(f *filter.Filter) (query.Cond, error) {
	if f.Other != "" {
		return l.lowerComparison(f)
	}
	field, err := l.field(f.Field)
	if err != nil {
		return query.None(), err
	}
	column := l.column(field)
	switch {
	case f.Op == filter.OpRelated:
		return l.lowerRelated(f, column)
	case f.Op == filter.OpEmpty:
		return query.In(column, field.emptyValues()...), nil
	case field.kind == metadata.KindAny:
		return query.Test(column, func(v codec.Value) bool { return f.Holds(v.Decode()) }), nil
	case f.Op == filter.OpIn:
		values := make([]codec.Value, len(f.Values))
		for i, v := range f.Values {
			values[i] = field.encode(v)
		}
		return field.holds(column, values...), nil
	case f.Op <= filter.OpAtLeast:
		return between(column, f.Op, field.encode(f.Value)), nil
	}
	if prefix, _ := f.Value.(string); f.Op == filter.OpStartsWith && prefix != "" && !field.IsList() {
		return query.StartsWith(column, prefix), nil
	}
	return query.Test(column, func(v codec.Value) bool { return holdsText(f, v) }), nil
}

var emptyText, emptyList = codec.Text(""), codec.Encode([]any{})

func isEmpty(v codec.Value) bool {
	return v == nil || codec.Equal(v, emptyText) || codec.Equal(v, emptyList)
}

// emptyValues are the ways in which the field can be empty.
func (f *field) emptyValues() []codec.Value {
	if f.isSingle() && !f.kind.Traits().FreeText && f.kind != metadata.KindAny {
		return []codec.Value{nil}
	}
	return []codec.Value{nil, emptyText, emptyList}
}

func between(column query.Column, op filter.Op, operand codec.Value) query.Cond {
	var low, high query.Bound
	if op == filter.OpLess || op == filter.OpAtMost {
		high = query.Bound{Value: operand, Exclusive: op == filter.OpLess}
	} else {
		low = query.Bound{Value: operand, Exclusive: op == filter.OpGreater}
	}
	if operand.Kind() == codec.KindText && isEmpty(low.Value) { // a range never matches empty text
		low = query.Bound{Value: emptyText, Exclusive: true}
	}
	return query.Between(column, low, high)
}

func holdsText(f *filter.Filter, v codec.Value) bool {
	for element := range v.Elements() {
		if element.Kind() == codec.KindText && f.HoldsText(element.Str()) {
			return true
		}
	}
	return false
}

// lowerComparison tests one field against another.
func (l lowering) lowerComparison(f *filter.Filter) (query.Cond, error) {
	left, leftErr := l.compared(f.Field)
	right, rightErr := l.compared(f.Other)
	return query.In(query.Column{Compute: func(row query.Row) codec.Value {
		if f.Compares(left.Read(row).Decode(), right.Read(row).Decode()) {
			return encodedTrue
		}
		return nil
	}}, encodedTrue), cmp.Or(leftErr, rightErr)
}

func (l lowering) compared(path string) (query.Column, error) {
	if strings.Contains(path, ".") {
		var problems problem.List
		found := l.findJoined(path, "where", &problems)
		return found.column(), cmp.Or(l.failure, problems.Err())
	}
	field, err := l.field(path)
	if err != nil {
		return query.Column{}, err
	}
	return l.column(field), nil
}
