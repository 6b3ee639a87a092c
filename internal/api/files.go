package api

import (
	"net/http"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/files"
	"github.com/draftgate/draftgate/internal/services"
	"github.com/draftgate/draftgate/internal/web"
)

func fileRoutes(a *services.App) []route {
	return []route{
		{pattern: "POST /files", guard: caller, status: http.StatusCreated, handle: func(r *request) (any, error) {
			upload, err := r.upload()
			if err != nil {
				return nil, err
			}
			return a.Files.Store(r.Context(), r.principal, upload)
		}},
		{pattern: "GET /files/{id}", guard: caller, handle: func(r *request) (any, error) {
			content, err := a.Files.Open(r.Context(), r.principal, r.PathValue("id"))
			if err == nil {
				web.SendFile(r.w, r.Request, content)
			}
			return nil, err
		}},
	}
}

// deliveryRoute takes the file of an upload address. It lies outside the prefix, beside the page that has the same address.
func deliveryRoute(a *services.App) route {
	return route{pattern: "PUT " + files.UploadPath + "{token}", guard: anyone, handle: func(r *request) (any, error) {
		p, subject, err := a.Access.FollowLink(r.Request, files.UploadPurpose, r.PathValue("token"))
		if err != nil {
			return nil, err
		}
		upload, err := r.upload()
		if err != nil {
			return nil, err
		}
		return a.Files.Deliver(r.Context(), p, subject, upload)
	}}
}

// upload takes the body as a file. It refuses a form, whose wrapping would be stored as part of the file.
func (r *request) upload() (files.Upload, error) {
	if strings.HasPrefix(r.Header.Get("Content-Type"), "multipart/form-data") {
		return files.Upload{}, problem.Refuse(problem.Invalid, "", "the body is a form; send the file's bytes alone, as curl --data-binary @quote.pdf does")
	}
	return files.Upload{Name: r.URL.Query().Get("name"), Body: web.Patient(r.w, r.Body), Size: r.ContentLength}, nil
}
