package query

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/shopspring/decimal"

	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/store"
	"github.com/draftgate/draftgate/store/storetest"
)

const (
	status codec.Slot = codec.FirstField + iota
	amount
	title
	serial
	tags
)

// randomValue makes ties, gaps, mixed kinds and text too long for a key all likely.
func randomValue(r *rand.Rand, slot codec.Slot) codec.Value {
	switch {
	case r.IntN(8) == 0:
		return nil
	case slot == status:
		return codec.Text([]string{"new", "new", "open", "done"}[r.IntN(4)])
	case slot == amount && r.IntN(20) > 0:
		return codec.Number(decimal.New(r.Int64N(41)-20, int32(r.IntN(3)-1)))
	case slot == serial:
		return codec.Int(r.IntN(2000))
	}
	return codec.Text(strings.Repeat("x", []int{0, 96, 120}[r.IntN(3)]) + string(rune('a'+r.IntN(9))))
}

func randomRecord(r *rand.Rand) codec.Record {
	b := codec.Edit(nil, 5)
	for slot := status; slot < tags; slot++ {
		b.Set(slot, randomValue(r, slot))
	}
	b.Set(tags, codec.Encode([]any{"a", "b", "c", "a"}[r.IntN(4):]))
	return b.Record()
}

func randomCond(r *rand.Rand, depth int) Cond {
	slot := status + codec.Slot(r.IntN(4))
	column := Column{Slot: slot}
	switch n := r.IntN(7 + 3*depth); n {
	case 0, 1:
		return In(column, randomValue(r, slot))
	case 2:
		return In(column, randomValue(r, slot), randomValue(r, slot), randomValue(r, slot))
	case 3, 4:
		return Between(column, Bound{randomValue(r, slot), r.IntN(2) == 0}, Bound{[]codec.Value{nil, randomValue(r, slot)}[r.IntN(2)], r.IntN(2) == 0})
	case 5:
		return HasAny(Column{Slot: tags}, codec.Text("b"))
	case 6:
		return []Cond{{}, {}, In(ID, codec.Text("r7"), codec.Text("r70"), codec.Text("gone"))}[r.IntN(3)]
	case 7:
		return Not(randomCond(r, depth-1))
	case 8:
		return Or(randomCond(r, depth-1), randomCond(r, depth-1))
	}
	return And(randomCond(r, depth-1), randomCond(r, depth-1))
}

func indexedTable() *Table {
	table := NewTable(1)
	table.AddIndex([]Column{{Slot: status}, {Slot: amount}, {Slot: title}}, false)
	table.AddIndex([]Column{{Slot: title}}, false)
	table.AddIndex([]Column{{Slot: serial}}, false)
	table.AddIndex([]Column{{Slot: tags}}, true)
	return table
}

// fill writes, rewrites and deletes records, and returns those that remain.
func fill(t *testing.T, db store.Store, table *Table, r *rand.Rand) (rows []Row) {
	records := map[string]codec.Record{}
	err := db.Update(t.Context(), func(tx store.Writer) error {
		for range 3000 {
			id, next := fmt.Sprint("r", r.IntN(1500)), randomRecord(r)
			if r.IntN(10) == 0 {
				next = nil
			}
			table.Write(tx, id, records[id], next)
			records[id] = next
		}
		return table.Verify(tx)
	})
	if err != nil {
		t.Fatal(err)
	}
	for id, data := range records {
		if data != nil {
			rows = append(rows, NewRow(id, data))
		}
	}
	return rows
}

func sameRow(a, b Row) bool { return slices.Equal(a.ID(), b.ID()) && slices.Equal(a.Data, b.Data) }

// checkRandomFind compares a page with what filtering and sorting all records gives.
func checkRandomFind(tx store.Reader, table *Table, all []Row, r *rand.Rand) error {
	f := Find{Where: randomCond(r, 2), Offset: r.IntN(3) * r.IntN(40), Limit: r.IntN(30), CountTo: []int{0, 100, CountAll}[r.IntN(3)]}
	for range r.IntN(4) {
		f.Order = append(f.Order, Sort{Column: []Column{ID, {Slot: status}, {Slot: amount}, {Slot: title}, {Slot: serial}}[r.IntN(5)], Descending: r.IntN(2) == 0})
	}
	want := slices.DeleteFunc(slices.Clone(all), Not(f.Where).Matcher())
	slices.SortFunc(want, func(a, b Row) (order int) {
		for _, s := range f.Order {
			order = cmp.Or(order, directed(codec.Compare(s.Column.Read(a), s.Column.Read(b)), s.Descending))
		}
		return cmp.Or(order, directed(slices.Compare(a.ID(), b.ID()), len(f.Order) > 0 && f.Order[0].Descending))
	})
	wantCount := min(len(want), max(f.CountTo, f.Offset+f.Limit+1))
	want = want[min(f.Offset, len(want)):min(f.Offset+f.Limit, len(want))]
	page, count, err := table.Find(tx, f)
	if err == nil && (count != wantCount || !slices.EqualFunc(page, want, sameRow)) {
		return fmt.Errorf("found %d of %d, want %d of %d: %+v", len(page), count, len(want), wantCount, f)
	}
	return err
}

