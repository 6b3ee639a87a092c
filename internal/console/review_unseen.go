package console

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/console/page"
	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/risk"
)

// riskToken stands for a risk in the review's form, which so records that it was shown.
func riskToken(key metadata.Key, risk risk.Risk) string {
	sum := sha256.Sum256([]byte(key.String() + "\x00" + string(risk.Kind) + "\x00" + risk.Message))
	return fmt.Sprintf("%x", sum[:8])
}

// riskTokens names all the risks of some drafts.
func riskTokens(drafts []authoring.ItemRisks) string {
	var tokens strings.Builder
	for _, draft := range drafts {
		for _, risk := range draft.Risks {
			tokens.WriteString(riskToken(draft.Key(), risk) + " ")
		}
	}
	return tokens.String()
}

// unseenRisks returns the ticked drafts with those of their risks that the page did
// not show. A draft's risks depend on more than its revision: a flow may call one
// whose draft was left unticked, or one that was published meanwhile.
func (c *Console) unseenRisks(r *page.Request, form *reviewForm) (unseen []authoring.ItemRisks, err error) {
	snapshot, err := c.app.Authoring.Snapshot(r.Context(), r.Principal)
	if err != nil {
		return nil, err
	}
	keys := make([]metadata.Key, len(form.chosen))
	for i, item := range form.chosen {
		if keys[i] = item.Key(); snapshot.Draft(keys[i]) == nil || snapshot.Revision(keys[i]) != item.Revision {
			return nil, nil // publishing refuses a stale draft, and says more about it
		}
	}
	shown := map[string]bool{}
	for token := range strings.FieldsSeq(form.Get("risks")) {
		shown[token] = true
	}
	next := snapshot.LiveWith(keys)
	for _, key := range keys {
		risks := slices.DeleteFunc(risk.Of(snapshot.Live, next, key), func(r risk.Risk) bool { return shown[riskToken(key, r)] })
		if len(risks) > 0 {
			unseen = append(unseen, authoring.ItemRisks{ItemRef: authoring.Ref(key), Risks: risks})
		}
	}
	return unseen, nil
}
