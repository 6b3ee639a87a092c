package app

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow/approval"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/ui/page"
)

// approvalBuilder makes what an approver is shown.
type approvalBuilder struct{ *pageRequest }

// detailsPerPage is how many details of one object an approval's page shows at a time.
const detailsPerPage = 200

var decisionNotices = map[string]string{
	"pending": "Your decision is recorded. Others must still decide.", "approved": "Approved.", "rejected": "Rejected.",
	"revision": "Sent back for changes.", "resubmitted": "Resubmitted.", "withdrawn": "Withdrawn.", "failed": "Nothing was decided.",
}

// approvalView is the data of the template "approval".
type approvalView struct {
	shownApproval
	MayDecide, Deleted, Changed bool
	Form                        *form
	Comment, EditURL            string
	Sections                    []*section
	Details                     []detailTable
	Changes                     []shownChange
	MoreChanges                 int
	Votes                       []shownVote
}

type shownVote struct {
	approval.Vote
	User  cell
	Words string
}

// detailTable is a page of a record's details of one object, with every field.
type detailTable struct {
	Title    string
	Total    int
	Columns  []*column
	Rows     [][]cell
	From, To int
	// Previous and Next lead to the other pages.
	Previous, Next string
}

// shownChange is a record that was added, changed or removed since the user saw it.
type shownChange struct {
	Object, Title, How string
	Fields             []changedField
}

type changedField struct {
	Label         string
	Before, After cell
}

// approvalPage shows a request beside its record and details, and takes the decision.
func (p *Pages) approvalPage(r *page.Request) error {
	open := func() (*approval.Opened, error) {
		return p.app.Approvals.Open(r.Context(), r.Human, r.PathValue("id"), r.Form.Get("revision"))
	}
	a, err := open()
	if err != nil {
		return err
	}
	var refusal error
	if isSaving(r) {
		var decided *approval.Decided
		if decided, refusal = p.decide(r, a.Approval); refusal == nil {
			return report(r, inboxPath, decisionNotices[decided.Status], decided.Warnings)
		}
		if a, err = open(); err != nil { // it may have changed a moment ago
			return err
		}
	}
	return p.show(r, func(v *pageRequest) (content, error) {
		body, err := approvalBuilder{v}.approvalView(a)
		if err == nil {
			v.finish(body.Form, refusal)
		}
		return content{template: "approval", title: a.Label, body: body, section: inboxPath}, err
	})
}

func (p *Pages) decide(r *page.Request, a approval.Approval) (*approval.Decided, error) {
	outputs, err := p.answers(r, a.Outputs)
	if err != nil {
		return nil, err
	}
	// The service does not check its input's size limits; shape.Decode does.
	in, problems := shape.Decode[approval.DecisionInput](jsontext.Value(asObject(map[string]any{
		"decision": r.PostForm.Get("decision"), "comment": r.PostForm.Get("comment"), "revision": r.PostForm.Get("revision"), "outputs": outputs,
	})), "")
	if len(problems) > 0 {
		return nil, problems.Err()
	}
	return p.app.Approvals.Decide(r.Context(), r.Human, a.ID, *in)
}

func (v approvalBuilder) approvalView(a *approval.Opened) (view *approvalView, err error) {
	v.approvalID = a.ID
	view = &approvalView{
		shownApproval: v.shownApproval(a.Approval), MayDecide: a.MayDecide, Changed: a.Changed,
		Form: &form{Action: v.URL.Path}, Comment: v.PostForm.Get("comment"),
	}
	for _, cast := range a.History {
		view.Votes = append(view.Votes, shownVote{cast, v.reference(metadata.SysUserName, cast.UserID), strings.ToLower(approval.Words(cast.Decision))})
	}
	if a.Dossier != nil {
		err = v.addDossier(view, a)
	} else {
		err = v.addOwnRecord(view)
	}
	if err == nil {
		err = v.withoutIDs()
	}
	if err != nil {
		return nil, err
	}
	if a.Dossier != nil {
		v.nameAfter(a.Dossier)
	}
	view.Form.Sections, err = v.questions(a.Outputs)
	return view, err
}

