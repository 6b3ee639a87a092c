// Package corpus gives tests ObjectStack's example apps, which are kept outside
// the repository.
package corpus

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Apps names the corpus's apps.
var Apps = []string{"crm", "todo", "showcase"}

// Item is one file of an app.
type Item struct {
	Type, Name string
	Definition []byte
}

// Root is the repository's top folder, found from the package under test.
func Root() string {
	dir, _ := os.Getwd() // on failure no file is found under the result
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}

// Missing ends a test that lacks something from outside Go: a skip, except in CI.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("CI needs %s", what)
	}
	t.Skipf("needs %s", what)
}

// Dir returns an app's folder. It skips the test where there is no shared folder,
// even in CI, and fails it where that folder lacks the app.
func Dir(t testing.TB, app string) string {
	t.Helper()
	shared := filepath.Join(Root(), "..", "shared")
	if _, err := os.Stat(shared); err != nil {
		t.Skip("needs the corpus of example apps in ../shared/corpus")
	}
	dir := filepath.Join(shared, "corpus", app)
	if _, err := os.Stat(dir); err != nil {
		t.Fatal(err)
	}
	return dir
}

// Items returns an app's items, sorted by type and name.
func Items(t testing.TB, app string) []Item {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(Dir(t, app), "*", "*.json"))
	if err != nil {
		t.Fatal(err)
	}
	items := make([]Item, len(paths))
	for i, path := range paths {
		definition, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		itemType := filepath.Base(filepath.Dir(path))
		items[i] = Item{itemType, strings.TrimSuffix(filepath.Base(path), "."+itemType+".json"), definition}
	}
	return items
}
