package metadata

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/invopop/jsonschema"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
)

// Objects finds objects by name.
type Objects interface {
	// Object returns nil if there is no such object. For "sys_user" it returns SysUser.
	Object(name string) *Object
}

// The sharing models.
const (
	Private            = "private"
	PublicRead         = "public_read"
	PublicReadWrite    = "public_read_write"
	ControlledByParent = "controlled_by_parent"
)

// Object is a kind of record.
type Object struct {
	Item
	Label       Label             `json:"label,omitzero"`
	PluralLabel Label             `json:"pluralLabel,omitzero"`
	Fields      shape.Map[*Field] `json:"fields" jsonschema:"required" jsonschema_description:"Field name to definition, in display order."`

	NameField        string     `json:"nameField,omitzero" jsonschema_description:"The field that is a record's title."`
	DisplayNameField string     `json:"displayNameField,omitzero" jsonschema_description:"Old spelling of nameField."`
	TitleFormat      Expression `json:"titleFormat,omitzero" jsonschema_description:"Superseded by nameField."`

	SharingModel         string       `json:"sharingModel,omitzero" jsonschema:"enum=private,enum=public_read,enum=public_read_write,enum=controlled_by_parent" jsonschema_description:"Whose records a user with a grant reaches. Omitted means private: the owner's only."`
	ExternalSharingModel string       `json:"externalSharingModel,omitzero" jsonschema:"enum=private,enum=public_read,enum=public_read_write,enum=controlled_by_parent"`
	RequiredPermissions  Requirements `json:"requiredPermissions,omitzero" jsonschema_description:"Capabilities needed on top of grants."`
	Access               ObjectAccess `json:"access,omitzero"`

	Validations      []Validation         `json:"validations,omitzero"`
	LockedWhen       Expression           `json:"lockedWhen,omitzero" jsonschema_description:"CEL over record. While it holds, only the system changes or deletes the record and its details."`
	Indexes          []Index              `json:"indexes,omitzero"`
	Enable           Features             `json:"enable,omitzero"`
	SearchableFields []string             `json:"searchableFields,omitzero"`
	Actions          []*Action            `json:"actions,omitzero"`
	ListViews        shape.Map[*ListView] `json:"listViews,omitzero"`

	Ownership     string         `json:"ownership,omitzero" jsonschema:"enum=user,enum=business_unit,enum=org,enum=none"`
	SystemFields  jsontext.Value `json:"systemFields,omitzero" jsonschema_description:"No effect: every object has the system fields."`
	Datasource    string         `json:"datasource,omitzero" jsonschema_description:"Only \"default\" is supported."`
	External      shape.Object   `json:"external,omitzero" jsonschema_description:"Not supported."`
	PublicSharing PublicSharing  `json:"publicSharing,omitzero" jsonschema_description:"No effect: there are no share links."`
	Tenancy       Tenancy        `json:"tenancy,omitzero" jsonschema_description:"Not supported when enabled."`
	IsSystem      bool           `json:"isSystem,omitzero" jsonschema_description:"Not supported when true."`

	Display
	HighlightFields    []string      `json:"highlightFields,omitzero"`
	StageField         FieldOrFalse  `json:"stageField,omitzero"`
	ImageField         string        `json:"imageField,omitzero"`
	EditMode           string        `json:"editMode,omitzero" jsonschema:"enum=modal,enum=page"`
	FieldGroups        []FieldGroup  `json:"fieldGroups,omitzero"`
	ActivityMilestones []Milestone   `json:"activityMilestones,omitzero"`
	UserActions        ObjectButtons `json:"userActions,omitzero"`

	actionAt map[string]int
	// misnamed holds each field whose name breaks the naming rule, under the corrected name.
	misnamed shape.Map[*Field]
}

// JSONSchemaExtend implements jsonschema's extension hook.
func (Object) JSONSchemaExtend(s *jsonschema.Schema) {
	refuseUnsupported(s, "managedBy", "limit who writes the records with permission sets or enable.apiMethods")
	refuseUnsupported(s, "membershipKeys", "a row policy cannot read such keys, so share records through a sharing_rule")
	refuseUnsupported(s, "lifecycle", "delete old records with a scheduled flow")
	refuseUnsupported(s, "fileAccessDelegate", "a file field follows the access to its record, so remove it")
}

// Requirements are the capabilities that each operation needs. A plain list applies to all four.
type Requirements struct {
	Read   []string `json:"read,omitzero"`
	Create []string `json:"create,omitzero"`
	Update []string `json:"update,omitzero"`
	Delete []string `json:"delete,omitzero"`
	// Shared is true if they were written as one list.
	Shared bool `json:"-"`
}

type requirements Requirements

