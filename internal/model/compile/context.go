// Package compile finds what is wrong with a decoded definition: references that
// lead nowhere or do not fit their use, expressions of the wrong type, features
// that are not supported. It has one function for each type of item, which
// checks the item and returns its compiled form: what the runtime needs of it.
//
// A check reads other items' definitions, never their compiled forms, so an
// item depends only on what its own check looks up.
//
// One mistake gives one error. Where a mistake elsewhere leaves something "in
// doubt", such as the names of a list that did not decode, what would be checked
// against it is skipped. A nil object, field or dataset means the same.
package compile

import (
	"iter"
	"maps"
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// Resolver gives a check the other items of the application.
type Resolver interface {
	// Definition returns an item as metadata.Decode gave it, such as a
	// *metadata.Object. An item may exist and yet have no definition, if none of
	// it could be decoded.
	Definition(key metadata.Key) (definition any, exists bool)
	// Names yields the names of the items of a type. Listing them makes none a dependency.
	Names(t metadata.Type) iter.Seq[string]
	// FlowsOn returns the flows that a write to an object's records triggers.
	FlowsOn(object string) []*metadata.Flow
	// Advice returns the suggestion that compute makes for a missing name. Many items may miss the
	// same name, so the result may be cached under the key until an item is added or removed.
	Advice(key string, compute func() string) string
}

// Context is what the checks of all types of item share: the findings so linked, access to other items, and the
// checks of things that any definition may hold, such as a field's name, an expression, a filter or a value.
// What only one part of a definition needs is on a type that embeds the Context, such as fieldCheck.
type Context struct {
	Findings
	// CodeSize adds up the sizes of the item's compiled expressions and templates.
	CodeSize int

	resolver Resolver
	self     metadata.Key
	uses     map[metadata.Key]struct{}
	// embedders maps an action's name to the first object that embeds an action of that name. It is filled on first use.
	embedders map[string]*metadata.Object
}

// NewContext starts the check of the item self. undecoded are the problems that
// metadata.Decode reported; nothing more is reported at or below their paths.
func NewContext(resolver Resolver, self metadata.Key, undecoded problem.List) *Context {
	return &Context{Findings: Findings{Errors: slices.Clip(undecoded), undecoded: undecoded}, resolver: resolver, self: self}
}

// Uses returns every other item that the check looked up, found or not, in order.
func (c *Context) Uses() []metadata.Key {
	return slices.SortedFunc(maps.Keys(c.uses), metadata.Key.Compare)
}
