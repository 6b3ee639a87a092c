package tools

import "github.com/draftgate/draftgate/internal/app"

func flowTools(a *app.App) []*Tool {
	return nil
}
