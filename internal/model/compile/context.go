// Package compile finds what is wrong with a decoded definition: references that
// lead nowhere or do not fit their use, expressions of the wrong type, features
// that are not supported. It has one function for each type of item, which
// also returns what the runtime needs of the item.
//
// A check reads other items' definitions, never their compiled forms, so an
// item depends only on what its own check looks up.
package compile

import (
	"iter"
	"maps"
	"slices"
	"strings"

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
	// Advice returns what compute gives. It may remember that by the key for as long
	// as the items' names stay the same, since many items can lack the same one.
	Advice(key string, compute func() string) string
}

// maxFindings ends the report on a definition that is mostly mistakes.
const maxFindings = 200

// Context is the check of one item. Paths in it address array elements by index.
type Context struct {
	// Errors begins with the problems of decoding.
	Errors   problem.List
	Warnings problem.List
	// CodeSize adds up the sizes of the item's compiled expressions and templates.
	CodeSize int

	resolver  Resolver
	self      metadata.Key
	undecoded problem.List
	uses      map[metadata.Key]struct{}
	// embedders holds, by an action's name, the first object that embeds one. It is filled on first use.
	embedders map[string]*metadata.Object
}

// NewContext starts the check of the item self. undecoded are the problems that
// metadata.Decode reported; nothing more is reported at or below their paths.
func NewContext(resolver Resolver, self metadata.Key, undecoded problem.List) *Context {
	return &Context{Errors: slices.Clip(undecoded), resolver: resolver, self: self, undecoded: undecoded}
}

// CanWait reports whether an error only says that an item has not been drafted
// yet, where it cannot be drafted first: the child object of a summary, whose
// own lookup needs the parent. Such an error blocks publishing, not drafting.
func CanWait(p problem.Problem) bool { return p.Code == problem.NotFound }

// Uses returns every other item that the check looked up, found or not, in order.
func (c *Context) Uses() []metadata.Key {
	return slices.SortedFunc(maps.Keys(c.uses), metadata.Key.Compare)
}

// Errorf reports a mistake.
func (c *Context) Errorf(at problem.Path, format string, args ...any) {
	c.add(&c.Errors, problem.New(problem.Invalid, at, format, args...))
}

// Unsupportedf reports a feature that Draftgate lacks. The message names what to use instead.
func (c *Context) Unsupportedf(at problem.Path, format string, args ...any) {
	c.add(&c.Errors, problem.New(problem.Unsupported, at, format, args...))
}

// Warnf reports something that works, but probably not as it was meant.
func (c *Context) Warnf(at problem.Path, format string, args ...any) {
	c.add(&c.Warnings, problem.New(problem.Invalid, at, format, args...))
}

// Missingf reports that the key at a path is absent, unless the object that
// lacks it has a key that did not decode, which may be this one misspelt.
func (c *Context) Missingf(at problem.Path, format string, args ...any) {
	if !c.HasUndecodedKey(parent(at)) {
		c.Errorf(at, format, args...)
	}
}

// Report adds errors that another package found, with at put before their paths.
func (c *Context) Report(at problem.Path, problems problem.List) {
	for _, p := range problems {
		p.Path = at.Key(string(p.Path))
		c.add(&c.Errors, p)
	}
}

// ReportUndecoded adds the problems of a further shape.Decode, such as that of a
// node's config. Nothing more is reported at or below their paths.
func (c *Context) ReportUndecoded(problems problem.List) {
	c.Report("", problems)
	c.undecoded = append(slices.Clip(c.undecoded), problems[:min(len(problems), max(maxFindings-len(c.undecoded), 0))]...)
}

// HasUndecodedKey reports whether the value at a path, or a member of it, did not decode.
func (c *Context) HasUndecodedKey(at problem.Path) bool {
	return slices.ContainsFunc(c.undecoded, func(p problem.Problem) bool { return p.Path == at || parent(p.Path) == at })
}

// IsUndecoded reports whether the value at a path, or one that holds it, did not decode.
func (c *Context) IsUndecoded(at problem.Path) bool {
	return slices.ContainsFunc(c.undecoded, func(p problem.Problem) bool { return within(at, p.Path) })
}

// maxListed bounds the lists whose elements are each compared with many others.
const maxListed = 200

// tooMany reports a list at a path that is longer than maxListed.
func (c *Context) tooMany(at problem.Path, length int) bool {
	if length > maxListed {
		c.add(&c.Errors, problem.New(problem.TooLarge, at, "there are %d entries; the limit is %d", length, maxListed))
	}
	return length > maxListed
}

// Full reports whether further errors are dropped, so that searching for them can stop.
func (c *Context) Full() bool { return len(c.Errors) > maxFindings }

func (c *Context) add(findings *problem.List, p problem.Problem) {
	if len(*findings) > maxFindings || c.IsUndecoded(p.Path) {
		return
	}
	if len(*findings) == maxFindings {
		p = problem.New(problem.Invalid, "", "there are more findings than the %d listed; fix these and try again", maxFindings)
	}
	*findings = append(*findings, p)
}

func within(path, ancestor problem.Path) bool {
	rest, ok := strings.CutPrefix(string(path), string(ancestor))
	return ok && (rest == "" || rest[0] == '.')
}

func parent(path problem.Path) problem.Path {
	return path[:max(strings.LastIndexByte(string(path), '.'), 0)]
}
