package app

import (
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/ui/page"
)

// clash returns the problem for an input whose field both the person and someone else changed. now is the fingerprint
// of the stored value. clash puts it in the form, so that saving again overwrites that value.
func (v *pageRequest) clash(input, now string, f *metadata.Field, record *records.Record) problem.Problem {
	v.Form.Set(wasPrefix+input, now) // not in PostForm, since the transaction may run again
	return page.Clash(input, v.inWords(f, record))
}

// strays refuses a form with a value in an input that the app no longer offers, as after a release that renames its
// field, or with a file that was not stored. Either would otherwise be dropped silently.
func (v *pageRequest) strays(offered func(input string) bool) problem.List {
	for key := range v.PostForm {
		name, isInput := strings.CutPrefix(key, wasPrefix)
		if !isInput || offered(name) {
			continue
		}
		// The field's type is no longer known, so the input is compared as text. Other types may look changed.
		texts, was := v.PostForm[inputPrefix+name], v.PostForm.Get(key)
		if typed := fingerprint(&metadata.Field{Type: metadata.FieldText}, texts, v.zone); typed != was && (was != "" || strings.Join(texts, "") != "") {
			return problem.List{problem.New(problem.Conflict, "", "this form has changed since you opened it, so nothing was saved; check it as it is now, and send it again")}
		}
	}
	return refusedFiles(v.Request)
}

// inWords is a record's field as a list shows it: with titles and labels.
func (v *pageRequest) inWords(f *metadata.Field, record *records.Record) string {
	own := *v
	own.titles = titles{}
	pieces := own.cellOf(f, record, true)
	_ = own.titles.resolve(&own) // a record without a title is named as one below
	words := make([]string, len(pieces))
	for i, p := range pieces {
		switch words[i] = p.Text; {
		case !p.Time.IsZero():
			words[i] = p.Time.In(v.zone).Format("2 Jan 2006, 15:04")
		case f.Kind() == metadata.KindReference && p.Style == "muted":
			words[i] = "a record that you may not see"
		}
	}
	return strings.Join(words, ", ")
}

// isOutdated reports whether a posted form holds a value that the person left alone and someone else has changed. If
// the form is shown again, it should show the current value.
func (v *pageRequest) isOutdated(f *metadata.Field, now string) bool {
	was := v.PostForm.Get(wasPrefix + v.nameOf(f))
	return isSaving(v.Request) && was != now && was == fingerprint(f, v.PostForm[inputPrefix+v.nameOf(f)], v.zone)
}
