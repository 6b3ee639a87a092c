package query

import (
	"slices"

	"github.com/draftgate/draftgate/store"
)

// RebuildWordIndexes returns the passes that rebuild the indexes that depend on the Unicode tables.
// Nothing may write to the table until they have finished.
func (t *Table) RebuildWordIndexes() (passes []store.Pass) {
	indexes := slices.DeleteFunc(slices.Clone(t.Indexes), func(index *Index) bool { return !index.hasWords() })
	for _, index := range indexes {
		// Store format 1 kept such an index in byte order, under a name made only of its slots.
		passes = append(passes, store.Clearing(index.appendSlots(t.indexPrefix())), store.Clearing(index.prefix))
	}
	if len(indexes) == 0 {
		return nil
	}
	return append(passes, t.Pass(func(tx store.Writer, row Row) error {
		for _, index := range indexes {
			index.Entries(row.ID(), row.Data, tx.Put)
		}
		return nil
	}))
}

// Pass returns a pass over all the table's records.
func (t *Table) Pass(visit func(store.Writer, Row) error) store.Pass {
	return store.Pass{Prefix: t.prefix, Visit: func(tx store.Writer, key, data []byte) error { return visit(tx, Row{key, data}) }}
}
