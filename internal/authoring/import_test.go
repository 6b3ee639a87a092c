package authoring_test

import (
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/authoring/draft"
	"github.com/draftgate/draftgate/internal/authoring/packages"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/testing/apptest"
)

func TestImportResolvesMutualReferences(t *testing.T) {
	f := newFixture(t)
	f.Publish(
		apptest.Item("object", "team", `{"fields":{"lead":{"type":"lookup","reference":"player"}}}`),
		apptest.Item("object", "player", `{"fields":{"team":{"type":"lookup","reference":"team"}}}`),
	)
	f.has(f.call("describe_metadata", ref("object", "team", "")), "state", "published", "usedBy.0.name", "player")
}

func TestImportWithBadItemsDraftsNothingAndListsAll(t *testing.T) {
	f := newFixture(t)
	f.refused(func() error {
		_, err := f.importing(draft.ImportInput{},
			apptest.Item("object", "memo", memo), apptest.Item("object", "memo", memo), apptest.Item("object", "Bad Name", memo),
			apptest.Item("object", "ticket", ticket), apptest.Item("view", "memo", `{"list":{"columns":["txet"]}}`))
		return err
	}, problem.Invalid, "object.memo: the item is given twice", "object.Bad Name.name", "object.ticket.fields.owner.reference", "view.memo.list.columns")
}

func TestImportOfTooManyItemsIsRefused(t *testing.T) {
	f := newFixture(t)
	f.refused(func() error {
		_, err := f.importing(draft.ImportInput{}, make([]authoring.Item, 50_001)...)
		return err
	}, problem.TooLarge, "50000")
}

func TestImportOfTooManyPartsIsRefusedUnlessItChangesLittle(t *testing.T) {
	f := newFixture(t)
	var items []authoring.Item
	for _, name := range []string{"first", "second"} {
		items = append(items, apptest.Item("object", name, `{"description":"`+strings.Repeat("{", 300_000)+`","fields":{"text":{"type":"text"}}}`))
	}
	attempt := func() error {
		_, err := f.importing(draft.ImportInput{SkipUnsupported: true}, items...)
		return err
	}
	f.refused(attempt, problem.TooLarge, "4,000,000")
	f.Publish(items[0])
	f.check(attempt())
}

func TestImportKeepsAnotherWritersDraft(t *testing.T) {
	f := withTickets(t)
	revision := f.Patch("object", "person", `{"label":"Contact"}`).Revision
	item := apptest.Item("object", "person", strings.Replace(person, "Person", "Human", 1))
	attempt := func() error {
		_, err := f.importing(draft.ImportInput{}, apptest.Item("object", "memo", memo), item)
		return err
	}
	f.refused(attempt, problem.Conflict, "object.person", revision)
	item.IfRevision = revision
	f.check(attempt())
}

func TestExportThenImportChangesNothingAndDryRunShowsDrift(t *testing.T) {
	f := withTickets(t)
	exported, err := f.Packages.Export(t.Context(), f.agent, packages.ExportInput{})
	f.check(err)
	before := string(f.dump())

	same, err := f.importing(draft.ImportInput{}, exported.Items...)
	f.check(err)
	f.has(f.json(same), "status", "unchanged")
	drift, err := f.importing(draft.ImportInput{DryRun: true},
		exported.Items[1], apptest.Item("object", "person", strings.Replace(person, "Person", "Human", 1)), apptest.Item("object", "memo", memo))
	f.check(err)
	f.has(f.json(drift), "status", "dry_run", "items.#.[name,op,changedKeys]", `[["ticket"],["person","update",["label"]],["memo","create"]]`)
	if before != string(f.dump()) {
		t.Error("the store changed")
	}
}

func TestSkippingLeavesOutWhatCannotBeTakenAndWhatNeedsIt(t *testing.T) {
	f := newFixture(t)
	items := []authoring.Item{
		apptest.Item("page", "home", `{}`),
		apptest.Item("object", "person", `{"datasource":"erp","fields":{"name":{"type":"text"}}}`),
		apptest.Item("object", "ticket", ticket), apptest.Item("view", "ticket", ticketView), apptest.Item("object", "memo", memo),
		apptest.Item("view", "memo", `{"list":{"columns":["txet"]}}`),
	}
	imported, err := f.importing(draft.ImportInput{SkipUnsupported: true}, items...)
	f.check(err)
	f.has(f.json(imported), "items.#.name", `["memo"]`, "skipped.#.[name,code]",
		`[["home","unsupported"],["person","unsupported"],["memo","invalid"],["ticket","unsupported"],["ticket","unsupported"]]`)
	f.mentions(imported.Skipped[2].Reasons[0], `did you mean "text"`)
}

func TestExampleAppsPublishLessWhatHasErrors(t *testing.T) {
	for app, object := range map[string]string{"crm": "crm_opportunity", "todo": "todo_task"} {
		f := newFixture(t)
		f.DraftCorpus(app)
		f.has(f.call("verify_drafts", `{}`), "errors", "[]")
		f.Publish()
		if f.call("query_records", `{"objectName":"`+object+`"}`).Get("total").Int() == 0 {
			t.Errorf("%s has no seeded records", object)
		}
	}
}
