package tools

import "github.com/draftgate/draftgate/internal/app"

func recordTools(a *app.App) []*Tool {
	return nil
}
