package risk

import (
	"reflect"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/catalog"
	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/problem"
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

// judgePermission judges a change to a permission set. Field rules and row policies
// restrict those who hold the set and are ORed across sets, so both adding and
// removing one can widen access.
func judgePermission(d *findings, v versions[metadata.Permission]) {
	before, after := orZero(v.Before), orZero(v.After)
	d.grants(before, after, v.Live)
	d.fieldRules(before, after)
	d.rowPolicies(before.RowLevelSecurity, after.RowLevelSecurity)
	if gained := missing(after.SystemPermissions, before.SystemPermissions); len(gained) > 0 {
		d.risk(AccessWidened, "systemPermissions", "Holders gain the capability %s.", words(gained))
	}
	for app, setting := range before.TabPermissions.All() {
		if next, _ := after.TabPermissions.Get(app); setting == "hidden" && next != "hidden" {
			d.risk(AccessWidened, problem.Path("tabPermissions").Key(app), "The app %s is no longer hidden from holders.", word(app))
		}
	}
	switch {
	case after.IsDefault && !before.IsDefault:
		d.risk(AccessWidened, "isDefault", "Every signed-in user holds this set.")
	case before.IsDefault && !after.IsDefault && restricts(before):
		d.risk(AccessWidened, "isDefault", "This set's field rules and row policies no longer bind every user.")
	}
}

func restricts(set *metadata.Permission) bool {
	return set.Fields.Len() > 0 || len(set.RowLevelSecurity) > 0
}

func (d *findings) grants(before, after *metadata.Permission, live *catalog.Catalog) {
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
		subject := word(object)
		if object == metadata.AnyObject {
			subject = "every object"
		}
		if len(gained) > 0 {
			d.risk(AccessWidened, problem.Path("objects").Key(object), "On %s, holders gain: %s.", subject, strings.Join(gained, ", "))
		}
	}
	for object, next := range after.Objects.All() {
		old, named := before.Objects.Get(object)
		if !named && orZero(lookup[metadata.Object](live, metadata.TypeObject, object)).Access.Default != "private" {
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

func (d *findings) fieldRules(before, after *metadata.Permission) {
	for field, next := range after.Fields.All() {
		old, existed := before.Fields.Get(field)
		at := problem.Path("fields").Key(field)
		switch {
		case next.Editable && !old.Editable:
			d.risk(AccessWidened, at, "Holders may edit %s, whatever their other sets say.", word(field))
		case next.Readable.On() && (!existed || !old.Readable.On()):
			d.risk(AccessWidened, at, "Holders may read %s, whatever their other sets say.", word(field))
		}
	}
	for field := range before.Fields.All() {
		if _, kept := after.Fields.Get(field); !kept {
			d.risk(AccessWidened, problem.Path("fields").Key(field), "The rule for %s is removed, and a field without rules is open.", word(field))
		}
	}
}

func (d *findings) rowPolicies(before, after []metadata.RowPolicy) {
	effects := func(policies []metadata.RowPolicy) (names []string, byName map[string][]metadata.RowPolicy) {
		byName = map[string][]metadata.RowPolicy{}
		for _, policy := range policies {
			if policy.Enabled.On() {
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
			d.risk(AccessWidened, at, "The row policy %s no longer limits which records holders reach.", word(name))
		case old[name] == nil:
			d.risk(AccessWidened, at, "The row policy %s admits the records that it matches, also past other policies.", word(name))
		case !reflect.DeepEqual(old[name], next[name]):
			d.risk(AccessWidened, at, "The row policy %s changes, and may admit more records.", word(name))
		}
	}
}

// judgePosition judges a change to a position.
func judgePosition(d *findings, v versions[metadata.Position]) {
	if v.After == nil {
		d.risk(AccessWidened, "", "Field rules and row policies that reach people through this position no longer bind them.")
		return
	}
	before := orZero(v.Before).PermissionSets
	if gained := missing(v.After.PermissionSets, before); len(gained) > 0 {
		d.risk(AccessWidened, "permissionSets", "Holders gain the permission set %s.", words(gained))
	}
	for _, name := range missing(before, v.After.PermissionSets) {
		if set := lookup[metadata.Permission](v.Live, metadata.TypePermission, name); set == nil || restricts(set) {
			d.risk(AccessWidened, "permissionSets", "The field rules and row policies of %s no longer bind holders.", word(name))
		}
	}
}

// judgeCapability judges a change to a capability.
func judgeCapability(d *findings, v versions[metadata.Capability]) {
	if v.After == nil {
		d.risk(AccessWidened, "", "Nothing can be guarded by %s any more.", word(v.Name))
	}
}

// judgeSharingRule judges a change to a sharing rule.
func judgeSharingRule(d *findings, v versions[metadata.SharingRule]) {
	before, after := v.Before, v.After
	if after == nil || !after.Active.On() {
		return
	}
	edits := after.AccessLevel == "edit"
	covered := before != nil && before.Active.On() && before.Object == after.Object && before.SharedWith == after.SharedWith &&
		before.Condition.Source == after.Condition.Source && (!edits || before.AccessLevel == "edit")
	if !covered {
		verb := "read"
		if edits {
			verb = "edit"
		}
		d.risk(AccessWidened, "", "The %s %s may %s the records of %s where %s.",
			word(after.SharedWith.Type), word(after.SharedWith.Value), verb, word(after.Object), quote(after.Condition.Source))
	}
}
