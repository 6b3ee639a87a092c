// Package catalogs keeps live and drafted metadata in the store, and gives
// each transaction the compiled snapshot that matches it.
//
// Every change moves the head, a sequence number with random bytes. A snapshot
// carries the head that it was made for, so one whose transaction was dropped or
// retried matches no other transaction, and can be cached before it commits.
package catalogs

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/store"
)

const (
	headSpace    store.Space = "ch" // -> head
	logSpace     store.Space = "cc" // sequence -> logEntry
	liveSpace    store.Space = "cl" // type, name -> liveHeader and definition
	draftSpace   store.Space = "cd" // type, name -> Draft and definition
	packageSpace store.Space = "cp" // id -> Package
	zoneSpace    store.Space = "cz" // -> name of the deployment's time zone

	// logLength is how many changes a node may fall behind before it loads everything again.
	logLength = 1024
	// Readers that began a few commits ago need older snapshots. A few are kept,
	// and more are remembered only until they are collected, since each may be large.
	keptSnapshots   = 8
	recentSnapshots = 128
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
	h, writtenBy, err := decodeHead(raw)
	if err == nil && string(writtenBy) != edition {
		err = store.Unavailable("another version of Draftgate has taken over the store", fmt.Errorf("the store is at %q, and this node at %q", writtenBy, edition))
	}
	return h, err
}

func decodeHead(raw []byte) (h head, edition []byte, err error) {
	if len(raw) < 16 {
		return head{}, nil, fmt.Errorf("the catalog's head is damaged: %x", raw)
	}
	return head{binary.BigEndian.Uint64(raw), binary.BigEndian.Uint64(raw[8:])}, raw[16:], nil
}

func (h head) encode() []byte {
	return append(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, h.Sequence), h.Random), edition...)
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
	// committed is the snapshots with the highest sequences that are known to be stored.
	committed atomic.Pointer[[]*Snapshot]

	mu     sync.Mutex
	recent []remembered // oldest first; includes those of open transactions

	loading sync.Mutex
}

type remembered struct {
	head     head
	snapshot weak.Pointer[Snapshot]
}

// New returns an empty cache.
func New() *Cache {
	c := &Cache{}
	c.committed.Store(&[]*Snapshot{})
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
	c.remember(s)
	c.keep(s)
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
	for _, s := range *c.committed.Load() {
		if s.head == h {
			return s
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, r := range slices.Backward(c.recent) {
		if r.head == h {
			return r.snapshot.Value()
		}
	}
	return nil
}

func (c *Cache) remember(s *Snapshot) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.recent = append(c.recent[max(len(c.recent)-recentSnapshots+1, 0):], remembered{s.head, weak.Make(s)})
}

func (c *Cache) keep(s *Snapshot) {
	c.mu.Lock()
	defer c.mu.Unlock()
	kept := slices.Concat([]*Snapshot{s}, *c.committed.Load())
	slices.SortStableFunc(kept, func(a, b *Snapshot) int { return cmp.Compare(b.head.Sequence, a.head.Sequence) })
	kept = slices.Delete(kept, min(len(kept), keptSnapshots), len(kept))
	c.committed.Store(&kept)
}

// catchUp follows the log back from h to a cached snapshot, and reads again what
// changed since. It returns nil if the log reaches none.
func (c *Cache) catchUp(tx store.Reader, h head) (*Snapshot, error) {
	var (
		base         *Snapshot
		live, drafts = map[storedKey]bool{}, map[storedKey]bool{}
	)
	if len(*c.committed.Load()) == 0 {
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
	zone, err := readZone(tx)
	if err != nil {
		return nil, err
	}
	base = base.inZone(zone)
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
	c.remember(saved)
	tx.AfterCommit(func() { c.keep(saved) }) // until then this closure keeps it
	return nil
}

// storedKey is a metadata.Key in the store.
type storedKey [2]string

func storedKeyOf(key metadata.Key) storedKey { return storedKey{string(key.Type), key.Name} }

func (k storedKey) key() metadata.Key { return metadata.Key{Type: metadata.Type(k[0]), Name: k[1]} }
