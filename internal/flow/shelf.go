package flow

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/draftgate/draftgate/internal/value"
	"github.com/draftgate/draftgate/store"
)

// A loop that makes a call for each item pauses once for each. So that a pause
// does not cost the length of the list, long lists are shelved: each is stored
// once, apart from the run's state, which holds a placeholder in its stead.
const (
	longList = 64
	// resultsPage is how many of a map's results are shelved together.
	resultsPage    = 4 * longList
	maxCachedBytes = 8 << 20
)

// shelf is the lists of one saved state.
type shelf struct {
	// A placeholder is Mark and a list's id. Mark is random, so no record's text can pass for one.
	Mark string `json:"mark"`
	// Sizes has the stored size of each list, by its id.
	Sizes map[string]int `json:"sizes"`
}

// listIdentity tells a list from every other, since a run never changes one in place.
type listIdentity struct {
	first  *any
	length int
}

func identify(list []any) listIdentity { return listIdentity{&list[0], len(list)} }

// shelvedList is where a list is stored.
type shelvedList struct {
	id   string
	size int
}

// pack returns v with placeholders for its long lists, and stores those that are new.
func (g *segment) pack(v any) value.JSON {
	return value.JSON{V: replaceIn(v, func(v any) any {
		list, _ := v.([]any)
		if len(list) < longList {
			return nil
		}
		at, known := g.shelved[identify(list)]
		if !known {
			raw := value.AppendJSON(nil, list)
			at = shelvedList{g.svc.ids.next(g.data.Now), len(raw)}
			g.tx().Put(shelves.Key(at.id), raw)
			g.noteShelved(list, at)
		}
		if g.shelf.Mark == "" {
			g.shelf = shelf{rand.Text(), map[string]int{}}
		}
		g.shelf.Sizes[at.id] = at.size
		return g.shelf.Mark + at.id
	})}
}

// unpack returns v with the lists for which its placeholders stand. It keeps the first error in err.
func (g *segment) unpack(from shelf, v value.JSON, err *error) any {
	if from.Mark == "" {
		return v.V
	}
	return replaceIn(v.V, func(v any) any {
		text, _ := v.(string)
		id, isPlaceholder := strings.CutPrefix(text, from.Mark)
		if !isPlaceholder {
			return nil
		}
		list, readErr := g.svc.lists.read(g.base, id)
		if *err = cmp.Or(*err, readErr); readErr == nil {
			g.noteShelved(list, shelvedList{id, from.Sizes[id]})
		}
		return list
	})
}

func (g *segment) noteShelved(list []any, at shelvedList) {
	if g.shelved == nil {
		g.shelved = map[listIdentity]shelvedList{}
	}
	g.shelved[identify(list)] = at
}

// replaceIn copies v, with each part for which replacement is not nil replaced.
func replaceIn(v any, replacement func(any) any) any {
	if other := replacement(v); other != nil {
		return other
	}
	return value.Convert(v, func(member any) any { return replaceIn(member, replacement) })
}

// clearShelf deletes the lists of old that are not among those kept.
func (s *Service) clearShelf(tx store.Writer, old, kept shelf) {
	for id := range old.Sizes {
		if _, isKept := kept.Sizes[id]; !isKept {
			tx.Delete(shelves.Key(id))
			s.lists.forget(id)
		}
	}
}

// listCache spares a run from decoding its lists at each resume. A stored list
// never changes, so no entry is stale.
type listCache struct {
	mu    sync.Mutex
	lists map[string]cachedList
	size  int
}

type cachedList struct {
	list []any
	size int
}

func (c *listCache) read(tx store.Reader, id string) ([]any, error) {
	c.mu.Lock()
	cached, found := c.lists[id]
	c.mu.Unlock()
	if found {
		return cached.list, nil
	}
	raw, err := tx.Get(shelves.Key(id))
	if err != nil {
		return nil, err
	}
	decoded, err := value.Decode(raw)
	if err != nil {
		return nil, fmt.Errorf("flow: cannot read the list %s of a waiting run: %w", id, err)
	}
	list, _ := decoded.([]any)
	list = slices.Clip(list) // appending must copy it
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lists == nil || c.size > maxCachedBytes {
		c.lists, c.size = map[string]cachedList{}, 0
	}
	c.size += len(raw) - c.lists[id].size
	c.lists[id] = cachedList{list, len(raw)}
	return list, nil
}

func (c *listCache) forget(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.size -= c.lists[id].size
	delete(c.lists, id)
}

func (c *listCache) clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lists, c.size = nil, 0
}
