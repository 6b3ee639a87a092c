// Package draft checks and stores drafts, and the comments on them. Every route by which a draft changes leads here.
package draft

import (
	"context"
	"net/url"
	"time"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/flow/trial"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
)

// Service writes drafts.
type Service struct {
	base   *authoring.Base
	trials *trial.Service

	builtIn func(live *catalog.Catalog) []catalog.Item
	// mounted holds the file packages that the server reads. It maps a package id and an item to the item's path within
	// the package's folder.
	mounted map[string]map[metadata.Key]string
}

// New returns the service.
func New(base *authoring.Base, trials *trial.Service) *Service {
	return &Service{base: base, trials: trials, mounted: map[string]map[metadata.Key]string{}}
}

func (s *Service) itemReviewURL(key metadata.Key) string {
	return s.base.ReviewURL() + "/" + string(key.Type) + "/" + url.PathEscape(key.Name)
}

// Info is a draft in a list.
type Info struct {
	authoring.ItemRef
	Label     string            `json:"label"`
	Op        authoring.Op      `json:"op"`
	Revision  string            `json:"revision"`
	PackageID string            `json:"packageId"`
	Authors   []catalogs.Author `json:"authors"`
	UpdatedAt time.Time         `json:"updatedAt"`
}

// InfoOf returns a draft as lists show it.
func InfoOf(snap *catalogs.Snapshot, draft *catalogs.Draft) Info {
	live, _ := snap.Live.Item(draft.Key)
	return Info{authoring.Ref(draft.Key), authoring.DraftLabel(live, draft), authoring.OpOf(live.Raw, draft.Raw), snap.Revision(draft.Key), draft.PackageID, draft.Authors, draft.UpdatedAt}
}

// List is all drafts, by type and name.
type List struct {
	Drafts []Info `json:"drafts"`
}

// List lists all drafts, without checking any.
func (s *Service) List(ctx context.Context, p *auth.Principal, _ struct{}) (*List, error) {
	snap, err := s.Snapshot(ctx, p)
	if err != nil {
		return nil, err
	}
	list := &List{}
	for draft := range snap.Drafts() {
		list.Drafts = append(list.Drafts, InfoOf(snap, draft))
	}
	return list, nil
}

// Snapshot returns all live and drafted metadata to a caller who may read it.
func (s *Service) Snapshot(ctx context.Context, p *auth.Principal) (*catalogs.Snapshot, error) {
	if err := p.Require(auth.MetadataRead); err != nil {
		return nil, err
	}
	return s.base.Snapshot(ctx)
}
