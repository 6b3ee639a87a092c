package catalog

import "sync"

// memos is embedded in what Memo can attach values to.
type memos struct{ values sync.Map }

func (m *memos) table() *sync.Map { return &m.values }

// Memo returns what build derives from owner, building it on first use. The
// owner is a *Catalog, or an *Entry if the value depends only on that item and
// those that it uses. As with context keys, key is of a type private to the
// caller. Concurrent first calls may each build; all get the same value.
func Memo[T any](owner interface{ table() *sync.Map }, key any, build func() T) T {
	table := owner.table()
	v, ok := table.Load(key)
	if !ok {
		v, _ = table.LoadOrStore(key, build())
	}
	return v.(T)
}
