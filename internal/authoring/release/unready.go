package release

import (
	"slices"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

// vacantPositions warns of each position that one of the transition's flows names, and that nobody holds. Such a flow
// would complete, having told nobody.
func (t transition) vacantPositions(tx store.Reader) (warnings problem.List, err error) {
	for position := range t.next.All(metadata.TypePosition) {
		var flows []metadata.Key
		for key := range t.next.Dependents(position.Key) {
			if key.Type == metadata.TypeFlow && slices.Contains(t.keys, key) {
				flows = append(flows, key)
			}
		}
		if flows == nil {
			continue
		}
		holders, err := auth.UsersInPosition(tx, position.Name)
		if err != nil {
			return nil, err
		}
		for i := 0; i < len(flows) && len(holders) == 0; i++ {
			var found problem.List
			found.Add(problem.Invalid, "", "nobody holds the position %s yet, so its notices reach nobody and its approvals go to an admin; once it is published, an admin gives it to people in the console, under Users",
				problem.Either(position.Name, position.Label()))
			warnings = append(warnings, authoring.About(flows[i], found)...)
		}
	}
	return warnings, nil
}
