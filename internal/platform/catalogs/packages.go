package catalogs

import (
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/store"
)

// DefaultPackage holds the items that were given no other. It always exists.
const DefaultPackage = "default"

// The values of Package.AIAuthoring.
const (
	// AuthoringLive keeps drafts in this deployment.
	AuthoringLive = "live"
	// AuthoringGitOps answers a write with a file for the caller to commit.
	AuthoringGitOps = "gitops"
)

// Package is a group of items with one way of being authored.
type Package struct {
	ID           string `json:"id"`
	Name         string `json:"name"`
	AIAuthoring  string `json:"aiAuthoring"`
	SourceFormat string `json:"sourceFormat"`
	// FromFiles marks a package that the server reads from a folder, and tools cannot edit.
	FromFiles bool `json:"fromFiles,omitzero"`
}

// NewPackage returns a package with the default settings.
func NewPackage(id string) *Package {
	return &Package{ID: id, Name: id, AIAuthoring: AuthoringLive, SourceFormat: "json"}
}

// FindPackage returns a package, or nil.
func FindPackage(tx store.Reader, id string) (*Package, error) {
	if len(id) > store.MaxKeyBytes/2 {
		return nil, nil
	}
	pkg, err := store.GetJSON[Package](tx, packageSpace.Key(id))
	if pkg == nil && err == nil && id == DefaultPackage {
		return NewPackage(id), nil
	}
	return pkg, err
}

// GetPackage returns a package, and refuses an unknown id as the argument packageId.
func GetPackage(tx store.Reader, id string) (*Package, error) {
	pkg, err := FindPackage(tx, id)
	if pkg != nil || err != nil {
		return pkg, err
	}
	all, err := Packages(tx)
	if err != nil {
		return nil, err
	}
	ids := make([]string, len(all))
	for i, known := range all {
		ids[i] = known.ID
	}
	return nil, problem.Refuse(problem.NotFound, "packageId", "there is no package %s, and only an admin can create one; %s",
		problem.Quote(id), problem.Suggest(id, slices.Values(ids)))
}

// Packages returns the default package, then the others by id.
func Packages(tx store.Reader) ([]*Package, error) {
	all := []*Package{NewPackage(DefaultPackage)}
	err := store.ScanJSON(tx, store.Prefix(packageSpace.Key()), func(_ []byte, pkg *Package) bool {
		if pkg.ID == DefaultPackage {
			all[0] = pkg
		} else {
			all = append(all, pkg)
		}
		return true
	})
	return all, err
}

// PutPackage stores a package.
func PutPackage(tx store.Writer, pkg *Package) error {
	return store.PutJSON(tx, packageSpace.Key(pkg.ID), pkg)
}
