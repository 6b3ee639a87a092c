package compile

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

func (c *Context) lookUp(t metadata.Type, name string) (definition any, exists bool) {
	key := metadata.Key{Type: t, Name: name}
	if name == "" {
		return nil, false
	}
	if key != c.self {
		if c.uses == nil {
			c.uses = map[metadata.Key]struct{}{}
		}
		c.uses[key] = struct{}{}
	}
	return c.resolver.Definition(key)
}

// Exists reports whether there is an item, and records the dependency.
func (c *Context) Exists(t metadata.Type, name string) bool {
	_, exists := c.lookUp(t, name)
	return exists
}

// Names yields the names of the items of a type, for suggestions.
func (c *Context) Names(t metadata.Type) iter.Seq[string] { return c.resolver.Names(t) }

// FlowsOn returns the flows that a write to an object's records triggers.
func (c *Context) FlowsOn(object string) []*metadata.Flow { return c.resolver.FlowsOn(object) }

// Find returns an item's definition, or nil, and records the dependency.
func Find[T any](c *Context, t metadata.Type, name string) *T {
	definition, _ := c.lookUp(t, name)
	typed, _ := definition.(*T)
	return typed
}

// Need is like Find, and reports at a path that the item does not exist.
// If the result is nil, the caller has nothing more to report.
func Need[T any](c *Context, at problem.Path, t metadata.Type, name string) *T {
	definition, exists := c.lookUp(t, name)
	if !exists {
		c.unknownItem(at, t, name)
	}
	typed, _ := definition.(*T)
	return typed
}

// unknown reports a name that is none of the candidates.
func (c *Context) unknown(at problem.Path, what, name string, candidates iter.Seq[string]) {
	c.reportUnknown(at, what, name, func() string { return advise(name, candidates) })
}

// unknownItem reports a name that is neither an item of a type nor one of the built-in names.
func (c *Context) unknownItem(at problem.Path, t metadata.Type, name string, builtin ...string) {
	c.reportUnknown(at, string(t), name, func() string {
		return c.resolver.Advice(fmt.Sprint(t, builtin, name), func() string { return advise(name, concat(c.Names(t), slices.Values(builtin))) })
	})
}

func (c *Context) reportUnknown(at problem.Path, what, name string, advice func() string) {
	if !c.Full() && (name != "" || !c.HasUndecodedKey(parent(at))) {
		c.Errorf(at, "there is no %s %s; %s", strings.ReplaceAll(what, "_", " "), problem.Quote(name), advice())
	}
}

func advise(name string, candidates iter.Seq[string]) string {
	for range candidates {
		return problem.Suggest(name, candidates)
	}
	return "draft it first"
}

// Object implements metadata.Objects. It also gives nil for an object whose
// fields did not decode, since nothing can be judged against it.
func (c *Context) Object(name string) *metadata.Object {
	if name == metadata.SysUserName {
		return metadata.SysUser
	}
	object := Find[metadata.Object](c, metadata.TypeObject, name)
	if object == nil || object.IsPartial() && object.Fields.Len() == 0 {
		return nil
	}
	return object
}

// NeedTarget is like Need, for an object that a lookup points to. That may be sys_user.
func (c *Context) NeedTarget(at problem.Path, name string) *metadata.Object {
	switch {
	case name == metadata.SysUserName || c.Exists(metadata.TypeObject, name):
		return c.Object(name)
	case strings.HasPrefix(name, "sys_") && problem.Nearest(name, slices.Values([]string{metadata.SysUserName})) == "":
		c.Unsupportedf(at, "the platform object %s is not supported; the only one is sys_user, as the target of a lookup, so use an object of your own", problem.Quote(name))
	default:
		c.unknownItem(at, metadata.TypeObject, name, metadata.SysUserName)
	}
	return nil
}

// NeedObject is like Need, for an object whose records are read or written. That cannot be sys_user.
func (c *Context) NeedObject(at problem.Path, name string) *metadata.Object {
	switch {
	case c.Exists(metadata.TypeObject, name):
		return c.Object(name)
	case strings.HasPrefix(name, "sys_"):
		c.Unsupportedf(at, "the platform object %s is not supported here; users can only be the target of a lookup or be read by a flow, so use an object of your own", problem.Quote(name))
	default:
		c.unknownItem(at, metadata.TypeObject, name)
	}
	return nil
}

func concat(sequences ...iter.Seq[string]) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, sequence := range sequences {
			for name := range sequence {
				if !yield(name) {
					return
				}
			}
		}
	}
}
