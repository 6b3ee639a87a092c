package release

import (
	"context"
	"slices"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/store"
)

// PublishInput is the drafts to publish, at the revisions that the person saw.
type PublishInput struct {
	Items []PublishItem `json:"items" jsonschema:"required,minItems=1"`
	Note  string        `json:"note,omitzero" jsonschema:"maxLength=4000"`
	// Shown reports which risks the person was shown. It is nil for a script, whose request accepts all risks.
	Shown ShownRisks `json:"-"`
}

// PublishItem is one draft at one revision.
type PublishItem struct {
	authoring.ItemRef
	Revision string `json:"revision" jsonschema:"required"`
}

// Published is the answer to a publish or a rollback.
type Published struct {
	OK      bool   `json:"ok"`
	Release uint64 `json:"release"`
	// Seeded counts the records that each seed inserted.
	Seeded map[string]int `json:"seeded,omitempty"`
}

// Publish makes a set of drafts live as one release, or changes nothing.
func (s *Service) Publish(ctx context.Context, h auth.Human, in PublishInput) (*Published, error) {
	p, err := h.Require(auth.Publisher)
	if err != nil {
		return nil, err
	}
	if len(in.Items) == 0 {
		return nil, problem.Refuse(problem.Invalid, "items", "no draft is chosen; give at least one")
	}
	return s.release(ctx, h, &candidate{
		by:     p,
		shown:  in.Shown,
		record: Release{Note: in.Note},
		admit:  func(snap *catalogs.Snapshot) error { return s.admitDrafts(snap, p, in.Items) },
		items: func(_ store.Reader, snap *catalogs.Snapshot, numbers *counters) ([]catalog.Item, error) {
			items := make([]catalog.Item, len(in.Items))
			for i, chosen := range in.Items {
				item := snap.Draft(chosen.Key()).Item
				item.Version = numbers.Release
				if item.Type == metadata.TypeObject && item.Raw != nil {
					item.Layout = snap.Live.NextLayout(item)
					if item.Layout.Date(s.base.Now()); item.Layout.Provisional() {
						numbers.ObjectID++
						item.Layout.ID = numbers.ObjectID
					}
				}
				items[i] = item
			}
			return items, nil
		},
	})
}

// admitDrafts refuses drafts that are not as the person saw them, or not theirs to publish.
func (s *Service) admitDrafts(snap *catalogs.Snapshot, p *auth.Principal, chosen []PublishItem) error {
	var stale, own problem.List
	seen := make(map[metadata.Key]bool, len(chosen))
	for _, item := range chosen {
		key := item.Key()
		switch draft := snap.Draft(key); {
		case seen[key]:
			return authoring.Finding(problem.Invalid, key, "the item is given twice; keep one").Err()
		case draft == nil:
			stale = append(stale, authoring.Finding(problem.Conflict, key, "there is no such draft; it may have been published or discarded, so review the drafts again")...)
		case snap.Revision(key) != item.Revision:
			stale = append(stale, authoring.Finding(problem.Conflict, key, "the draft changed after it was shown; review it again before publishing")...)
		case s.barred(draft.Authors, p):
			own = append(own, authoring.Finding(problem.Forbidden, key, "you wrote this draft, in person or through an agent, and this server requires four eyes; ask another person to publish it")...)
		}
		seen[key] = true
	}
	return append(stale, own...).Err()
}

// barred reports whether the four-eyes rule keeps p's user from publishing the work of these authors.
func (s *Service) barred(authors []catalogs.Author, p *auth.Principal) bool {
	return s.base.FourEyes && slices.ContainsFunc(authors, func(a catalogs.Author) bool { return a.UserID == p.User.ID })
}
