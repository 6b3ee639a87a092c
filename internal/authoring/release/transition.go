package release

import (
	"context"
	"slices"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/flow/trial"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
)

// transition is a step from the live catalog to another. Verifying, reviewing,
// publishing and rolling back all judge one.
type transition struct {
	live, next *catalog.Catalog
	keys       []metadata.Key // the items that differ
	isRollback bool
}

// allDrafts is the transition that publishing every draft would make.
func allDrafts(snap *catalogs.Snapshot) transition {
	t := transition{live: snap.Live, next: snap.DraftView()}
	for draft := range snap.Drafts() {
		t.keys = append(t.keys, draft.Key)
	}
	return t
}

// errors returns the errors of the changed items, and of those that they break.
func (t transition) errors() problem.List {
	errs := authoring.ErrorsOfChange(t.live, t.next, t.keys)
	if t.isRollback { // going back must not wait for tests to be mended
		errs = slices.DeleteFunc(errs, func(p problem.Problem) bool { return p.Type == string(metadata.TypeFlowTest) })
	}
	return errs
}

// names returns the changed items of a type.
func (t transition) names(of metadata.Type) (names []string) {
	for _, key := range t.keys {
		if key.Type == of {
			names = append(names, key.Name)
		}
	}
	return names
}

// storedObjects returns the changed objects that can have records. A new one has
// none, unless a rollback brings it back.
func (t transition) storedObjects() []string {
	return slices.DeleteFunc(t.names(metadata.TypeObject), func(name string) bool {
		_, published := t.live.Item(authoring.ObjectKey(name))
		return !published && !t.isRollback
	})
}

// seeds returns the seeds to insert: those that the transition adds or changes.
func (t transition) seeds() []string {
	if t.isRollback {
		return nil
	}
	return slices.DeleteFunc(t.names(metadata.TypeSeed), func(name string) bool {
		return t.next.Get(metadata.Key{Type: metadata.TypeSeed, Name: name}) == nil
	})
}

// runTests runs the stored flow tests that the transition touches.
func (t transition) runTests(ctx context.Context) (results []trial.TestResult, failures problem.List) {
	results = trial.RunTests(ctx, t.next, trial.TestsTouching(t.next, t.keys))
	for _, result := range results {
		for _, message := range result.Errors {
			failures = append(failures, problem.Problem{Type: string(metadata.TypeFlowTest), Name: result.Name, Code: problem.Invalid, Message: "the test fails: " + message})
		}
	}
	return results, failures
}
