package release

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/authoring/draft"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow/trial"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/diff"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/plain"
	"github.com/draftgate/draftgate/internal/model/risk"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/store"
)

// Review is the pending drafts as one change set.
type Review struct {
	Drafts []*DraftReview
	// Errors are all that would block publishing every draft, each naming its item.
	Errors problem.List
	// Tests are the stored flow tests that the drafts touch. They run only if no item has errors.
	Tests []trial.TestResult
	// Snapshot is the metadata that was reviewed.
	Snapshot *catalogs.Snapshot
}

// DraftReview is what a person needs to judge one draft.
type DraftReview struct {
	draft.Info
	Before  jsontext.Value `json:"before,omitzero"`
	After   jsontext.Value `json:"after,omitzero"`
	Changes []diff.Change  `json:"changes"`
	plain.Description
	// Risks include the effects on stored records and waiting runs, with counts.
	Risks []risk.Risk `json:"risks"`
	// Conversions show stored values before and after, for the fields that the draft converts or fills.
	Conversions []*records.ConversionReview `json:"conversions,omitzero"`
	// Errors are the draft's own, those of stored records, and those of the items that it breaks.
	Errors   []string `json:"errors"`
	Warnings []string `json:"warnings"`
	// Needs are the other drafts that must be published with this one. Indirect needs are not listed.
	Needs    []authoring.ItemRef `json:"needs"`
	Comments []draft.Comment     `json:"comments"`
	// Barred is set if the four-eyes rule keeps the caller from publishing the draft.
	Barred bool `json:"barred,omitzero"`
}

// Pending holds the pending drafts, from which a caller chooses some to review.
type Pending struct {
	Keys     []metadata.Key
	Snapshot *catalogs.Snapshot
}

// Needs returns the other drafts that must be published with this one. AddNeeded also follows indirect needs.
func (p Pending) Needs(key metadata.Key) []authoring.ItemRef {
	return needs(p.Snapshot, p.Snapshot.Draft(key))
}

// ReviewPart judges the chosen drafts as publishing them would, as if there were no others. It takes time linear in
// their number.
func (s *Service) ReviewPart(ctx context.Context, p *auth.Principal, choose func(Pending) []metadata.Key) (*Review, error) {
	return authoring.ReadAs(ctx, s.base, p, func(tx store.Reader, snap *catalogs.Snapshot) (*Review, error) {
		t := allDrafts(snap)
		t.keys = choose(Pending{t.keys, snap})
		if len(t.keys) < snap.DraftCount() {
			t.next = snap.LiveWith(t.keys)
		}
		v, err := s.judge(ctx, tx, p, t)
		if err != nil {
			return nil, err
		}
		drafts, err := s.reviewDrafts(tx, p, snap, t, v)
		return &Review{Drafts: drafts, Errors: v.errors, Tests: v.tests, Snapshot: snap}, err
	})
}

// ReviewDraft judges one draft as if all drafts were published. Unlike ReviewPart it does not try seeds, since a seed
// may depend on the other drafts.
func (s *Service) ReviewDraft(ctx context.Context, p *auth.Principal, in authoring.ItemRef) (*DraftReview, error) {
	return authoring.ReadAs(ctx, s.base, p, func(tx store.Reader, snap *catalogs.Snapshot) (*DraftReview, error) {
		if snap.Draft(in.Key()) == nil {
			return nil, s.drafts.NoDraft(snap, in.Key())
		}
		t := transition{live: snap.Live, next: snap.DraftView(), keys: []metadata.Key{in.Key()}}
		v, err := s.judgeItems(ctx, tx, p, t)
		if err != nil {
			return nil, err
		}
		drafts, err := s.reviewDrafts(tx, p, snap, t, v)
		if err != nil {
			return nil, err
		}
		return drafts[0], nil
	})
}

