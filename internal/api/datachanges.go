package api

import (
	"io"
	"net/http"

	"github.com/draftgate/draftgate/internal/data/datachange"
	"github.com/draftgate/draftgate/internal/data/sheet"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/services"
	"github.com/draftgate/draftgate/internal/web"
)

func dataChangeRoutes(a *services.App) []route {
	const change = " /data-changes/{changeId}"
	changes := a.DataChanges
	return []route{
		{pattern: "POST /data-changes", guard: caller, bulk: true, handle: func(r *request) (any, error) {
			// The body may be large, so it is read only for a caller who may draft.
			if err := r.principal.Require(auth.DataDraft, auth.DataRead); err != nil {
				return nil, err
			}
			return withBody(changes.Draft)(r)
		}},
		{pattern: "GET" + change, guard: caller, handle: withQuery(changes.Get, "changeId")},
		{pattern: "GET" + change + "/refused", guard: caller, handle: func(r *request) (any, error) {
			in, err := query[datachange.RefusedInput](r, "changeId")
			if err != nil {
				return nil, err
			}
			var file web.Download
			return nil, file.Send(r.w, r.Request, func(w io.Writer) error {
				return changes.WriteRefused(r.Context(), r.principal, in, func(name string, format sheet.Format) io.Writer {
					file.Name, file.ContentType = name, format.ContentType()
					return w
				})
			})
		}},
		{pattern: "DELETE" + change, guard: caller, handle: withQuery(changes.Discard, "changeId")},
		{pattern: "POST" + change + "/apply", status: http.StatusAccepted, handle: func(r *request) (any, error) {
			in, err := body[datachange.ApplyInput](r)
			if err != nil {
				return nil, err
			}
			return changes.Apply(r.Context(), r.human, r.PathValue("changeId"), in)
		}},
	}
}
