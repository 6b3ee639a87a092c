// Package pack reads and writes packages on disk: a folder of files named
// <name>.<type>.json, the one file that ObjectStack's compiler writes, or a server's export.
package pack

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// maxFileBytes is what an import accepts in all.
const maxFileBytes = 64 << 20

// Item is one definition of a package.
type Item struct {
	metadata.Key
	// Raw is a JSON object within the limits, or nil if the file is not.
	Raw jsontext.Value
	// File is where it was read from.
	File string
}

// Package is what was read from disk, not yet checked.
type Package struct {
	// Items are those that can be read, and whose type and name are valid.
	Items []Item
	// Problems say why anything else is left out: bad syntax, a bad name, an unsupported type.
	Problems problem.List
	// Warnings name the files that were passed over.
	Warnings problem.List

	// found is every item, also those that are left out.
	found      map[metadata.Key]Item
	membership membership
}

// Read reads the package at a path. It fails only if that cannot be read or holds no package.
func Read(path string) (*Package, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	p := &Package{found: map[metadata.Key]Item{}}
	switch key, ok := keyOf(info.Name()); {
	case info.IsDir():
		err = p.readFolder(path)
	case ok && isItemType(key.Type):
		err = p.readItem(key, path)
	default:
		err = p.readCompiled(path)
	}
	if err != nil {
		return nil, err
	}
	if len(p.found) == 0 && len(p.Problems) == 0 {
		return nil, fmt.Errorf("%s holds no items; give a folder of files named <name>.<type>.json, or a compiled package", path)
	}
	slices.SortFunc(p.Items, func(a, b Item) int { return a.Compare(b.Key) })
	return p, nil
}

// Manifest returns the package's manifest as far as it decodes. It is nil if
// there is none, or several, as in the export of a deployment with several packages.
func (p *Package) Manifest() (manifest *metadata.Manifest) {
	count := 0
	for _, item := range p.Items {
		if item.Type == metadata.TypeManifest {
			if count++; count > 1 {
				return nil
			}
			manifest, _ = metadata.Decode[metadata.Manifest](item.Name, item.Raw)
		}
	}
	return manifest
}

// toolFiles matches the JSON files of a source tree that are plainly not items.
var toolFiles = []string{"package.json", "package-lock.json", "tsconfig*.json", ".*"}

func (p *Package) readFolder(root string) error {
	if err := p.readMembership(root); err != nil {
		return err
	}
	return fs.WalkDir(os.DirFS(root), ".", func(relative string, entry fs.DirEntry, err error) error {
		name := filepath.Base(relative)
		switch {
		case err != nil:
			return fmt.Errorf("reading %s: %w", root, err)
		case entry.IsDir() && relative != "." && (name == "node_modules" || strings.HasPrefix(name, ".")):
			return fs.SkipDir
		case entry.IsDir() || relative == membershipFile || slices.ContainsFunc(toolFiles, func(pattern string) bool { ok, _ := filepath.Match(pattern, name); return ok }):
			return nil
		}
		path := filepath.Join(root, relative)
		if key, ok := keyOf(name); ok && (isItemType(key.Type) || !isModule(name) && key.Type.Nearest() != "") {
			return p.readItem(key, path)
		}
		if strings.EqualFold(filepath.Ext(name), ".json") {
			p.Warnings.Add(problem.Invalid, "", "%s is passed over; if it is an item, name it <name>.<type>.json", path)
		}
		return nil
	})
}

// keyOf reads a file's name. A capability's name may itself have dots.
func keyOf(file string) (key metadata.Key, ok bool) {
	extension := filepath.Ext(file)
	stem := strings.TrimSuffix(file, extension)
	dot := strings.LastIndexByte(stem, '.')
	if !strings.EqualFold(extension, ".json") && extension != ModuleExtension || dot < 0 {
		return key, false
	}
	return metadata.Key{Type: metadata.Type(stem[dot+1:]), Name: stem[:dot]}, true
}

// isItemType reports whether a type is one of ObjectStack's, supported or not.
func isItemType(t metadata.Type) bool { return problem.CodeOf(t.Check("").Err()) != problem.Invalid }

func (p *Package) readItem(key metadata.Key, path string) error {
	raw, problems, err := readJSON(path)
	if err == nil {
		p.add(Item{key, raw, path}, problems)
	}
	return err
}

// readJSON returns a file's JSON, or else its problems.
func readJSON(path string) (jsontext.Value, problem.List, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, nil, fmt.Errorf("%s is not a regular file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = file.Close() }()
	raw, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return nil, nil, err
	}
	if len(raw) > maxFileBytes {
		return nil, problem.List{problem.New(problem.TooLarge, "", "%s is larger than 64 MiB; split the package", path)}, nil
	}
	// Windows programs mark UTF-8, and PowerShell writes UTF-16.
	if raw, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), raw); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	if isModule(path) {
		if raw = exportedJSON(raw); raw == nil {
			return nil, problem.List{problem.New(problem.Unsupported, "", "%s: TypeScript is read only where it exports plain JSON, as gitops mode writes it; build the source tree, and give the compiled file", path)}, nil
		}
	}
	refusal, failed := errors.AsType[*problem.Refusal](shape.Limits(raw))
	if !failed {
		return raw, nil, nil
	}
	for i := range refusal.Problems {
		refusal.Problems[i].Message = path + ": " + refusal.Problems[i].Message
	}
	return nil, refusal.Problems, nil
}

// add takes in an item, unless it has problems or its key does.
func (p *Package) add(item Item, problems problem.List) {
	if item.Raw != nil && item.Raw.Kind() != '{' {
		item.Raw = nil
		problems.Add(problem.Invalid, "", "the definition is not a JSON object; give one item as {...}")
	}
	first, repeated := p.found[item.Key]
	switch {
	case repeated:
		problems.Add(problem.Exists, "", "the item is defined twice, in %s and in %s; merge them into one", first.File, item.File)
	case problems == nil:
		problems = item.Check()
	}
	if !repeated {
		p.found[item.Key] = item
	}
	if problems == nil {
		p.Items = append(p.Items, item)
	}
	p.Problems = append(p.Problems, problems.In(string(item.Type), item.Name)...)
}

// Path is where an item is written within a package's folder, such as flows/renew.flow.json.
func Path(key metadata.Key) string {
	folder := string(key.Type) + "s"
	if key.Type == metadata.TypeCapability {
		folder = "capabilities"
	}
	return folder + "/" + key.Name + "." + string(key.Type) + ".json"
}

// Format lays a definition out as a file, keeping its key order and numbers.
func Format(definition jsontext.Value) ([]byte, error) {
	formatted, err := jsontext.AppendFormat(nil, definition, jsontext.WithIndent("  "))
	return append(formatted, '\n'), err
}
