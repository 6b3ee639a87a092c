package records

import (
	"time"

	"github.com/draftgate/draftgate/internal/base/notation"
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// Carry takes a value that was stored in a slot at any time to the slot and the type that its field has now. ok is
// false if it will not convert. A value whose field was never converted is returned as it is.
func (s *Session) Carry(object string, slot codec.Slot, v codec.Value) (now codec.Slot, carried codec.Value, ok bool) {
	o := s.Catalog.Object(object)
	if o == nil || slot < codec.FirstField {
		return slot, v, true
	}
	key, ok := uint32(slot-codec.FirstField), true
	for former := o.FormerKey(key); former != nil; former = o.FormerKey(key) {
		if key = former.Next; ok && v != nil {
			v, ok = s.carryOnce(o, former, v)
		}
	}
	return codec.FirstField + codec.Slot(key), v, ok
}

// CarryRecord returns the copy of a deleted record with the conversions that it has missed since. A value that will not
// convert stays under its old key alone.
func (s *Session) CarryRecord(object string, data codec.Record) codec.Record {
	o := s.Catalog.Object(object)
	if o == nil || o.Former == nil {
		return data
	}
	record := codec.Edit(data, len(o.Former))
	for i := range o.Former {
		former := &o.Former[i]
		from, to := codec.FirstField+codec.Slot(former.Key), codec.FirstField+codec.Slot(former.Next)
		// A record that was written after the conversion has its own new value, even if that is empty.
		if to > from && record.Get(from) != nil && record.Get(to) == nil && !writtenAt(data, codec.UpdatedAt).After(former.Time) {
			v, _ := s.carryOnce(o, former, record.Get(from))
			record.Set(to, v)
		}
	}
	return record.Record()
}

func writtenAt(data codec.Record, slot codec.Slot) time.Time {
	instant, _ := metadata.ParseInstant(data.Get(slot).Decode())
	return instant
}

// carryOnce converts a value under a former key to one under the next.
func (s *Session) carryOnce(o *catalog.Object, former *catalog.Former, v codec.Value) (codec.Value, bool) {
	from, to := o.FieldUnder(former.Key), o.FieldUnder(former.Next)
	if to == nil || to.IsMasked() || v.IsSealed() {
		return nil, false
	}
	s.needSurveys()
	target := &field{CompiledField: &compile.CompiledField{Field: to}, kind: to.Kind()}
	carried, err := caster{s.unlimited()}.cast(v.Decode(), from, target, former.Merges, notation.Conventions{})
	return carried, err == nil
}

// fieldOnceIn returns the field whose values are or once were in a slot, or nil. then is its definition at that time,
// under its present name and label.
func (r *Record) fieldOnceIn(slot codec.Slot) (f *field, then *metadata.Field) {
	if f = r.inSlot(slot); f != nil {
		return f, f.Field
	}
	o, key := r.origin.session.Catalog.Object(r.name), uint32(slot-codec.FirstField)
	if o == nil || o.FormerKey(key) == nil {
		return nil, nil
	}
	if f = r.byName[o.NameOf(key)]; f != nil {
		then = new(*o.FieldUnder(key))
		then.Name, then.Label = f.Name, f.Label
	}
	return f, then
}
