package risk

import (
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/diff"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// OfRollback is Of for a release that undoes another, and so loads no seed.
func OfRollback(live, next *catalog.Catalog, key metadata.Key) []Risk {
	if key.Type == metadata.TypeSeed {
		return []Risk{}
	}
	return Of(live, next, key)
}

// OfPendingDraft returns a risk if a draft still contains a change that the rollback undoes. A draft is a whole
// definition, so publishing it would silently redo that change.
func OfPendingDraft(live, next *catalog.Catalog, draft catalog.Item) []Risk {
	undone, _ := live.Item(draft.Key)
	restored, _ := next.Item(draft.Key)
	j := &judgement{key: draft.Key, live: live, next: next}
	redone := (draft.Raw == nil) == (undone.Raw == nil)
	if draft.Raw != nil && undone.Raw != nil && restored.Raw != nil {
		drafted := diff.Changes(restored.Raw, draft.Raw)
		redone = slices.ContainsFunc(diff.Changes(restored.Raw, undone.Raw), func(taken diff.Change) bool {
			return slices.ContainsFunc(drafted, func(c diff.Change) bool { return within(c.Path, taken.Path) || within(taken.Path, c.Path) })
		})
	} else if undone.Raw == nil {
		redone = true // the draft was written for an item that did not exist, and would replace the one that returns
	}
	if redone {
		j.risk(PendingDraft, "", "A pending draft of %s still holds what this takes back, so publishing it would undo the rollback. Discard that draft, or have it changed.", j.item(draft.Type, draft.Name))
	}
	return j.risks
}

func within(path, ancestor problem.Path) bool {
	return path == ancestor || strings.HasPrefix(string(path), string(ancestor)+".")
}
