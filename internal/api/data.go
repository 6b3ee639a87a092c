package api

import "github.com/draftgate/draftgate/internal/app"

func dataRoutes(a *app.App) []route {
	return nil
}
