package console

import (
	"html/template"
	"slices"

	"github.com/draftgate/draftgate/internal/access"
	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/catalogstore"
	"github.com/draftgate/draftgate/internal/diff"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/risk"
)

// summaryLines is how many sentences a draft gets in the summary.
const summaryLines = 3

// draftCard is one draft on the review page. It copies what the template reads
// of the draft, since a template is slow to find an embedded struct's fields.
type draftCard struct {
	draft *authoring.DraftReview

	Type             metadata.Type
	Name, Label      string
	Op               authoring.Op
	Lines            []string
	Errors, Warnings []string
	Changes          []diff.Change
	Comments         []authoring.Comment

	// ID is the card's anchor, and names its inputs.
	ID string
	// Token names the draft with its revision.
	Token    string
	NeedsIDs string
	Chosen   bool
	// Barrier says why the reader cannot publish the draft, if their role could publish others.
	Barrier string
	Summary []string
	Risks   []riskGroup
	// Comment is what the person has typed and not yet sent.
	Comment string
	Detail  itemDetail
	Tests   []flow.TestResult
	Trial   *trial
	// OnRecords is a view, dashboard or report as it would look.
	OnRecords template.HTML
}

// newCards returns a card for each draft, with what the person has ticked and typed.
func newCards(reader *access.Principal, review *authoring.Review, form *reviewForm) []*draftCard {
	chosen := form.selection(review.Drafts)
	tests := map[metadata.Key][]flow.TestResult{}
	for _, result := range review.Tests {
		tested := metadata.Key{Type: metadata.TypeFlow, Name: result.Flow}
		tests[tested] = append(tests[tested], result)
	}
	cards := make([]*draftCard, len(review.Drafts))
	for i, draft := range review.Drafts {
		card := newCard(reader, review.Snapshot, draft)
		card.Chosen, card.Comment, card.Tests = chosen[draft.Key()], form.Get("comment."+card.ID), tests[draft.Key()]
		cards[i] = card
	}
	return cards
}

func newCard(reader *access.Principal, snapshot *catalogstore.Snapshot, draft *authoring.DraftReview) *draftCard {
	key := draft.Key()
	card := &draftCard{
		draft: draft, Type: key.Type, Name: key.Name, Label: draft.Label, Op: draft.Op,
		Lines: draft.Lines, Errors: draft.Errors, Warnings: draft.Warnings, Changes: draft.Changes, Comments: draft.Comments,
		ID: anchor(key), Token: key.String() + "@" + draft.Revision, Summary: draft.Lines,
		Risks: groupRisks(risksOf(draft)), Detail: detailOf(snapshot.DraftView(), key),
	}
	card.Detail.Tables = changedTables(snapshot.Live.Definition(key), snapshot.DraftView().Definition(key))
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

// OpensDiff reports whether the diff is unfolded: for a change, and where it is short and the card has nothing better.
func (c *draftCard) OpensDiff() bool {
	const fewChanges, fewBytes = 10, 1000
	return c.Op == authoring.OpUpdate ||
		len(c.Detail.Tables) == 0 && c.Detail.Picture == "" && len(c.Changes) <= fewChanges && len(c.draft.After) <= fewBytes
}
