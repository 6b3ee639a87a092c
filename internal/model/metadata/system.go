package metadata

import "slices"

// The names of the fields that every object has.
const (
	ID                   = "id"
	CreatedAt            = "created_at"
	UpdatedAt            = "updated_at"
	CreatedBy            = "created_by"
	UpdatedBy            = "updated_by"
	OwnerID              = "owner_id"
	OrganizationID       = "organization_id"
	OwningBusinessUnitID = "owning_business_unit_id"
)

// SystemFields are the fields that every object has. The last two are always
// empty: they exist so that what was written for ObjectStack may name them.
var SystemFields = []*Field{
	{Name: ID, Type: FieldText, Label: "ID", System: true, Readonly: true},
	{Name: CreatedAt, Type: FieldDateTime, Label: "Created at", System: true, Readonly: true},
	{Name: UpdatedAt, Type: FieldDateTime, Label: "Updated at", System: true, Readonly: true},
	{Name: CreatedBy, Type: FieldUser, Label: "Created by", System: true, Readonly: true},
	{Name: UpdatedBy, Type: FieldUser, Label: "Updated by", System: true, Readonly: true},
	{Name: OwnerID, Type: FieldUser, Label: "Owner", System: true},
	{Name: OrganizationID, Type: FieldText, Label: "Organization", System: true, Readonly: true},
	{Name: OwningBusinessUnitID, Type: FieldText, Label: "Business unit", System: true, Readonly: true},
}

// SystemField returns the system field of a name, or nil.
func SystemField(name string) *Field {
	for _, f := range SystemFields {
		if f.Name == name {
			return f
		}
	}
	return nil
}

// SysUserName names the object whose records are the users.
const SysUserName = "sys_user"

// SysUser is the users as a read-only lookup target. Its only fields are id, name, email and manager.
var SysUser = func() *Object {
	users := &Object{Item: Item{Name: SysUserName}, Label: "User", PluralLabel: "Users", NameField: "name", SharingModel: PublicRead}
	users.Fields.Set("name", &Field{Name: "name", Type: FieldText, Label: "Name", Readonly: true})
	users.Fields.Set("email", &Field{Name: "email", Type: FieldEmail, Label: "Email", Readonly: true})
	users.Fields.Set("manager", &Field{Name: "manager", Type: FieldUser, Label: "Manager", Readonly: true})
	return users
}()

// BuiltinCapabilities are the capabilities that exist without being declared.
var BuiltinCapabilities = []string{
	"manage_users", "manage_org_users", "manage_metadata", "manage_platform_settings", "manage_sharing",
	"setup.access", "setup.write", "studio.access",
}

// BuiltinTools are the names of the server's own MCP tools.
var BuiltinTools = []string{
	"get_context", "list_objects", "describe_object", "validate_expression",
	"list_metadata", "describe_metadata", "describe_type", "propose_flow", "dry_run_flow", "verify_drafts", "preview_impact", "list_flow_runs",
	"create_metadata", "update_metadata", "draft_items", "delete_metadata", "discard_draft", "propose_blueprint", "apply_blueprint", "register_flow",
	"query_records", "get_record", "get_record_history", "aggregate_records", "search_knowledge", "create_record", "update_record", "delete_record",
	"draft_data_change", "get_data_change", "request_upload", "describe_file", "export_records",
	"list_actions", "run_action", "resume_run",
}

// ScopeNames are the scopes of credentials, which a skill may require.
var ScopeNames = []string{"metadata:read", "metadata:write", "automation:flow:write", "data:read", "data:draft", "data:write", "actions:execute"}

// ActionToolPrefix begins the name by which a skill lists an exposed action.
const ActionToolPrefix = "action_"

// BuiltinAgents are the names of the platform's agents.
var BuiltinAgents = []string{"ask", "build"}

// IsBuiltinCapability reports whether a capability exists without being declared.
func IsBuiltinCapability(name string) bool { return slices.Contains(BuiltinCapabilities, name) }
