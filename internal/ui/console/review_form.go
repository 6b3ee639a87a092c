package console

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/draftgate/draftgate/internal/authoring/draft"
	"github.com/draftgate/draftgate/internal/authoring/release"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/wording"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/ui/page"
)

// reviewForm is the review page as a person sent it back.
type reviewForm struct {
	url.Values
	reviewer release.Reviewer
	// progress includes the form's own marks.
	progress *release.Progress
	// verb and argument are the first word and the rest of the pressed button's value.
	verb, argument string

	seen, ticked []release.PublishItem
	// reticked is set if the ticks have changed since the page last listed and judged the ticked drafts.
	reticked bool
}

// cardInputs are the texts that can be typed on a draft's card.
var cardInputs = append([]string{"comment"}, trialInputs...)

// parseToken reads a draft written as type/name@revision.
func parseToken(token string) (item release.PublishItem) {
	itemType, rest, _ := strings.Cut(token, "/")
	item.Type = metadata.Type(itemType)
	item.Name, item.Revision, _ = strings.Cut(rest, "@")
	return item
}

// parseTokens reads drafts with spaces between them, each once.
func parseTokens(tokens string) (items []release.PublishItem) {
	known := map[metadata.Key]bool{}
	for token := range strings.FieldsSeq(tokens) {
		if item := parseToken(token); !known[item.Key()] {
			known[item.Key()], items = true, append(items, item)
		}
	}
	return items
}

// parseRisks reads risks written as type/name@id, with spaces between them.
func parseRisks(tokens string) map[metadata.Key][]string {
	ids := map[metadata.Key][]string{}
	for token := range strings.FieldsSeq(tokens) {
		item := parseToken(token)
		ids[item.Key()] = append(ids[item.Key()], item.Revision)
	}
	return ids
}

// checked returns the drafts of the ticked boxes of one kind. Each box has a name of its
// own, kind.token, because a browser restores boxes of the same name by their position.
func (f *reviewForm) checked(kind string) (tokens []string) {
	for _, name := range slices.Sorted(maps.Keys(f.Values)) {
		if prefix, _, _ := strings.Cut(name, "."); prefix == kind {
			tokens = append(tokens, f.Values[name]...)
		}
	}
	return tokens
}

// without returns the drafts in some that others lacks.
func without(some, others []release.PublishItem) []release.PublishItem {
	present := map[release.PublishItem]bool{}
	for _, item := range others {
		present[item] = true
	}
	return slices.DeleteFunc(slices.Clone(some), func(item release.PublishItem) bool { return present[item] })
}

// markReview reads the form, and stores what the person ticked, acknowledged and typed in it.
func (c *Console) markReview(r *page.Request) (f *reviewForm, err error) {
	f = &reviewForm{Values: r.PostForm, seen: parseTokens(r.PostFormValue("seen"))}
	if f.reviewer, err = c.app.Releases.Reviewer(r.Human); err != nil {
		return nil, err
	}
	f.verb, f.argument, _ = strings.Cut(f.Get("do"), " ")
	read, judged := strings.Join(f.checked("read"), " "), parseTokens(f.Get("ticked"))
	f.ticked = parseTokens(strings.Join(f.checked("item"), " ") + " " + read)
	marks := release.Marks{
		Acknowledged: parseTokens(read + when(f.verb == "acknowledge", " "+f.argument)),
		Ticked:       without(f.ticked, judged), Unticked: without(judged, f.ticked),
	}
	if f.verb == "acknowledge-risks" {
		marks.Risks = parseRisks(f.argument)
	}
	f.reticked = len(marks.Ticked)+len(marks.Unticked) > 0
	f.addTyped(&marks)
	f.progress, err = f.reviewer.Mark(r.Context(), marks)
	return f, err
}

