package records

import (
	"slices"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/store"
)

// MatchKey is the fields by which imported rows are matched with records. Values match as they do in a
// unique field.
type MatchKey struct {
	Object uint64       `json:"object"`
	Slots  []codec.Slot `json:"slots"`
	// Unique is set if no two records can have the same key.
	Unique bool `json:"unique,omitzero"`

	// lookups counts the calls of Find. all has every record's key, once that is cheaper than another scan.
	lookups int
	all     map[uint64]string
}

// Several is what Find gives for a key that more than one record has. It is no record's id.
const Several = "*"

// KeyValue is one row's values in the fields of a MatchKey.
type KeyValue []codec.Value

// Digest stands for the values.
func (v KeyValue) Digest() uint64 { return digest(v...) }

// NewMatchKey checks that the actor may match rows by some fields.
func NewMatchKey(s *Session, object string, names []string, at problem.Path) (*MatchKey, error) {
	h, err := s.openToRead(object)
	if err != nil {
		return nil, err
	}
	k := &MatchKey{Object: h.id}
	var problems problem.List
	for i, name := range names {
		switch f := h.testable(name, at.Index(i), &problems); {
		case f == nil:
		case !f.isSingle() || f.Formula != nil:
			problems.Add(problem.Invalid, at.Index(i), "rows cannot be matched by the %s field %s; choose a field that stores one value", f.Type, called(f))
		default:
			k.Slots, k.Unique = append(k.Slots, f.slot), k.Unique || f.isID()
		}
	}
	k.Unique = k.Unique || slices.ContainsFunc(h.uniques, func(fields []*field) bool {
		return !slices.ContainsFunc(fields, func(f *field) bool { return !slices.Contains(k.Slots, f.slot) })
	})
	return k, problems.Err()
}

func (k *MatchKey) open(s *Session) (*handle, []*field, error) {
	if !HasSlots(s.Catalog, k.Object, k.Slots) {
		return nil, nil, problem.Refuse(problem.Conflict, "", "a field by which the rows are matched is no longer part of the app; draft the change again")
	}
	h, err := s.openToRead(NameOfObject(s.Catalog, k.Object))
	if err != nil {
		return nil, nil, err
	}
	fields := make([]*field, len(k.Slots))
	for i, slot := range k.Slots {
		fields[i] = h.inSlot(slot)
	}
	return h, fields, nil
}

// keyOf returns nil if all of the values are empty, since such a row matches nothing.
func keyOf(fields []*field, valueOf func(*field) codec.Value) KeyValue {
	key, empty := make(KeyValue, len(fields)), true
	for i, f := range fields {
		if v := valueOf(f); !isEmpty(v) {
			key[i], empty = f.plain(v), false
		}
	}
	if empty {
		return nil
	}
	return key
}

func storedKey(fields []*field, row query.Row) KeyValue {
	return keyOf(fields, func(f *field) codec.Value {
		if f.isID() {
			return codec.Text(row.ID())
		}
		return row.Data.Get(f.slot)
	})
}

// Match is what Find gives for a row.
type Match struct {
	// Key is nil if the row has no value in the key's fields, or one that does not fit.
	Key KeyValue
	// ID is that of the record with the key, or Several, or empty.
	ID string
}

// Find matches rows with the records that the actor may read.
func (k *MatchKey) Find(s *Session, rows []map[string]any) ([]Match, error) {
	h, fields, err := k.open(s)
	if err != nil {
		return nil, err
	}
	matches := make([]Match, len(rows))
	for i, values := range rows {
		fits := true
		key := keyOf(fields, func(f *field) codec.Value {
			v, err := f.NormalizeIn(values[f.Name], h.now.Location())
			if id, isText := values[f.Name].(string); f.isID() && isText {
				return codec.Text(id)
			}
			fits = fits && (err == nil || values[f.Name] == nil)
			return f.encode(v)
		})
		if fits {
			matches[i].Key = key
		}
	}
	ids := k.all
	if ids == nil {
		if ids, err = k.search(h, fields, matches); err != nil {
			return nil, err
		}
	}
	for i, match := range matches {
		if match.Key != nil {
			matches[i].ID = ids[match.Key.Digest()]
		}
	}
	return matches, nil
}

// search returns the ids of at least the records with the wanted keys, by the keys' digests.
func (k *MatchKey) search(h *handle, fields []*field, wanted []Match) (map[uint64]string, error) {
	indexed := slices.ContainsFunc(fields, func(f *field) bool {
		return f.isID() || slices.ContainsFunc(h.table.Indexes, func(index *query.Index) bool { return index.Columns[0].Slot == f.slot })
	})
	k.lookups++
	readAll := !indexed && k.lookups > 1
	readable, err := h.readable(rowByRow)
	if err != nil {
		return nil, err
	}
	conds := []query.Cond{readable}
	for i := 0; i < len(fields) && !readAll; i++ {
		var values, empties []codec.Value
		for _, match := range wanted {
			if match.Key != nil && match.Key[i] != nil {
				values = append(values, match.Key[i])
			} else if match.Key != nil {
				empties = fields[i].emptyValues()
			}
		}
		cond := query.In(fields[i].stored(), values...)
		if fields[i].hasWords() {
			cond = fields[i].alike(values...)
		}
		if empties != nil {
			cond = query.Or(cond, query.In(fields[i].stored(), empties...))
		}
		conds = append(conds, cond)
	}
	ids := map[uint64]string{}
	err = h.scan(query.And(conds...), func(row query.Row) bool {
		if key := storedKey(fields, row); key != nil {
			if at := key.Digest(); ids[at] == "" {
				ids[at] = string(row.ID())
			} else {
				ids[at] = Several
			}
		}
		return true
	})
	if readAll && err == nil {
		k.all = ids
	}
	return ids, err
}

// Includes reports whether a field is one of the key's.
func (k *MatchKey) Includes(s *Session, field string) bool {
	f := objectIn(s.Catalog, NameOfObject(s.Catalog, k.Object)).byName[field]
	return f != nil && slices.Contains(k.Slots, f.slot)
}

// Created returns the key of the record that a planned create would make, or nil if it has none.
func (k *MatchKey) Created(s *Session, w *Planned) KeyValue {
	o := objectIn(s.Catalog, NameOfObject(s.Catalog, k.Object))
	fields := make([]*field, len(k.Slots))
	for i, slot := range k.Slots {
		fields[i] = o.inSlot(slot)
	}
	return keyOf(fields, func(f *field) codec.Value {
		if i := slices.IndexFunc(w.Cells, func(c Cell) bool { return c.Slot == f.slot }); i >= 0 {
			return w.Cells[i].Given
		}
		return nil
	})
}

// WrittenSince returns a pass that reports the keys of the records that the actor may read, and that have
// been written since a time.
func (k *MatchKey) WrittenSince(s *Session, since time.Time, found func(KeyValue)) (store.Pass, error) {
	h, fields, err := k.open(s)
	if err != nil {
		return store.Pass{}, err
	}
	readable, err := h.readable(rowByRow)
	mayRead, from := readable.Matcher(), codec.Instant(since)
	return h.table.Pass(func(_ store.Writer, row query.Row) error {
		if codec.Compare(row.Data.Get(codec.UpdatedAt), from) >= 0 && mayRead(row) {
			if key := storedKey(fields, row); key != nil {
				found(key)
			}
		}
		return h.failure
	}), err
}
