package query

import (
	"math"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/store"
)

// Column is a value of each row: the one in Slot, unless Compute is set.
type Column struct {
	Slot codec.Slot
	// Words makes text sort in dictionary order. Otherwise it sorts by bytes, as ids and dates do.
	Words   bool
	Compute func(Row) codec.Value
	// Method, if not nil, identifies the computation. It promises that Compute depends only on the row,
	// and that columns with the same Slot and Method give the same values. A memo may then keep those
	// values.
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

func (c *Column) isPackable() bool { return c.Compute == nil || c.Method != nil }
func (c *Column) isID() bool       { return c.Slot == idSlot }

// is reports whether both are the same stored column.
func (c *Column) is(other Column) bool {
	return c.Compute == nil && other.Compute == nil && c.Slot == other.Slot && c.Words == other.Words
}

// appendKey appends a value of the column as a part of an index key.
func (c *Column) appendKey(dst []byte, v codec.Value) (key []byte, exact bool) {
	if c.Words {
		return v.AppendWordKey(dst)
	}
	return v.AppendKey(dst)
}

// orderedKey returns the prefix of a value's key part that sorts in value order. If alone is false, other
// values may share the prefix, and an index may hold them in any order.
func (c *Column) orderedKey(v codec.Value) (key []byte, alone bool) {
	if c.Words && v.Kind() == codec.KindText {
		return v.AppendLetters(nil), false
	}
	key, alone = v.AppendKey(nil)
	return key[:min(len(key), codec.MaxPartBytes)], alone
}

type op uint8

const (
	opAnd op = iota
	opOr
	opNot
	opIn
	opHasAny
	opRange
	opPrefix
	opAlike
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
		sameColumn := c.column.is(first) || first.isID() && c.column.isID()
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

// StartsWith selects the rows whose column is text that begins with exactly this prefix, which is not empty.
func StartsWith(column Column, prefix string) Cond {
	if !column.Words {
		return Between(column, Bound{Value: codec.Text(prefix)}, Bound{Value: codec.Text(store.Prefix([]byte(prefix)).End), Exclusive: true})
	}
	return Cond{op: opPrefix, column: column, low: Bound{Value: codec.Text(prefix)}, test: func(v codec.Value) bool {
		return v.Kind() == codec.KindText && strings.HasPrefix(v.Str(), prefix)
	}}
}

// Alike is like In, but compares text after normalizing it with plain. plain may change only case and the
// encoding of accents, so that an index can still be used.
func Alike(column Column, plain func(string) string, values ...codec.Value) Cond {
	if !column.Words || len(values) == 0 {
		return In(column, values...)
	}
	plainValue := func(v codec.Value) codec.Value {
		if v.Kind() == codec.KindText {
			return codec.Text(plain(v.Str()))
		}
		return v
	}
	wanted := make([]codec.Value, len(values))
	for i, v := range values {
		wanted[i] = plainValue(v)
	}
	has := setOf(wanted)
	return Cond{op: opAlike, column: column, values: values, test: func(v codec.Value) bool { return has(plainValue(v)) }}
}

// Test selects the rows whose column value passes test. test may be called just once for rows with the
// same value, and may be called with values of rows that are not being considered.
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