// addTyped adds the inputs that hold text, or that held some when the page was rendered.
func (f *reviewForm) addTyped(marks *release.Marks) {
	filled := map[string]bool{}
	for name := range strings.FieldsSeq(f.Get("filled")) {
		filled[name] = true
	}
	used := func(name string) bool { return f.Has(name) && (filled[name] || f.Get(name) != "") }
	if used("note") {
		marks.Note = new(f.Get("note"))
	}
	marks.Typed = map[metadata.Key]map[string]string{}
	for _, item := range f.seen {
		texts := map[string]string{}
		for _, input := range cardInputs {
			if name := input + "." + anchor(item.Key()); used(name) {
				texts[input] = typed(f.Get(name))
			}
		}
		if f.verb == "try" && parseToken(f.argument).Key() == item.Key() {
			texts[triedInput] = "yes"
		}
		if len(texts) > 0 {
			marks.Typed[item.Key()] = texts
		}
	}
}

// submitReview does what the pressed button says.
func (c *Console) submitReview(r *page.Request) error {
	f, err := c.markReview(r)
	if err != nil {
		return err
	}
	switch f.verb {
	case "publish":
		err = f.publish(r)
	case "discard-chosen":
		if f.reticked && len(f.ticked) > 0 {
			return r.Warn(r.URL.Path+"?discard", "Nothing is discarded yet. Read the names next to Discard, and confirm.")
		}
		err = f.discard(r, f.ticked)
	case "discard":
		err = f.discard(r, parseTokens(f.argument))
	case "restore":
		err = f.restore(r)
	case "comment", "request-changes":
		err = c.comment(r, f)
	default:
		return r.Redirect(r.URL.Path, "")
	}
	if err != nil {
		return c.renderReview(r, r.Refused(err))
	}
	return nil
}

var errNothingChosen = problem.Refuse(problem.Invalid, "", "no draft is ticked; tick at least one")

// nothingWas starts a refusal by saying what did not happen.
func nothingWas(r *page.Request, done string, err error) error {
	if auth.NeedsTouch(err) {
		return err
	}
	refusal := problem.Public(r.Context(), err)
	lead := problem.List{problem.New(refusal.Code, "", "nothing was %s.", done)}
	return &problem.Refusal{Code: refusal.Code, Problems: append(lead, refusal.Problems...)}
}

func (f *reviewForm) publish(r *page.Request) error {
	if len(f.ticked) == 0 {
		return errNothingChosen
	}
	published, err := f.reviewer.Publish(r.Context(), release.PublishInput{Items: f.ticked, Note: f.Get("note")})
	if err != nil {
		return nothingWas(r, "published", err)
	}
	if f.progress.Note != "" {
		f.clear(r, release.Marks{Note: new("")})
	}
	return r.Redirect(releasePath(published.Release), fmt.Sprintf("Published. Release %d is live.", published.Release))
}

// clear empties an input whose text has been used. It ignores errors, because leftover text is better than reporting a
// successful action as failed.
func (f *reviewForm) clear(r *page.Request, marks release.Marks) {
	_, _ = f.reviewer.Mark(r.Context(), marks)
}

func (f *reviewForm) discard(r *page.Request, items []release.PublishItem) error {
	if len(items) == 0 {
		return errNothingChosen
	}
	if _, err := f.reviewer.Discard(r.Context(), items); err != nil {
		return nothingWas(r, "discarded", err)
	}
	back := r.URL.Path
	if slices.ContainsFunc(items, func(item release.PublishItem) bool { return item.Key() == itemKey(r) }) {
		back = reviewPath
	}
	return r.Redirect(back+"?discarded#top", "Discarded "+wording.Count(len(items), "draft")+".")
}

func (f *reviewForm) restore(r *page.Request) error {
	number, _ := strconv.ParseUint(f.argument, 10, 64) // no discard has the number 0
	discard, err := f.reviewer.Restore(r.Context(), number)
	if err != nil {
		return nothingWas(r, "brought back", err)
	}
	return r.Redirect(reviewPath, "Brought back "+wording.Count(len(discard.Items), "draft")+".")
}

func (c *Console) comment(r *page.Request, f *reviewForm) error {
	item := parseToken(f.argument)
	_, err := c.app.Drafts.Comment(r.Context(), r.Human, draft.CommentInput{
		Item: item.ItemRef, Revision: item.Revision, Text: typed(f.Get("comment." + anchor(item.Key()))), RequestChanges: f.verb == "request-changes",
	})
	if err != nil {
		return err
	}
	f.clear(r, release.Marks{Typed: map[metadata.Key]map[string]string{item.Key(): {"comment": ""}}})
	return r.Redirect(r.URL.Path, "")
}
