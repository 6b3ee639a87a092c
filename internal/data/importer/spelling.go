package importer

import (
	"hash/maphash"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/collation"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// This file tells an export how to name fields and records so that an import finds them again.

// PathMark joins the labels in the header of a field behind a lookup. An import passes over such a column.
const PathMark = " › "

func isPath(header string) bool { return strings.Contains(header, PathMark) }

// qualified adds to a name what tells its bearer from others of that name.
func qualified(name, id string) string { return name + " (" + id + ")" }

// qualifier returns what qualified added to a name, or "".
func qualifier(name string) string {
	if at := strings.LastIndex(name, " ("); at >= 0 && strings.HasSuffix(name, ")") {
		return name[at+2 : len(name)-1]
	}
	return ""
}

func qualifiedLabel(f *metadata.Field) string { return qualified(Label(f), f.Name) }

// Headers returns the header of each of an object's fields: its label, and its name too if the label alone would
// fill another field.
func Headers(s *records.Session, object string) func(*metadata.Field) string {
	d := readableFields(s, object, nil)
	return func(f *metadata.Field) string {
		if label := strings.Join(strings.Fields(Label(f)), " "); d.field(label) == f && label != reasonHeader {
			return label
		}
		return qualifiedLabel(f)
	}
}

// Namer names the records of one object.
type Namer struct {
	seed maphash.Seed
	// shared holds, in order, the digests of the names that several records answer to.
	shared []uint64
}

// NewNamer reads the names of the records that the session may read. displayFields are those that lookups show of them.
func NewNamer(s *records.Session, object string, displayFields []string) (*Namer, error) {
	n, keys := &Namer{seed: maphash.MakeSeed()}, keyFields(s, object, displayFields)
	var all []uint64
	err := s.Scan(object, nil, func(record *records.Record) bool {
		own := len(all)
		for _, f := range keys {
			if text := keyText(record, f); text != "" {
				if digest := n.digest(text); !slices.Contains(all[own:], digest) {
					all = append(all, digest)
				}
			}
		}
		return true
	})
	slices.Sort(all)
	for i := 1; i < len(all); i++ {
		if all[i] == all[i-1] && (i == 1 || all[i] != all[i-2]) {
			n.shared = append(n.shared, all[i])
		}
	}
	return n, err
}

func (n *Namer) digest(name string) uint64 { return maphash.String(n.seed, collation.Name(name)) }

// Name returns what a lookup shows of a record, followed by its id if another record has that name.
// It is the id alone if the reader sees no title.
func (n *Namer) Name(s *records.Session, record *records.Record, displayField string) string {
	def := s.Catalog.Objects().Object(record.Object())
	for _, f := range []*metadata.Field{def.Field(displayField), def.TitleField()} {
		if f == nil || f.Name == metadata.ID || !isPlain(s, def.Name, f) {
			continue
		}
		if name := strings.TrimSpace(keyText(record, f)); name != "" {
			if _, isShared := slices.BinarySearch(n.shared, n.digest(name)); isShared {
				return qualified(name, record.ID())
			}
			return name
		}
	}
	return record.ID()
}
