package catalogs

import (
	"fmt"

	"github.com/draftgate/draftgate/internal/base/collation"
	"github.com/draftgate/draftgate/store"
)

// edition names what nodes must agree on to share a store: its format, and the Unicode tables that built its indexes. It
// is the last part of the head, which every transaction on records reads first. So an old node that is left running
// through an upgrade fails at once, rather than reading or writing wrongly.
var edition = fmt.Sprint("format ", store.FormatVersion, ", ", collation.Version)

// OfOtherEdition reports whether the store was last used by a version of
// Draftgate that this one cannot share it with.
func OfOtherEdition(tx store.Reader) (bool, error) {
	raw, err := tx.Get(headKey)
	if raw == nil || err != nil {
		return false, err
	}
	_, writtenBy, err := decodeHead(raw)
	return string(writtenBy) != edition, err
}

// TakeOver marks the store with this version's edition, which shuts out the nodes of any other.
func TakeOver(tx store.Writer) error {
	var h head
	raw, err := tx.Get(headKey)
	if raw != nil {
		h, _, err = decodeHead(raw)
	}
	tx.Put(headKey, h.encode())
	return err
}
