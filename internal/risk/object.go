package risk

import (
	"bytes"
	"slices"

	"github.com/draftgate/draftgate/internal/diff"
	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/problem"
)

// judgeObject judges a change to an object. A new object widens no access by its
// sharing model, as it has no records to reveal.
func judgeObject(d *findings, v versions[metadata.Object]) {
	if v.After == nil {
		d.risk(DataHidden, "", "Hides all records of %s. They stay stored, and a rollback shows them again.", word(v.Name))
		return
	}
	before := orZero(v.Before)
	if v.Before != nil {
		d.objectAccess(before, v.After)
	}
	d.fields(v, before)
	for _, action := range v.After.Actions {
		d.action(problem.Path("actions").Key(action.Name), before.Action(action.Name), action, v.Live, v.Next)
	}
}

func (d *findings) objectAccess(before, after *metadata.Object) {
	was, is := before.Sharing(), after.Sharing()
	narrows := was == metadata.PublicReadWrite || was == metadata.PublicRead && is == metadata.Private
	switch {
	case was != is && !narrows:
		d.risk(AccessWidened, "sharingModel", "Sharing goes from %s to %s: %s.", word(was), word(is), diff.SharingInWords(is))
	case is == metadata.ControlledByParent && was == is && parentOf(before) != parentOf(after):
		d.risk(AccessWidened, "sharingModel", "Access to the records follows another parent.")
	}
	old, next := before.RequiredPermissions, after.RequiredPermissions
	dropped := slices.Concat(missing(old.Read, next.Read), missing(old.Create, next.Create), missing(old.Update, next.Update), missing(old.Delete, next.Delete))
	if slices.Sort(dropped); len(dropped) > 0 {
		d.risk(AccessWidened, "requiredPermissions", "Using the records no longer always needs the capability %s.", words(slices.Compact(dropped)))
	}
	if before.Access.Default == "private" && after.Access.Default != "private" {
		d.risk(AccessWidened, "access", "Grants on all objects now reach this one too.")
	}
	for _, method := range []metadata.APIMethod{"get", "list", "create", "update", "delete", "bulk"} {
		if !before.Enable.Allows(method) && after.Enable.Allows(method) {
			d.risk(AccessWidened, "enable", "The data API and agents can now use %s.", method)
		}
	}
	if before.Ownership != after.Ownership || !bytes.Equal(before.SystemFields, after.SystemFields) {
		d.risk(AccessWidened, "ownership", "Who owns a record may change, and sharing depends on that.")
	}
}

func parentOf(o *metadata.Object) [2]string {
	master := orZero(o.Master())
	return [2]string{master.Name, master.Reference}
}
