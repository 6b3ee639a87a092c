package risk

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// Rights lists what a grant can allow, in the order of RightsOf.
var Rights = [...]string{"read", "create", "edit", "delete", "export", "transfer", "view all", "modify all", "read others'", "write others'"}

// RightsOf says which of Rights a grant gives.
func RightsOf(g metadata.ObjectGrant) [len(Rights)]bool {
	beyondOwn := func(scope string) bool { return scope != "" && scope != metadata.ScopeOwn }
	all := g.ModifyAllRecords
	return [...]bool{
		g.AllowRead || g.ViewAllRecords || all, g.AllowCreate, g.AllowEdit || all, g.AllowDelete || all, g.AllowExport,
		g.AllowTransfer || all, g.ViewAllRecords || all, all, beyondOwn(g.ReadScope), beyondOwn(g.WriteScope),
	}
}

// judgePermission notes the risks of a change to a permission set. Adding a field rule or row policy counts as well as
// removing one: they restrict the set's holders but are ORed across sets, so either can widen access.
func judgePermission(j *judgement, before, after *metadata.Permission) {
	before, after = orZero(before), orZero(after)
	j.grants(before, after)
	j.fieldRules(before, after)
	j.hiddenFields(after)
	j.rowPolicies(before.RowLevelSecurity, after.RowLevelSecurity)
	if gained := missing(after.SystemPermissions, before.SystemPermissions); len(gained) > 0 {
		j.risk(AccessWidened, "systemPermissions", "Holders gain the capability %s.", j.items(metadata.TypeCapability, gained))
	}
	for app, setting := range before.TabPermissions.All() {
		if next, _ := after.TabPermissions.Get(app); setting == "hidden" && next != "hidden" {
			j.risk(AccessWidened, problem.Path("tabPermissions").Key(app), "The app %s is no longer hidden from holders.", j.item(metadata.TypeApp, app))
		}
	}
	switch {
	case after.IsDefault && !before.IsDefault:
		j.risk(AccessWidened, "isDefault", "Every signed-in user holds this set.")
	case before.IsDefault && !after.IsDefault && restricts(before):
		j.risk(AccessWidened, "isDefault", "This set's field rules and row policies no longer bind every user.")
	}
}

func restricts(set *metadata.Permission) bool {
	return set.Fields.Len() > 0 || len(set.RowLevelSecurity) > 0
}

func (j *judgement) grants(before, after *metadata.Permission) {
	oldAny, _ := before.Objects.Get(metadata.AnyObject)
	newAny, _ := after.Objects.Get(metadata.AnyObject)
	compare := func(object string, old, next metadata.ObjectGrant) {
		var gained []string
		had := RightsOf(old)
		for i, has := range RightsOf(next) {
			if has && !had[i] {
				gained = append(gained, Rights[i])
			}
		}
		subject := j.object(object)
		if object == metadata.AnyObject {
			subject = problem.Termf("every object")
		}
		if len(gained) > 0 {
			j.risk(AccessWidened, problem.Path("objects").Key(object), "On %s, holders gain: %s.", subject, strings.Join(gained, ", "))
		}
	}
	for object, next := range after.Objects.All() {
		old, named := before.Objects.Get(object)
		if !named && orZero(lookup[metadata.Object](j.live, metadata.TypeObject, object)).Access.Default != "private" {
			old = oldAny
		}
		compare(object, old, next)
	}
	for object, old := range before.Objects.All() {
		if _, named := after.Objects.Get(object); !named {
			compare(object, old, newAny) // the entry had kept "*" away from the object
		}
	}
}

// ruledField is the field that the key of a field rule names.
func ruledField(key string) expr.Read {
	object, field, _ := strings.Cut(key, ".")
	return expr.Read{Object: object, Field: field}
}

// ruleIn returns the set's rule for field f, following renames. The set belongs to the catalog own, and f is named as
// in the catalog other.
func ruleIn(set *metadata.Permission, own, other *catalog.Catalog, f expr.Read) (metadata.FieldGrant, bool) {
	return set.Fields.Get(f.Object + "." + orZero(other.FieldIn(own, f.Object, f.Field)).Name)
}

func (j *judgement) fieldRules(before, after *metadata.Permission) {
	for key, next := range after.Fields.All() {
		f, at := ruledField(key), problem.Path("fields").Key(key)
		switch old, existed := ruleIn(before, j.live, j.next, f); {
		case next.Editable && !old.Editable:
			j.risk(AccessWidened, at, "Holders may edit %s, whatever their other sets say.", j.field(f))
		case next.Readable.On() && (!existed || !old.Readable.On()):
			j.risk(AccessWidened, at, "Holders may read %s, whatever their other sets say.", j.field(f))
		}
	}
	for key := range before.Fields.All() {
		if _, kept := ruleIn(after, j.next, j.live, ruledField(key)); !kept {
			j.risk(AccessWidened, problem.Path("fields").Key(key), "The rule for %s is removed, and a field without rules is open.", j.field(ruledField(key)))
		}
	}
}

