package codec

import (
	"encoding/binary"
	"slices"
)

// Stamp returns the stamp of the record's last write, or 0 if it has none.
func (r Record) Stamp() int64 {
	if v := r.Get(Stamp); v != nil {
		return int64(binary.BigEndian.Uint64(v.Bytes()))
	}
	return 0
}

// WithStamp returns a copy of the record with another stamp.
func (r Record) WithStamp(stamp int64) Record {
	if r.Get(Stamp) == nil {
		record := Edit(r, 1)
		record.Set(Stamp, NoStamp)
		r = record.Record()
	} else {
		r = slices.Clone(r)
	}
	binary.BigEndian.PutUint64(r.Get(Stamp).Bytes(), uint64(stamp))
	return r
}

// NoStamp keeps the room for a stamp in a new record, which spares WithStamp from encoding it again.
var NoStamp = Value{tagStamp, 0, 0, 0, 0, 0, 0, 0, 0}
