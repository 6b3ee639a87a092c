package history

import (
	"bytes"
	"encoding/binary"
	"iter"
	"slices"
	"time"

	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

// Erased is the Op of the entry that remains of an erased record. It holds no values.
const Erased records.Op = "erase"

// Entry is one write of one record. Its values are valid until the transaction ends.
type Entry struct {
	records.WriteRef
	Op     records.Op
	Reason records.Reason
	// Cause may be shared between entries, so its lists must not be changed.
	Cause records.Cause
	// BySystem is set if the write rested on the system's rights, as in a flow that runs as the system.
	BySystem bool
	// Because is the deletion from which a Cascaded or Unlinked write followed.
	Because records.WriteRef
	// Previous is the stamp of the record's entry before this one, or 0. That entry may have expired.
	Previous int64

	// body depends on Op. A create has the slots that it filled, an update its changes, and a delete the record.
	body []byte
}

// Change is what an entry did to one field. A nil value is an empty field.
type Change struct {
	Slot          codec.Slot
	Before, After codec.Value
}

// Time returns when the record was written.
func (e *Entry) Time() time.Time { return time.UnixMicro(e.Stamp).UTC() }

// Copy returns the record as a delete found it, and nil for any other entry.
func (e *Entry) Copy() codec.Record {
	if e.Op != records.Delete {
		return nil
	}
	return e.body
}

// Changes yields the fields that the entry changed, in the order of their slots, without the times and users
// that every write sets. A create keeps no values, so it yields only the slots that it filled; Rewind finds
// what they held.
func (e *Entry) Changes() iter.Seq[Change] {
	return func(yield func(Change) bool) {
		if e.Op == records.Delete {
			for slot, v := range e.Copy().All() {
				if isTracked(slot) && !yield(Change{Slot: slot, Before: v}) {
					return
				}
			}
			return
		}
		for r := reader(e.body); len(r) > 0; {
			c := Change{Slot: codec.Slot(r.number())}
			if e.Op == records.Update {
				c.Before, c.After = r.bytes(), r.bytes()
			}
			if !yield(c) {
				return
			}
		}
	}
}

// Rewind takes the record as the entry left it, and returns it as the entry found it. Either may be nil. The
// times and users that every write sets are not rewound.
func (e *Entry) Rewind(after codec.Record) codec.Record {
	if e.Op != records.Update {
		return e.Copy()
	}
	record := codec.Edit(after, 1)
	for c := range e.Changes() {
		record.Set(c.Slot, c.Before)
	}
	return record.Record()
}

// isTracked is false for the slots that follow from an entry's own time and user.
func isTracked(slot codec.Slot) bool { return slot > codec.UpdatedBy && slot != codec.Stamp }

// appendBody appends the body of a write's entry.
func appendBody(dst []byte, w *records.Write) []byte {
	if w.After == nil {
		return append(dst, w.Before...)
	}
	if w.Before == nil {
		for slot := range w.After.All() {
			if isTracked(slot) {
				dst = binary.AppendUvarint(dst, uint64(slot))
			}
		}
		return dst
	}
	slots := make([]codec.Slot, 0, 16)
	for slot, after := range w.After.All() {
		if isTracked(slot) && !codec.Equal(w.Before.Get(slot), after) {
			slots = append(slots, slot)
		}
	}
	for slot := range w.Before.All() {
		if isTracked(slot) && w.After.Get(slot) == nil {
			slots = append(slots, slot)
		}
	}
	slices.Sort(slots)
	for _, slot := range slots {
		dst = appendChange(dst, Change{slot, w.Before.Get(slot), w.After.Get(slot)})
	}
	return dst
}

func appendChange(dst []byte, c Change) []byte {
	return appendSized(appendSized(binary.AppendUvarint(dst, uint64(c.Slot)), c.Before), c.After)
}

// mapValues replaces each of the entry's values by the result of change, and reports whether any differs. A
// field that is left with no value drops out of the entry.
func (e *Entry) mapValues(change func(codec.Slot, codec.Value) codec.Value) bool {
	var body []byte
	switch e.Op {
	case records.Delete:
		record := codec.Edit(e.Copy(), 0)
		for slot, v := range e.Copy().All() {
			record.Set(slot, change(slot, v))
		}
		body = record.Record()
	case records.Update:
		for c := range e.Changes() {
			if c.Before, c.After = change(c.Slot, c.Before), change(c.Slot, c.After); c.Before != nil || c.After != nil {
				body = appendChange(body, c)
			}
		}
	default:
		return false
	}
	differs := !bytes.Equal(body, e.body)
	e.body = body
	return differs
}

// An entry stores an op and a kind of caller as its place in one of these lists.
var (
	ops   = []records.Op{records.Create, records.Update, records.Delete, Erased}
	kinds = []auth.Kind{"", auth.KindHuman, auth.KindAgent, auth.KindSystem, auth.KindGuest}
)

// bySystem is the bit of an entry's first byte that holds BySystem.
const bySystem = 1 << 7

// followsDeletion reports whether the entry has a Because.
func (e *Entry) followsDeletion() bool {
	return e.Reason == records.Cascaded || e.Reason == records.Unlinked
}

// appendHead appends all of the entry's stored form but the body. docs/storage-format.md specifies it.
func (e *Entry) appendHead(dst []byte) []byte {
	first := byte(slices.Index(ops, e.Op)) | byte(e.Reason)<<2
	if e.BySystem {
		first |= bySystem
	}
	dst = append(dst, first)
	var sincePrevious int64
	if e.Previous != 0 {
		sincePrevious = e.Stamp - e.Previous
	}
	dst = binary.AppendVarint(dst, sincePrevious)
	if e.followsDeletion() {
		dst = binary.AppendUvarint(binary.AppendVarint(dst, e.Stamp-e.Because.Stamp), e.Because.ObjectID)
		dst = appendSized(dst, e.Because.ID)
	}
	return appendSized(dst, appendCause(make([]byte, 0, 128), &e.Cause))
}

func (e *Entry) encode() []byte { return append(e.appendHead(nil), e.body...) }

func appendCause(dst []byte, c *records.Cause) []byte {
	kind := byte(slices.Index(kinds, c.Kind))
	dst = append(dst, kind&3|byte(c.Origin)<<2|kind>>2<<7)
	writer := c.Writer
	if writer == c.UserID {
		writer = ""
	}
	for _, text := range [...]string{c.UserID, writer, c.Client, c.ChangeID, c.RunID} {
		dst = appendSized(dst, text)
	}
	for _, list := range [...][]string{c.Flows, c.Records} {
		dst = binary.AppendUvarint(dst, uint64(len(list)))
		for _, text := range list {
			dst = appendSized(dst, text)
		}
	}
	return dst
}

func appendSized[T ~string | ~[]byte](dst []byte, content T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(content))), content...)
}

