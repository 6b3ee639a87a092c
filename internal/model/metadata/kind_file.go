package metadata

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/draftgate/draftgate/internal/base/notation"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
)

// KindFile is an uploaded file or a link: a string, or a map with a url.
const KindFile Kind = 9

type fileKind struct{}

func init() { define(KindFile, fileKind{}) }

func (fileKind) traits() Traits {
	return Traits{Guide: "file_fields", Asked: "a file, or a link to one", Example: `"/plan.pdf"`, Base: KindAny, Structured: true}
}

func (fileKind) types() (types []FieldTypeInfo) {
	keys := []string{"accept", "maxSize", "multiple"}
	for _, name := range []FieldType{"image", "file", "avatar", "video", "audio"} {
		types = append(types, FieldTypeInfo{Type: name, Keys: keys, Holds: `an uploaded file's id, a URL, or {"url", "name", "size", "mimeType"}`})
	}
	return types
}

func (fileKind) operand(_ *Field, v any) (any, error) { return v, nil }

func (fileKind) check(f *Field, v any) error {
	if _, ok := v.(string); ok || UploadID(v) != "" { // an upload is judged by its bytes, when it is written
		return nil
	}
	file, _ := v.(map[string]any)
	if _, ok := file["url"].(string); !ok {
		return f.misfit(v)
	}
	if size, ok := value.Decimal(file["size"]); ok && f.MaxSize != nil && size.GreaterThan(decimal.NewFromInt(*f.MaxSize)) {
		return fmt.Errorf("the file has %s bytes; give one of at most %d", describe(size), *f.MaxSize)
	}
	if !accepts(f.Accept, value.Text(file["name"]), value.Text(file["mimeType"])) {
		return fmt.Errorf("the field does not accept this kind of file; give one of %s", problem.Choices(f.Accept))
	}
	return nil
}

func (fileKind) parse(_ *Field, text string, _ notation.Conventions) (any, error) {
	if text[0] == '{' {
		return parseJSON(text)
	}
	if _, id, _ := strings.Cut(text, UploadPath); IsUploadID(id) {
		return id, nil
	}
	return text, nil
}

func (fileKind) plainText(_ *Field, stored any, c notation.Conventions) string {
	if id := UploadID(stored); id != "" {
		if url, ok := value.Member(stored, "url"); ok && !c.Exact {
			return value.Text(url)
		}
		return id
	}
	return value.Text(stored)
}

// accepts matches the extensions in patterns against the name, and its media types against
// mediaType. An empty name or type matches, since a link need not state them.
func accepts(patterns []string, name, mediaType string) bool {
	mediaType, _, _ = strings.Cut(strings.ToLower(mediaType), ";")
	return len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern string) bool {
		if pattern = strings.ToLower(pattern); !strings.Contains(pattern, "/") {
			return name == "" || strings.HasSuffix(strings.ToLower(name), "."+strings.TrimLeft(pattern, "*."))
		}
		matches, _ := path.Match(pattern, strings.TrimSpace(mediaType))
		return mediaType == "" || matches
	})
}
