package records

import (
	"fmt"
	"slices"

	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/platform/jobs"
	"github.com/draftgate/draftgate/store"
)

// The names of the package's tasks.
const buildTasks, cleanupTasks = "builds", "cleanups"

// leftover is derived data that no catalog uses any more: the keys with a prefix, or the values in some
// slots of an object's records. It is deleted in the background.
type leftover struct {
	Prefix []byte       `json:"prefix,omitzero"`
	Object uint64       `json:"object,omitzero"`
	Slots  []codec.Slot `json:"slots,omitzero"`
}

func (l leftover) taskID() string {
	return fmt.Sprintf("%x %d %d", l.Prefix, l.Object, l.Slots[:min(len(l.Slots), 1)])
}

func cleanUp(batch *jobs.Batch, task *jobs.Task[leftover]) (complete bool, err error) {
	l := task.State
	pass := store.Clearing(l.Prefix)
	if l.Prefix == nil {
		pass = emptying(query.NewTable(l.Object), l.Slots)
	}
	task.Place, err = batch.Walk(task.Place, pass)
	return task.Place == nil, err
}

// emptying is the pass that deletes the values in some slots, which no index may hold.
func emptying(table *query.Table, slots []codec.Slot) store.Pass {
	return table.Pass(func(tx store.Writer, row query.Row) error {
		record := codec.Edit(row.Data, 0)
		for _, slot := range slots {
			record.Set(slot, nil)
		}
		if rest := record.Record(); !slices.Equal(rest, row.Data) {
			table.WriteUnindexed(tx, string(row.ID()), rest)
		}
		return nil
	})
}

// discard deletes as much as fits in the batch, and leaves the rest to tasks.
func (s *Service) discard(batch *jobs.Batch, leftovers []leftover) error {
	for _, l := range leftovers {
		task := &jobs.Task[leftover]{ID: l.taskID(), State: l}
		var complete bool
		var err error
		if !batch.Full() {
			complete, err = cleanUp(batch, task)
		}
		if err == nil && !complete {
			err = s.cleanups.Put(batch, task)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// claimPrefixes stops any cleanup of the ranges that the build is about to fill. The build clears them itself.
func (b *build) claimPrefixes(tx store.Writer) error {
	for _, p := range b.parts {
		for _, prefix := range p.prefixes() {
			if _, err := b.service.cleanups.Cancel(tx, leftover{Prefix: prefix}.taskID()); err != nil {
				return err
			}
		}
	}
	return nil
}

// leftoversOfFailure is all that the build may have made by the time that it fails.
func (b *build) leftoversOfFailure() []leftover {
	leftovers := []leftover{{Prefix: noteSpace.Key(b.state.ID)}}
	for _, p := range b.parts {
		for _, prefix := range p.prefixes() {
			leftovers = append(leftovers, leftover{Prefix: prefix})
		}
		if p.before != nil && p.derives() && p.after.lastSlot > p.before.lastSlot {
			unused := leftover{Object: p.after.id}
			for slot := p.before.lastSlot + 1; slot <= p.after.lastSlot; slot++ {
				unused.Slots = append(unused.Slots, slot)
			}
			leftovers = append(leftovers, unused)
		}
	}
	return leftovers
}

// retire discards what only the live catalog or the build itself needed. The values of a removed summary stay
// in the records, like those of any removed field.
func (b *build) retire(batch *jobs.Batch) error {
	var leftovers []leftover
	for _, name := range b.changed {
		before, after := objectIn(b.Live, name), objectIn(b.next, name)
		if before == nil {
			continue
		}
		for _, index := range before.table.IndexesNotIn(after.tableOrNil()) {
			leftovers = append(leftovers, leftover{Prefix: index.Prefix()})
		}
		movedFrom := leftover{Object: before.id}
		for _, f := range before.fields {
			kept := after.inSlot(f.slot)
			if f.Summary != nil && (kept == nil || kept.Summary == nil) {
				batch.Delete(before.key(sweepSpace, f.slotPart()))
				leftovers = append(leftovers, leftover{Prefix: before.figuresPrefix(f)})
			}
			if kept == nil && objectIn(b.Next, name).inSlot(f.slot) != nil {
				movedFrom.Slots = append(movedFrom.Slots, f.slot)
			}
		}
		if movedFrom.Slots != nil {
			leftovers = append(leftovers, movedFrom)
		}
	}
	for _, p := range b.parts {
		for _, s := range p.own {
			if !s.volatile {
				leftovers = append(leftovers, leftover{Prefix: s.shareKey("")})
			} else if err := s.makeSweepDue(batch); err != nil { // the day may have changed during the build
				return err
			}
		}
	}
	return b.service.discard(batch, leftovers)
}