// JSONSchema implements jsonschema's custom schema hook.
func (Requirements) JSONSchema() *jsonschema.Schema {
	return anyOf(arrayOf(ofKind("string")), shape.Inline[requirements]())
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (r *Requirements) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() != '[' {
		return json.UnmarshalDecode(dec, (*requirements)(r))
	}
	var all []string
	err := json.UnmarshalDecode(dec, &all)
	*r = Requirements{all, all, all, all, true}
	return err
}

// Tenancy would keep several organizations' records apart.
type Tenancy struct {
	Enabled     bool   `json:"enabled,omitzero"`
	TenantField string `json:"tenantField,omitzero"`
}

// ObjectAccess says whether a "*" grant reaches the object.
type ObjectAccess struct {
	Default string `json:"default,omitzero" jsonschema:"enum=public,enum=private" jsonschema_description:"private: an ordinary \"*\" grant does not reach the object."`
}

// Index speeds up queries on its fields, and may make them unique together.
type Index struct {
	Name   string     `json:"name,omitzero"`
	Fields []string   `json:"fields" jsonschema:"required,minItems=1"`
	Unique Uniqueness `json:"unique,omitzero"`
}

// JSONSchemaExtend implements jsonschema's extension hook.
func (Index) JSONSchemaExtend(s *jsonschema.Schema) {
	refuseRetired(s, "type", "there is one kind of index, so remove it")
	refuseRetired(s, "partial", "an index covers every record, so remove it")
}

// Features switches parts of the platform on or off for an object.
type Features struct {
	APIEnabled   DefaultTrue `json:"apiEnabled,omitzero"`
	APIMethods   []APIMethod `json:"apiMethods,omitzero" jsonschema_description:"The operations that the data API offers. Omitted means all."`
	Searchable   DefaultTrue `json:"searchable,omitzero"`
	TrackHistory bool        `json:"trackHistory,omitzero"`
	Files        bool        `json:"files,omitzero"`
	Feeds        DefaultTrue `json:"feeds,omitzero"`
	Activities   DefaultTrue `json:"activities,omitzero"`
	Clone        DefaultTrue `json:"clone,omitzero"`
}

// APIMethod is an operation of the data API.
type APIMethod string

// JSONSchema implements jsonschema's custom schema hook.
func (APIMethod) JSONSchema() *jsonschema.Schema {
	return oneOfWords("get", "list", "create", "update", "delete", "bulk")
}

// Allows reports whether the data API offers an operation.
func (f Features) Allows(method APIMethod) bool {
	return f.APIEnabled.On() && (f.APIMethods == nil || slices.Contains(f.APIMethods, method))
}

// PublicSharing is a policy for share links.
type PublicSharing struct {
	Enabled            bool       `json:"enabled,omitzero"`
	AllowedAudiences   []string   `json:"allowedAudiences,omitzero" jsonschema:"enum=public,enum=link_only,enum=signed_in,enum=email"`
	AllowedPermissions []string   `json:"allowedPermissions,omitzero"`
	MaxExpiryDays      int        `json:"maxExpiryDays,omitzero"`
	RedactFields       []string   `json:"redactFields,omitzero"`
	Eligibility        Expression `json:"eligibility,omitzero"`
}

// FieldGroup is a heading under which forms gather fields.
type FieldGroup struct {
	Key             string     `json:"key" jsonschema:"required"`
	Label           Label      `json:"label" jsonschema:"required"`
	Description     Label      `json:"description,omitzero"`
	VisibleWhen     Expression `json:"visibleWhen,omitzero"`
	Collapse        string     `json:"collapse,omitzero" jsonschema:"enum=none,enum=expanded,enum=collapsed"`
	DefaultExpanded bool       `json:"defaultExpanded,omitzero"`
	Collapsible     bool       `json:"collapsible,omitzero"`
	Collapsed       bool       `json:"collapsed,omitzero"`
	Display
}

// Milestone is a value of a field that an activity feed points out.
type Milestone struct {
	Field   string `json:"field" jsonschema:"required"`
	Value   string `json:"value" jsonschema:"required"`
	Summary string `json:"summary" jsonschema:"required"`
	Type    string `json:"type,omitzero"`
}

// ObjectButtons shows or hides the standard buttons. It grants and denies nothing.
type ObjectButtons struct {
	Create    Button `json:"create,omitzero"`
	Import    Button `json:"import,omitzero"`
	Edit      Button `json:"edit,omitzero"`
	Delete    Button `json:"delete,omitzero"`
	ExportCSV Button `json:"exportCsv,omitzero"`
}

// Button is one standard button, written as a boolean or with conditions.
type Button struct {
	Enabled      DefaultTrue `json:"enabled,omitzero"`
	VisibleWhen  Expression  `json:"visibleWhen,omitzero"`
	DisabledWhen Expression  `json:"disabledWhen,omitzero"`
}