// hiddenFields notes the unchanged outlets that can pass on a field which was open until this set hid it.
func (j *judgement) hiddenFields(set *metadata.Permission) {
	hidden := map[string]map[string]bool{}
	for key, rule := range set.Fields.All() {
		if f := ruledField(key); !rule.Readable.On() && j.becomesGuarded(f) {
			if hidden[f.Object] == nil {
				hidden[f.Object] = map[string]bool{}
			}
			hidden[f.Object][f.Field] = true
		}
	}
	for _, object := range slices.Sorted(maps.Keys(hidden)) {
		at := func(field string) problem.Path { return problem.Path("fields").Key(object + "." + field) }
		j.changesUnder(fieldChanges{object: object, guarded: hidden[object], at: at})
	}
}

func (j *judgement) rowPolicies(before, after []metadata.RowPolicy) {
	labels := map[string]problem.Term{}
	effects := func(policies []metadata.RowPolicy) (names []string, byName map[string][]metadata.RowPolicy) {
		byName = map[string][]metadata.RowPolicy{}
		for _, policy := range policies {
			if policy.Enabled.On() {
				labels[policy.Name] = named(policy.Name, policy.Label)
				policy.Label, policy.Description, policy.Tags = "", "", nil
				policy.Using.Dialect, policy.Check.Dialect = "", ""
				names, byName[policy.Name] = append(names, policy.Name), append(byName[policy.Name], policy)
			}
		}
		return names, byName
	}
	oldNames, old := effects(before)
	newNames, next := effects(after)
	for _, name := range slices.Concat(oldNames, missing(newNames, oldNames)) {
		at := problem.Path("rowLevelSecurity").Key(name)
		switch {
		case next[name] == nil:
			j.risk(AccessWidened, at, "The row policy %s no longer limits which records holders reach.", labels[name])
		case old[name] == nil:
			j.risk(AccessWidened, at, "The row policy %s admits the records that it matches, also past other policies.", labels[name])
		case !reflect.DeepEqual(old[name], next[name]):
			j.risk(AccessWidened, at, "The row policy %s changes, and may admit more records.", labels[name])
		}
	}
}

func judgePosition(j *judgement, before, after *metadata.Position) {
	if after == nil {
		j.risk(AccessWidened, "", "Field rules and row policies that reach people through this position no longer bind them.")
		return
	}
	held := orZero(before).PermissionSets
	if gained := missing(after.PermissionSets, held); len(gained) > 0 {
		j.risk(AccessWidened, "permissionSets", "Holders gain the permission set %s.", j.items(metadata.TypePermission, gained))
	}
	for _, name := range missing(held, after.PermissionSets) {
		if set := lookup[metadata.Permission](j.live, metadata.TypePermission, name); set == nil || restricts(set) {
			j.risk(AccessWidened, "permissionSets", "The field rules and row policies of %s no longer bind holders.", j.item(metadata.TypePermission, name))
		}
	}
}

func judgeCapability(j *judgement, _, after *metadata.Capability) {
	if after == nil {
		j.risk(AccessWidened, "", "Nothing can be guarded by %s any more.", j.item(j.key.Type, j.key.Name))
	}
}

func judgeSharingRule(j *judgement, before, after *metadata.SharingRule) {
	if after == nil || !after.Active.On() {
		return
	}
	edits := after.AccessLevel == "edit"
	if before != nil && before.Active.On() && before.Object == after.Object && before.SharedWith == after.SharedWith &&
		before.Condition.Source == after.Condition.Source && (!edits || before.AccessLevel == "edit") {
		return
	}
	verb, with := "read", after.SharedWith
	if edits {
		verb = "edit"
	}
	who := problem.Termf("%s %s", word(with.Type), word(with.Value))
	switch with.Type {
	case metadata.WithPosition:
		who.Person = "position " + j.item(metadata.TypePosition, with.Value).Person
	case metadata.WithField:
		who.Person = "user in " + list(filter.Empty(with.Value).Reads(after.Object, j.next.Objects()), j.field).Person
	}
	j.risk(AccessWidened, "", "The %s may %s the records of %s where %s.", who, verb, j.object(after.Object), quote(after.Condition.Source))
}
