package app

import (
	"cmp"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/flow/action"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/ui/page"
)

// ticked returns the ids of the records that a request is about.
func ticked(r *page.Request) ([]string, error) {
	ids := slices.Compact(slices.Sorted(slices.Values(r.Form["record"])))
	if len(ids) > maxPageSize {
		return nil, problem.Refuse(problem.TooLarge, "", "that is more than %d records; choose fewer", maxPageSize)
	}
	return ids, nil
}

var errNoneTicked = problem.Refuse(problem.Invalid, "", "no record is chosen; go back and tick some")

func (v actionBuilder) subjects(object string, ids []string) (subjects cell) {
	for _, id := range ids {
		subjects = append(subjects, v.reference(object, id)...)
	}
	return subjects
}

// requestedAction returns the action that the address names. If ids names exactly one record, it returns that too.
func (v actionBuilder) requestedAction(ids []string) (button *action.Button, record *records.Record, err error) {
	object, name := v.Form.Get("object"), v.PathValue("name")
	switch {
	case v.Form.Has("view") && len(ids) == 0:
		return nil, nil, errNoneTicked
	case len(ids) > 1:
		button = action.BulkButtonFor(v.data, object, name)
	case len(ids) == 1:
		if record, err = v.data.Get(object, ids[0]); err != nil {
			return nil, nil, err
		}
		fallthrough
	default:
		button = action.ButtonFor(v.data, object, name, record)
	}
	if button == nil || button.Disabled {
		return nil, nil, problem.Refuse(problem.Forbidden, "", "this action is not open to you here; the record may have changed since you saw it")
	}
	return button, record, nil
}

// actionCall is an action with the records and parameters that a request gives it.
type actionCall struct {
	*action.Button
	ids    []string
	asks   actionParams
	params map[string]any
	// warning is what to confirm before it runs.
	warning metadata.Label
	// link is where an action that does not run on the server leads.
	link string
	// refusal is what is wrong with the parameters, or why the action did not run.
	refusal error
}

func (v actionBuilder) actionCall() (c actionCall, err error) {
	if c.ids, err = ticked(v.Request); err != nil {
		return c, err
	}
	var record *records.Record
	if c.Button, record, err = v.requestedAction(c.ids); err != nil {
		return c, err
	}
	c.asks = v.actionParams(c.Button, record)
	bulk, err := v.customBulk(c.Button, c.ids)
	if err != nil {
		return c, err
	}
	if c.warning = c.ConfirmText; bulk != nil {
		c.warning = cmp.Or(bulk.ConfirmText, c.warning)
	}
	if isSaving(v.Request) {
		c.params, c.refusal = c.asks.answers(v.pageRequest)
	}
	if c.refusal == nil && !c.RunsOnServer() {
		c.params, c.refusal = c.Answer(c.params)
		if c.link = v.linkOf(c.Button, strings.Join(c.ids, ""), c.params, back(v.Request, "")); c.link == "" {
			return c, problem.Refuse(problem.Forbidden, "", "this action leads to a page that you may not open")
		}
	}
	return c, nil
}

// actionPage asks for an action's parameters or for confirmation, and runs it.
func (p *Pages) actionPage(r *page.Request) error {
	var c actionCall
	err := p.read(r, false, func(v *pageRequest) (err error) {
		c, err = v.actions().actionCall()
		return err
	})
	switch {
	case err != nil:
		return err
	case !c.RunsOnServer() && len(c.Params) == 0 && !asksFirst(c.Button):
		return p.goOn(r, c.link, "")
	case !isSaving(r):
		c.refusal = nil
	case c.refusal != nil:
	case !c.RunsOnServer():
		return p.goOn(r, c.link, "")
	case len(c.ids) > 1:
		var counts runCounts
		if counts, c.ids, c.refusal = p.runOnEach(r, c.Button, c.ids, c.params); c.refusal == nil {
			return reportRuns(r, c.Button, counts)
		}
	default:
		var result *action.Result
		if result, c.refusal = p.runOnOne(r, c); c.refusal == nil {
			return p.followRun(r, result)
		}
	}
	return p.show(r, c.form)
}

func (c actionCall) form(v *pageRequest) (_ content, err error) {
	f := &form{
		Title: string(c.Label), Description: string(c.Description), Warning: string(c.warning), Submit: string(c.Label),
		Danger: c.Variant == "danger", Subjects: v.actions().subjects(c.ObjectName, c.ids), Cancel: back(v.Request, appRoot+"/"), Action: v.about(c.ids),
	}
	f.Sections, err = c.asks.sections(v)
	v.finish(f, c.refusal)
	return content{template: "form", title: f.Title, body: f, section: appRoot + "/objects/" + c.ObjectName}, err
}

