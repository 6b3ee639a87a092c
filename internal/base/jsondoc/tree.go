// Package jsondoc edits JSON documents by merge patches and JSON Patch, and keeps their key order and spelling.
// Elements of an array are known by their names where they have any.
package jsondoc

import (
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/shopspring/decimal"
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/problem"
)

// Node is a JSON value that remembers the order of its keys and how its numbers and strings were spelt.
type Node struct {
	Kind jsontext.Kind
	// Literal is the value as written. An object or array that may be edited has none.
	Literal string
	// Text is a string's content, or a number's spelling.
	Text string
	// Keys and Members are an object's, and Elements an array's. In a skimmed node they are empty until Open.
	Keys     []string
	Members  map[string]*Node
	Elements []*Node

	closed bool
}

// NewObject returns an empty object.
func NewObject() *Node { return &Node{Kind: '{', Members: map[string]*Node{}} }

// IsObject reports whether the node is there and is an object.
func (n *Node) IsObject() bool { return n != nil && n.Kind == '{' }

// IsArray reports whether the node is there and is an array.
func (n *Node) IsArray() bool { return n != nil && n.Kind == '[' }

var errMalformed = errors.New("it is not valid JSON")

// Skim returns a value to be compared, whose parts are read only where Open is called.
func Skim(raw jsontext.Value) (*Node, error) {
	if !raw.IsValid() {
		return nil, errMalformed
	}
	return nodeOf(gjson.ParseBytes(raw)), nil
}

// parse returns a value to be edited.
func parse(raw jsontext.Value) (*Node, error) {
	n, err := Skim(raw)
	if err == nil {
		n.openAll()
	}
	return n, err
}

func nodeOf(v gjson.Result) *Node {
	n := &Node{Kind: jsontext.Kind(v.Raw[0]), Literal: v.Raw, Text: v.Str, closed: v.Type == gjson.JSON}
	if v.Type == gjson.Number {
		n.Kind, n.Text = '0', v.Raw
	}
	return n
}

// Open reads the members or elements of a closed node, and returns it.
func (n *Node) Open() *Node {
	if !n.closed {
		return n
	}
	if n.closed = false; n.IsObject() {
		n.Members = map[string]*Node{}
	}
	gjson.Parse(n.Literal).ForEach(func(key, v gjson.Result) bool {
		if n.IsObject() {
			n.Set(key.Str, nodeOf(v))
		} else {
			n.Elements = append(n.Elements, nodeOf(v))
		}
		return true
	})
	return n
}

func (n *Node) openAll() {
	if !n.closed {
		return
	}
	n.Open().Literal = ""
	for _, member := range n.Members {
		member.openAll()
	}
	for _, element := range n.Elements {
		element.openAll()
	}
}

// Set gives a member a value. A new member goes last.
func (n *Node) Set(key string, value *Node) {
	if n.Members[key] == nil {
		n.Keys = append(n.Keys, key)
	}
	n.Members[key] = value
}

// dropDeletedKeys brings keys into line after deletions from members.
func (n *Node) dropDeletedKeys() {
	n.Keys = slices.DeleteFunc(n.Keys, func(key string) bool { return n.Members[key] == nil })
}

// JSON encodes the node compactly. No node has no encoding.
func (n *Node) JSON() jsontext.Value {
	if n == nil {
		return nil
	}
	return n.appendTo(nil)
}

func (n *Node) appendTo(dst []byte) []byte {
	switch {
	case n.Literal != "":
		return append(dst, n.Literal...)
	case n.IsObject():
		dst = append(dst, '{')
		for i, key := range n.Keys {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst, _ = jsontext.AppendQuote(dst, key) // its only error is bad UTF-8, which it replaces
			dst = n.Members[key].appendTo(append(dst, ':'))
		}
		return append(dst, '}')
	}
	dst = append(dst, '[')
	for i, element := range n.Elements {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = element.appendTo(dst)
	}
	return append(dst, ']')
}

// Equal compares by value: key order and the spelling of numbers do not count.
func (n *Node) Equal(other *Node) bool {
	if other == nil || n.Kind != other.Kind {
		return false
	}
	n, other = n.Open(), other.Open()
	switch n.Kind {
	case '{':
		return len(n.Keys) == len(other.Keys) &&
			!slices.ContainsFunc(n.Keys, func(key string) bool { return !n.Members[key].Equal(other.Members[key]) })
	case '[':
		return slices.EqualFunc(n.Elements, other.Elements, (*Node).Equal)
	case '0':
		return n.Text == other.Text || sameNumber(n.Text, other.Text)
	}
	return n.Text == other.Text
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
func (n *Node) nameBy(key string) string {
	if n.Kind == '"' && key == "value" {
		return n.Text
	}
	if member := n.Open().Members[key]; member != nil && (member.Kind == '"' || member.Kind == '0') {
		return member.Text
	}
	return ""
}

// Name returns the name under which an element appears in a path, or "".
func (n *Node) Name() string {
	if n.Open().Members["operator"] != nil && n.nameBy("field") != "" {
		return n.nameBy("field") // a filter rule's value is an operand
	}
	for _, key := range nameKeys {
		if name := n.nameBy(key); name != "" {
			return name
		}
	}
	return ""
}

// maxNameBytes is the longest text that can stand for an element in a path.
const maxNameBytes = 128

// ByName returns an array as an object keyed by its elements' names, or nil
// unless each element has a name of its own.
func ByName(array *Node) *Node {
	named := NewObject()
	for _, element := range array.Open().Elements {
		name := element.Name()
		if name == "" || len(name) > maxNameBytes || named.Members[name] != nil {
			return nil
		}
		named.Set(name, element)
	}
	return named
}

// Dotted joins a path. It is cut short, or one huge key would be repeated in
// every change beneath it.
func Dotted(steps []string) problem.Path {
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
