// Package examples holds sample applications, as packages on disk that the console can also load.
package examples

import (
	"embed"
	"strings"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

//go:embed helpdesk
var files embed.FS

// HelpDesk returns the items of a small support application.
func HelpDesk() ([]authoring.Item, error) {
	entries, err := files.ReadDir("helpdesk")
	if err != nil {
		return nil, err
	}
	items := make([]authoring.Item, len(entries))
	for i, entry := range entries {
		name, itemType, _ := strings.Cut(strings.TrimSuffix(entry.Name(), ".json"), ".")
		items[i].Type, items[i].Name = metadata.Type(itemType), name
		if items[i].Definition, err = files.ReadFile("helpdesk/" + entry.Name()); err != nil {
			return nil, err
		}
	}
	return items, nil
}
