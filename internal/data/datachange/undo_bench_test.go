package datachange_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/data/datachange"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/testing/apptest"
)

// BenchmarkUndo drafts and applies the undo of a change to 20,000 records, and then the undo of that, and so on.
func BenchmarkUndo(b *testing.B) {
	const size, item = 20_000, `{"name": "An item of the usual length", "price": 1}`
	for name, change := range map[string]string{
		"updates":   `{"op": "update", "objectName": "item", "where": {}, "set": {"price": 2}}`,
		"deletions": `{"op": "delete", "objectName": "item", "where": {}}`,
	} {
		b.Run(name, func(b *testing.B) {
			app := apptest.New(b)
			app.Publish(apptest.Item(metadata.TypeObject, "item", `{"name": "item", "label": "Item", "fields": {"name": {"type": "text"}, "price": {"type": "number"}}}`))
			apply := func(arguments string) string {
				var c *datachange.Change
				in, err := shape.DecodeArguments[datachange.DraftInput]([]byte(arguments))
				if err == nil {
					c, err = app.DataChanges.Draft(b.Context(), app.Admin.Principal(), *in)
				}
				if err == nil {
					_, err = app.DataChanges.Apply(b.Context(), app.Admin, c.ID, datachange.ApplyInput{Revision: c.Revision})
				}
				if err == nil {
					err = app.DataChanges.RunDue(b.Context())
				}
				if err != nil || c.Counts.Writes() != size {
					b.Fatal(err, c)
				}
				return c.ID
			}
			apply(`{"op": "import", "objectName": "item", "rows": [` + strings.Repeat(item+",", size-1) + item + `]}`)
			last := apply(change)
			for b.Loop() {
				last = apply(fmt.Sprintf(`{"op": "undo", "of": {"changeId": %q}}`, last))
			}
		})
	}
}
