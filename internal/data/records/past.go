package records

import (
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/rights"
	"github.com/draftgate/draftgate/store"
)

// Trash finds the last copy of a deleted record. It returns nil if there is none.
type Trash func(objectID uint64, id string) (codec.Record, error)

// maxRevived bounds the deleted records that are read to judge the rights on one of them.
const maxRevived = 32

// GetEvenDeleted is like Get, but also finds a record in the trash. Rights are then judged on its last copy,
// and on those of the deleted records to which it points, such as its master.
func (s *Session) GetEvenDeleted(object, id string, trash Trash) (*Record, error) {
	h, err := s.openToRead(object)
	if err != nil {
		return nil, err
	}
	revived := *s
	revived.Tx = store.NewOverlay(s.Tx)
	queue := []recordRef{{h.object, id}}
	for i := 0; i < min(len(queue), maxRevived); i++ {
		ref := queue[i]
		row, err := ref.table.Get(revived.Tx, ref.id)
		if row.Data == nil && err == nil {
			if row.Data, err = trash(ref.object.id, ref.id); row.Data != nil {
				row.Data = s.CarryRecord(ref.name, row.Data)
				ref.table.Write(revived.Tx, ref.id, nil, row.Data)
				queue = append(queue, ref.targets(s.Catalog, row.Data)...)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return revived.Get(object, id)
}

// targets returns the records to which the single lookups of a record point.
func (o *object) targets(c *catalog.Catalog, data codec.Record) (refs []recordRef) {
	for _, f := range o.fields {
		if f.Target() == "" || f.Target() == metadata.SysUserName {
			continue
		}
		if target, id := objectIn(c, f.Target()), data.Get(f.slot); target != nil && id.Kind() == codec.KindText {
			refs = append(refs, recordRef{target, string(id.Bytes())})
		}
	}
	return refs
}

// Earlier returns a value that the record once held in a slot, as the actor may see it, and the field to which
// it belongs today, with the type that it had then. The field is nil if it has been removed or is hidden from the actor.
func (r *Record) Earlier(slot codec.Slot, v codec.Value) (*metadata.Field, any) {
	f, then := r.fieldOnceIn(slot)
	switch {
	case f == nil || r.hides(f) || f.Formula != nil:
		return nil, nil
	case v == nil:
		return then, nil
	case f.IsMasked() || v.IsSealed():
		return then, codec.Mask
	case r.limits[f.index].Mask != nil:
		return then, rights.Masked(r.limits[f.index].Mask, v.Decode())
	}
	return then, v.Decode()
}

// RequireAPI refuses if the object's definition turns a method of the data API off.
func (s *Session) RequireAPI(object string, method metadata.APIMethod) error {
	_, err := s.openForAPI(object, method)
	return err
}

// ObjectID returns the stable id of an object whose records the actor may read. It is 0 for users.
func (s *Session) ObjectID(object string) (uint64, error) {
	h, err := s.openToRead(object)
	if err != nil || h.isUsers() {
		return 0, err
	}
	return h.id, nil
}

// DetailLink is a master_detail field, by the numbers under which it is stored.
type DetailLink struct {
	ObjectID uint64     `json:"object"`
	Slot     codec.Slot `json:"slot"`
	MasterID uint64     `json:"master"`
}

// DetailLinks returns all the master_detail fields of a catalog.
func DetailLinks(c *catalog.Catalog) (links []DetailLink) {
	for name := range c.Names(metadata.TypeObject) {
		o := objectIn(c, name)
		if o == nil {
			continue
		}
		for _, f := range o.masters {
			if master := objectIn(c, f.Target()); master != nil {
				links = append(links, DetailLink{o.id, f.slot, master.id})
			}
		}
	}
	return links
}

// SlotOf returns the slot of a declared field.
func SlotOf(layout *catalog.Layout, field string) codec.Slot {
	if slot, isSystem := systemSlots[field]; isSystem {
		return slot
	}
	return codec.FirstField + codec.Slot(layout.StoredKey(field))
}

// Purging returns the passes that destroy the stored values of some slots of an object, or with no slots
// its records. No live field may use them.
func Purging(objectID uint64, slots []codec.Slot) []store.Pass {
	o, table := &object{id: objectID}, query.NewTable(objectID)
	if len(slots) == 0 {
		return append(table.Clearing(), store.Clearing(o.key(summarySpace)), store.Clearing(o.key(lockSpace)))
	}
	return []store.Pass{emptying(table, slots)}
}

// IsBuilding reports whether a switch is working through records on any node.
func (s *Service) IsBuilding(tx store.Reader) (bool, error) {
	task, err := s.runningBuild(tx)
	return task != nil, err
}
