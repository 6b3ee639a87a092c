package page

import (
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/files"
	"github.com/draftgate/draftgate/internal/web"
	"github.com/draftgate/draftgate/internal/web/receipt"
)

const (
	maxFormParts = 10_000
	maxFormFiles = 100
	// maxSkippedBytes bounds what is read of a refused file to reach the inputs after it.
	maxSkippedBytes = 1 << 30
)

// Receiver stores a file that was chosen in an input of a form. It runs before the page's handler, when
// r.PostForm holds only the inputs that came before this one.
type Receiver func(r *Request, input string, upload files.Upload) (*files.File, error)

// readParts reads a form that has files. Each file goes straight to receive, and its id takes its place among the
// form's values. From there on the form is like any other.
func (r *Request) readParts(parts *multipart.Reader, receive Receiver) error {
	r.PostForm = url.Values{}
	room, uploads := int64(maxFormBytes), 0
	for range maxFormParts {
		part, err := parts.NextRawPart()
		if errors.Is(err, io.EOF) {
			if r.ParseForm() != nil { // which adds the address's values to these
				return errFormUnreadable
			}
			return nil
		} else if err != nil {
			return errFormUnreadable
		}
		if part.FileName() != "" {
			if uploads++; uploads > maxFormFiles {
				return problem.Refuse(problem.TooLarge, "", "a form takes at most %d files; go back and choose fewer", maxFormFiles)
			}
			if err := r.readFile(part, receive); err != nil {
				return err
			}
			continue
		}
		text, err := io.ReadAll(io.LimitReader(part, room+1))
		if room -= int64(len(text) + len(part.FormName())); room < 0 {
			break
		} else if err != nil {
			return errFormUnreadable
		}
		if len(text) > 0 || part.Header.Get("Content-Type") == "" { // not a file input in which nothing was chosen
			r.PostForm.Add(part.FormName(), string(text))
		}
	}
	return errFormTooLarge
}

// readFile stores a file. If that is refused, the refusal is kept for the handler and the rest of the form is still read.
func (r *Request) readFile(part *multipart.Part, receive Receiver) error {
	input := part.FormName()
	upload := files.Upload{Name: part.FileName(), Body: web.Patient(r.W, part), Form: r.PostForm.Get(receipt.TokenField)}
	file, err := receive(r, input, upload)
	if err == nil {
		r.PostForm.Add(input, file.ID)
		return nil
	}
	refusal := problem.Public(r.Context(), err)
	for _, p := range refusal.Problems {
		r.refusedFiles.Add(p.Code, problem.Path(input), "%s was not stored: %s", problem.Quote(upload.Name), p.Plain())
	}
	r.PostForm.Add(refusedFilesField, input) // so that this post is no repeat of one that had no file
	if _, err := io.CopyN(io.Discard, part, maxSkippedBytes); !errors.Is(err, io.EOF) {
		return r.refusedFiles.Err()
	}
	return nil
}

// partsOf returns the parts of a form that has files, or nil for any other request.
func (r *Request) partsOf() *multipart.Reader {
	mediaType, params, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if r.Method != http.MethodPost || mediaType != "multipart/form-data" {
		return nil
	}
	return multipart.NewReader(io.MultiReader(r.Body, strings.NewReader("\r\n"), cutOff{}), params["boundary"])
}

// cutOff follows a form's body. A whole form ends at its last boundary, but the multipart reader would also take the
// end of the body for one.
type cutOff struct{}

func (cutOff) Read([]byte) (int, error) { return 0, io.ErrUnexpectedEOF }

// RefusedFiles returns why files of the posted form were not stored, each at the path of its input's name, or nil.
// A handler that reads the ids from the form itself must not act if there is such an error.
func (r *Request) RefusedFiles() error { return r.refusedFiles.Err() }

// Upload returns the file of a signed-in person's input, or nil if they chose none. It may have been chosen before
// the form was refused.
func (r *Request) Upload(input string) (*files.File, error) {
	ids := r.PostForm[input]
	if err := r.RefusedFiles(); err != nil || len(ids) == 0 || ids[len(ids)-1] == "" {
		return nil, err
	}
	file, err := r.site.app.Files.Describe(r.Context(), r.Principal, ids[len(ids)-1])
	if refusal, ok := errors.AsType[*problem.Refusal](err); ok {
		err = refusal.Problems.Under(problem.Path(input)).Err()
	}
	return file, err
}

// FileInput is the dot of the template "upload".
type FileInput struct {
	// Name is also the id of the input, for its label.
	Name string
	// Accept is the value of the attribute, such as ".csv,image/*".
	Accept             string
	Required, Multiple bool
	MaxSize            files.Size
	// NoLinks is set where a link may not take the place of a file.
	NoLinks bool
	// Kept are the files that the input holds already. Each has a tick, which the person can take away.
	Kept []KeptFile
}

// KeptFile is a file that an input holds.
type KeptFile struct {
	// Value is what the form sends for it.
	Value, Name string
	// Size is 0 if it is unknown.
	Size files.Size
}

// EmptyFileInput returns an input that holds no file.
func (r *Request) EmptyFileInput(name string) FileInput {
	return FileInput{Name: name, MaxSize: r.site.app.Files.MaxSize()}
}

// FileLink returns an address at which the signed-in person's browser gets a file, for as long as they may read it.
// approvalID names the approval whose page shows the file, or is "".
func (r *Request) FileLink(id, approvalID string) string {
	return web.FileLinkPath + r.site.app.Access.Link(r.Principal, web.FileLinkPurpose, id+"/"+approvalID)
}

// FileInput returns an input for one file. After a refusal it still holds the file that was chosen.
// It must not be called inside a transaction.
func (r *Request) FileInput(name string) FileInput {
	in := r.EmptyFileInput(name)
	if ids := r.PostForm[name]; len(ids) > 0 && r.Principal != nil {
		if file, err := r.site.app.Files.Describe(r.Context(), r.Principal, ids[len(ids)-1]); err == nil {
			in.Kept = []KeptFile{{Value: file.ID, Name: file.Name, Size: files.Size(file.Size)}}
		}
	}
	return in
}
