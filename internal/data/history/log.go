// Package history keeps what happened to each record: who changed what, when and why. It shows that to those
// who may read the record, holds deleted records as a trash, and erases data for good.
//
// A write adds one key, at the end of a log in the order of time. No index by record is needed, because a
// record carries the stamp of its last write, and each entry the stamp of the one before.
//
// The functions in this file check no rights.
package history

import (
	"bytes"
	"encoding/binary"
	"slices"
	"time"

	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/store"
)

// The package's key spaces. A write is its stamp, its object and its record's id.
const (
	logSpace      store.Space = "hl" // write -> Entry
	deletedSpace  store.Space = "hd" // object, record id -> stamp of the deletion
	trashSpace    store.Space = "ht" // object, stamp of the deletion, record id
	followerSpace store.Space = "hf" // a deletion, a zero byte, a write that followed from it
	erasingSpace  store.Space = "he" // task, object, record id -> stamp of the next entry to erase
)

func appendStamp(key []byte, stamp int64) []byte {
	return binary.BigEndian.AppendUint64(key, uint64(max(stamp, 0)))
}

func stampIn(raw []byte) int64 { return int64(binary.BigEndian.Uint64(raw)) }

func appendRef(key []byte, ref records.WriteRef) []byte {
	return append(binary.AppendUvarint(appendStamp(key, ref.Stamp), ref.ObjectID), ref.ID...)
}

func refIn(raw []byte) records.WriteRef {
	r := reader(raw[8:])
	object := r.number()
	return records.WriteRef{Stamp: stampIn(raw), ObjectID: object, ID: string(r)}
}

func logKey(ref records.WriteRef) []byte {
	return appendRef(append(make([]byte, 0, 32), logSpace...), ref)
}

func deletedKey(objectID uint64, id string) []byte {
	return append(binary.AppendUvarint([]byte(deletedSpace), objectID), id...)
}

func trashPrefix(objectID uint64) []byte { return binary.AppendUvarint([]byte(trashSpace), objectID) }

func trashKey(deletion records.WriteRef) []byte {
	return append(appendStamp(trashPrefix(deletion.ObjectID), deletion.Stamp), deletion.ID...)
}

// deletionIn reads what follows the trashPrefix of an object.
func deletionIn(raw []byte, objectID uint64) records.WriteRef {
	return records.WriteRef{Stamp: stampIn(raw), ObjectID: objectID, ID: string(raw[8:])}
}

func followersPrefix(deletion records.WriteRef) []byte {
	return append(appendRef([]byte(followerSpace), deletion), 0)
}

func (e *Entry) followerKey() []byte { return appendRef(followersPrefix(e.Because), e.WriteRef) }

// record is the observer that appends a write's entry. It reads nothing for an ordinary write, so it adds no
// round trip and no conflict.
func record(s *records.Session, w *records.Write) error {
	if w.Stamp == 0 {
		return nil
	}
	e := Entry{WriteRef: w.Ref(), Op: w.Op(), Reason: w.Reason, Cause: s.FullCause(), Because: w.Because, Previous: w.Before.Stamp(), BySystem: s.Actor.BySystem()}
	switch {
	case e.Op == records.Delete:
		s.Tx.Put(deletedKey(w.ObjectID, w.ID), appendStamp(nil, w.Stamp))
		s.Tx.Put(trashKey(w.Ref()), nil)
	case e.Op == records.Create && w.Reason != records.Asked: // only such a write can bring back an id
		deletion, err := deletionOf(s.Tx, w.ObjectID, w.ID)
		if err != nil {
			return err
		}
		if e.Previous = deletion.Stamp; deletion.Stamp != 0 {
			removeFromTrash(s.Tx, deletion)
		}
	}
	if e.followsDeletion() {
		s.Tx.Put(e.followerKey(), nil)
	}
	s.Tx.Put(logKey(w.Ref()), bytes.Clone(appendBody(e.appendHead(make([]byte, 0, 512)), w)))
	return nil
}

func removeFromTrash(tx store.Writer, deletion records.WriteRef) {
	tx.Delete(deletedKey(deletion.ObjectID, deletion.ID))
	tx.Delete(trashKey(deletion))
}

// remove deletes an entry, and the keys that lead to it.
func (e *Entry) remove(tx store.Writer) error {
	tx.Delete(logKey(e.WriteRef))
	if e.followsDeletion() {
		tx.Delete(e.followerKey())
	}
	if e.Op != records.Delete {
		return nil
	}
	last, err := deletionOf(tx, e.ObjectID, e.ID)
	if last == e.WriteRef {
		removeFromTrash(tx, last)
	}
	return err
}

// deletionOf names the write that put a record into the trash. Its Stamp is 0 if the record is not there.
func deletionOf(tx store.Reader, objectID uint64, id string) (records.WriteRef, error) {
	ref := records.WriteRef{ObjectID: objectID, ID: id}
	if len(id) > query.MaxIDBytes {
		return ref, nil
	}
	raw, err := tx.Get(deletedKey(objectID, id))
	if raw != nil {
		ref.Stamp = stampIn(raw)
	}
	return ref, err
}

