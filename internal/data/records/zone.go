package records

import (
	"slices"

	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/store"
)

// ZoneChanged rebuilds the summaries whose values may depend on the time zone. It is called inside the
// transaction that changes the deployment's zone. No other stored record data depends on the zone.
func (s *Service) ZoneChanged(tx store.Writer, live *catalog.Catalog) error {
	session := s.publishingSession(tx, live, nil)
	for name := range live.Names(metadata.TypeObject) {
		child := objectIn(live, name)
		if child == nil {
			continue
		}
		for _, summary := range child.usage().summaries {
			if !summary.mayDependOnZone() {
				continue
			}
			if err := summary.rebuild(session); err != nil {
				return err
			}
		}
	}
	return nil
}

// mayDependOnZone reports whether the summary reads the clock, has a filter that needs a zone, or reads a
// formula that may involve a date.
func (s *summary) mayDependOnZone() bool {
	isFormula := func(f *field) bool { return f.Formula != nil }
	mayBeDate := func(f *field) bool {
		return !isFormula(f) && f.kind.IsQuoted() && !f.kind.Traits().Chosen
	}
	return s.volatile || !s.field.Summary.Filter.IsBound() || slices.ContainsFunc(s.reads, isFormula) && slices.ContainsFunc(s.reads, mayBeDate)
}
