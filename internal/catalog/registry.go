package catalog

import (
	"github.com/draftgate/draftgate/internal/check"
	"github.com/draftgate/draftgate/internal/diff"
	"github.com/draftgate/draftgate/internal/flowplan"
	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/problem"
)

// registry says how each type in metadata.Types is decoded, checked and
// described. A check's look-ups are the item's references.
var registry = map[metadata.Type]kind{
	metadata.TypeManifest:    kindOf(checkOnly(check.Manifest), diff.Manifest),
	metadata.TypeObject:      kindOf(check.Object, diff.Object),
	metadata.TypeView:        kindOf(check.View, diff.View),
	metadata.TypeDataset:     kindOf(check.Dataset, diff.Dataset),
	metadata.TypeDashboard:   kindOf(check.Dashboard, diff.Dashboard),
	metadata.TypeReport:      kindOf(check.Report, diff.Report),
	metadata.TypeFlow:        kindOf(flowplan.Compile, diff.Flow),
	metadata.TypeFlowTest:    kindOf(checkOnly(flowplan.CheckTest), diff.FlowTest),
	metadata.TypeAction:      kindOf(check.Action, diff.Action),
	metadata.TypeApp:         kindOf(check.App, diff.App),
	metadata.TypeCapability:  kindOf(checkOnly(check.Capability), diff.Capability),
	metadata.TypePermission:  kindOf(check.Permission, diff.Permission),
	metadata.TypePosition:    kindOf(checkOnly(check.Position), diff.Position),
	metadata.TypeSharingRule: kindOf(check.SharingRule, diff.SharingRule),
	metadata.TypeSeed:        kindOf(check.Seed, diff.Seed),
	metadata.TypeSkill:       kindOf(checkOnly(check.Skill), diff.Skill),
}

type kind struct {
	decode   func(name string, raw []byte) (any, problem.List)
	check    func(c *check.Context, definition any) (compiled any)
	describe func(before, after diff.Catalog, key metadata.Key, changes []diff.Change) diff.Description
}

func kindOf[Definition, Compiled any](
	checkItem func(*check.Context, *Definition) Compiled,
	describe func(diff.Versions[Definition]) diff.Description,
) kind {
	return kind{
		decode: func(name string, raw []byte) (any, problem.List) {
			definition, problems := check.Decode[Definition](name, raw)
			if definition == nil {
				return nil, problems
			}
			return definition, problems
		},
		check: func(c *check.Context, definition any) any { return checkItem(c, definition.(*Definition)) },
		describe: func(before, after diff.Catalog, key metadata.Key, changes []diff.Change) diff.Description {
			return describe(diff.Versions[Definition]{
				Name: key.Name, Before: definitionOf[Definition](before, key), After: definitionOf[Definition](after, key),
				Changes: changes, Live: before, Next: after,
			})
		},
	}
}

// checkOnly adapts the check of a type that has no compiled form.
func checkOnly[Definition any](checkItem func(*check.Context, *Definition)) func(*check.Context, *Definition) any {
	return func(c *check.Context, definition *Definition) any {
		checkItem(c, definition)
		return nil
	}
}

// Describe says what the change of an item from one catalog to another means, in
// words and risks, and lists its structural changes.
func Describe(before, after *Catalog, key metadata.Key) (diff.Description, []diff.Change) {
	was, _ := before.Item(key)
	is, _ := after.Item(key)
	changes := diff.Changes(was.Raw, is.Raw)
	return registry[key.Type].describe(before, after, key, changes), changes
}