func TestEveryPlanFindsWhatSortingAllRecordsDoes(t *testing.T) {
	db, table, r := storetest.Open(t), indexedTable(), rand.New(rand.NewPCG(3, 3))
	all := fill(t, db, table, r)
	for i := range 1500 {
		err := db.View(t.Context(), func(tx store.Reader) error {
			if i%5 == 0 {
				return cmp.Or(checkRandomFind(tx, table, all, r), checkRandomAggregate(tx, table, all, r))
			}
			return checkRandomFind(tx, table, all, r)
		})
		if err != nil {
			t.Fatalf("query %d: %v", i, err)
		}
	}
}

// counting counts the records and the index entries that are read.
type counting struct {
	store.Reader
	records, entries int
}

func (c *counting) GetMany(keys [][]byte) ([][]byte, error) {
	c.records += len(keys)
	return c.Reader.GetMany(keys)
}

func (c *counting) Scan(r store.Range, visit func(key, value []byte) bool) error {
	return c.Reader.Scan(r, func(key, value []byte) bool {
		if key[0] == indexSpace[0] {
			c.entries++
		} else {
			c.records++
		}
		return visit(key, value)
	})
}

func TestIndexesSpareTheRecords(t *testing.T) {
	db, table := storetest.Open(t), indexedTable()
	size := len(fill(t, db, table, rand.New(rand.NewPCG(4, 4))))
	isNew := In(Column{Slot: status}, codec.Text("new"))
	for _, c := range []struct {
		name             string
		find             Find
		records, entries int
	}{
		{"a covered count", Find{Where: And(isNew, Not(In(Column{Slot: amount}, nil))), CountTo: CountAll}, 0, size / 2},
		{"a covered page with its total", Find{Where: isNew, Order: []Sort{{Column: Column{Slot: amount}, Descending: true}}, Limit: 10, CountTo: CountAll}, 10, size / 2},
		{"a rare value", Find{Where: And(isNew, In(Column{Slot: serial}, codec.Int(7))), Limit: 10, CountTo: CountAll}, 5, fewEntries + 10},
		{"rare values of two fields", Find{Where: Or(In(Column{Slot: serial}, codec.Int(7), codec.Int(8), codec.Int(9)), And(isNew, In(Column{Slot: amount}, codec.Int(7)))), Limit: 10, CountTo: CountAll}, 20, 40},
		{"a sort with no total", Find{Order: []Sort{{Column: Column{Slot: serial}, Descending: true}}, Limit: 10}, 10, 20},
		{"a sort with a capped total", Find{Order: []Sort{{Column: Column{Slot: serial}, Descending: true}}, Limit: 10, CountTo: 500}, 10, 500},
		{"a first page with no total", Find{Limit: 10}, 11, 0},
		{"a common value that is cheaper to scan for", Find{Where: And(isNew, HasAny(Column{Slot: tags}, codec.Text("a"))), Limit: 10, CountTo: CountAll}, size + 2*sampleRows, 2 * fewEntries},
	} {
		err := db.View(t.Context(), func(tx store.Reader) error {
			reads := &counting{Reader: tx}
			_, _, err := table.Find(reads, c.find)
			if reads.records > c.records || reads.entries > c.entries {
				t.Errorf("%s read %d records and %d entries, want at most %d and %d", c.name, reads.records, reads.entries, c.records, c.entries)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestVerifyFindsEachKindOfDamage(t *testing.T) {
	table, bare, r := indexedTable(), NewTable(1), rand.New(rand.NewPCG(5, 5))
	record := randomRecord(r)
	for name, damage := range map[string]func(store.Writer){
		"a record with no entries":  func(tx store.Writer) { bare.Write(tx, "b", nil, record) },
		"entries with no record":    func(tx store.Writer) { bare.Write(tx, "a", record, nil) },
		"entries with stale values": func(tx store.Writer) { bare.Write(tx, "a", record, randomRecord(r)) },
	} {
		tx := store.NewOverlay(store.Empty)
		table.Write(tx, "a", nil, record)
		if damage(tx); table.Verify(tx) == nil {
			t.Errorf("%s went unnoticed", name)
		}
		if err := bare.Verify(tx); !errors.Is(err, ErrStrayEntries) {
			t.Errorf("without the indexes, %s gives %v", name, err)
		}
		cleared := Clear(tx, table.indexPrefix())
		_, rebuilt := store.BatchOf(tx, []store.Pass{table.Pass(func(tx store.Writer, row Row) error {
			table.Write(tx, string(row.ID()), nil, row.Data)
			return nil
		})}, nil)
		if err := cmp.Or(cleared, rebuilt, table.Verify(tx)); err != nil {
			t.Errorf("after rebuilding %s: %v", name, err)
		}
	}
}

func TestAValueCommonOnlyAtOneEndIsNotScannedFor(t *testing.T) {
	table, tx := NewTable(1), store.NewOverlay(store.Empty)
	table.AddIndex([]Column{{Slot: serial}}, false)
	for i := range 20_000 {
		b := codec.Edit(nil, 1)
		b.Set(serial, codec.Int(i/250))
		table.Write(tx, fmt.Sprintf("%05d", i), nil, b.Record())
	}
	reads, found := &counting{Reader: tx}, 0
	err := table.Scan(reads, In(Column{Slot: serial}, codec.Int(79)), func(Row) bool { found++; return true })
	if err != nil || found != 250 || reads.records > 5000 {
		t.Errorf("found %d by reading %d records: %v", found, reads.records, err)
	}
}
