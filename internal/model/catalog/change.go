package catalog

import (
	"bytes"
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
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

// maxDraftCode bounds the memory that drafts take, since no person has reviewed them. It counts compiled names, values
// and operations, each of which takes about 80 bytes.
const maxDraftCode = 2_000_000

var tooMuchCode = problem.List{problem.New(problem.TooLarge, "",
	"the drafts' expressions together pass the limit of %d names, values and operations; shorten them, or publish or discard some drafts first", maxDraftCode)}

// With returns the catalog with items added, replaced or removed. It checks only
// those and the items that use them, so its cost does not grow with the catalog.
func (c *Catalog) With(items ...Item) *Catalog {
	if len(items) == 0 {
		return c
	}
	next := c.copy()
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
	advice, full := map[string]string{}, false
	for _, key := range slices.Concat(changed, next.DependentsOf(changed)) {
		if item, ok := next.Item(key); ok {
			entry := &Entry{Item: item}
			next.set(key, entry)
			entry.checked.Do(func() {
				isDraft := item.Version == 0
				if !isDraft || !full {
					entry.Uses = next.check(entry, advice)
				}
				if isDraft {
					if full = full || next.draftCode+entry.codeSize > maxDraftCode; full {
						entry.Compiled, entry.object, entry.Errors = nil, nil, tooMuchCode
					} else {
						entry.draftCode, next.draftCode = entry.codeSize, next.draftCode+entry.codeSize
					}
				}
			})
			if !slices.Equal(item.Uses, entry.Uses) {
				next.unlink(key, item.Uses)
				next.link(key, entry.Uses)
			}
		}
	}
	return next
}

// copy returns a catalog with the same items, and nothing that Memo has derived from them.
func (c *Catalog) copy() *Catalog {
	c.copying.Lock()
	defer c.copying.Unlock()
	return &Catalog{entries: c.entries.Copy(), edges: c.edges.Copy(), zone: c.zone, draftCode: c.draftCode}
}

// put adds, replaces or removes an item, and reports whether its definition changed.
func (c *Catalog) put(item Item) (changed bool) {
	old, existed := c.Item(item.Key)
	if existed && item.Raw != nil && bytes.Equal(old.Raw, item.Raw) {
		item.Uses, item.parsed = old.Uses, old.parsed
		c.set(item.Key, &Entry{Item: item})
		return false
	}
	c.unlink(item.Key, old.Uses)
	if item.Raw == nil {
		c.set(item.Key, nil)
		return existed
	}
	item = item.Shared()
	item.Uses = triggerOf(item) // before any check, since checks ask which flows a write starts
	c.link(item.Key, item.Uses)
	c.set(item.Key, &Entry{Item: item})
	return true
}

// set puts an unchecked entry in place of the one with its key, or with nil removes that.
func (c *Catalog) set(key metadata.Key, entry *Entry) {
	var old slot
	if entry == nil {
		old, _ = c.entries.Delete(slot{key: key})
	} else {
		old, _ = c.entries.Set(slot{key, entry})
	}
	if old.entry != nil {
		c.draftCode -= old.entry.draftCode
	}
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
