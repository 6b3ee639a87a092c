package console

import (
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/authoring/release"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/risk"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/internal/ui/page"
)

// tickedSet holds the parts of the review page that depend on which drafts are ticked.
type tickedSet struct {
	ticks
	// Tokens names the ticked drafts with their revisions.
	Tokens string
	// State changes whenever any draft does.
	State string

	Drafts []itemName
	// Objected are the ticked drafts for which someone has requested changes.
	Objected []itemName
	// Unread are the drafts on the page that wait to be acknowledged.
	Unread []itemName
	// Arrived are the drafts added since the page was opened. Outdated are those changed or removed since.
	Arrived, Outdated []itemName

	Errors        []itemProblem
	Tests, Failed int
	Risks         []riskGroup
	// NewRisks are those that wait to be acknowledged, and NewRiskTokens names them.
	NewRisks      []riskGroup
	NewRiskTokens string
	// WithRecords is set if the checks cover the stored records.
	WithRecords bool
	// Evidence is the address at which to learn what the drafts would have done, or is empty.
	Evidence string
}

// ticks says which drafts of a page are ticked.
type ticks struct {
	ticked map[metadata.Key]bool
	// waitsFor maps each draft that is unticked only because it needs an unticked draft to that draft.
	waitsFor map[metadata.Key]metadata.Key
	unread   []metadata.Key
}

// ticksOf ticks each draft that the person knows and has not unticked, unless it needs one that is not ticked.
func ticksOf(keys []metadata.Key, snapshot *catalogs.Snapshot, progress *release.Progress, needs func(metadata.Key) []authoring.ItemRef) ticks {
	t := ticks{ticked: map[metadata.Key]bool{}, waitsFor: map[metadata.Key]metadata.Key{}}
	for _, key := range keys {
		if draft := progress.Of(key); draft.Revision != snapshot.Revision(key) {
			t.unread = append(t.unread, key)
		} else if !draft.Unticked {
			t.ticked[key] = true
		}
	}
	var missing []metadata.Key
	neededBy := map[metadata.Key][]metadata.Key{}
	for _, key := range keys {
		if !t.ticked[key] {
			continue
		}
		for _, item := range needs(key) {
			if neededBy[item.Key()] = append(neededBy[item.Key()], key); !t.ticked[item.Key()] {
				missing = append(missing, item.Key())
			}
		}
	}
	for ; len(missing) > 0; missing = missing[1:] {
		for _, key := range neededBy[missing[0]] {
			if t.ticked[key] {
				delete(t.ticked, key)
				t.waitsFor[key], missing = missing[0], append(missing, key)
			}
		}
	}
	return t
}

// among filters keys in place, keeping the ticked ones.
func (t ticks) among(keys []metadata.Key) []metadata.Key {
	return slices.DeleteFunc(keys, func(key metadata.Key) bool { return !t.ticked[key] })
}

// judgeShown judges the ticked drafts of a page that is being rendered.
func (c *Console) judgeShown(r *page.Request, shown *release.OpenReview) (*tickedSet, error) {
	keys, needs := make([]metadata.Key, len(shown.Drafts)), map[metadata.Key][]authoring.ItemRef{}
	for i, draft := range shown.Drafts {
		keys[i], needs[draft.Key()] = draft.Key(), draft.Needs
	}
	t := ticksOf(keys, shown.Snapshot, shown.Progress, func(key metadata.Key) []authoring.ItemRef { return needs[key] })
	judged := shown.Review
	if len(t.ticked) < len(keys) {
		var err error
		judged, err = c.app.Releases.ReviewPart(r.Context(), r.Principal, func(now release.Pending) []metadata.Key {
			return slices.DeleteFunc(t.among(keys), func(key metadata.Key) bool { return now.Snapshot.Draft(key) == nil })
		})
		if err != nil {
			return nil, err
		}
	}
	return newTickedSet(r, t, shown.Progress, shown.Snapshot, judged), nil
}

