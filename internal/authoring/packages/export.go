package packages

import (
	"context"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/store"
)

// ExportInput narrows an export.
type ExportInput struct {
	PackageID string `json:"packageId,omitzero"`
}

// Export returns the published items, by type and name, in the form that Import takes.
func (s *Service) Export(ctx context.Context, p *auth.Principal, in ExportInput) (*authoring.Bundle, error) {
	return authoring.ReadAs(ctx, s.base, p, func(tx store.Reader, snap *catalogs.Snapshot) (*authoring.Bundle, error) {
		if in.PackageID != "" {
			if _, err := catalogs.GetPackage(tx, in.PackageID); err != nil {
				return nil, err
			}
		}
		bundle := &authoring.Bundle{PackageID: in.PackageID}
		for item := range snap.Live.Items(metadata.Key{}) {
			if in.PackageID != "" && item.PackageID != in.PackageID {
				continue
			}
			exported := authoring.Item{ItemRef: authoring.Ref(item.Key), Definition: shape.Object(item.Raw)}
			if item.PackageID != catalogs.DefaultPackage {
				exported.PackageID = item.PackageID
			}
			bundle.Items = append(bundle.Items, exported)
		}
		return bundle, nil
	})
}
