package query

import (
	"encoding/binary"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/draftgate/draftgate/internal/records/codec"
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
}

// Grouping splits rows by a column, or by the bucket that its value falls in.
type Grouping struct {
	Column Column
	Bucket func(codec.Value) codec.Value
}

// Aggregate returns, for each group in order, its values and then its measures.
// With no groupings there is always one group.
func (t *Table) Aggregate(tx store.Reader, where Cond, by []Grouping, measures []Measure) ([][]codec.Value, error) {
	d := demand{where: where, order: unordered}
	a := &aggregation{by: by, measures: measures, groups: map[string]*group{}, filters: make([]func(Row) bool, len(measures))}
	for _, grouping := range by {
		d.columns = append(d.columns, grouping.Column)
	}
	for i, m := range measures {
		if m.Function != CountRows {
			d.columns = append(d.columns, m.Column)
		}
		if !m.Where.IsAll() {
			a.filters[i] = m.Where.Matcher()
			m.Where.readsOnly(func(c Column) bool { d.columns = append(d.columns, c); return true })
		}
	}
	p, err := t.plan(tx, d)
	if err != nil {
		return nil, err
	}
	if len(by) == 0 {
		a.only = a.find(Row{}, nil)
	}
	if err := p.run(tx, a.add); err != nil {
		return nil, err
	}
	return a.results(), nil
}

type aggregation struct {
	by       []Grouping
	measures []Measure
	filters  []func(Row) bool
	groups   map[string]*group
	only     *group
	// recent finds most groups for less than the map's hash costs.
	recent [256]*group
	key    []byte
}

type group struct {
	key     string
	values  []codec.Value
	tallies []tally
}

type tally struct {
	count    int
	sum      codec.Sum
	extreme  codec.Value
	distinct map[string]struct{}
}

func (g *Grouping) read(row Row) codec.Value {
	v := g.Column.Read(row)
	if g.Bucket != nil && v != nil {
		return g.Bucket(v)
	}
	return v
}

func (a *aggregation) groupOf(row Row) *group {
	var key []byte
	if by := &a.by[0]; len(a.by) == 1 && by.Bucket == nil && by.Column.Compute == nil {
		key = row.Data.Get(by.Column.Slot) // the commonest grouping, spared two calls
	} else if len(a.by) == 1 {
		key = by.read(row)
	} else {
		key = a.key[:0]
		for i := range a.by {
			v := a.by[i].read(row)
			key = append(binary.AppendUvarint(key, uint64(len(v))), v...)
		}
		a.key = key
	}
	hash := uint32(len(key))
	if n := len(key); n > 0 {
		hash |= uint32(key[n-1])<<8 | uint32(key[n/2])<<16 | uint32(key[n/4])<<24
	}
	cached := &a.recent[hash*0x9e3779b1>>24]
	if *cached == nil || (*cached).key != string(key) {
		*cached = a.find(row, key)
	}
	return *cached
}

func (a *aggregation) find(row Row, key []byte) *group {
	g := a.groups[string(key)]
	if g == nil {
		g = &group{key: string(key), values: make([]codec.Value, 0, len(a.by)+len(a.measures)), tallies: make([]tally, len(a.measures))}
		for i := range a.by {
			g.values = append(g.values, a.by[i].read(row))
		}
		a.groups[g.key] = g
	}
	return g
}

func (a *aggregation) add(row Row) bool {
	g := a.only
	if g == nil {
		g = a.groupOf(row)
	}
	for i := range a.measures {
		m, t := &a.measures[i], &g.tallies[i]
		if a.filters[i] != nil && !a.filters[i](row) {
			continue
		}
		if m.Function == CountRows {
			t.count++
			continue
		}
		var v codec.Value
		if m.Column.Compute == nil { // Read, which is too large to be inlined
			v = row.Data.Get(m.Column.Slot)
		} else {
			v = m.Column.Compute(row)
		}
		if v == nil {
			continue
		}
		switch m.Function {
		case Sum, Avg:
			if v.Kind() != codec.KindNumber {
				continue
			}
			t.sum.Add(v)
		case Min:
			if t.extreme == nil || codec.Compare(v, t.extreme) < 0 {
				t.extreme = v
			}
		case Max:
			if codec.Compare(v, t.extreme) > 0 {
				t.extreme = v
			}
		case CountDistinct:
			t.addDistinct(v)
		}
		t.count++
	}
	return true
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

// Average divides a sum by its count. Of nothing it is no value.
func Average(sum decimal.Decimal, count int) codec.Value {
	if count == 0 {
		return nil
	}
	sum = codec.Number(sum).Decimal() // without trailing zeros, however it was added up
	return codec.Number(sum.DivRound(decimal.NewFromInt(int64(count)), averageDecimals-min(sum.Exponent(), 0)))
}

func (a *aggregation) results() [][]codec.Value {
	rows := make([][]codec.Value, 0, len(a.groups))
	for _, g := range a.groups {
		for i, m := range a.measures {
			g.values = append(g.values, g.tallies[i].result(m.Function))
		}
		rows = append(rows, g.values)
	}
	slices.SortFunc(rows, func(x, y []codec.Value) int { return slices.CompareFunc(x, y, codec.Compare) })
	return rows
}
