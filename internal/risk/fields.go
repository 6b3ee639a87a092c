package risk

import (
	"reflect"
	"slices"

	"github.com/draftgate/draftgate/internal/catalog"
	"github.com/draftgate/draftgate/internal/diff"
	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/problem"
)

func (d *findings) fields(v versions[metadata.Object], before *metadata.Object) {
	kept := map[string]bool{}
	predecessors := predecessorsOf(v.Name, v.Live, v.Next)
	for name, field := range v.After.Fields.All() {
		at := problem.Path("fields").Key(name)
		old := predecessors[name]
		if old != nil {
			kept[old.Name] = true
			d.changedField(at, old, field)
			if old.Name != name && v.After.Field(old.Name) != nil {
				d.risk(AccessWidened, at, "Rules that name %s now apply to another field, and no longer to these values.", word(old.Name))
			}
		}
		old = orZero(old)
		d.storedCopies(at, v, old, field)
		if field.OnDelete() == metadata.Cascade && field.Target() != "" && (old.Target() == "" || old.OnDelete() != metadata.Cascade) {
			d.risk(DeletesRecords, at, "Deleting a record of %s also deletes the records of %s that point to it.", word(field.Target()), word(v.Name))
		}
	}
	d.fieldsInPolicies(v, predecessors)
	for name, field := range before.Fields.All() {
		if !kept[name] && field.Type != metadata.FieldFormula && !field.IsSystem() {
			d.risk(DataHidden, problem.Path("fields").Key(name), "Hides the values of %s. They stay stored, and a rollback shows them again.", word(name))
		}
	}
}

// predecessorsOf maps each field of an object's next version to the live field
// whose stored values it takes over, if there is one.
func predecessorsOf(object string, live, next *catalog.Catalog) map[string]*metadata.Field {
	byKey := map[uint32]*metadata.Field{}
	for name, field := range orZero(lookup[metadata.Object](live, metadata.TypeObject, object)).Fields.All() {
		byKey[live.FieldKey(object, name)] = field
	}
	predecessors := map[string]*metadata.Field{}
	for name := range orZero(lookup[metadata.Object](next, metadata.TypeObject, object)).Fields.All() {
		predecessors[name] = byKey[next.FieldKey(object, name)]
	}
	return predecessors
}

func (d *findings) changedField(at problem.Path, before, after *metadata.Field) {
	name := word(after.Name)
	if before.Type != after.Type || before.IsList() != after.IsList() || before.Target() != after.Target() {
		d.risk(DataConverted, at, "Stored values of %s are read as %s instead of %s.", name, diff.TypeInWords(after), diff.TypeInWords(before))
	}
	if dropped := missing(slices.Collect(before.OptionValues()), slices.Collect(after.OptionValues())); len(dropped) > 0 {
		d.risk(DataHidden, at.Key("options"), "Records can no longer hold %s in %s.", words(dropped), name)
	}
	if dropped := missing(before.RequiredPermissions, after.RequiredPermissions); len(dropped) > 0 {
		d.risk(AccessWidened, at, "The field %s no longer needs the capability %s.", name, words(dropped))
	}
	if before.MaskingRule != nil && !reflect.DeepEqual(before.MaskingRule, after.MaskingRule) || before.IsMasked() && !after.IsMasked() {
		d.risk(AccessWidened, at, "The mask on %s is removed or changed.", name)
	}
	if before.Internal && !after.Internal {
		d.risk(AccessWidened, at, "The field %s is no longer internal, so the data API returns it.", name)
	}
	if before.IsComputed() && !after.IsComputed() {
		d.risk(AccessWidened, at, "The field %s is no longer computed, so the rules on its sources no longer guard it.", name)
	}
	unlocked := before.Readonly || loosened(before.ReadonlyWhen, after.ReadonlyWhen)
	if unlocked && !after.Readonly && !after.IsComputed() {
		d.risk(AccessWidened, at, "People may be able to write %s where they could not.", name)
	}
	for _, option := range before.Options {
		if option.VisibleWhen.IsZero() {
			continue
		}
		if next := after.Option(option.Value); next != nil && loosened(option.VisibleWhen, next.VisibleWhen) {
			d.risk(AccessWidened, at, "The condition on who may choose %s in %s is removed or changed.", word(option.Value), name)
		}
	}
	if before.OnDelete() != metadata.Cascade && after.OnDelete() == metadata.Cascade {
		d.risk(AccessWidened, at, "Whoever may delete a record of %s can now delete the records that point to it.", word(after.Target()))
	}
}

// loosened reports whether a restriction was removed or rewritten. Whether a
// rewritten one is weaker cannot be decided, so it counts.
func loosened(before, after metadata.Expression) bool {
	return before.Source != "" && before.Source != after.Source
}
