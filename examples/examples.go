// Package examples holds sample applications, as packages on disk that the console can also load.
package examples

import (
	"embed"
	"strings"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

//go:embed helpdesk purchasing
var files embed.FS

// Items returns the items of the example in a folder, such as helpdesk.
func Items(folder string) ([]authoring.Item, error) {
	entries, err := files.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	items := make([]authoring.Item, len(entries))
	for i, entry := range entries {
		name, itemType, _ := strings.Cut(strings.TrimSuffix(entry.Name(), ".json"), ".")
		items[i].Type, items[i].Name = metadata.Type(itemType), name
		if items[i].Definition, err = files.ReadFile(folder + "/" + entry.Name()); err != nil {
			return nil, err
		}
	}
	return items, nil
}
