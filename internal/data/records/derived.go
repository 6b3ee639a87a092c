package records

import (
	"cmp"

	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/store"
)

// This file serves packages that keep something derived from the records, such as a search index.

// SourceSlots returns the slots from which a field's value is made. varies is set if it also depends on anything else: the
// clock, the reader or other records.
func SourceSlots(c *catalog.Catalog, object, field string) (slots []codec.Slot, varies bool) {
	o := objectIn(c, object)
	if o == nil {
		return nil, true
	}
	for _, f := range o.sources(o.byName[field]) {
		slots, varies = append(slots, f.slot), varies || f.Formula != nil && !f.Formula.ReadsRecordAlone()
	}
	return slots, varies
}

// ScanAfter is like Scan, for the records whose ids are greater than id, in that order.
func (s *Session) ScanAfter(object, id string, visit func(*Record) bool) error {
	h, err := s.openToRead(object)
	if err != nil {
		return err
	}
	readable, err := h.readable(rowByRow)
	if err != nil {
		return err
	}
	matches := readable.Matcher()
	err = h.table.ScanAfter(s.Tx, id, func(row query.Row) bool { return !matches(row) || visit(h.record(row)) })
	return cmp.Or(err, h.failure)
}

// SwitchObserver is called in the transaction that makes a catalog live, with the objects that differ in it.
type SwitchObserver func(tx store.Writer, live, next *catalog.Catalog, changed []string) error

// OnSwitch sets the observer of releases, before the service is used.
func (s *Service) OnSwitch(observer SwitchObserver) { s.switched = observer }
