package storage

import (
	"slices"
	"testing"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/testing/apptest"
	"github.com/draftgate/draftgate/store"
)

func TestIndexesOfOtherUnicodeTablesAreRebuiltBeforeTheyAreUsed(t *testing.T) {
	a := apptest.New(t)
	a.Publish(apptest.Item(metadata.TypeObject, "person", `{"fields":{"name":{"type":"text","unique":true}}}`))
	create := func() error {
		_, err := a.Records.Create(t.Context(), a.Agent(a.Admin), records.CreateInput{ObjectRef: records.ObjectRef{ObjectName: "person"}, Data: shape.Object(`{"name":"Ann"}`)})
		return err
	}
	if err := create(); err != nil {
		t.Fatal(err)
	}
	agent := a.Agent(a.Admin)
	// Another version takes the store over, and keys the index otherwise.
	err := a.DB.Update(t.Context(), func(tx store.Writer) error {
		headKey := store.Space("ch").Key()
		head, err := tx.Get(headKey)
		if err != nil {
			return err
		}
		tx.Put(headKey, slices.Concat(head, []byte(".1")))
		_, err = store.Batch(tx, []byte("ie"), nil, func(key, value []byte) error {
			if at := slices.Index(key, 0x30); key[3] == 0 { // the text of an index of words
				tx.Delete(key)
				tx.Put(slices.Concat(key[:at+1], []byte("other"), key[at+1:]), value)
			}
			return nil
		})
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := a.Records.Query(t.Context(), agent, records.QueryInput{ObjectRef: records.ObjectRef{ObjectName: "person"}}); problem.CodeOf(err) != problem.Unavailable {
		t.Errorf("the node that was left running answers with %v", err)
	}
	if err := upgrade(t.Context(), a.DB); err != nil {
		t.Fatal(err)
	}
	if err := create(); problem.CodeOf(err) != problem.Exists {
		t.Errorf("the same name again: %v", err)
	}
}
