package search_test

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/data/search"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/testing/apptest"
	"github.com/draftgate/draftgate/store"
	"github.com/draftgate/draftgate/store/postgres"
	"github.com/draftgate/draftgate/store/storetest"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t testing.TB, a *apptest.App, fn func(s *records.Session) error) {
	t.Helper()
	must(t, a.Records.Write(t.Context(), a.Admin.Principal(), fn))
}

func create(t testing.TB, a *apptest.App, values fields) (id string) {
	t.Helper()
	write(t, a, func(s *records.Session) error {
		record, err := s.Create("article", values)
		if err == nil {
			id = record.ID()
		}
		return err
	})
	return id
}

// indexed returns the bytes of the search index's segments.
func indexed(t testing.TB, a *apptest.App) (all []byte) {
	must(t, a.DB.View(t.Context(), func(tx store.Reader) error {
		return tx.Scan(store.Prefix([]byte("xp")), func(_, piece []byte) bool { all = append(all, piece...); return true })
	}))
	return all
}

func openPostgres(t *testing.T) store.Store {
	db, err := postgres.Open(t.Context(), storetest.PostgresURL(t))
	must(t, err)
	t.Cleanup(func() { db.Close() })
	return db
}

func TestASearchFindsExactlyWhatMatchesWhateverTheIndexHasDone(t *testing.T) {
	a := library(t)
	random := rand.New(rand.NewPCG(21, 2))
	word := func() string { return fmt.Sprint("w", random.IntN(150)) }
	sentence := func() string { return word() + " " + word() + ", " + word() }
	type article struct{ title, body string }
	model, bodyIsSearched := map[string]article{}, true
	for round := range 120 {
		write(t, a, func(s *records.Session) error {
			for range random.IntN(12) {
				ids, next := slices.Sorted(maps.Keys(model)), article{word(), sentence()}
				switch pick := random.IntN(4); {
				case pick < 2 || len(ids) == 0:
					record, err := s.Create("article", fields{"title": next.title, "body": next.body})
					must(t, err)
					model[record.ID()] = next
				case pick == 2:
					id := ids[random.IntN(len(ids))]
					_, err := s.Update("article", id, fields{"body": next.body})
					must(t, err)
					model[id] = article{model[id].title, next.body}
				default:
					id := ids[random.IntN(len(ids))]
					must(t, s.Delete("article", id))
					delete(model, id)
				}
			}
			return nil
		})
		switch pick := random.IntN(20); {
		case pick < 2:
			bodyIsSearched = !bodyIsSearched
			a.Patch(metadata.TypeObject, "article", fmt.Sprintf(`{"fields":{"body":{"searchable":%t}}}`, bodyIsSearched))
			a.Publish()
		case pick == 2:
			a.Advance(25 * time.Hour)
		case pick < 14:
			must(t, a.Search.CatchUp(t.Context()))
		}
		first, second := word(), word()
		if ids := slices.Sorted(maps.Keys(model)); len(ids) > 0 {
			words := strings.Fields(strings.ReplaceAll(model[ids[random.IntN(len(ids))]].body, ",", ""))
			first, second = words[0], words[1]
		}
		prefix := fmt.Sprint("w", 10+random.IntN(5))
		for query, parts := range map[string][]string{
			first + " " + second:             {" " + first + " ", " " + second + " "},
			`"` + first + " " + second + `"`: {" " + first + " " + second + " "},
			prefix + "*":                     {" " + prefix},
		} {
			var got, want []string
			for id, stored := range model {
				text := " " + stored.title + " "
				if bodyIsSearched {
					text += "| " + strings.ReplaceAll(stored.body, ",", "") + " "
				}
				if slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) }) {
					want = append(want, id)
				}
			}
			for _, result := range find(t, a, a.Admin, search.Input{Query: query, ObjectName: "article", Limit: 50}) {
				got = append(got, result.ID)
			}
			slices.Sort(got)
			if slices.Sort(want); !slices.Equal(got, want) {
				t.Fatalf("round %d, %s: got %v, want %v", round, query, got, want)
			}
		}
	}
	if must(t, a.Search.CatchUp(t.Context())); len(indexed(t, a)) == 0 {
		t.Error("there is no index")
	}
}

