package records

import "slices"

// ReadAhead fetches some records and their locks together, before they are changed one by one.
// A store across a network then needs no round trip for each. It changes no outcome.
func (s *Session) ReadAhead(object string, ids []string) error {
	o := objectIn(s.Catalog, object)
	if o == nil || len(ids) < 2 {
		return nil
	}
	if err := o.table.Touch(s.Tx, ids); err != nil || !s.locks().apply() {
		return err
	}
	_, err := o.lockedAmong(s.Tx, slices.Sorted(slices.Values(ids)))
	return err
}
