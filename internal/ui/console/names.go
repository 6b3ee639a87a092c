package console

import (
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/wording"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/plain"
	"github.com/draftgate/draftgate/internal/ui/page"
)

// itemName is what a page calls an item. ID is the anchor of its card.
type itemName struct {
	Type                  metadata.Type
	ID, Kind, Label, Name string
}

// nameOf names an item by its label in the first catalog that has it.
func nameOf(key metadata.Key, catalogs ...*catalog.Catalog) itemName {
	for _, c := range catalogs {
		if _, known := c.Item(key); known {
			return labelled(key, c.Label(key))
		}
	}
	return labelled(key, "")
}

// labelled names an item whose label is known. One with no label of its own goes by its name in words.
func labelled(key metadata.Key, label string) itemName {
	const maxLabelBytes = 120
	if label == "" || label == key.Name {
		label = plain.Name(key.Name)
	}
	return itemName{key.Type, anchor(key), plain.Kind(key.Type), wording.Visible(problem.Shorten(label, maxLabelBytes)), key.Name}
}

// itemProblem is a problem in a person's words, with the item that it is about and the place in it.
type itemProblem struct {
	Item    itemName
	Message string
	Path    problem.Path
}

func itemProblems(problems problem.List, catalogs ...*catalog.Catalog) []itemProblem {
	const most = 50
	var worded []itemProblem
	for _, p := range problems[:min(len(problems), most)] {
		one := itemProblem{Message: wording.Visible(p.Plain())}
		if p.Name != "" {
			one.Item, one.Path = nameOf(metadata.Key{Type: metadata.Type(p.Type), Name: p.Name}, catalogs...), p.Path
		} else {
			one.Message = page.Capital(one.Message)
		}
		worded = append(worded, one)
	}
	if left := len(problems) - most; left > 0 {
		worded = append(worded, itemProblem{Message: "And " + wording.Count(left, "more problem") + "."})
	}
	return worded
}
