package console

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/authoring/release"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/ui/page"
)

const (
	reviewPath = "/console/review"
	// maxReviewed limits the drafts on one page, so that its form stays small enough for the server to parse. The
	// drafts that they need are shown in addition.
	maxReviewed = 1000
)

// reviewView is the review page. It is one form, so that whatever a person does
// on it, the server keeps their ticks and what they typed.
type reviewView struct {
	Problems []itemProblem
	// Seen names every draft on the page with its revision. Filled names every input that holds text.
	Seen, Filled string
	// Focus is the draft in the address, if there is one.
	Focus string
	// Elsewhere counts the drafts that are not on this page.
	Elsewhere int
	// Unbuilt is set while nothing is published.
	Unbuilt bool
	// Confirming opens the question whether to discard the ticked drafts.
	Confirming bool
	// Discarded opens the list of what can be brought back.
	Discarded bool
	Note      string

	Groups []*authorGroup
	Cards  []*draftCard
	// Unread are the cards that wait to be acknowledged.
	Unread   []*draftCard
	Ticked   *tickedSet
	Discards []release.Discard

	CanPublish bool
}

// authorGroup is the drafts that the same people and clients wrote.
type authorGroup struct {
	Authors []writer
	Cards   []*draftCard
}

// reviewPage shows the drafts and begins a review. Back and reload must not begin one, or new drafts would count as
// seen. So it redirects a browser to an address marked "begun", which is what those then request.
func (c *Console) reviewPage(r *page.Request) error {
	const mark = "begun"
	if r.URL.Query().Has(mark) {
		return c.renderReview(r, page.Form{})
	}
	reviewer, err := c.app.Releases.Reviewer(r.Human)
	if err != nil {
		return err
	}
	pending, err := reviewer.Begin(r.Context(), func(all release.Pending) []metadata.Key { return draftsToShow(all, itemKey(r)) })
	if err != nil {
		return err
	}
	if pending && strings.Contains(r.Header.Get("Accept"), "text/html") {
		return r.Redirect(r.URL.EscapedPath()+"?"+mark+prefixed("&", r.URL.RawQuery), "")
	}
	return c.renderReview(r, page.Form{})
}

// renderReview shows all drafts, or the one in the address with its tests and those that it needs.
func (c *Console) renderReview(r *page.Request, refused page.Form) error {
	reviewer, err := c.app.Releases.Reviewer(r.Human)
	if err != nil {
		return err
	}
	focus := itemKey(r)
	review, err := reviewer.Open(r.Context(), func(all release.Pending) []metadata.Key { return draftsToShow(all, focus) })
	if err != nil {
		return err
	}
	snapshot := review.Snapshot
	if focus.Name != "" && snapshot.Draft(focus) == nil {
		return r.Redirect(reviewPath, "That draft is no longer pending: it was published or discarded.")
	}
	view := &reviewView{
		Problems: itemProblems(refused.Problems, snapshot.DraftView(), snapshot.Live), Focus: when(focus.Name != "", focus.String()),
		Elsewhere: snapshot.DraftCount() - len(review.Drafts), Unbuilt: snapshot.Live.Len() == 0,
		Confirming: r.URL.Query().Has("discard"), Discarded: r.URL.Query().Has("discarded"),
		Note: review.Progress.Note, CanPublish: r.Principal.User.Role.AtLeast(auth.Publisher),
	}
	if view.Ticked, err = c.judgeShown(r, review); err != nil {
		return err
	}
	if view.Groups, err = groupByAuthors(newCards(r.Principal, review, view.Ticked), c.directory(r)); err != nil {
		return err
	}
	view.gatherCards()
	c.tryFlows(r, snapshot, view.Cards)
	if err := c.preview(r, view.Cards); err != nil {
		return err
	}
	if view.Discards, err = reviewer.Discards(r.Context()); err != nil {
		return err
	}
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
func draftsToShow(pending release.Pending, focus metadata.Key) []metadata.Key {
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
	pending.AddNeeded(shown)
	return slices.DeleteFunc(all, func(key metadata.Key) bool { return !shown[key] })
}

// gatherCards fills in Cards, Unread, Seen and Filled from the groups.
func (v *reviewView) gatherCards() {
	var seen, filled strings.Builder
	filled.WriteString(when(v.Note != "", "note "))
	for _, group := range v.Groups {
		for _, card := range group.Cards {
			v.Cards = append(v.Cards, card)
			if seen.WriteString(card.Token + " "); card.Unread != nil {
				v.Unread = append(v.Unread, card)
			}
			for input := range card.Typed {
				filled.WriteString(input + "." + card.ID + " ")
			}
		}
	}
	v.Seen, v.Filled = seen.String(), filled.String()
}
