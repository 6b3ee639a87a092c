package console

import (
	"fmt"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/console/page"
	"github.com/draftgate/draftgate/internal/diff"
	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/problem"
)

// reviewForm is the review page as a person sent it back. It is zero when the page is first opened.
type reviewForm struct {
	page.Form
	seen, chosen []authoring.PublishItem
	// tried is the flow whose dry run was asked for.
	tried  metadata.Key
	notice string
	// unseen are the risks of publishing the chosen drafts that the page had not shown.
	unseen []authoring.ItemRisks
}

// parseTokens reads drafts written as type/name@revision.
func parseTokens(tokens []string) []authoring.PublishItem {
	items := make([]authoring.PublishItem, len(tokens))
	for i, token := range tokens {
		itemType, rest, _ := strings.Cut(token, "/")
		items[i].Type = metadata.Type(itemType)
		items[i].Name, items[i].Revision, _ = strings.Cut(rest, "@")
	}
	return items
}

// selection returns the drafts to tick: all at first, and afterwards those that
// the person chose and what they need.
func (f *reviewForm) selection(drafts []*authoring.DraftReview) map[metadata.Key]bool {
	chosen, needs := map[metadata.Key]bool{}, map[metadata.Key][]authoring.ItemRef{}
	for _, draft := range drafts {
		chosen[draft.Key()], needs[draft.Key()] = len(f.seen) == 0, draft.Needs
	}
	for _, item := range f.chosen {
		chosen[item.Key()] = true
	}
	addNeeded(chosen, func(key metadata.Key) []authoring.ItemRef { return needs[key] })
	return chosen
}

// submitReview does what the pressed button says: a verb, and for some the draft that it is about.
func (c *Console) submitReview(r *page.Request) error {
	form := &reviewForm{
		Form: page.Form{Values: r.PostForm},
		seen: parseTokens(strings.Fields(r.PostFormValue("seen"))), chosen: parseTokens(r.PostForm["item"]),
	}
	verb, token, _ := strings.Cut(r.PostFormValue("do"), " ")
	subject := parseTokens([]string{token})
	var err error
	switch verb {
	case "publish":
		var published *authoring.Published
		if published, err = c.publish(r, form); err == nil {
			return r.Redirect(releasePath(published.Release), fmt.Sprintf("Published. Release %d is live.", published.Release))
		}
	case "discard-chosen":
		err = c.discard(r, form, form.chosen)
	case "discard":
		err = c.discard(r, form, subject)
	case "comment", "request-changes":
		err = c.comment(r, form, subject[0], verb == "request-changes")
	case "try":
		form.tried = subject[0].Key()
	}
	if err != nil {
		form.Form = r.Refused(err)
	}
	return c.renderReview(r, form)
}

var errNothingChosen = problem.Refuse(problem.Invalid, "", "no draft is ticked; tick at least one")

func (c *Console) publish(r *page.Request, form *reviewForm) (*authoring.Published, error) {
	if len(form.chosen) == 0 {
		return nil, errNothingChosen
	}
	var err error
	if form.unseen, err = c.unseenRisks(r, form); err != nil {
		return nil, err
	}
	if len(form.unseen) > 0 {
		return nil, problem.Refuse(problem.Conflict, "", "nothing was published, because the ticked drafts have risks that the page did not show. Read them, then publish again.")
	}
	published, err := c.app.Authoring.Publish(r.Context(), r.Human, authoring.PublishInput{Items: form.chosen, Note: form.Get("note")})
	if err != nil {
		refusal := problem.Public(r.Context(), err)
		lead := problem.List{problem.New(refusal.Code, "", "nothing was published.")}
		return nil, &problem.Refusal{Code: refusal.Code, Problems: append(lead, refusal.Problems...)}
	}
	return published, nil
}

// discard drops drafts if all are as the person saw them.
func (c *Console) discard(r *page.Request, form *reviewForm, items []authoring.PublishItem) error {
	if len(items) == 0 {
		return errNothingChosen
	}
	snapshot, err := c.app.Authoring.Snapshot(r.Context(), r.Principal)
	if err != nil {
		return err
	}
	for _, item := range items {
		if snapshot.Revision(item.Key()) != item.Revision {
			return problem.Refuse(problem.Conflict, "", "nothing was discarded, because %s changed after you opened this page", problem.Quote(item.Key().String()))
		}
	}
	dropped := map[metadata.Key]bool{}
	for _, item := range items {
		if _, err = c.app.Authoring.Discard(r.Context(), r.Principal, authoring.RemoveInput{ItemRef: item.ItemRef, IfRevision: item.Revision}); err != nil {
			break
		}
		dropped[item.Key()] = true
		form.notice = "Discarded " + diff.Count(len(dropped), "draft") + "."
	}
	form.seen = slices.DeleteFunc(form.seen, func(item authoring.PublishItem) bool { return dropped[item.Key()] })
	return err
}

func (c *Console) comment(r *page.Request, form *reviewForm, item authoring.PublishItem, requestChanges bool) error {
	input := "comment." + anchor(item.Key())
	_, err := c.app.Authoring.Comment(r.Context(), r.Human, authoring.CommentInput{
		Item: item.ItemRef, Revision: item.Revision, Text: typed(form.Get(input)), RequestChanges: requestChanges,
	})
	if err == nil {
		form.Del(input)
	}
	return err
}
