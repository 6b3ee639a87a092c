package pack

import (
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// membershipFile says, at the top of an exported folder, in which of a server's packages each item was.
// It leaves out those of the default package.
const membershipFile = "draftgate-packages.json"

// membership maps an item, as in "object/ticket", to the id of its package.
type membership map[string]string

func (p *Package) readMembership(root string) error {
	path := filepath.Join(root, membershipFile)
	raw, problems, err := readJSON(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if p.Problems = append(p.Problems, problems...); raw != nil && json.Unmarshal(raw, &p.membership) != nil {
		p.Problems.Add(problem.Invalid, "", `%s does not map items to packages; write it as {"object/ticket": "org.example.desk"}`, path)
	}
	return err
}

// PackageOf returns the id of the server's package from which an item was exported, or "" if that is not known.
func (p *Package) PackageOf(key metadata.Key) string { return p.membership[key.String()] }

// readExport reads the answer of a server's export.
func (p *Package) readExport(path string, items gjson.Result) {
	p.membership = membership{}
	for index, entry := range items.ForEach {
		key := metadata.Key{Type: metadata.Type(entry.Get("type").Str), Name: entry.Get("name").Str}
		p.add(Item{key, []byte(entry.Get("definition").Raw), path + " (items." + index.String() + ", " + key.Name + ")"}, nil)
		p.membership[key.String()] = entry.Get("packageId").Str
	}
}

// SetPackage notes the package of an item for SavePackages. With "" the item has none.
func (f *Folder) SetPackage(key metadata.Key, id string) {
	if f.membership[key.String()] = id; id == "" {
		delete(f.membership, key.String())
	}
}

// SavePackages records the items' packages in the folder. A folder in which no item has one needs no record.
func (f *Folder) SavePackages() error {
	if len(f.membership) == 0 {
		if err := f.Remove(membershipFile); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	content, err := json.Marshal(f.membership, json.Deterministic(true), jsontext.WithIndent("  "))
	if err == nil {
		_, err = f.save(membershipFile, append(content, '\n'))
	}
	return err
}

// Prune deletes a file that Others has named.
func (f *Folder) Prune(file string) error {
	if key, ok := keyOf(filepath.Base(file)); ok {
		f.SetPackage(key, "")
	}
	return f.Remove(file)
}
