package history

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/jobs"
	"github.com/draftgate/draftgate/store"
)

// roundRecords is how many erased records share one search for their copies.
const roundRecords = 1000

// erasure is the state of the task that erases a record and all that goes with it. The records wait in
// erasingSpace. Each round erases the history of some of them, and then removes their copies.
type erasure struct {
	Cause records.Cause `json:"cause"`
	// Gone has the records of this round.
	Gone Gone `json:"gone"`
	// Sweeping is set in the round's second part. Details are then the fields that may point to its records.
	Sweeping bool                 `json:"sweeping,omitzero"`
	Details  []records.DetailLink `json:"details,omitzero"`
}

// Erase destroys a record, which may be in the trash, with its history and every copy. So it does with its
// details, and with whatever else its deletion cascades to. It starts no flow.
func (s *Service) Erase(ctx context.Context, h auth.Human, in records.DeleteInput) (*Outcome, error) {
	p, err := h.RequireRecent(auth.Admin, "erase a record for good")
	if err != nil {
		return nil, err
	}
	taskID := codec.NewID()
	err = s.data.Write(ctx, p, func(session *records.Session) error {
		// A flow would make new copies, or send some out.
		session.Actor.System, session.Triggers = true, nil
		objectID, err := session.ObjectID(in.ObjectName)
		if err != nil {
			return err
		}
		deletion, err := deletionOf(session.Tx, objectID, in.RecordID)
		if deletion.Stamp == 0 && err == nil {
			if err = session.Delete(in.ObjectName, in.RecordID); problem.CodeOf(err) == problem.NotFound {
				return problem.Reword(problem.Refuse(problem.NotFound, "recordId", "%s has no record with the id %s, nor has its trash", in.ObjectName, problem.Quote(in.RecordID)),
					"this record is already gone")
			} else if err == nil {
				deletion, err = deletionOf(session.Tx, objectID, in.RecordID)
			}
		}
		if err != nil {
			return err
		}
		queueForErasure(session.Tx, taskID, deletion)
		if err := audit.Append(session.Tx, p.Event(session.Now, audit.RecordErase, in.ObjectName, in.RecordID)); err != nil {
			return err
		}
		return s.erasures.Put(session.Tx, &jobs.Task[erasure]{ID: taskID, State: erasure{Cause: session.FullCause()}})
	})
	if err != nil {
		return nil, err
	}
	return await(ctx, s.erasures, taskID)
}

func erasingKey(taskID string, record records.WriteRef) []byte {
	return append(binary.AppendUvarint(erasingSpace.Key(taskID), record.ObjectID), record.ID...)
}

// queueForErasure takes a record out of the trash, after which nobody can read or restore it.
func queueForErasure(tx store.Writer, taskID string, deletion records.WriteRef) {
	removeFromTrash(tx, deletion)
	tx.Put(erasingKey(taskID, deletion), appendStamp(nil, deletion.Stamp))
}

func (s *Service) eraseBatch(b *jobs.Batch, task *jobs.Task[erasure]) (complete bool, err error) {
	state := &task.State
	for !state.Sweeping {
		next, err := nextToErase(b, task.ID)
		switch {
		case err != nil:
			return false, err
		case next.ID == "" && len(state.Gone.Records) == 0:
			return true, nil
		case next.ID == "" || len(state.Gone.Records) == roundRecords:
			err = s.beginSweep(b, state)
		default:
			err = s.eraseEntry(b, task, next)
		}
		if err != nil || b.Full() {
			return false, err
		}
	}
	var passes []store.Pass
	for _, link := range state.Details {
		passes = append(passes, trashedDetails(task.ID, link, &state.Gone))
	}
	if task.Place, err = s.sweep(b, task.Place, &state.Gone, passes); task.Place == nil {
		*state = erasure{Cause: state.Cause}
	}
	return false, err
}

// nextToErase names the next entry of the first record that waits. Its ID is empty if none does.
func nextToErase(tx store.Reader, taskID string) (next records.WriteRef, err error) {
	prefix := erasingSpace.Key(taskID)
	keys := store.Prefix(prefix)
	keys.Expect = 1
	err = tx.Scan(keys, func(key, stamp []byte) bool {
		r := reader(key[len(prefix):])
		objectID := r.number()
		next = records.WriteRef{Stamp: stampIn(stamp), ObjectID: objectID, ID: string(r)}
		return false
	})
	return next, err
}

// eraseEntry deletes one entry. After a record's last it deletes the notes, and leaves an entry without values,
// from which those who follow the log learn that the record is gone.
func (s *Service) eraseEntry(tx store.Writer, task *jobs.Task[erasure], ref records.WriteRef) error {
	e, err := Get(tx, ref)
	if err != nil {
		return err
	}
	if e == nil {
		if more, err := (RecordRef{ref.ObjectID, ref.ID}).deleteSomeNotes(tx); more || err != nil {
			return err
		}
		tx.Delete(erasingKey(task.ID, ref))
		task.State.Gone.Records = append(task.State.Gone.Records, RecordRef{ref.ObjectID, ref.ID})
		ref.Stamp = s.data.NextStamp()
		tx.Put(logKey(ref), (&Entry{WriteRef: ref, Op: Erased, Cause: task.State.Cause}).encode())
		return nil
	}
	tx.Put(erasingKey(task.ID, ref), appendStamp(nil, e.Previous))
	if e.Op == records.Delete {
		followers, err := Followers(tx, ref)
		if err != nil {
			return err
		}
		for _, follower := range followers {
			// One that has been restored since is a record in its own right again.
			if last, err := deletionOf(tx, follower.ObjectID, follower.ID); err != nil {
				return err
			} else if last == follower {
				queueForErasure(tx, task.ID, follower)
			}
		}
	}
	return e.remove(tx)
}

func (s *Service) beginSweep(tx store.Reader, state *erasure) error {
	live, err := s.catalogs.Live(tx)
	if err != nil {
		return err
	}
	gone, erased := &state.Gone, map[uint64]bool{}
	slices.SortFunc(gone.Records, compareRecords)
	for _, r := range gone.Records {
		erased[r.ObjectID] = true
	}
	for id, o := range objectsByID(live) {
		if erased[id] {
			gone.Objects = append(gone.Objects, o.Name)
		}
	}
	state.Sweeping = true
	state.Details = slices.DeleteFunc(records.DetailLinks(live), func(link records.DetailLink) bool { return !erased[link.MasterID] })
	return nil
}

// trashedDetails is the pass that finds the details which were deleted before their erased master was.
func trashedDetails(taskID string, link records.DetailLink, gone *Gone) store.Pass {
	prefix := trashPrefix(link.ObjectID)
	return store.Pass{Prefix: prefix, Visit: func(tx store.Writer, key, _ []byte) error {
		e, err := Get(tx, deletionIn(key[len(prefix):], link.ObjectID))
		if e == nil {
			return err
		}
		if master := e.Copy().Get(link.Slot); master != nil && gone.HasRecord(link.MasterID, string(master.Bytes())) {
			queueForErasure(tx, taskID, e.WriteRef)
		}
		return nil
	}}
}
