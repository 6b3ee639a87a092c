package plain

import "github.com/draftgate/draftgate/internal/model/metadata"

var sharingInWords = map[string]string{
	metadata.Private:            "each record is private to its owner",
	metadata.PublicRead:         "everyone with a grant reads all records, and owners edit",
	metadata.PublicReadWrite:    "everyone with a grant reads and edits all records",
	metadata.ControlledByParent: "access follows the parent record",
}

// SharingInWords says what a sharing model means.
func SharingInWords(model string) string { return sharingInWords[model] }
