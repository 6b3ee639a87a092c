package catalog

import (
	"testing"

	"github.com/draftgate/draftgate/internal/model/metadata"
)

// In store format 1, enable.files gave no field a key.
func TestAttachmentsWithoutAKeyStayWhereTheyAre(t *testing.T) {
	key := metadata.Key{Type: metadata.TypeObject, Name: "note"}
	old := Item{Key: key, Raw: []byte(`{"enable":{"files":true},"fields":{"title":{"type":"text"}}}`), Layout: &Layout{ID: 1, Keys: map[string]uint32{"title": 1}, LastKey: 1}}
	live := Restore([]Item{old})
	for name, definition := range map[string]string{
		"attachments": `{"enable":{"files":true},"fields":{"body":{"type":"text"}}}`,
		"papers":      `{"fields":{"body":{"type":"text"},"papers":{"type":"file","multiple":true,"renamedFrom":"attachments"}}}`,
	} {
		next := live.NextLayout(Item{Key: key, Raw: []byte(definition)})
		if got, listed := next.Keys[name]; !listed || got != live.FieldKey("note", "attachments") || next.Keys["body"] != 2 {
			t.Errorf("%s gives the keys %v", definition, next.Keys)
		}
	}
}
