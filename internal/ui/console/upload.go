package console

import (
	"net/http"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/files"
	"github.com/draftgate/draftgate/internal/ui/page"
)

// uploadView is the page of an upload address, at which a person hands a file to their agent.
type uploadView struct {
	page.Form
	Action string
	Input  page.FileInput
	// Client and User say who asked for the file, and Name what they called it.
	Client, User, Name string
	Arrived            *files.File
}

func (c *Console) uploadPage(r *page.Request) error {
	p, subject, err := c.app.Access.FollowLink(r.Request, files.UploadPurpose, r.PathValue("token"))
	if err != nil {
		return err
	}
	view := uploadView{Action: r.URL.Path, Input: r.FileInput("file"), Client: p.Client, User: p.User.DisplayName()}
	view.Input.Required = true
	if view.Name, view.Arrived, err = c.app.Files.Awaited(r.Context(), p, subject); err != nil {
		return err
	}
	if r.Method == http.MethodPost {
		switch err := r.RefusedFiles(); {
		case err != nil:
			view.Form = r.Refused(err)
		case view.Arrived == nil:
			view.Form = r.Refused(problem.Refuse(problem.Invalid, "file", "choose a file"))
		default:
			return r.Redirect(r.URL.Path, "")
		}
	}
	return pages.Render(r, page.Page{Template: "upload", Title: "Upload a file", Data: view})
}

func (c *Console) receiveUpload(r *page.Request, _ string, upload files.Upload) (*files.File, error) {
	p, subject, err := c.app.Access.FollowLink(r.Request, files.UploadPurpose, r.PathValue("token"))
	if err != nil {
		return nil, err
	}
	return c.app.Files.Deliver(r.Context(), p, subject, upload)
}
