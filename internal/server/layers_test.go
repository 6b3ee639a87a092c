package server

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/draftgate/draftgate/"

// layers lists the folders from the bottom up. A package may import only from its own folder and those before it.
var layers = strings.Fields(`base model store platform outside data flow authoring examples services web client oauth tools skill mcp api ui server`)

// pure folders do no I/O.
var pure = []string{"base", "model"}

func layerOf(importPath string) (name string, ours bool) {
	path, ours := strings.CutPrefix(importPath, module)
	name, _, _ = strings.Cut(strings.TrimPrefix(path, "internal/"), "/")
	return name, ours
}

func TestImportsRunOneWay(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(out)) {
		paths := strings.Fields(line)
		from, ours := layerOf(paths[0])
		if !ours {
			continue
		}
		if !slices.Contains(layers, from) {
			t.Errorf("%s has no place among the layers", paths[0])
		}
		for _, imported := range paths[1:] {
			to, ours := layerOf(imported)
			if ours && slices.Index(layers, to) > slices.Index(layers, from) {
				t.Errorf("%s imports %s, which is above it", paths[0], imported)
			}
			if slices.Contains(pure, from) && slices.Contains([]string{"os", "net", "os/exec"}, imported) {
				t.Errorf("%s does no I/O, yet imports %s", paths[0], imported)
			}
		}
	}
}
