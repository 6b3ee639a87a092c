package query

import (
	"slices"

	"github.com/draftgate/draftgate/internal/data/records/codec"
)

// Matcher compiles the condition for single rows.
func (c Cond) Matcher() func(Row) bool {
	if c.op > opNot {
		column, accepts := c.column, c.valueTest()
		return func(r Row) bool { return accepts(column.Read(r)) }
	}
	matchers := make([]func(Row) bool, len(c.conds))
	for i, c := range c.conds {
		matchers[i] = c.Matcher()
	}
	if c.op == opNot {
		return func(r Row) bool { return !matchers[0](r) }
	}
	decisive := c.op == opOr
	return func(r Row) bool {
		for _, match := range matchers {
			if match(r) == decisive {
				return decisive
			}
		}
		return !decisive
	}
}

// batchFilter cuts a selection down, in place, to the rows that meet a condition.
type batchFilter func(b *batch, selection []position) []position

// batchFilter compiles the condition for batches.
func (c Cond) batchFilter() batchFilter {
	switch c.op {
	case opAnd:
		return allOf(c.conds, Cond.batchFilter)
	case opOr:
		return allOf(c.conds, func(c Cond) batchFilter { return c.batchFilter().inverse() }).inverse()
	case opNot:
		return c.conds[0].batchFilter().inverse()
	}
	column, accepts := c.column, c.valueTest()
	return func(b *batch, selection []position) []position {
		return b.column(0, &column, selection).sift(selection, accepts)
	}
}

func allOf(conds []Cond, compile func(Cond) batchFilter) batchFilter {
	if len(conds) == 0 {
		return func(_ *batch, selection []position) []position { return selection }
	}
	filters := make([]batchFilter, len(conds))
	for i, c := range conds {
		filters[i] = compile(c)
	}
	return func(b *batch, selection []position) []position {
		for i := 0; i < len(filters) && len(selection) > 0; i++ {
			selection = filters[i](b, selection)
		}
		return selection
	}
}

func (s batchFilter) inverse() batchFilter {
	var scratch []position
	return func(b *batch, selection []position) []position {
		scratch = append(scratch[:0], selection...)
		passed := s(b, scratch)
		return slices.DeleteFunc(selection, func(at position) bool {
			found := len(passed) > 0 && passed[0] == at
			if found {
				passed = passed[1:]
			}
			return found
		})
	}
}

// sift keeps the rows whose value is accepted. Its loops add instead of branching,
// since the processor cannot predict which rows pass.
func (v *vector) sift(selection []position, accepts func(codec.Value) bool) []position {
	kept := 0
	if !v.repeatsIn(selection) {
		for _, at := range selection {
			selection[kept] = at
			kept += oneIf(accepts(v.at(at)))
		}
		return selection[:kept]
	}
	var accepted [maxBatch / 2]bool
	for code := range v.distinct() {
		accepted[code] = accepts(v.decode(uint16(code)))
	}
	for _, at := range selection {
		selection[kept] = at
		kept += oneIf(accepted[v.codes[at]])
	}
	return selection[:kept]
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// valueTest compiles a condition on one column.
func (c Cond) valueTest() func(codec.Value) bool {
	switch c.op {
	case opIn:
		return setOf(c.values)
	case opHasAny:
		has := setOf(c.values)
		return func(v codec.Value) bool {
			for element := range v.Elements() {
				if has(element) {
					return true
				}
			}
			return false
		}
	case opRange:
		return c.rangeTest()
	}
	return c.test
}

func setOf(values []codec.Value) func(codec.Value) bool {
	if len(values) <= 8 {
		return func(v codec.Value) bool {
			for _, member := range values {
				if codec.Equal(v, member) {
					return true
				}
			}
			return false
		}
	}
	set := make(map[string]bool, len(values))
	for _, v := range values {
		set[string(v)] = true
	}
	return func(v codec.Value) bool { return set[string(v)] }
}

func (c Cond) rangeTest() func(codec.Value) bool {
	kind, low, high := c.rangeKind(), c.low.Value, c.high.Value
	atLeast, atMost := oneIf(c.low.Exclusive), -oneIf(c.high.Exclusive)
	compare := codec.Compare
	if c.column.Words {
		compare = codec.CompareAsWords
	}
	within := func(v codec.Value) bool {
		return v.Kind() == kind &&
			(low == nil || compare(v, low) >= atLeast) &&
			(high == nil || compare(v, high) <= atMost)
	}
	least, lowIsSmall := billionths(low, -1<<62)
	most, highIsSmall := billionths(high, 1<<62-1)
	least, most = least+int64(atLeast), most+int64(atMost)
	if !lowIsSmall || !highIsSmall || least > most {
		return within
	}
	return func(v codec.Value) bool {
		if n, ok := v.Billionths(); ok {
			return uint64(n-least) <= uint64(most-least) // both bounds in one comparison
		}
		return within(v)
	}
}

func billionths(bound codec.Value, unbounded int64) (int64, bool) {
	if bound == nil {
		return unbounded, true
	}
	return bound.Billionths()
}