func TestTheBestAndTheReadableAreFoundAmongManyNewerMatches(t *testing.T) {
	a := library(t, fields{"title": "Parcel depot", "body": "The oldest"}, fields{"title": "Only", "body": "A depot by a river"})
	reader := a.NewUser("member", auth.Member, "reader")
	for batch := range 3 {
		write(t, a, func(s *records.Session) error {
			for i := range 11_000 {
				hidden := batch > 0 || i >= 1100
				if _, err := s.Create("article", fields{"title": fmt.Sprint("Visible ", !hidden), "body": "a parcel at the depot", "draft": hidden}); err != nil {
					return err
				}
			}
			return nil
		})
		must(t, a.Search.CatchUp(t.Context()))
	}
	for _, c := range []struct {
		person      auth.Human
		query, want string
	}{
		{a.Admin, "parcel depot", "Parcel depot, Visible false"},
		{a.Admin, "river depot", "Only, Parcel depot"},
		{a.Admin, `"depot by"`, "Only"},
		{a.Admin, `"depot parcel"`, ""},
		{reader, `"at the depot"`, "Visible true, Visible true"},
	} {
		if got := titles(find(t, a, c.person, search.Input{Query: c.query, Limit: 2})); got != c.want {
			t.Errorf("%s: %s, want %s", c.query, got, c.want)
		}
	}
}

func TestOldWordsLeaveTheIndex(t *testing.T) {
	a := library(t)
	erased, changed := create(t, a, fields{"title": "aardvark"}), create(t, a, fields{"title": "zebra"})
	create(t, a, fields{"title": "kept"})
	wantWords := func(when string, want ...string) {
		t.Helper()
		got := slices.DeleteFunc([]string{"aardvark", "kept", "zebra"}, func(word string) bool { return !bytes.Contains(indexed(t, a), []byte(word)) })
		if !slices.Equal(got, want) {
			t.Errorf("%s the index has %v, want %v", when, got, want)
		}
		if got := titles(find(t, a, a.Admin, search.Input{Query: "kept"})); got != "kept" {
			t.Errorf("%s a search finds %q", when, got)
		}
	}
	must(t, a.Search.CatchUp(t.Context()))
	wantWords("at first", "aardvark", "kept", "zebra")

	_, err := a.History.Erase(t.Context(), a.Admin, records.DeleteInput{ObjectRef: records.ObjectRef{ObjectName: "article"}, RecordID: erased})
	must(t, err)
	wantWords("after an erasure")
	must(t, a.Search.CatchUp(t.Context()))
	wantWords("once it is built again", "kept", "zebra")

	write(t, a, func(s *records.Session) error { return s.Delete("article", changed) })
	a.Advance(25 * time.Hour)
	must(t, a.Search.CatchUp(t.Context()))
	wantWords("a day after a deletion", "kept")
}

func TestAWriteThatCommitsAfterLaterOnesIsFound(t *testing.T) {
	a := publishLibrary(apptest.On(t, openPostgres(t)))
	written, resume, done := make(chan bool, 3), make(chan bool), make(chan error)
	go func() {
		done <- a.Records.Write(t.Context(), a.Admin.Principal(), func(s *records.Session) error {
			_, err := s.Create("article", fields{"title": "slow note"})
			written <- true
			<-resume
			return err
		})
	}()
	<-written
	create(t, a, fields{"title": "quick note here"})
	must(t, a.Search.CatchUp(t.Context()))
	close(resume)
	must(t, <-done)
	for range 2 {
		if got := titles(find(t, a, a.Admin, search.Input{Query: "note"})); got != "slow note, quick note here" {
			t.Errorf("found %s", got)
		}
		must(t, a.Search.CatchUp(t.Context()))
	}
}

