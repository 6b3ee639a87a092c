package risk

import (
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// An object's lockedWhen binds admins too, so whatever may lift it needs an admin.

const lockPath problem.Path = "lockedWhen"

// loosenedLocks notes a risk if the object's own lock changes, or if its records leave the lock of a master.
func (j *judgement) loosenedLocks(before, after *metadata.Object) {
	if loosened(before.LockedWhen, after.LockedWhen) {
		j.risk(AccessWidened, lockPath, "The lock on %s is removed or changed, so people may be able to change records that are locked now.", j.object(j.key.Name))
	}
	for name, field := range before.Fields.All() {
		if field.Type != metadata.FieldMasterDetail || j.keepsLink(field, name, after) {
			continue
		}
		for _, master := range withMasters(j.live, field.Reference) {
			if !orZero(lookup[metadata.Object](j.live, metadata.TypeObject, master)).LockedWhen.IsZero() {
				j.risk(AccessWidened, "fields", "These records may no longer be locked along with %s.", j.object(master))
			}
		}
	}
}

// keepsLink reports whether a master-detail field is still one, under any name.
func (j *judgement) keepsLink(link *metadata.Field, name string, after *metadata.Object) bool {
	for newName, field := range after.Fields.All() {
		if j.next.FieldKey(j.key.Name, newName) == j.live.FieldKey(j.key.Name, name) {
			return field.Type == link.Type && field.Reference == link.Reference
		}
	}
	return false
}

// changesUnderLock notes a risk if the outlet is a lock that reads a field whose values change.
func (j *judgement) changesUnderLock(changes fieldChanges, o *outlet) {
	if o.at != lockPath {
		return
	}
	for _, f := range j.withSources(o.reads) {
		if f.Object == changes.object && changes.redefined[f.Field] {
			j.risk(AccessWidened, changes.at(f.Field), "The change to %s affects %s, so people may be able to change records that are locked now.", j.field(f), o.term())
		}
	}
}

// withMasters returns an object, and then its masters at every height.
func withMasters(c *catalog.Catalog, object string) []string {
	return related(object, func(detail string) []string {
		return mastersOf(orZero(lookup[metadata.Object](c, metadata.TypeObject, detail)))
	})
}
