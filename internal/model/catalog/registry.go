package catalog

import (
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/diff"
	"github.com/draftgate/draftgate/internal/model/emailtemplate"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/plain"
)

// registry says how each type in metadata.Types is decoded, checked and
// described. A check's look-ups are the item's references.
var registry = map[metadata.Type]kind{
	metadata.TypeManifest:      kindOf(checkOnly(compile.Manifest), plain.Manifest),
	metadata.TypeObject:        kindOf(compile.Object, plain.Object),
	metadata.TypeView:          kindOf(compile.View, plain.View),
	metadata.TypeDataset:       kindOf(compile.Dataset, plain.Dataset),
	metadata.TypeDashboard:     kindOf(compile.Dashboard, plain.Dashboard),
	metadata.TypeReport:        kindOf(compile.Report, plain.Report),
	metadata.TypeEmailTemplate: kindOf(checkOnly(emailtemplate.Check), plain.EmailTemplate),
	metadata.TypeFlow:          kindOf(flowplan.Compile, plain.Flow),
	metadata.TypeFlowTest:      kindOf(checkOnly(flowplan.CheckTest), plain.FlowTest),
	metadata.TypeAction:        kindOf(compile.Action, plain.Action),
	metadata.TypeApp:           kindOf(compile.App, plain.App),
	metadata.TypeCapability:    kindOf(checkOnly(compile.Capability), plain.Capability),
	metadata.TypePermission:    kindOf(compile.Permission, plain.Permission),
	metadata.TypePosition:      kindOf(checkOnly(compile.Position), plain.Position),
	metadata.TypeSharingRule:   kindOf(compile.SharingRule, plain.SharingRule),
	metadata.TypeSeed:          kindOf(compile.Seed, plain.Seed),
	metadata.TypeSkill:         kindOf(checkOnly(compile.Skill), plain.Skill),
}

type kind struct {
	decode   func(name string, raw []byte) (any, problem.List)
	check    func(c *compile.Context, definition any) (compiled any)
	describe func(before, after plain.Version, key metadata.Key) plain.Description
}

func kindOf[Definition, Compiled any](
	checkItem func(*compile.Context, *Definition) Compiled,
	describe func(plain.Versions[Definition]) plain.Description,
) kind {
	return kind{
		decode: func(name string, raw []byte) (any, problem.List) {
			definition, problems := compile.Decode[Definition](name, raw)
			if definition == nil {
				return nil, problems
			}
			return definition, problems
		},
		check: func(c *compile.Context, definition any) any { return checkItem(c, definition.(*Definition)) },
		describe: func(before, after plain.Version, key metadata.Key) plain.Description {
			return describe(plain.Versions[Definition]{
				Key: key, Before: definitionOf[Definition](before.Catalog, key), After: definitionOf[Definition](after.Catalog, key),
				RawBefore: before.Raw, RawAfter: after.Raw, Live: before.Catalog, Next: after.Catalog,
			})
		},
	}
}

// checkOnly adapts the check of a type that has no compiled form.
func checkOnly[Definition any](checkItem func(*compile.Context, *Definition)) func(*compile.Context, *Definition) any {
	return func(c *compile.Context, definition *Definition) any {
		checkItem(c, definition)
		return nil
	}
}

// Describe says what the change of an item from one catalog to another means, in
// words and risks, and lists its structural changes.
func Describe(before, after *Catalog, key metadata.Key) (plain.Description, []diff.Change) {
	was, _ := before.Item(key)
	is, _ := after.Item(key)
	return registry[key.Type].describe(plain.Version{Catalog: before, Raw: was.Raw}, plain.Version{Catalog: after, Raw: is.Raw}, key), diff.Changes(was.Raw, is.Raw)
}

// Label returns an item's label, or its name if it has none. The views and the seed of an object go by its label.
func (c *Catalog) Label(key metadata.Key) string {
	item, known := c.Item(key)
	if !known {
		return key.Name
	}
	label := item.Label()
	if label == key.Name && (key.Type == metadata.TypeView || key.Type == metadata.TypeSeed) {
		return c.Label(metadata.Key{Type: metadata.TypeObject, Name: key.Name})
	}
	return label
}
