package pack

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/draftgate/draftgate/internal/model/metadata"
)

func TestFolderWritesNothingOutsideItself(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	if err := os.Symlink(outside, filepath.Join(dir, "views")); err != nil {
		t.Fatal(err)
	}
	folder, err := OpenFolder(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = folder.Close() }()
	for _, key := range []metadata.Key{{Type: "object", Name: "../../book"}, {Type: "../object", Name: "book"}, {Type: "view", Name: "book"}} {
		if _, err := folder.Write(key, []byte(`{}`)); err == nil {
			t.Errorf("%s was written", key)
		}
	}
}
