package seal

import (
	"bytes"
	"strings"
	"testing"
)

func TestOpensOnlyWithTheSameKeyAndContext(t *testing.T) {
	dir := t.TempDir()
	sealed, err := New("", dir).Seal([]byte("hunter2"), "a")
	if err != nil || bytes.Contains(sealed, []byte("hunter2")) {
		t.Fatalf("sealed %q, %v", sealed, err)
	}
	if plain, err := New("", dir).Open(sealed, "a"); string(plain) != "hunter2" {
		t.Errorf("after a restart: %q, %v", plain, err)
	}
	if _, err := New("", dir).Open(sealed, "b"); err == nil {
		t.Error("opened under another context")
	}
	if _, err := New(strings.Repeat("k", 32), dir).Open(sealed, "a"); err == nil {
		t.Error("opened with another key")
	}
}

func TestShortKeyIsRefused(t *testing.T) {
	if New("short", "").Check() == nil {
		t.Error("accepted")
	}
}
