package metadata

import (
	"github.com/go-json-experiment/json/jsontext"
	"github.com/invopop/jsonschema"

	"github.com/draftgate/draftgate/internal/base/shape"
)

// App is a menu of objects, dashboards, reports and actions.
type App struct {
	Item
	Label               Label       `json:"label" jsonschema:"required"`
	Active              DefaultTrue `json:"active,omitzero"`
	IsDefault           bool        `json:"isDefault,omitzero"`
	Hidden              bool        `json:"hidden,omitzero"`
	RequiredPermissions []string    `json:"requiredPermissions,omitzero" jsonschema_description:"Capabilities, all needed."`
	DefaultAgent        string      `json:"defaultAgent,omitzero" jsonschema_description:"ask or build."`
	Navigation          []NavEntry  `json:"navigation,omitzero"`
	Areas               []Area      `json:"areas,omitzero" jsonschema_description:"In place of navigation: several menus."`

	Display
	Branding         Branding       `json:"branding,omitzero"`
	ContextSelectors []shape.Object `json:"contextSelectors,omitzero"`
}

// JSONSchemaExtend implements jsonschema's extension hook.
func (App) JSONSchemaExtend(s *jsonschema.Schema) {
	refuseRetired(s, "version", "the version belongs in the package's manifest")
	refuseRetired(s, "objects", "list the objects as navigation entries of type object")
	refuseRetired(s, "homePageId", "an app opens at its first navigation entry, so remove it")
}

// Branding is an app's colors and pictures.
type Branding struct {
	PrimaryColor string `json:"primaryColor,omitzero"`
	AccentColor  string `json:"accentColor,omitzero"`
	Logo         string `json:"logo,omitzero"`
	Favicon      string `json:"favicon,omitzero"`
}

// Area is one of several menus of an app.
type Area struct {
	ID          string     `json:"id" jsonschema:"required"`
	Label       Label      `json:"label" jsonschema:"required"`
	Description Label      `json:"description,omitzero"`
	Navigation  []NavEntry `json:"navigation" jsonschema:"required"`
	Display
}

// NavEntry is one line of a menu.
type NavEntry struct {
	ID                  string    `json:"id,omitzero" jsonschema_description:"Required, except on a separator."`
	Type                string    `json:"type" jsonschema:"required,enum=object,enum=dashboard,enum=report,enum=url,enum=action,enum=group,enum=separator,enum=page,enum=component,enum=doc" jsonschema_description:"The menu leaves out page, component and doc."`
	Label               Label     `json:"label,omitzero" jsonschema_description:"By default that of the object, dashboard or report."`
	Description         Label     `json:"description,omitzero"`
	Visible             Condition `json:"visible,omitzero" jsonschema_description:"CEL over current_user."`
	RequiredPermissions []string  `json:"requiredPermissions,omitzero"`

	ObjectName    string       `json:"objectName,omitzero"`
	ViewName      string       `json:"viewName,omitzero" jsonschema_description:"The key of one of the object's lists."`
	RecordID      string       `json:"recordId,omitzero"`
	RecordMode    string       `json:"recordMode,omitzero" jsonschema:"enum=view,enum=edit"`
	Filters       shape.Object `json:"filters,omitzero" jsonschema_description:"Field name to the value that it must have."`
	RunAction     string       `json:"runAction,omitzero"`
	DashboardName string       `json:"dashboardName,omitzero"`
	ReportName    string       `json:"reportName,omitzero"`
	URL           string       `json:"url,omitzero"`
	Target        string       `json:"target,omitzero" jsonschema:"enum=_self,enum=_blank"`
	ActionDef     *NavAction   `json:"actionDef,omitzero"`
	Children      []NavEntry   `json:"children,omitzero"`
	PageName      string       `json:"pageName,omitzero"`
	ComponentRef  string       `json:"componentRef,omitzero"`
	Book          string       `json:"book,omitzero"`
	Doc           string       `json:"doc,omitzero"`
	Params        shape.Object `json:"params,omitzero"`

	Display
	Badge           jsontext.Value `json:"badge,omitzero"`
	BadgeVariant    string         `json:"badgeVariant,omitzero"`
	Expanded        bool           `json:"expanded,omitzero"`
	RequiresObject  string         `json:"requiresObject,omitzero"`
	RequiresService string         `json:"requiresService,omitzero"`
}

// IsLeftOut reports whether the entry leads to something that only ObjectStack can show.
func (e *NavEntry) IsLeftOut() bool {
	return e.Type == "page" || e.Type == "component" || e.Type == "doc"
}

// NavAction is the action that a menu entry runs.
type NavAction struct {
	ActionName string       `json:"actionName" jsonschema:"required"`
	Params     shape.Object `json:"params,omitzero"`
}
