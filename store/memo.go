package store

import (
	"bytes"
	"math"
	"slices"
	"sort"
	"sync"
	"time"
)

const (
	// maxMemoBytes limits the total size of all memos. When they are full, nothing is added and nothing is
	// evicted. Otherwise a scan too large for them would keep evicting its own beginning.
	maxMemoBytes = 32 << 20
	// emptyMemoBytes is about what a memo costs before it holds anything.
	emptyMemoBytes = 512
	// sweepInterval is how long a memo may go unused before it can be dropped.
	sweepInterval = time.Minute

	unwritten = math.MaxUint64
)

// Memos caches what readers derive from ranges of keys. An entry is valid until a key in its range is
// written, so a back end must tell them of every write. A version numbers one commit, or several in a row.
// The zero Memos is ready to use.
type Memos struct {
	mu       sync.Mutex
	ordered  []*Memo // by Start; no two overlap
	latest   uint64  // the version of the last write, which may not be committed yet
	bytes    int
	sweeping bool
}

// Memo holds what has been derived from one range of keys. It is valid for the versions in which that
// range is unchanged: at least from, and less than until.
type Memo struct {
	Range

	// The owner's lock guards these.
	owner         *Memos
	from, until   uint64
	bytes         int
	used, dropped bool

	deriving sync.Mutex
	derived  map[uint32]derived
}

type derived struct {
	method, value any
	bytes         int
}

// Written records a write to key. Call it before the version that holds the write can be read.
func (ms *Memos) Written(key []byte, version uint64) { ms.WrittenRange(key, key, version) }

// WrittenRange is Written for any keys from first to last.
func (ms *Memos) WrittenRange(first, last []byte, version uint64) {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	ms.latest = version
	for i := ms.firstEndingAfter(first); i < len(ms.ordered) && bytes.Compare(ms.ordered[i].Start, last) <= 0; i++ {
		ms.ordered[i].until = min(ms.ordered[i].until, version)
	}
}

func (ms *Memos) firstEndingAfter(key []byte) int {
	return sort.Search(len(ms.ordered), func(i int) bool { return bytes.Compare(ms.ordered[i].End, key) > 0 })
}

// overlapping returns the part of ordered that has keys in common with r.
func (ms *Memos) overlapping(r Range) (from, to int) {
	from = ms.firstEndingAfter(r.Start)
	rest := ms.ordered[from:]
	return from, from + sort.Search(len(rest), func(i int) bool { return bytes.Compare(rest[i].Start, r.End) >= 0 })
}

func (ms *Memos) release(m *Memo) {
	ms.bytes -= m.bytes
	m.dropped = true
}

// sweep drops the memos that no reader has used since the last sweep.
func (ms *Memos) sweep() {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	ms.ordered = slices.DeleteFunc(ms.ordered, func(m *Memo) bool {
		if !m.used {
			ms.release(m)
		}
		m.used = false
		return m.dropped
	})
	if ms.sweeping = len(ms.ordered) > 0; ms.sweeping {
		time.AfterFunc(sweepInterval, ms.sweep)
	}
}

// At returns the memos as a reader of one version may use them.
func (ms *Memos) At(version uint64) *MemoView {
	return &MemoView{memos: ms, oldest: version, newest: version}
}

// Between returns the memos for a reader that sees all the writes of one version, and none after the version that catchUp
// returns. catchUp is called once, when memos are first wanted. If it fails, the reader uses none.
func (ms *Memos) Between(oldest uint64, catchUp func() (newest uint64, ok bool)) *MemoView {
	return &MemoView{memos: ms, oldest: oldest, catchUp: catchUp}
}

// MemoView is the memos of one read transaction. Its ranges must have an End, and hold only keys for which HasMemos is true.
type MemoView struct {
	memos          *Memos
	oldest, newest uint64
	catchUp        func() (uint64, bool)
	failed         bool
}

