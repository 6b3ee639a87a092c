package release

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/store"
)

const (
	progressSpace store.Space = "dw" // user id -> Progress
	seenSpace     store.Space = "ds" // user id, type/name -> seenDraft
)

// Reviewer is one person at the review page. Their review begins when they are first shown drafts, and ends when they
// publish the last one or are shown that none is left. Nobody else can end it; otherwise an agent could replace the
// drafts without their being marked as changed.
type Reviewer struct {
	s *Service
	h auth.Human
	p *auth.Principal
}

// Reviewer returns the review of a person who may read drafts.
func (s *Service) Reviewer(h auth.Human) (Reviewer, error) {
	p, err := h.Require(auth.Author)
	return Reviewer{s, h, p}, err
}

// Progress is how far a person's review has come.
type Progress struct {
	// Drafts are by type/name.
	Drafts map[string]DraftProgress `json:"drafts"`
	// Note is the release note as typed so far.
	Note string `json:"note,omitzero"`
}

// DraftProgress is what a person has done about one draft.
type DraftProgress struct {
	// Revision is the draft's revision when the review began, or when the person last acknowledged it.
	Revision string `json:"revision,omitzero"`
	Unticked bool   `json:"unticked,omitzero"`
	// Risks holds the ids of the risks that the person knows of. It is nil until they are shown the draft.
	Risks []string `json:"risks,omitzero"`
	// Typed is what the person has typed and not sent, by the name of its input.
	Typed map[string]string `json:"typed,omitempty"`
}

// Of returns the progress on one draft, or the zero value if none is recorded.
func (p *Progress) Of(key metadata.Key) DraftProgress { return p.Drafts[key.String()] }

func (p *Progress) update(key metadata.Key, change func(*DraftProgress)) {
	draft := p.Of(key)
	change(&draft)
	p.Drafts[key.String()] = draft
}

// seenDraft is a draft as the person saw it. It is kept to show them what has changed since.
type seenDraft struct {
	Definition jsontext.Value `json:"definition,omitzero"`
}

func (r Reviewer) seenKey(item string) []byte { return seenSpace.Key(r.p.User.ID, item) }

// progress returns an empty Progress and false if no review has begun.
func (r Reviewer) progress(tx store.Reader) (progress *Progress, begun bool, err error) {
	if progress, err = store.GetJSON[Progress](tx, progressSpace.Key(r.p.User.ID)); progress == nil {
		return &Progress{Drafts: map[string]DraftProgress{}}, false, err
	}
	return progress, true, nil
}

// see records that the person knows a draft as it is in snap.
func (r Reviewer) see(tx store.Writer, progress *Progress, snap *catalogs.Snapshot, key metadata.Key) error {
	progress.update(key, func(d *DraftProgress) { d.Revision, d.Unticked = snap.Revision(key), false })
	return store.PutJSON(tx, r.seenKey(key.String()), seenDraft{snap.Draft(key).Raw})
}

// change applies fn to the person's progress, and forgets the drafts that have gone.
func (r Reviewer) change(ctx context.Context, fn func(store.Writer, *catalogs.Snapshot, *Progress) error) (*Progress, error) {
	return authoring.Write(ctx, r.s.base, func(tx store.Writer, snap *catalogs.Snapshot) (*Progress, error) {
		progress, _, err := r.progress(tx)
		if err != nil || snap.DraftCount() == 0 {
			return progress, err
		}
		if err := fn(tx, snap, progress); err != nil {
			return nil, err
		}
		gone := maps.Clone(progress.Drafts)
		for draft := range snap.Drafts() {
			delete(gone, draft.String())
		}
		for item := range gone {
			delete(progress.Drafts, item)
			tx.Delete(r.seenKey(item))
		}
		return progress, store.PutJSON(tx, progressSpace.Key(r.p.User.ID), progress)
	})
}

