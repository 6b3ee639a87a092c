package tools

import "github.com/draftgate/draftgate/internal/app"

func knowledgeTools(a *app.App) []*Tool {
	return nil
}
