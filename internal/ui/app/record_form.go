package app

import (
	"cmp"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/ui/page"
)

// formRequest says which record a form is for. Without an id it is for a new one.
type formRequest struct {
	object, id, form string
	// cell, if set, is the only field that the form has.
	cell string
	// presets are values that the form starts with.
	presets map[string]any
}

// savedRecord is a record that a form has written, with the rules that it broke.
type savedRecord struct {
	id     string
	broken []problem.Term
}

// save writes what a record's form posted.
func (v *pageRequest) save(request formRequest) (outcome savedRecord, err error) {
	e, err := v.editorWithLines(request)
	if err != nil {
		return outcome, err
	}
	changes, problems := e.changes()
	for _, l := range e.lines {
		own, err := l.plan(changes)
		if err != nil {
			return outcome, err
		}
		problems = append(problems, own...)
	}
	var saved *records.Record
	err = v.data.Together(func() (err error) {
		// A stored record is written after its lines, since its new values may lock them.
		if e.stored == nil {
			if saved, err = e.write(changes, &outcome); err != nil {
				return err
			}
			return e.writeLines(saved.ID(), &outcome)
		}
		if err := e.writeLines(request.id, &outcome); err != nil {
			return err
		}
		saved, err = e.write(changes, &outcome)
		return err
	})
	if len(problems) > 0 && (err == nil || isRefusal(err)) {
		return outcome, withProblemsOf(v.Request, err, problems)
	}
	if err != nil {
		return outcome, err
	}
	outcome.id = saved.ID()
	return outcome, nil
}

// write creates or updates the editor's record, and adds the rules that it broke to outcome.
func (e *editor) write(changes map[string]any, outcome *savedRecord) (saved *records.Record, err error) {
	if saved = e.stored; saved == nil {
		saved, err = e.data.Create(e.object.Name, changes)
	} else if len(changes) > 0 {
		saved, err = e.data.Update(e.object.Name, saved.ID(), changes)
	}
	if err != nil {
		return nil, err
	}
	for _, broken := range saved.Warnings() {
		outcome.broken = append(outcome.broken, problem.ForPeople(quoted(broken.Person)))
	}
	return saved, nil
}

// withProblemsOf merges a refused write's problems into the form's own, so that one answer lists them all. Returning
// its error from the transaction also undoes the write.
func withProblemsOf(r *page.Request, refusal error, problems problem.List) error {
	if refusal != nil {
		for _, p := range problem.Public(r.Context(), refusal).Problems {
			if !slices.ContainsFunc(problems, func(own problem.Problem) bool { return own.Path == p.Path }) {
				problems = append(problems, p)
			}
		}
	}
	return problems.Err()
}

// recordForm is the form for a record, with what it was refused for.
func (v *pageRequest) recordForm(request formRequest, refusal error) (*form, *object, error) {
	e, err := v.editorWithLines(request)
	if err != nil {
		return nil, nil, err
	}
	o := e.object
	f := &form{Title: "New " + o.Label, Description: string(e.form.Description), Submit: "Create", Inert: v.inert, Cancel: back(v.Request, o.URL)}
	f.Crumbs = []entry{{Label: o.Plural, URL: o.URL}}
	if e.stored != nil {
		f.Title, f.Submit, f.Cancel = "Edit "+o.Label, "Save", back(v.Request, o.recordURL(request.id))
		f.Crumbs = append(f.Crumbs, entry{Label: titleOf(o.Def, e.stored), URL: o.recordURL(request.id)})
	}
	f.Title = e.form.Title.Or(f.Title)
	for _, l := range e.lines {
		table, err := l.table()
		if err != nil {
			return nil, nil, err
		}
		f.Lines = append(f.Lines, table)
	}
	f.Sections, err = e.inputs()
	v.finish(f, refusal)
	return f, o, err
}

func (p *Pages) recordFormPage(r *page.Request) error {
	request := formRequest{object: r.PathValue("object"), id: r.PathValue("id"), form: r.Form.Get("form"), cell: r.Form.Get(cellParam)}
	var refusal error
	if isSaving(r) {
		var saved savedRecord
		var warnings []problem.Term
		refusal = p.app.Records.Write(r.Context(), r.Principal, func(data *records.Session) (err error) {
			saved, err = newPageRequest(r, data).save(request)
			warnings = append(data.Warnings.All(), saved.broken...)
			return err
		})
		if refusal == nil {
			return p.afterSaving(r, request, saved.id, warnings)
		}
	}
	return p.show(r, func(v *pageRequest) (content, error) {
		f, o, err := v.recordForm(request, refusal)
		if err != nil {
			return content{}, err
		}
		return content{template: "form", title: f.Title, body: f, section: o.URL}, nil
	})
}

// afterSaving redirects after a save: to where the form's submitBehavior says, or else to the previous page, or else to
// the record if the user may see it.
func (p *Pages) afterSaving(r *page.Request, request formRequest, id string, warnings []problem.Term) error {
	next, notice := appRoot+"/", "Saved."
	err := p.read(r, false, func(v *pageRequest) error {
		o := v.object(request.object)
		if _, err := v.data.Get(request.object, id); err == nil && o.offers("get") {
			next = o.recordURL(id)
		} else if o.offers("list") {
			next = o.URL
		} else if o != nil {
			next = appRoot + "/create/" + o.Name
		}
		if next = back(r, next); o == nil || request.cell != "" || o.form(request.form).SubmitBehavior == nil {
			return nil
		}
		switch after := o.form(request.form).SubmitBehavior; after.Kind {
		case "thank-you":
			if thanks := strings.TrimSpace(string(after.Title + " " + after.Message)); thanks != "" {
				notice += " " + quoted(thanks)
			}
		case "continue":
			next = r.URL.RequestURI()
		case "next-record":
			next = o.URL
		case "redirect":
			next = cmp.Or(v.appLink(v.expand(after.URL, id, nil)), next)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return p.goOn(r, next, notice, warnings...)
}

// goOn redirects to next if it is within the console. It offers any other address as a link, because the
// Content-Security-Policy forbids a post to redirect to another site.
func (p *Pages) goOn(r *page.Request, next, notice string, warnings ...problem.Term) error {
	if strings.HasPrefix(next, "/console/") {
		return report(r, next, notice, warnings)
	}
	return p.show(r, func(*pageRequest) (content, error) {
		return content{template: "form", title: "Continue", body: &form{Title: "Continue", Description: withWarnings(notice, warnings), ContinueURL: next, Cancel: back(r, appRoot+"/")}}, nil
	})
}
