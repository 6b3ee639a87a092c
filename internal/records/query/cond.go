package query

import (
	"math"
	"slices"

	"github.com/draftgate/draftgate/internal/records/codec"
)

// Column is a value of each row: the one in Slot, unless Compute is set.
type Column struct {
	Slot    codec.Slot
	Compute func(Row) codec.Value
	// Method, if not nil, promises that Compute depends on the row alone, and gives
	// the same for the same Slot and Method. Its values may then be packed.
	Method any
}

const idSlot = math.MaxUint32

// ID is the record's id as a column.
var ID = Column{Slot: idSlot, Compute: func(r Row) codec.Value { return codec.Text(r.ID()) }}

// Read returns the column's value in a row.
func (c *Column) Read(r Row) codec.Value {
	if c.Compute != nil {
		return c.Compute(r)
	}
	return r.Data.Get(c.Slot)
}

func (c *Column) isPackable() bool        { return c.Compute == nil || c.Method != nil }
func (c *Column) isID() bool              { return c.Slot == idSlot }
func (c *Column) is(slot codec.Slot) bool { return c.Compute == nil && c.Slot == slot }

type op uint8

const (
	opAnd op = iota
	opOr
	opNot
	opIn
	opHasAny
	opRange
	opTest
)

// Cond selects rows. The zero Cond selects all.
type Cond struct {
	op        op
	conds     []Cond
	column    Column
	values    []codec.Value
	low, high Bound
	test      func(codec.Value) bool
}

// Bound is one end of a range; with a nil Value the range has no such end.
type Bound struct {
	Value     codec.Value
	Exclusive bool
}

// None selects no row.
func None() Cond { return Cond{op: opOr} }

// IsAll reports whether the condition is plainly true of every row.
func (c Cond) IsAll() bool { return c.op == opAnd && len(c.conds) == 0 }

// IsNone reports whether the condition is plainly true of no row.
func (c Cond) IsNone() bool { return c.op == opOr && len(c.conds) == 0 }

// And selects the rows that meet all the conditions.
func And(conds ...Cond) Cond { return join(opAnd, conds, Cond.IsNone) }

// Or selects the rows that meet any of the conditions.
func Or(conds ...Cond) Cond {
	or := join(opOr, conds, Cond.IsAll)
	if or.op != opOr || or.IsNone() {
		return or
	}
	// Alternatives for one column become a list, which an index can serve.
	first := or.conds[0].column
	var values []codec.Value
	for _, c := range or.conds {
		sameColumn := first.Compute == nil && c.column.is(first.Slot) || first.isID() && c.column.isID()
		if c.op != opIn || !sameColumn {
			return or
		}
		values = append(values, c.values...)
	}
	return In(first, values...)
}

func join(joiner op, conds []Cond, decides func(Cond) bool) Cond {
	joined := Cond{op: joiner}
	for _, c := range conds {
		switch {
		case decides(c):
			return c
		case c.op == joiner:
			joined.conds = append(joined.conds, c.conds...)
		default:
			joined.conds = append(joined.conds, c)
		}
	}
	if len(joined.conds) == 1 {
		return joined.conds[0]
	}
	return joined
}

// Not selects the rows that c does not.
func Not(c Cond) Cond {
	switch {
	case c.IsAll():
		return None()
	case c.IsNone():
		return Cond{}
	}
	return Cond{op: opNot, conds: []Cond{c}}
}

// In selects the rows whose column equals one of the values; nil stands for no value.
func In(column Column, values ...codec.Value) Cond { return among(opIn, column, values) }

// HasAny selects the rows whose column is a list that holds one of the values.
func HasAny(column Column, values ...codec.Value) Cond { return among(opHasAny, column, values) }

func among(o op, column Column, values []codec.Value) Cond {
	if len(values) == 0 {
		return None()
	}
	if len(values) > 1 {
		values = slices.CompactFunc(slices.SortedFunc(slices.Values(values), codec.Compare), codec.Equal)
	}
	return Cond{op: o, column: column, values: values}
}

// Between selects the rows whose column lies within the bounds and is of their kind.
func Between(column Column, low, high Bound) Cond {
	if low.Value == nil && high.Value == nil || low.Value != nil && high.Value != nil && low.Value.Kind() != high.Value.Kind() {
		return None()
	}
	return Cond{op: opRange, column: column, low: low, high: high}
}

// Test selects the rows for whose column test is true. test may be called once for
// all rows with the same value, and with values that only other rows have.
func Test(column Column, test func(codec.Value) bool) Cond {
	return Cond{op: opTest, column: column, test: test}
}

func (c Cond) rangeKind() codec.Kind { return max(c.low.Value.Kind(), c.high.Value.Kind()) }

// conjuncts returns the conditions that must all hold.
func (c Cond) conjuncts() []Cond {
	if c.op == opAnd {
		return c.conds
	}
	return []Cond{c}
}

// readsOnly reports whether has accepts each column that the condition reads.
func (c Cond) readsOnly(has func(Column) bool) bool {
	if c.op > opNot {
		return has(c.column)
	}
	return !slices.ContainsFunc(c.conds, func(c Cond) bool { return !c.readsOnly(has) })
}
