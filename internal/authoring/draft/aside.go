package draft

import (
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/store"
)

// Kept is a discarded draft with its comments, from which it can be brought back.
type Kept struct {
	Draft      catalogs.Draft `json:"draft"`
	Definition jsontext.Value `json:"definition,omitzero"`
	PackageID  string         `json:"packageId"`
	Thread     *Thread        `json:"thread,omitzero"`
}

// SetAside discards drafts, which must exist, and returns them in the same order.
func (s *Service) SetAside(tx store.Writer, snap *catalogs.Snapshot, p *auth.Principal, keys []metadata.Key) (kept []Kept, err error) {
	st := s.stage(tx, snap, p, "")
	for _, key := range keys {
		live, _ := snap.Live.Item(key)
		if err := st.add(&edit{key: key, raw: live.Raw, ifRevision: snap.Revision(key), discards: true}); err != nil {
			return nil, err
		}
		comments, err := store.GetJSON[Thread](tx, commentKey(key))
		if err != nil {
			return nil, err
		}
		draft := snap.Draft(key)
		kept = append(kept, Kept{*draft, draft.Raw, draft.PackageID, comments})
	}
	st.check() // dropping a draft has no errors of its own
	return kept, st.commit(tx)
}

// BringBack drafts again what SetAside returned, with its authors and comments, and returns the metadata that results.
// The caller makes sure that the items have no newer drafts.
func (s *Service) BringBack(tx store.Writer, snap *catalogs.Snapshot, p *auth.Principal, all map[metadata.Key]Kept) (*catalogs.Snapshot, error) {
	var drafts []*catalogs.Draft
	for _, key := range slices.SortedFunc(maps.Keys(all), metadata.Key.Compare) {
		kept := all[key]
		kept.Draft.Item = catalog.Item{Key: key, Raw: kept.Definition, PackageID: kept.PackageID}
		drafts = append(drafts, &kept.Draft)
		if kept.Thread != nil {
			if err := store.PutJSON(tx, commentKey(key), kept.Thread); err != nil {
				return nil, err
			}
		}
		if err := audit.Append(tx, p.Event(s.base.Now(), audit.DraftWrite, string(key.Type), key.Name).WithDetail("brought back after a discard")); err != nil {
			return nil, err
		}
	}
	next := snap.With(drafts, nil)
	return next, s.base.Catalogs.Save(tx, next)
}
