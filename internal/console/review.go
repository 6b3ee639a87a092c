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
	"github.com/draftgate/draftgate/internal/diff"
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

type writer struct{ User, Kind, Client string }

func authorsOf(written []catalogstore.Author, users map[string]string) []writer {
	authors := make([]writer, len(written))
	for i, a := range written {
		authors[i] = writer{users[a.UserID], a.PrincipalKind, diff.Visible(a.Client)}
	}
	return authors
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

// itemDetail is what an item of one type or another shows above its JSON.
type itemDetail struct {
	Tables       []table
	Picture      template.HTML
	Preview      string
	Instructions string
}

func anchor(key metadata.Key) string { return string(key.Type) + "-" + key.Name }

func itemKey(r *page.Request) metadata.Key {
	return metadata.Key{Type: metadata.Type(r.PathValue("type")), Name: r.PathValue("name")}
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
	users, err := c.userNames(r)
	if err != nil {
		return err
	}
	drafts := review.Drafts
	view.Elsewhere, view.Unbuilt = review.Snapshot.DraftCount()-len(drafts), review.Snapshot.Live.Len() == 0
	view.Errors = review.Errors.Strings()
	chosen := form.selection(drafts)
	tests := map[string][]flow.TestResult{}
	for _, result := range review.Tests {
		tests[result.Flow] = append(tests[result.Flow], result)
		if view.Tests = append(view.Tests, result); !result.Passed {
			view.Failed++
		}
	}

	groups := map[string]*authorGroup{}
	for _, draft := range drafts {
		card := newCard(r.Principal, review.Snapshot, draft)
		card.Chosen, card.Comment = chosen[draft.Key()], form.Get("comment."+card.ID)
		if draft.Type == metadata.TypeFlow {
			card.Tests = tests[draft.Name]
		}
		authors := authorsOf(draft.Authors, users)
		who := fmt.Sprintf("%q", authors)
		if groups[who] == nil {
			groups[who] = &authorGroup{Authors: authors}
			view.Groups = append(view.Groups, groups[who])
		}
		groups[who].Cards = append(groups[who].Cards, card)
	}
	for _, group := range view.Groups {
		view.Cards = append(view.Cards, group.Cards...)
	}
	view.summarize(form.unseen)
	c.tryFlows(r, form, review.Snapshot, view.Cards)
	if err := c.preview(r, view.Cards); err != nil {
		return err
	}
	view.Stale = c.staleDrafts(review.Snapshot, form.seen, view.Cards)
	c.remember(drafts)
	return pages.Render(r, page.Page{Template: "review", Title: "Review", Section: reviewPath, Data: view})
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