// Get returns a write's entry, or nil if it has expired or was erased.
func Get(tx store.Reader, ref records.WriteRef) (*Entry, error) {
	if ref.Stamp == 0 {
		return nil, nil
	}
	raw, err := tx.Get(logKey(ref))
	if raw == nil {
		return nil, err
	}
	return new(decoder).decode(ref, raw), nil
}

// Deleted returns the entry that put a record into the trash, or nil if the record is not there.
func Deleted(tx store.Reader, objectID uint64, id string) (*Entry, error) {
	deletion, err := deletionOf(tx, objectID, id)
	if err != nil {
		return nil, err
	}
	return Get(tx, deletion)
}

// Latest names a record's last write, and returns the record if it exists. Stamp is 0 if no write is known.
func Latest(tx store.Reader, objectID uint64, id string) (records.WriteRef, codec.Record, error) {
	row, err := query.NewTable(objectID).Get(tx, id)
	if row.Data != nil || err != nil {
		return records.WriteRef{Stamp: row.Data.Stamp(), ObjectID: objectID, ID: id}, row.Data, err
	}
	deletion, err := deletionOf(tx, objectID, id)
	return deletion, nil, err
}

// Walk visits one record's entries, from the given write back in time, until visit returns false. visit may write.
func Walk(tx store.Reader, from records.WriteRef, visit func(*Entry) bool) error {
	for {
		e, err := Get(tx, from)
		if e == nil || !visit(e) {
			return err
		}
		from.Stamp = e.Previous
	}
}

// Followers returns the writes that followed directly from a deletion, oldest first: the deletions to which
// it cascaded, which have followers of their own, and the lookups that it cleared.
func Followers(tx store.Reader, deletion records.WriteRef) (refs []records.WriteRef, err error) {
	prefix := followersPrefix(deletion)
	err = tx.Scan(store.Prefix(prefix), func(key, _ []byte) bool {
		refs = append(refs, refIn(key[len(prefix):]))
		return true
	})
	return refs, err
}

// Span is a part of the log, and the direction in which to read it.
type Span struct {
	// Since is the first instant of the span, and Until the first after it. Each may be zero.
	Since, Until time.Time
	NewestFirst  bool
	// After, if it has a Stamp, is the last write that an earlier Scan of the span visited.
	After records.WriteRef
}

// keysIn returns the span's part of a space whose keys begin with stamps.
func (span Span) keysIn(space store.Space) store.Range {
	keys := store.Prefix([]byte(space))
	if !span.Since.IsZero() {
		keys.Start = appendStamp([]byte(space), span.Since.UnixMicro())
	}
	if !span.Until.IsZero() {
		keys.End = appendStamp([]byte(space), span.Until.UnixMicro())
	}
	return keys
}

// Scan visits the entries of a span until visit returns false. To read many in short transactions, stop and
// scan again with After. visit must not write.
//
// The writes of one record, and those of one transaction, are in the order in which they were made. On
// PostgreSQL an entry can become visible after a later one of another transaction.
func Scan(tx store.Reader, span Span, visit func(*Entry) bool) error {
	keys := span.keysIn(logSpace)
	if keys.Reverse = span.NewestFirst; span.After.Stamp != 0 {
		_, keys = keys.CutAfter(logKey(span.After))
	}
	var d decoder
	return tx.Scan(keys, func(key, raw []byte) bool { return visit(d.decode(refIn(key[len(logSpace):]), raw)) })
}

// Filter selects entries by their cause. Each field that is set must match.
type Filter struct {
	Writer, Flow, ChangeID string
	// RecordID selects the writes of a record, and those of the flows that they triggered. Followers finds
	// what its deletion did to others.
	RecordID string
	ObjectID uint64
}

// Matches reports whether the filter selects an entry. A writer's, a flow's and a data change's entries
// include all that their writes led flows to write in turn.
func (f Filter) Matches(e *Entry) bool {
	c := &e.Cause
	if f.RecordID != "" && slices.Contains(c.Records, f.RecordID) {
		f.RecordID, f.ObjectID = "", 0
	}
	return (f.Writer == "" || f.Writer == c.Writer) &&
		(f.Flow == "" || slices.Contains(c.Flows, f.Flow)) &&
		(f.ChangeID == "" || f.ChangeID == c.ChangeID) &&
		(f.RecordID == "" || f.RecordID == e.ID) &&
		(f.ObjectID == 0 || f.ObjectID == e.ObjectID)
}

// Reseal is like records.Reseal, for the secrets in one batch of entries.
func Reseal(tx store.Writer, start []byte, reseal records.Resealer) (next []byte, err error) {
	return store.Batch(tx, []byte(logSpace), start, func(key, raw []byte) (err error) {
		e := new(decoder).decode(refIn(key[len(logSpace):]), raw)
		changed := e.mapValues(func(slot codec.Slot, v codec.Value) codec.Value {
			if err == nil {
				v, err = reseal.Value(e.ObjectID, slot, v)
			}
			return v
		})
		if changed && err == nil {
			tx.Put(key, e.encode())
		}
		return err
	})
}
