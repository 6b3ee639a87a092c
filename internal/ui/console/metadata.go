package console

import (
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/draftgate/draftgate/internal/base/collation"
	"github.com/draftgate/draftgate/internal/base/wording"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/internal/ui/page"
)

const (
	metadataPath = "/console/metadata"
	itemsPerPage = 100
)

// listedItem is an item with its state: published, drafted or both.
type listedItem struct {
	catalog.Item
	Live bool
	// Pending is zero unless the item has a draft.
	Pending badge
}

// lookUp returns an item as it is drafted, or as it is live if there is no draft or the draft deletes it.
func lookUp(snapshot *catalogs.Snapshot, key metadata.Key) listedItem {
	var item listedItem
	item.Item, item.Live = snapshot.Live.Item(key)
	item.Key = key
	draft := snapshot.Draft(key)
	if draft == nil {
		return item
	}
	item.Pending = badge{"warn", "draft"}
	if slices.ContainsFunc(draft.Authors, func(a catalogs.Author) bool { return a.PrincipalKind == string(auth.KindAgent) }) {
		item.Pending = badge{"ai", "AI draft"}
	}
	if draft.Raw == nil {
		item.Pending.Text += ": delete"
	} else {
		item.Item = draft.Item
	}
	return item
}

// itemsOf yields the published and drafted items of some types, each type's by name.
func itemsOf(snapshot *catalogs.Snapshot, types ...metadata.Type) iter.Seq[listedItem] {
	return func(yield func(listedItem) bool) {
		for _, t := range types {
			for name := range merged(snapshot.Live.Names(t), unpublished(snapshot, t)) {
				if !yield(lookUp(snapshot, metadata.Key{Type: t, Name: name})) {
					return
				}
			}
		}
	}
}

// unpublished names, in order, the items of a type that are only drafted.
func unpublished(snapshot *catalogs.Snapshot, t metadata.Type) (names []string) {
	for draft := range snapshot.DraftsAfter(metadata.Key{Type: t}) {
		if draft.Type != t {
			break
		}
		if _, live := snapshot.Live.Item(draft.Key); !live {
			names = append(names, draft.Name)
		}
	}
	return names
}

// merged yields two ordered lists as one.
func merged(many iter.Seq[string], few []string) iter.Seq[string] {
	return func(yield func(string) bool) {
		rest := few
		for name := range many {
			for ; len(rest) > 0 && rest[0] < name; rest = rest[1:] {
				if !yield(rest[0]) {
					return
				}
			}
			if !yield(name) {
				return
			}
		}
		slices.Values(rest)(yield)
	}
}

// itemRow is an item in the list. Label is empty if it only repeats the name.
type itemRow struct {
	Path, Name, Type, Label, Package string
	Live                             bool
	Pending                          badge
}

func rowOf(item listedItem) itemRow {
	label := item.Label()
	return itemRow{itemPath(item.Key), item.Name, typeName(item.Type), when(label != item.Name, wording.Visible(label)), item.PackageID, item.Live, item.Pending}
}

type metadataView struct {
	page.Form
	Types    []metadata.Type
	Packages []string
	Items    []itemRow
	// Total counts the items that match, on all pages.
	Total    int
	Filtered bool
	Next     string
}

func (c *Console) metadataPage(r *page.Request) error {
	snapshot, err := c.app.Drafts.Snapshot(r.Context(), r.Principal)
	if err != nil {
		return err
	}
	view := &metadataView{Form: page.Form{Values: r.Form}, Types: metadata.Types}
	if view.Packages, err = c.app.Access.PackageChoices(r.Context(), r.Human); err != nil {
		return err
	}
	offset, _ := strconv.Atoi(r.FormValue("offset")) // anything else is the first page
	offset = max(offset, 0)
	if view.find(snapshot, offset); offset < view.Total-itemsPerPage {
		view.Next = withParam(r, metadataPath, "offset", strconv.Itoa(offset+itemsPerPage))
	}
	return pages.Render(r, page.Page{Template: "metadata", Title: "Metadata", Section: metadataPath, Data: view})
}

// find fills in the page of items at an offset, and the total. It scans past the page only to count the matches of a
// filter.
func (v *metadataView) find(snapshot *catalogs.Snapshot, offset int) {
	types, inPackage, search := metadata.Types, v.Get("package"), strings.TrimSpace(v.Get("search"))
	if v.Get("type") != "" {
		types = []metadata.Type{metadata.Type(v.Get("type"))}
	}
	v.Filtered = v.Get("type")+inPackage+search != ""
	for item := range itemsOf(snapshot, types...) {
		if inPackage != "" && item.PackageID != inPackage || search != "" && !mentions(item.Item, search) {
			continue
		}
		if v.Total++; v.Total > offset && len(v.Items) < itemsPerPage {
			v.Items = append(v.Items, rowOf(item))
		} else if v.Total > offset && !v.Filtered {
			break
		}
	}
	if !v.Filtered {
		v.Total = snapshot.Live.Len()
		for _, t := range types {
			v.Total += len(unpublished(snapshot, t))
		}
	}
}

// mentions reports whether the names and labels of an item and of its fields hold the words of a search.
func mentions(item catalog.Item, search string) bool {
	texts := []string{item.Name, item.Label()}
	if item.Type == metadata.TypeObject {
		if object, ok := item.Definition().(*metadata.Object); ok {
			texts = append(texts, string(object.PluralLabel))
			for name, field := range object.Fields.All() {
				texts = append(texts, name, string(field.Label))
			}
		}
	}
	return collation.HasWords(strings.Join(texts, " "), search)
}
