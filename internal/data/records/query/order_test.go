package query

import (
	"fmt"
	"testing"

	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/store"
)

// backwards ranks the numbers below a limit from the greatest down.
type backwards int

func (backwards) Learn([]codec.Value) {}

func (backwards) Compare(a, b codec.Value, descending bool) int {
	return directed(codec.Compare(b, a), descending)
}

func (limit backwards) First(n int, descending bool) (values []codec.Value, _ error) {
	for i := range min(n, int(limit)) {
		values = append(values, codec.Int([]int{int(limit) - 1 - i, i}[oneIf(descending)]))
	}
	return values, nil
}

func TestIndexedOrdersReadLittleMoreThanTheirPage(t *testing.T) {
	const size = 20_000
	name := Column{Slot: title, Words: true}
	table, tx := NewTable(1), store.NewOverlay(store.Empty)
	for _, column := range []Column{{Slot: status}, {Slot: serial}, name} {
		table.AddIndex([]Column{column}, false)
	}
	for i := range size {
		b := codec.Edit(nil, 3)
		b.Set(status, codec.Int(i%4))
		b.Set(serial, codec.Int(i%5000))
		b.Set(title, codec.Text(fmt.Sprintf("%s of a rather long name, %05d", []string{"one", "One"}[i%2], size-i)))
		table.Write(tx, fmt.Sprintf("%05d", i), nil, b.Record())
	}
	sought := codec.Text("one of a rather long name, 00100")
	for what, c := range map[string]struct {
		find  Find
		first string
		reads int
	}{
		"few values":  {Find{Order: []Sort{{Column: Column{Slot: status}, Order: backwards(4)}}}, "00003", manyRows + 500},
		"many values": {Find{Order: []Sort{{Column: Column{Slot: serial}, Order: backwards(5000), Descending: true}}}, "15000", manyRows + 500},
		"text":        {Find{Order: []Sort{{Column: name}}}, "19999", 200},
		"a range":     {Find{Where: Between(name, Bound{}, Bound{Value: sought}), CountTo: CountAll}, "19900", 400},
		"a prefix":    {Find{Where: StartsWith(name, "One of a rather long name, 001"), CountTo: CountAll}, "19801", 400},
		"a value":     {Find{Where: In(name, sought), CountTo: CountAll}, "19900", 5},
	} {
		reads := &counting{Reader: tx}
		c.find.Limit = 50
		page, _, err := table.Find(reads, c.find)
		if err != nil || string(page[0].ID()) != c.first || reads.records+reads.entries > c.reads {
			t.Errorf("%s: the page begins at %s, after %d records and %d entries: %v", what, page[0].ID(), reads.records, reads.entries, err)
		}
	}
}
