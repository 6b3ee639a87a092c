package catalog

import (
	"cmp"
	"iter"
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// checked checks an entry on its first use. Any catalog that holds the entry can do that, since all of them agree on the
// items that it uses.
func (c *Catalog) checked(e *Entry) *Entry {
	e.checked.Do(func() { c.check(e, nil) })
	return e
}

// check fills in the entry's compiled form and findings, and returns what it looked up. All checks of one change share
// advice. It is nil for a check on its own.
func (c *Catalog) check(e *Entry, advice map[string]string) (uses []metadata.Key) {
	definition, undecoded := e.decode()
	run := func(r resolver) (ctx *compile.Context, compiled any) {
		if ctx = compile.NewContext(r, e.Key, undecoded); definition != nil {
			compiled = registry[e.Type].check(ctx, cmp.Or(r.replaced[e.Key], definition))
			ctx.IdleKeys(e.Raw)
		}
		return ctx, compiled
	}
	ctx, compiled := run(resolver{c: c, advice: advice})
	e.Compiled, e.codeSize, uses = compiled, ctx.CodeSize, ctx.Uses()
	if len(ctx.Errors) > 0 {
		// Errors that only follow from a link to a missing object are left out, until that object appears.
		if opened, missing := c.withoutDanglingLinks(append(ctx.Uses(), e.Key)); missing != nil {
			if lenient, compiled := run(resolver{c, opened, advice}); len(lenient.Errors) < len(ctx.Errors) {
				ctx, e.Compiled = lenient, compiled
				uses = slices.Compact(slices.SortedFunc(slices.Values(append(uses, missing...)), metadata.Key.Compare))
			}
		}
	}
	if len(ctx.Errors)+len(ctx.Warnings) > 0 {
		namer := shape.NewNamer(e.Raw)
		e.Errors, e.Warnings = named(namer, ctx.Errors), named(namer, ctx.Warnings)
	}
	if def, ok := definition.(*metadata.Object); ok {
		e.object = &Object{Name: e.Name, Def: def, Compiled: e.Compiled.(*compile.CompiledObject), Layout: e.Layout, Entry: e}
	}
	return append(uses, triggerOf(e.Item)...)
}

// withoutDanglingLinks finds the objects among keys that have a field which points to a missing object. It returns each
// of them with such fields made harmless, and the keys of the missing objects.
func (c *Catalog) withoutDanglingLinks(keys []metadata.Key) (objects map[metadata.Key]any, missing []metadata.Key) {
	dangles := func(target string) bool {
		key := metadata.Key{Type: metadata.TypeObject, Name: target}
		if _, exists := c.Item(key); exists || target == metadata.SysUserName {
			return false
		}
		missing = append(missing, key)
		return true
	}
	objects = map[metadata.Key]any{}
	for _, key := range keys {
		if object := definitionOf[metadata.Object](c, key); object != nil {
			if opened := object.WithoutTargets(dangles); opened != object {
				objects[key] = opened
			}
		}
	}
	return objects, missing
}

// named rewrites the array indexes in paths as a patch would address the elements.
func named(namer *shape.Namer, problems problem.List) problem.List {
	problems = slices.Clone(problems)
	for i := range problems {
		problems[i].Path = namer.Name(problems[i].Path)
	}
	return problems
}

// resolver shows a catalog to the checks.
type resolver struct {
	c *Catalog
	// replaced holds definitions to show in place of the catalog's.
	replaced map[metadata.Key]any
	advice   map[string]string
}

func (r resolver) Advice(key string, compute func() string) string {
	if r.advice == nil {
		return compute()
	}
	if r.advice[key] == "" {
		r.advice[key] = compute()
	}
	return r.advice[key]
}

func (r resolver) Definition(key metadata.Key) (any, bool) {
	if definition, ok := r.replaced[key]; ok {
		return definition, true
	}
	item, ok := r.c.Item(key)
	if !ok {
		return nil, false
	}
	return item.Definition(), true
}

func (r resolver) Names(t metadata.Type) iter.Seq[string] { return r.c.Names(t) }

// FlowsOn serves the search for trigger loops. That search is bounded, so this returns no more flows than it will look
// at.
func (r resolver) FlowsOn(object string) (flows []*metadata.Flow) {
	const most = 64
	for key := range r.c.Dependents(metadata.Key{Type: trigger, Name: object}) {
		if len(flows) == most {
			break
		}
		flows = append(flows, definitionOf[metadata.Flow](r.c, key))
	}
	return flows
}

// Findings checks every item, and returns the problems with their items named.
func (c *Catalog) Findings() (errs, warnings problem.List) {
	for item := range c.Items(metadata.Key{}) {
		entry := c.Get(item.Key)
		errs = append(errs, entry.Errors.In(string(item.Type), item.Name)...)
		warnings = append(warnings, entry.Warnings.In(string(item.Type), item.Name)...)
	}
	return errs, warnings
}
