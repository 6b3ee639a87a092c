package query

import (
	"encoding/binary"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/store"
)

// Function is what a measure computes.
type Function uint8

// The functions. All but CountRows skip rows with no value.
const (
	CountRows Function = iota
	Count
	CountDistinct
	Sum
	Avg
	Min
	Max
)

// Measure is one figure for each group, over the rows that meet Where.
type Measure struct {
	Function Function
	Column   Column
	Where    Cond
	// Order, if it is not nil, says what is least and greatest.
	Order Order
}

// Grouping splits rows by a column, or by the bucket that its value falls in.
type Grouping struct {
	Column Column
	Bucket func(codec.Value) codec.Value
	// Words and Order say how the groups' values sort, as in a Sort.
	Words bool
	Order Order
}

// Aggregate returns, for each group in order, its values and then its measures.
// With no groupings there is always one group.
func (t *Table) Aggregate(tx store.Reader, where Cond, by []Grouping, measures []Measure) ([][]codec.Value, error) {
	d := demand{where: where, order: unordered}
	a := &aggregation{by: by, measures: measures, numbers: map[string]int32{}, filters: make([]batchFilter, len(measures))}
	for _, grouping := range by {
		d.columns = append(d.columns, grouping.Column)
	}
	for i, m := range measures {
		if m.Function != CountRows {
			d.columns = append(d.columns, m.Column)
		}
		if !m.Where.IsAll() {
			a.filters[i] = m.Where.batchFilter()
			m.Where.readsOnly(func(c Column) bool { d.columns = append(d.columns, c); return true })
		}
	}
	p, err := t.plan(tx, d)
	if err != nil {
		return nil, err
	}
	if len(by) == 0 {
		a.groupOf(0)
	}
	if err := p.run(tx, maxBatch, a.add); err != nil {
		return nil, err
	}
	return a.results(), nil
}

type aggregation struct {
	by       []Grouping
	measures []Measure
	filters  []batchFilter // of the measures that have a Where

	groups  []group
	numbers map[string]int32 // each group's place in groups, by its key
	// recent is a small cache of group numbers, which is cheaper to look in than the map.
	recent [256]int32
	// tallies has one for each measure of the first group, then of the second, and so on.
	tallies []tally

	// The remaining fields describe the current batch.
	vectors  []*vector // of the groupings
	groupAt  [maxBatch]int32
	byCodes  []int32
	key      []byte
	narrowed []position
}

type group struct {
	key    string
	values []codec.Value
}

type tally struct {
	count    int
	sum      codec.Sum
	extreme  codec.Value
	distinct map[string]struct{}
}

func (a *aggregation) add(b *batch, selection []position) bool {
	if len(a.by) > 0 {
		a.findGroups(b, selection)
	}
	for i := range a.measures {
		measured := selection
		if a.filters[i] != nil {
			a.narrowed = append(a.narrowed[:0], selection...)
			measured = a.filters[i](b, a.narrowed)
		}
		a.measure(i, b, measured)
	}
	return true
}

// findGroups fills groupAt. Where the groupings' codes have few combinations,
// each combination is looked up once.
func (a *aggregation) findGroups(b *batch, selection []position) {
	a.vectors = a.vectors[:0]
	combinations := 1
	for i := range a.by {
		a.vectors = append(a.vectors, b.column(i, &a.by[i].Column, selection))
		combinations = min(combinations*a.vectors[i].distinct(), maxCombinations+1)
	}
	if combinations == 0 || combinations > maxCombinations {
		for _, at := range selection {
			a.groupAt[at] = a.groupOf(at)
		}
		return
	}
	a.byCodes = append(a.byCodes[:0], make([]int32, combinations)...)
	for _, at := range selection {
		combination := 0
		for _, v := range a.vectors {
			combination = combination*v.distinct() + int(v.codes[at])
		}
		numberFromOne := &a.byCodes[combination]
		if *numberFromOne == 0 {
			*numberFromOne = a.groupOf(at) + 1
		}
		a.groupAt[at] = *numberFromOne - 1
	}
}

const maxCombinations = 4 * maxBatch

func (a *aggregation) groupValue(grouping int, at position) codec.Value {
	v := a.vectors[grouping].at(at)
	if bucket := a.by[grouping].Bucket; bucket != nil && v != nil {
		return bucket(v)
	}
	return v
}

