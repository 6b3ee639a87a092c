package draft

import (
	"cmp"
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
)

// PlatformPackage is the package id of the built-in items.
const PlatformPackage = "platform"

// SetBuiltIn supplies the skills, agents and tools that can be read as published
// items, and never written. It is called once, before the first request.
func (s *Service) SetBuiltIn(items func(live *catalog.Catalog) []catalog.Item) { s.builtIn = items }

func hasBuiltIns(t metadata.Type) bool {
	return t == metadata.TypeSkill || t == metadata.TypeAgent || t == metadata.TypeTool
}

// BuiltIns returns the built-in items of a type, by name.
func (s *Service) BuiltIns(live *catalog.Catalog, t metadata.Type) []catalog.Item {
	if s.builtIn == nil || !hasBuiltIns(t) {
		return nil
	}
	type builtIns metadata.Type
	return catalog.Memo(live, builtIns(t), func() (items []catalog.Item) {
		for _, item := range s.builtIn(live) {
			if item.PackageID = PlatformPackage; item.Type == t {
				items = append(items, item)
			}
		}
		slices.SortFunc(items, func(a, b catalog.Item) int { return a.Compare(b.Key) })
		return items
	})
}

// BuiltIn returns the built-in item with that key, if there is one.
func (s *Service) BuiltIn(live *catalog.Catalog, key metadata.Key) (catalog.Item, bool) {
	items := s.BuiltIns(live, key.Type)
	if i := slices.IndexFunc(items, func(item catalog.Item) bool { return item.Key == key }); i >= 0 {
		return items[i], true
	}
	return catalog.Item{}, false
}

// refuseBuiltIn refuses a write to a built-in item.
func (s *Service) refuseBuiltIn(live *catalog.Catalog, key metadata.Key) error {
	if _, builtIn := s.BuiltIn(live, key); builtIn {
		return problem.Refuse(problem.ReadOnly, "name", "the %s %s is built in; draft a skill of your own under another name, which adds instructions and tools to the agents", key.Type, key.Name)
	}
	return nil
}

// NotFound refuses a key that is neither published nor drafted, and suggests the nearest name.
func (s *Service) NotFound(snap *catalogs.Snapshot, key metadata.Key) error {
	if err := cmp.Or(s.refuseBuiltIn(snap.Live, key), CheckReadable(key.Type)); err != nil {
		return err
	}
	names := slices.Collect(snap.DraftView().Names(key.Type))
	for _, item := range s.BuiltIns(snap.Live, key.Type) {
		names = append(names, item.Name)
	}
	return problem.Refuse(problem.NotFound, "name", "there is no %s %s; %s", key.Type, problem.Quote(key.Name), problem.Suggest(key.Name, slices.Values(names)))
}

// CheckReadable refuses a type of which no item can be read.
func CheckReadable(t metadata.Type) error {
	if hasBuiltIns(t) {
		return nil
	}
	return t.Check("type").Err()
}
