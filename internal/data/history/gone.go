package history

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/platform/jobs"
	"github.com/draftgate/draftgate/store"
)

// Gone is data that an admin has destroyed, and of which no copy may remain. It is either some erased records,
// or a purged object, or a purged field.
type Gone struct {
	// Records are the erased records, in the order of compareRecords.
	Records []RecordRef `json:"records,omitzero"`
	// Objects are the names of their objects.
	Objects []string `json:"objects,omitzero"`

	// ObjectID and Object are the stable id and the name of the object of a purge.
	ObjectID uint64 `json:"objectId,omitzero"`
	Object   string `json:"object,omitzero"`
	// Slots are those of the purged field. If there are none, the whole object is purged.
	Slots []codec.Slot `json:"slots,omitzero"`
	// Key is the purged field's first key, and Fields are the names that it has had. Converted is set if the
	// field lives on in another slot.
	Key       uint32   `json:"key,omitzero"`
	Fields    []string `json:"fields,omitzero"`
	Converted bool     `json:"converted,omitzero"`
	// RemovedAt is when the purged data left the app. No copy was begun after that.
	RemovedAt time.Time `json:"removedAt,omitzero"`
}

// RecordRef names a record.
type RecordRef struct {
	ObjectID uint64 `json:"object"`
	ID       string `json:"id"`
}

func compareRecords(a, b RecordRef) int {
	return cmp.Or(strings.Compare(a.ID, b.ID), cmp.Compare(a.ObjectID, b.ObjectID))
}

// HasRecord reports whether a record is gone as a whole.
func (g *Gone) HasRecord(objectID uint64, id string) bool {
	_, erased := slices.BinarySearchFunc(g.Records, RecordRef{objectID, id}, compareRecords)
	return erased || g.ObjectID == objectID && len(g.Slots) == 0
}

// HasID reports whether a record of any object with that id was erased.
func (g *Gone) HasID(id string) bool {
	_, erased := slices.BinarySearchFunc(g.Records, id, func(r RecordRef, id string) int { return strings.Compare(r.ID, id) })
	return erased
}

// HasValue reports whether a record's value in a slot is gone.
func (g *Gone) HasValue(objectID uint64, id string, slot codec.Slot) bool {
	return g.HasRecord(objectID, id) || g.ObjectID == objectID && slices.Contains(g.Slots, slot)
}

// Copies returns the passes that remove a package's copies of what is gone. It is called for each batch,
// and must return the same list each time.
type Copies func(gone *Gone) []store.Pass

// AddCopies has every erase and purge also remove a package's copies. Call it before the service is used.
func (s *Service) AddCopies(copies Copies) { s.copies = append(s.copies, copies) }

// sweep does one batch of the passes, and then of those that remove the copies. It returns what Batch.Walk does.
func (s *Service) sweep(b *jobs.Batch, from []byte, gone *Gone, passes []store.Pass) (next []byte, err error) {
	for _, copies := range s.copies {
		passes = append(passes, copies(gone)...)
	}
	return b.Walk(from, passes...)
}

// Outcome is the answer to an erase or a purge.
type Outcome struct {
	// Complete is false while the copies are still being removed in the background.
	Complete bool `json:"complete"`
}

// patience is how long a caller waits for an erase or a purge.
const patience = 20 * time.Second

func await[T any](ctx context.Context, tasks *jobs.Tasks[T], id string) (*Outcome, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	task, err := tasks.Wait(ctx, id)
	if errors.Is(err, context.DeadlineExceeded) {
		return &Outcome{}, nil
	}
	return &Outcome{Complete: task == nil || !task.Ended.IsZero()}, err
}
