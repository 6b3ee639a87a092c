package metadata

import (
	"github.com/go-json-experiment/json/jsontext"
	"github.com/invopop/jsonschema"

	"github.com/draftgate/draftgate/internal/base/shape"
)

// Manifest describes a package. As an item it is usually named after its namespace.
type Manifest struct {
	ID           string `json:"id" jsonschema:"required,pattern=^[A-Za-z0-9@][A-Za-z0-9_./-]*$,maxLength=128" jsonschema_description:"The package's id, such as org.example.library."`
	Name         Label  `json:"name,omitzero" jsonschema_description:"Display text."`
	Version      string `json:"version,omitzero" jsonschema:"pattern=^[0-9]+\\.[0-9]+\\.[0-9]+$"`
	Type         string `json:"type,omitzero" jsonschema:"enum=app,enum=plugin,enum=ui,enum=driver,enum=server,enum=theme,enum=agent,enum=objectql,enum=module,enum=gateway,enum=adapter"`
	Namespace    string `json:"namespace,omitzero" jsonschema:"pattern=^[a-z][a-z0-9_]+$,maxLength=20" jsonschema_description:"The prefix of the package's object names."`
	Description  Label  `json:"description,omitzero"`
	AIAuthoring  string `json:"aiAuthoring,omitzero" jsonschema:"enum=live,enum=gitops" jsonschema_description:"live, the default, drafts in this deployment. gitops answers with a file to commit."`
	SourceFormat string `json:"sourceFormat,omitzero" jsonschema:"enum=json,enum=ts" jsonschema_description:"The format of the files that gitops answers with."`

	Scope             string            `json:"scope,omitzero" jsonschema:"enum=project,enum=cloud,enum=system"`
	Dependencies      shape.Map[string] `json:"dependencies,omitzero"`
	Engines           shape.Map[string] `json:"engines,omitzero"`
	Engine            shape.Map[string] `json:"engine,omitzero"`
	DefaultDatasource string            `json:"defaultDatasource,omitzero" jsonschema_description:"Only \"default\" is supported."`
	Permissions       jsontext.Value    `json:"permissions,omitzero"`
	Objects           []string          `json:"objects,omitzero"`
	Protection        *Protection       `json:"protection,omitzero"`
}

// JSONSchemaExtend implements jsonschema's extension hook.
func (Manifest) JSONSchemaExtend(s *jsonschema.Schema) {
	refuseUnsupported(s, "data", "put the records in seed items")
	refuseUnsupported(s, "datasources", unsupportedTypes["datasource"])
	refuseUnsupported(s, "navigationContributions", "add the entries to the app's own navigation")
	for _, key := range []string{"contributes", "runtime", "packaging", "main", "integrity"} {
		refuseUnsupported(s, key, "a package holds no code, so use flows and actions")
	}
}
