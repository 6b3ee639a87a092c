package authoring_test

import (
	"slices"
	"testing"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/authoring/release"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/testing/apptest"
	"github.com/draftgate/draftgate/store"
)

func TestUndoneReleasesAreMarkedAlikeByRollbacksAndByTheMigration(t *testing.T) {
	app := apptest.New(t)
	app.Publish(apptest.Item(metadata.TypeObject, "note", `{"fields":{"text":{"type":"text"}}}`))
	app.Patch(metadata.TypeObject, "note", `{"label":"Memo"}`)
	app.Publish()
	for _, n := range []uint64{2, 3, 2, 5, 4} {
		if _, err := app.Releases.Rollback(t.Context(), app.Admin, release.RollbackInput{Release: n}); err != nil {
			t.Fatal(err)
		}
	}
	check := func() []*release.Release {
		t.Helper()
		page, err := app.Releases.List(t.Context(), app.Admin.Principal(), authoring.PageInput{})
		if err != nil {
			t.Fatal(err)
		}
		var undoneBy []uint64
		for _, release := range slices.Backward(page.Releases) {
			undoneBy = append(undoneBy, release.UndoneBy)
		}
		if want := []uint64{0, 3, 0, 7, 6, 0, 0}; !slices.Equal(undoneBy, want) {
			t.Errorf("the releases are undone by %v, want %v", undoneBy, want)
		}
		return page.Releases
	}
	releases := check()

	err := app.DB.Update(t.Context(), func(tx store.Writer) error {
		for _, release := range releases { // as format 1 stored them
			release.UndoneBy = 0
			if err := store.PutJSON(tx, store.Space("dr").Key(store.Ordered(release.Number)), release); err != nil {
				return err
			}
		}
		_, err := release.MarkUndoneReleases(tx, nil, nil)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	check()
}
