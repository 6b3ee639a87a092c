package app

import (
	"cmp"
	"strings"
	"time"

	"github.com/draftgate/draftgate/internal/data/history"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/plain"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/ui/page"
)

// recentEvents is how much of its timeline a record's own page shows.
const recentEvents = 10

// historyBuilder builds a record's timeline and an object's trash.
type historyBuilder struct{ *pageRequest }

// timeline is the data of the template "timeline".
type timeline struct {
	Events []happening
	// Older is the address of the next page. Partial is set if the record is older than its history.
	Older   string
	Partial bool
	// Comment is set where the viewer can add one.
	Comment *commentForm
}

// happening is one write in people's words, or else a note.
type happening struct {
	Note *shownNote
	What string
	Time time.Time
	User cell
	// Agent is the name of the key or the connected app, and Flow the label of the flow that wrote.
	Agent, Flow string
	// AgentURL is the agent's activity page, for those who may see it.
	AgentURL string
	// Form is the link of the public form that a guest sent.
	Form string
	// ChangeID names the data change that the write was part of.
	ChangeID string
	Op       records.Op
	Changes  []fieldChange
}

type fieldChange struct {
	Label         string
	Before, After cell
}

var eventWords = map[string]string{
	string(records.Create): "Created", string(records.Update): "Changed", string(records.Delete): "Deleted",
	history.ByCascade: "Deleted along with another record", history.ByUnlink: "Unlinked from a record that was deleted",
	history.BySummary: "Recalculated after a change", history.BySeed: "Added in a release", history.ByRestore: "Restored",
	history.ByUndo: "Changed back",
}

func historyURL(o *object, id string) string { return o.recordURL(id) + "/history" }

// TrashURL is the address of the object's deleted records, or empty in a preview.
func (o *object) TrashURL() string {
	if !strings.HasPrefix(o.URL, appRoot) {
		return ""
	}
	return appRoot + "/trash/" + o.Name
}

// inWords says who did something, and when.
func (v historyBuilder) inWords(e *history.Event) happening {
	shown := happening{What: eventWords[string(e.Op)], Time: e.Time, Op: e.Op, User: v.reference(metadata.SysUserName, e.UserID), ChangeID: e.ChangeID}
	if e.Reason != "" {
		shown.What = eventWords[e.Reason]
	}
	if e.Reason == history.ByUndo && e.Op == records.Delete {
		shown.What = "Removed again"
	}
	switch e.PrincipalKind {
	case auth.KindAgent:
		if shown.Agent = e.Client; e.UserID == v.Principal.User.ID || v.Principal.IsAdmin() {
			shown.AgentURL = address(activityPath, "writer", e.Writer)
		}
	case auth.KindGuest:
		shown.Form = e.Client
	}
	if e.Flow != "" {
		shown.Flow = plain.Item(v.data.Catalog, metadata.TypeFlow, e.Flow)
	}
	return shown
}

// withChanges is inWords, with the values before and after.
func (v historyBuilder) withChanges(o *object, e *history.Event, brief bool) happening {
	shown := v.inWords(e)
	for _, c := range e.Fields {
		// A new record's values mostly repeat its page, and its owner is mostly its creator.
		isRepeated := e.Op == records.Create && (brief || c.Field.Name == metadata.OwnerID && c.After == e.UserID)
		if !c.Field.Hidden && !isRepeated {
			shown.Changes = append(shown.Changes, fieldChange{labelOf(c.Field), v.valueCell(o.Name, c.Field, c.Before, brief), v.valueCell(o.Name, c.Field, c.After, brief)})
		}
	}
	return shown
}

func (v historyBuilder) timeline(o *object, t *history.Activity, brief bool) (*timeline, error) {
	shown := &timeline{Partial: t.Partial}
	if t.NextCursor != "" {
		shown.Older = address(historyURL(o, t.Record.ID()), "cursor", t.NextCursor)
	}
	people := map[string][]*piece{}
	for _, item := range t.Items {
		e := item.Event
		if e == nil {
			shown.Events = append(shown.Events, happening{Note: v.note(o, t.Record.ID(), item.Note, people)})
			continue
		}
		if one := v.withChanges(o, e, brief); len(one.Changes) > 0 || e.Op != records.Update {
			shown.Events = append(shown.Events, one)
		}
	}
	if !t.Deleted {
		shown.Comment = v.commentForm(o, t.Record.ID())
	}
	return shown, cmp.Or(v.nameUsers(people), v.nameDeleted())
}

// nameDeleted gives their titles to the records in the trash to which the page has referred so far.
func (v historyBuilder) nameDeleted() error {
	for name, waiting := range v.titles {
		o := v.object(name)
		if !o.offers("get") {
			continue
		}
		for id, pieces := range waiting {
			if deletion, err := history.Deleted(v.data.Tx, o.ID, id); err != nil {
				return err
			} else if deletion == nil {
				continue
			}
			record, err := history.GetRecord(v.data, name, id)
			if isRefusal(err) {
				continue
			} else if err != nil {
				return err
			}
			for _, p := range pieces {
				p.Text, p.URL = v.nameOf(o, record)+" (deleted)", historyURL(o, id)
			}
		}
	}
	return nil
}

