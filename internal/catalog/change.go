package catalog

import (
	"bytes"
	"cmp"
	"iter"
	"slices"

	"github.com/draftgate/draftgate/internal/check"
	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/problem"
	"github.com/draftgate/draftgate/internal/shape"
)

// Build checks a whole set of items, which may refer to each other. Findings
// says what is wrong with them.
func Build(items ...Item) *Catalog { return Empty().With(items...) }

// Restore returns the catalog of items that were checked together before, and so
// have their Uses and Layout. Each is decoded and compiled when it is first needed.
func Restore(items []Item) *Catalog {
	c := Empty()
	for _, item := range items {
		c.entries.Set(slot{item.Key, &Entry{Item: item.Shared()}})
		c.link(item.Key, item.Uses)
	}
	return c
}

// With returns the catalog with items added, replaced or removed. It checks only
// those and the items that use them, so its cost does not grow with the catalog.
func (c *Catalog) With(items ...Item) *Catalog {
	if len(items) == 0 {
		return c
	}
	c.copying.Lock()
	next := &Catalog{entries: c.entries.Copy(), edges: c.edges.Copy()}
	c.copying.Unlock()

	var changed []metadata.Key
	for _, item := range items {
		if item.Type == metadata.TypeObject && item.Raw != nil && item.Layout == nil {
			item = item.Shared()
			item.Layout = c.NextLayout(item)
		}
		if next.put(item) {
			changed = append(changed, item.Key)
		}
	}
	for _, key := range slices.Concat(changed, next.DependentsOf(changed)) {
		if item, ok := next.Item(key); ok {
			entry := &Entry{Item: item}
			entry.checked.Do(func() { entry.Uses = next.check(entry) })
			next.entries.Set(slot{key, entry})
			if !slices.Equal(item.Uses, entry.Uses) {
				next.unlink(key, item.Uses)
				next.link(key, entry.Uses)
			}
		}
	}
	return next
}

// put adds, replaces or removes an item, and reports whether its definition changed.
func (c *Catalog) put(item Item) (changed bool) {
	old, existed := c.Item(item.Key)
	if existed && item.Raw != nil && bytes.Equal(old.Raw, item.Raw) {
		item.Uses, item.parsed = old.Uses, old.parsed
		c.entries.Set(slot{item.Key, &Entry{Item: item}})
		return false
	}
	c.unlink(item.Key, old.Uses)
	if item.Raw == nil {
		c.entries.Delete(slot{key: item.Key})
		return existed
	}
	item = item.Shared()
	item.Uses = triggerOf(item) // before any check, since checks ask which flows a write starts
	c.link(item.Key, item.Uses)
	c.entries.Set(slot{item.Key, &Entry{Item: item}})
	return true
}

func triggerOf(item Item) []metadata.Key {
	if flow, ok := item.Definition().(*metadata.Flow); ok {
		if object := flow.TriggerObject(); object != "" {
			return []metadata.Key{{Type: trigger, Name: object}}
		}
	}
	return nil
}

func (c *Catalog) link(by metadata.Key, uses []metadata.Key) {
	for _, on := range uses {
		c.edges.Set(edge{on, by})
	}
}

func (c *Catalog) unlink(by metadata.Key, uses []metadata.Key) {
	for _, on := range uses {
		c.edges.Delete(edge{on, by})
	}
}

// DependentsOf returns, by type and name, the items outside keys that refer to any of them.
func (c *Catalog) DependentsOf(keys []metadata.Key) (dependents []metadata.Key) {
	seen := make(map[metadata.Key]bool, len(keys))
	for _, key := range keys {
		seen[key] = true
	}
	for _, key := range keys {
		for dependent := range c.Dependents(key) {
			if !seen[dependent] {
				seen[dependent], dependents = true, append(dependents, dependent)
			}
		}
	}
	slices.SortFunc(dependents, metadata.Key.Compare)
	return dependents
}

// checked checks an entry on first use. Any catalog that holds the entry will
// do, since they agree on all that it uses.
func (c *Catalog) checked(e *Entry) *Entry {
	e.checked.Do(func() { c.check(e) })
	return e
}

// check fills in what checking the entry gives, and returns what it looked up.
func (c *Catalog) check(e *Entry) (uses []metadata.Key) {
	definition, undecoded := e.decode()
	run := func(r resolver) *check.Context {
		ctx := check.NewContext(r, e.Key, undecoded)
		if definition != nil {
			e.Compiled = registry[e.Type].check(ctx, cmp.Or(r.replaced[e.Key], definition))
		}
		return ctx
	}
	ctx := run(resolver{c: c})
	uses = ctx.Uses()
	if len(ctx.Errors) > 0 {
		if opened, missing := c.withoutDanglingLinks(append(slices.Clip(uses), e.Key)); missing != nil {
			ctx = run(resolver{c, opened})
			uses = slices.Compact(slices.SortedFunc(slices.Values(slices.Concat(uses, missing)), metadata.Key.Compare))
		}
	}
	if len(ctx.Errors)+len(ctx.Warnings) > 0 {
		namer := shape.NewNamer(e.Raw)
		e.Errors, e.Warnings = named(namer, ctx.Errors), named(namer, ctx.Warnings)
	}
	if def, ok := definition.(*metadata.Object); ok {
		e.object = &Object{Name: e.Name, Def: def, Compiled: e.Compiled.(*check.CompiledObject), Layout: e.Layout, Entry: e}
	}
	return append(uses, triggerOf(e.Item)...)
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

// FlowsOn serves the search for trigger loops, which is bounded, so it gives no
// more flows than that looks at.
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

// LeftOut is an item that Prune dropped.
type LeftOut struct {
	metadata.Key
	Reasons problem.List
}

// Prune tries items on the catalog. It drops each that has errors, and then each
// that has errors without those, until the rest have none.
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
