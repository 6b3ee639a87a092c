package api

import "github.com/draftgate/draftgate/internal/app"

func flowRoutes(a *app.App) []route {
	return nil
}
