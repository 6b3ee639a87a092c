package history

import (
	"bytes"
	"encoding/binary"
	"time"

	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/store"
)

const noteSpace store.Space = "hn" // object, record id, a zero byte, stamp -> Note

// Comment is the Kind of a note that a person wrote for its own sake.
const Comment = "comment"

// Note is something on a record's timeline that is not a write, such as a comment or a decision. Whoever may
// read the record sees it, so it must quote no field. It lasts as long as the record, in the trash too.
type Note struct {
	// Stamp is the note's time in Unix microseconds, and tells it from the record's other notes.
	Stamp int64 `json:"-"`
	// Kind is Comment, or a word for the feature that added the note.
	Kind string `json:"kind"`
	// What, Subject and UserID make the note's heading, as in: Approved “Over budget” by Ann.
	What    string `json:"what,omitzero"`
	Subject string `json:"subject,omitzero"`
	UserID  string `json:"user,omitzero"`
	// ToID is the user to whom something was passed.
	ToID string `json:"to,omitzero"`
	// Text is what the user wrote.
	Text string `json:"text,omitzero"`
	// URL is the path of a page that the subject leads to.
	URL string `json:"url,omitzero"`
	// Mentions are the ids of the users who were notified of the note, and Notification is the id of what they got.
	Mentions     []string `json:"mentions,omitzero"`
	Notification string   `json:"notification,omitzero"`
}

// Time returns when the note was added.
func (n *Note) Time() time.Time { return time.UnixMicro(n.Stamp).UTC() }

func objectNotes(objectID uint64) []byte { return binary.AppendUvarint([]byte(noteSpace), objectID) }

func (r RecordRef) notes() []byte { return append(append(objectNotes(r.ObjectID), r.ID...), 0) }

func (r RecordRef) noteKey(stamp int64) []byte { return appendStamp(r.notes(), stamp) }

// AddNote puts a note on a record's timeline, in the session's transaction, and sets its Stamp. It checks no
// rights. It does nothing in a dry run, or if the record neither exists nor is in the trash.
func AddNote(s *records.Session, object, id string, n *Note) error {
	o, stamp := s.Catalog.Object(object), s.NextStamp()
	if o == nil || stamp == 0 {
		return nil
	}
	latest, data, err := Latest(s.Tx, o.ID, id)
	if err != nil || data == nil && latest.Stamp == 0 {
		return err
	}
	// Another node's clock may be ahead, so the stamp is also made later than all that the timeline has.
	record := RecordRef{o.ID, id}
	n.Stamp = max(stamp, latest.Stamp+1)
	err = record.ScanNotes(s.Tx, 0, 1, func(newest *Note) bool {
		n.Stamp = max(n.Stamp, newest.Stamp+1)
		return false
	})
	if err != nil {
		return err
	}
	return store.PutJSON(s.Tx, record.noteKey(n.Stamp), n)
}

// ScanNotes visits a record's notes, newest first, until visit returns false. It begins before a stamp unless
// that is 0. expect is about how many the caller needs.
func (r RecordRef) ScanNotes(tx store.Reader, before int64, expect int, visit func(*Note) bool) error {
	keys := store.Prefix(r.notes())
	if keys.Reverse, keys.Expect = true, expect; before != 0 {
		keys.End = r.noteKey(before)
	}
	return store.ScanJSON(tx, keys, func(key []byte, n *Note) bool {
		n.Stamp = stampIn(key[len(key)-8:])
		return visit(n)
	})
}

// Note returns one of a record's notes, or nil.
func (r RecordRef) Note(tx store.Reader, stamp int64) (*Note, error) {
	return store.GetJSON[Note](tx, r.noteKey(stamp))
}

// DeleteNote removes one of a record's notes.
func (r RecordRef) DeleteNote(tx store.Writer, stamp int64) { tx.Delete(r.noteKey(stamp)) }

// deleteSomeNotes removes a part of a record's notes, and reports whether any may be left.
func (r RecordRef) deleteSomeNotes(tx store.Writer) (more bool, err error) {
	const atOnce = 256
	var keys [][]byte
	err = tx.Scan(store.Prefix(r.notes()), func(key, _ []byte) bool {
		keys = append(keys, bytes.Clone(key))
		return len(keys) < atOnce
	})
	for _, key := range keys {
		tx.Delete(key)
	}
	return len(keys) == atOnce, err
}

// expireNotes does deleteSomeNotes if an expired entry is the one that keeps its record in the trash.
func (e *Entry) expireNotes(tx store.Writer) (more bool, err error) {
	if e.Op != records.Delete {
		return false, nil
	}
	if last, err := deletionOf(tx, e.ObjectID, e.ID); last != e.WriteRef {
		return false, err
	}
	return RecordRef{e.ObjectID, e.ID}.deleteSomeNotes(tx)
}
