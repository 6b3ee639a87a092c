package authoring

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/diff"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
)

// ItemRef names a metadata item.
type ItemRef struct {
	Type metadata.Type `json:"type" jsonschema:"required"`
	Name string        `json:"name" jsonschema:"required"`
}

// Key is the item's key in a catalog.
func (r ItemRef) Key() metadata.Key { return metadata.Key{Type: r.Type, Name: r.Name} }

// Ref names the item with that key.
func Ref(key metadata.Key) ItemRef { return ItemRef{Type: key.Type, Name: key.Name} }

// ObjectKey is the key of the object with that name.
func ObjectKey(name string) metadata.Key { return metadata.Key{Type: metadata.TypeObject, Name: name} }

// Item is one definition in an import or export.
type Item struct {
	ItemRef
	Definition shape.Object `json:"definition" jsonschema:"required"`
	IfRevision string       `json:"ifRevision,omitzero"`
	// PackageID is the package for a new item, unless the import or its credential names one for all.
	PackageID string `json:"packageId,omitzero"`
}

// Bundle is a set of items that may refer to each other.
type Bundle struct {
	Items     []Item `json:"items" jsonschema:"required"`
	PackageID string `json:"packageId,omitzero"`
}

// Op says what publishing a draft does to the live item.
type Op string

// The operations.
const (
	OpCreate Op = "create"
	OpUpdate Op = "update"
	OpDelete Op = "delete"
)

// OpOf returns the operation that turns one definition into another. Either is nil for none.
func OpOf(before, after jsontext.Value) Op {
	switch {
	case after == nil:
		return OpDelete
	case before == nil:
		return OpCreate
	}
	return OpUpdate
}

// SameContent reports whether two definitions say the same, however they are spelled. Either is nil for none.
func SameContent(a, b jsontext.Value) bool {
	if a == nil || b == nil {
		return a == nil && b == nil
	}
	return bytes.Equal(a, b) || len(diff.Changes(a, b)) == 0
}

// Known reports whether an item is published or drafted.
func Known(snap *catalogs.Snapshot, key metadata.Key) bool {
	return snap.Draft(key) != nil || snap.Current(key).Raw != nil
}

// AuthorOf returns the caller as the author of a draft.
func AuthorOf(p *auth.Principal) catalogs.Author {
	return catalogs.Author{UserID: p.User.ID, PrincipalKind: string(p.Kind), Client: p.Client}
}

// ActivePackage returns the package to which the caller's new items go unless they name another.
func ActivePackage(p *auth.Principal) string {
	if p != nil && p.PackageID != "" {
		return p.PackageID
	}
	return catalogs.DefaultPackage
}

// ShortLabel returns an item's label, cut to fit a list.
func ShortLabel(item catalog.Item) string { return problem.Shorten(item.Label(), MaxLabelBytes) }

// DraftLabel returns a draft's label, or for a drafted deletion that of the live item.
func DraftLabel(live catalog.Item, draft *catalogs.Draft) string {
	if draft.Raw == nil {
		return ShortLabel(live)
	}
	return ShortLabel(draft.Item)
}

// MaxLabelBytes is the length to which an answer cuts a label.
const MaxLabelBytes = 200
