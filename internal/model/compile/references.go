package compile

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// Capabilities checks a list of required capabilities. One needs no item of its own if a permission set grants it.
func (c *Context) Capabilities(at problem.Path, names []string) {
	c.checkCapabilities(at, names, c.isGranted)
}

// grantedCapabilities checks those that a permission set grants. It may make one up, unless that looks like a slip.
func (c *Context) grantedCapabilities(at problem.Path, names []string) {
	c.checkCapabilities(at, names, func(name string) bool {
		return metadata.DottedName.Check("", name) == nil && !metadata.IsSlip(name, problem.Nearest(name, c.capabilityNames()))
	})
}

// isGranted reports whether a permission set grants a capability, and records the dependency on that set.
func (c *Context) isGranted(capability string) bool {
	for name := range c.Names(metadata.TypePermission) {
		definition, _ := c.resolver.Definition(metadata.Key{Type: metadata.TypePermission, Name: name})
		if set, _ := definition.(*metadata.Permission); set != nil && slices.Contains(set.SystemPermissions, capability) {
			return c.Exists(metadata.TypePermission, name)
		}
	}
	for name := range c.Names(metadata.TypePermission) {
		c.Exists(metadata.TypePermission, name) // records a dependency, since a change to any set may grant it
	}
	return false
}

func (c *Context) checkCapabilities(at problem.Path, names []string, needsNoItem func(name string) bool) {
	for i, name := range names {
		switch {
		case metadata.IsBuiltinCapability(name) || c.Exists(metadata.TypeCapability, name):
		case c.Exists(metadata.TypePermission, name):
			c.Errorf(at.Index(i), "%s is a permission set, and this needs a capability; draft a capability, list it in the set's systemPermissions and name it here", problem.Quote(name))
		case !needsNoItem(name):
			c.unknown(at.Index(i), "capability", name, c.capabilityNames())
		}
	}
}

func (c *Context) capabilityNames() iter.Seq[string] {
	return concat(c.Names(metadata.TypeCapability), slices.Values(metadata.BuiltinCapabilities))
}

// action returns an action that is offered on an object. standard names the
// built-in buttons that may stand in its place, for which it returns nil.
func (c *Context) action(at problem.Path, object *metadata.Object, name string, standard ...string) *metadata.Action {
	switch {
	case slices.Contains(standard, name):
		return nil
	case object.Action(name) != nil:
		return object.Action(name)
	case !c.Exists(metadata.TypeAction, name) && !object.ActionsInDoubt():
		c.unknown(at, "action", name, concat(c.Names(metadata.TypeAction), actionsOf(object), slices.Values(standard)))
	}
	action := Find[metadata.Action](c, metadata.TypeAction, name)
	if action != nil && action.ObjectName != object.Name && c.Object(action.ObjectName) != nil {
		c.Errorf(at, "the action %s belongs to %s; name an action of %s, or a global one", name, action.ObjectName, object.Name)
	}
	return action
}

func actionsOf(object *metadata.Object) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, action := range object.Actions {
			if !yield(action.Name) {
				return
			}
		}
	}
}

// anyAction finds an action by its name alone: an item, or else one that is embedded in an object.
func (c *Context) anyAction(name string) (action *metadata.Action, exists bool) {
	if c.Exists(metadata.TypeAction, name) {
		return Find[metadata.Action](c, metadata.TypeAction, name), true
	}
	if object := c.embeddedActions()[metadata.Respell(name)]; object != nil && object.Action(name) != nil {
		c.Exists(metadata.TypeObject, object.Name) // records the dependency
		return object.Action(name), true
	}
	for object := range c.allObjects {
		c.Exists(metadata.TypeObject, object.Name) // records a dependency, since a change to any object may add the action
		exists = exists || object.ActionsInDoubt()
	}
	return nil, exists
}

// actionNames yields the names that anyAction finds.
func (c *Context) actionNames() iter.Seq[string] {
	return concat(c.Names(metadata.TypeAction), maps.Keys(c.embeddedActions()))
}

