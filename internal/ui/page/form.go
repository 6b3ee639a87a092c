package page

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

// Form is what a form shows: values, and the problems for which they were refused.
// The template "problems" lists the latter, and "problem" shows one under its input.
type Form struct {
	url.Values
	Problems problem.List
	// Marked is set if further problems are shown under their inputs.
	Marked bool
	// located is set if a problem's path is a place in JSON that the person typed.
	located bool
}

// Refused returns the posted form with what is wrong with it, so that it can be
// shown again with nothing lost, and sets the page's status.
func (r *Request) Refused(err error) Form {
	refusal := problem.Public(r.Context(), err)
	if auth.NeedsTouch(err) {
		r.needsTouch = err
	}
	r.Status = refusal.Code.HTTPStatus()
	return Form{Values: r.Form, Problems: refusal.Problems}
}

// Invalid reports whether an input has a problem, for aria-invalid.
func (f Form) Invalid(name string) bool { return f.Problem(name) != "" }

// Problem returns the problems whose path is an input's name, or "".
func (f Form) Problem(name string) string {
	var messages []string
	for _, p := range f.Problems {
		if isAbout(p, name) {
			messages = append(messages, sentence(p.Plain()))
		}
	}
	return strings.Join(messages, ". ")
}

func isAbout(p problem.Problem, input string) bool {
	return p.Type == "" && (string(p.Path) == input || strings.HasPrefix(string(p.Path), input+"."))
}

// Besides returns the form without the problems of some inputs, which show their own.
func (f Form) Besides(inputs ...string) Form {
	all := len(f.Problems)
	f.Problems = slices.DeleteFunc(slices.Clone(f.Problems), func(p problem.Problem) bool {
		return slices.ContainsFunc(inputs, func(input string) bool { return isAbout(p, input) })
	})
	f.Marked = f.Marked || len(f.Problems) < all
	return f
}

// Located returns the form with each problem's path before its message, for a form that takes JSON.
func (f Form) Located() Form {
	f.located = true
	return f
}

// Messages returns the problems in words for a person. A problem about a metadata item keeps its path.
func (f Form) Messages() []string {
	plain := make(problem.List, len(f.Problems))
	for i, p := range f.Problems {
		if p.Message = p.Plain(); p.Type == "" && !f.located {
			p.Path, p.Message = "", p.Labelled()
		}
		plain[i] = p
	}
	return plain.Strings()
}

// Chosen reports whether a value is among those of a select or of checkboxes.
func (f Form) Chosen(name string, value any) bool {
	return slices.Contains(f.Values[name], fmt.Sprint(value))
}

// Ticked returns the values of the ticked checkboxes. It never returns nil, because services read nil as "not given".
func (r *Request) Ticked(name string) []string { return append([]string{}, r.PostForm[name]...) }
