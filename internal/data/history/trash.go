package history

import (
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/store"
)

// Trash is one page of an object's deleted records, the last deleted first.
type Trash struct {
	Records    []Trashed
	NextCursor string
}

// Trashed is a deleted record's last copy, and its deletion without the fields.
type Trashed struct {
	Record   *records.Record
	Deletion *Event
}

// TrashIn returns a page of the deleted records that the session's actor may read.
func TrashIn(s *records.Session, object, cursor string) (*Trash, error) {
	objectID, err := s.ObjectID(object)
	if err != nil {
		return nil, err
	}
	prefix := trashPrefix(objectID)
	keys := store.Prefix(prefix)
	if keys.Reverse = true; cursor != "" {
		stamp, err := stampOfCursor(cursor)
		if err != nil {
			return nil, err
		}
		keys.End = appendStamp(trashPrefix(objectID), stamp)
	}
	var (
		trash    Trash
		examined int
		last     int64
		failure  error
	)
	err = s.Tx.Scan(keys, func(key, _ []byte) bool {
		deletion := deletionIn(key[len(prefix):], objectID)
		// A cursor is only a stamp, so that it names no hidden record. A page must therefore not end between equal stamps.
		if (len(trash.Records) >= pageEvents || examined >= pageEvents*examinedEach) && deletion.Stamp != last {
			trash.NextCursor = cursorOf(last)
			return false
		}
		examined, last = examined+1, deletion.Stamp
		failure = trash.add(s, object, deletion)
		return failure == nil
	})
	if err == nil {
		err = failure
	}
	return &trash, err
}

func (t *Trash) add(s *records.Session, object string, deletion records.WriteRef) error {
	record, err := GetRecord(s, object, deletion.ID)
	if problem.CodeOf(err) == problem.NotFound {
		return nil
	} else if err != nil {
		return err
	}
	e, err := Get(s.Tx, deletion)
	if e != nil {
		t.Records = append(t.Records, Trashed{record, eventOf(e)})
	}
	return err
}
