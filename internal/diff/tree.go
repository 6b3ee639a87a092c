// Package diff edits and compares metadata definitions: patches, structural
// changes, and what a change means to the person who reviews it.
package diff

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/shopspring/decimal"
)

// node is a JSON value that remembers the order of its keys and how its
// numbers and strings were spelt.
type node struct {
	kind     jsontext.Kind
	literal  jsontext.Value // a scalar as written
	text     string         // a string's content, or a number's spelling
	keys     []string
	members  map[string]*node
	elements []*node
}

func newObject() *node { return &node{kind: '{', members: map[string]*node{}} }

func (n *node) isObject() bool { return n != nil && n.kind == '{' }
func (n *node) isArray() bool  { return n != nil && n.kind == '[' }

func parse(raw jsontext.Value) (*node, error) {
	return read(jsontext.NewDecoder(bytes.NewBuffer(raw)))
}

func read(dec *jsontext.Decoder) (*node, error) {
	kind := dec.PeekKind()
	if kind != '{' && kind != '[' {
		return readScalar(dec)
	}
	if _, err := dec.ReadToken(); err != nil {
		return nil, err
	}
	n := &node{kind: kind}
	if kind == '{' {
		n = newObject()
	}
	for dec.PeekKind() != '}' && dec.PeekKind() != ']' {
		var key string
		if kind == '{' {
			token, err := dec.ReadToken()
			if err != nil {
				return nil, err
			}
			key = token.String()
		}
		child, err := read(dec)
		if err != nil {
			return nil, err
		}
		if kind == '{' {
			n.set(key, child)
		} else {
			n.elements = append(n.elements, child)
		}
	}
	_, err := dec.ReadToken()
	return n, err
}

func readScalar(dec *jsontext.Decoder) (*node, error) {
	raw, err := dec.ReadValue()
	if err != nil {
		return nil, err
	}
	n := &node{kind: raw.Kind(), literal: raw.Clone()}
	if n.kind == '"' {
		raw, err = jsontext.AppendUnquote(nil, raw)
	}
	n.text = string(raw)
	return n, err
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
	switch n.kind {
	case '{':
		dst = append(dst, '{')
		for i, key := range n.keys {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst, _ = jsontext.AppendQuote(dst, key) // its only error is bad UTF-8, which it replaces
			dst = n.members[key].appendTo(append(dst, ':'))
		}
		return append(dst, '}')
	case '[':
		dst = append(dst, '[')
		for i, element := range n.elements {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = element.appendTo(dst)
		}
		return append(dst, ']')
	}
	return append(dst, n.literal...)
}

// equal compares by value: key order and the spelling of numbers do not count.
func (n *node) equal(other *node) bool {
	if other == nil || n.kind != other.kind {
		return false
	}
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
	if member := n.members[key]; member != nil && (member.kind == '"' || member.kind == '0') {
		return member.text
	}
	return ""
}

// name returns the name under which an element appears in a path, or "".
func (n *node) name() string {
	if n.members["operator"] != nil && n.nameBy("field") != "" {
		return n.nameBy("field") // a filter rule's value is an operand
	}
	for _, key := range nameKeys {
		if name := n.nameBy(key); name != "" {
			return name
		}
	}
	return ""
}
