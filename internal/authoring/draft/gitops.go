package draft

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/draftgate/draftgate/internal/authoring/pack"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/store"
)

// File is an item as a file of a source tree. Empty content asks for the file to be deleted.
type File struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

// sendToGit changes the answer to hold a file for the caller to commit, as a package in gitops mode requires.
func (s *Service) sendToGit(answer *Envelope, e *edit, item string) (err error) {
	if answer.File, err = s.fileOf(e); err != nil {
		return err
	}
	verb := "Save content at path"
	if e.raw == nil {
		verb = "Delete the file at path"
	}
	answer.Status = GitOps
	answer.Summary = fmt.Sprintf("Nothing was stored, since the package %s is kept in Git. %s, and commit it, to change %s.", e.pkg.ID, verb, item)
	if shape.EncodedSize(answer) > shape.MaxAnswerBytes {
		return problem.Refuse(problem.TooLarge, "", "the definition is valid, but its file is too large for an answer; save it at %s yourself, and run draftgate check", answer.Path)
	}
	return nil
}

// fileOf returns an edit as a file. An item that a file package already holds
// keeps its file, since a second one would define it twice.
func (s *Service) fileOf(e *edit) (*File, error) {
	path := "src/" + pack.Path(e.key)
	if e.pkg.SourceFormat == "ts" {
		path = strings.TrimSuffix(path, ".json") + pack.ModuleExtension
	}
	file := &File{Path: cmp.Or(s.mounted[e.pkg.ID][e.key], path)}
	if e.raw == nil {
		return file, nil
	}
	content, err := pack.Content(file.Path, e.key, e.raw)
	file.Content = string(content)
	return file, err
}

// Mount notes, before the first request, that the server reads a package from files, with each item's path in its folder.
func (s *Service) Mount(packageID string, paths map[metadata.Key]string) {
	s.mounted[packageID] = paths
}

// IsMounted reports whether the server reads the package from files.
func (s *Service) IsMounted(packageID string) bool { return s.mounted[packageID] != nil }

// WriteFromFiles drafts the items of file packages where they differ from the current ones, and reports whether any did.
// An item without a definition is deleted. Their errors are the caller's to check.
func (s *Service) WriteFromFiles(tx store.Writer, snap *catalogs.Snapshot, items []catalog.Item) (changed bool, err error) {
	st := s.stage(tx, snap, nil, "")
	for _, item := range items {
		st.packageID = item.PackageID
		if err := st.add(&edit{key: item.Key, raw: item.Raw, inBulk: true}); err != nil {
			return false, err
		}
	}
	st.check() // what others have drafted may break these, but must not stop the server
	return st.next != st.snap, st.commit(tx)
}