// groupOf returns the number of a row's group, which it adds if it is new.
func (a *aggregation) groupOf(at position) int32 {
	var key []byte
	if len(a.by) == 1 {
		key = a.groupValue(0, at)
	} else {
		key = a.key[:0]
		for i := range a.by {
			v := a.groupValue(i, at)
			key = append(binary.AppendUvarint(key, uint64(len(v))), v...)
		}
		a.key = key
	}
	hash := uint32(len(key))
	if n := len(key); n > 0 {
		hash |= uint32(key[n-1])<<8 | uint32(key[n/2])<<16 | uint32(key[n/4])<<24
	}
	recent := &a.recent[hash*0x9e3779b1>>24]
	if len(a.groups) > 0 && a.groups[*recent].key == string(key) {
		return *recent
	}
	number, known := a.numbers[string(key)]
	if !known {
		g := group{key: string(key), values: make([]codec.Value, len(a.by), len(a.by)+len(a.measures))}
		for i := range a.by {
			g.values[i] = a.groupValue(i, at)
		}
		number = int32(len(a.groups))
		a.groups, a.numbers[g.key] = append(a.groups, g), number
		a.tallies = append(a.tallies, make([]tally, len(a.measures))...)
	}
	*recent = number
	return number
}

// measure adds the selected rows to one measure of their groups.
func (a *aggregation) measure(i int, b *batch, selection []position) {
	m, tallies, stride := &a.measures[i], a.tallies[i:], len(a.measures)
	if m.Function == CountRows {
		for _, at := range selection {
			tallies[int(a.groupAt[at])*stride].count++
		}
		return
	}
	values := b.column(0, &m.Column, selection)
	extremes := Sort{Column: m.Column, Descending: m.Function == Max, Order: m.Order}
	learn(m.Order, values, selection)
	for _, at := range selection {
		v, t := values.at(at), &tallies[int(a.groupAt[at])*stride]
		if v == nil {
			continue
		}
		switch m.Function {
		case Sum, Avg:
			if v.Kind() != codec.KindNumber {
				continue
			}
			t.sum.Add(v)
		case Min, Max:
			if t.extreme == nil || extremes.Compare(v, t.extreme) < 0 {
				t.extreme = v
			}
		case CountDistinct:
			t.addDistinct(v)
		}
		t.count++
	}
}

func (t *tally) addDistinct(v codec.Value) {
	if _, seen := t.distinct[string(v)]; seen {
		return
	}
	if t.distinct == nil {
		t.distinct = map[string]struct{}{}
	}
	t.distinct[string(v)] = struct{}{}
}

func (t *tally) result(f Function) codec.Value {
	switch f {
	case CountDistinct:
		return codec.Int(len(t.distinct))
	case Sum:
		return codec.Number(t.sum.Total())
	case Avg:
		return Average(t.sum.Total(), t.count)
	case Min, Max:
		return t.extreme
	}
	return codec.Int(t.count)
}

// averageDecimals is how many more decimals an average has than its sum.
const averageDecimals = 16

// Average divides a sum by its count. It returns nil if the count is 0.
func Average(sum decimal.Decimal, count int) codec.Value {
	if count == 0 {
		return nil
	}
	sum = codec.Number(sum).Decimal() // without trailing zeros, however it was added up
	return codec.Number(sum.DivRound(decimal.NewFromInt(int64(count)), averageDecimals-min(sum.Exponent(), 0)))
}

func (a *aggregation) results() [][]codec.Value {
	rows := make([][]codec.Value, 0, len(a.groups))
	for number, g := range a.groups {
		for i, m := range a.measures {
			g.values = append(g.values, a.tallies[number*len(a.measures)+i].result(m.Function))
		}
		rows = append(rows, g.values)
	}
	sorts := make([]Sort, len(a.by))
	for i, by := range a.by {
		if sorts[i] = (Sort{Column: Column{Words: by.Words}, Order: by.Order}); by.Order != nil {
			var values []codec.Value
			for _, row := range rows {
				values = slices.AppendSeq(values, row[i].Elements())
			}
			by.Order.Learn(values)
		}
	}
	slices.SortFunc(rows, func(x, y []codec.Value) (order int) {
		for i := 0; i < len(sorts) && order == 0; i++ {
			order = sorts[i].compareGroups(x[i], y[i])
		}
		return order
	})
	return rows
}
