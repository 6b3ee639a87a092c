package published

import (
	"strings"

	"github.com/draftgate/draftgate/internal/console/page"
	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/problem"
	"github.com/draftgate/draftgate/internal/records"
)

// clash says what someone else has made of a field that the person changed too, through
// the input of that name. The form that is shown next edits that version, whose fingerprint is now.
func (v *visit) clash(input, now string, f *metadata.Field, record *records.Record) problem.Problem {
	v.Form.Set(wasPrefix+input, now) // not in PostForm, since the transaction may run again
	return page.Clash(input, v.inWords(f, record))
}

// inWords is a record's field as a list shows it: with titles and labels.
func (v *visit) inWords(f *metadata.Field, record *records.Record) string {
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

// isOutdated reports whether a refused form holds a value that the person left alone
// and someone else has changed. It is then shown as it is now.
func (v *visit) isOutdated(f *metadata.Field, now string) bool {
	was := v.PostForm.Get(wasPrefix + f.Name)
	return isSaving(v.Request) && was != now && was == fingerprint(f, v.PostForm[inputPrefix+f.Name], v.zone)
}
