package metadata

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/invopop/jsonschema"

	"github.com/draftgate/draftgate/internal/base/shape"
)

// The kinds of action that Draftgate supports. The first two run on the server.
const (
	ActionFlow   = "flow"
	ActionUpdate = "update"
	ActionURL    = "url"
	ActionForm   = "form"
)

// Action is something that a person, or an agent if it is exposed, can start.
type Action struct {
	Item
	Label      Label        `json:"label" jsonschema:"required"`
	ObjectName string       `json:"objectName,omitzero" jsonschema_description:"Omitted makes the action global."`
	Type       string       `json:"type,omitzero" jsonschema:"enum=flow,enum=url,enum=form,enum=script,enum=modal,enum=api" jsonschema_description:"script, the default, is supported only with operation update. modal and api are not supported."`
	Target     string       `json:"target,omitzero" jsonschema_description:"A flow's name, a URL, or <object>.<form key>."`
	Operation  string       `json:"operation,omitzero" jsonschema:"enum=update" jsonschema_description:"Writes patch, overlaid by the params, to the current record as the caller."`
	Patch      shape.Object `json:"patch,omitzero"`
	Body       shape.Object `json:"body,omitzero" jsonschema_description:"Not supported."`
	Params     []Param      `json:"params,omitzero"`
	Locations  []Location   `json:"locations,omitzero"`

	RequiredPermissions []string  `json:"requiredPermissions,omitzero" jsonschema_description:"Capabilities, all needed. Not permission set names."`
	Visible             Condition `json:"visible,omitzero" jsonschema_description:"A boolean, or CEL over record and current_user. Holds on the server."`
	Disabled            Condition `json:"disabled,omitzero" jsonschema_description:"A boolean, or CEL over record and current_user. Holds on the server."`
	AI                  ActionAI  `json:"ai,omitzero"`

	ConfirmText    Label  `json:"confirmText,omitzero"`
	SuccessMessage Label  `json:"successMessage,omitzero"`
	ErrorMessage   Label  `json:"errorMessage,omitzero"`
	Mode           string `json:"mode,omitzero" jsonschema:"enum=create,enum=edit,enum=delete,enum=custom"`
	RecordIDParam  string `json:"recordIdParam,omitzero" jsonschema_description:"A further input under which the flow gets the record's id."`
	RecordIDField  string `json:"recordIdField,omitzero" jsonschema_description:"The field passed as recordIdParam. id if omitted."`

	Method    string         `json:"method,omitzero"`
	BodyExtra shape.Object   `json:"bodyExtra,omitzero"`
	BodyShape jsontext.Value `json:"bodyShape,omitzero"`

	Display
	Variant         string       `json:"variant,omitzero" jsonschema:"enum=primary,enum=secondary,enum=danger,enum=ghost,enum=link"`
	Component       string       `json:"component,omitzero"`
	Execution       string       `json:"execution,omitzero" jsonschema:"enum=perRecord,enum=aggregate"`
	OutcomeMessages shape.Object `json:"outcomeMessages,omitzero"`
	RefreshAfter    bool         `json:"refreshAfter,omitzero"`
	Undoable        bool         `json:"undoable,omitzero"`
	OpenIn          string       `json:"openIn,omitzero" jsonschema:"enum=self,enum=new-tab"`
	OpensInNewTab   bool         `json:"opensInNewTab,omitzero"`
	NewTabURL       string       `json:"newTabUrl,omitzero"`
	OnSuccess       shape.Object `json:"onSuccess,omitzero"`
	ResultDialog    shape.Object `json:"resultDialog,omitzero"`
}

// JSONSchemaExtend implements jsonschema's extension hook.
func (Action) JSONSchemaExtend(s *jsonschema.Schema) {
	refuseRetired(s, "execute", "use target")
	for _, written := range []string{"flow", "flowName", "url"} {
		shape.Synonym(s, written, "target")
	}
	refuseUnsupported(s, "requiresFeature", "use requiredPermissions or visible")
}

// Kind is ActionUpdate for a declarative update, and otherwise the action's type.
func (a *Action) Kind() string { return cmp.Or(a.Operation, a.Type, "script") }

// RequiresRecord reports whether the action acts on one record.
func (a *Action) RequiresRecord() bool {
	return a.Kind() == ActionUpdate || a.ObjectName != "" && slices.ContainsFunc(a.Locations, func(l Location) bool {
		return l != "list_toolbar" && l != "record_section"
	})
}

// RequiresConfirmation reports whether an agent should ask before it runs the action.
func (a *Action) RequiresConfirmation() bool {
	if a.AI.RequiresConfirmation != nil {
		return *a.AI.RequiresConfirmation
	}
	return a.Mode == "delete" || a.Variant == "danger"
}

// Location is a place where an action's button appears.
type Location string

// JSONSchema implements jsonschema's custom schema hook.
func (Location) JSONSchema() *jsonschema.Schema {
	return oneOfWords("list_toolbar", "list_item", "record_header", "record_more", "record_related", "record_section")
}

// ActionAI says whether and how agents see an action.
type ActionAI struct {
	Exposed              bool                 `json:"exposed,omitzero" jsonschema_description:"Agents may list and run the action."`
	Description          string               `json:"description,omitzero" jsonschema_description:"What it does and when to use it, in 40 or more characters. Needed if exposed."`
	Category             string               `json:"category,omitzero" jsonschema:"enum=data,enum=action,enum=flow,enum=integration,enum=vector_search,enum=analytics,enum=utility"`
	ParamHints           shape.Map[ParamHint] `json:"paramHints,omitzero"`
	OutputSchema         shape.Object         `json:"outputSchema,omitzero"`
	RequiresConfirmation *bool                `json:"requiresConfirmation,omitzero"`
}

// ParamHint explains a parameter to agents.
type ParamHint struct {
	Description string           `json:"description,omitzero"`
	Enum        []jsontext.Value `json:"enum,omitzero"`
	Examples    []jsontext.Value `json:"examples,omitzero"`
}

// Param is an input of an action: declared in place, or copied from a field.
type Param struct {
	Name           string         `json:"name,omitzero"`
	Field          string         `json:"field,omitzero" jsonschema_description:"Copies the definition of this field of the action's object."`
	ObjectOverride string         `json:"objectOverride,omitzero" jsonschema_description:"The object of field, if not the action's."`
	Type           FieldType      `json:"type,omitzero"`
	Label          Label          `json:"label,omitzero"`
	Required       bool           `json:"required,omitzero"`
	DefaultValue   jsontext.Value `json:"defaultValue,omitzero"`
	DefaultFromRow bool           `json:"defaultFromRow,omitzero"`
	Options        []Option       `json:"options,omitzero"`
	Multiple       bool           `json:"multiple,omitzero"`
	Reference      string         `json:"reference,omitzero"`
	Accept         []string       `json:"accept,omitzero"`
	MaxSize        *int64         `json:"maxSize,omitzero"`
	Visible        Condition      `json:"visible,omitzero"`
	Placeholder    Label          `json:"placeholder,omitzero"`
	HelpText       Label          `json:"helpText,omitzero"`
	Description    Label          `json:"description,omitzero"`
	CarryOver      bool           `json:"carryOver,omitzero"`
}
