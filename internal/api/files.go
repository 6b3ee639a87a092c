package api

import (
	"net/http"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/files"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow/approval"
	"github.com/draftgate/draftgate/internal/platform/auth"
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
			in, err := query[files.Request](r, "id")
			if err != nil {
				return nil, err
			}
			return nil, sendFile(a, r, r.principal, in)
		}},
		{pattern: "GET " + strings.TrimPrefix(web.FileLinkPath, prefix) + "{token}", guard: anyone, handle: func(r *request) (any, error) {
			p, subject, err := a.Access.FollowLink(r.Request, web.FileLinkPurpose, r.PathValue("token"))
			if err != nil {
				return nil, err
			}
			id, approvalID, _ := strings.Cut(subject, "/")
			in := files.Request{ID: id, Thumbnail: r.URL.Query().Has("thumbnail")}
			if approvalID != "" {
				in.Shown = func(data *records.Session) (*records.Dossier, error) { return approval.DossierOf(data, approvalID) }
			}
			return nil, sendFile(a, r, p, in)
		}},
	}
}

func sendFile(a *services.App, r *request, p *auth.Principal, in files.Request) error {
	content, err := a.Files.Fetch(r.Context(), p, in)
	if err == nil {
		web.SendFile(r.w, r.Request, content)
	}
	return err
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
