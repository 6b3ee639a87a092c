package app

import (
	"cmp"
	"net/url"
	"slices"
	"time"

	"github.com/draftgate/draftgate/internal/data/datachange"
	"github.com/draftgate/draftgate/internal/data/history"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/plain"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/ui/page"
)

// activityPath shows the writes that its parameters select, which are the keys of a datachange.Of. Posting to it
// drafts their undo.
const activityPath = appRoot + "/activity"

// undoneIn reads what a request is about. A form's values go before those of the address.
func undoneIn(form url.Values) datachange.Of {
	return datachange.Of{
		Writer: form.Get("writer"), Flow: form["flow"], ChangeID: form.Get("changeId"), ObjectName: form.Get("objectName"), RecordID: form.Get("recordId"),
		Since: cmp.Or(form.Get("from"), form.Get("since")), Until: form.Get("until"),
	}
}

// restoreButton drafts the undo of a record's deletion. The writes that a deletion causes follow it at once.
func restoreButton(o *object, id string, deleted time.Time, class string) button {
	return button{Label: "Restore", Class: "restore " + class, Posts: true, URL: address(activityPath, "objectName", o.Name, "recordId", id,
		"since", deleted.Format(time.RFC3339Nano), "until", deleted.Add(time.Minute).Format(time.RFC3339Nano))}
}

// activity is the data of the template "activity".
type activity struct {
	Title, Submit, URL string
	Form               page.Form
	// Since is in the input, unless the address has fixed the period, which then begins at Start.
	Since, Zone string
	Start       time.Time
	Writes      []activityRow
	Older       string
}

type activityRow struct {
	happening
	Record cell
	// From is the time of the write, as the start of an undo.
	From string
}

func (p *Pages) activityPage(r *page.Request) error {
	body := &activity{URL: r.URL.RequestURI()}
	if isSaving(r) {
		drafted, err := p.draftUndo(r)
		if err == nil {
			return r.Redirect(datachange.Path+"/"+drafted.ID, "")
		}
		body.Form = r.Refused(err)
	}
	of := undoneIn(r.URL.Query())
	agent, err := p.credential(r, of.Writer)
	if err != nil {
		return err
	}
	return p.show(r, func(v *pageRequest) (content, error) {
		found, err := p.app.DataChanges.ActivityIn(v.data, of, v.Form.Get("cursor"))
		if err != nil {
			return content{}, err
		}
		subject := &datachange.Subject{Of: of, Client: found.Client}
		if agent != nil {
			subject.Client = agent.Name
		}
		b := historyBuilder{v}
		body.Title, body.Zone = page.Capital(b.undone(subject)), v.zone.String()
		body.Since = cmp.Or(v.PostForm.Get("since"), v.data.ViewerNow().Add(-time.Hour).Format("2006-01-02T15:04"))
		body.Start, _ = metadata.ParseInstant(of.Since)
		if body.Submit = "Undo what was done since…"; subject.Client != "" {
			body.Submit = "Undo what this agent did since…"
		}
		for _, w := range found.Writes {
			o := v.object(w.Record.Object())
			row := activityRow{b.withChanges(o, w.Event, true), cell{{Text: b.nameOf(o, w.Record), URL: historyURL(o, w.Record.ID())}}, w.Event.Time.Format(time.RFC3339Nano)}
			if of.Writer != "" { // the heading says who
				row.User, row.Agent = nil, ""
			}
			body.Writes = append(body.Writes, row)
		}
		if found.NextCursor != "" {
			body.Older = v.here("cursor", found.NextCursor)
		}
		return content{template: "activity", title: body.Title, body: body, section: datachange.Path}, b.nameDeleted()
	})
}

func (p *Pages) draftUndo(r *page.Request) (*datachange.Change, error) {
	in := datachange.DraftInput{Op: datachange.Undo, Of: new(undoneIn(r.Form)), FromPage: true}
	err := p.read(r, false, func(v *pageRequest) error {
		in.Viewer = v.zone
		return nil
	})
	if err != nil {
		return nil, err
	}
	return p.app.DataChanges.Draft(r.Context(), r.Principal, in)
}

// credential returns the key or the grant with an id, or nil if it is gone or not for the person to see.
func (p *Pages) credential(r *page.Request, id string) (*auth.Credential, error) {
	keys, err := p.app.Access.Keys(r.Context(), r.Human)
	if err != nil {
		return nil, err
	}
	grants, err := p.app.Access.Grants(r.Context(), r.Human)
	for _, c := range slices.Concat(keys, grants) {
		if c.ID == id {
			return c, nil
		}
	}
	return nil, err
}

// undone says whose writes something is about, in words that can follow "Undo".
func (v historyBuilder) undone(s *datachange.Subject) string {
	switch o := v.object(s.ObjectName); {
	case s.ChangeID != "":
		return "what a data change did"
	case s.Client != "":
		return "what the agent " + quoted(s.Client) + " did"
	case len(s.Flow) > 0:
		labels := make([]string, len(s.Flow))
		for i, name := range s.Flow {
			labels[i] = quoted(plain.Item(v.data.Catalog, metadata.TypeFlow, name))
		}
		return "what " + joinWithAnd(labels) + " wrote"
	case s.Writer == v.Principal.User.ID:
		return "what you did"
	case o == nil:
		return "what a person or an agent did"
	case s.RecordID != "":
		if record, err := history.GetRecord(v.data, o.Name, s.RecordID); err == nil { // without it the object's name will do
			return "changes to " + quoted(v.nameOf(o, record))
		}
		fallthrough
	default:
		return "changes to " + o.Plural
	}
}