func runInput(button *action.Button, id string, params map[string]any) action.RunInput {
	if button.ObjectName == "" {
		id = ""
	}
	return action.RunInput{ActionName: button.Name, ObjectName: button.ObjectName, RecordID: id, Params: asObject(params)}
}

// runOnOne runs the action once. It reads the form again in the write transaction, so that the answers are compared
// with the record's current values.
func (p *Pages) runOnOne(r *page.Request, c actionCall) (*action.Result, error) {
	in := runInput(c.Button, strings.Join(c.ids, ""), nil)
	in.Answer = func(data *records.Session) (shape.Object, error) {
		c, err := newPageRequest(r, data).actions().actionCall()
		return asObject(c.params), cmp.Or(err, c.refusal)
	}
	return p.app.Actions.Run(r.Context(), r.Principal, in)
}

// runOnEach runs an action once for each record, and returns those for which it was refused.
func (p *Pages) runOnEach(r *page.Request, button *action.Button, ids []string, params map[string]any) (counts runCounts, left []string, refusal error) {
	var problems problem.List
	for _, id := range ids {
		result, err := p.app.Actions.Run(r.Context(), r.Principal, runInput(button, id, params))
		if err == nil {
			counts.add(result)
			continue
		}
		left = append(left, id)
		for _, found := range problem.Public(r.Context(), err).Problems {
			if !slices.Contains(problems, found) {
				problems = append(problems, found)
			}
		}
	}
	if 0 < len(left) && len(left) < len(ids) {
		problems.Add(problem.Invalid, "", "%s", withWarnings("it "+counts.String()+"; those named here are left.", counts.warnings))
	}
	return counts, left, problems.Err()
}

// reportRuns redirects to the runs that wait for the user's answers or, if there are none, back to the previous page.
func reportRuns(r *page.Request, action *action.Button, counts runCounts) error {
	next, notice := back(r, appRoot+"/"), quoted(string(action.Label))+" "+counts.String()+"."
	if counts.atScreen > 0 {
		next = address(runsPath, "status", string(flow.Waiting), "flow", action.Target)
	}
	if counts.atScreen > 0 || counts.skipped > 0 {
		return r.Warn(next, withWarnings(notice, counts.warnings))
	}
	return report(r, next, notice, counts.warnings)
}

// followRun goes on to a run's screen, or back to where it was started.
func (p *Pages) followRun(r *page.Request, outcome *action.Result) error {
	result, next, notice := outcome.Result, back(r, ""), "Done."
	switch {
	case result.Screen != nil:
		return report(r, address(runsPath+"/"+result.RunID+"/screen", "back", next), "", outcome.Warnings)
	case result.WaitingFor == "approval":
		notice = "Sent for approval."
	case result.WaitingFor != "":
		notice = "Started. It goes on in the background."
	case result.Status == string(flow.Skipped):
		return r.Warn(cmp.Or(next, appRoot+"/"), result.Message)
	case result.Message != "":
		notice = quoted(result.Message)
	}
	if next == "" && result.RunID != "" {
		next = runsPath + "/" + result.RunID
	}
	if path, _, _ := strings.Cut(next, "?"); outcome.RecordID != "" && strings.HasSuffix(path, "/"+outcome.RecordID) {
		err := p.read(r, false, func(v *pageRequest) error { _, err := v.data.Get(outcome.ObjectName, outcome.RecordID); return err })
		if err != nil { // the action deleted the record, or gave it away
			next = appRoot + "/objects/" + outcome.ObjectName
		}
	}
	return report(r, cmp.Or(next, appRoot+"/"), notice, outcome.Warnings)
}

// linkOf returns where an action of type url or form leads, or "" if the address is unsafe or the user may not go
// there.
func (v actionBuilder) linkOf(action *action.Button, id string, params map[string]any, from string) string {
	if action.Kind() == metadata.ActionURL {
		return v.appLink(v.expand(action.Target, id, params))
	}
	object, form, _ := strings.Cut(action.Target, ".")
	target, edits := v.object(object), id != "" && object == action.ObjectName && action.Mode != "create"
	query := []string{"form", cmp.Or(form, metadata.DefaultFormKey), "back", from}
	if edits && target.offers("update") {
		return address(target.recordURL(id)+"/edit", query...)
	}
	if edits || !target.offers("create") {
		return ""
	}
	for f := range target.Def.AllFields() {
		for _, text := range textsOf(f, params[f.Name], v.zone) {
			query = append(query, inputPrefix+f.Name, text)
		}
		if id != "" && f.Target() == action.ObjectName && params[f.Name] == nil {
			query, id = append(query, inputPrefix+f.Name, id), ""
		}
	}
	return address(appRoot+"/create/"+object, query...)
}
