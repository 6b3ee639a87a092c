package shape

import (
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/problem"
)

// ElementName returns what identifies an element of an array: its id, name or
// value. It is "" if the element has none of them as a string.
func ElementName(element []byte) string { return elementName(gjson.ParseBytes(element)) }

func elementName(element gjson.Result) string {
	if element.IsObject() {
		for _, key := range [...]string{"id", "name", "value"} {
			if name := element.Get(key); name.Type == gjson.String && name.Str != "" {
				return name.Str
			}
		}
	}
	return ""
}

// Namer rewrites the indexes in paths into a document as the elements' names, the
// way a patch addresses them: nodes.2.label becomes nodes.notify.label.
type Namer struct {
	doc      gjson.Result
	children map[string]*Namer
	// name is how a path spells this element, if not by its index.
	name string
}

// NewNamer returns a Namer for doc.
func NewNamer(doc []byte) *Namer { return &Namer{doc: gjson.ParseBytes(doc)} }

// Name rewrites one path. An index stays where the name would be ambiguous.
func (n *Namer) Name(path problem.Path) problem.Path {
	keys := strings.Split(string(path), ".")
	for i, key := range keys {
		if n = n.child(key); n == nil {
			break
		}
		if n.name != "" {
			keys[i] = n.name
		}
	}
	return problem.Path(strings.Join(keys, "."))
}

func (n *Namer) child(key string) *Namer {
	if n.children == nil && n.doc.Type == gjson.JSON {
		n.children = map[string]*Namer{}
		uses := map[string]int{}
		n.doc.ForEach(func(key, child gjson.Result) bool {
			next := &Namer{doc: child}
			// A filter rule's value is an operand, not its identity.
			if n.doc.IsArray() && !child.Get("operator").Exists() {
				next.name = elementName(child)
				uses[next.name]++
			}
			n.children[key.String()] = next
			return true
		})
		for _, next := range n.children {
			_, err := strconv.Atoi(next.name)
			if err == nil || uses[next.name] > 1 || len(next.name) > 64 || strings.ContainsAny(next.name, "./: ") {
				next.name = ""
			}
		}
	}
	return n.children[key]
}