func (s *Service) reviewDrafts(tx store.Reader, p *auth.Principal, snap *catalogs.Snapshot, t transition, v *verdict) ([]*DraftReview, error) {
	threads, err := draft.Threads(tx, snap)
	if err != nil {
		return nil, err
	}
	errs, notes, unready := byItem(v.errors), byItem(v.notes), byItem(v.unready)
	whole := t
	if t.next == snap.DraftView() { // one draft is judged among the others
		whole = allDrafts(snap)
	}
	ofRuns, err := whole.runRisks(tx)
	if err != nil {
		return nil, err
	}
	beyond, err := t.beyondRights(tx, p)
	if err != nil {
		return nil, err
	}
	reviews := make([]*DraftReview, len(t.keys))
	for i, key := range t.keys {
		pending := snap.Draft(key)
		live, _ := snap.Live.Item(key)
		r := &DraftReview{
			Info: draft.InfoOf(snap, pending), Before: live.Raw, After: pending.Raw,
			Warnings: append(unready[key].In("", ""), draft.Warnings(snap, key)...).Strings(), Needs: needs(snap, pending), Barred: s.barred(pending.Authors, p),
		}
		r.Comments = threads[key].At(r.Revision)
		r.Description, r.Changes = catalog.Describe(t.live, t.next, key)
		r.Risks = slices.Concat(t.risks(key), beyond[key], recordRisks(notes[key]), ofRuns[key])
		for _, conversion := range v.conversions {
			if authoring.ObjectKey(conversion.Object) == key {
				r.Conversions = append(r.Conversions, conversion)
			}
		}
		r.Errors = blocking(t.next, errs, key).Strings()
		reviews[i] = r
	}
	return reviews, nil
}

// blocking returns the errors of a draft, and of the items that use it.
func blocking(view *catalog.Catalog, errs map[metadata.Key]problem.List, key metadata.Key) problem.List {
	if len(errs) == 0 {
		return nil
	}
	found := errs[key].In("", "")
	for dependent := range view.Dependents(key) {
		// A violation in another object's stored records is not this draft's fault.
		if len(errs[dependent]) > 0 && (dependent.Type != metadata.TypeObject || len(view.Get(dependent).Errors) > 0) {
			found = append(found, errs[dependent]...)
		}
	}
	return found
}

func recordRisks(notes problem.List) (risks []risk.Risk) {
	for _, note := range notes {
		risks = append(risks, risk.From(risk.RecordsAffected, note))
	}
	return risks
}

func byItem(problems problem.List) map[metadata.Key]problem.List {
	grouped := map[metadata.Key]problem.List{}
	for _, p := range problems {
		grouped[authoring.ItemOf(p)] = append(grouped[authoring.ItemOf(p)], p)
	}
	return grouped
}

// needs tries a draft alone on the live catalog. If it has errors there, it needs
// the drafts that it uses; if it breaks a live item, it needs that item's draft.
func needs(snap *catalogs.Snapshot, draft *catalogs.Draft) (needed []authoring.ItemRef) {
	if !touchesDrafts(snap, draft.Key) {
		return nil
	}
	alone := snap.Live.With(draft.Item)
	if entry := alone.Get(draft.Key); entry != nil && len(entry.Errors) > 0 {
		for _, used := range snap.DraftView().Get(draft.Key).Uses {
			if snap.Draft(used) != nil {
				needed = append(needed, authoring.Ref(used))
			}
		}
	}
	for key := range alone.Dependents(draft.Key) {
		if snap.Draft(key) != nil && len(alone.Get(key).Errors) > 0 && !slices.Contains(needed, authoring.Ref(key)) {
			needed = append(needed, authoring.Ref(key))
		}
	}
	return needed
}

// touchesDrafts reports whether the item's draft uses another drafted item, or a drafted item's live version uses this
// one.
func touchesDrafts(snap *catalogs.Snapshot, key metadata.Key) bool {
	drafted := func(other metadata.Key) bool { return other != key && snap.Draft(other) != nil }
	for dependent := range snap.Live.Dependents(key) {
		if drafted(dependent) {
			return true
		}
	}
	item, _ := snap.DraftView().Item(key)
	return slices.ContainsFunc(item.Uses, drafted)
}
