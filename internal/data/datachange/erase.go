package datachange

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/history"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/store"
)

// Copies implements history.Copies: it removes erased records and purged values from all plans.
func (s *Service) Copies(gone *history.Gone) []store.Pass {
	return []store.Pass{
		{Prefix: waiting.Key(), Visit: func(tx store.Writer, _, id []byte) error { return s.interrupt(tx, string(id)) }},
		{Prefix: chunks.Key(), Visit: func(tx store.Writer, key, raw []byte) error { return forget(tx, gone, key, raw) }},
	}
}

// interrupt ends a draft that is under way, because it may hold steps in memory that are yet to be stored.
func (s *Service) interrupt(tx store.Writer, id string) error {
	p, err := loadPlan(tx, id)
	if p == nil || p.Status != Drafting {
		return err
	}
	p.end(tx, Failed, s.now(), problem.Errorf("an admin erased data while this was being worked out; draft the change again"))
	return s.schedule(tx, p)
}

// forget rewrites one chunk. An erased step keeps its place, so that the numbers of the others hold.
func forget(tx store.Writer, gone *history.Gone, key, raw []byte) error {
	entries := decodeEntries(raw)
	isErased := func(e entry) bool { return e.Op != "" && gone.HasRecord(e.Object, e.ID) }
	isPurged := func(e entry) bool {
		return slices.ContainsFunc(e.Cells, func(c records.Cell) bool { return gone.HasValue(e.Object, e.ID, c.Slot) })
	}
	if !slices.ContainsFunc(entries, isErased) && !slices.ContainsFunc(entries, isPurged) {
		return nil
	}
	id, _, _ := bytes.Cut(key[len(chunks):], []byte{0})
	p, err := loadPlan(tx, string(id))
	if p == nil {
		return err
	}
	first := int(binary.BigEndian.Uint64(key[len(key)-8:]))
	toCome := bytes.HasPrefix(key, listPrefix(p.ID, Writes)) && (p.Status == Drafted || p.Status == Running)
	var skipped appender
	for i, e := range entries {
		if !isErased(e) {
			entries[i].Cells = slices.DeleteFunc(e.Cells, func(c records.Cell) bool { return gone.HasValue(e.Object, e.ID, c.Slot) })
			continue
		}
		entries[i] = entry{Row: e.Row, Reasons: hiddenReason}
		if toCome && first+i >= p.Done {
			*p.Counts.of(e.Op)--
			p.Reach = addReach(p.Reach, e.Reach, -1)
			skipped.add(p, Skipped, &entries[i])
		}
	}
	skipped.put(tx)
	tx.Put(key, encodeEntries(entries))
	p.Notes = nil // they may quote records
	return p.save(tx)
}
