package server

import (
	"cmp"
	"os"
	"os/exec"
	"path"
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

func TestTheArchitectureNamesEveryPackage(t *testing.T) {
	page, err := os.ReadFile("../../docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	_, table, _ := strings.Cut(string(page), "| Folder | Package | Job |\n|---|---|---|\n")
	table, _, _ = strings.Cut(table, "\n\n")
	var named []string
	var folder string
	for row := range strings.Lines(strings.ReplaceAll(table, "`", "")) {
		cells := strings.Split(row, "|")
		folder = cmp.Or(strings.TrimSpace(cells[1]), folder)
		for name := range strings.SplitSeq(cells[2], ",") {
			named = append(named, path.Join(module, folder, strings.TrimSpace(name)))
		}
	}
	out, err := exec.Command("go", "list", "-find", module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	packages := strings.Fields(string(out))
	for _, name := range packages {
		if !slices.Contains(named, name) && !strings.Contains(name, "/node_modules/") {
			t.Errorf("docs/architecture.md does not name %s", name)
		}
	}
	for _, name := range named {
		if !slices.Contains(packages, name) {
			t.Errorf("docs/architecture.md names %s, which is gone", name)
		}
	}
}
