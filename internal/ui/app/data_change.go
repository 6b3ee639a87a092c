package app

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/analytics"
	"github.com/draftgate/draftgate/internal/data/datachange"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/plain"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/ui/page"
)

// changeBuilder builds the pages of data changes.
type changeBuilder struct{ *pageRequest }

const (
	stepsPerPage = 50
	// wholeValueBytes is the longest value that the table of a change shows whole.
	wholeValueBytes = 10_000
)

// changeHead is what a list and a change's own page both say of it.
type changeHead struct {
	datachange.Brief
	Title, URL  string
	State, Tone string
	Drafter     happening
	Figures     []changeFigure
	// Since is the start of the period of an undo, if it has one.
	Since time.Time
}

type changeFigure struct{ Label, Count, Tone string }

// changeView is the page of one change.
type changeView struct {
	changeHead
	Change  *datachange.Change
	Applier cell
	// Open is set while it awaits a person, and Busy while it is being worked out or applied.
	Open, Busy bool
	// Revoked is set if the key or the app that drafted it no longer has access.
	Revoked  bool
	Progress string
	// Reach says what else a deletion does.
	Reach        []string
	Flows        []flowEffect
	UntriedFlows []string
	// Sent is what an undo cannot take back.
	Sent []flowEffect
	// Undo is offered once records have been changed.
	Undo          []button
	MaySkipFlows  bool
	Tabs          []entry
	Tables        []*stepTable
	Pager         *pager
	Form          page.Form
	Submit        string
	OffersToApply bool
	// RefusedURL gives the rows of an imported file that were not taken. Only their uploader may read them.
	RefusedURL string
}

type flowEffect struct {
	datachange.Effect
	Label string
	// Before is set for a flow that runs before a save, which cannot be switched off.
	Before bool
}

// stepTable is the steps on one object.
type stepTable struct {
	Label             string
	Columns           []*metadata.Field
	Rows              []stepRow
	HasRows, HasNotes bool

	object *object
	steps  []datachange.ShownStep
}

type stepRow struct {
	What, Tone string
	Row        int
	Record     cell
	Cells      []stepCell
	Notes      []string
}

// stepCell has neither flag for a field that the step leaves alone.
type stepCell struct {
	Before, After cell
	Goes, Comes   bool
}

var (
	statusWords = map[datachange.Status][2]string{
		datachange.Drafting: {"Being worked out", "info"}, datachange.Drafted: {"Awaits review", "warn"}, datachange.Running: {"Being applied", "info"},
		datachange.Applied: {"Applied", "good"}, datachange.Failed: {"Stopped", "bad"}, datachange.Discarded: {"Discarded", "neutral"},
	}
	stepWords = map[records.Op][2]string{records.Create: {"Create", "good"}, records.Update: {"Change", "warn"}, records.Delete: {"Delete", "bad"}, "": {"Erased", "neutral"}}
	listNames = [...]string{datachange.Writes: "changes", datachange.Refused: "refused", datachange.Skipped: "skipped"}
)

func grouped(count int) string { return analytics.Column{}.Text(value.Int(count)) }

func (v changeBuilder) head(b datachange.Brief) changeHead {
	h := changeHead{Brief: b, URL: datachange.Path + "/" + b.ID, State: statusWords[b.Status][0], Tone: statusWords[b.Status][1]}
	h.Title = cmp.Or(map[datachange.Op]string{datachange.Update: "Change"}[b.Op], words(string(b.Op)))
	if b.Of != nil {
		h.Title += " " + historyBuilder(v).undone(b.Of)
		h.Since, _ = metadata.ParseInstant(b.Of.Since)
	} else if o := v.object(b.ObjectName); o != nil {
		h.Title += " " + o.Plural
	}
	if h.Drafter.User = v.reference(metadata.SysUserName, b.By.UserID); b.By.Kind == auth.KindAgent {
		h.Drafter.Agent = b.By.Client
	}
	c, labels := b.Counts, [3]string{"to create", "to change", "to delete"}
	if b.Status == datachange.Applied {
		labels = [3]string{"created", "changed", "deleted"}
	} else if b.Status == datachange.Drafted && c.Writes() == 0 {
		h.State, h.Tone = "Nothing to apply", "neutral"
	}
	if b.Op == datachange.Undo {
		labels[0] = map[bool]string{false: "to restore", true: "restored"}[b.Status == datachange.Applied]
	}
	for _, figure := range []struct {
		label, tone string
		count       int
	}{
		{labels[0], "good", c.Create}, {labels[1], "warn", c.Update}, {labels[2], "bad", c.Delete},
		{"unchanged", "neutral", c.Unchanged}, {"refused", "bad", c.Refused}, {"skipped", "neutral", c.Skipped},
	} {
		if figure.count > 0 {
			h.Figures = append(h.Figures, changeFigure{figure.label, grouped(figure.count), figure.tone})
		}
	}
	return h
}

