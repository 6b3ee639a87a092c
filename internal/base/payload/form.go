package payload

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"maps"
	"mime/multipart"
	"net/textproto"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/base/value"
)

func (t Type) writeForm(root node) (string, error) {
	var pairs []string
	for _, field := range root.fields("", func(node) bool { return false }) {
		name, nameErr := t.Escape("", field.name)
		text, err := t.Escape("", value.Text(field.value))
		if err := cmp.Or(nameErr, err); err != nil {
			return "", err
		}
		pairs = append(pairs, name+"="+text)
	}
	return strings.Join(pairs, "&"), nil
}

// isFile reports whether a value is {filename, content, contentType?}.
func isFile(n node) bool {
	_, named := value.Member(n.value, "filename")
	_, filled := value.Member(n.value, "content")
	return named && filled
}

func writeMultipart(root node) (body, contentType string, err error) {
	var out strings.Builder
	parts := multipart.NewWriter(&out)
	for _, field := range root.fields("", isFile) {
		if isFile(field.node) {
			err = writeFile(parts, field)
		} else {
			err = parts.WriteField(field.name, value.Text(field.value))
		}
		if err != nil {
			return "", "", err
		}
	}
	err = parts.Close()
	return out.String(), parts.FormDataContentType(), err
}

func writeFile(parts *multipart.Writer, file member) error {
	text := func(name string) string {
		v, _ := value.Member(file.value, name)
		return value.Text(v)
	}
	part, err := parts.CreatePart(textproto.MIMEHeader{
		"Content-Disposition": {multipart.FileContentDisposition(file.name, text("filename"))},
		"Content-Type":        {cmp.Or(strings.Join(strings.Fields(text("contentType")), " "), "application/octet-stream")},
	})
	if err == nil {
		_, err = io.WriteString(part, text("content"))
	}
	return err
}

func (t Type) readForm(raw []byte) (any, error) {
	// A semicolon is text in a body, though ParseQuery refuses it in an address.
	values, err := url.ParseQuery(strings.ReplaceAll(strings.TrimRight(string(raw), "\r\n"), ";", "%3B"))
	fields := map[string][]any{}
	for rawName, texts := range values {
		name, nameErr := t.decode([]byte(rawName))
		for _, raw := range texts {
			text, textErr := t.decode([]byte(raw))
			fields[name], err = append(fields[name], text), cmp.Or(err, nameErr, textErr)
		}
	}
	return nest(fields), err
}

// readMultipart gives a file as its name, type and size, since a value holds no bytes.
func (t Type) readMultipart(raw []byte) (any, error) {
	parts, fields := multipart.NewReader(bytes.NewReader(raw), t.parameters["boundary"]), map[string][]any{}
	for {
		part, err := parts.NextPart()
		if err == io.EOF { //nolint:errorlint // a body that ends too early gives a wrapped EOF
			return nest(fields), nil
		} else if err != nil {
			return nil, err
		}
		content, err := io.ReadAll(part)
		var v any
		var textErr error
		if contentType := part.Header.Get("Content-Type"); part.FileName() == "" {
			v, textErr = TypeOf(contentType).decode(content)
		} else {
			v = map[string]any{"filename": strings.ToValidUTF8(part.FileName(), "\ufffd"), "contentType": strings.ToValidUTF8(contentType, "\ufffd"), "size": value.Int(len(content))}
		}
		if err := errors.Join(err, textErr); err != nil {
			return nil, err
		}
		name := strings.ToValidUTF8(part.FormName(), "\ufffd")
		fields[name] = append(fields[name], v)
	}
}

// nest is the reverse of node.fields. A name that cannot be nested stays as it is.
func nest(fields map[string][]any) map[string]any {
	root := map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		bare, isList := strings.CutSuffix(name, "[]")
		var v any = fields[name]
		if !isList && len(fields[name]) == 1 {
			v = fields[name][0]
		}
		path := []string{bare}
		if first, rest, nested := strings.Cut(bare, "["); nested && strings.HasSuffix(rest, "]") {
			path = append([]string{first}, strings.Split(strings.TrimSuffix(rest, "]"), "][")...)
		}
		if len(path) > shape.MaxDepth/2 || !put(root, path, v) {
			root[name] = v
		}
	}
	for name, v := range root {
		root[name] = withLists(v)
	}
	return root
}

// put reports false if the place is taken.
func put(object map[string]any, path []string, v any) bool {
	held, taken := object[path[0]]
	switch {
	case len(path) == 1 && !taken:
		object[path[0]] = v
		return true
	case !taken:
		held = map[string]any{}
		object[path[0]] = held
	}
	inner, isObject := held.(map[string]any)
	return isObject && len(path) > 1 && put(inner, path[1:], v)
}

// withLists turns each object whose names count from 0 into a list.
func withLists(v any) any {
	v = value.Convert(v, withLists)
	object, _ := v.(map[string]any)
	var list []any
	for i := range len(object) {
		element, ok := object[strconv.Itoa(i)]
		if !ok {
			return v
		}
		list = append(list, element)
	}
	if list == nil {
		return v
	}
	return list
}
