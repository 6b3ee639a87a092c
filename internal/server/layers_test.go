package server

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/draftgate/draftgate/"

// pure packages do no I/O. In both lists a package may import only those before it, and its own subpackages.
var pure = strings.Fields(`problem collation value shape payload metadata expr filter check flowplan diff plain guide catalog rights risk`)

var layers = slices.Concat(pure, strings.Fields(`
	store seal secret webhook egress outbound mail jobs catalogstore audit access records knowledge analytics flow settings pack authoring examples app
	web oauth tools skill mcp api console storage server`))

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