// nameOf is a record's title, or its object's label if it has none.
func (v historyBuilder) nameOf(o *object, record *records.Record) string {
	if title := knownTitle(o.Def, record); title != "" {
		return title
	}
	return o.Label
}

// recent returns the start of a record's timeline, or nil in a preview.
func (v historyBuilder) recent(o *object, id string) (*timeline, error) {
	if v.inert {
		return nil, nil
	}
	t, err := history.ActivityIn(v.data, history.Input{ObjectRef: records.ObjectRef{ObjectName: o.Name, Large: true}, RecordID: id, Limit: recentEvents})
	if err != nil {
		return nil, err
	}
	return v.timeline(o, t, true)
}

// historyPage shows the whole timeline of a record, which may be deleted.
func (v *pageRequest) historyPage() (content, error) {
	o, err := v.need(v.PathValue("object"), "get")
	if err != nil {
		return content{}, err
	}
	b, id := historyBuilder{v}, v.PathValue("id")
	t, err := history.ActivityIn(v.data, history.Input{ObjectRef: records.ObjectRef{ObjectName: o.Name, Large: true}, RecordID: id, Cursor: v.Form.Get("cursor")})
	if err != nil {
		return content{}, err
	}
	body := struct {
		Object           *object
		Title, RecordURL string
		Deleted          bool
		Buttons          []button
		Timeline         *timeline
	}{Object: o, Title: b.nameOf(o, t.Record), RecordURL: o.recordURL(id), Deleted: t.Deleted}
	if deletion, err := history.Deleted(v.data.Tx, o.ID, id); err != nil {
		return content{}, err
	} else if deletion != nil {
		body.Buttons = append(body.Buttons, restoreButton(o, id, deletion.Time(), "primary"))
	}
	body.Buttons = append(body.Buttons, button{Label: "Undo changes…", URL: address(activityPath, "objectName", o.Name, "recordId", id)})
	if v.Principal.IsAdmin() {
		body.Buttons = append(body.Buttons, button{Label: "Erase", Class: "danger", URL: o.recordURL(id) + "/erase"})
	}
	body.Timeline, err = b.timeline(o, t, false)
	return content{template: "history", title: "History of " + body.Title, body: body, section: o.URL}, err
}

// trashed is one row of the trash.
type trashed struct {
	Title, URL string
	Deletion   happening
	Buttons    []button
}

func (p *Pages) trashPage(r *page.Request) error {
	return p.show(r, func(v *pageRequest) (content, error) {
		o, err := v.need(v.PathValue("object"), "list")
		if err != nil {
			return content{}, err
		}
		trash, err := history.TrashIn(v.data, o.Name, v.Form.Get("cursor"))
		if err != nil {
			return content{}, err
		}
		b := historyBuilder{v}
		body := struct {
			Object   *object
			Rows     []trashed
			KeptDays int
			Older    string
		}{Object: o, KeptDays: int(p.app.History.Retention() / (24 * time.Hour))}
		for _, t := range trash.Records {
			body.Rows = append(body.Rows, trashed{b.nameOf(o, t.Record), historyURL(o, t.Record.ID()), b.inWords(t.Deletion), []button{restoreButton(o, t.Record.ID(), t.Deletion.Time, "small")}})
		}
		if trash.NextCursor != "" {
			body.Older = address(o.TrashURL(), "cursor", trash.NextCursor)
		}
		return content{template: "trash", title: "Deleted " + o.Plural, body: body, section: o.URL}, nil
	})
}

// erasePage asks before it erases a record.
func (p *Pages) erasePage(r *page.Request) error {
	name, id := r.PathValue("object"), r.PathValue("id")
	var refusal error
	if isSaving(r) {
		var outcome *history.Outcome
		outcome, refusal = p.app.History.Erase(r.Context(), r.Human, records.DeleteInput{ObjectRef: records.ObjectRef{ObjectName: name}, RecordID: id})
		if list := appRoot + "/objects/" + name; refusal == nil && outcome.Complete {
			return r.Redirect(list, "Erased the record, with its history and its copies.")
		} else if refusal == nil {
			return r.Redirect(list, "Erased the record. Its copies are still being removed.")
		}
	}
	return p.show(r, func(v *pageRequest) (content, error) {
		o, err := v.need(name, "get")
		if err != nil {
			return content{}, err
		}
		record, err := history.GetRecord(v.data, name, id)
		if err != nil {
			return content{}, err
		}
		f := &form{
			Title: "Erase for good", Submit: "Erase", Danger: true, Cancel: historyURL(o, id),
			Crumbs: []entry{{Label: o.Plural, URL: o.URL}}, Subjects: cell{{Text: historyBuilder{v}.nameOf(o, record)}},
		}
		erased := v.countOf(1, name) + ", together with its details"
		if fallout, err := v.data.Fallout(name, []string{id}); err == nil && len(fallout.Deleted) > 0 {
			erased = v.deletedBy(name, 1, fallout)
		} else if err != nil && !isRefusal(err) {
			return content{}, err
		}
		f.Description = "This destroys " + erased + ". History, files and notifications go too, and flow runs that wait with any of it are cancelled. " +
			"It cannot be undone. Only backups that were made earlier keep a copy."
		v.finish(f, refusal)
		return content{template: "form", title: f.Title, body: f, section: o.URL}, nil
	})
}
