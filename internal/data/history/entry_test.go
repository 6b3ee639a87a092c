package history

import (
	"encoding/hex"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

// Stored entries must open in every later release.
func TestStoredFormOfAnEntry(t *testing.T) {
	e := &Entry{
		WriteRef: records.WriteRef{Stamp: 1000, ObjectID: 2, ID: "r"}, Op: records.Update, Reason: records.Unlinked, Previous: 990,
		Because: records.WriteRef{Stamp: 999, ObjectID: 3, ID: "m"},
		Cause: records.Cause{
			Origin: records.FromChange, Kind: auth.KindAgent, UserID: "u", Writer: "k", Client: "c", ChangeID: "d", RunID: "n",
			Flows: []string{"f", "g"}, Records: []string{"t"},
		},
		body: appendChange(nil, Change{Slot: 9, Before: codec.Text("m")}),
	}
	key, raw := logKey(e.WriteRef), e.encode()
	const want = "686c 00000000000003e8 02 72 | 09 14 02 03 016d 13 06 0175 016b 0163 0164 016e 02 0166 0167 01 0174 09 02046d 00"
	if got := hex.EncodeToString(key) + "|" + hex.EncodeToString(raw); got != strings.ReplaceAll(want, " ", "") {
		t.Errorf("the entry is stored as %s", got)
	}
	decoded := new(decoder).decode(refIn(key[len(logSpace):]), raw)
	if changes := slices.Collect(decoded.Changes()); !reflect.DeepEqual(decoded, e) || len(changes) != 1 || changes[0].After != nil {
		t.Errorf("it reads as %+v, with the changes %v", decoded, changes)
	}
}
