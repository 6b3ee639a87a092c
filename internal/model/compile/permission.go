package compile

import (
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// permissionCheck checks a permission set.
type permissionCheck struct{ *Context }

// Permission checks a permission set.
func Permission(ctx *Context, set *metadata.Permission) *CompiledPermission {
	c := permissionCheck{ctx}
	for name, grant := range set.Objects.All() {
		at := problem.Path("objects").Key(name)
		switch {
		case name == metadata.AnyObject:
		case name == metadata.SysUserName && grant == metadata.ObjectGrant{AllowRead: true}: // everyone may read users as lookup targets
		case strings.HasPrefix(name, "sys_") && !metadata.IsSlip(name, metadata.SysUserName):
			c.Warnf(at, "this grants nothing, since there is no platform object %s; remove it", problem.Quote(name))
		default:
			c.NeedObject(at, name)
		}
		c.grantScope(at.Key("readScope"), grant.ReadScope)
		c.grantScope(at.Key("writeScope"), grant.WriteScope)
	}
	for name, grant := range set.Fields.All() {
		c.fieldGrant(problem.Path("fields").Key(name), set, name, grant)
	}
	c.grantedCapabilities("systemPermissions", set.SystemPermissions)
	for _, app := range set.TabPermissions.Keys() {
		Need[metadata.App](ctx, problem.Path("tabPermissions").Key(app), metadata.TypeApp, app)
	}
	compiled, names := &CompiledPermission{}, nameSet{}
	for i := range set.RowLevelSecurity {
		at, policy := problem.Path("rowLevelSecurity").Index(i), &set.RowLevelSecurity[i]
		c.declare(at.Key("name"), names, policy.Name, &metadata.MachineName)
		if checked := c.rowPolicy(at, policy); policy.Enabled.On() {
			compiled.Policies = append(compiled.Policies, checked)
		}
	}
	return compiled
}

func (c permissionCheck) grantScope(at problem.Path, scope string) {
	if scope != "" && scope != metadata.ScopeOwn && scope != metadata.ScopeOrg {
		c.Unsupportedf(at, "the scope %s needs business units or managers, which are not supported; use own or org, and share records with positions through a sharing_rule", scope)
	}
}

func (c permissionCheck) fieldGrant(at problem.Path, set *metadata.Permission, name string, grant metadata.FieldGrant) {
	objectName, fieldName, qualified := strings.Cut(name, ".")
	if !qualified && !c.Full() {
		example := "<object>"
		for _, granted := range set.Objects.Keys() {
			if object := c.Object(granted); object != nil && object.Field(name) != nil {
				example = granted
				break
			}
		}
		c.Errorf(at, "the key names no object; write %s", problem.Quote(example+"."+name))
		return
	}
	c.NeedField(at, c.NeedObject(at, objectName), fieldName)
	if grant.Editable && !grant.Readable.On() {
		c.Errorf(at.Key("editable"), "the field is editable but not readable; make it readable, or not editable")
	}
}

func (c permissionCheck) rowPolicy(at problem.Path, policy *metadata.RowPolicy) *Policy {
	object := &metadata.Object{Item: metadata.Item{Name: `"*" (every object)`}}
	if policy.Object != metadata.AnyObject {
		object = c.NeedObject(at.Key("object"), policy.Object)
	}
	for i, position := range policy.Positions {
		Need[metadata.Position](c.Context, at.Key("positions").Index(i), metadata.TypePosition, position)
	}
	writes := policy.Operation != "select" && policy.Operation != "delete"
	switch {
	case policy.Using.IsZero() && (policy.Check.IsZero() || !writes):
		c.Missingf(at.Key("using"), "the policy does not say which records it allows; give a condition such as owner_id == current_user.id")
	case !policy.Check.IsZero() && !writes:
		c.Warnf(at.Key("check"), "check tests a written record, so it has no effect on %s; remove it, or use the operation all", policy.Operation)
	}
	compiled := &Policy{RowPolicy: policy, UsingFilter: c.policy(at.Key("using"), policy.Using, object)}
	if compiled.CheckFilter = compiled.UsingFilter; !policy.Check.IsZero() {
		compiled.CheckFilter = c.policy(at.Key("check"), policy.Check, object)
	}
	return compiled
}

// Position checks a position.
func Position(c *Context, position *metadata.Position) {
	for i, set := range position.PermissionSets {
		Need[metadata.Permission](c, problem.Path("permissionSets").Index(i), metadata.TypePermission, set)
	}
}

// Capability checks a capability.
func Capability(c *Context, capability *metadata.Capability) {
	if metadata.IsBuiltinCapability(capability.Name) {
		c.Errorf("name", "%s is built in; name it without declaring it, or choose another name", capability.Name)
	}
}
