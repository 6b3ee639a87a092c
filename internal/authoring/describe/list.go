package describe

import (
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/authoring/draft"
	"github.com/draftgate/draftgate/internal/base/collation"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/store"
)

const pageOfItems = 200

// ListInput narrows the list of items.
type ListInput struct {
	Type      metadata.Type `json:"type,omitzero"`
	State     State         `json:"state,omitzero" jsonschema:"enum=draft,enum=published"`
	PackageID string        `json:"packageId,omitzero"`
	Search    string        `json:"search,omitzero" jsonschema_description:"Text in the name or label."`
	authoring.PageInput
}

// ItemPage is one page of items, ordered by type and name.
type ItemPage struct {
	Items      []ListedItem `json:"items"`
	NextCursor string       `json:"nextCursor,omitzero"`
}

// ListedItem is an item in a list.
type ListedItem struct {
	authoring.ItemRef
	Label     string       `json:"label"`
	State     State        `json:"state"`
	Op        authoring.Op `json:"op,omitzero"` // set for a draft
	PackageID string       `json:"packageId"`
}

// Items returns a page of items. An item with a draft appears once, as the draft, unless in.State asks for published
// items. Built-in items appear only when in.Type names their type.
func (s *Service) Items(ctx context.Context, p *auth.Principal, in ListInput) (*ItemPage, error) {
	if err := p.Require(auth.MetadataRead); err != nil {
		return nil, err
	}
	after := metadata.Key{Type: in.Type}
	if in.Type != "" {
		if err := draft.CheckReadable(in.Type); err != nil {
			return nil, err
		}
	}
	if in.Cursor != "" {
		itemType, name, _ := strings.Cut(in.Cursor, "/")
		after = metadata.Key{Type: metadata.Type(itemType), Name: name}
		if name == "" || draft.CheckReadable(after.Type) != nil || in.Type != "" && after.Type != in.Type {
			return nil, shape.ErrBadCursor
		}
	}
	return authoring.Read(ctx, s.base, func(tx store.Reader, snap *catalogs.Snapshot) (*ItemPage, error) {
		if in.PackageID != "" && in.PackageID != draft.PlatformPackage {
			if _, err := catalogs.GetPackage(tx, in.PackageID); err != nil {
				return nil, err
			}
		}
		found := in.find(listed(snap, s.drafts.BuiltIns(snap.Live, in.Type), after, in.State))
		page := &ItemPage{Items: authoring.Fitting(found[:min(len(found), pageOfItems)], 5*authoring.ListBudget, shape.EncodedSize)}
		if len(page.Items) < len(found) {
			page.NextCursor = page.Items[len(page.Items)-1].Key().String()
		}
		return page, nil
	})
}

// find merges the matches from ordered lists. It takes at most one more than a page from each, which is enough to tell
// whether there is a next page.
func (in ListInput) find(lists []iter.Seq[ListedItem]) (found []ListedItem) {
	search := collation.Fold(in.Search)
	for _, list := range lists {
		matches := 0
		for item := range list {
			if matches > pageOfItems || in.Type != "" && item.Type != in.Type {
				break
			}
			if (in.PackageID == "" || item.PackageID == in.PackageID) && (strings.Contains(item.Name, search) || collation.Contains(item.Label, search)) {
				found, matches = append(found, item), matches+1
			}
		}
	}
	slices.SortFunc(found, func(a, b ListedItem) int { return a.Key().Compare(b.Key()) })
	return found
}

// listed returns the ordered lists, of drafts, live items and built-in ones, that a state selects.
func listed(snap *catalogs.Snapshot, builtIns []catalog.Item, after metadata.Key, state State) []iter.Seq[ListedItem] {
	drafts := func(yield func(ListedItem) bool) {
		for draft := range snap.DraftsAfter(after) {
			live, _ := snap.Live.Item(draft.Key)
			if !yield(ListedItem{authoring.Ref(draft.Key), authoring.DraftLabel(live, draft), StateDraft, authoring.OpOf(live.Raw, draft.Raw), draft.PackageID}) {
				return
			}
		}
	}
	published := func(yield func(ListedItem) bool) {
		for item := range snap.Live.Items(after) {
			if (state == StatePublished || snap.Draft(item.Key) == nil) && !yield(ListedItem{authoring.Ref(item.Key), authoring.ShortLabel(item), StatePublished, "", item.PackageID}) {
				return
			}
		}
	}
	builtIn := func(yield func(ListedItem) bool) {
		for _, item := range builtIns {
			if item.Name > after.Name && !yield(ListedItem{authoring.Ref(item.Key), authoring.ShortLabel(item), StatePublished, "", item.PackageID}) {
				return
			}
		}
	}
	switch state {
	case StateDraft:
		return []iter.Seq[ListedItem]{drafts}
	case StatePublished:
		return []iter.Seq[ListedItem]{published, builtIn}
	}
	return []iter.Seq[ListedItem]{drafts, published, builtIn}
}