// addOwnRecord shows a record that was sent back, under the user's own rights.
func (v approvalBuilder) addOwnRecord(view *approvalView) error {
	o := v.object(view.Object)
	if !o.offers("get") {
		return nil
	}
	record, err := v.data.Get(view.Object, view.RecordID)
	if isRefusal(err) {
		return nil
	} else if err != nil {
		return err
	}
	if view.Sections = v.details(o, record); o.offers("update") {
		view.EditURL = address(o.recordURL(view.RecordID)+"/edit", "back", v.URL.Path)
	}
	return nil
}

func (v approvalBuilder) addDossier(view *approvalView, a *approval.Opened) error {
	objects := map[*records.Part]*object{}
	for _, part := range a.Dossier.Parts() {
		if objects[part] = v.objectWith(part.Object, part.Shown); objects[part] == nil { // removed a moment ago
			return notFound("kind of record")
		}
	}
	subject := a.Dossier.Subject
	if view.Deleted = len(subject.Records) == 0; view.Deleted {
		view.Decisions = slices.DeleteFunc(view.Decisions, func(decision string) bool { return decision != "reject" })
	} else {
		view.Sections = v.details(objects[subject], subject.Records[0])
	}
	for _, part := range a.Dossier.Details {
		if len(part.Records) > 0 {
			view.Details = append(view.Details, v.detailTable(objects[part], part.Records, a))
		}
	}
	view.MoreChanges = max(len(a.Changes)-detailsPerPage, 0)
	for _, difference := range a.Changes[:len(a.Changes)-view.MoreChanges] {
		view.Changes = append(view.Changes, v.shownChange(objects[difference.Part], difference, a.Object))
	}
	return nil
}

// leadsToSubject reports whether a detail's field merely names the record that the page is about.
func leadsToSubject(o *object, f *metadata.Field, subject string) bool {
	return f.Type == metadata.FieldMasterDetail && f.Target() == subject && o.Name != subject
}

func (v approvalBuilder) detailTable(o *object, all []*records.Record, a *approval.Opened) detailTable {
	param := "from." + o.Name
	from, _ := strconv.Atoi(v.Form.Get(param))
	from = min(max(from, 0), len(all)-1)
	shown := all[from:min(from+detailsPerPage, len(all))]
	table := detailTable{Title: o.Plural, Total: len(all), From: from + 1, To: from + len(shown), Rows: make([][]cell, len(shown))}
	// The links carry the revision, so that a change on a page already read is pointed out.
	if from > 0 {
		table.Previous = v.here(param, strconv.Itoa(max(from-detailsPerPage, 0)), "revision", a.Revision)
	}
	if table.To < len(all) {
		table.Next = v.here(param, strconv.Itoa(table.To), "revision", a.Revision)
	}
	for _, f := range o.ownFields() {
		if leadsToSubject(o, f, a.Object) {
			continue
		}
		table.Columns = append(table.Columns, v.newColumn(o, metadata.Column{Field: f.Name}, f, shown))
		for i, record := range shown {
			table.Rows[i] = append(table.Rows[i], v.cellOf(f, record, false))
		}
	}
	return table
}

func (v approvalBuilder) shownChange(o *object, d records.Difference, subject string) shownChange {
	change := shownChange{Object: o.Label, Title: knownTitle(o.Def, cmp.Or(d.After, d.Before)), How: "changed"}
	if d.Before == nil {
		change.How = "added"
	} else if d.After == nil {
		change.How = "removed"
	}
	for _, f := range d.Fields {
		if change.How != "changed" && (f.IsSystem() || leadsToSubject(o, f, subject)) {
			continue
		}
		field := changedField{Label: labelOf(f)}
		if d.Before != nil {
			field.Before = v.cellOf(f, d.Before, false)
		}
		if d.After != nil {
			field.After = v.cellOf(f, d.After, false)
		}
		change.Fields = append(change.Fields, field)
	}
	return change
}

// nameAfter fills in the titles of the dossier's records where the page refers to them. The approver may have no right
// to read those records in the usual way.
func (v approvalBuilder) nameAfter(d *records.Dossier) {
	for _, part := range d.Parts() {
		def := v.data.Catalog.Objects().Object(part.Object)
		for _, record := range part.Records {
			for _, p := range v.titles[part.Object][record.ID()] {
				p.Text, p.Style = cmp.Or(knownTitle(def, record), def.Label.Or(words(def.Name))), ""
			}
		}
	}
}
