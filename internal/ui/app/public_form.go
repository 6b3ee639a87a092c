package app

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/files"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow/publicform"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/ui/page"
)

// thanksParam marks the address that follows a submission.
const thanksParam = "thanks"

func senderOf(r *page.Request) publicform.Sender {
	return publicform.Sender{Link: metadata.PublicFormPath + r.PathValue("name"), RemoteAddr: r.RemoteAddr}
}

func (p *Pages) receivePublicFile(r *page.Request, input string, upload files.Upload) (*files.File, error) {
	return p.app.PublicForms.Receive(r.Context(), senderOf(r), strings.TrimPrefix(input, inputPrefix), upload)
}

// publicFormPage serves a form to anyone. Even someone who is signed in is a guest here.
func (p *Pages) publicFormPage(r *page.Request) error {
	from := senderOf(r)
	var refusal error
	if isSaving(r) {
		next := from.Link + "?" + thanksParam
		refusal = p.app.PublicForms.Submit(r.Context(), from, func(public *publicform.Form, guest *records.Session) (map[string]any, problem.List, error) {
			if after := public.SubmitBehavior; after != nil && after.Kind == "redirect" {
				next = after.URL
			}
			e, err := publicEditor(newPageRequest(r, guest), public)
			if err != nil {
				return nil, nil, err
			}
			values, problems := e.changes()
			return values, problems, nil
		})
		if refusal == nil {
			return r.Redirect(next, "")
		}
		if problem.CodeOf(refusal) == problem.RateLimited {
			r.W.Header().Set("Retry-After", strconv.Itoa(int(publicform.RetryAfter.Seconds())))
		}
	}
	shown := page.Page{Template: "public_form"}
	err := p.app.PublicForms.Open(r.Context(), from.Link, func(public *publicform.Form, guest *records.Session) error {
		f, err := publicForm(newPageRequest(r, guest), public, refusal)
		if err != nil {
			return err
		}
		if r.URL.Query().Has(thanksParam) && refusal == nil {
			shown.Template, f = "thanks", thanksFor(public)
		}
		shown.Title, shown.Data = f.Title, frame{Body: f}
		return nil
	})
	if err != nil {
		return err
	}
	return templates.Render(r, shown)
}

// publicEditor returns an editor that has only the fields which the form asks for.
func publicEditor(v *pageRequest, public *publicform.Form) (*editor, error) {
	asked := public.Asked()
	if v.Method == http.MethodPost {
		v.URL.RawQuery = ""
		for _, name := range asked { // a sender cannot leave an input out, and so avoid what the form requires of it
			v.PostForm.Set(wasPrefix+name, v.PostForm.Get(wasPrefix+name))
		}
	}
	e, err := v.editor(formRequest{object: public.Object.Name, form: public.Key})
	if err != nil {
		return nil, err
	}
	clear(e.unseen)
	maps.DeleteFunc(e.placed, func(name string, _ bool) bool { return !slices.Contains(asked, name) })
	for _, s := range e.sections {
		s.fields = slices.DeleteFunc(s.fields, func(f placedField) bool { return !e.placed[f.Name] })
	}
	return e, nil
}

func publicForm(v *pageRequest, public *publicform.Form, refusal error) (*form, error) {
	e, err := publicEditor(v, public)
	if err != nil {
		return nil, err
	}
	f := &form{Title: public.Title.Or(public.Label.Or(e.object.Label)), Description: string(public.Description), Submit: "Send", Action: public.Sharing.PublicLink}
	if f.Sections, err = e.inputs(); err != nil {
		return nil, err
	}
	for _, s := range f.Sections {
		s.Columns = 1
		for _, in := range s.Inputs {
			in.Files.NoLinks, in.Files.MaxSize = true, min(in.Files.MaxSize, publicform.MaxFileSize)
		}
	}
	v.finish(f, refusal)
	return f, nil
}

func thanksFor(public *publicform.Form) *form {
	after := cmp.Or(public.SubmitBehavior, &metadata.SubmitBehavior{})
	f := &form{Title: after.Title.Or("Thank you"), Description: after.Message.Or("What you entered has been sent.")}
	if after.Kind == "continue" || after.Kind == "next-record" {
		f.ContinueURL = public.Sharing.PublicLink
	}
	return f
}
