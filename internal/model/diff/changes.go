// Package diff lists the changes between two versions of a definition.
package diff

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/jsondoc"
	"github.com/draftgate/draftgate/internal/base/problem"
)

// Op says what happened to a value.
type Op string

// The kinds of change.
const (
	Added     Op = "add"
	Removed   Op = "remove"
	Replaced  Op = "replace"
	Reordered Op = "reorder" // Before and After list the names in their old and new order
)

// Change is one structural difference between two definitions.
type Change struct {
	Path   problem.Path   `json:"path"`
	Op     Op             `json:"op"`
	Before jsontext.Value `json:"before,omitzero"`
	After  jsontext.Value `json:"after,omitzero"`

	// Steps is Path before it is joined, as a name may hold a dot.
	Steps []string `json:"-"`
}

// maxChanges is the longest list of changes that is still useful. Past it, whole top-level members are reported, so that
// nothing is left out.
const maxChanges = 10_000

// orderedKeys hold the objects in which the order of members means something.
var orderedKeys = []string{"fields", "assignments"}

// Changes lists the differences between two definitions, either of which may be
// empty. Array elements are matched by id, name, value or field where each has
// its own, and appear under it in the path. There are no changes if the two
// differ only in white space, in escapes or in an order that means nothing.
func Changes(before, after jsontext.Value) []Change {
	if bytes.Equal(before, after) {
		return nil
	}
	old, errOld := jsondoc.Skim(before)
	next, errNew := jsondoc.Skim(after)
	var c comparer
	root := make([]string, 0, 16) // shared by all paths, which report copies
	switch {
	case len(before) == 0 && errNew == nil && next.IsObject():
		old = skeleton(next)
	case len(after) == 0 && errOld == nil && old.IsObject():
		next = skeleton(old)
	case errOld != nil || errNew != nil:
		return []Change{{Op: Replaced, Before: before, After: after}}
	}
	if c.compare(root, old, next); len(c.changes) > maxChanges {
		c = comparer{coarse: true}
		c.compare(root, old, next)
	}
	return c.changes
}

// Paths returns the Dotted path of each change.
func Paths(changes []Change) []string {
	paths := make([]string, len(changes))
	for i, change := range changes {
		paths[i] = string(change.Path)
	}
	return paths
}

// Members splits the addition or removal of an object or array into that of each member.
func Members(whole Change) []Change {
	added, errAdded := jsondoc.Skim(whole.After)
	removed, errRemoved := jsondoc.Skim(whole.Before)
	var c comparer
	switch {
	case whole.Op == Added && errAdded == nil:
		c.compare(slices.Clone(whole.Steps), emptyLike(added), added)
	case whole.Op == Removed && errRemoved == nil:
		c.compare(slices.Clone(whole.Steps), removed, emptyLike(removed))
	}
	return c.changes
}

func emptyLike(n *jsondoc.Node) *jsondoc.Node {
	switch {
	case n.IsObject():
		return jsondoc.NewObject()
	case n.IsArray():
		return &jsondoc.Node{Kind: '['}
	}
	return n
}

// Member returns what one step of a change's path leads to within an object or array.
func Member(container gjson.Result, step string) gjson.Result {
	var byIndex gjson.Result
	for key, member := range container.ForEach {
		if container.IsObject() && key.Str == step {
			return member
		}
		if !container.IsArray() {
			continue
		}
		if element, err := jsondoc.Skim([]byte(member.Raw)); err == nil && element.Name() == step {
			return member
		}
		if key.String() == step {
			byIndex = member
		}
	}
	return byIndex
}

// skeleton returns a definition with its collections emptied. Compared with that, a new or deleted item shows each
// field, node or widget as a change of its own.
func skeleton(definition *jsondoc.Node) *jsondoc.Node {
	empty := jsondoc.NewObject()
	for _, key := range definition.Open().Keys {
		member := definition.Members[key].Open()
		switch {
		case slices.Contains(orderedKeys, key) && len(member.Keys) > 0:
			empty.Set(key, jsondoc.NewObject())
		case len(member.Elements) > 0 && member.Elements[0].IsObject() && jsondoc.ByName(member) != nil:
			empty.Set(key, &jsondoc.Node{Kind: '['})
		}
	}
	return empty
}

type comparer struct {
	changes []Change
	coarse  bool // compare each top-level member as a whole
}

func (c *comparer) report(at []string, op Op, before, after *jsondoc.Node) {
	c.changes = append(c.changes, Change{
		Path: jsondoc.Dotted(at), Op: op, Before: before.JSON(), After: after.JSON(), Steps: slices.Clone(at),
	})
}

func (c *comparer) compare(at []string, before, after *jsondoc.Node) {
	switch {
	case len(c.changes) > maxChanges && !c.coarse:
	case before == nil:
		c.report(at, Added, nil, after)
	case after == nil:
		c.report(at, Removed, before, nil)
	case before.Literal != "" && before.Literal == after.Literal:
	case c.coarse && len(at) > 0:
		c.report(at, Replaced, before, after)
	case before.IsObject() && after.IsObject():
		c.members(at, before.Open(), after.Open(), len(at) > 0 && slices.Contains(orderedKeys, at[len(at)-1]))
	case before.IsArray() && after.IsArray():
		if old, next := jsondoc.ByName(before), jsondoc.ByName(after); old != nil && next != nil {
			c.members(at, old, next, true)
		} else {
			c.positions(at, before.Elements, after.Elements)
		}
	case before.Kind != after.Kind || before.Text != after.Text:
		c.report(at, Replaced, before, after)
	}
}

func (c *comparer) members(at []string, before, after *jsondoc.Node, ordered bool) {
	var oldOrder, newOrder []string
	for _, key := range before.Keys {
		if after.Members[key] == nil {
			c.compare(append(at, key), before.Members[key], nil)
		} else {
			oldOrder = append(oldOrder, key)
		}
	}
	for _, key := range after.Keys {
		c.compare(append(at, key), before.Members[key], after.Members[key])
		if before.Members[key] != nil {
			newOrder = append(newOrder, key)
		}
	}
	if ordered && !slices.Equal(oldOrder, newOrder) {
		c.report(at, Reordered, nameList(before.Keys), nameList(after.Keys))
	}
}

func nameList(names []string) *jsondoc.Node {
	list := &jsondoc.Node{Kind: '['}
	for _, name := range names {
		literal, _ := jsontext.AppendQuote(nil, name) // parsed text is valid UTF-8
		list.Elements = append(list.Elements, &jsondoc.Node{Kind: '"', Literal: string(literal)})
	}
	return list
}

// positions compares unnamed elements. Those that match at either end are paired
// first, so that one insertion does not read as a change to all that follow.
func (c *comparer) positions(at []string, before, after []*jsondoc.Node) {
	shared := min(len(before), len(after))
	head, tail := 0, 0
	if len(before) != len(after) {
		for head < shared && before[head].Equal(after[head]) {
			head++
		}
		for head+tail < shared && before[len(before)-1-tail].Equal(after[len(after)-1-tail]) {
			tail++
		}
	}
	for i := range shared - tail {
		c.compare(append(at, strconv.Itoa(i)), before[i], after[i])
	}
	for i := shared - tail; i < len(before)-tail; i++ {
		c.compare(append(at, strconv.Itoa(i)), before[i], nil)
	}
	for i := shared - tail; i < len(after)-tail; i++ {
		c.compare(append(at, strconv.Itoa(i)), nil, after[i])
	}
	for i := tail; i > 0; i-- {
		c.compare(append(at, strconv.Itoa(len(after)-i)), before[len(before)-i], after[len(after)-i])
	}
}
