package tools

import (
	"github.com/draftgate/draftgate/internal/access"
	"github.com/draftgate/draftgate/internal/app"
)

func expressionTools(a *app.App) []*Tool {
	return []*Tool{define(Tool{
		Name:        "validate_expression",
		Title:       "Validate an expression",
		Description: "Check a CEL expression or a {token} template against an object's fields. Returns each mistake with its fix, the result's type and the names in scope. Stores nothing.",
		Scopes:      []access.Scope{access.MetadataRead, access.DataRead},
		Hints:       reads,
	}, a.Authoring.ValidateExpression)}
}
