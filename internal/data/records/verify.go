package records

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/jobs"
	"github.com/draftgate/draftgate/store"
)

// VerifyIndexes returns an error unless the indexes and the summaries of live's objects agree with their
// records. It names each object that has a fault.
func VerifyIndexes(tx store.Reader, live *catalog.Catalog) error {
	building, buildErr := jobs.AnyTask(tx, buildTasks)
	cleaning, cleanupErr := jobs.AnyTask(tx, cleanupTasks)
	faults := []error{buildErr, cleanupErr}
	session := NewSession(store.NewOverlay(tx), live, live, Actor{System: true}, time.Time{})
	for name := range live.Names(metadata.TypeObject) {
		o := objectIn(live, name)
		if o == nil {
			continue
		}
		err := o.table.Verify(tx)
		if wrong, ok := errors.AsType[*query.IndexError](err); ok {
			var fields []*field
			for _, column := range wrong.Index.Columns {
				fields = append(fields, o.inSlot(column.Slot))
			}
			err = fmt.Errorf("the index on %s is wrong: %w", fieldNames(fields), err)
		} else if errors.Is(err, query.ErrStrayEntries) && (building || cleaning) {
			err = nil
		}
		for _, s := range o.usage().summaries {
			if err == nil && !s.volatile { // one that reads the clock is right only when it is refreshed
				err = s.verify(session)
			}
		}
		if err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", name, err))
		}
	}
	return errors.Join(faults...)
}

// verify compares each parent's stored value and running figures with its children.
func (s *summary) verify(session *Session) error {
	var fault error
	err := s.parent.table.Scan(session.Tx, query.Cond{}, func(row query.Row) bool {
		id, stored := string(row.ID()), row.Data.Get(s.field.slot)
		running, runningErr := s.value(session, id)
		actual, actualErr := s.compute(session, id)
		actual, fault = s.rounded(actual), cmp.Or(runningErr, actualErr)
		if fault == nil && (!codec.Equal(stored, actual) || !codec.Equal(running, actual)) {
			fault = fmt.Errorf("the summary %s.%s of %s is stored as %v and runs at %v, but its children make %v",
				s.parent.name, s.field.Name, id, stored.Decode(), running.Decode(), actual.Decode())
		}
		return fault == nil
	})
	return cmp.Or(err, fault)
}
