package tools

import (
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/services"
)

func expressionTools(a *services.App) []*Tool {
	return []*Tool{define(Tool{
		Name:        "validate_expression",
		Title:       "Validate an expression",
		Description: "Check a CEL expression or a {token} template against an object's fields. Returns each mistake with its fix, the result's type and the names in scope. Stores nothing.",
		Scopes:      []auth.Scope{auth.MetadataRead, auth.DataRead},
		Hints:       reads,
	}, a.Describe.ValidateExpression)}
}
