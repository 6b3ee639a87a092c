package authoring

import (
	"maps"
	"slices"

	"github.com/draftgate/draftgate/internal/catalog"
	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/problem"
)

// renameHints warns where a drafted object would lose sight of stored values by
// accident: a field replaced by another without renamedFrom, or a renamedFrom
// that names no published field.
func renameHints(live *catalog.Catalog, drafted catalog.Item) (hints problem.List) {
	def, _ := drafted.Definition().(*metadata.Object)
	if def == nil {
		return nil
	}
	published := live.Object(drafted.Name)
	if published == nil {
		return nil
	}
	kept := map[uint32]bool{}
	for key := range maps.Values(drafted.Layout.Keys) {
		kept[key] = true
	}
	var removed []string
	for name := range published.Def.Fields.All() {
		if !kept[published.Keys[name]] {
			removed = append(removed, name)
		}
	}
	for name, field := range def.Fields.All() {
		if drafted.Layout.Keys[name] <= published.LastKey {
			continue
		}
		at := problem.Path("fields").Key(name)
		if field.RenamedFrom != "" {
			hints.Add(problem.Invalid, at.Key("renamedFrom"), "no published field is called %s, so this one starts empty; give the name that it has in the published object: %s",
				problem.Quote(field.RenamedFrom), problem.Suggest(field.RenamedFrom, maps.Keys(published.Keys)))
			continue
		}
		alike := slices.DeleteFunc(slices.Clone(removed), func(old string) bool { return published.Def.Field(old).Type != field.Type })
		if len(alike) == 0 {
			continue
		}
		old := problem.Nearest(name, slices.Values(alike))
		if old == "" {
			old = alike[0]
		}
		hints.Add(problem.Invalid, at, `this field starts empty, and the values of the removed field %q will be hidden; if it is a rename, add "renamedFrom": %q to keep them`, old, old)
	}
	return hints
}
