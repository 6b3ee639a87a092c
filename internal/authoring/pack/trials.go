package pack

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow/trial"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

// AddTrials adds what only running can find: it runs the stored flow tests and,
// if there are no errors so far, inserts the seeds into an empty store.
func (r *Report) AddTrials(ctx context.Context, built *catalog.Catalog) error {
	if len(r.Errors) == 0 {
		if err := r.trySeeds(built); err != nil {
			return err
		}
	}
	r.Errors = append(r.Errors, failedTests(ctx, built)...)
	return nil
}

func (r *Report) trySeeds(built *catalog.Catalog) error {
	seeds := slices.Collect(built.Names(metadata.TypeSeed))
	if len(seeds) == 0 {
		return nil
	}
	publisher := &auth.Principal{User: &auth.User{ID: "publisher", Email: "admin@example.com", Role: auth.Admin}}
	err := records.New(nil, nil, time.Now, records.Config{}).TrySeeds(store.Empty, built, built, seeds, publisher)
	refusal, refused := errors.AsType[*problem.Refusal](err)
	if !refused {
		return err
	}
	// A link may be to a user or a record that only the deployment has.
	r.Errors = append(r.Errors, slices.DeleteFunc(refusal.Problems, func(p problem.Problem) bool {
		object := built.Objects().Object(p.Name)
		if object == nil {
			return false
		}
		field := object.Field(string(p.Path[strings.LastIndexByte(string(p.Path), '.')+1:]))
		return field != nil && field.Target() != ""
	})...)
	return nil
}

// failedTests runs the stored flow tests that can run, and returns how each fails.
func failedTests(ctx context.Context, built *catalog.Catalog) (failures problem.List) {
	var names []string
	for entry := range built.All(metadata.TypeFlowTest) {
		if isSound(built, entry, map[metadata.Key]bool{}) {
			names = append(names, entry.Name)
		}
	}
	for _, result := range trial.RunTests(ctx, built, names) {
		for _, failure := range result.Errors {
			path, message, located := strings.Cut(failure, ": ")
			if !located || strings.Contains(path, " ") {
				path, message = "", failure
			}
			failures = append(failures, problem.Problem{
				Type: string(metadata.TypeFlowTest), Name: result.Name, Path: problem.Path(path), Code: problem.Invalid, Message: message,
			})
		}
	}
	return failures
}

// isSound reports whether neither an item nor anything that it needs has errors.
func isSound(built *catalog.Catalog, entry *catalog.Entry, seen map[metadata.Key]bool) bool {
	if entry == nil || seen[entry.Key] {
		return true
	}
	seen[entry.Key] = true
	return len(entry.Errors) == 0 && !slices.ContainsFunc(entry.Uses, func(key metadata.Key) bool { return !isSound(built, built.Get(key), seen) })
}