// endReview forgets what a user was shown, so that the next drafts begin a new review.
func endReview(tx store.Writer, userID string) error {
	progress, err := store.GetJSON[Progress](tx, progressSpace.Key(userID))
	if progress == nil {
		return err
	}
	for item := range progress.Drafts {
		tx.Delete(seenSpace.Key(userID, item))
	}
	tx.Delete(progressSpace.Key(userID))
	return nil
}

// OpenReview is a Review together with one person's progress.
type OpenReview struct {
	*Review
	Progress *Progress
	// Earlier holds the definition that the person saw, for each draft that has changed since. The value is empty if
	// they saw a deletion.
	Earlier map[metadata.Key]jsontext.Value
}

// Begin reports whether any drafts are pending and, if the person's review has not begun, begins it with them. Those
// drafts then need no acknowledgement, so call it only when the person expects a first look.
func (r Reviewer) Begin(ctx context.Context, choose func(Pending) []metadata.Key) (pending bool, err error) {
	begun := false
	snap, err := authoring.ReadAs(ctx, r.s.base, r.p, func(tx store.Reader, snap *catalogs.Snapshot) (_ *catalogs.Snapshot, err error) {
		_, begun, err = r.progress(tx)
		return snap, err
	})
	if err != nil || snap.DraftCount() == 0 {
		return false, err
	}
	if begun {
		return true, nil
	}
	var all []metadata.Key
	for draft := range snap.Drafts() {
		all = append(all, draft.Key)
	}
	shown := choose(Pending{slices.Clone(all), snap})
	return true, r.s.base.DB.Update(ctx, func(tx store.Writer) error {
		progress, begun, err := r.progress(tx)
		if err != nil || begun { // another tab may have come first
			return err
		}
		for _, key := range all {
			progress.Drafts[key.String()] = DraftProgress{Revision: snap.Revision(key)}
		}
		for _, key := range shown {
			if err := r.see(tx, progress, snap, key); err != nil {
				return err
			}
		}
		return store.PutJSON(tx, progressSpace.Key(r.p.User.ID), progress)
	})
}

// Open is ReviewPart with the person's progress. It acknowledges no draft, so without Begin all are new.
func (r Reviewer) Open(ctx context.Context, choose func(Pending) []metadata.Key) (*OpenReview, error) {
	review, err := r.s.ReviewPart(ctx, r.p, choose)
	if err != nil {
		return nil, err
	}
	open, begun, noted := &OpenReview{Review: review}, false, false
	load := func(tx store.Reader) (err error) {
		if open.Progress, begun, err = r.progress(tx); err == nil {
			noted = open.Progress.noteRisks(review.Drafts)
			open.Earlier, err = r.earlier(tx, open)
		}
		return err
	}
	pending := review.Snapshot.DraftCount() > 0
	if err := r.s.base.DB.View(ctx, load); err != nil || begun == pending && !noted {
		return open, err
	}
	return open, r.s.base.DB.Update(ctx, func(tx store.Writer) error {
		if !pending {
			return endReview(tx, r.p.User.ID)
		}
		if err := load(tx); err != nil { // another tab may have come first
			return err
		}
		return store.PutJSON(tx, progressSpace.Key(r.p.User.ID), open.Progress)
	})
}

func (r Reviewer) earlier(tx store.Reader, open *OpenReview) (map[metadata.Key]jsontext.Value, error) {
	earlier := map[metadata.Key]jsontext.Value{}
	for _, draft := range open.Drafts {
		if known := open.Progress.Of(draft.Key()).Revision; known == "" || known == draft.Revision {
			continue
		}
		seen, err := store.GetJSON[seenDraft](tx, r.seenKey(draft.Key().String()))
		if err != nil {
			return nil, err
		}
		if seen != nil {
			earlier[draft.Key()] = seen.Definition
		}
	}
	return earlier, nil
}