func (p *Pages) dataChangesPage(r *page.Request) error {
	listing, err := p.app.DataChanges.List(r.Context(), r.Human, r.Form.Get("before"))
	if err != nil {
		return err
	}
	return p.show(r, func(v *pageRequest) (content, error) {
		var body struct {
			Changes []changeHead
			Older   string
		}
		for _, b := range slices.Concat(listing.Waiting, listing.Others) {
			body.Changes = append(body.Changes, changeBuilder{v}.head(b))
		}
		if listing.Next != "" {
			body.Older = v.here("before", listing.Next)
		}
		return content{template: "data_changes", title: "Data changes", body: body}, nil
	})
}

// dataChangePage shows a change, and applies it.
func (p *Pages) dataChangePage(r *page.Request) error {
	changes, id := p.app.DataChanges, r.PathValue("id")
	var form page.Form
	if r.Method == http.MethodPost {
		_, err := changes.Apply(r.Context(), r.Human, id, datachange.ApplyInput{
			Revision: r.PostForm.Get("revision"), SkipRefused: r.PostForm.Has("skipRefused"), SkipAfterTriggers: r.PostForm.Has("skipAfterTriggers"),
		})
		if err == nil {
			return r.Redirect(datachange.Path+"/"+id, "")
		}
		form = r.Refused(err)
	}
	c, err := changes.Get(r.Context(), r.Principal, datachange.GetInput{ChangeID: id})
	if err != nil {
		return err
	}
	view := &changeView{Change: c, Form: form, Open: c.Status == datachange.Drafted, Busy: c.Status == datachange.Drafting || c.Status == datachange.Running}
	if view.Open && c.By.Kind == auth.KindAgent {
		drafter, err := p.credential(r, c.By.Writer)
		if err != nil {
			return err
		}
		view.Revoked = drafter == nil
	}
	list, offset := chosenSteps(r, c)
	var steps []datachange.ShownStep
	if view.Busy {
		r.W.Header().Set("Refresh", "1; url="+datachange.Path+"/"+c.ID)
	} else if steps, err = changes.Steps(r.Context(), r.Principal, id, list, offset, stepsPerPage); err != nil {
		return err
	}
	return p.show(r, func(v *pageRequest) (content, error) {
		b := changeBuilder{v}
		b.describe(view)
		if len(steps) > 0 {
			view.Tables = b.tables(c.Op, steps)
			b.navigate(view, list, offset, len(steps))
		}
		return content{template: "data_change", title: view.Title, body: view, section: datachange.Path}, nil
	})
}

func (p *Pages) discardDataChange(r *page.Request) error {
	c, err := p.app.DataChanges.Discard(r.Context(), r.Principal, datachange.GetInput{ChangeID: r.PathValue("id")})
	if err != nil {
		return err
	}
	if c.Status == datachange.Discarded {
		return r.Redirect(datachange.Path, "Discarded the change.")
	}
	return r.Redirect(datachange.Path+"/"+c.ID, "")
}

// chosenSteps returns the list and the page that the address asks for, or else the first that has steps.
func chosenSteps(r *page.Request, c *datachange.Change) (list datachange.List, offset int) {
	at := slices.Index(listNames[:], r.Form.Get("show"))
	if at < 0 || c.Lengths[at] == 0 {
		at = max(0, slices.IndexFunc(c.Lengths[:], func(length int) bool { return length > 0 }))
	}
	number, _ := strconv.Atoi(r.Form.Get("page")) // anything else is the first page
	last := max(c.Lengths[at]-1, 0)/stepsPerPage + 1
	return datachange.List(at), (min(max(number, 1), last) - 1) * stepsPerPage
}

func (v changeBuilder) describe(view *changeView) {
	c := view.Change
	view.changeHead, view.Applier = v.head(c.Brief), v.reference(metadata.SysUserName, c.AppliedBy)
	view.Progress = grouped(c.Done) + " of " + grouped(c.Total)
	if c.FileName != "" && !view.Busy && c.Lengths[datachange.Refused]+c.Lengths[datachange.Skipped] > 0 && c.By.UserID == v.Principal.User.ID {
		view.RefusedURL = "/api/v1/data-changes/" + c.ID + "/refused"
	}
	view.OffersToApply = view.Open && c.Counts.Writes() > 0 && c.Failure.Person == ""
	view.Submit = "Apply to " + grouped(c.Counts.Writes()) + " records"
	if c.Counts.Writes() == 1 {
		view.Submit = "Apply to 1 record"
	}
	view.Reach = v.reach(c.AlsoDeleted, c.Unlinked)
	isBefore := func(name string) bool {
		flow := v.data.Catalog.Flow(name)
		return flow != nil && flow.Trigger.Before
	}
	skippable := len(c.UntriedFlows) > 0
	for _, effect := range c.Flows {
		if !c.SkipAfterTriggers || isBefore(effect.Flow) {
			view.Flows = append(view.Flows, flowEffect{effect, plain.Item(v.data.Catalog, metadata.TypeFlow, effect.Flow), isBefore(effect.Flow)})
		}
		skippable = skippable || !isBefore(effect.Flow)
	}
	for _, name := range c.UntriedFlows {
		view.UntriedFlows = append(view.UntriedFlows, plain.Item(v.data.Catalog, metadata.TypeFlow, name))
	}
	for _, effect := range c.Sent {
		view.Sent = append(view.Sent, flowEffect{Effect: effect, Label: plain.Item(v.data.Catalog, metadata.TypeFlow, effect.Flow)})
	}
	if c.Done > 0 && !view.Busy {
		view.Undo = []button{{Label: "Undo…", Class: "undo", Icon: "history", Posts: true, URL: address(activityPath, "changeId", c.ID)}}
	}
	view.MaySkipFlows = skippable && v.Principal.IsAdmin()
}

