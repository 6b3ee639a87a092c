package postgres_test

import (
	"testing"

	"github.com/draftgate/draftgate/store"
	"github.com/draftgate/draftgate/store/storetest"
)

func TestAWriterReadsAgainWithNoRoundTrip(t *testing.T) {
	db := open(t, storetest.PostgresURL(t))
	update := func(fn func(store.Writer)) {
		if err := db.Update(t.Context(), func(tx store.Writer) error { fn(tx); return nil }); err != nil {
			t.Fatal(err)
		}
	}
	update(func(tx store.Writer) {
		for _, key := range []string{"x1", "x2", "x3", "x4", "x5"} {
			tx.Put([]byte(key), []byte(key[1:]))
		}
	})
	update(func(tx store.Writer) {
		scan := func(start, end string, reverse bool, want string, trips int64) {
			t.Helper()
			got, before := "", db.Stats().RoundTrips
			err := tx.Scan(store.Range{Start: []byte(start), End: []byte(end), Reverse: reverse}, func(_, value []byte) bool { got += string(value); return true })
			if took := db.Stats().RoundTrips - before; err != nil || got != want || took != trips {
				t.Errorf("%s to %s gives %q (%v) in %d round trips, want %q in %d", start, end, got, err, took, want, trips)
			}
		}
		scan("x2", "x5", false, "234", 1)
		scan("x3", "x4", false, "3", 0)
		scan("x3", "x6", false, "345", 1)
		scan("x1", "x3", false, "12", 1)
		scan("x2", "x5", true, "432", 1)
		tx.Delete([]byte("x3"))
		tx.Put([]byte("x33"), []byte("new"))
		scan("x2", "x5", false, "2new4", 0)

		if _, err := tx.GetMany([][]byte{[]byte("x1"), []byte("x3"), []byte("x9")}); err != nil {
			t.Fatal(err)
		}
		before := db.Stats().RoundTrips
		for key, want := range map[string]string{"x1": "1", "x3": "", "x9": ""} {
			if got, err := tx.Get([]byte(key)); err != nil || string(got) != want || db.Stats().RoundTrips != before {
				t.Errorf("%s is %q (%v) after %d round trips, want %q after none", key, got, err, db.Stats().RoundTrips-before, want)
			}
		}
	})
}
