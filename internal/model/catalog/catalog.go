// Package catalog holds an application's metadata as an immutable, compiled
// snapshot, and the registry of the types that it can contain.
package catalog

import (
	"iter"
	"sync"
	"time"

	"github.com/tidwall/btree"

	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/plain"
)

// Catalog is a set of items, each checked against the others. It never changes, and is safe for concurrent use. With
// derives a new catalog, which shares the entries that the change does not affect.
type Catalog struct {
	copying sync.Mutex // needed because copying a tree also writes to the original
	entries *btree.BTreeG[slot]
	edges   *btree.BTreeG[edge]
	zone    *time.Location
	// draftCode adds up the sizes of the drafts' compiled expressions.
	draftCode int
	memos
}

type slot struct {
	key   metadata.Key
	entry *Entry
}

// edge records that the check of one item (by) looked up another (on).
type edge struct{ on, by metadata.Key }

// trigger is a pseudo-type. The edges from a key of this type lead from an object to the flows that its records start.
const trigger metadata.Type = "trigger"

// keyLess is Key.Compare for the trees, which spend much of their time in it.
func keyLess(a, b metadata.Key) bool {
	if a.Type != b.Type {
		return a.Type < b.Type
	}
	return a.Name < b.Name
}

// Empty returns a catalog with no items.
func Empty() *Catalog {
	options := btree.Options{Degree: 8, NoLocks: true} // small nodes are cheap to copy
	return &Catalog{
		entries: btree.NewBTreeGOptions(func(a, b slot) bool { return keyLess(a.key, b.key) }, options),
		edges: btree.NewBTreeGOptions(func(a, b edge) bool {
			if a.on != b.on {
				return keyLess(a.on, b.on)
			}
			return keyLess(a.by, b.by)
		}, options),
	}
}

// Len is the number of items.
func (c *Catalog) Len() int { return c.entries.Len() }

// Item returns an item without checking it.
func (c *Catalog) Item(key metadata.Key) (Item, bool) {
	s, ok := c.entries.Get(slot{key: key})
	if !ok {
		return Item{}, false
	}
	return s.entry.Item, true
}

// Items yields the items after a key, by type and name, without checking them.
// The zero key starts from the first.
func (c *Catalog) Items(after metadata.Key) iter.Seq[Item] {
	return func(yield func(Item) bool) {
		c.entries.Ascend(slot{key: after}, func(s slot) bool { return s.key == after || yield(s.entry.Item) })
	}
}

// Names yields the names of a type's items, in order.
func (c *Catalog) Names(t metadata.Type) iter.Seq[string] {
	return func(yield func(string) bool) {
		c.entries.Ascend(slot{key: metadata.Key{Type: t}}, func(s slot) bool { return s.key.Type == t && yield(s.key.Name) })
	}
}

// Get returns an item with its compiled form and findings, or nil.
func (c *Catalog) Get(key metadata.Key) *Entry {
	s, ok := c.entries.Get(slot{key: key})
	if !ok {
		return nil
	}
	return c.checked(s.entry)
}

// All yields the entries of a type, by name.
func (c *Catalog) All(t metadata.Type) iter.Seq[*Entry] {
	return func(yield func(*Entry) bool) {
		c.entries.Ascend(slot{key: metadata.Key{Type: t}}, func(s slot) bool { return s.key.Type == t && yield(c.checked(s.entry)) })
	}
}

// Lookup returns an item's definition and compiled form as their own types, or
// nil for each that it lacks.
func Lookup[Definition, Compiled any](c *Catalog, t metadata.Type, name string) (*Definition, *Compiled) {
	entry := c.Get(metadata.Key{Type: t, Name: name})
	if entry == nil {
		return nil, nil
	}
	definition, _ := entry.Definition().(*Definition)
	compiled, _ := entry.Compiled.(*Compiled)
	return definition, compiled
}

// Object returns an object, or nil. The built-in sys_user is in no catalog.
func (c *Catalog) Object(name string) *Object {
	if entry := c.Get(metadata.Key{Type: metadata.TypeObject, Name: name}); entry != nil {
		return entry.object
	}
	return nil
}

// Flow returns a flow's plan, or nil if there is no such flow or it has errors.
func (c *Catalog) Flow(name string) *flowplan.Plan {
	entry := c.Get(metadata.Key{Type: metadata.TypeFlow, Name: name})
	if entry == nil || len(entry.Errors) > 0 {
		return nil
	}
	plan, _ := entry.Compiled.(*flowplan.Plan)
	return plan
}

// FlowsOn returns, by name, the plans of the flows whose trigger is a write to
// the object's records. The caller must not change the slice.
func (c *Catalog) FlowsOn(object string) []*flowplan.Plan {
	type flowsOn string
	return Memo(c, flowsOn(object), func() (plans []*flowplan.Plan) {
		for key := range c.Dependents(metadata.Key{Type: trigger, Name: object}) {
			if plan := c.Flow(key.Name); plan != nil {
				plans = append(plans, plan)
			}
		}
		return plans
	})
}

// Dependents yields, by type and name, the other items that refer to key,
// whether or not it exists.
func (c *Catalog) Dependents(key metadata.Key) iter.Seq[metadata.Key] {
	return func(yield func(metadata.Key) bool) {
		c.edges.Ascend(edge{on: key}, func(e edge) bool { return e.on == key && yield(e.by) })
	}
}

// Objects returns the catalog as the source of object definitions that the
// parsers of filters and expressions take. It includes sys_user.
func (c *Catalog) Objects() metadata.Objects { return objects{c} }

type objects struct{ c *Catalog }

func (o objects) Object(name string) *metadata.Object {
	if name == metadata.SysUserName {
		return metadata.SysUser
	}
	return definitionOf[metadata.Object](o.c, metadata.Key{Type: metadata.TypeObject, Name: name})
}

// Definition returns an item's decoded definition without checking it, or nil.
func (c *Catalog) Definition(key metadata.Key) any {
	definition, _ := resolver{c: c}.Definition(key)
	return definition
}

func definitionOf[T any](c plain.Catalog, key metadata.Key) *T {
	typed, _ := c.Definition(key).(*T)
	return typed
}
