package console

import (
	"html/template"
	"slices"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/authoring/draft"
	"github.com/draftgate/draftgate/internal/authoring/release"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow/trial"
	"github.com/draftgate/draftgate/internal/model/diff"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/plain"
	"github.com/draftgate/draftgate/internal/model/risk"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
)

// summaryLines is how many sentences a draft gets in the summary.
const summaryLines = 3

// draftCard is one draft on the review page. It copies what the template reads
// of the draft, since a template is slow to find an embedded struct's fields.
type draftCard struct {
	draft *release.DraftReview

	Item             itemName
	Type             metadata.Type
	Name             string
	Op               authoring.Op
	Lines            []string
	Errors, Warnings []string
	Changes          []diff.Change
	Comments         []draft.Comment
	Conversions      []*records.ConversionReview

	// ID is the card's anchor, and names its inputs.
	ID string
	// Token names the draft with its revision.
	Token    string
	NeedsIDs string
	Chosen   bool
	// Unread is nil unless the draft waits to be acknowledged.
	Unread *unreadChange
	// WaitsFor is an unticked draft that keeps this one from being ticked.
	WaitsFor *itemName
	Objected bool
	// Barrier says why the reader cannot publish the draft, if their role could publish others.
	Barrier string
	Summary []string
	Risks   []riskGroup
	// Typed is what the person has typed and not yet sent, by input.
	Typed  map[string]string
	Detail itemDetail
	Tests  []trial.TestResult
	Trial  *trialForm
	// OnRecords is a view, dashboard or report as it would look.
	OnRecords template.HTML
}

// newCards returns a card for each draft, with what the person has ticked and typed.
func newCards(reader *auth.Principal, review *release.OpenReview, set *tickedSet) []*draftCard {
	tests := map[metadata.Key][]trial.TestResult{}
	for _, result := range review.Tests {
		tested := metadata.Key{Type: metadata.TypeFlow, Name: result.Flow}
		tests[tested] = append(tests[tested], result)
	}
	cards := make([]*draftCard, len(review.Drafts))
	for i, draft := range review.Drafts {
		card := newCard(reader, review.Snapshot, draft)
		key := draft.Key()
		card.Chosen, card.Typed, card.Tests = set.ticked[key], review.Progress.Of(key).Typed, tests[key]
		card.Unread = unreadChangeOf(review, draft)
		if needed, waits := set.waitsFor[key]; waits {
			card.WaitsFor = new(nameOf(needed, review.Snapshot.DraftView(), review.Snapshot.Live))
		}
		cards[i] = card
	}
	return cards
}

func newCard(reader *auth.Principal, snapshot *catalogs.Snapshot, draft *release.DraftReview) *draftCard {
	key := draft.Key()
	name := nameOf(key, snapshot.DraftView(), snapshot.Live)
	card := &draftCard{
		draft: draft, Item: name, Type: key.Type, Name: key.Name, Op: draft.Op, Objected: changesRequested(draft.Comments),
		Lines: draft.Lines, Errors: draft.Errors, Warnings: draft.Warnings, Changes: draft.Changes, Comments: draft.Comments,
		ID: anchor(key), Token: tokenOf(snapshot, key), Summary: draft.Lines, Conversions: draft.Conversions,
		Risks: groupRisks(namedRisks{name, draft.Risks}), Detail: detailOf(snapshot.DraftView(), key),
	}
	card.Detail.Tables = changedTables(key, snapshot.Live, snapshot.DraftView())
	if renames := plain.Renames(key, draft.Before, draft.After); len(renames) > 0 {
		card.Changes = diff.Changes(plain.Renamed(draft.Before, renames), draft.After)
	}
	if len(draft.Lines) > summaryLines+1 {
		card.Summary = append(slices.Clone(draft.Lines[:summaryLines]), "And more, below.")
	}
	for _, needed := range draft.Needs {
		card.NeedsIDs += " " + anchor(needed.Key())
	}
	switch {
	case draft.Barred:
		card.Barrier = "needs another publisher"
	case risk.NeedsAdmin(draft.Risks) && !reader.IsAdmin():
		card.Barrier = "needs an admin"
	}
	return card
}

// OpensDiff reports whether the diff starts unfolded. It does for an update, and for a short diff on a card that has no
// table or picture.
func (c *draftCard) OpensDiff() bool {
	const fewChanges, fewBytes = 10, 1000
	return c.Op == authoring.OpUpdate ||
		len(c.Detail.Tables) == 0 && c.Detail.Picture == "" && len(c.Changes) <= fewChanges && len(c.draft.After) <= fewBytes
}

// changesRequested reports whether a reviewer asked for changes to the draft as it is now.
func changesRequested(comments []draft.Comment) bool {
	return slices.ContainsFunc(comments, func(c draft.Comment) bool { return c.ChangesRequested && !c.Outdated })
}

// unreadChange says how a draft differs from what the person last saw.
type unreadChange struct {
	What    string
	Lines   []string
	Changes []diff.Change
}

// unreadChangeOf returns nil if the person has already seen the draft's current revision.
func unreadChangeOf(review *release.OpenReview, draft *release.DraftReview) *unreadChange {
	known := review.Progress.Of(draft.Key()).Revision
	if known == draft.Revision {
		return nil
	}
	earlier, wasShown := review.Earlier[draft.Key()]
	changes := diff.Changes(earlier, draft.After)
	switch {
	case known == "":
		return &unreadChange{What: "is new.", Lines: draft.Lines}
	case !wasShown || earlier == nil || draft.After == nil:
		return &unreadChange{What: "was changed. It now does this:", Lines: draft.Lines}
	case len(changes) == 0:
		return &unreadChange{What: "would now replace another published version. It now does this:", Lines: draft.Lines}
	}
	return &unreadChange{What: "was changed after you saw it:", Lines: changesSince(review.Snapshot, draft.Key(), earlier), Changes: changes}
}
