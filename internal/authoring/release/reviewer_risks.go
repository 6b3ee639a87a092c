package release

import (
	"slices"

	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/risk"
)

// Knows reports whether the person saw the risk when they read its draft, or acknowledged it later. It is always true
// for risks that count stored records or runs, since those counts keep changing.
func (p *Progress) Knows(key metadata.Key, r risk.Risk) bool {
	return r.IsCount() || slices.Contains(p.Of(key).Risks, r.ID())
}

// noteRisks records the risks of the drafts that are shown for the first time or wait to
// be acknowledged, and reports whether that changed anything.
func (p *Progress) noteRisks(shown []*DraftReview) (changed bool) {
	for _, draft := range shown {
		known := p.Of(draft.Key())
		if known.Risks != nil && known.Revision == draft.Revision {
			continue
		}
		ids := []string{}
		for _, r := range draft.Risks {
			if !r.IsCount() {
				ids = append(ids, r.ID())
			}
		}
		if known.Risks == nil || !slices.Equal(ids, known.Risks) {
			p.update(draft.Key(), func(d *DraftProgress) { d.Risks = ids })
			changed = true
		}
	}
	return changed
}
