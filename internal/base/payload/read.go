package payload

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/base/value"
)

// Inflate undoes a body's Content-Encoding, and refuses a result of more than limit bytes.
func Inflate(contentEncoding string, raw []byte, limit int) (body []byte, err error) {
	var reader io.Reader
	switch coding := strings.ToLower(contentEncoding); {
	case len(raw) == 0:
	case coding == "gzip" || coding == "x-gzip":
		reader, err = gzip.NewReader(bytes.NewReader(raw))
	case coding == "deflate":
		reader, err = zlib.NewReader(bytes.NewReader(raw))
	case coding == "br" || coding == "zstd":
		return nil, problem.Refuse(problem.Unsupported, "", "the body is compressed with %s; use gzip or deflate", coding)
	}
	if body = raw; err == nil && reader != nil {
		body, err = io.ReadAll(io.LimitReader(reader, int64(limit)+1))
	}
	switch {
	case err != nil:
		return nil, problem.Refuse(problem.Invalid, "", "the body is not compressed as its Content-Encoding says")
	case len(body) > limit:
		return nil, problem.Refuse(problem.TooLarge, "", "the body is larger than the limit of %d MiB", limit>>20)
	}
	return body, nil
}

// Read returns the value of a body: nil if it is empty, what it holds if it is JSON
// or a form, and otherwise its text. JSON counts under any type, as many senders
// mislabel it. With an error, the value is the body's text as far as that can be read.
func (t Type) Read(raw []byte) (any, error) {
	text, err := t.declaredIn(raw).decode(raw)
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	notJSON := shape.Limits([]byte(text))
	var v any
	switch {
	case notJSON == nil:
		v, _ = value.Decode([]byte(text)) // what passes Limits decodes
		return v, err
	case t.kind == json || t.kind == form && !t.IsForm(raw):
		return text, notJSON
	case t.kind == form:
		v, err = t.readForm(bytes.TrimPrefix(raw, []byte("\ufeff")))
	case t.kind == multipartForm:
		v, err = t.readMultipart(raw)
	default:
		return text, err
	}
	if err != nil {
		return text, problem.Refuse(problem.Invalid, "", "the body is not the form that its Content-Type says: %v", err)
	}
	return v, nil
}

// IsForm reports whether a body of this type is a form. curl labels JSON as one unless told otherwise.
func (t Type) IsForm(raw []byte) bool {
	start := bytes.TrimLeft(raw, "\ufeff \t\r\n")
	return (t.kind == form || t.kind == multipartForm) && len(start) > 0 && start[0] != '{' && start[0] != '['
}

// decode returns bytes as text, by their byte order mark or else the type's charset.
func (t Type) decode(raw []byte) (string, error) {
	charset := t.charset()
	decoded, _, err := transform.Bytes(unicode.BOMOverride(charset.NewDecoder()), raw)
	text := strings.ToValidUTF8(string(decoded), "\ufffd")
	if err != nil || charset == unicode.UTF8 && !utf8.Valid(raw) && strings.ContainsRune(text, utf8.RuneError) {
		return text, problem.Refuse(problem.Invalid, "", "the body is not UTF-8; name its charset in Content-Type")
	}
	return text, nil
}
