package records

import (
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/data/records/query"
)

// fill gives a new field its values in the stored records.
type fill struct {
	to    *field
	value func(query.Row) (codec.Value, error)
}

// fills returns what a release fills in an object's records. before may be nil.
func (s *Session) fills(_, _ *object) ([]fill, error) { return nil, nil }
