package console

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/access"
	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/catalog"
	"github.com/draftgate/draftgate/internal/catalogstore"
	"github.com/draftgate/draftgate/internal/console/page"
	"github.com/draftgate/draftgate/internal/diff"
	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/problem"
)

const (
	metadataPath = "/console/metadata"
	itemsPerPage = 100
)

func itemPath(key metadata.Key) string { return metadataPath + "/" + key.String() }

// listedItem is an item with its state: published, drafted or both.
type listedItem struct {
	catalog.Item
	Live bool
	// Pending is zero unless the item has a draft.
	Pending badge
}

// lookUp returns an item as it is drafted, or as it is live if there is no draft or the draft deletes it.
func lookUp(snapshot *catalogstore.Snapshot, key metadata.Key) listedItem {
	var item listedItem
	item.Item, item.Live = snapshot.Live.Item(key)
	item.Key = key
	draft := snapshot.Draft(key)
	if draft == nil {
		return item
	}
	item.Pending = badge{"warn", "draft"}
	if slices.ContainsFunc(draft.Authors, func(a catalogstore.Author) bool { return a.PrincipalKind == string(access.KindAgent) }) {
		item.Pending = badge{"ai", "AI draft"}
	}
	if draft.Raw == nil {
		item.Pending.Text += ": delete"
	} else {
		item.Item = draft.Item
	}
	return item
}

func allItems(snapshot *catalogstore.Snapshot) []listedItem {
	var items []listedItem
	for live := range snapshot.Live.Items(metadata.Key{}) {
		items = append(items, lookUp(snapshot, live.Key))
	}
	for draft := range snapshot.Drafts() {
		if item := lookUp(snapshot, draft.Key); !item.Live {
			items = append(items, item)
		}
	}
	slices.SortFunc(items, func(a, b listedItem) int {
		return cmp.Or(cmp.Compare(slices.Index(metadata.Types, a.Type), slices.Index(metadata.Types, b.Type)), cmp.Compare(a.Name, b.Name))
	})
	return items
}

func (c *Console) metadataPage(r *page.Request) error {
	snapshot, err := c.app.Authoring.Snapshot(r.Context(), r.Principal)
	if err != nil {
		return err
	}
	items := allItems(snapshot)
	packages := map[string]bool{}
	for _, item := range items {
		packages[item.PackageID] = true
	}
	view := struct {
		page.Form
		Types    []metadata.Type
		Packages []string
		Items    []listedItem
		Total    int
		Next     string
	}{Form: page.Form{Values: r.Form}, Types: metadata.Types, Packages: slices.Sorted(maps.Keys(packages))}

	search := strings.ToLower(strings.TrimSpace(r.FormValue("search")))
	excludes := func(input, actual string) bool { return r.FormValue(input) != "" && r.FormValue(input) != actual }
	items = slices.DeleteFunc(items, func(item listedItem) bool {
		return excludes("type", string(item.Type)) || excludes("package", item.PackageID) || search != "" && !mentions(item.Item, search)
	})
	offset, _ := strconv.Atoi(r.FormValue("offset")) // anything else is the first page
	offset = min(max(offset, 0), len(items))
	end := min(offset+itemsPerPage, len(items))
	if view.Items, view.Total = items[offset:end], len(items); end < len(items) {
		view.Next = withParam(r, metadataPath, "offset", strconv.Itoa(end))
	}
	return pages.Render(r, page.Page{Template: "metadata", Title: "Metadata", Section: metadataPath, Data: view})
}

// mentions reports whether an item's name, label or one of its fields' names holds a text in lower case.
func mentions(item catalog.Item, text string) bool {
	if strings.Contains(item.Name, text) || strings.Contains(strings.ToLower(item.Label()), text) {
		return true
	}
	if item.Type == metadata.TypeObject {
		if object, ok := item.Definition().(*metadata.Object); ok {
			for name := range object.Fields.All() {
				if strings.Contains(name, text) {
					return true
				}
			}
		}
	}
	return false
}

// itemHead is the top of each of an item's pages.
type itemHead struct {
	listedItem
	Tab string
}

// Prompt is a beginning for a conversation about the item. It holds names alone,
// which are too plain to carry an instruction.
func (h itemHead) Prompt() string {
	return fmt.Sprintf("Use the Draftgate MCP server. Read the %s %q with describe_metadata, then draft this change to it: <describe the change>. "+
		"Fix whatever verify_drafts reports, and give me the review link.", h.Type, h.Name)
}

// openItem returns the item in the request's address.
func (c *Console) openItem(r *page.Request, tab string) (itemHead, *catalogstore.Snapshot, error) {
	snapshot, err := c.app.Authoring.Snapshot(r.Context(), r.Principal)
	if err != nil {
		return itemHead{}, nil, err
	}
	head := itemHead{lookUp(snapshot, itemKey(r)), tab}
	if head.Raw == nil {
		err = problem.Refuse(problem.NotFound, "", "there is no item %s, published or drafted", problem.Quote(head.String()))
	}
	return head, snapshot, err
}

// detailOf returns the prose that an item has in a catalog.
func detailOf(c *catalog.Catalog, key metadata.Key) (detail itemDetail) {
	switch def := c.Definition(key).(type) {
	case *metadata.Flow:
		if plan := c.Flow(key.Name); plan != nil {
			detail.Preview = diff.Visible(plan.Preview())
		}
	case *metadata.Skill:
		detail.Instructions = diff.Visible(def.Instructions)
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
		Errors: entry.Errors.Strings(), Warnings: entry.Warnings.Strings(), JSON: head.Raw,
	}
	if view.Detail.Tables = tablesOf(head.Definition()); head.Type == metadata.TypeFlow {
		view.Detail.Picture = flowPicture(nil, head.Raw, nil)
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
	history, err := c.app.Authoring.History(r.Context(), r.Principal, authoring.HistoryInput{
		ItemRef: authoring.Ref(itemKey(r)), PageInput: authoring.PageInput{Cursor: r.FormValue("cursor")},
	})
	if err != nil {
		return cmp.Or(missing, err)
	}
	if missing != nil && (len(history.Versions) == 0 || problem.CodeOf(missing) != problem.NotFound) { // a deleted item keeps its history
		return missing
	}
	users, err := c.userNames(r)
	if err != nil {
		return err
	}
	return pages.Render(r, page.Page{Template: "history", Title: head.Name, Section: metadataPath, Data: struct {
		itemHead
		*authoring.History
		Users map[string]string
	}{head, history, users}})
}

// noteOpened records the item that the person has open, for their agents' get_context.
func (c *Console) noteOpened(r *page.Request) error {
	if err := c.app.Authoring.SetEditing(r.Context(), r.Human, authoring.Ref(itemKey(r))); err != nil {
		return err
	}
	r.W.WriteHeader(http.StatusNoContent)
	return nil
}
