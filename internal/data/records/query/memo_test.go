package query

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/shopspring/decimal"

	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/store"
	"github.com/draftgate/draftgate/store/storetest"
)

// allRows reads the table straight from the transaction.
func allRows(tx store.Reader, table *Table) (rows []Row, err error) {
	err = tx.Scan(store.Prefix(table.prefix), func(key, data []byte) bool {
		rows = append(rows, Row{key, data})
		return true
	})
	return rows, err
}

func write(t *testing.T, db store.Store, table *Table, records map[string]codec.Record) {
	err := db.Update(t.Context(), func(tx store.Writer) error {
		for id, data := range records {
			table.Write(tx, id, nil, data) // the table has no indexes to need the record before
		}
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}

func randomRecords(r *rand.Rand, format string, count int) map[string]codec.Record {
	records := map[string]codec.Record{}
	for i := range count {
		records[fmt.Sprintf(format, i)] = randomRecord(r)
	}
	return records
}

// aggregateOneByOne is Aggregate with no batches and no shortcuts.
func aggregateOneByOne(rows []Row, where Cond, by []Grouping, measures []Measure) (results [][]codec.Value) {
	groupOf := func(row Row) (values []codec.Value) {
		for _, grouping := range by {
			v := grouping.Column.Read(row)
			if v != nil && grouping.Bucket != nil {
				v = grouping.Bucket(v)
			}
			values = append(values, v)
		}
		return values
	}
	groups := map[string][]Row{}
	if len(by) == 0 {
		groups["[]"] = nil
	}
	for _, row := range slices.DeleteFunc(slices.Clone(rows), Not(where).Matcher()) {
		key := fmt.Sprintf("%x", groupOf(row))
		groups[key] = append(groups[key], row)
	}
	for _, members := range groups {
		var result []codec.Value
		if len(members) > 0 {
			result = groupOf(members[0])
		}
		for _, m := range measures {
			result = append(result, measureOneByOne(slices.DeleteFunc(slices.Clone(members), Not(m.Where).Matcher()), m))
		}
		results = append(results, result)
	}
	slices.SortFunc(results, func(a, b []codec.Value) int { return slices.CompareFunc(a, b, codec.Compare) })
	return results
}

func measureOneByOne(rows []Row, m Measure) codec.Value {
	var (
		values  []codec.Value
		sum     decimal.Decimal
		numbers int
	)
	for _, row := range rows {
		if v := m.Column.Read(row); v != nil {
			values = append(values, v)
			if v.Kind() == codec.KindNumber {
				sum, numbers = sum.Add(v.Decimal()), numbers+1
			}
		}
	}
	switch m.Function {
	case CountRows:
		return codec.Int(len(rows))
	case Count:
		return codec.Int(len(values))
	case CountDistinct:
		return codec.Int(len(In(m.Column, values...).values))
	case Sum:
		return codec.Number(sum)
	case Avg:
		return Average(sum, numbers)
	}
	if len(values) == 0 {
		return nil
	}
	if m.Function == Min {
		return slices.MinFunc(values, codec.Compare)
	}
	return slices.MaxFunc(values, codec.Compare)
}

func checkRandomAggregate(tx store.Reader, table *Table, all []Row, r *rand.Rand) error {
	columns := []Column{{Slot: status}, {Slot: status}, {Slot: amount}, {Slot: title}, {Slot: serial}, {Slot: title, Compute: func(r Row) codec.Value { return r.Data.Get(amount) }, Method: []any{nil, "copy"}[r.IntN(2)]}}
	byKind := func(v codec.Value) codec.Value { return codec.Int(int(v.Kind())) }
	where, by, measures := randomCond(r, 1), make([]Grouping, r.IntN(3)), make([]Measure, 1+r.IntN(2))
	for i := range by {
		by[i] = Grouping{Column: columns[r.IntN(6)], Bucket: []func(codec.Value) codec.Value{nil, nil, byKind}[r.IntN(3)]}
	}
	for i := range measures {
		measures[i] = Measure{Function: Function(r.IntN(7)), Column: columns[r.IntN(6)], Where: []Cond{{}, randomCond(r, 1)}[r.IntN(2)]}
	}
	got, err := table.Aggregate(tx, where, by, measures)
	same := func(a, b []codec.Value) bool { return slices.EqualFunc(a, b, codec.Equal) }
	if want := aggregateOneByOne(all, where, by, measures); err == nil && !slices.EqualFunc(got, want, same) {
		return fmt.Errorf("%d groups differ from the %d wanted: %+v by %+v where %+v", len(got), len(want), measures, by, where)
	}
	return err
}

func checkRandomScan(tx store.Reader, table *Table, all []Row, r *rand.Rand) error {
	where := randomCond(r, 2)
	var got []Row
	err := table.Scan(tx, where, func(row Row) bool { got = append(got, row); return true })
	slices.SortFunc(got, func(a, b Row) int { return slices.Compare(a.ID(), b.ID()) })
	if want := slices.DeleteFunc(slices.Clone(all), Not(where).Matcher()); err == nil && !slices.EqualFunc(got, want, sameRow) {
		return fmt.Errorf("%d rows differ from the %d wanted: %+v", len(got), len(want), where)
	}
	return err
}

func checkRandomReads(tx store.Reader, table *Table, r *rand.Rand) error {
	all, err := allRows(tx, table)
	return cmp.Or(err, checkRandomFind(tx, table, all, r), checkRandomAggregate(tx, table, all, r), checkRandomScan(tx, table, all, r))
}

func TestEachSnapshotGetsItsOwnAnswersWhileOthersWrite(t *testing.T) {
	db, table := storetest.Open(t), NewTable(1)
	write(t, db, table, randomRecords(rand.New(rand.NewPCG(6, 6)), "r%04d", 3500))
	var readers sync.WaitGroup
	for seed := range uint64(3) {
		readers.Go(func() {
			r := rand.New(rand.NewPCG(seed, 7))
			for round := range 40 {
				written := make(chan struct{})
				change := map[string]codec.Record{fmt.Sprintf("r%04d", r.IntN(4000)): []codec.Record{nil, randomRecord(r)}[r.IntN(2)]}
				err := db.View(t.Context(), func(tx store.Reader) error {
					go func() {
						defer close(written)
						if round%3 == 0 {
							write(t, db, table, change)
						}
					}()
					if round%2 == 0 { // this reader is then behind the others
						<-written
					}
					return checkRandomReads(tx, table, r)
				})
				if <-written; err != nil {
					t.Errorf("reader %d, round %d: %v", seed, round, err)
					return
				}
			}
		})
	}
	readers.Wait()
}

// remembering counts what is read besides the memos.
type remembering struct{ counting }

func (r *remembering) Memos() *store.MemoView { return store.MemosOf(r.Reader) }

func TestAWriteMakesScansReadOnlyItsNeighbours(t *testing.T) {
	db, table, r := storetest.Open(t), NewTable(1), rand.New(rand.NewPCG(8, 8))
	const size = 5000
	write(t, db, table, randomRecords(r, "r%04d", size))
	// expect runs a query twice, which watches and packs what is new, and a third time.
	expect := func(when string, atFirst int) {
		for run, want := range []int{atFirst, atFirst, 0} {
			err := db.View(t.Context(), func(tx store.Reader) error {
				reads := &remembering{counting{Reader: tx}}
				_, _, err := table.Find(reads, Find{Where: In(Column{Slot: status}, codec.Text("new")), Order: []Sort{{Column: Column{Slot: serial}}}, Limit: 10, CountTo: CountAll})
				if reads.records < want || reads.records > want+10 {
					t.Errorf("%s, run %d read %d records, want %d and the page", when, run, reads.records, want)
				}
				return err
			})
			if err != nil {
				t.Fatal(err)
			}
		}
	}
	expect("at first", size)
	write(t, db, table, map[string]codec.Record{"r2500": randomRecord(r)})
	expect("after an update", maxBatch)
	write(t, db, NewTable(2), randomRecords(r, "r%04d", 10))
	expect("after writes to another table", 0)
}

func TestARangeThatGrewAsItWasWatchedIsReadWhole(t *testing.T) {
	db, table, r := storetest.Open(t), NewTable(1), rand.New(rand.NewPCG(9, 9))
	write(t, db, table, randomRecords(r, "r%04d", 500))
	for round := range 5 {
		err := db.View(t.Context(), func(tx store.Reader) error {
			want := 3500
			if round == 0 {
				want = 500
				write(t, db, table, randomRecords(r, "s%04d", 3000))
			}
			_, count, err := table.Find(tx, Find{CountTo: CountAll})
			if count != want {
				t.Errorf("round %d counted %d records, want %d", round, count, want)
			}
			return cmp.Or(err, checkRandomReads(tx, table, r))
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

// scanTwice has the store watch a table, and then pack what reads asks for.
func scanTwice(t *testing.T, db store.Store, reads func(tx store.Reader) error) {
	t.Helper()
	for range 2 {
		if err := db.View(t.Context(), reads); err != nil {
			t.Fatal(err)
		}
	}
}

func TestADryRunSeesItsOwnWritesAndLeavesNoneBehind(t *testing.T) {
	db, table, r := storetest.Open(t), NewTable(1), rand.New(rand.NewPCG(10, 10))
	write(t, db, table, randomRecords(r, "r%04d", 2500))
	for range 10 {
		scanTwice(t, db, func(tx store.Reader) error {
			dry := store.NewOverlay(tx)
			before := checkRandomReads(dry, table, r)
			for id, data := range randomRecords(r, "r%02d50", 30) {
				table.Write(dry, id, nil, data)
			}
			return cmp.Or(before, checkRandomReads(dry, table, r), checkRandomReads(tx, table, r))
		})
	}
}

func TestAnswersStayRightWhenTheMemosAreFull(t *testing.T) {
	db, table, r := storetest.Open(t), NewTable(1), rand.New(rand.NewPCG(11, 11))
	write(t, db, table, randomRecords(r, "r%04d", 3500))
	scanTwice(t, db, func(tx store.Reader) error { // all ranges are watched, and only the first is opened
		if first := store.MemosOf(tx).First(store.Prefix(table.prefix)); first != nil {
			_, _, _ = store.Recall(first, sizeSlot, nil, func() (int, int, error) { return maxBatch, 1 << 30, nil })
		}
		_, _, err := table.Find(tx, Find{CountTo: CountAll})
		return err
	})
	for range 20 {
		scanTwice(t, db, func(tx store.Reader) error { return checkRandomReads(tx, table, r) })
	}
}

func TestValuesTooLongToPackAreReadFromTheirRecords(t *testing.T) {
	db, table, records := storetest.Open(t), NewTable(1), map[string]codec.Record{}
	long := func(i int) codec.Value { return codec.Text(fmt.Sprintf("%0200d", i)) }
	for i := range maxBatch {
		record := codec.Edit(nil, 1)
		record.Set(title, long(i))
		records[fmt.Sprintf("r%04d", i)] = record.Record()
	}
	write(t, db, table, records)
	scanTwice(t, db, func(tx store.Reader) error {
		page, _, err := table.Find(tx, Find{Where: In(Column{Slot: title}, long(1000)), Limit: 2, CountTo: CountAll})
		if len(page) != 1 || string(page[0].ID()) != "r1000" {
			t.Errorf("found %d records, want r1000", len(page))
		}
		return err
	})
}
