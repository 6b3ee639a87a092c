package pack

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/model/metadata"
)

// Folder writes items to a package's folder. No name and no link leads outside it.
type Folder struct {
	*os.Root
	// unwritten holds the files of the items that were there before, until they are written.
	unwritten  map[metadata.Key]string
	membership membership
}

// OpenFolder opens a folder, creating it if need be.
func OpenFolder(dir string) (*Folder, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	existing := &Package{found: map[metadata.Key]Item{}}
	if err := existing.readFolder(dir); err != nil {
		return nil, err
	}
	unwritten := map[metadata.Key]string{}
	for key, item := range existing.found {
		isCode := isModule(item.File) && item.Raw == nil // written by hand, and not ours to replace or prune
		if file, err := filepath.Rel(dir, item.File); err == nil && key.Check() == nil && !isCode {
			unwritten[key] = file
		}
	}
	root, err := os.OpenRoot(dir)
	folder := &Folder{root, unwritten, membership{}}
	for key := range unwritten {
		folder.SetPackage(key, existing.PackageOf(key))
	}
	return folder, err
}

// Write saves an item in the file that it already has, else at its Path. It
// leaves a file with the same content untouched, and reports whether it wrote.
func (f *Folder) Write(key metadata.Key, definition jsontext.Value) (changed bool, err error) {
	if err := key.Check().Err(); err != nil {
		return false, fmt.Errorf("refusing to write %q: %w", key, err)
	}
	file := cmp.Or(f.unwritten[key], Path(key))
	delete(f.unwritten, key)
	content, err := Content(file, key, definition)
	if err != nil {
		return false, err
	}
	return f.save(file, content)
}

func (f *Folder) save(file string, content []byte) (changed bool, err error) {
	if existing, err := f.ReadFile(file); err == nil && bytes.Equal(existing, content) {
		return false, nil
	}
	if err := f.MkdirAll(filepath.Dir(file), 0o777); err != nil {
		return false, err
	}
	return true, f.WriteFile(file, content, 0o666)
}

// Others returns the files of the items that the folder held and Write was not given.
func (f *Folder) Others() []string { return slices.Sorted(maps.Values(f.unwritten)) }
