package tools

import "github.com/draftgate/draftgate/internal/app"

func blueprintTools(a *app.App) []*Tool {
	return nil
}