func TestTitlesBeginWithEachWord(t *testing.T) {
	a := library(t, fields{"title": "Acme Tools"}, fields{"title": "Acorn"}, fields{"title": "Tools", "body": "acme"})
	for range 2 {
		for typed, want := range map[string]int{"ac": 2, "to AC": 1, "cme": 0, "": 0} {
			must(t, a.Records.Read(t.Context(), a.Admin.Principal(), false, func(s *records.Session) error {
				found, err := a.Search.Titles(t.Context(), s, "article", typed, 10)
				if len(found) != want {
					t.Errorf("%q finds %d titles, want %d", typed, len(found), want)
				}
				return err
			}))
		}
		must(t, a.Search.CatchUp(t.Context()))
	}
}

func TestTheVeryTitleComesFirstHoweverLongItsRecord(t *testing.T) {
	articles := []fields{{"title": "Steel bolt", "body": strings.Repeat("Long notes. ", 100)}}
	for i := range 30 {
		articles = append(articles, fields{"title": fmt.Sprint("Steel bolt M", i)})
	}
	a := library(t, articles...)
	scannedAndIndexed(t, a, func(t *testing.T) {
		must(t, a.Records.Read(t.Context(), a.Admin.Principal(), false, func(s *records.Session) error {
			found, err := a.Search.Titles(t.Context(), s, "article", "steel bolt", 5)
			if len(found) != 5 || string(found[0].AppendText(nil, "title")) != "Steel bolt" {
				t.Errorf("found %d titles, and the very one is not the first", len(found))
			}
			return err
		}))
	})
}

// fetchWatcher notes the most bytes that a reader has fetched at once.
type fetchWatcher struct {
	store.Store
	most int
}

type watchedReader struct {
	store.Reader
	by *fetchWatcher
}

func (w *fetchWatcher) View(ctx context.Context, fn func(store.Reader) error) error {
	return w.Store.View(ctx, func(tx store.Reader) error { return fn(watchedReader{tx, w}) })
}

func (r watchedReader) GetMany(keys [][]byte) ([][]byte, error) {
	values, err := r.Reader.GetMany(keys)
	size := 0
	for _, value := range values {
		size += len(value)
	}
	r.by.most = max(r.by.most, size)
	return values, err
}

func TestLongTextsAreReadAFewAtATime(t *testing.T) {
	db := &fetchWatcher{Store: storetest.Open(t)}
	a := publishLibrary(apptest.On(t, db))
	create(t, a, fields{"title": "first"})
	must(t, a.Search.CatchUp(t.Context()))
	for i := range 48 {
		create(t, a, fields{"title": fmt.Sprint("Manual ", i), "body": "router" + strings.Repeat("-", 128<<10)})
	}
	scannedAndIndexed(t, a, func(t *testing.T) {
		if found := find(t, a, a.Admin, search.Input{Query: "router", Limit: 50}); len(found) != 48 {
			t.Errorf("found %d manuals", len(found))
		}
		if db.most < 1<<20 || db.most > 3<<20 {
			t.Errorf("the largest fetch has %d bytes", db.most)
		}
	})
}

func TestAWriteThatOutlastsAReleaseIsFound(t *testing.T) {
	a := publishLibrary(apptest.On(t, openPostgres(t)))
	// In a small table all transactions share pages, and conflict by chance.
	var ids []string
	write(t, a, func(s *records.Session) error {
		for i := range 2000 {
			record, err := s.Create("article", fields{"title": fmt.Sprint("Article ", i)})
			if err != nil {
				return err
			}
			ids = append(ids, record.ID())
		}
		return nil
	})
	must(t, a.Search.CatchUp(t.Context()))
	a.Patch(metadata.TypeObject, "article", `{"fields":{"raw":{"searchable":true}}}`)
	written, resume, done := make(chan bool, 9), make(chan bool), make(chan error)
	go func() {
		done <- a.Records.Write(t.Context(), a.Admin.Principal(), func(s *records.Session) error {
			_, err := s.Update("article", ids[1000], fields{"raw": "zebra"})
			written <- true
			<-resume
			return err
		})
	}()
	<-written
	a.Publish()
	must(t, a.Search.CatchUp(t.Context()))
	close(resume)
	must(t, <-done)
	if got := titles(find(t, a, a.Admin, search.Input{Query: "zebra"})); got != "Article 1000" {
		t.Errorf("found %q", got)
	}
}
