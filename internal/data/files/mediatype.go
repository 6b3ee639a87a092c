package files

import (
	"path"
	"strings"

	"github.com/gabriel-vasile/mimetype"
)

// sniffBytes is how much of a file's start tells its type.
const sniffBytes = 3072

const (
	plainText = "text/plain"
	zipped    = "application/zip"
	compound  = "application/x-ole-storage"
	office    = "application/vnd.openxmlformats-officedocument."
)

// namedTypes are the types that common extensions promise. The start of a file often shows only that it is text or
// an archive, which is then the type's family.
var namedTypes = map[string]struct{ mediaType, family string }{
	".txt": {plainText, plainText}, ".md": {"text/markdown", plainText}, ".json": {"application/json", plainText},
	".csv": {"text/csv", plainText}, ".tsv": {"text/tab-separated-values", plainText},
	".docx": {office + "wordprocessingml.document", zipped}, ".xlsx": {office + "spreadsheetml.sheet", zipped},
	".pptx": {office + "presentationml.presentation", zipped}, ".zip": {zipped, zipped},
	".doc": {"application/msword", compound}, ".xls": {"application/vnd.ms-excel", compound}, ".ppt": {"application/vnd.ms-powerpoint", compound},
	".odt": {mediaType: "application/vnd.oasis.opendocument.text"}, ".ods": {mediaType: "application/vnd.oasis.opendocument.spreadsheet"},
	".pdf": {mediaType: "application/pdf"}, ".svg": {mediaType: "image/svg+xml"}, ".bmp": {mediaType: "image/bmp"},
	".png": {mediaType: "image/png"}, ".jpg": {mediaType: "image/jpeg"}, ".jpeg": {mediaType: "image/jpeg"}, ".gif": {mediaType: "image/gif"},
	".webp": {mediaType: "image/webp"}, ".tif": {mediaType: "image/tiff"}, ".tiff": {mediaType: "image/tiff"},
	".heic": {mediaType: "image/heic"}, ".avif": {mediaType: "image/avif"},
	".mp4": {mediaType: "video/mp4"}, ".mov": {mediaType: "video/quicktime"}, ".webm": {mediaType: "video/webm"},
	".mp3": {mediaType: "audio/mpeg"}, ".wav": {mediaType: "audio/wav"},
}

func extensionOf(name string) string { return strings.ToLower(path.Ext(name)) }

// mediaTypeOf tells a file's type from its first bytes. The name only chooses among the types that those allow.
func mediaTypeOf(name string, start []byte) string {
	found := mimetype.Detect(start)
	if named := namedTypes[extensionOf(name)]; named.family != "" {
		isTable := found.Is("text/csv") || found.Is("text/tab-separated-values") // any text with regular commas looks like one
		if found.Is(named.family) || isTable && named.family == plainText {
			return named.mediaType
		}
	}
	mediaType, _, _ := strings.Cut(found.String(), ";")
	return mediaType
}

// usualExtension returns the extension of a type, such as ".pdf", or "".
func usualExtension(mediaType string) string {
	if known := mimetype.Lookup(mediaType); known != nil {
		return known.Extension()
	}
	return ""
}

// trueExtension returns the extension of a file's name, unless its bytes belie that. It then returns the one that
// is usual for them.
func trueExtension(name, mediaType string) string {
	extension := extensionOf(name)
	named, known := namedTypes[extension]
	if known && named.mediaType != mediaType || extension == "" {
		return usualExtension(mediaType)
	}
	return extension
}
