// Package diff edits and compares metadata definitions: patches, structural
// changes, and what a change means to the person who reviews it.
package diff

import (
	"errors"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/shopspring/decimal"
	"github.com/tidwall/gjson"
)

// node is a JSON value that remembers the order of its keys and how its
// numbers and strings were spelt.
type node struct {
	kind jsontext.Kind
	// literal is the value as written. An object or array that may be edited has none.
	literal string
	text    string // a string's content, or a number's spelling
	// closed is set for an object or array whose parts below have yet to be read from literal.
	closed   bool
	keys     []string
	members  map[string]*node
	elements []*node
}

func newObject() *node { return &node{kind: '{', members: map[string]*node{}} }

func (n *node) isObject() bool { return n != nil && n.kind == '{' }
func (n *node) isArray() bool  { return n != nil && n.kind == '[' }

var errMalformed = errors.New("it is not valid JSON")

// skim returns a value to be compared, whose parts are read only where open is called.
func skim(raw jsontext.Value) (*node, error) {
	if !raw.IsValid() {
		return nil, errMalformed
	}
	return nodeOf(gjson.ParseBytes(raw)), nil
}

// parse returns a value to be edited.
func parse(raw jsontext.Value) (*node, error) {
	n, err := skim(raw)
	if err == nil {
		n.openAll()
	}
	return n, err
}

func nodeOf(v gjson.Result) *node {
	n := &node{kind: jsontext.Kind(v.Raw[0]), literal: v.Raw, text: v.Str, closed: v.Type == gjson.JSON}
	if v.Type == gjson.Number {
		n.kind, n.text = '0', v.Raw
	}
	return n
}

// open reads the members or elements of a closed node, and returns it.
func (n *node) open() *node {
	if !n.closed {
		return n
	}
	if n.closed = false; n.isObject() {
		n.members = map[string]*node{}
	}
	gjson.Parse(n.literal).ForEach(func(key, v gjson.Result) bool {
		if n.isObject() {
			n.set(key.Str, nodeOf(v))
		} else {
			n.elements = append(n.elements, nodeOf(v))
		}
		return true
	})
	return n
}

func (n *node) openAll() {
	if !n.closed {
		return
	}
	n.open().literal = ""
	for _, member := range n.members {
		member.openAll()
	}
	for _, element := range n.elements {
		element.openAll()
	}
}

// set gives a member a value. A new member goes last.
func (n *node) set(key string, value *node) {
	if n.members[key] == nil {
		n.keys = append(n.keys, key)
	}
	n.members[key] = value
}

// dropDeletedKeys brings keys into line after deletions from members.
func (n *node) dropDeletedKeys() {
	n.keys = slices.DeleteFunc(n.keys, func(key string) bool { return n.members[key] == nil })
}

// json encodes the node compactly. No node has no encoding.
func (n *node) json() jsontext.Value {
	if n == nil {
		return nil
	}
	return n.appendTo(nil)
}

func (n *node) appendTo(dst []byte) []byte {
	switch {
	case n.literal != "":
		return append(dst, n.literal...)
	case n.isObject():
		dst = append(dst, '{')
		for i, key := range n.keys {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst, _ = jsontext.AppendQuote(dst, key) // its only error is bad UTF-8, which it replaces
			dst = n.members[key].appendTo(append(dst, ':'))
		}
		return append(dst, '}')
	}
	dst = append(dst, '[')
	for i, element := range n.elements {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = element.appendTo(dst)
	}
	return append(dst, ']')
}

// equal compares by value: key order and the spelling of numbers do not count.
func (n *node) equal(other *node) bool {
	if other == nil || n.kind != other.kind {
		return false
	}
	n, other = n.open(), other.open()
	switch n.kind {
	case '{':
		return len(n.keys) == len(other.keys) &&
			!slices.ContainsFunc(n.keys, func(key string) bool { return !n.members[key].equal(other.members[key]) })
	case '[':
		return slices.EqualFunc(n.elements, other.elements, (*node).equal)
	case '0':
		return n.text == other.text || sameNumber(n.text, other.text)
	}
	return n.text == other.text
}

func sameNumber(a, b string) bool {
	const maxExponentGap = 1000 // comparing rescales one number to the other's exponent
	x, errX := decimal.NewFromString(a)
	y, errY := decimal.NewFromString(b)
	gap := int64(x.Exponent()) - int64(y.Exponent())
	return errX == nil && errY == nil && max(gap, -gap) <= maxExponentGap && x.Equal(y)
}

// nameKeys are the members that can name an array's element, strongest first.
var nameKeys = []string{"id", "name", "value", "field"}

// nameBy returns the name that one of nameKeys gives an element, or "". A
// string is its own value.
func (n *node) nameBy(key string) string {
	if n.kind == '"' && key == "value" {
		return n.text
	}
	if member := n.open().members[key]; member != nil && (member.kind == '"' || member.kind == '0') {
		return member.text
	}
	return ""
}

// name returns the name under which an element appears in a path, or "".
func (n *node) name() string {
	if n.open().members["operator"] != nil && n.nameBy("field") != "" {
		return n.nameBy("field") // a filter rule's value is an operand
	}
	for _, key := range nameKeys {
		if name := n.nameBy(key); name != "" {
			return name
		}
	}
	return ""
}
