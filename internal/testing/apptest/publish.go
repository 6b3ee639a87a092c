package apptest

import (
	"github.com/draftgate/draftgate/internal/authoring"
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
	_, err := a.Authoring.Import(a.t.Context(), a.Admin.Principal(), authoring.ImportInput{Bundle: authoring.Bundle{Items: items}})
	a.check(err)
}

// DraftCorpus drafts an app of the corpus, less the items that have errors, which it returns.
func (a *App) DraftCorpus(app string) []authoring.SkippedItem {
	a.t.Helper()
	in := authoring.ImportInput{SkipUnsupported: true}
	for _, item := range corpus.Items(a.t, app) {
		in.Items = append(in.Items, Item(metadata.Type(item.Type), item.Name, string(item.Definition)))
	}
	imported, err := a.Authoring.Import(a.t.Context(), a.Admin.Principal(), in)
	a.check(err)
	return imported.Skipped
}

// Patch drafts a JSON merge patch of an item, as the admin.
func (a *App) Patch(itemType metadata.Type, name, patch string) *authoring.Envelope {
	a.t.Helper()
	answer, err := a.Authoring.Update(a.t.Context(), a.Admin.Principal(), authoring.UpdateInput{ItemRef: authoring.ItemRef{Type: itemType, Name: name}, Patch: shape.Object(patch)})
	a.check(err)
	return answer
}

// Delete drafts an item's deletion, as the admin.
func (a *App) Delete(itemType metadata.Type, name string) *authoring.Envelope {
	a.t.Helper()
	answer, err := a.Authoring.Delete(a.t.Context(), a.Admin.Principal(), authoring.RemoveInput{ItemRef: authoring.ItemRef{Type: itemType, Name: name}})
	a.check(err)
	return answer
}

// Pending is the request to publish all drafts as they are now.
func (a *App) Pending() (in authoring.PublishInput) {
	a.t.Helper()
	list, err := a.Authoring.Drafts(a.t.Context(), a.Admin.Principal(), struct{}{})
	a.check(err)
	for _, draft := range list.Drafts {
		in.Items = append(in.Items, authoring.PublishItem{ItemRef: draft.ItemRef, Revision: draft.Revision})
	}
	return in
}

// Publish drafts the items, if any, then publishes all drafts as the admin and
// returns the release's number.
func (a *App) Publish(items ...authoring.Item) uint64 {
	a.t.Helper()
	a.Draft(items...)
	published, err := a.Authoring.Publish(a.t.Context(), a.Admin, a.Pending())
	a.check(err)
	return published.Release
}

// Rollback undoes a release as the admin, and returns the new release's number.
func (a *App) Rollback(release uint64) uint64 {
	a.t.Helper()
	published, err := a.Authoring.Rollback(a.t.Context(), a.Admin, authoring.RollbackInput{Release: release})
	a.check(err)
	return published.Release
}

// Snapshot is the live and drafted metadata as of now.
func (a *App) Snapshot() *catalogs.Snapshot {
	a.t.Helper()
	snap, err := a.Authoring.Snapshot(a.t.Context(), a.Admin.Principal())
	a.check(err)
	return snap
}
