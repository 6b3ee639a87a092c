package api

import (
	"net/http"

	"github.com/draftgate/draftgate/internal/flow/comment"
	"github.com/draftgate/draftgate/internal/services"
)

func commentRoutes(a *services.App) []route {
	const comments = " /data/{objectName}/{recordId}/comments"
	recordOf := func(r *request) comment.Ref {
		return comment.Ref{ObjectName: r.PathValue("objectName"), RecordID: r.PathValue("recordId")}
	}
	return []route{
		{pattern: "GET" + comments, guard: caller, handle: withQuery(a.Comments.List, "objectName", "recordId")},
		{pattern: "POST" + comments, status: http.StatusCreated, handle: func(r *request) (any, error) {
			in, err := body[struct {
				Text string `json:"text" jsonschema:"required"`
			}](r)
			if err != nil {
				return nil, err
			}
			return a.Comments.Add(r.Context(), r.human, recordOf(r), in.Text)
		}},
		{pattern: "DELETE" + comments + "/{id}", handle: func(r *request) (any, error) {
			return okAnswer, a.Comments.Delete(r.Context(), r.human, recordOf(r), r.PathValue("id"))
		}},
	}
}
