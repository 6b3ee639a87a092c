package query

import "github.com/draftgate/draftgate/store"

// Clearing returns the passes that delete the table's records, and every index that it has ever had.
func (t *Table) Clearing() []store.Pass {
	return []store.Pass{store.Clearing(t.prefix), store.Clearing(t.indexPrefix())}
}
