package catalogs

import (
	"slices"

	"github.com/draftgate/draftgate/internal/model/metadata"
)

// SubjectLabel returns the label of an audit event's subject, or "": that of an item, published
// or drafted, or for a record, whose type is the name of its object, that of the object.
func (s *Snapshot) SubjectLabel(subjectType, name string) string {
	key := metadata.Key{Type: metadata.Type(subjectType), Name: name}
	if !slices.Contains(metadata.Types, key.Type) {
		key = metadata.Key{Type: metadata.TypeObject, Name: subjectType}
	}
	if item, live := s.Live.Item(key); live {
		return item.Label()
	}
	if draft := s.Draft(key); draft != nil && draft.Raw != nil {
		return draft.Label()
	}
	return ""
}
