package release

import (
	"context"
	"slices"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/authoring/draft"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow/trial"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/internal/platform/secrets"
	"github.com/draftgate/draftgate/store"
)

// readsAll reports whether p may read every record and field of an object.
func readsAll(p *auth.Principal, live *catalog.Catalog, object string) bool {
	return p.Scopes.Has(auth.DataRead) && (p.IsAdmin() || p.User.Rights(live).Object(object).ReadsAll())
}

// publishes reports whether p could learn what blocks a release by trying to publish it.
func publishes(p *auth.Principal) bool {
	return p.Kind == auth.KindHuman && p.User.Role.AtLeast(auth.Publisher)
}

const uncheckedAgainstRecords = "not checked against the stored records, since you may not read them all; publishing is refused if they conflict"

// effects are what a transition does to stored records: notes for the reviewer, and violations that block it.
type effects struct {
	notes, violations problem.List
	conversions       []*records.ConversionReview
}

// impact returns the transition's effects on stored records.
// They can reveal hidden values, because a draft can test for any value. So if p may not read every record of an
// object, nothing is counted: a person who may publish gets only the violations, and anyone else gets only a note that
// the change was not checked.
func (s *Service) impact(tx store.Reader, p *auth.Principal, t transition) (found effects, err error) {
	objects := t.storedObjects()
	if len(objects) == 0 {
		return found, nil
	}
	impacts, err := s.data.Impact(tx, p, t.live, t.next, objects)
	for _, impact := range impacts {
		counted := readsAll(p, t.live, impact.Object) && !impact.Unchecked
		found.conversions = append(found.conversions, impact.Conversions...)
		word := func(notes []records.Note) (worded problem.List) {
			for _, note := range notes {
				text := note.Uncounted
				if counted {
					text = note.Text
				}
				worded.Add(problem.Invalid, note.Path, "%s", text)
			}
			return worded.In(string(metadata.TypeObject), impact.Object)
		}
		switch {
		case counted:
			found.notes, found.violations = append(found.notes, word(impact.Notes)...), append(found.violations, word(impact.Violations)...)
		case publishes(p) && !impact.Unchecked:
			found.violations = append(found.violations, word(impact.Violations)...)
		case t.live.Object(impact.Object) != nil:
			for _, at := range impact.Constrained {
				found.notes = append(found.notes, word([]records.Note{{Path: at, Uncounted: problem.Termf("this change is %s", uncheckedAgainstRecords)}})...)
			}
		}
	}
	return found, err
}

// verdict says whether a transition could be published. Its problems name their items.
type verdict struct {
	errors, notes problem.List
	// unready are the warnings about what an admin has yet to set up for the flows: secrets, mail, and people in positions.
	unready     problem.List
	conversions []*records.ConversionReview
	tests       []trial.TestResult
}

// judge makes every check that publishing makes, except who may publish. It changes nothing.
func (s *Service) judge(ctx context.Context, tx store.Reader, p *auth.Principal, t transition) (*verdict, error) {
	v, err := s.judgeItems(ctx, tx, p, t)
	seeds := t.seeds()
	if err != nil || len(seeds) == 0 || len(v.errors) > 0 {
		return v, err
	}
	// Trying a seed can reveal records of any object, through its links, unique fields and rules.
	hidden := func(object string) bool { return !readsAll(p, t.live, object) }
	if publishes(p) || !slices.ContainsFunc(slices.Collect(t.live.Names(metadata.TypeObject)), hidden) {
		err = s.data.TrySeeds(tx, t.live, t.next, seeds, p)
	} else {
		err = s.data.TrySeedsAlone(tx, t.next, seeds, p)
		for _, name := range seeds {
			v.notes = append(v.notes, problem.Problem{Type: string(metadata.TypeSeed), Name: name, Code: problem.Invalid, Message: "the seed is " + uncheckedAgainstRecords})
		}
	}
	v.errors, err = authoring.ProblemsOf(err)
	return v, err
}

// judgeItems is judge without trying the seeds.
func (s *Service) judgeItems(ctx context.Context, tx store.Reader, p *auth.Principal, t transition) (*verdict, error) {
	found, err := s.impact(tx, p, t)
	if err != nil {
		return nil, err
	}
	v := &verdict{errors: t.errors(), notes: found.notes, conversions: found.conversions}
	if v.unready, err = t.vacantPositions(tx); err != nil {
		return nil, err
	}
	for _, key := range t.keys {
		if key.Type == metadata.TypeFlow {
			warnings, err := secrets.Warnings(tx, t.next.Flow(key.Name))
			if err != nil {
				return nil, err
			}
			v.unready = append(v.unready, authoring.About(key, append(warnings, s.flows.MailWarnings(t.next.Flow(key.Name))...))...)
		}
	}
	if len(v.errors) == 0 {
		v.tests, v.errors = t.runTests(ctx)
	}
	v.errors = append(v.errors, found.violations...)
	return v, nil
}

// Verification says whether all drafts would publish together.
type Verification struct {
	OK       bool     `json:"ok"`
	Drafts   int      `json:"drafts"`
	Errors   []string `json:"errors"`
	Warnings []string `json:"warnings"`
	// Conversions show stored values before and after, for the fields that the drafts convert or fill.
	Conversions []*records.ConversionReview `json:"conversions,omitzero"`
	// Tests are the stored flow tests that the drafts touch, failures first.
	Tests        []trial.TestResult `json:"tests"`
	TestsOmitted int                `json:"testsOmitted,omitzero"`
	ReviewURL    string             `json:"reviewUrl"`
}

// Verify checks all drafts as one release.
func (s *Service) Verify(ctx context.Context, p *auth.Principal, _ struct{}) (*Verification, error) {
	return authoring.ReadAs(ctx, s.base, p, func(tx store.Reader, snap *catalogs.Snapshot) (*Verification, error) {
		t := allDrafts(snap)
		v, err := s.judge(ctx, tx, p, t)
		if err != nil {
			return nil, err
		}
		failing, err := s.evidence.Warnings(ctx, tx, snap, p)
		if err != nil {
			return nil, err
		}
		warnings := slices.Concat(v.unready, failing, v.notes)
		for _, key := range t.keys {
			warnings = append(warnings, authoring.About(key, draft.Warnings(snap, key))...)
		}
		passed := slices.DeleteFunc(slices.Clone(v.tests), func(r trial.TestResult) bool { return !r.Passed })
		tests := append(slices.DeleteFunc(v.tests, func(r trial.TestResult) bool { return r.Passed }), passed...)
		shown := authoring.Fitting(tests, authoring.ListBudget, shape.EncodedSize)
		return &Verification{
			OK: len(v.errors) == 0, Drafts: len(t.keys), Errors: v.errors.Strings(), Warnings: authoring.Briefly(warnings),
			Conversions: authoring.Fitting(v.conversions, authoring.ListBudget, shape.EncodedSize),
			Tests:       shown, TestsOmitted: len(tests) - len(shown), ReviewURL: s.base.ReviewURL(),
		}, nil
	})
}