// reach says in words which other records a deletion reaches.
func (v changeBuilder) reach(deleted, unlinked []records.Tally) (lines []string) {
	for i, tallies := range [][]records.Tally{deleted, unlinked} {
		var counts []string
		for _, tally := range tallies {
			counts = append(counts, v.countOf(tally.Count, tally.Object))
		}
		if counts != nil {
			lines = append(lines, [...]string{"Also deletes ", "Unlinks "}[i]+joinWithAnd(counts))
		}
	}
	return lines
}

// navigate adds the tabs of the lists, and the pager of the one that is shown.
func (v changeBuilder) navigate(view *changeView, shown datachange.List, offset, count int) {
	lengths := view.Change.Lengths
	for list, name := range listNames {
		if lengths[list] > 0 {
			view.Tabs = append(view.Tabs, entry{Label: words(name) + " (" + grouped(lengths[list]) + ")", URL: address(view.URL, "show", name), Current: list == int(shown)})
		}
	}
	view.Pager = &pager{First: offset + 1, Last: offset + count, Total: grouped(lengths[shown])}
	number := offset/stepsPerPage + 1
	if number > 1 {
		view.Pager.Previous = address(view.URL, "show", listNames[shown], "page", strconv.Itoa(number-1))
	}
	if offset+count < lengths[shown] {
		view.Pager.Next = address(view.URL, "show", listNames[shown], "page", strconv.Itoa(number+1))
	}
}

// tables lays steps out, with a table for each object and a column for each field that any of its steps changes.
func (v changeBuilder) tables(op datachange.Op, steps []datachange.ShownStep) (tables []*stepTable) {
	for _, step := range steps {
		at := slices.IndexFunc(tables, func(t *stepTable) bool { return t.object == nil || step.Object == "" || t.object.Name == step.Object })
		if at < 0 {
			at, tables = len(tables), append(tables, &stepTable{Label: "Record"})
		}
		t := tables[at]
		if t.steps = append(t.steps, step); t.object == nil {
			t.object = v.object(step.Object)
		}
	}
	for _, t := range tables {
		if t.object != nil {
			t.Label = t.object.Label
			for name := range t.object.Def.FieldNames() {
				if slices.ContainsFunc(t.steps, func(s datachange.ShownStep) bool { return s.Shown != nil && slices.Contains(s.Fields, name) }) {
					t.Columns = append(t.Columns, t.object.Def.Field(name))
				}
			}
		}
		for _, step := range t.steps {
			row := v.row(t, step)
			if op == datachange.Undo && step.Op == records.Create && step.Reasons == nil {
				row.What = "Restore"
			}
			t.Rows, t.HasRows, t.HasNotes = append(t.Rows, row), t.HasRows || row.Row > 0, t.HasNotes || len(row.Notes) > 0
		}
	}
	return tables
}

// Headings returns the labels of the table's columns.
func (t *stepTable) Headings() (labels []string) {
	for _, f := range t.Columns {
		labels = append(labels, labelOf(f))
	}
	return labels
}

func (v changeBuilder) row(t *stepTable, step datachange.ShownStep) stepRow {
	row := stepRow{What: stepWords[step.Op][0], Tone: stepWords[step.Op][1], Row: step.Row, Cells: make([]stepCell, len(t.Columns))}
	for _, reason := range step.Reasons {
		row.What, row.Tone, row.Notes = "Left out", "neutral", append(row.Notes, reason.Message.Person)
	}
	row.Notes = append(row.Notes, v.reach(step.AlsoDeleted, step.Unlinked)...)
	if step.Shown == nil || t.object == nil {
		row.Record = cell{{Text: "(not shown)", Style: "muted"}}
		return row
	}
	if step.ID != "" {
		row.Record = cell{{Text: problem.Shorten(historyBuilder(v).nameOf(t.object, cmp.Or(step.Before, step.After)), briefBytes)}}
		if step.Stored && t.object.offers("get") {
			row.Record[0].URL = t.object.recordURL(step.ID)
		}
	}
	for i, f := range t.Columns {
		if slices.Contains(step.Fields, f.Name) {
			row.Cells[i] = stepCell{v.whole(f, step.Before), v.whole(f, step.After), step.Before != nil, step.After != nil}
		}
	}
	return row
}

// whole shows all of a value, unless it is very long, since what changes may be at its end. record may be nil.
func (v changeBuilder) whole(f *metadata.Field, record *records.Record) cell {
	if record == nil {
		return nil
	}
	return v.cellOf(f, record, len(record.AppendText(nil, f.Name)) > wholeValueBytes)
}
