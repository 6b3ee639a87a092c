package postgres_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/store"
	"github.com/draftgate/draftgate/store/postgres"
	"github.com/draftgate/draftgate/store/storetest"
)

func open(t *testing.T, url string) *postgres.Store {
	db, err := postgres.Open(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func TestConformance(t *testing.T) {
	storetest.Conformance(t, func(t *testing.T) []store.Store {
		url := storetest.PostgresURL(t)
		return []store.Store{open(t, url), open(t, url), open(t, url)}
	})
}

func TestNewerFormatIsRefused(t *testing.T) {
	url := storetest.PostgresURL(t)
	if err := open(t, url).Update(t.Context(), func(tx store.Writer) error { tx.Put(store.FormatKey, []byte("99")); return nil }); err != nil {
		t.Fatal(err)
	}
	if _, err := postgres.Open(t.Context(), url); err == nil || !strings.Contains(err.Error(), "newer Draftgate") {
		t.Errorf("got %v", err)
	}
}

func TestOpenExistingMakesNoStore(t *testing.T) {
	url := storetest.PostgresURL(t)
	for range 2 {
		if _, err := postgres.OpenExisting(t.Context(), url); err == nil || !strings.Contains(err.Error(), "there is no store") {
			t.Fatalf("got %v", err)
		}
	}
	open(t, url)
	db, err := postgres.OpenExisting(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	_ = db.Close()
}

func TestRequestConfirmsCopiesInOneRoundTrip(t *testing.T) {
	db := open(t, storetest.PostgresURL(t))
	request := func() int64 {
		before, ctx := db.Stats().RoundTrips, postgres.WithArrival(t.Context())
		for _, key := range []string{"a key", "a user", "c head"} {
			if err := db.View(ctx, func(tx store.Reader) error { _, err := tx.Get([]byte(key)); return err }); err != nil {
				t.Fatal(err)
			}
		}
		return db.Stats().RoundTrips - before
	}
	request()
	if got := request(); got != 1 {
		t.Errorf("a warm request took %d round trips, want 1", got)
	}
}

func TestASchemaLaterOnThePathIsNotTakenForTheStore(t *testing.T) {
	first, second := storetest.PostgresURL(t), storetest.PostgresURL(t)
	put := func(tx store.Writer) error { tx.Put([]byte("key"), []byte("of another deployment")); return nil }
	if err := open(t, second).Update(t.Context(), put); err != nil {
		t.Fatal(err)
	}
	schema := regexp.MustCompile(`search_path=(\w+)`)
	both := schema.ReplaceAllString(first, "${0},"+schema.FindStringSubmatch(second)[1])
	err := open(t, both).View(t.Context(), func(tx store.Reader) error {
		got, err := tx.Get([]byte("key"))
		if got != nil {
			t.Errorf("the new store holds %q", got)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
