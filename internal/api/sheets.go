package api

import (
	"strings"

	"github.com/draftgate/draftgate/internal/data/exporter"
	"github.com/draftgate/draftgate/internal/services"
	"github.com/draftgate/draftgate/internal/web"
)

func sheetRoutes(a *services.App) []route {
	return []route{
		{pattern: "GET /sheets/{objectName}", guard: caller, handle: func(r *request) (any, error) {
			in, err := query[exporter.Query](r, "objectName")
			if err != nil {
				return nil, err
			}
			sheet, err := a.Exporter.Query(r.Context(), r.principal, in)
			if err != nil {
				return nil, err
			}
			return nil, web.SendSheet(r.w, r.Request, sheet)
		}},
		{pattern: "GET " + strings.TrimPrefix(exporter.LinkPath, prefix) + "{token}", guard: anyone, handle: func(r *request) (any, error) {
			p, subject, err := a.Access.FollowLink(r.Request, exporter.LinkPurpose, r.PathValue("token"))
			if err != nil {
				return nil, err
			}
			sheet, err := a.Exporter.Linked(r.Context(), p, subject)
			if err != nil {
				return nil, err
			}
			return nil, web.SendSheet(r.w, r.Request, sheet)
		}},
	}
}
