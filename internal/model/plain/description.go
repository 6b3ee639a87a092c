package plain

import (
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/model/metadata"
)

// Description is what a change to one item means.
type Description struct {
	// Lines say what changes, one sentence each. An author's words that could pass for more than a name are in quotes.
	Lines []string `json:"lines"`
}

// Versions is a change to one item.
type Versions[T any] struct {
	Key metadata.Key
	// Before is nil for a new item, and After for a deleted one.
	Before, After       *T
	RawBefore, RawAfter jsontext.Value
	// Live and Next are the catalog before and after all that is published together.
	Live, Next Catalog
}

// describe starts a description: with an item's deletion, with each of its
// changes, or with its addition and the clause that introduce gives.
func (v Versions[T]) describe(noun string, introduce func(*T) string) Description {
	var d Description
	switch {
	case v.After == nil:
		d.say("Deletes the %s %s.", noun, Item(v.Live, v.Key.Type, v.Key.Name))
	case v.Before == nil:
		d.say("Adds the %s %s%s.", noun, Item(v.Next, v.Key.Type, v.Key.Name), introduce(v.After))
	default:
		d.Lines = Changes(v.Key, Version{v.Live, v.RawBefore}, Version{v.Next, v.RawAfter})
	}
	return d
}

// label names another item.
func (v Versions[T]) label(t metadata.Type, name string) string { return Item(v.Next, t, name) }

func (d *Description) say(format string, args ...any) {
	d.Lines = append(d.Lines, fmt.Sprintf(format, args...))
}
