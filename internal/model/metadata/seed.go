package metadata

import (
	"github.com/invopop/jsonschema"

	"github.com/draftgate/draftgate/internal/base/shape"
)

// Seed holds records that are inserted when it is published. A record with a given key is inserted only once.
// It is named after its object.
type Seed struct {
	Item
	Object     string                  `json:"object,omitzero" jsonschema_description:"The object, which is also the seed's name."`
	Records    []shape.Object          `json:"records" jsonschema:"required" jsonschema_description:"A lookup's value is the target's natural key. A value may be a CEL envelope."`
	ExternalID shape.OneOrMany[string] `json:"externalId,omitzero" jsonschema_description:"The field or fields that identify a record. name if omitted."`
	Mode       string                  `json:"mode,omitzero" jsonschema:"enum=upsert,enum=insert,enum=ignore,enum=update,enum=replace" jsonschema_description:"Seeds only insert. update and replace are not supported."`
	Env        []Environment           `json:"env,omitzero" jsonschema_description:"A deployment counts as prod: a seed that leaves it out is not loaded."`
	Locale     shape.OneOrMany[string] `json:"locale,omitzero"`
	Label      Label                   `json:"label,omitzero"`
}

// Environment is a kind of deployment.
type Environment string

// JSONSchema implements jsonschema's custom schema hook.
func (Environment) JSONSchema() *jsonschema.Schema { return oneOfWords("prod", "dev", "test") }

// KeyFields names the fields that together identify a record.
func (s *Seed) KeyFields() []string {
	if len(s.ExternalID) == 0 {
		return []string{"name"}
	}
	return s.ExternalID
}