// isUsable finds out the newest version, unless that is known.
func (v *MemoView) isUsable() bool {
	if v.catchUp != nil {
		newest, ok := v.catchUp()
		v.newest, v.failed, v.catchUp = newest, !ok, nil
	}
	return !v.failed
}

func (ms *Memos) hasAny(r Range) bool {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	from, to := ms.overlapping(r)
	return from < to
}

// MemosOf returns a transaction's memos, or nil if it has none.
func MemosOf(tx Reader) *MemoView {
	if tx, ok := tx.(interface{ Memos() *MemoView }); ok {
		return tx.Memos()
	}
	return nil
}

// First returns the first memo, in r's direction, that lies within r and is valid for the transaction's
// version. It returns nil if there is none.
func (v *MemoView) First(r Range) *Memo {
	ms := v.memos
	if v.catchUp != nil && !ms.hasAny(r) || !v.isUsable() {
		return nil
	}
	ms.mu.Lock()
	defer ms.mu.Unlock()
	from, to := ms.overlapping(r)
	for n := range to - from {
		m := ms.ordered[from+n]
		if r.Reverse {
			m = ms.ordered[to-1-n]
		}
		if m.from <= v.oldest && v.newest < m.until && r.Contains(m.Start) && bytes.Compare(m.End, r.End) <= 0 {
			m.used = true
			return m
		}
	}
	return nil
}

// Watch starts an empty memo of r for later readers, unless part of r is already watched. Those readers
// may see other keys in r than this reader does.
func (v *MemoView) Watch(r Range) {
	if !v.isUsable() {
		return
	}
	ms := v.memos
	ms.mu.Lock()
	defer ms.mu.Unlock()
	from, to := ms.overlapping(r)
	outdated := ms.ordered[from:to]
	isWatching := func(m *Memo) bool { return m.until == unwritten }
	if slices.ContainsFunc(outdated, isWatching) || len(outdated) == 0 && ms.bytes >= maxMemoBytes {
		return
	}
	for _, m := range outdated {
		ms.release(m)
	}
	ms.ordered = slices.Replace(ms.ordered, from, to, &Memo{
		Range: Range{Start: bytes.Clone(r.Start), End: bytes.Clone(r.End)},
		owner: ms, from: ms.latest, until: unwritten, bytes: emptyMemoBytes, used: true,
		derived: map[uint32]derived{},
	})
	ms.bytes += emptyMemoBytes
	if !ms.sweeping {
		ms.sweeping = true
		time.AfterFunc(sweepInterval, ms.sweep)
	}
}

// Retire stops later readers from using the memo, and lets its range be watched anew.
func (m *Memo) Retire() {
	m.owner.mu.Lock()
	defer m.owner.mu.Unlock()
	m.until = m.from
}

// Recall returns the value that the memo keeps under key, calling derive to compute it the first time.
// derive must copy whatever it takes from the transaction. method identifies the computation, and a call
// with a different method replaces the value. If the memos are full, derive is not called and ok is false.
func Recall[T any](m *Memo, key uint32, method any, derive func() (v T, bytes int, err error)) (v T, ok bool, err error) {
	m.deriving.Lock()
	defer m.deriving.Unlock()
	kept, ok := m.derived[key]
	if ok && kept.method == method {
		return kept.value.(T), true, nil
	}
	delete(m.derived, key)
	if !m.grow(-kept.bytes) {
		return v, false, nil
	}
	v, size, err := derive()
	if err != nil {
		return v, false, err
	}
	m.derived[key] = derived{method, v, size}
	m.grow(size)
	return v, true, nil
}

// grow counts more bytes, and reports whether there is room for yet more.
func (m *Memo) grow(bytes int) bool {
	ms := m.owner
	ms.mu.Lock()
	defer ms.mu.Unlock()
	if m.dropped {
		return false
	}
	m.bytes, ms.bytes = m.bytes+bytes, ms.bytes+bytes
	return ms.bytes < maxMemoBytes
}
