package authoring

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
	if len(s.cfg.FilePackages) == 0 {
		return nil
	}
	packages := make([]*filePackage, len(s.cfg.FilePackages))
	for i, path := range s.cfg.FilePackages {
		pkg, err := readFilePackage(path)
		if err != nil {
			return fmt.Errorf("--package %s: %w", path, err)
		}
		if s.mounted[pkg.settings.ID] != nil {
			return fmt.Errorf("--package %s: another package also has the id %s; give each a manifest with its own", path, pkg.settings.ID)
		}
		packages[i], s.mounted[pkg.settings.ID] = pkg, pkg.pathsWithin(path)
	}
	st, err := within(ctx, s, s.db.UpdateAlone, func(tx store.Writer, snap *catalogs.Snapshot) (*staging, error) {
		st := s.stage(tx, snap, nil, "")
		var errs problem.List
		for _, pkg := range packages {
			problems, err := st.addFiles(tx, pkg)
			if err != nil {
				return nil, err
			}
			errs = append(errs, problems...)
		}
		if errs = append(errs, st.errorsOverLive()...); len(errs) > 0 {
			return nil, invalidFiles(packages, errs)
		}
		st.check() // what others have drafted may break these, but must not stop the server
		return st, st.commit(tx)
	})
	if err == nil && st.next != st.snap {
		slog.InfoContext(ctx, "the package files changed, and a person must publish their drafts", "review", s.ReviewURL())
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
	PackageSettings{string(manifest.Name), manifest.AIAuthoring, manifest.SourceFormat}.applyTo(pkg.settings)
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

// addFiles stages a package's items, and the deletion of those that it no longer has.
func (st *staging) addFiles(tx store.Writer, pkg *filePackage) (errs problem.List, err error) {
	id := pkg.settings.ID
	if err := catalogs.PutPackage(tx, pkg.settings); err != nil {
		return nil, err
	}
	errs = slices.Clone(pkg.Problems)
	wanted := map[metadata.Key]jsontext.Value{}
	for item := range st.snap.Live.Items(metadata.Key{}) {
		if item.PackageID == id {
			wanted[item.Key] = nil
		}
	}
	for draft := range st.snap.Drafts() {
		if draft.PackageID != id {
			continue
		}
		if wanted[draft.Key] = nil; draft.Writer != "" {
			errs = append(errs, finding(problem.Conflict, draft.Key, "the package %s has a draft that did not come from its files; start without this --package, and publish or discard the draft", id)...)
		}
	}
	for _, file := range pkg.Items {
		item, problems := catalog.NewItem(file.Key, file.Raw)
		errs = append(errs, about(file.Key, problems)...)
		switch current := st.snap.Current(file.Key); {
		case current.PackageID == "" || current.PackageID == id:
			wanted[file.Key] = item.Raw
		case !sameContent(current.Raw, item.Raw):
			errs = append(errs, finding(problem.Exists, file.Key, "the package %s already has this item, with other content; rename it in the files, or start without this --package and delete it there", current.PackageID)...)
		}
	}
	st.packageID = id
	for _, key := range slices.SortedFunc(maps.Keys(wanted), metadata.Key.Compare) {
		if err := st.add(&edit{key: key, raw: wanted[key], inBulk: true}); err != nil {
			return nil, err
		}
	}
	return errs, nil
}

// errorsOverLive checks the edits against what is published, leaving all drafts aside.
func (st *staging) errorsOverLive() (errs problem.List) {
	items := make([]catalog.Item, len(st.edits))
	seen := make(map[metadata.Key]bool, len(st.edits))
	for i, e := range st.edits {
		if seen[e.key] {
			errs = append(errs, finding(problem.Exists, e.key, "two packages have this item; keep it in one")...)
		}
		items[i], seen[e.key] = catalog.Item{Key: e.key, Raw: e.raw}, true
	}
	// Only what differs is compiled, so that a start with nothing new stays quick.
	items = slices.DeleteFunc(items, func(item catalog.Item) bool {
		live, _ := st.snap.Live.Item(item.Key)
		return sameContent(live.Raw, item.Raw)
	})
	t := transition{live: st.snap.Live, next: st.snap.Live.With(items...), keys: catalog.Keys(items)}
	inFiles := slices.DeleteFunc(t.errors(), func(p problem.Problem) bool { return !seen[itemOf(p)] })
	return append(errs, inFiles...)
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
