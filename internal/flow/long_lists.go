package flow

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/draftgate/draftgate/store"
)

// heldLists are the long lists of one segment.
type heldLists struct {
	// stored are those that are in the store, and needed those that the state just saved needs.
	stored map[listIdentity]*storedList
	needed map[string]int
}

// load returns a stored list. The segment g owns the list until it calls putBack.
func (h *heldLists) load(g *segment, id string) ([]any, error) {
	for _, at := range h.stored {
		if at.id == id {
			return at.items, nil
		}
	}
	at := g.svc.lists.take(id)
	if at == nil {
		raw, err := g.meter.Writer.Get(longLists.Key(id)) // read unmetered, so that a cache miss does not change the work
		if err != nil {
			return nil, err
		}
		at = &storedList{id: id, size: len(raw)}
		if err := json.Unmarshal(raw, at); err != nil {
			return nil, fmt.Errorf("flow: cannot read the list %s of a waiting run: %w", id, err)
		}
		items, _ := at.unpack(at.Items, nil).([]any)
		at.items, at.Items.V = slices.Clip(items), nil // appending must copy it
	}
	at.lendTo(g)
	h.add(at.items, at)
	return at.items, nil
}

func (h *heldLists) add(list []any, at *storedList) {
	if h.stored == nil {
		h.stored = map[listIdentity]*storedList{}
	}
	h.stored[identify(list)] = at
}

// putBack caches the lists that the segment has read and the run still needs.
func (h *heldLists) putBack(cache *listCache) {
	for at := range maps.Values(h.stored) {
		if _, isKept := h.needed[at.id]; isKept && at.items != nil {
			at.lendTo(nil)
			cache.put(at)
		}
	}
}

// deleteLists deletes the lists of old that are not among those kept.
func (s *Service) deleteLists(tx store.Writer, old, kept map[string]int) {
	for id := range old {
		if _, isKept := kept[id]; !isKept {
			tx.Delete(longLists.Key(id))
			s.lists.take(id)
		}
	}
}

// listCache saves a run from decoding its lists each time it resumes. A stored list never changes, so
// entries cannot go stale. A segment removes a list while it uses it, because rows belong to one segment
// at a time.
type listCache struct {
	mu    sync.Mutex
	lists map[string]*storedList
	size  int
}

func (c *listCache) take(id string) *storedList {
	c.mu.Lock()
	defer c.mu.Unlock()
	list := c.lists[id]
	if list != nil {
		c.size -= list.size
		delete(c.lists, id)
	}
	return list
}

func (c *listCache) put(list *storedList) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lists == nil || c.size > maxCachedBytes {
		c.lists, c.size = map[string]*storedList{}, 0
	}
	if c.lists[list.id] == nil {
		c.lists[list.id], c.size = list, c.size+list.size
	}
}

func (c *listCache) clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lists, c.size = nil, 0
}
