package apptest

import (
	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/authoring/draft"
	"github.com/draftgate/draftgate/internal/authoring/release"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/internal/testing/corpus"
)

// Item is a definition to draft.
func Item(itemType metadata.Type, name, definition string) authoring.Item {
	return authoring.Item{ItemRef: authoring.ItemRef{Type: itemType, Name: name}, Definition: shape.Object(definition)}
}

// Draft drafts items as one set, as the admin.
func (a *App) Draft(items ...authoring.Item) {
	a.t.Helper()
	_, err := a.Drafts.Import(a.t.Context(), a.Admin.Principal(), draft.ImportInput{Bundle: authoring.Bundle{Items: items}})
	a.check(err)
}

// DraftCorpus drafts an app of the corpus, less the items that have errors, which it returns.
func (a *App) DraftCorpus(app string) []draft.SkippedItem {
	a.t.Helper()
	in := draft.ImportInput{SkipUnsupported: true}
	for _, item := range corpus.Items(a.t, app) {
		in.Items = append(in.Items, Item(metadata.Type(item.Type), item.Name, string(item.Definition)))
	}
	imported, err := a.Drafts.Import(a.t.Context(), a.Admin.Principal(), in)
	a.check(err)
	return imported.Skipped
}

// Patch drafts a JSON merge patch of an item, as the admin.
func (a *App) Patch(itemType metadata.Type, name, patch string) *draft.Envelope {
	a.t.Helper()
	answer, err := a.Drafts.Update(a.t.Context(), a.Admin.Principal(), draft.UpdateInput{ItemRef: authoring.ItemRef{Type: itemType, Name: name}, Patch: shape.Object(patch)})
	a.check(err)
	return answer
}

// Delete drafts an item's deletion, as the admin.
func (a *App) Delete(itemType metadata.Type, name string) *draft.Envelope {
	a.t.Helper()
	answer, err := a.Drafts.Delete(a.t.Context(), a.Admin.Principal(), draft.RemoveInput{ItemRef: authoring.ItemRef{Type: itemType, Name: name}})
	a.check(err)
	return answer
}

// Pending is the request to publish all drafts as they are now.
func (a *App) Pending() (in release.PublishInput) {
	a.t.Helper()
	list, err := a.Drafts.List(a.t.Context(), a.Admin.Principal(), struct{}{})
	a.check(err)
	for _, draft := range list.Drafts {
		in.Items = append(in.Items, release.PublishItem{ItemRef: draft.ItemRef, Revision: draft.Revision})
	}
	return in
}

// Publish drafts the items, if any, then publishes all drafts as the admin and
// returns the release's number.
func (a *App) Publish(items ...authoring.Item) uint64 {
	a.t.Helper()
	a.Draft(items...)
	published, err := a.Releases.Publish(a.t.Context(), a.Admin, a.Pending())
	a.check(err)
	return published.Release
}

// Rollback undoes a release as the admin, and returns the new release's number.
func (a *App) Rollback(n uint64) uint64 {
	a.t.Helper()
	published, err := a.Releases.Rollback(a.t.Context(), a.Admin, release.RollbackInput{Release: n})
	a.check(err)
	return published.Release
}

// Snapshot is the live and drafted metadata as of now.
func (a *App) Snapshot() *catalogs.Snapshot {
	a.t.Helper()
	snap, err := a.Drafts.Snapshot(a.t.Context(), a.Admin.Principal())
	a.check(err)
	return snap
}
