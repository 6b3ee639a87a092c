package api

import "github.com/draftgate/draftgate/internal/app"

func blueprintRoutes(a *app.App) []route {
	return nil
}
