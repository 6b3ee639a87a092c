package app

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/ui/page"
)

// form is the data of the template "form".
type form struct {
	Title, Description, Warning string
	Crumbs                      []entry
	// Subjects are the records that the form is about.
	Subjects cell
	Sections []*section
	Lines    []*lineTable
	// Refusal has the problems that belong to no input.
	Refusal     page.Form
	Zone        string
	Submit      string
	Danger      bool
	Inert       bool
	Cancel      string
	Action      string
	ContinueURL string
	// AbandonURL ends the run whose screen the form is.
	AbandonURL string
}

// isSaving reports whether a form is posted to be acted on, rather than only to be refreshed.
func isSaving(r *page.Request) bool { return r.Method == http.MethodPost && !r.Form.Has("refresh") }

// finish prepares a form for display. If refusal is not nil, it adds the refusal's problems.
func (v *pageRequest) finish(f *form, refusal error) {
	f.Zone, f.Action = v.zone.String(), cmp.Or(f.Action, v.URL.RequestURI())
	if refusal == nil {
		return
	}
	f.Refusal.Marked = true
	for _, p := range v.Refused(refusal).Problems {
		if !f.mark(p) {
			f.Refusal.Problems = append(f.Refusal.Problems, p)
		}
	}
}

// mark shows a problem beside its input, even one that a condition hides, and reports whether there is one.
func (f *form) mark(p problem.Problem) bool {
	name := string(p.Path)
	for _, prefix := range []string{"params.", "inputs.", "outputs."} {
		name = strings.TrimPrefix(name, prefix)
	}
	for _, s := range f.Sections {
		for _, in := range s.Inputs {
			if in.Name == name && in.Problem == "" {
				in.Problem, in.Hidden, s.Hidden = p.Plain(), false, false
				return true
			}
		}
	}
	return slices.ContainsFunc(f.Lines, func(t *lineTable) bool { return t.mark(p) })
}

// Adapts reports whether what is typed decides which inputs or choices the form has.
func (f *form) Adapts() bool {
	return len(f.Lines) > 0 || slices.ContainsFunc(f.Sections, func(s *section) bool {
		return s.Conditional || slices.ContainsFunc(s.Inputs, func(in *input) bool { return in.Conditional || in.Narrowed })
	})
}
