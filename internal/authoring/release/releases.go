package release

import (
	"context"
	"encoding/binary"
	"fmt"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/diff"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/store"
)

const (
	pageOfReleases = 50
	// listedItems is how many of its items a release names in a list.
	listedItems = 100
)

// Release is one publish or rollback.
type Release struct {
	Number     uint64    `json:"release"`
	Time       time.Time `json:"time"`
	UserID     string    `json:"userId"`
	Note       string    `json:"note,omitzero"`
	RollbackOf uint64    `json:"rollbackOf,omitzero"`
	// UndoneBy is the rollback that undid the release. It is 0 if there is none, or if that rollback was undone too.
	UndoneBy  uint64 `json:"undoneBy,omitzero"`
	ItemCount int    `json:"itemCount"`
	// Items are the first hundred. Service.Get gives all.
	Items []ReleasedItem `json:"items"`
}

// ReleasedItem is what a release did to one item.
type ReleasedItem struct {
	authoring.ItemRef
	Op authoring.Op `json:"op"`
}

// storedChange is all that is needed to show or undo a ReleasedItem.
type storedChange struct {
	authoring.ItemRef
	Before  storedVersion     `json:"before,omitzero"`
	After   storedVersion     `json:"after,omitzero"`
	Authors []catalogs.Author `json:"authors,omitzero"`
}

type storedVersion struct {
	Definition jsontext.Value  `json:"definition,omitzero"`
	PackageID  string          `json:"packageId,omitzero"`
	Version    uint64          `json:"version,omitzero"`
	Layout     *catalog.Layout `json:"layout,omitzero"`
}

func versionIn(c *catalog.Catalog, key metadata.Key) storedVersion {
	item, _ := c.Item(key)
	return storedVersion{item.Raw, item.PackageID, item.Version, item.Layout}
}

func (v storedVersion) item(key metadata.Key) catalog.Item {
	return catalog.Item{Key: key, Raw: v.Definition, PackageID: v.PackageID, Version: v.Version, Layout: v.Layout}
}

func releaseKey(n uint64) []byte { return releaseSpace.Key(store.Ordered(n)) }

func versionKey(n uint64, key metadata.Key) []byte {
	return versionSpace.Key(store.Ordered(n), string(key.Type), key.Name)
}

// recordRelease stores what the release changed, and its audit events.
func (s *Service) recordRelease(tx store.Writer, snap *catalogs.Snapshot, c *candidate) error {
	record := c.record
	record.Number, record.Time, record.UserID, record.ItemCount = c.numbers.Release, s.base.Now().UTC(), c.by.User.ID, len(c.keys)
	action, detail := audit.Publish, fmt.Sprintf("release %d", record.Number)
	if c.isRollback {
		action, detail = audit.Rollback, fmt.Sprintf("release %d, which undoes release %d", record.Number, record.RollbackOf)
	}
	for _, key := range c.keys {
		change := storedChange{ItemRef: authoring.Ref(key), Before: versionIn(c.live, key), After: versionIn(c.next, key)}
		if !c.isRollback {
			change.Authors = snap.Draft(key).Authors
		}
		op := authoring.OpOf(change.Before.Definition, change.After.Definition)
		if len(record.Items) < listedItems {
			record.Items = append(record.Items, ReleasedItem{change.ItemRef, op})
		}
		if layout := change.Before.Layout; layout != nil && op == authoring.OpDelete {
			tx.Put(lastKeySpace.Key(store.Ordered(layout.ID)), binary.BigEndian.AppendUint32(nil, layout.LastKey))
		}
		tx.Put(historySpace.Key(string(key.Type), key.Name, store.Ordered(record.Number)), []byte{})
		if err := store.PutJSON(tx, versionKey(record.Number, key), &change); err != nil {
			return err
		}
		if err := audit.Append(tx, c.by.Event(record.Time, action, string(key.Type), key.Name).WithDetail("%s in %s", op, detail)); err != nil {
			return err
		}
	}
	if err := store.PutJSON(tx, releaseKey(record.Number), &record); err != nil {
		return err
	}
	if c.proof != nil {
		if err := store.PutJSON(tx, proofKey(record.Number), c.proof); err != nil {
			return err
		}
	}
	if err := markUndone(tx, &record); err != nil {
		return err
	}
	return store.PutJSON(tx, counterSpace.Key(), c.numbers)
}

// releaseCursor reads the cursor as a release number. The page holds only releases with lower numbers.
func releaseCursor(in authoring.PageInput) (uint64, error) {
	if in.Cursor == "" {
		return 1 << 63, nil
	}
	n, err := strconv.ParseUint(in.Cursor, 10, 63)
	if err != nil {
		return 0, shape.ErrBadCursor
	}
	return n, nil
}

// Page is one page of releases, newest first.
type Page struct {
	Releases   []*Release `json:"releases"`
	NextCursor string     `json:"nextCursor,omitzero"`
}

// List lists the releases.
func (s *Service) List(ctx context.Context, p *auth.Principal, in authoring.PageInput) (*Page, error) {
	if err := p.Require(auth.MetadataRead); err != nil {
		return nil, err
	}
	before, err := releaseCursor(in)
	if err != nil {
		return nil, err
	}
	return authoring.Read(ctx, s.base, func(tx store.Reader, _ *catalogs.Snapshot) (*Page, error) {
		page := &Page{}
		older := store.Range{Start: releaseKey(0), End: releaseKey(before), Reverse: true, Expect: pageOfReleases}
		return page, store.ScanJSON(tx, older, func(_ []byte, r *Release) bool {
			page.Releases = append(page.Releases, r)
			if len(page.Releases) == pageOfReleases && r.Number > 1 {
				page.NextCursor = strconv.FormatUint(r.Number, 10)
			}
			return page.NextCursor == ""
		})
	})
}

