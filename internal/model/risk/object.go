package risk

import (
	"bytes"
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/plain"
)

// judgeObject notes the risks of a change to an object. A new object's access settings are no risk, because it has no
// records to reveal.
func judgeObject(j *judgement, before, after *metadata.Object) {
	if after == nil {
		j.risk(DataHidden, "", "Hides all records of %s. They stay stored, and a rollback shows them again.", j.object(j.key.Name))
		return
	}
	if before != nil {
		j.objectAccess(before, after)
		j.loosenedLocks(before, after)
	}
	before = orZero(before)
	j.fields(before, after)
	for _, action := range after.Actions {
		j.action(problem.Path("actions").Key(action.Name), orZero(before.Action(action.Name)), action)
	}
	j.bulkActions(before.ListViews.All(), after.ListViews.All())
	j.ownOutlets()
	j.changesUnder(j.changedFields(before, after))
	j.newDetails(before, after)
	j.publicForms(j.key.Name)
}

func (j *judgement) objectAccess(before, after *metadata.Object) {
	was, is := before.Sharing(), after.Sharing()
	narrows := was == metadata.PublicReadWrite || was == metadata.PublicRead && is == metadata.Private
	switch {
	case was != is && !narrows:
		j.risk(AccessWidened, "sharingModel", "Sharing %s: %s.", problem.Term{Agent: "goes from " + word(was) + " to " + word(is), Person: "changes"}, plain.SharingInWords(is))
	case is == metadata.ControlledByParent && was == is && parentOf(before) != parentOf(after):
		j.risk(AccessWidened, "sharingModel", "Access to the records follows another parent.")
	}
	old, next := before.RequiredPermissions, after.RequiredPermissions
	dropped := slices.Concat(missing(old.Read, next.Read), missing(old.Create, next.Create), missing(old.Update, next.Update), missing(old.Delete, next.Delete))
	if slices.Sort(dropped); len(dropped) > 0 {
		j.risk(AccessWidened, "requiredPermissions", "Using the records no longer always needs the capability %s.", j.items(metadata.TypeCapability, slices.Compact(dropped)))
	}
	if before.Access.Default == "private" && after.Access.Default != "private" {
		j.risk(AccessWidened, "access", "Grants on all objects now reach this one too.")
	}
	for _, method := range []metadata.APIMethod{"get", "list", "create", "update", "delete", "bulk"} {
		if !before.Enable.Allows(method) && after.Enable.Allows(method) {
			j.risk(AccessWidened, "enable", "The data API and agents can now use %s.", method)
		}
	}
	if before.Ownership != after.Ownership || !bytes.Equal(before.SystemFields, after.SystemFields) {
		j.risk(AccessWidened, "ownership", "Who owns a record may change, and sharing depends on that.")
	}
}

func parentOf(o *metadata.Object) [2]string {
	master := orZero(o.Master())
	return [2]string{master.Name, master.Reference}
}
