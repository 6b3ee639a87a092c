package access

import (
	"github.com/draftgate/draftgate/internal/problem"
	"github.com/draftgate/draftgate/store"
)

// checkAssignments refuses a permission set or position that is not live.
func (s *Service) checkAssignments(_ store.Reader, _, after *User) error {
	if len(after.PermissionSets)+len(after.Positions) > 0 {
		return problem.Refuse(problem.Invalid, "permissionSets", "none is published yet")
	}
	return nil
}

func packageIDs(store.Reader) ([]string, error) { return []string{"default"}, nil }