// ItemChange is one item's change in a release.
type ItemChange struct {
	ReleasedItem
	Before  jsontext.Value    `json:"before,omitzero"`
	After   jsontext.Value    `json:"after,omitzero"`
	Changes []diff.Change     `json:"changes"`
	Authors []catalogs.Author `json:"authors"`
}

func (c *storedChange) shown() ItemChange {
	before, after := c.Before.Definition, c.After.Definition
	return ItemChange{ReleasedItem{c.ItemRef, authoring.OpOf(before, after)}, before, after, diff.Changes(before, after), c.Authors}
}

// superseded reports whether a later release, not itself undone, changed the item again.
func (c *storedChange) superseded(live *catalog.Catalog) bool {
	return versionIn(live, c.Key()).Version != c.After.Version
}

// Detail is a release with all that it changed, and what stands in the way of undoing it.
type Detail struct {
	Release
	Changes []ItemChange `json:"changes"`
	// Superseded are the items that later releases changed. Any of them blocks a rollback.
	Superseded []Superseding `json:"superseded"`
	// WaitingRuns counts the flow runs that a rollback would cancel.
	WaitingRuns int `json:"waitingRuns"`
	// Proof is the touch with which the release was made, if its publisher had a passkey.
	Proof *auth.Proof `json:"proof,omitzero"`
}

// Ref names a release.
type Ref struct {
	Release uint64 `json:"release" jsonschema:"required,minimum=1,maximum=1000000000000"`
}

// Get returns one release in full.
func (s *Service) Get(ctx context.Context, p *auth.Principal, in Ref) (*Detail, error) {
	return authoring.ReadAs(ctx, s.base, p, func(tx store.Reader, snap *catalogs.Snapshot) (*Detail, error) {
		record, changes, err := readRelease(tx, in.Release)
		if err != nil {
			return nil, err
		}
		detail := &Detail{Release: *record}
		if detail.Proof, err = store.GetJSON[auth.Proof](tx, proofKey(in.Release)); err != nil {
			return nil, err
		}
		for _, change := range changes {
			detail.Changes = append(detail.Changes, change.shown())
			if change.superseded(snap.Live) {
				by, err := supersededBy(tx, change.Key(), in.Release)
				if err != nil {
					return nil, err
				}
				detail.Superseded = append(detail.Superseded, Superseding{change.ItemRef, by})
			}
		}
		detail.WaitingRuns, err = cancelledByUndoing(tx, snap.Live, changes)
		return detail, err
	})
}

func readRelease(tx store.Reader, n uint64) (record *Release, changes []*storedChange, err error) {
	if record, err = store.GetJSON[Release](tx, releaseKey(n)); err != nil {
		return nil, nil, err
	}
	if record == nil {
		return nil, nil, problem.Refuse(problem.NotFound, "release", "there is no release %d%s", n, problem.ForAgents("; GET /api/v1/releases lists them"))
	}
	err = store.ScanJSON(tx, store.Prefix(versionSpace.Key(store.Ordered(n))), func(_ []byte, change *storedChange) bool {
		changes = append(changes, change)
		return true
	})
	return record, changes, err
}

// HistoryInput names an item.
type HistoryInput struct {
	authoring.ItemRef
	authoring.PageInput
}

// History is an item's published versions, newest first.
type History struct {
	Versions   []ItemVersion `json:"versions"`
	NextCursor string        `json:"nextCursor,omitzero"`
}

// ItemVersion is an item's change with the release that made it.
type ItemVersion struct {
	Release *Release `json:"release"`
	ItemChange
}

const pageOfVersions = 20

// History lists the releases that changed an item, which may since be deleted.
func (s *Service) History(ctx context.Context, p *auth.Principal, in HistoryInput) (*History, error) {
	if err := p.Require(auth.MetadataRead); err != nil {
		return nil, err
	}
	if err := in.Key().Check().Err(); err != nil {
		return nil, err
	}
	before, err := releaseCursor(in.PageInput)
	if err != nil {
		return nil, err
	}
	return authoring.Read(ctx, s.base, func(tx store.Reader, _ *catalogs.Snapshot) (*History, error) {
		var numbers []uint64
		prefix := historySpace.Key(string(in.Type), in.Name)
		older := store.Range{Start: prefix, End: historySpace.Key(string(in.Type), in.Name, store.Ordered(before)), Reverse: true, Expect: pageOfVersions + 1}
		err := tx.Scan(older, func(key, _ []byte) bool {
			numbers = append(numbers, binary.BigEndian.Uint64(key[len(prefix):]))
			return len(numbers) <= pageOfVersions
		})
		if err != nil {
			return nil, err
		}
		history := &History{}
		if len(numbers) > pageOfVersions {
			numbers = numbers[:pageOfVersions]
			history.NextCursor = strconv.FormatUint(numbers[pageOfVersions-1], 10)
		}
		history.Versions, err = readVersions(tx, in.Key(), numbers)
		return history, err
	})
}

func readVersions(tx store.Reader, key metadata.Key, releases []uint64) (versions []ItemVersion, err error) {
	var releaseKeys, versionKeys [][]byte
	for _, n := range releases {
		releaseKeys, versionKeys = append(releaseKeys, releaseKey(n)), append(versionKeys, versionKey(n, key))
	}
	records, err := authoring.GetAll[*Release](tx, releaseKeys)
	if err != nil {
		return nil, err
	}
	changes, err := authoring.GetAll[storedChange](tx, versionKeys)
	for i, change := range changes {
		versions = append(versions, ItemVersion{records[i], change.shown()})
	}
	return versions, err
}
