// Package payload writes values as HTTP bodies, and reads bodies as values, as their Content-Type says.
package payload

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"maps"
	"mime"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"

	"github.com/draftgate/draftgate/internal/problem"
	"github.com/draftgate/draftgate/internal/value"
)

// Kind is a family of media types.
type Kind int

// The kinds of body. Text is every type that is none of the others.
const (
	JSON Kind = iota
	Form
	Multipart
	XML
	Text
)

// Type is a parsed Content-Type.
type Type struct {
	Kind       Kind
	media      string
	parameters map[string]string
}

// TypeOf parses a Content-Type. With none, a body is JSON.
func TypeOf(contentType string) Type {
	media, _, _ := strings.Cut(contentType, ";")
	t := Type{Kind: Text, media: strings.ToLower(strings.TrimSpace(media))}
	_, t.parameters, _ = mime.ParseMediaType(contentType) // malformed parameters count as none
	switch {
	case t.media == "" || strings.Contains(t.media, "json"):
		t.Kind = JSON
	case t.media == "application/x-www-form-urlencoded":
		t.Kind = Form
	case t.media == "multipart/form-data":
		t.Kind = Multipart
	case strings.HasSuffix(t.media, "/xml") || strings.HasSuffix(t.media, "+xml") || t.media == "text/html":
		t.Kind = XML
	}
	return t
}

// charset is the one that the type names, and otherwise UTF-8.
func (t Type) charset() encoding.Encoding {
	if named, err := htmlindex.Get(t.parameters["charset"]); err == nil {
		return named
	}
	return unicode.UTF8
}

// Encode returns a written body in the type's charset.
func (t Type) Encode(text string) ([]byte, error) {
	encoder := t.charset().NewEncoder()
	if t.Kind == XML {
		encoder = encoding.HTMLEscapeUnsupported(encoder)
	}
	encoded, err := encoder.Bytes([]byte(text))
	if err != nil {
		return nil, problem.Refuse(problem.Invalid, "", "the body has a character that the charset %s lacks; use UTF-8", t.parameters["charset"])
	}
	return encoded, nil
}

// Escape keeps text a single value, at its place in a body of this type. It is an expr.Escape.
func (t Type) Escape(before, text string) (string, error) {
	switch t.Kind {
	case JSON:
		quoted := value.AppendJSON(nil, text)
		return string(quoted[1 : len(quoted)-1]), nil
	case Form:
		encoded, err := t.Encode(text)
		return url.QueryEscape(string(encoded)), err
	case XML:
		const begin, end = "<![CDATA[", "]]>"
		if strings.LastIndex(before, begin) <= strings.LastIndex(before, end) {
			return escapeXML(text), nil
		}
		if strings.HasSuffix(text, "]") || strings.HasPrefix(text, ">") || strings.Contains(text, "]>") { // it could end the section
			return end + escapeXML(text) + begin, nil
		}
	}
	return text, nil
}

func escapeXML(text string) string {
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(text)) // a Builder takes every write
	return escaped.String()
}

// Write returns v as a body of this type, and the Content-Type to send if it must be another.
// Text is taken for the body itself, except in JSON. Members come in the order
// that they have in written, the JSON that gave v.
func (t Type) Write(v any, written string) (body, contentType string, err error) {
	root := node{v, gjson.Parse(written)}
	text, isText := v.(string)
	switch {
	case t.Kind == JSON:
		body = string(value.AppendJSON(nil, v))
	case t.Kind == Text || v == nil && t.Kind != Multipart:
		body = value.Text(v)
	case isText && t.Kind != Multipart:
		body = text
	case !root.isObject():
		err = problem.Refuse(problem.Invalid, "", "a body of the type %s is made of named values; give an object", t.media)
	case t.Kind == Form:
		body, err = t.writeForm(root)
	case t.Kind == Multipart:
		body, contentType, err = writeMultipart(root)
	default:
		body, err = writeXML(root)
	}
	return body, contentType, err
}

// node is a value, with the JSON from which it was computed.
type node struct {
	value   any
	written gjson.Result
}

type member struct {
	name string
	node
}

func (n node) isObject() bool {
	_, isMap := n.value.(map[string]any)
	_, isRow := n.value.(value.Row)
	return isMap || isRow
}

// members lists an object's members as they were written, since XML and uploads care about order.
func (n node) members() (members []member) {
	if row, ok := n.value.(value.Row); ok {
		for name, v := range row.Fields() {
			members = append(members, member{name, node{value: v}})
		}
	}
	object, _ := n.value.(map[string]any)
	written := n.written.Map()
	for _, name := range slices.Sorted(maps.Keys(object)) {
		members = append(members, member{name, node{object[name], written[name]}})
	}
	slices.SortStableFunc(members, func(a, b member) int { return cmp.Compare(a.written.Index, b.written.Index) })
	return members
}

// elements lists a list's elements, or else the value itself.
func (n node) elements() []node {
	list, isList := n.value.([]any)
	if !isList {
		return []node{n}
	}
	elements, written := make([]node, len(list)), n.written.Array()
	for i, v := range list {
		if elements[i].value = v; i < len(written) {
			elements[i].written = written[i]
		}
	}
	return elements
}

// fields flattens a value as forms do: a[b] for a member, a[0][b] for one in a
// list, and a repeated name for a list of plain values. keep says which objects stay whole.
func (n node) fields(name string, keep func(node) bool) (fields []member) {
	_, isList := n.value.([]any)
	switch {
	case isList:
		for i, element := range n.elements() {
			if _, nests := element.value.([]any); nests || element.isObject() && !keep(element) {
				fields = append(fields, element.fields(fmt.Sprintf("%s[%d]", name, i), keep)...)
			} else {
				fields = append(fields, member{name, element})
			}
		}
	case name == "" || n.isObject() && !keep(n):
		for _, m := range n.members() {
			if name != "" {
				m.name = name + "[" + m.name + "]"
			}
			fields = append(fields, m.fields(m.name, keep)...)
		}
	default:
		fields = []member{{name, n}}
	}
	return fields
}
