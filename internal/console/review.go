package console

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/access"
	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/console/page"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/metadata"
)

const (
	reviewPath = "/console/review"
	// maxReviewed keeps the page's form within what the server parses. Drafts that these need are added.
	maxReviewed = 1000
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

func groupByAuthors(cards []*draftCard, users directory) (groups []*authorGroup, err error) {
	known := map[string]*authorGroup{}
	for _, card := range cards {
		authors, err := users.Writers(card.draft.Authors)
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

func (c *Console) preview(r *page.Request, cards []*draftCard) error {
	keys := make([]metadata.Key, len(cards))
	for i, card := range cards {
		keys[i] = card.draft.Key()
	}
	previews, err := c.published.Previews(r, keys)
	for _, card := range cards {
		card.OnRecords = previews[card.draft.Key()]
	}
	return err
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

// summarize gathers what the top of the page says of all its cards.
func (v *reviewView) summarize(unseen []authoring.ItemRisks) {
	for _, group := range v.Groups {
		v.Cards = append(v.Cards, group.Cards...)
	}
	for _, result := range v.Tests {
		if !result.Passed {
			v.Failed++
		}
	}
	var seen strings.Builder
	var risks []authoring.ItemRisks
	for _, card := range v.Cards {
		seen.WriteString(card.Token + " ")
		risks = append(risks, risksOf(card.draft))
		if card.Chosen {
			v.Chosen++
		}
	}
	v.Seen, v.RisksSeen = seen.String(), riskTokens(risks)+riskTokens(unseen)
	v.Risks, v.Unseen = groupRisks(risks...), groupRisks(unseen...)
}
