package records

import (
	"github.com/draftgate/draftgate/internal/access"
	"github.com/draftgate/draftgate/internal/catalog"
	"github.com/draftgate/draftgate/internal/problem"
	"github.com/draftgate/draftgate/store"
)

// Impact is what publishing would mean for the stored records of one object.
type Impact struct {
	Object            string
	Notes, Violations []Note
}

// Note has a text with the count and one without.
type Note struct {
	Path            problem.Path
	Text, Uncounted string
}

// Impact finds nothing while no record can be stored.
func (s *Service) Impact(store.Reader, *catalog.Catalog, *catalog.Catalog, []string) ([]Impact, error) {
	return nil, nil
}

// Apply does nothing while no record can be stored.
func (s *Service) Apply(store.Writer, *catalog.Catalog, *catalog.Catalog, []string, []string, *access.Principal) (map[string]int, error) {
	return nil, nil
}
