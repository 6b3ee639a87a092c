package published

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/draftgate/draftgate/internal/console/page"
	"github.com/draftgate/draftgate/internal/diff"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/problem"
	"github.com/draftgate/draftgate/internal/records"
	"github.com/draftgate/draftgate/internal/value"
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

func (v *visit) subjects(object string, ids []string) (subjects cell) {
	for _, id := range ids {
		subjects = append(subjects, v.reference(object, id)...)
	}
	return subjects
}

// requestedAction returns the action in the address, as it is for its one record or else for several.
func (v *visit) requestedAction(ids []string) (action *flow.Button, err error) {
	object, name := v.Form.Get("object"), v.PathValue("name")
	var record *records.Record
	switch {
	case v.Form.Has("view") && len(ids) == 0:
		return nil, errNoneTicked
	case len(ids) > 1:
		action = flow.BulkButtonFor(v.data, object, name)
	case len(ids) == 1:
		if record, err = v.data.Get(object, ids[0]); err != nil {
			return nil, err
		}
		fallthrough
	default:
		action = flow.ButtonFor(v.data, object, name, record)
	}
	if action == nil || action.Disabled {
		return nil, problem.Refuse(problem.Forbidden, "", "the action %s is not open to you here", problem.Quote(name))
	}
	return action, nil
}

// actionPage asks for an action's parameters or for confirmation, and runs it.
func (p *Pages) actionPage(r *page.Request) error {
	ids, err := ticked(r)
	if err != nil {
		return err
	}
	var (
		action  *flow.Button
		params  map[string]any
		refusal error
		link    string
	)
	err = p.read(r, false, func(v *visit) (err error) {
		if action, err = v.requestedAction(ids); err != nil {
			return err
		}
		if params, refusal = answers(r, action.Params); refusal == nil && !action.RunsOnServer() {
			params, refusal = action.Answer(params)
			if link = v.linkOf(action, strings.Join(ids, ""), params, back(r, "")); link == "" {
				return problem.Refuse(problem.Forbidden, "", "this action leads to a page that you may not open")
			}
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case !action.RunsOnServer() && len(action.Params) == 0 && !asksFirst(action):
		return p.goOn(r, link, "")
	case !isSaving(r):
		refusal = nil
	case refusal != nil:
	case !action.RunsOnServer():
		return p.goOn(r, link, "")
	case len(ids) > 1:
		if ids, refusal = p.runOnEach(r, action, ids, params); refusal == nil {
			return r.Redirect(back(r, appRoot+"/"), quoted(string(action.Label))+" ran on every chosen record.")
		}
	default:
		var result *flow.ActionResult
		if result, refusal = p.run(r, action, strings.Join(ids, ""), params); refusal == nil {
			return p.followRun(r, result)
		}
	}
	return p.show(r, func(v *visit) (content, error) {
		f := &form{
			Title: string(action.Label), Description: string(action.Description), Warning: string(action.ConfirmText), Submit: string(action.Label),
			Danger: action.Variant == "danger", Subjects: v.subjects(action.ObjectName, ids), Cancel: back(r, appRoot+"/"), Action: v.about(ids),
		}
		f.Sections, err = v.questions(action.Params)
		v.blame(f, refusal)
		return content{template: "form", title: f.Title, body: f, section: appRoot + "/objects/" + action.ObjectName}, err
	})
}

// about is the page's own address, for other records.
func (v *visit) about(ids []string) string {
	query := v.URL.Query()
	query["record"] = ids
	return v.URL.Path + "?" + query.Encode()
}

func (p *Pages) run(r *page.Request, action *flow.Button, id string, params map[string]any) (*flow.ActionResult, error) {
	if action.ObjectName == "" {
		id = ""
	}
	return p.app.Flows.RunAction(r.Context(), r.Principal, flow.RunActionInput{ActionName: action.Name, ObjectName: action.ObjectName, RecordID: id, Params: asObject(params)})
}

// runOnEach runs an action once for each record, and returns those for which it was refused.
func (p *Pages) runOnEach(r *page.Request, action *flow.Button, ids []string, params map[string]any) (left []string, refusal error) {
	var problems problem.List
	for _, id := range ids {
		if _, err := p.run(r, action, id, params); err != nil {
			left = append(left, id)
			for _, found := range problem.Public(r.Context(), err).Problems {
				if !slices.Contains(problems, found) {
					problems = append(problems, found)
				}
			}
		}
	}
	if done := len(ids) - len(left); done > 0 && len(left) > 0 {
		problems.Add(problem.Invalid, "", "it ran on %s; those named here are left", diff.Count(done, "record"))
	}
	return left, problems.Err()
}

// followRun goes on to a run's screen, or back to where it was started.
func (p *Pages) followRun(r *page.Request, outcome *flow.ActionResult) error {
	result, next, notice := outcome.Result, back(r, ""), "Done."
	switch {
	case result.Screen != nil:
		return r.Redirect(address(runsPath+"/"+result.RunID+"/screen", "back", next), "")
	case result.WaitingFor == "approval":
		notice = "Sent for approval."
	case result.WaitingFor != "":
		notice = "Started. It goes on in the background."
	case result.Message != "":
		notice = quoted(result.Message)
	}
	if next == "" && result.RunID != "" {
		next = runsPath + "/" + result.RunID
	}
	if path, _, _ := strings.Cut(next, "?"); outcome.RecordID != "" && strings.HasSuffix(path, "/"+outcome.RecordID) {
		err := p.read(r, false, func(v *visit) error { _, err := v.data.Get(outcome.ObjectName, outcome.RecordID); return err })
		if err != nil { // the action deleted the record, or gave it away
			next = appRoot + "/objects/" + outcome.ObjectName
		}
	}
	return r.Redirect(cmp.Or(next, appRoot+"/"), notice)
}

// linkOf is where an action of type url or form leads, or "" if the visitor may not or should not go there.
func (v *visit) linkOf(action *flow.Button, id string, params map[string]any, from string) string {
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

var urlToken = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\{[^}]*\}`) })

// expand fills in the ${param.x} and ${ctx.x} of an address. A value is escaped, so it cannot change the rest.
func (v *visit) expand(link, id string, params map[string]any) string {
	user := v.Principal.User
	values := map[string]string{"ctx.recordId": id, "ctx.record.id": id, "record.id": id, "ctx.userId": user.ID, "ctx.user.id": user.ID, "ctx.user.email": user.Email}
	for name, given := range params {
		values["param."+name] = value.Text(given)
	}
	return urlToken().ReplaceAllStringFunc(link, func(token string) string {
		return strings.ReplaceAll(url.QueryEscape(values[token[2:len(token)-1]]), "+", "%20")
	})
}