func (c *Context) embeddedActions() map[string]*metadata.Object {
	if c.embedders == nil {
		c.embedders = map[string]*metadata.Object{}
		for object := range c.allObjects {
			for name := range actionsOf(object) {
				name = metadata.Respell(name)
				c.embedders[name] = cmp.Or(c.embedders[name], object)
			}
		}
	}
	return c.embedders
}

// allObjects yields every object without recording a dependency on it.
func (c *Context) allObjects(yield func(*metadata.Object) bool) {
	for name := range c.Names(metadata.TypeObject) {
		definition, _ := c.resolver.Definition(metadata.Key{Type: metadata.TypeObject, Name: name})
		if object, _ := definition.(*metadata.Object); object != nil && !yield(object) {
			return
		}
	}
}

// viewOf returns an object's view, which may be nil. ok is false if the keys of
// its lists and forms are in doubt, for a reason that is reported elsewhere.
func (c *Context) viewOf(object *metadata.Object) (view *metadata.View, ok bool) {
	view = Find[metadata.View](c, metadata.TypeView, object.Name)
	if object.Unread("listViews") {
		return view, false
	}
	if view == nil {
		return nil, object.ListViews.Len() <= maxListed && !c.Exists(metadata.TypeView, object.Name)
	}
	return view, !view.IsPartial() && max(object.ListViews.Len(), view.ListViews.Len(), view.FormViews.Len()) <= maxListed
}

// listKey checks the key of one of an object's lists. Every object has a default list.
func (c *Context) listKey(at problem.Path, object *metadata.Object, key string) {
	if view, ok := c.viewOf(object); ok {
		keys := append([]string{metadata.DefaultListKey}, object.ListViews.Keys()...)
		for key, list := range view.Lists() {
			keys = append(keys, key, cmp.Or(list.Name, key))
		}
		c.viewKey(at, "list", object, key, keys)
	}
}

// formKey checks the key of one of an object's forms. Every object has a default form.
func (c *Context) formKey(at problem.Path, object *metadata.Object, key string) {
	if view, ok := c.viewOf(object); ok {
		keys := []string{metadata.DefaultFormKey}
		for key := range view.Forms() {
			keys = append(keys, key)
		}
		c.viewKey(at, "form", object, key, keys)
	}
}

func (c *Context) viewKey(at problem.Path, what string, object *metadata.Object, key string, keys []string) {
	if key = strings.TrimPrefix(key, object.Name+"."); !slices.Contains(keys, key) && !c.Full() {
		slices.Sort(keys)
		c.Errorf(at, "there is no %s of %s named %s; %s", what, object.Name, problem.Quote(key), problem.Suggest(key, slices.Values(slices.Compact(keys))))
	}
}

// isPartial reports whether some of an action, or of the object that it is embedded in, could not be decoded.
func (c *Context) isPartial(action *metadata.Action) bool {
	if c.Exists(metadata.TypeAction, action.Name) {
		return action.IsPartial()
	}
	object := c.Object(action.ObjectName)
	return object == nil || object.IsPartial()
}

// objectNamedLike returns the object after which a view or seed is named. The definition may repeat
// that name at a path, as written, and then the two must agree.
func (c *Context) objectNamedLike(name, itemType string, at problem.Path, written string) *metadata.Object {
	switch {
	case written == name || written != "" && !c.Exists(metadata.TypeObject, written) && c.Exists(metadata.TypeObject, name):
		c.NeedObject(at, written)
		return c.Object(name)
	case written != "":
		c.Errorf(at, "a %s is named after its object, and this one is named %s; use the same name for both", itemType, problem.Quote(name))
		return nil
	}
	return c.NeedObject("name", name)
}

// requiresObject warns if that key names a missing object. ObjectStack would hide the widget
// or the menu entry, but here it is shown.
func (c *Context) requiresObject(block problem.Path, name string) {
	if name != "" && name != metadata.SysUserName && len(c.Warnings) <= maxFindings && !c.Exists(metadata.TypeObject, name) {
		c.Warnf(block.Key("requiresObject"), "there is no object %s, and this is shown all the same; %s", problem.Quote(name), problem.Suggest(name, c.Names(metadata.TypeObject)))
	}
}
