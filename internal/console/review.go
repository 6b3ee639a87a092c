package console

import (
	"cmp"
	"fmt"
	"html/template"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/access"
	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/catalogstore"
	"github.com/draftgate/draftgate/internal/console/page"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/metadata"
)

const (
	reviewPath = "/console/review"
	// maxReviewed keeps the page's form within what the server parses. Drafts that these need are added.
	maxReviewed = 1000
	// maxPreviewed is how many drafts are drawn on real records. The others link to their previews.
	maxPreviewed = 6
	// summaryLines is how many sentences a draft gets in the summary.
	summaryLines = 3
)

// reviewView is the review page. It is one form, so that whatever a person does
// on it, the server learns which revisions they had seen and keeps what they typed.
type reviewView struct {
	page.Form
	Notice string
	// Seen names every draft on the page with its revision, and RisksSeen every risk.
	Seen, RisksSeen string
	// Elsewhere counts the drafts that are not on this page.
	Elsewhere int
	// Unbuilt is set while nothing is published.
	Unbuilt bool
	Focused bool

	Groups []*authorGroup
	Cards  []*draftCard
	Risks  []riskGroup
	// Unseen are the risks for which a publish was held back.
	Unseen []riskGroup
	Errors []string
	Tests  []flow.TestResult
	Failed int
	Stale  []staleDraft

	CanPublish bool
	Chosen     int
}

// authorGroup is the drafts that the same people and clients wrote.
type authorGroup struct {
	Authors []writer
	Cards   []*draftCard
}

// draftCard is one draft on the review page.
type draftCard struct {
	*authoring.DraftReview
	// ID is the card's anchor, and names its inputs.
	ID string
	// Token names the draft with its revision.
	Token    string
	NeedsIDs string
	Chosen   bool
	// Barrier says why the reader cannot publish the draft, if their role could publish others.
	Barrier string
	Summary []string
	Comment string
	Detail  itemDetail
	Tests   []flow.TestResult
	Trial   *trial
	// OnRecords is a view, dashboard or report as it would look.
	OnRecords template.HTML
}

func (c *Console) reviewPage(r *page.Request) error { return c.renderReview(r, &reviewForm{}) }