// Marks are what a person did on a review page. They hold only what was changed
// there, so that one tab does not undo the work of another.
type Marks struct {
	// Acknowledged are new or changed drafts that the person has read. One that has changed again stays unread.
	Acknowledged []PublishItem
	// Risks are the ids of new risks that the person has read, by draft.
	Risks map[metadata.Key][]string
	// Ticking a draft also ticks the drafts that it needs, but does not acknowledge them.
	Ticked, Unticked []PublishItem
	// Typed replaces texts of DraftProgress.Typed.
	Typed map[metadata.Key]map[string]string
	// Note is nil if the release note was left alone.
	Note *string
}

// storable makes typed text valid UTF-8 and caps its length, well above what any input of the page accepts.
func storable(text string) string {
	return problem.Shorten(strings.ToValidUTF8(text, "\uFFFD"), 64<<10)
}

// Mark stores a person's marks.
func (r Reviewer) Mark(ctx context.Context, marks Marks) (*Progress, error) {
	return r.change(ctx, func(tx store.Writer, snap *catalogs.Snapshot, progress *Progress) error {
		for _, item := range marks.Acknowledged {
			if item.IsPending(snap) {
				if err := r.see(tx, progress, snap, item.Key()); err != nil {
					return err
				}
			}
		}
		for key, ids := range marks.Risks {
			progress.update(key, func(d *DraftProgress) {
				d.Risks = slices.Compact(slices.Sorted(slices.Values(slices.Concat(d.Risks, ids))))
			})
		}
		ticked := map[metadata.Key]bool{}
		for _, item := range marks.Ticked {
			ticked[item.Key()] = item.IsPending(snap)
		}
		Pending{Snapshot: snap}.AddNeeded(ticked)
		unticked := map[metadata.Key]bool{}
		for _, item := range marks.Unticked {
			unticked[item.Key()] = true
		}
		for draft := range snap.Drafts() {
			if key := draft.Key; ticked[key] || unticked[key] || marks.Typed[key] != nil {
				progress.update(key, func(d *DraftProgress) {
					d.Unticked, d.Typed = (d.Unticked || unticked[key]) && !ticked[key], retyped(d.Typed, marks.Typed[key])
				})
			}
		}
		if marks.Note != nil {
			progress.Note = storable(*marks.Note)
		}
		return nil
	})
}

func retyped(texts, changes map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, texts)
	for input, text := range changes {
		if all[input] = storable(text); text == "" {
			delete(all, input)
		}
	}
	return all
}

// Publish is Service.Publish for drafts and risks that the person has acknowledged.
func (r Reviewer) Publish(ctx context.Context, in PublishInput) (*Published, error) {
	unread, err := authoring.Read(ctx, r.s.base, func(tx store.Reader, snap *catalogs.Snapshot) (unread problem.List, _ error) {
		progress, _, err := r.progress(tx)
		in.Shown = progress.Knows
		for _, item := range in.Items {
			// Service.Publish refuses a draft that is no longer at the given revision.
			if item.IsPending(snap) && progress.Of(item.Key()).Revision != item.Revision {
				unread = append(unread, authoring.Finding(problem.Conflict, item.Key(), "this draft is new or changed since you began reviewing; read and acknowledge it first")...)
			}
		}
		return unread, err
	})
	if err != nil {
		return nil, err
	}
	if len(unread) > 0 {
		return nil, unread.Err()
	}
	return r.s.Publish(ctx, r.h, in)
}

// IsPending reports whether the item has a draft at this revision.
func (i PublishItem) IsPending(snap *catalogs.Snapshot) bool {
	return snap.Draft(i.Key()) != nil && snap.Revision(i.Key()) == i.Revision
}

// AddNeeded adds to a set of drafts all that they need.
func (p Pending) AddNeeded(set map[metadata.Key]bool) {
	var queue []authoring.ItemRef
	for key, in := range set {
		if in {
			queue = append(queue, p.Needs(key)...)
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		if key := queue[0].Key(); !set[key] {
			set[key], queue = true, append(queue, p.Needs(key)...)
		}
	}
}
