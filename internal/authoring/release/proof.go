package release

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/draftgate/draftgate/internal/base/wording"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

func proofKey(n uint64) []byte { return proofSpace.Key(store.Ordered(n)) }

// act is what a passkey signs for a prepared release: its note, and each item's definition before and after.
func (c *candidate) act() auth.Act {
	act := auth.Act{What: "publish " + wording.Count(len(c.keys), "draft")}
	if c.isRollback {
		act.What = fmt.Sprint("roll back release ", c.record.RollbackOf)
	}
	for _, key := range c.keys {
		before, after := sha256.Sum256(versionIn(c.live, key).Definition), sha256.Sum256(versionIn(c.next, key).Definition)
		act.Facts = append(act.Facts, fmt.Sprintf("%s from %x to %x", key, before, after))
	}
	slices.Sort(act.Facts)
	act.Facts = append(act.Facts, "note: "+c.record.Note)
	return act
}
