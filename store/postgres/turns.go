package postgres

import (
	"context"
	"slices"
	"sync"
)

// turns lets a node's writers that meet on a key go one after another. They wait here, without a connection, so
// the writers of other keys are not held up.
type turns struct {
	mu sync.Mutex
	// last has, for each key that is held or awaited, the last turn that has asked for it.
	last map[string]*turn
}

// turn is one writer's hold on some keys.
type turn struct {
	keys  []string
	ended chan struct{}
}

// take waits until all who asked earlier for any of the keys have ended their turns. A turn asks for all its keys at
// once, so no two wait for each other.
func (ts *turns) take(ctx context.Context, keys []string) *turn {
	t := &turn{keys, make(chan struct{})}
	earlier := map[*turn]bool{}
	ts.mu.Lock()
	if ts.last == nil {
		ts.last = map[string]*turn{}
	}
	for _, key := range keys {
		if other := ts.last[key]; other != nil {
			earlier[other] = true
		}
		ts.last[key] = t
	}
	ts.mu.Unlock()
	for other := range earlier {
		select {
		case <-other.ended:
		case <-ctx.Done():
		}
	}
	return t
}

// end accepts nil.
func (ts *turns) end(t *turn) {
	if t == nil {
		return
	}
	ts.mu.Lock()
	defer ts.mu.Unlock()
	for _, key := range t.keys {
		if ts.last[key] == t {
			delete(ts.last, key)
		}
	}
	close(t.ended)
}

func (ts *turns) holdsAny(keys []string) bool {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	return len(ts.last) > 0 && slices.ContainsFunc(keys, func(key string) bool { return ts.last[key] != nil })
}
