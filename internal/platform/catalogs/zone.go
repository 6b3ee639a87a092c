package catalogs

import (
	"fmt"
	"time"

	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/store"
)

// SaveZone stores next as the live catalog. It differs from that of s in its time zone, and in the changed
// items. That moves the head like any other change, so every node follows without a read of its own.
func (c *Cache) SaveZone(tx store.Writer, s *Snapshot, next *catalog.Catalog, changed []metadata.Key) error {
	tx.Put(zoneSpace.Key(), []byte(next.Zone().String()))
	return c.Save(tx, s.inZone(next.Zone()).Published(next, changed, nil, nil))
}

// readZone returns nil if no zone was chosen.
func readZone(tx store.Reader) (*time.Location, error) {
	name, err := tx.Get(zoneSpace.Key())
	if name == nil || err != nil {
		return nil, err
	}
	zone, ok := value.Zone(string(name))
	if !ok {
		return nil, fmt.Errorf("this server does not know the deployment's time zone, %q; upgrade it", name)
	}
	return zone, nil
}

func (s *Snapshot) inZone(zone *time.Location) *Snapshot {
	live := s.Live.InZone(zone)
	if live == s.Live {
		return &Snapshot{Live: live, head: s.head, drafts: s.drafts, view: s.view}
	}
	view := live
	if s.DraftCount() > 0 {
		view = s.DraftView().InZone(zone)
	}
	return &Snapshot{Live: live, head: s.head, drafts: s.drafts, view: func() *catalog.Catalog { return view }}
}
