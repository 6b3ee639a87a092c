package console

import (
	"cmp"
	"fmt"
	"html/template"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/authoring/release"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/wording"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/internal/ui/page"
)

func itemPath(key metadata.Key) string { return metadataPath + "/" + key.String() }

// anchor is the id of an item's part of a page.
func anchor(key metadata.Key) string { return string(key.Type) + "-" + key.Name }

// itemKey is the item in the request's address.
func itemKey(r *page.Request) metadata.Key {
	return metadata.Key{Type: metadata.Type(r.PathValue("type")), Name: r.PathValue("name")}
}

// itemHead is the top of each of an item's pages.
type itemHead struct {
	listedItem
	Tab string
}

// Prompt returns a prompt with which a person can ask an agent to change the item. It holds only the item's type and
// name, which are too restricted to carry an injected instruction.
func (h itemHead) Prompt() string {
	return fmt.Sprintf("Use the Draftgate MCP server. Read the %s %q with describe_metadata, then draft this change to it: <describe the change>. "+
		"Fix whatever verify_drafts reports, and give me the review link.", h.Type, h.Name)
}

// openItem returns the item in the request's address.
func (c *Console) openItem(r *page.Request, tab string) (itemHead, *catalogs.Snapshot, error) {
	snapshot, err := c.app.Drafts.Snapshot(r.Context(), r.Principal)
	if err != nil {
		return itemHead{}, nil, err
	}
	head := itemHead{lookUp(snapshot, itemKey(r)), tab}
	if head.Raw == nil {
		err = problem.Refuse(problem.NotFound, "", "there is no item %s, published or drafted", problem.Quote(head.String()))
	}
	return head, snapshot, err
}

// itemDetail is what an item of one type or another shows above its JSON.
type itemDetail struct {
	Tables       []table
	Picture      template.HTML
	Preview      []flowLine
	Instructions string
}

// detailOf returns the prose that an item has in a catalog.
func detailOf(c *catalog.Catalog, key metadata.Key) (detail itemDetail) {
	switch def := c.Definition(key).(type) {
	case *metadata.Flow:
		if plan := c.Flow(key.Name); plan != nil {
			detail.Preview = flowLines(c, plan)
		}
	case *metadata.Skill:
		detail.Instructions = wording.Visible(def.Instructions)
	}
	return detail
}

func (c *Console) itemPage(r *page.Request) error {
	head, snapshot, err := c.openItem(r, "overview")
	if err != nil {
		return err
	}
	within := snapshot.DraftView()
	if within.Get(head.Key) == nil {
		within = snapshot.Live
	}
	entry := within.Get(head.Key)
	view := struct {
		itemHead
		Detail           itemDetail
		Description      string
		Errors, Warnings []string
		UsedBy, Uses     []listedItem
		JSON             jsontext.Value
	}{
		itemHead: head, Detail: detailOf(within, head.Key), Description: displayText(head.Raw, "description"),
		Errors: page.Form{Problems: entry.Errors}.Located().Messages(), Warnings: page.Form{Problems: entry.Warnings}.Located().Messages(), JSON: head.Raw,
	}
	if view.Detail.Tables = tablesOf(within, head.Key); head.Type == metadata.TypeFlow {
		view.Detail.Picture = flowPicture(within, head.Name, nil, nil)
	}
	for key := range snapshot.DraftView().Dependents(head.Key) {
		view.UsedBy = append(view.UsedBy, lookUp(snapshot, key))
	}
	for _, key := range entry.Uses {
		if item := lookUp(snapshot, key); item.Raw != nil && key != head.Key {
			view.Uses = append(view.Uses, item)
		}
	}
	return pages.Render(r, page.Page{Template: "item", Title: head.Name, Section: metadataPath, Data: view})
}

func (c *Console) historyPage(r *page.Request) error {
	head, _, missing := c.openItem(r, "history")
	history, err := c.app.Releases.History(r.Context(), r.Principal, release.HistoryInput{
		ItemRef: authoring.Ref(itemKey(r)), PageInput: authoring.PageInput{Cursor: r.FormValue("cursor")},
	})
	if err != nil {
		return cmp.Or(missing, err)
	}
	if missing != nil && (len(history.Versions) == 0 || problem.CodeOf(missing) != problem.NotFound) { // a deleted item keeps its history
		return missing
	}
	labels, err := c.liveLabels(r)
	if err != nil {
		return err
	}
	return pages.Render(r, page.Page{Template: "history", Title: head.Name, Section: metadataPath, Data: struct {
		itemHead
		*release.History
		Users  directory
		Labels liveLabels
	}{head, history, c.directory(r), labels}})
}

// noteOpened records the item that the person has open, for their agents' get_context.
func (c *Console) noteOpened(r *page.Request) error {
	if err := c.app.Describe.SetEditing(r.Context(), r.Human, authoring.Ref(itemKey(r))); err != nil {
		return err
	}
	r.W.WriteHeader(http.StatusNoContent)
	return nil
}
