package diff

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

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

// maxNameBytes is the longest text that can stand for an element in a path.
const maxNameBytes = 128

// maxChanges is where a list of changes stops helping anyone. Past it, whole
// top-level members are reported, so nothing is left out.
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
	old, errOld := skim(before)
	next, errNew := skim(after)
	var c comparer
	root := make([]string, 0, 16) // shared by all paths, which report copies
	switch {
	case len(before) == 0 && errNew == nil && next.isObject():
		old = skeleton(next)
	case len(after) == 0 && errOld == nil && old.isObject():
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

// Paths returns the dotted path of each change.
func Paths(changes []Change) []string {
	paths := make([]string, len(changes))
	for i, change := range changes {
		paths[i] = string(change.Path)
	}
	return paths
}

// Members splits the addition or removal of an object or array into that of each member.
func Members(whole Change) []Change {
	added, errAdded := skim(whole.After)
	removed, errRemoved := skim(whole.Before)
	var c comparer
	switch {
	case whole.Op == Added && errAdded == nil:
		c.compare(slices.Clone(whole.Steps), emptyLike(added), added)
	case whole.Op == Removed && errRemoved == nil:
		c.compare(slices.Clone(whole.Steps), removed, emptyLike(removed))
	}
	return c.changes
}

func emptyLike(n *node) *node {
	switch {
	case n.isObject():
		return newObject()
	case n.isArray():
		return &node{kind: '['}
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
		if element, err := skim([]byte(member.Raw)); err == nil && element.name() == step {
			return member
		}
		if key.String() == step {
			byIndex = member
		}
	}
	return byIndex
}

// skeleton is a definition's empty counterpart, against which a new or deleted
// item shows each of its fields, nodes or widgets as a change of its own.
func skeleton(definition *node) *node {
	empty := newObject()
	for _, key := range definition.open().keys {
		member := definition.members[key].open()
		switch {
		case slices.Contains(orderedKeys, key) && len(member.keys) > 0:
			empty.set(key, newObject())
		case len(member.elements) > 0 && member.elements[0].isObject() && byName(member) != nil:
			empty.set(key, &node{kind: '['})
		}
	}
	return empty
}

// byName returns an array as an object keyed by its elements' names, or nil
// unless each element has a name of its own.
func byName(array *node) *node {
	named := newObject()
	for _, element := range array.open().elements {
		name := element.name()
		if name == "" || len(name) > maxNameBytes || named.members[name] != nil {
			return nil
		}
		named.set(name, element)
	}
	return named
}

type comparer struct {
	changes []Change
	coarse  bool // compare each top-level member as a whole
}

// dotted joins a path. It is cut short, or one huge key would be repeated in
// every change beneath it.
func dotted(steps []string) problem.Path {
	const maxPathBytes = 1 << 10
	var path strings.Builder
	for i, step := range steps {
		if i > 0 {
			path.WriteByte('.')
		}
		if path.WriteString(problem.Shorten(step, maxPathBytes)); path.Len() > maxPathBytes {
			break
		}
	}
	return problem.Path(problem.Shorten(path.String(), maxPathBytes))
}

func (c *comparer) report(at []string, op Op, before, after *node) {
	c.changes = append(c.changes, Change{
		Path: dotted(at), Op: op, Before: before.json(), After: after.json(), Steps: slices.Clone(at),
	})
}

func (c *comparer) compare(at []string, before, after *node) {
	switch {
	case len(c.changes) > maxChanges && !c.coarse:
	case before == nil:
		c.report(at, Added, nil, after)
	case after == nil:
		c.report(at, Removed, before, nil)
	case before.literal != "" && before.literal == after.literal:
	case c.coarse && len(at) > 0:
		c.report(at, Replaced, before, after)
	case before.isObject() && after.isObject():
		c.members(at, before.open(), after.open(), len(at) > 0 && slices.Contains(orderedKeys, at[len(at)-1]))
	case before.isArray() && after.isArray():
		if old, next := byName(before), byName(after); old != nil && next != nil {
			c.members(at, old, next, true)
		} else {
			c.positions(at, before.elements, after.elements)
		}
	case before.kind != after.kind || before.text != after.text:
		c.report(at, Replaced, before, after)
	}
}

func (c *comparer) members(at []string, before, after *node, ordered bool) {
	var oldOrder, newOrder []string
	for _, key := range before.keys {
		if after.members[key] == nil {
			c.compare(append(at, key), before.members[key], nil)
		} else {
			oldOrder = append(oldOrder, key)
		}
	}
	for _, key := range after.keys {
		c.compare(append(at, key), before.members[key], after.members[key])
		if before.members[key] != nil {
			newOrder = append(newOrder, key)
		}
	}
	if ordered && !slices.Equal(oldOrder, newOrder) {
		c.report(at, Reordered, nameList(before.keys), nameList(after.keys))
	}
}

func nameList(names []string) *node {
	list := &node{kind: '['}
	for _, name := range names {
		literal, _ := jsontext.AppendQuote(nil, name) // parsed text is valid UTF-8
		list.elements = append(list.elements, &node{kind: '"', literal: string(literal)})
	}
	return list
}

// positions compares unnamed elements. Those that match at either end are paired
// first, so that one insertion does not read as a change to all that follow.
func (c *comparer) positions(at []string, before, after []*node) {
	shared := min(len(before), len(after))
	head, tail := 0, 0
	if len(before) != len(after) {
		for head < shared && before[head].equal(after[head]) {
			head++
		}
		for head+tail < shared && before[len(before)-1-tail].equal(after[len(after)-1-tail]) {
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