func newTickedSet(r *page.Request, t ticks, progress *release.Progress, shown *catalogs.Snapshot, judged *release.Review) *tickedSet {
	view, live := shown.DraftView(), shown.Live
	set := &tickedSet{
		ticks: t, State: stateOf(shown), Errors: itemProblems(judged.Errors, view, live), Tests: len(judged.Tests),
		WithRecords: r.Principal.User.Role.AtLeast(auth.Publisher),
	}
	for _, key := range t.unread {
		set.Unread = append(set.Unread, nameOf(key, view, live))
	}
	for _, result := range judged.Tests {
		if !result.Passed {
			set.Failed++
		}
	}
	var tokens, riskTokens strings.Builder
	var risks, newRisks []namedRisks
	for _, draft := range judged.Drafts {
		name := nameOf(draft.Key(), view, live)
		tokens.WriteString(tokenOf(shown, draft.Key()) + " ")
		set.Drafts, risks = append(set.Drafts, name), append(risks, namedRisks{name, draft.Risks})
		unknown := slices.DeleteFunc(slices.Clone(draft.Risks), func(r risk.Risk) bool { return progress.Knows(draft.Key(), r) })
		for _, r := range unknown {
			riskTokens.WriteString(" " + riskToken(draft.Key().String(), r))
		}
		newRisks = append(newRisks, namedRisks{name, unknown})
		if changesRequested(draft.Comments) {
			set.Objected = append(set.Objected, name)
		}
	}
	set.Evidence = evidenceURL(live, set.Drafts)
	set.Tokens, set.Risks = tokens.String(), groupRisks(risks...)
	set.NewRisks, set.NewRiskTokens = groupRisks(newRisks...), riskTokens.String()
	return set
}

// tokenOf names a draft with its revision, as type/name@revision.
func tokenOf(snapshot *catalogs.Snapshot, key metadata.Key) string {
	return key.String() + "@" + snapshot.Revision(key)
}

func stateOf(snapshot *catalogs.Snapshot) string {
	digest := sha256.New()
	for draft := range snapshot.Drafts() {
		_, _ = io.WriteString(digest, snapshot.Revision(draft.Key)) // a hash takes any write
	}
	return fmt.Sprintf("%x", digest.Sum(nil)[:12])
}

// reviewState answers the open page's question whether any draft has changed.
func (c *Console) reviewState(r *page.Request) error {
	snapshot, err := c.app.Drafts.Snapshot(r.Context(), r.Principal)
	if err == nil {
		r.W.Header().Set("Content-Type", "text/plain; charset=utf-8")
		_, _ = io.WriteString(r.W, stateOf(snapshot)) // nothing can be done for a browser that has gone
	}
	return err
}

// reviewTicks stores the ticks of an open page, and answers with the parts of it that depend on them.
func (c *Console) reviewTicks(r *page.Request) error {
	form, err := c.markReview(r)
	if err != nil {
		return err
	}
	var t ticks
	var arrived, outdated []metadata.Key
	judged, err := c.app.Releases.ReviewPart(r.Context(), r.Principal, func(now release.Pending) []metadata.Key {
		var current []metadata.Key
		onPage := map[metadata.Key]bool{}
		for _, item := range form.seen {
			if onPage[item.Key()] = true; item.IsPending(now.Snapshot) {
				current = append(current, item.Key())
			} else {
				outdated = append(outdated, item.Key())
			}
		}
		arrived = slices.DeleteFunc(draftsToShow(now, parseToken(form.Get("focus")).Key()), func(key metadata.Key) bool { return onPage[key] })
		t = ticksOf(current, now.Snapshot, form.progress, now.Needs)
		return t.among(current)
	})
	if err != nil {
		return err
	}
	set, view, live := newTickedSet(r, t, form.progress, judged.Snapshot, judged), judged.Snapshot.DraftView(), judged.Snapshot.Live
	for _, key := range arrived {
		set.Arrived = append(set.Arrived, nameOf(key, view, live))
	}
	for _, key := range outdated {
		set.Outdated = append(set.Outdated, nameOf(key, view, live))
	}
	html, err := pages.Fragment("review", "ticked-parts", set)
	if err == nil {
		r.W.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = io.WriteString(r.W, string(html)) // nothing can be done for a browser that has gone
	}
	return err
}
