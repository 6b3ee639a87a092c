package api

import "github.com/draftgate/draftgate/internal/app"

func authoringRoutes(a *app.App) []route {
	return nil
}
