package auth

import (
	"context"
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/plain"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/store"
)

// checkAssignments refuses to give a user a permission set or position that is
// not live. One that they already hold may stay, since a rollback can bring it back.
func (s *Service) checkAssignments(tx store.Reader, before, after *User) error {
	if len(after.PermissionSets)+len(after.Positions) == 0 {
		return nil
	}
	snapshot, err := s.catalogs.At(tx)
	if err != nil {
		return err
	}
	var problems problem.List
	check := func(at problem.Path, itemType metadata.Type, noun string, held, wanted []string) {
		if len(wanted) > maxListed {
			problems.Add(problem.TooLarge, at, "has more than %d entries; give fewer", maxListed)
			return
		}
		for i, name := range wanted {
			key := metadata.Key{Type: itemType, Name: name}
			if _, live := snapshot.Live.Item(key); live || slices.Contains(held, name) {
				continue
			}
			if snapshot.Draft(key) != nil {
				problems.Add(problem.Invalid, at.Index(i), "the %s %s is only a draft; publish it first", noun, problem.Either(problem.Quote(name), problem.Quote(snapshot.DraftView().Label(key))))
			} else {
				problems.Add(problem.Invalid, at.Index(i), "there is no %s %s; %s", noun,
					problem.Either(problem.Quote(name), problem.Quote(plain.Name(name))), problem.Either(problem.Suggest(name, snapshot.Live.Names(itemType)), "choose from the list"))
			}
		}
	}
	check("permissionSets", metadata.TypePermission, "permission set", before.PermissionSets, after.PermissionSets)
	check("positions", metadata.TypePosition, "position", before.Positions, after.Positions)
	return problems.Err()
}

// checkPackage refuses to bind a key or grant to a package that does not exist.
func checkPackage(tx store.Reader, id string) error {
	if id == "" {
		return nil
	}
	_, err := catalogs.GetPackage(tx, id)
	return err
}

// PackageChoices lists the packages to which a person can bind a key or grant.
// One who cannot draft has none.
func (s *Service) PackageChoices(ctx context.Context, h Human) ([]string, error) {
	p, err := h.Require(Member)
	if err != nil || !p.Scopes.Has(MetadataWrite) {
		return nil, err
	}
	packages, err := view(ctx, s.db, catalogs.Packages)
	ids := make([]string, len(packages))
	for i, pkg := range packages {
		ids[i] = pkg.ID
	}
	return ids, err
}