// decoder decodes entries. Neighbours often have the same cause, which it then decodes once.
type decoder struct {
	rawCause []byte
	cause    records.Cause
}

func (d *decoder) decode(ref records.WriteRef, raw []byte) *Entry {
	e := &Entry{WriteRef: ref, Op: ops[raw[0]&3], Reason: records.Reason(raw[0] &^ bySystem >> 2), BySystem: raw[0]&bySystem != 0}
	r := reader(raw[1:])
	if sincePrevious := r.signed(); sincePrevious != 0 {
		e.Previous = e.Stamp - sincePrevious
	}
	if e.followsDeletion() {
		e.Because = records.WriteRef{Stamp: e.Stamp - r.signed(), ObjectID: r.number(), ID: r.text()}
	}
	if cause := r.bytes(); !bytes.Equal(cause, d.rawCause) {
		d.rawCause, d.cause = cause, decodeCause(cause)
	}
	e.Cause, e.body = d.cause, r
	return e
}

func decodeCause(raw []byte) records.Cause {
	r := reader(raw[1:])
	c := records.Cause{
		Kind: kinds[raw[0]&3|raw[0]>>7<<2], Origin: records.Origin(raw[0] >> 2 & 31),
		UserID: r.text(), Writer: r.text(), Client: r.text(), ChangeID: r.text(), RunID: r.text(), Flows: r.list(), Records: r.list(),
	}
	if c.Writer == "" {
		c.Writer = c.UserID
	}
	return c
}

// reader is the bytes that are yet to be decoded.
type reader []byte

func (r *reader) number() uint64 {
	n, size := binary.Uvarint(*r)
	*r = (*r)[size:]
	return n
}

func (r *reader) signed() int64 {
	n, size := binary.Varint(*r)
	*r = (*r)[size:]
	return n
}

// bytes returns nil for none.
func (r *reader) bytes() (content []byte) {
	if size := r.number(); size > 0 {
		content, *r = (*r)[:size:size], (*r)[size:]
	}
	return content
}

func (r *reader) text() string { return string(r.bytes()) }

func (r *reader) list() (texts []string) {
	for range r.number() {
		texts = append(texts, r.text())
	}
	return texts
}
