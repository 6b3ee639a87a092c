package metadata

import (
	"github.com/invopop/jsonschema"

	"github.com/draftgate/draftgate/internal/base/shape"
)

// AnyObject stands for every object in a grant or a row policy.
const AnyObject = "*"

// Permission is a permission set. A user with several sets may do whatever any of them allows.
type Permission struct {
	Item
	Label             Label                  `json:"label,omitzero"`
	IsDefault         bool                   `json:"isDefault,omitzero" jsonschema_description:"Every signed-in user holds this set."`
	Objects           shape.Map[ObjectGrant] `json:"objects" jsonschema:"required" jsonschema_description:"Object name, or \"*\", to what it grants. A named entry replaces \"*\"."`
	Fields            shape.Map[FieldGrant]  `json:"fields,omitzero" jsonschema_description:"\"<object>.<field>\" to what it grants. A field that no held set mentions is open."`
	RowLevelSecurity  []RowPolicy            `json:"rowLevelSecurity,omitzero"`
	SystemPermissions []string               `json:"systemPermissions,omitzero" jsonschema_description:"Capability names."`
	TabPermissions    shape.Map[TabSetting]  `json:"tabPermissions,omitzero" jsonschema_description:"App name to its visibility. Affects navigation only."`
	PackageID         string                 `json:"packageId,omitzero"`
	ManagedBy         string                 `json:"managedBy,omitzero" jsonschema:"enum=package,enum=platform,enum=user"`
	Display
}

// JSONSchemaExtend implements jsonschema's extension hook.
func (Permission) JSONSchemaExtend(s *jsonschema.Schema) {
	refuseUnsupported(s, "adminScope", "there are no business units, so have an admin assign permission sets and positions")
}

// The scopes of a grant that Draftgate supports.
const (
	ScopeOwn = "own"
	ScopeOrg = "org"
)

// ObjectGrant is what a set allows on one object.
type ObjectGrant struct {
	AllowCreate      bool   `json:"allowCreate,omitzero"`
	AllowRead        bool   `json:"allowRead,omitzero"`
	AllowEdit        bool   `json:"allowEdit,omitzero"`
	AllowDelete      bool   `json:"allowDelete,omitzero"`
	AllowExport      bool   `json:"allowExport,omitzero" jsonschema_description:"May download lists and reports in the app."`
	AllowTransfer    bool   `json:"allowTransfer,omitzero" jsonschema_description:"May change owner_id."`
	ViewAllRecords   bool   `json:"viewAllRecords,omitzero" jsonschema_description:"Read, past the sharing model."`
	ModifyAllRecords bool   `json:"modifyAllRecords,omitzero" jsonschema_description:"Read, edit, delete and transfer, past the sharing model."`
	ReadScope        string `json:"readScope,omitzero" jsonschema:"enum=own,enum=org,enum=own_and_reports,enum=unit,enum=unit_and_below" jsonschema_description:"Only own, the default, and org are supported."`
	WriteScope       string `json:"writeScope,omitzero" jsonschema:"enum=own,enum=org,enum=own_and_reports,enum=unit,enum=unit_and_below" jsonschema_description:"Only own, the default, and org are supported."`
}

// JSONSchemaExtend implements jsonschema's extension hook.
func (ObjectGrant) JSONSchemaExtend(s *jsonschema.Schema) {
	for _, key := range []string{"allowRestore", "allowPurge"} {
		refuseRetired(s, key, "deleted records are not kept, so remove it")
	}
}

// FieldGrant is what a set allows on one field.
type FieldGrant struct {
	Readable DefaultTrue `json:"readable,omitzero"`
	Editable bool        `json:"editable,omitzero"`
}

// TabSetting is an app's visibility in navigation.
type TabSetting string

// JSONSchema implements jsonschema's custom schema hook.
func (TabSetting) JSONSchema() *jsonschema.Schema {
	return oneOfWords("visible", "hidden", "default_on", "default_off")
}

// RowPolicy limits which records an operation reaches.
type RowPolicy struct {
	Name        string      `json:"name" jsonschema:"required"`
	Object      string      `json:"object" jsonschema:"required" jsonschema_description:"An object, or \"*\"."`
	Operation   string      `json:"operation" jsonschema:"required,enum=select,enum=insert,enum=update,enum=delete,enum=all"`
	Using       Expression  `json:"using,omitzero" jsonschema_description:"Which existing records, such as owner_id == current_user.id."`
	Check       Expression  `json:"check,omitzero" jsonschema_description:"What a written record must meet. Omitted means using."`
	Positions   []string    `json:"positions,omitzero" jsonschema_description:"Applies only to holders of these positions."`
	Enabled     DefaultTrue `json:"enabled,omitzero"`
	Label       Label       `json:"label,omitzero"`
	Description Label       `json:"description,omitzero"`
	Tags        []string    `json:"tags,omitzero"`
}

// Position is a flat group of users.
type Position struct {
	Item
	Label          Label    `json:"label" jsonschema:"required"`
	PermissionSets []string `json:"permissionSets,omitzero" jsonschema_description:"The permission sets that its holders get."`
	Delegatable    bool     `json:"delegatable,omitzero"`
	Display
}

// Capability is a named right that sets grant and that actions, objects and fields require.
type Capability struct {
	Item
	Label     Label  `json:"label,omitzero"`
	Scope     string `json:"scope,omitzero" jsonschema:"enum=platform,enum=org"`
	PackageID string `json:"packageId,omitzero"`
	Display
}

// SharingRule widens an object's sharing model for the records that match.
type SharingRule struct {
	Item
	Label       Label       `json:"label,omitzero"`
	Type        string      `json:"type" jsonschema:"required,enum=criteria"`
	Object      string      `json:"object" jsonschema:"required"`
	Condition   Expression  `json:"condition" jsonschema:"required" jsonschema_description:"Fields compared with literals, such as record.status == 'open'."`
	AccessLevel string      `json:"accessLevel,omitzero" jsonschema:"enum=read,enum=edit" jsonschema_description:"read if omitted."`
	SharedWith  Recipient   `json:"sharedWith" jsonschema:"required"`
	Active      DefaultTrue `json:"active,omitzero"`
	Display
}

// The kinds of Recipient that Draftgate supports.
const (
	WithUser     = "user"
	WithPosition = "position"
	WithField    = "field"
)

// Recipient is whom a sharing rule shares with.
type Recipient struct {
	Type  string `json:"type" jsonschema:"required,enum=user,enum=position,enum=field,enum=team,enum=business_unit,enum=unit_and_subordinates" jsonschema_description:"Only user, position and field are supported."`
	Value string `json:"value" jsonschema:"required" jsonschema_description:"A user's id or e-mail address, a position, or a user field of the record."`
}
