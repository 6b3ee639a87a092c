package files

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/draftgate/draftgate/internal/data/history"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/store"
)

// hold says that a record has a file, or had it. A file lasts as long as it has a hold. The right to read it
// never rests on the hold, which only leads to the record.
type hold struct {
	File     string `json:"file"`
	ObjectID uint64 `json:"object"`
	RecordID string `json:"record"`
	// Slot is that of the field which last gained the file.
	Slot codec.Slot `json:"slot"`
	// ReleasedAt is when the record lost the file, or was deleted. Its history has the file from then on.
	ReleasedAt time.Time `json:"releasedAt,omitzero"`
}

func (h *hold) key() []byte { return holds.Key(h.File, store.Ordered(h.ObjectID), h.RecordID) }

func (h *hold) recordKey() []byte {
	return holdsByRecord.Key(store.Ordered(h.ObjectID), h.RecordID, h.File)
}

// holdAt returns the hold that a recordKey stands for.
func holdAt(tx store.Reader, recordKey []byte) (*hold, error) {
	rest := recordKey[len(holdsByRecord):]
	names := bytes.Split(rest[9:], []byte{0})
	h := &hold{ObjectID: binary.BigEndian.Uint64(rest), RecordID: string(names[0]), File: string(names[1])}
	return store.GetJSON[hold](tx, h.key())
}

func (h *hold) remove(tx store.Writer) {
	tx.Delete(h.key())
	tx.Delete(h.recordKey())
}

// Observe implements records.Observer: it keeps the holds in step with the records.
func (s *Service) Observe(session *records.Session, w *records.Write) error {
	for _, change := range w.UploadChanges() {
		tx, h := session.Tx, &hold{File: change.ID, ObjectID: w.ObjectID, RecordID: w.ID, Slot: change.Slot}
		if change.Slot == 0 { // the id may be mere text, which holds nothing
			known, err := store.GetJSON[hold](tx, h.key())
			if err != nil {
				return err
			} else if known == nil {
				continue
			}
			h.Slot = known.Slot
		} else if exists, err := markUsed(tx, h.File); err != nil {
			return err
		} else if !exists {
			continue
		}
		if !change.Named {
			h.ReleasedAt = s.now().UTC()
			tx.Put(releases.Key(instant(h.ReleasedAt), string(h.recordKey())), h.recordKey())
		}
		tx.Put(h.recordKey(), nil)
		if err := store.PutJSON(tx, h.key(), h); err != nil {
			return err
		}
	}
	return nil
}

// markUsed ends an upload's wait for a record. From then on only holds keep it.
func markUsed(tx store.Writer, id string) (exists bool, err error) {
	e, err := load(tx, id)
	if e == nil || e.UnusedUntil.IsZero() {
		return e != nil, err
	}
	tx.Delete(reviews.Key(instant(e.UnusedUntil), id))
	e.UnusedUntil = time.Time{}
	return true, errors.Join(e.put(tx), addUnused(tx, e.UserID, -e.Bytes.Size))
}

// shownInRecord reports whether the session's actor finds a file in a record that they may read.
func shownInRecord(session *records.Session, id string) (shown bool, err error) {
	scanErr := session.Tx.Scan(store.Prefix(holds.Key(id)), func(_, raw []byte) bool {
		var h hold
		if err = json.Unmarshal(raw, &h); err == nil && h.ReleasedAt.IsZero() {
			shown, err = session.ReadsUpload(h.ObjectID, h.RecordID, id)
		}
		return !shown && err == nil
	})
	return shown, errors.Join(scanErr, err)
}

// Forget is the history.Copies of files. It lets go of those of erased records and purged fields, and deletes each
// at once unless another record holds it.
func (s *Service) Forget(gone *history.Gone) (passes []store.Pass) {
	forget := func(tx store.Writer, recordKey, _ []byte) error {
		h, err := holdAt(tx, recordKey)
		if h == nil {
			return err
		}
		if !gone.HasRecord(h.ObjectID, h.RecordID) {
			named, err := records.NamesUpload(tx, h.ObjectID, h.RecordID, h.File)
			if named || err != nil || !h.ReleasedAt.IsZero() && !slices.Contains(gone.Slots, h.Slot) {
				return err
			}
		}
		h.remove(tx)
		tx.AfterCommit(s.wakeSweeper)
		return s.review(tx, h.File)
	}
	for _, record := range gone.Records {
		passes = append(passes, store.Pass{Prefix: holdsByRecord.Key(store.Ordered(record.ObjectID), record.ID), Visit: forget})
	}
	if gone.ObjectID != 0 {
		passes = append(passes, store.Pass{Prefix: holdsByRecord.Key(store.Ordered(gone.ObjectID)), Visit: forget})
	}
	return passes
}
