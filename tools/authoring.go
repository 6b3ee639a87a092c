package tools

import "github.com/draftgate/draftgate/internal/app"

func authoringTools(a *app.App) []*Tool {
	return nil
}
