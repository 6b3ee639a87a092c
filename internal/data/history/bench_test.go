package history_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/testing/apptest"
	"github.com/draftgate/draftgate/store"
	"github.com/draftgate/draftgate/store/postgres"
	"github.com/draftgate/draftgate/store/storetest"
)

// BenchmarkWrites compares an agent's creates and updates with and without history. It takes turns in short
// rounds, so that a change in the machine's load falls on both.
func BenchmarkWrites(b *testing.B) {
	for _, backEnd := range []string{"bbolt", "postgres"} {
		b.Run(backEnd, func(b *testing.B) {
			db := storetest.Open
			if backEnd == "postgres" {
				db = openPostgres
			}
			c := startWith(b, apptest.On(b, db(b)), shop...)
			customer, ids := c.add("customer", `{}`), []string{}
			sale := `{"name":"A sale with a name of the usual length","amount":120.5,"customer":"` + customer + `"}`
			for range 4 {
				answer, err := c.Records.CreateMany(b.Context(), c.p, "sale", []byte("["+strings.Repeat(sale+",", 4999)+sale+"]"))
				c.check(err)
				for _, id := range gjson.GetBytes(answer, "records.#.id").Array() {
					ids = append(ids, id.Str)
				}
			}
			// This service has no observers.
			without := records.New(c.DB, c.Catalogs, c.Now, records.Config{})
			create := func(data *records.Service, _ int) error {
				_, err := data.Create(context.Background(), c.p, records.CreateInput{ObjectRef: ref("sale"), Data: shape.Object(sale)})
				return err
			}
			update := func(data *records.Service, n int) error {
				in := records.UpdateInput{ObjectRef: ref("sale"), RecordID: ids[n*7919%len(ids)], Data: fmt.Appendf(nil, `{"amount":%d}`, n)}
				_, err := data.Update(context.Background(), c.p, in)
				return err
			}
			array := []byte("[" + strings.Repeat(sale+",", 499) + sale + "]")
			b.Run("array", func(b *testing.B) {
				compare(b, 1, c.Records, without, func(data *records.Service, _ int) error {
					_, err := data.CreateMany(context.Background(), c.p, "sale", array)
					return err
				})
			})
			for _, writers := range []int{1, 16} {
				b.Run(fmt.Sprint("create/", writers), func(b *testing.B) { compare(b, writers, c.Records, without, create) })
				b.Run(fmt.Sprint("update/", writers), func(b *testing.B) { compare(b, writers, c.Records, without, update) })
			}
		})
	}
}

func openPostgres(b testing.TB) store.Store {
	db, err := postgres.Open(context.Background(), storetest.PostgresURL(b))
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = db.Close() }) // it never fails
	return db
}

// compare reports the rate of writes with history, as a percentage of that without. An iteration is a round of each.
func compare(b *testing.B, writers int, with, without *records.Service, write func(*records.Service, int) error) {
	const each = 20
	var written atomic.Int64
	round := func(data *records.Service) float64 {
		begun := b.Elapsed()
		var group sync.WaitGroup
		for range writers {
			group.Go(func() {
				for range each {
					if err := write(data, int(written.Add(1))); err != nil {
						b.Error(err)
					}
				}
			})
		}
		group.Wait()
		return (b.Elapsed() - begun).Seconds()
	}
	var shares []float64
	for b.Loop() {
		shares = append(shares, 100*round(without)/round(with))
	}
	slices.Sort(shares)
	b.ReportMetric(shares[len(shares)/2], "%rate")
}