// renderReview shows all drafts, or the one in the address with its tests and those that it needs.
func (c *Console) renderReview(r *page.Request, form *reviewForm) error {
	focus := itemKey(r)
	review, err := c.app.Authoring.ReviewPart(r.Context(), r.Principal, func(all authoring.Pending) []metadata.Key { return draftsToShow(all, focus) })
	if err != nil {
		return err
	}
	view := &reviewView{Form: form.Form, Notice: form.notice, Focused: focus.Name != "", CanPublish: r.Principal.User.Role.AtLeast(access.Publisher)}
	if view.Focused && review.Snapshot.Draft(focus) == nil {
		return r.Redirect(reviewPath, cmp.Or(form.notice, "That draft is no longer pending: it was published or discarded."))
	}
	view.Elsewhere, view.Unbuilt = review.Snapshot.DraftCount()-len(review.Drafts), review.Snapshot.Live.Len() == 0
	view.Errors, view.Tests = review.Errors.Strings(), review.Tests
	if view.Groups, err = groupByAuthors(newCards(r.Principal, review, form), c.directory(r)); err != nil {
		return err
	}
	view.summarize(form.unseen)
	c.tryFlows(r, form, review.Snapshot, view.Cards)
	if err := c.preview(r, view.Cards); err != nil {
		return err
	}
	view.Stale = c.staleDrafts(review.Snapshot, form.seen, view.Cards)
	c.shown.remember(review.Drafts)
	return pages.Render(r, page.Page{Template: "review", Title: "Review", Section: reviewPath, Data: view})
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

func groupByAuthors(cards []*draftCard, users directory) (groups []*authorGroup, err error) {
	known := map[string]*authorGroup{}
	for _, card := range cards {
		authors, err := users.Writers(card.Authors)
		if err != nil {
			return nil, err
		}
		who := fmt.Sprintf("%q", authors)
		if known[who] == nil {
			known[who] = &authorGroup{Authors: authors}
			groups = append(groups, known[who])
		}
		known[who].Cards = append(known[who].Cards, card)
	}
	return groups, nil
}

func (c *Console) preview(r *page.Request, cards []*draftCard) (err error) {
	previewed := 0
	for _, card := range cards {
		if card.OnRecords, err = c.published.Preview(r, card.Key(), previewed < maxPreviewed); err != nil {
			return err
		}
		if card.OnRecords != "" {
			previewed++
		}
	}
	return nil
}

// draftsToShow picks the page's drafts, in the order in which an app is built.
func draftsToShow(pending authoring.Pending, focus metadata.Key) []metadata.Key {
	all := pending.Keys
	rank := func(key metadata.Key) int {
		if key == focus {
			return -1
		}
		return slices.Index(metadata.Types, key.Type)
	}
	slices.SortStableFunc(all, func(a, b metadata.Key) int { return cmp.Compare(rank(a), rank(b)) })
	if focus.Name == "" && len(all) <= maxReviewed {
		return all
	}
	shown := map[metadata.Key]bool{}
	for _, key := range all[:min(len(all), maxReviewed)] {
		shown[key] = focus.Name == "" || key == focus
	}
	for _, key := range all {
		if test, ok := pending.Snapshot.DraftView().Definition(key).(*metadata.FlowTest); ok && focus == (metadata.Key{Type: metadata.TypeFlow, Name: test.Flow}) {
			shown[key] = true
		}
	}
	addNeeded(shown, pending.Needs)
	return slices.DeleteFunc(all, func(key metadata.Key) bool { return !shown[key] })
}

// addNeeded adds to a set of drafts all that they need.
func addNeeded(set map[metadata.Key]bool, needs func(metadata.Key) []authoring.ItemRef) {
	var queue []authoring.ItemRef
	for key, in := range set {
		if in {
			queue = append(queue, needs(key)...)
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		if key := queue[0].Key(); !set[key] {
			set[key], queue = true, append(queue, needs(key)...)
		}
	}
}

func newCard(reader *access.Principal, snapshot *catalogstore.Snapshot, draft *authoring.DraftReview) *draftCard {
	key := draft.Key()
	card := &draftCard{DraftReview: draft, ID: anchor(key), Token: key.String() + "@" + draft.Revision, Summary: draft.Lines}
	if len(draft.Lines) > summaryLines+1 {
		card.Summary = append(slices.Clone(draft.Lines[:summaryLines]), "And more, below.")
	}
	for _, needed := range draft.Needs {
		card.NeedsIDs += " " + anchor(needed.Key())
	}
	switch {
	case draft.Barred:
		card.Barrier = "needs another publisher"
	case draft.NeedsAdmin() && !reader.IsAdmin():
		card.Barrier = "needs an admin"
	}
	card.Detail = detailOf(snapshot.DraftView(), key)
	card.Detail.Tables = changedTables(snapshot.Live.Definition(key), snapshot.DraftView().Definition(key))
	return card
}

// summarize gathers what the top of the page says of all its cards.
func (v *reviewView) summarize(unseen []*draftCard) {
	for _, group := range v.Groups {
		v.Cards = append(v.Cards, group.Cards...)
	}
	for _, result := range v.Tests {
		if !result.Passed {
			v.Failed++
		}
	}
	var seen strings.Builder
	for _, card := range v.Cards {
		seen.WriteString(card.Token + " ")
		if card.Chosen {
			v.Chosen++
		}
	}
	v.Seen, v.RisksSeen = seen.String(), riskTokens(v.Cards)+riskTokens(unseen)
	v.Risks, v.Unseen = groupRisks(v.Cards...), groupRisks(unseen...)
}
