// Package catalogstore keeps live and drafted metadata in the store, and gives
// each transaction the compiled snapshot that matches it.
//
// Every change moves the head, a sequence number with random bytes. A snapshot
// carries the head that it was made for, so one whose transaction was dropped or
// retried matches no other transaction, and can be cached before it commits.
package catalogstore

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/draftgate/draftgate/internal/catalog"
	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/store"
)

const (
	headSpace    store.Space = "ch" // -> head
	logSpace     store.Space = "cc" // sequence -> logEntry
	liveSpace    store.Space = "cl" // type, name -> liveHeader and definition
	draftSpace   store.Space = "cd" // type, name -> Draft and definition
	packageSpace store.Space = "cp" // id -> Package

	// logLength is how many changes a node may fall behind before it loads everything again.
	logLength = 1024
	// recentSnapshots covers the readers that began a few commits ago.
	recentSnapshots = 64
)

var headKey = headSpace.Key()

type head struct {
	Sequence uint64 `json:"sequence"`
	Random   uint64 `json:"random"`
}

func readHead(tx store.Reader) (head, error) {
	raw, err := tx.Get(headKey)
	if raw == nil || err != nil {
		return head{}, err
	}
	if len(raw) != 16 {
		return head{}, fmt.Errorf("the catalog's head is damaged: %x", raw)
	}
	return head{binary.BigEndian.Uint64(raw), binary.BigEndian.Uint64(raw[8:])}, nil
}

func (h head) encode() []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, h.Sequence), h.Random)
}

// logEntry names what one change touched.
type logEntry struct {
	Previous head        `json:"previous"`
	Live     []storedKey `json:"live,omitzero"`
	Drafts   []storedKey `json:"drafts,omitzero"`
}

func logKey(sequence uint64) []byte { return logSpace.Key(store.Ordered(sequence)) }

// Cache holds recent snapshots.
type Cache struct {
	recent atomic.Pointer[[]*Snapshot] // newest first
	// committed outlasts a batch of writers that is longer than recent.
	committed atomic.Pointer[Snapshot]
	adding    sync.Mutex
	loading   sync.Mutex
}

// New returns an empty cache.
func New() *Cache {
	c := &Cache{}
	c.recent.Store(&[]*Snapshot{})
	return c
}

// At returns the metadata as tx sees it. It costs one Get unless another node,
// or another process before this one, made the last change.
func (c *Cache) At(tx store.Reader) (*Snapshot, error) {
	h, err := readHead(tx)
	if err != nil {
		return nil, err
	}
	if s := c.find(h); s != nil {
		return s, nil
	}
	c.loading.Lock()
	defer c.loading.Unlock()
	if s := c.find(h); s != nil {
		return s, nil
	}
	s, err := c.catchUp(tx, h)
	if s == nil && err == nil {
		s, err = load(tx, h)
	}
	if err != nil {
		return nil, err
	}
	c.add(s)
	return s, nil
}

// Live returns the published catalog as tx sees it.
func (c *Cache) Live(tx store.Reader) (*catalog.Catalog, error) {
	s, err := c.At(tx)
	if err != nil {
		return nil, err
	}
	return s.Live, nil
}

func (c *Cache) find(h head) *Snapshot {
	if s := c.committed.Load(); s != nil && s.head == h {
		return s
	}
	for _, s := range *c.recent.Load() {
		if s.head == h {
			return s
		}
	}
	return nil
}

func (c *Cache) add(s *Snapshot) {
	c.adding.Lock()
	defer c.adding.Unlock()
	older := *c.recent.Load()
	recent := slices.Concat([]*Snapshot{s}, older[:min(len(older), recentSnapshots-1)])
	c.recent.Store(&recent)
}

func (c *Cache) markCommitted(s *Snapshot) {
	c.adding.Lock()
	defer c.adding.Unlock()
	if known := c.committed.Load(); known == nil || known.head.Sequence < s.head.Sequence {
		c.committed.Store(s)
	}
}

// catchUp follows the log back from h to a cached snapshot, and reads again what
// changed since. It returns nil if the log reaches none.
func (c *Cache) catchUp(tx store.Reader, h head) (*Snapshot, error) {
	var (
		base         *Snapshot
		live, drafts = map[storedKey]bool{}, map[storedKey]bool{}
	)
	if len(*c.recent.Load()) == 0 {
		return nil, nil
	}
	earlier := store.Range{Start: logKey(0), End: logKey(h.Sequence + 1), Reverse: true, Expect: 4}
	err := store.ScanJSON(tx, earlier, func(_ []byte, entry *logEntry) bool {
		for _, key := range entry.Live {
			live[key] = true
		}
		for _, key := range entry.Drafts {
			drafts[key] = true
		}
		base = c.find(entry.Previous)
		return base == nil
	})
	if base == nil || err != nil {
		return nil, err
	}
	change, err := readChange(tx, live, drafts)
	if err != nil {
		return nil, err
	}
	s := base.Published(base.Live.With(change.items...), catalog.Keys(change.items), change.drafts, change.dropped)
	s.head = h
	return s, nil
}

// Save stores next, which was derived in one step from the snapshot that At gave tx, and
// makes it the one that At gives from now on.
func (c *Cache) Save(tx store.Writer, next *Snapshot) error {
	entry := logEntry{Previous: next.head}
	for _, key := range next.changedLive {
		entry.Live = append(entry.Live, storedKeyOf(key))
		if err := putLive(tx, next.Live, key); err != nil {
			return err
		}
	}
	for _, key := range next.changedDrafts {
		entry.Drafts = append(entry.Drafts, storedKeyOf(key))
		if err := putDraft(tx, next.Draft(key), key); err != nil {
			return err
		}
	}
	saved := &Snapshot{Live: next.Live, drafts: next.drafts, view: next.view, head: head{next.head.Sequence + 1, rand.Uint64()}}
	if err := store.PutJSON(tx, logKey(saved.head.Sequence), &entry); err != nil {
		return err
	}
	if saved.head.Sequence > logLength {
		tx.Delete(logKey(saved.head.Sequence - logLength))
	}
	tx.Put(headKey, saved.head.encode())
	c.add(saved)
	tx.AfterCommit(func() { c.markCommitted(saved) })
	return nil
}

// storedKey is a metadata.Key in the store.
type storedKey [2]string

func storedKeyOf(key metadata.Key) storedKey { return storedKey{string(key.Type), key.Name} }

func (k storedKey) key() metadata.Key { return metadata.Key{Type: metadata.Type(k[0]), Name: k[1]} }
