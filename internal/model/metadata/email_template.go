package metadata

import "github.com/draftgate/draftgate/internal/base/shape"

// EmailTemplate is a mail that notify nodes fill in and send.
type EmailTemplate struct {
	Item
	Label Label `json:"label,omitzero"`
	EmailContent
	Active       *bool        `json:"active,omitzero"`
	Locale       string       `json:"locale,omitzero"`
	Category     string       `json:"category,omitzero"`
	IsSystem     bool         `json:"isSystem,omitzero"`
	FromOverride shape.Object `json:"fromOverride,omitzero"`
	Display
}

// EmailContent is the part of a template that decides what is sent. A waiting run keeps a copy of it.
type EmailContent struct {
	Subject   string          `json:"subject" jsonschema:"required"`
	BodyHTML  string          `json:"bodyHtml" jsonschema:"required"`
	BodyText  string          `json:"bodyText,omitzero" jsonschema_description:"By default the words and links of bodyHtml."`
	ReplyTo   string          `json:"replyTo,omitzero" jsonschema_description:"The address to which answers go."`
	Variables []EmailVariable `json:"variables,omitzero"`
}

// EmailVariable is a value that a notify node gives to a template, in templateData.
type EmailVariable struct {
	Name        string `json:"name" jsonschema:"required"`
	Type        string `json:"type,omitzero" jsonschema:"enum=string,enum=number,enum=boolean,enum=date,enum=url,enum=user,enum=record"`
	Required    bool   `json:"required,omitzero"`
	Description string `json:"description,omitzero"`
}
