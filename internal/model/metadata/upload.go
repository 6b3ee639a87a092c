package metadata

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/shopspring/decimal"

	"github.com/draftgate/draftgate/internal/base/problem"
)

const (
	// UploadIDPrefix begins the id of an uploaded file. 26 characters of base 32 follow.
	UploadIDPrefix = "file_"
	// UploadIDLength is the length of such an id.
	UploadIDLength = len(UploadIDPrefix) + 26
	// UploadPath is where an uploaded file is served. Its id follows.
	UploadPath = "/api/v1/files/"
)

// IsUploadID reports whether a text has the form of an uploaded file's id.
func IsUploadID(text string) bool {
	random, ok := strings.CutPrefix(text, UploadIDPrefix)
	return ok && len(text) == UploadIDLength && strings.Trim(random, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567") == ""
}

// UploadID returns the id of the uploaded file that one value of a file field names, or "" for a link.
func UploadID(v any) string {
	if file, ok := v.(map[string]any); ok {
		v = file["id"]
	}
	if id, _ := v.(string); IsUploadID(id) {
		return id
	}
	return ""
}

// NamesUpload reports whether a value of the field, or an element of it, is an upload.
func (f *Field) NamesUpload(v any) bool {
	elements, isList := v.([]any)
	if !isList {
		elements = []any{v}
	}
	return f.Kind() == KindFile && slices.ContainsFunc(elements, func(element any) bool { return UploadID(element) != "" })
}

// NormalizeConstant is Normalize for a value that is written in a definition.
func (f *Field) NormalizeConstant(v any) (any, error) {
	if f.NamesUpload(v) {
		return nil, errors.New("a definition cannot name an uploaded file, since not everyone may read it; give a link, or keep the file in a record and copy it from there")
	}
	return f.Normalize(v)
}

// SizeText rounds a number of bytes, in the unit in which a limit was probably given.
func SizeText(size int64) string {
	if size%1024 == 0 {
		return humanize.IBytes(uint64(size))
	}
	return humanize.Bytes(uint64(size))
}

// Accepted returns the patterns of the files that the field takes, or none if it takes all. Without accept, a
// field of pictures, video or sound takes those.
func (f *Field) Accepted() []string {
	if len(f.Accept) > 0 {
		return f.Accept
	}
	switch f.Type {
	case "image", "avatar":
		return []string{"image/*"}
	case "video":
		return []string{"video/*"}
	case "audio":
		return []string{"audio/*", "video/mp4", "video/webm"} // recorders put sound alone into these too
	}
	return nil
}

// CheckUpload applies accept and maxSize to an uploaded file. extension is the one that its bytes bear out.
func (f *Field) CheckUpload(name, extension, mediaType string, size int64) error {
	if f.MaxSize != nil && size > *f.MaxSize {
		return fmt.Errorf("%s is larger than the limit of %s; give a smaller file", problem.Quote(name), SizeText(*f.MaxSize))
	}
	if accepted := f.Accepted(); !accepts(accepted, "file"+extension, mediaType) {
		return fmt.Errorf("%s holds %s, which is not accepted here; give one of %s", problem.Quote(name), mediaType, problem.Choices(accepted))
	}
	return nil
}

// UploadValue is how a file field stores an upload.
func UploadValue(id, name, mediaType string, size int64) map[string]any {
	return map[string]any{"id": id, "url": UploadPath + id, "name": name, "size": decimal.NewFromInt(size), "mimeType": mediaType}
}

// AttachmentsField names the field that enable.files adds.
const AttachmentsField = "attachments"

// addAttachments gives an object with enable.files a field for them, unless it declares one.
func (o *Object) addAttachments() {
	if _, declared := o.Fields.Get(AttachmentsField); o.Enable.Files && !declared {
		o.Fields.Set(AttachmentsField, &Field{Type: "file", Label: "Attachments", Multiple: true})
	}
}
