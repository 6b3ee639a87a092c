package corpus

import (
	"os"
	"path/filepath"
	"testing"
)

// Sheets returns the public CSV and XLSX test files that match a pattern. It skips
// the test where there is no shared folder, and fails it where nothing matches.
func Sheets(t testing.TB, pattern string) []string {
	t.Helper()
	shared := filepath.Join(Root(), "..", "shared")
	if _, err := os.Stat(shared); err != nil {
		t.Skip("needs the test files in ../shared/sheets")
	}
	paths, err := filepath.Glob(filepath.Join(shared, "sheets", pattern))
	if len(paths) == 0 {
		t.Fatalf("no sheet matches %s: %v", pattern, err)
	}
	return paths
}
