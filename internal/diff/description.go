package diff

import (
	"fmt"

	"github.com/draftgate/draftgate/internal/flowplan"
	"github.com/draftgate/draftgate/internal/metadata"
)

// Description is what a change to one item means.
type Description struct {
	// Lines say what changes, one sentence each. An author's own words appear only in quotes.
	Lines []string `json:"lines"`
}

// Catalog is the items around the one that changes.
type Catalog interface {
	// Definition returns a decoded definition, such as a *metadata.Object, or nil.
	Definition(key metadata.Key) any
	// FieldKey identifies a declared field's stored values within its object.
	FieldKey(object, field string) uint32
	// Flow returns a flow's plan, or nil if it is missing or has errors.
	Flow(name string) *flowplan.Plan
}

// Versions is a change to one item.
type Versions[T any] struct {
	Name string
	// Before is nil for a new item, and After for a deleted one.
	Before, After *T
	// Changes is what Changes returned for the two.
	Changes []Change
	// Live and Next are the catalog before and after all that is published together.
	Live, Next Catalog
}

// describe starts a description: with an item's deletion, with each of its
// changes, or with its addition and the clause that introduce gives.
func (v Versions[T]) describe(noun string, introduce func(*T) string) Description {
	var d Description
	switch {
	case v.After == nil:
		d.say("Deletes the %s %s.", noun, word(v.Name))
	case v.Before == nil:
		d.say("Adds the %s %s%s.", noun, word(v.Name), introduce(v.After))
	default:
		d.Lines = InWords(v.Changes)
	}
	return d
}

// orZero lets a missing version be read as one that holds nothing.
func orZero[T any](version *T) *T {
	if version == nil {
		return new(T)
	}
	return version
}

func (d *Description) say(format string, args ...any) {
	d.Lines = append(d.Lines, fmt.Sprintf(format, args...))
}
