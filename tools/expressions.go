package tools

import "github.com/draftgate/draftgate/internal/app"

func expressionTools(a *app.App) []*Tool {
	return nil
}
