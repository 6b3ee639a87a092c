package packages

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/authoring/pack"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/store"
)

// filePackage is a package as it was read from disk.
type filePackage struct {
	*pack.Package
	settings *catalogs.Package
}

// Start drafts every difference between the file packages and what is live. If any package is invalid, it changes
// nothing.
func (s *Service) Start(ctx context.Context) error {
	if len(s.base.FilePackages) == 0 {
		return nil
	}
	packages := make([]*filePackage, len(s.base.FilePackages))
	for i, path := range s.base.FilePackages {
		pkg, err := readFilePackage(path)
		if err != nil {
			return fmt.Errorf("--package %s: %w", path, err)
		}
		if s.drafts.IsMounted(pkg.settings.ID) {
			return fmt.Errorf("--package %s: another package also has the id %s; give each a manifest with its own", path, pkg.settings.ID)
		}
		packages[i] = pkg
		s.drafts.Mount(pkg.settings.ID, pkg.pathsWithin(path))
	}
	changed, err := authoring.WriteAlone(ctx, s.base, func(tx store.Writer, snap *catalogs.Snapshot) (bool, error) {
		var all []catalog.Item
		var errs problem.List
		for _, pkg := range packages {
			if err := catalogs.PutPackage(tx, pkg.settings); err != nil {
				return false, err
			}
			items, problems := pkg.wanted(snap)
			all, errs = append(all, items...), append(errs, problems...)
		}
		if errs = append(errs, errorsOverLive(snap.Live, all)...); len(errs) > 0 {
			return false, invalidFiles(packages, errs)
		}
		return s.drafts.WriteFromFiles(tx, snap, all)
	})
	if changed {
		slog.InfoContext(ctx, "the package files changed, and a person must publish their drafts", "review", s.base.ReviewURL())
	}
	return err
}

// readFilePackage reads a package, which without a manifest is named after its folder.
func readFilePackage(path string) (*filePackage, error) {
	read, err := pack.Read(path)
	if err != nil {
		return nil, err
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if manifests := slices.DeleteFunc(slices.Clone(read.Items), func(item pack.Item) bool { return item.Type != metadata.TypeManifest }); len(manifests) > 1 {
		return nil, fmt.Errorf("%s and %s are both manifests; keep one", manifests[0].File, manifests[1].File)
	}
	manifest := cmp.Or(read.Manifest(), &metadata.Manifest{})
	pkg := &filePackage{read, catalogs.NewPackage(cmp.Or(manifest.ID, filepath.Base(absolute)))}
	pkg.settings.FromFiles = true
	Settings{string(manifest.Name), manifest.AIAuthoring, manifest.SourceFormat}.applyTo(pkg.settings)
	return pkg, nil
}

// pathsWithin returns each item's path within the package's folder. A compiled package has none.
func (pkg *filePackage) pathsWithin(folder string) map[metadata.Key]string {
	paths := map[metadata.Key]string{}
	for _, item := range pkg.Items {
		if path, err := filepath.Rel(folder, item.File); err == nil && path != "." && filepath.IsLocal(path) {
			paths[item.Key] = filepath.ToSlash(path)
		}
	}
	return paths
}

// wanted returns a package's items, and without a definition those that it no longer has.
func (pkg *filePackage) wanted(snap *catalogs.Snapshot) (items []catalog.Item, errs problem.List) {
	id := pkg.settings.ID
	errs = slices.Clone(pkg.Problems)
	wanted := map[metadata.Key]jsontext.Value{}
	for item := range snap.Live.Items(metadata.Key{}) {
		if item.PackageID == id {
			wanted[item.Key] = nil
		}
	}
	for draft := range snap.Drafts() {
		if draft.PackageID != id {
			continue
		}
		if wanted[draft.Key] = nil; draft.Writer != "" {
			errs = append(errs, authoring.Finding(problem.Conflict, draft.Key, "the package %s has a draft that did not come from its files; start without this --package, and publish or discard the draft", id)...)
		}
	}
	for _, file := range pkg.Items {
		item, problems := catalog.NewItem(file.Key, file.Raw)
		errs = append(errs, authoring.About(file.Key, problems)...)
		switch current := snap.Current(file.Key); {
		case current.PackageID == "" || current.PackageID == id:
			wanted[file.Key] = item.Raw
		case !authoring.SameContent(current.Raw, item.Raw):
			errs = append(errs, authoring.Finding(problem.Exists, file.Key, "the package %s already has this item, with other content; rename it in the files, or start without this --package and delete it there", current.PackageID)...)
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(wanted), metadata.Key.Compare) {
		items = append(items, catalog.Item{Key: key, Raw: wanted[key], PackageID: id})
	}
	return items, errs
}

// errorsOverLive checks the items against what is published, leaving all drafts aside.
func errorsOverLive(live *catalog.Catalog, items []catalog.Item) (errs problem.List) {
	seen := make(map[metadata.Key]bool, len(items))
	for _, item := range items {
		if seen[item.Key] {
			errs = append(errs, authoring.Finding(problem.Exists, item.Key, "two packages have this item; keep it in one")...)
		}
		seen[item.Key] = true
	}
	// Only what differs is compiled, so that a start with nothing new stays quick.
	items = slices.DeleteFunc(slices.Clone(items), func(item catalog.Item) bool {
		published, _ := live.Item(item.Key)
		return authoring.SameContent(published.Raw, item.Raw)
	})
	found := authoring.ErrorsOfChange(live, live.With(items...), catalog.Keys(items))
	return append(errs, slices.DeleteFunc(found, func(p problem.Problem) bool { return !seen[authoring.ItemOf(p)] })...)
}

func invalidFiles(packages []*filePackage, errs problem.List) error {
	var lines strings.Builder
	for _, p := range errs {
		lines.WriteString("\n")
		if i := slices.IndexFunc(packages, func(pkg *filePackage) bool { return pkg.FileOf(p) != "" }); i >= 0 && !strings.Contains(p.Message, packages[i].FileOf(p)) {
			lines.WriteString(packages[i].FileOf(p) + ": ")
		}
		lines.WriteString(p.String())
	}
	return fmt.Errorf("a --package is invalid, so nothing was changed:%s", &lines)
}