type button Button

// JSONSchema implements jsonschema's custom schema hook.
func (Button) JSONSchema() *jsonschema.Schema {
	return anyOf(ofKind("boolean"), shape.Inline[button]())
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (b *Button) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() == '{' {
		return json.UnmarshalDecode(dec, (*button)(b))
	}
	return b.Enabled.UnmarshalJSONFrom(dec)
}

// systemFields are the system fields that the object has.
func (o *Object) systemFields() []*Field {
	if o.Name == SysUserName {
		return SystemFields[:1]
	}
	return SystemFields
}

// Field returns a declared or system field, or nil.
func (o *Object) Field(name string) *Field {
	if f, ok := o.Fields.Get(name); ok {
		return f
	}
	if o.Name == SysUserName && name != ID {
		return nil
	}
	if f, ok := o.misnamed.Get(name); ok {
		return f
	}
	return SystemField(name)
}

// WithoutTargets returns a copy of the object in which each field that points to a missing
// object has no Target. If there is no such field, it returns the object itself.
func (o *Object) WithoutTargets(isMissing func(object string) bool) *Object {
	opened, changed := *o, false
	opened.Fields = shape.Map[*Field]{}
	for name, f := range o.Fields.All() {
		if f.Reference != "" && f.Target() == f.Reference && isMissing(f.Reference) {
			copied := *f
			copied.dangles, f, changed = true, &copied, true
		}
		opened.Fields.Set(name, f)
	}
	if !changed {
		return o
	}
	return &opened
}

// AllFields yields the declared fields in display order, then the system
// fields that the object does not declare.
func (o *Object) AllFields() iter.Seq[*Field] {
	return func(yield func(*Field) bool) {
		for _, f := range o.Fields.All() {
			if !yield(f) {
				return
			}
		}
		for _, f := range o.systemFields() {
			if _, declared := o.Fields.Get(f.Name); !declared && !yield(f) {
				return
			}
		}
	}
}

// FieldNames yields the name of each of AllFields.
func (o *Object) FieldNames() iter.Seq[string] {
	return func(yield func(string) bool) {
		for f := range o.AllFields() {
			if !yield(f.Name) {
				return
			}
		}
	}
}

// NoField is the message about a field that the object lacks. If the field was renamed, it gives the new name.
func (o *Object) NoField(name string) string {
	lacks := o.Name + " has no field " + problem.Quote(name) + "; "
	for _, f := range o.Fields.All() {
		if f.RenamedFrom == name && name != "" {
			return lacks + "it was renamed, so use " + problem.Quote(f.Name)
		}
	}
	if link, _, isPath := strings.Cut(name, "."); isPath && o.Field(link) != nil && o.Field(link).Target() != "" {
		return lacks + "a path through a lookup cannot stand here, so name a field of its own; to show that value, add a formula field with the expression " + problem.Quote("record."+name)
	}
	return lacks + problem.Suggest(name, o.FieldNames())
}

// Sharing is the sharing model, with its default.
func (o *Object) Sharing() string { return cmp.Or(o.SharingModel, Private) }

// Master returns the first master_detail field, or nil.
func (o *Object) Master() *Field {
	for _, f := range o.Fields.All() {
		if f.Type == FieldMasterDetail {
			return f
		}
	}
	return nil
}

// Action returns an action that is embedded in the object, or nil.
func (o *Object) Action(name string) *Action {
	if i, ok := o.actionAt[name]; ok {
		return o.Actions[i]
	}
	return nil
}

// ActionsInDoubt reports whether an embedded action may only seem to be missing, because it or its name could not be read.
func (o *Object) ActionsInDoubt() bool { return o.Action("") != nil || o.Unread("actions") }

var titleNames = []string{"name", "title", "subject", "label", "full_name", "display_name"}

// TitleField returns the field that is a record's title: the declared one, else
// the likeliest text field, else id.
func (o *Object) TitleField() *Field {
	if f := o.Field(cmp.Or(o.NameField, o.DisplayNameField, strings.Trim(o.TitleFormat.Source, "{} "))); f != nil {
		return f
	}
	best, bestRank := o.Field(ID), len(titleNames)+2
	for name, f := range o.Fields.All() {
		if f.Kind() != KindText || f.IsList() || f.IsMasked() || f.Internal {
			continue
		}
		rank := slices.Index(titleNames, name)
		if rank < 0 {
			rank = len(titleNames) + 1
			if strings.HasSuffix(name, "_name") || strings.HasSuffix(name, "_title") {
				rank--
			}
		}
		if rank < bestRank {
			best, bestRank = f, rank
		}
	}
	return best
}
