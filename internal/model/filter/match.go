package filter

import (
	"bytes"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/collation"
	"github.com/draftgate/draftgate/internal/base/value"
)

// Follow reads the record to which a lookup points: nil if there is none.
type Follow func(lookup, id string) value.Row

// read returns the value of a field, or of the one at the end of a path.
func (follow Follow) read(record any, path string) any {
	if lookup, rest, goesOn := strings.Cut(path, "."); goesOn {
		return follow.read(follow.behind(record, lookup), rest)
	}
	v, _ := value.Member(record, path)
	return v
}

func (follow Follow) behind(record any, lookup string) value.Row {
	if id, ok := follow.read(record, lookup).(string); ok {
		return follow(lookup, id)
	}
	return nil
}

// Match tests a record, a value.Row or a map, against a bound filter. follow
// may be nil if the filter goes through no lookup.
func (f *Filter) Match(record any, follow Follow) bool {
	if f == nil {
		return true
	}
	if f.open {
		panic("filter: Match before Bind")
	}
	switch f.Op {
	case OpAnd:
		return !slices.ContainsFunc(f.Children, func(child *Filter) bool { return !child.Match(record, follow) })
	case OpOr:
		return slices.ContainsFunc(f.Children, func(child *Filter) bool { return child.Match(record, follow) })
	case OpNot:
		return !f.Children[0].Match(record, follow)
	case OpRelated:
		related := follow.behind(record, f.Field)
		return related != nil && f.Children[0].Match(related, follow)
	}
	if f.Other != "" {
		return f.Compares(follow.read(record, f.Field), follow.read(record, f.Other))
	}
	return f.Holds(follow.read(record, f.Field))
}

// Compares tests the values of Field and Other.
func (f *Filter) Compares(v, other any) bool {
	return !isEmpty(v) && !isEmpty(other) && f.ordersAs(f.Op, v, other)
}

// Holds tests the value of Field, in a node that has no Children and no Other.
func (f *Filter) Holds(v any) bool {
	if isEmpty(v) {
		return f.Op == OpEmpty
	}
	if list, ok := v.([]any); ok {
		return slices.ContainsFunc(list, f.holdsForOne)
	}
	return f.holdsForOne(v)
}

func (f *Filter) holdsForOne(v any) bool {
	switch f.Op {
	case OpEmpty:
		return false
	case OpIn:
		return slices.ContainsFunc(f.Values, func(candidate any) bool { return f.ordersAs(OpEqual, v, candidate) })
	case OpLess, OpAtMost, OpGreater, OpAtLeast:
		return f.ordersAs(f.Op, v, f.Value)
	}
	text, ok := v.(string)
	return ok && f.HoldsText(text)
}

// HoldsText tests text in a node from OpContains to OpLike.
func (f *Filter) HoldsText(text string) bool {
	part, _ := f.Value.(string)
	switch {
	case text == "":
		return false
	case f.Op == OpContains:
		return strings.Contains(text, part)
	case f.Op == OpContainsFold: // Value is folded
		return collation.Contains(text, part)
	case f.Op == OpStartsWith:
		return strings.HasPrefix(text, part)
	case f.Op == OpEndsWith:
		return strings.HasSuffix(text, part)
	}
	return f.like(text)
}

func isEmpty(v any) bool {
	switch v := v.(type) {
	case string:
		return v == ""
	case []any:
		return len(v) == 0
	}
	return v == nil
}

// inOrder compares exactly. Values of different kinds are in no order.
func (f *Filter) inOrder(op Op, a, b any) bool {
	var order int
	if x, ok := a.(string); ok {
		y, ok := b.(string)
		if !ok {
			return false
		}
		if op == OpEqual {
			return x == y
		}
		order = f.compareText(x, y)
	} else if x, ok := value.Decimal(a); ok {
		y, ok := value.Decimal(b)
		if !ok {
			return false
		}
		order = x.Cmp(y)
	} else {
		var left, right [64]byte
		return op == OpEqual && bytes.Equal(value.AppendJSON(left[:0], a), value.AppendJSON(right[:0], b))
	}
	return op.accepts(order)
}

// accepts reports whether a comparison holds for two values in this order.
func (op Op) accepts(order int) bool {
	switch op {
	case OpLess:
		return order < 0
	case OpAtMost:
		return order <= 0
	case OpGreater:
		return order > 0
	case OpAtLeast:
		return order >= 0
	}
	return order == 0
}
