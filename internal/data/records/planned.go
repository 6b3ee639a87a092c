package records

import (
	"encoding/binary"
	"hash/fnv"
	"iter"
	"slices"

	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// Planned is a write that a Planner has tried, in a form that can be shown and carried out later. It names
// objects and fields by their stable numbers, so it survives a rename.
type Planned struct {
	Op     Op
	Object uint64
	ID     string
	Cells  []Cell
	// Inputs are the other values on which the write was based.
	Inputs []Input
	// Reach is the other records that a deletion deletes or unlinks.
	Reach []Reached
	// Follows is set for a reversal that only takes back what a deletion did to other records, for which its user
	// needed no rights on them.
	Follows bool
}

// Cell is one field of a planned write.
type Cell struct {
	Slot codec.Slot
	Role Role
	// After differs from Given where a default or a flow had the last word.
	Before, Given, After codec.Value
}

// Role says what a cell is for. Roles are stored, so their numbers never change.
type Role uint8

const (
	// Written is a value that the write gives. The field must still have its value from before.
	Written Role = iota
	// Reviewed is not given, but is shown, and so must also still have its value from before.
	Reviewed
	// Kept is only there so that rights can be judged once the record is deleted.
	Kept
)

// Input is a field of some record, with a digest of the value that it had.
type Input struct {
	Object uint64
	// ID is empty for the record that is written.
	ID     string
	Slot   codec.Slot
	Digest uint64
}

// Reached is a record that is deleted along with another, or else loses its link to it.
type Reached struct {
	Object  uint64
	ID      string
	Deleted bool
}

// digest is the same for equal values in every process.
func digest(values ...codec.Value) uint64 {
	h := fnv.New64a()
	var size [binary.MaxVarintLen64]byte
	for _, v := range values {
		h.Write(size[:binary.PutUvarint(size[:], uint64(len(v)))])
		h.Write(v)
	}
	return h.Sum64()
}

// Inputs collects the fields that expressions read.
type Inputs []Input

// Watch returns r as an expression's variable whose reads are collected.
func (in *Inputs) Watch(r *Record) value.Row { return watched{r, in} }

type watched struct {
	*Record
	inputs *Inputs
}

// Field implements value.Row.
func (w watched) Field(name string) (any, bool) {
	if f := w.byName[name]; f != nil {
		w.note(f)
	}
	return w.Record.Field(name)
}

// Fields implements value.Row.
func (w watched) Fields() iter.Seq2[string, any] {
	for _, f := range w.shown {
		w.note(f)
	}
	return w.Record.Fields()
}

func (w watched) note(f *field) {
	read := []*field{f}
	// A formula on the time of day never has the same value again, so the fields behind it stand for it.
	if sources := w.sources(f); slices.ContainsFunc(sources, func(f *field) bool { return f.Formula != nil && f.Formula.ReadsTimeOfDay() }) {
		read = slices.DeleteFunc(sources, func(f *field) bool { return f.Formula != nil })
	}
	for _, f := range read {
		if f.isID() || w.hides(f) {
			continue
		}
		if input := (Input{w.id, w.ID(), f.slot, digest(w.value(f))}); !slices.Contains(*w.inputs, input) {
			*w.inputs = append(*w.inputs, input)
		}
	}
}

// NameOfObject returns the name of the object with a stable id, or "" if the catalog has none.
func NameOfObject(c *catalog.Catalog, id uint64) string {
	type key struct{}
	return catalog.Memo(c, key{}, func() map[uint64]string {
		names := map[uint64]string{users().id: metadata.SysUserName}
		for name := range c.Names(metadata.TypeObject) {
			names[c.Object(name).ID] = name
		}
		return names
	})[id]
}

// HasSlots reports whether the catalog has the object, and a field in each of the slots.
func HasSlots(c *catalog.Catalog, object uint64, slots []codec.Slot) bool {
	o := objectIn(c, NameOfObject(c, object))
	return o != nil && !slices.ContainsFunc(slots, func(slot codec.Slot) bool { return o.inSlot(slot) == nil })
}

// Shown is a planned write as one reader may see it.
type Shown struct {
	// Before is nil for a create, and After for a delete. Other fields than Fields have their present values.
	Before, After *Record
	// Fields are those that the write changes, or that have a value in a record that it creates or deletes.
	Fields []string
	// Stored is set if the record is there now.
	Stored bool
}

// Show returns a planned write under the actor's present rights, or nil if they may not read its record.
func (pl *Planner) Show(w *Planned) (*Shown, error) {
	h, err := pl.open(NameOfObject(pl.session.Catalog, w.Object))
	if err != nil || !h.granted.Read {
		return nil, failureIn(err)
	}
	row, err := h.stored(w.ID)
	if err != nil {
		return nil, err
	}
	row.Data = slices.Clone(row.Data)
	shown := Shown{Stored: row.Data != nil}
	before, after := codec.Edit(row.Data, len(w.Cells)), codec.Edit(row.Data, len(w.Cells))
	for _, cell := range w.Cells {
		before.Set(cell.Slot, cell.Before)
		after.Set(cell.Slot, cell.After)
		f := h.inSlot(cell.Slot)
		if f == nil || h.hides(f) || cell.Role == Kept {
			continue
		}
		// That a masked value stays the same would tell what it is.
		if !codec.Equal(cell.Before, cell.After) || cell.Role == Written && !h.limits[f.index].Plain() {
			shown.Fields = append(shown.Fields, f.Name)
		}
	}
	was := query.NewRow(w.ID, before.Record())
	if w.Op != Create || shown.Stored {
		readable, err := h.readable(rowByRow)
		if err != nil {
			return nil, err
		}
		if row.Data == nil && w.Op == Delete && len(w.Cells) > 0 {
			row = was
		}
		if !readable.IsAll() && (row.Data == nil || !readable.Matcher()(row)) {
			return nil, h.failure
		}
	}
	if w.Op != Create {
		shown.Before = h.lasting(was)
	}
	if w.Op != Delete {
		shown.After = h.lasting(query.NewRow(w.ID, after.Record()))
	}
	return &shown, h.failure
}
