package search

import (
	"cmp"

	"github.com/draftgate/draftgate/internal/data/records"
)

// One round trip reads at most loadRecords records, and about loadBytes.
const (
	firstLoadRecords = 16
	loadRecords      = 256
	loadBytes        = 2 << 20
)

// loader reads an object's records by id. It sizes each page by the one before, so that long texts do not fill the memory.
type loader struct{ pageSize int }

// each visits the readable records among ids, until visit returns false. It returns the ids after that one.
func (l *loader) each(s *records.Session, object string, ids []string, visit func(*records.Record) bool) (rest []string, err error) {
	for len(ids) > 0 {
		page := ids[:min(len(ids), cmp.Or(l.pageSize, firstLoadRecords))]
		found, err := s.GetMany(object, page)
		if err != nil {
			return nil, err
		}
		largest := 1
		for i, record := range found {
			if record == nil {
				continue
			}
			if largest = max(largest, record.Size()); !visit(record) {
				return ids[i+1:], nil
			}
		}
		ids, l.pageSize = ids[len(page):], max(1, min(loadRecords, loadBytes/largest))
	}
	return nil, nil
}
