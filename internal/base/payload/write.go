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

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
)

// kind is a family of media types.
type kind int

// The kinds of body. Every type that is none of the others is plain.
const (
	json kind = iota
	form
	multipartForm
	markup
	csv
	jsonLines
	plain
)

// Type is a parsed Content-Type.
type Type struct {
	kind       kind
	media      string
	parameters map[string]string
}

// TypeOf parses a Content-Type. With none, a body is JSON.
func TypeOf(contentType string) Type {
	media, _, _ := strings.Cut(contentType, ";")
	t := Type{kind: plain, media: strings.ToLower(strings.TrimSpace(media))}
	_, t.parameters, _ = mime.ParseMediaType(contentType) // malformed parameters count as none
	switch {
	case t.media == "text/csv":
		t.kind = csv
	case strings.HasSuffix(t.media, "ndjson") || strings.HasSuffix(t.media, "jsonl"):
		t.kind = jsonLines
	case t.media == "" || strings.Contains(t.media, "json"):
		t.kind = json
	case t.media == "application/x-www-form-urlencoded":
		t.kind = form
	case t.media == "multipart/form-data":
		t.kind = multipartForm
	case strings.HasSuffix(t.media, "/xml") || strings.HasSuffix(t.media, "+xml") || t.media == "text/html":
		t.kind = markup
	}
	return t
}

// IsJSON reports whether a body of this type is one JSON value.
func (t Type) IsJSON() bool { return t.kind == json }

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
	if t.kind == markup {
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
	switch t.kind {
	case json:
		quoted := value.AppendJSON(nil, text)
		return string(quoted[1 : len(quoted)-1]), nil
	case form:
		encoded, err := t.Encode(text)
		return url.QueryEscape(string(encoded)), err
	case markup:
		const begin, end = "<![CDATA[", "]]>"
		if strings.LastIndex(before, begin) <= strings.LastIndex(before, end) {
			return escapeXML(text), nil
		}
		// A section cannot hold what might end it, nor most control characters.
		if strings.HasPrefix(text, ">") || strings.ContainsFunc(text, func(r rune) bool { return r == ']' || r < ' ' && r != '\n' }) {
			return end + escapeXML(text) + begin, nil
		}
	case csv:
		quoted := strings.ReplaceAll(text, `"`, `""`)
		if isOutside := strings.Count(before, `"`)%2 == 0; isOutside && strings.ContainsAny(text, ",;\"\r\n") {
			quoted = `"` + quoted + `"`
		}
		return quoted, nil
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
	_, isText := v.(string)
	switch {
	case t.kind == json:
		body = string(value.AppendJSON(nil, v))
	case t.kind != multipartForm && (isText || v == nil), t.kind == plain, t.kind == csv:
		body = value.Text(v)
	case t.kind == jsonLines:
		var lines []byte
		for _, line := range root.elements() {
			lines = append(value.AppendJSON(lines, line.value), '\n')
		}
		body = string(lines)
	case !root.isObject():
		err = problem.Refuse(problem.Invalid, "", "a body of the type %s is made of named values; give an object", t.media)
	case t.kind == form:
		body, err = t.writeForm(root)
	case t.kind == multipartForm:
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
