package catalogs

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"testing"

	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/store"
	"github.com/draftgate/draftgate/store/storetest"
)

// node is one server's cache on a store that others may share.
type node struct {
	*Cache
	t  testing.TB
	db store.Store
}

func newNode(t testing.TB, db store.Store) node { return node{New(), t, db} }

func (n node) check(err error) {
	n.t.Helper()
	if err != nil {
		n.t.Fatal(err)
	}
}

func (n node) at(tx store.Reader) *Snapshot {
	n.t.Helper()
	s, err := n.At(tx)
	n.check(err)
	return s
}

func (n node) current() (s *Snapshot) {
	n.check(n.db.View(n.t.Context(), func(tx store.Reader) error { s = n.at(tx); return nil }))
	return s
}

func (n node) change(derive func(*Snapshot) *Snapshot) {
	n.check(n.db.Update(n.t.Context(), func(tx store.Writer) error { return n.Save(tx, derive(n.at(tx))) }))
}

func drafting(item catalog.Item) func(*Snapshot) *Snapshot {
	return func(s *Snapshot) *Snapshot { return s.With([]*Draft{{Item: item}}, nil) }
}

func publishing(items ...catalog.Item) func(*Snapshot) *Snapshot {
	return func(s *Snapshot) *Snapshot {
		return s.Published(s.Live.With(items...), catalog.Keys(items), nil, catalog.Keys(items))
	}
}

func item(itemType metadata.Type, name, definition string) catalog.Item {
	return catalog.Item{Key: metadata.Key{Type: itemType, Name: name}, Raw: []byte(definition)}
}

func object(name, field string) catalog.Item {
	return item("object", name, `{"fields":{"`+field+`":{"type":"text"}}}`)
}

func TestDroppedWriteIsNeverSeen(t *testing.T) {
	n := newNode(t, storetest.Open(t))
	dropped := errors.New("dropped")
	err := n.db.Update(t.Context(), func(tx store.Writer) error {
		n.check(n.Save(tx, drafting(object("ghost", "name"))(n.at(tx))))
		if n.at(tx).DraftCount() != 1 {
			t.Error("a writer does not see its own draft")
		}
		return dropped
	})
	if !errors.Is(err, dropped) || n.current().DraftCount() != 0 {
		t.Fatalf("error %v, and %d drafts", err, n.current().DraftCount())
	}
	newNode(t, n.db).change(drafting(object("real", "name"))) // takes the same sequence number
	if got := slices.Collect(n.current().DraftView().Names("object")); !slices.Equal(got, []string{"real"}) {
		t.Errorf("got %v", got)
	}
}

func TestOldReaderKeepsItsSnapshot(t *testing.T) {
	n := newNode(t, storetest.Open(t))
	old := store.NewOverlay(store.Empty)
	n.check(n.Save(old, publishing(object("ticket", "old"))(n.at(old))))
	newer := store.NewOverlay(old)
	for i := range 2 * recentSnapshots {
		n.check(n.Save(newer, publishing(object("ticket", fmt.Sprint("f", i)))(n.at(newer))))
	}
	runtime.GC()
	if n.at(old).Live.Object("ticket").Def.Field("old") == nil {
		t.Error("the reader got a newer catalog")
	}
}

func TestNodeCatchesUp(t *testing.T) {
	db := storetest.Open(t)
	a, b := newNode(t, db), newNode(t, db)
	view := item("view", "ticket", `{"list":{"columns":["subject"]}}`)
	a.change(publishing(object("ticket", "subject"), object("memo", "text"), view))
	live := b.current().Live
	memo := live.Object("memo")

	a.change(drafting(object("ticket", "title")))
	if s := b.current(); s.Live != live || len(s.DraftView().Get(view.Key).Errors) != 1 {
		t.Error("a draft must keep the live catalog, and break the view in the draft view")
	}
	a.change(publishing(object("ticket", "title"), catalog.Item{Key: view.Key}))
	s := b.current()
	if s.DraftCount() != 0 || s.Live.Get(view.Key) != nil || s.Live.FieldKey("ticket", "title") != 2 {
		t.Error("the publish did not arrive whole")
	}
	if s.Live.Object("memo") != memo {
		t.Error("an untouched object was loaded again")
	}
}

func TestLogIsBoundedAndALateNodeReloads(t *testing.T) {
	db := storetest.Open(t)
	a, b := newNode(t, db), newNode(t, db)
	a.change(publishing(object("ticket", "subject")))
	b.current()
	entries := 0
	a.check(db.Update(t.Context(), func(tx store.Writer) error {
		a.check(a.Save(tx, drafting(object("early", "name"))(a.at(tx))))
		for i := range logLength + 10 {
			a.check(a.Save(tx, drafting(object("memo", fmt.Sprint("f", i)))(a.at(tx))))
		}
		return tx.Scan(store.Prefix(logSpace.Key()), func(_, _ []byte) bool { entries++; return true })
	}))
	if entries != logLength || b.current().DraftCount() != 2 {
		t.Errorf("%d log entries, %d drafts", entries, b.current().DraftCount())
	}
}

// A dataset that follows a lookup comes to use another object when the lookup changes.
func TestRestartKnowsWhatDependentsCameToUse(t *testing.T) {
	db := storetest.Open(t)
	ticket := func(target string) catalog.Item {
		return item("object", "ticket", `{"fields":{"party":{"type":"lookup","reference":"`+target+`"}}}`)
	}
	dataset := item("dataset", "by_party", `{"label":"D","object":"ticket","include":["party"],
		"dimensions":[{"name":"party_name","field":"party.name"}],"measures":[{"name":"total","aggregate":"count"}]}`)
	n := newNode(t, db)
	n.change(publishing(object("person", "name"), object("company", "name"), ticket("person"), dataset))
	n.change(publishing(ticket("company")))

	live := newNode(t, db).current().Live
	if errs := live.With(object("company", "title")).Get(dataset.Key).Errors; len(errs) != 1 {
		t.Errorf("got %v", errs)
	}
	if users := slices.Collect(live.Dependents(object("person", "").Key)); len(users) != 0 {
		t.Errorf("person is still used by %v", users)
	}
}

func BenchmarkLoad5000Items(b *testing.B) {
	db := storetest.Open(b)
	var items []catalog.Item
	for i := range 2500 {
		name := fmt.Sprint("object_", i)
		items = append(items, object(name, "subject"), item("view", name, `{"list":{"columns":["subject"]}}`))
	}
	newNode(b, db).change(publishing(items...))
	b.ReportAllocs()
	for b.Loop() {
		newNode(b, db).current()
	}
}
