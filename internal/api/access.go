package api

import "github.com/draftgate/draftgate/internal/app"

func accessRoutes(a *app.App) []route {
	return nil
}
