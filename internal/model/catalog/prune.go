package catalog

import (
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// LeftOut is an item that Prune dropped.
type LeftOut struct {
	metadata.Key
	Reasons problem.List
}

// Prune tries items on the catalog, and drops those that have errors. It repeats that until none has, since dropping one
// item can break another.
func (c *Catalog) Prune(items []Item) (kept []Item, left []LeftOut) {
	pending := make(map[metadata.Key]bool, len(items))
	for _, item := range items {
		pending[item.Key] = true
	}
	dropped := map[metadata.Key]bool{}
	for trial, suspects := c.With(items...), Keys(items); len(suspects) > 0; {
		var reverted []Item
		for _, key := range suspects {
			entry := trial.Get(key)
			if !pending[key] || len(entry.Errors) == 0 {
				continue
			}
			reasons := entry.Errors
			if i := slices.IndexFunc(entry.Uses, func(used metadata.Key) bool { return dropped[used] }); i >= 0 {
				reasons = problem.List{problem.New(problem.Unsupported, "", "it needs the %s %s, which is left out", entry.Uses[i].Type, entry.Uses[i].Name)}
			}
			before, _ := c.Item(key)
			before.Key = key
			left, reverted = append(left, LeftOut{key, reasons}), append(reverted, before)
		}
		for _, item := range reverted {
			pending[item.Key], dropped[item.Key] = false, true
		}
		trial = trial.With(reverted...)
		suspects = trial.DependentsOf(Keys(reverted))
	}
	return slices.DeleteFunc(slices.Clone(items), func(item Item) bool { return dropped[item.Key] }), left
}
