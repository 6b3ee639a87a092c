package authoring

import (
	"errors"
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

// About attributes problems to an item.
func About(key metadata.Key, problems problem.List) problem.List {
	return problems.In(string(key.Type), key.Name)
}

// ItemOf is the item that a problem is about.
func ItemOf(p problem.Problem) metadata.Key {
	return metadata.Key{Type: metadata.Type(p.Type), Name: p.Name}
}

// Finding is one problem with an item as a whole.
func Finding(code problem.Code, key metadata.Key, format string, args ...any) problem.List {
	return About(key, problem.List{problem.New(code, "", format, args...)})
}

// ProblemsOf returns the problems of a refusal. Any other error, and a missing
// scope, which the transport reports in its own way, is returned as it is.
func ProblemsOf(err error) (problem.List, error) {
	refusal, refused := errors.AsType[*problem.Refusal](err)
	if _, lacksScope := errors.AsType[*auth.ScopeError](err); !refused || lacksScope {
		return nil, err
	}
	return refusal.Problems, nil
}

// OwnErrors returns the errors of a changed item in the next catalog, with those of the fills that it would run.
func OwnErrors(live, next *catalog.Catalog, entry *catalog.Entry) problem.List {
	if entry.Type != metadata.TypeObject || len(entry.Errors) > 0 {
		return entry.Errors
	}
	_, errs := catalog.Conversions(live, next, entry.Name)
	return errs
}

// ErrorsOfChange returns the errors of the changed items in the next catalog, and of the items that they break.
func ErrorsOfChange(live, next *catalog.Catalog, changed []metadata.Key) (errs problem.List) {
	for _, key := range changed {
		if entry := next.Get(key); entry != nil {
			errs = append(errs, About(key, OwnErrors(live, next, entry))...)
		}
	}
	for _, key := range next.DependentsOf(changed) {
		errs = append(errs, About(key, newErrors(live, next, key))...)
	}
	return errs
}

// IsLoadedSeed reports whether an item is a published seed whose object still exists. It has done its work, so it
// need not fit what the object becomes later.
func IsLoadedSeed(c *catalog.Catalog, key metadata.Key) bool {
	if key.Type != metadata.TypeSeed {
		return false
	}
	seed, _ := c.Item(key)
	_, hasObject := c.Item(ObjectKey(key.Name))
	return seed.Version != 0 && hasObject
}

// newErrors returns the errors that an item has in the next catalog but not in the live one. An item that a stricter
// server version finds invalid thus blocks no other work.
func newErrors(live, next *catalog.Catalog, key metadata.Key) problem.List {
	errs := next.Get(key).Errors
	if len(errs) == 0 || IsLoadedSeed(next, key) {
		return nil
	}
	before := live.Get(key)
	if before == nil {
		return errs
	}
	return slices.DeleteFunc(slices.Clone(errs), func(p problem.Problem) bool { return slices.Contains(before.Errors, p) })
}
