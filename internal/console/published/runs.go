package published

import (
	"cmp"
	"fmt"

	"github.com/draftgate/draftgate/internal/console/page"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/problem"
)

// shownRun is a run with the names of what it refers to.
type shownRun struct {
	flow.RunLog
	Label        string
	Record, User cell
	// ScreenURL is set if the run waits for the visitor's answers.
	ScreenURL string
	CanCancel bool
}

// tone is the class that colours a status, a decision or a severity.
func tone(word any) string {
	switch fmt.Sprint(word) {
	case "completed", "approve", "success":
		return "good"
	case "failed", "reject", "critical", "error":
		return "bad"
	case "refused", "revise", "warning":
		return "warn"
	}
	return "info"
}

func (v *visit) flowLabel(name string) string {
	if item, ok := v.data.Live.Item(metadata.Key{Type: metadata.TypeFlow, Name: name}); ok {
		return item.Label()
	}
	return name
}

func (v *visit) shownRun(run flow.RunLog) shownRun {
	shown := shownRun{RunLog: run, Label: v.flowLabel(run.Flow), Record: v.reference(run.Object, run.RecordID), User: v.reference(metadata.SysUserName, run.UserID)}
	shown.CanCancel = run.Status == flow.Waiting && v.Principal.IsAdmin()
	if run.WaitingFor == "screen" && run.UserID == v.Principal.User.ID {
		shown.ScreenURL = runsPath + "/" + run.ID + "/screen"
	}
	return shown
}

func (p *Pages) runsPage(r *page.Request) error {
	in := flow.ListRunsInput{Flow: r.Form.Get("flow"), Status: flow.Status(r.Form.Get("status")), Cursor: r.Form.Get("cursor")}
	found, err := p.app.Flows.ListRuns(r.Context(), r.Principal, in)
	if err != nil {
		return err
	}
	return p.show(r, func(v *visit) (content, error) {
		var body struct {
			Runs     []shownRun
			Statuses []entry
			Flow     string
			Older    string
		}
		for _, status := range []flow.Status{"", flow.Waiting, flow.Completed, flow.Failed, flow.Refused} {
			body.Statuses = append(body.Statuses, entry{Label: cmp.Or(words(string(status)), "All"), URL: v.here("status", string(status), "cursor", ""), Current: status == in.Status})
		}
		for _, run := range found.Runs {
			body.Runs = append(body.Runs, v.shownRun(run))
		}
		if body.Flow = in.Flow; found.NextCursor != "" {
			body.Older = v.here("cursor", found.NextCursor)
		}
		return content{template: "runs", title: "Flow runs", body: body}, nil
	})
}

func (p *Pages) runPage(r *page.Request) error {
	found, err := p.app.Flows.ListRuns(r.Context(), r.Principal, flow.ListRunsInput{RunID: r.PathValue("id")})
	if err != nil {
		return err
	}
	var output string
	if own, err := p.app.Flows.RunResult(r.Context(), r.Principal, r.PathValue("id")); err == nil { // only who started a run gets its result
		if members, _ := own.Result.Output.V.(map[string]any); len(members) > 0 {
			output = indented(members)
		}
	}
	return p.show(r, func(v *visit) (content, error) {
		body := struct {
			shownRun
			Output string
		}{v.shownRun(found.Runs[0]), output}
		return content{template: "run", title: body.Label, body: body, section: runsPath}, nil
	})
}

func (p *Pages) signalRun(r *page.Request) error {
	id := r.PathValue("id")
	if _, err := p.app.Flows.Signal(r.Context(), r.Human, flow.SignalInput{RunID: id}); err != nil {
		return err
	}
	return r.Redirect(runsPath+"/"+id, "The run was resumed.")
}

func (p *Pages) cancelRun(r *page.Request) error {
	id := r.PathValue("id")
	if err := p.app.Flows.CancelRun(r.Context(), r.Human, id); err != nil {
		return err
	}
	return r.Redirect(runsPath+"/"+id, "The run was cancelled.")
}

// startPage lets an admin start a flow that no action exposes.
func (p *Pages) startPage(r *page.Request) error {
	name := r.PathValue("name")
	f := &form{Submit: "Start", Cancel: appRoot + "/browse"}
	var asked []flow.Input
	err := p.read(r, false, func(v *visit) error {
		plan := v.data.Live.Flow(name)
		if plan == nil || !r.Principal.IsAdmin() {
			return notFound("flow", name)
		}
		f.Title, f.Description, asked = v.flowLabel(name), string(plan.Def.Description), flow.InputsOf(plan)
		return nil
	})
	if err != nil {
		return err
	}
	var refusal error
	if isSaving(r) {
		var inputs map[string]any
		if inputs, refusal = answers(r, asked); refusal == nil {
			var result *flow.ActionResult
			if result, refusal = p.app.Flows.StartFlow(r.Context(), r.Human, name, asObject(inputs)); refusal == nil {
				return p.followRun(r, result)
			}
		}
	}
	return p.show(r, func(v *visit) (content, error) {
		f.Sections, err = v.questions(asked)
		v.blame(f, refusal)
		return content{template: "form", title: f.Title, body: f}, err
	})
}

// screenPage shows the screen at which the visitor's run waits, and answers it.
func (p *Pages) screenPage(r *page.Request) error {
	id := r.PathValue("id")
	paused, err := p.app.Flows.RunResult(r.Context(), r.Principal, id)
	if err != nil {
		return err
	}
	screen := paused.Result.Screen
	if screen == nil {
		return r.Redirect(runsPath+"/"+id, "This run no longer waits for your answers.")
	}
	if answered := r.Form.Get("node"); answered != "" && answered != screen.Node {
		return r.Redirect(address(r.URL.Path, "back", back(r, "")), "That screen was answered already. This is the next one.")
	}
	request := formRequest{object: screen.ObjectName}
	if request.presets, _ = screen.Defaults.V.(map[string]any); screen.Mode == "edit" {
		request.id = screen.RecordID
	}

	var refusal error
	if isSaving(r) {
		var inputs map[string]any
		if inputs, refusal = p.screenAnswers(r, screen, request); refusal == nil {
			var result *flow.ActionResult
			if result, refusal = p.app.Flows.ResumeRun(r.Context(), r.Principal, flow.ResumeInput{RunID: id, Inputs: asObject(inputs)}); refusal == nil {
				return p.followRun(r, result)
			}
			if screen.ObjectName != "" { // the record is saved, so its form must not be offered again
				return append(problem.Public(r.Context(), refusal).Problems, problem.New(problem.Invalid, "", "the record was saved, but the flow did not go on")).Err()
			}
		}
	}
	return p.show(r, func(v *visit) (content, error) {
		f := &form{}
		if screen.ObjectName != "" {
			f, _, err = v.recordForm(request, refusal)
		} else if f.Sections, err = v.questions(screen.Fields); err == nil {
			v.blame(f, refusal)
		}
		if err != nil {
			return content{}, err
		}
		f.Title, f.Description, f.Submit = cmp.Or(screen.Title, f.Title, "Continue"), screen.Description, "Continue"
		f.Crumbs, f.Action, f.Cancel = nil, v.here("node", screen.Node), back(r, runsPath+"/"+id)
		return content{template: "form", title: f.Title, body: f, section: runsPath}, nil
	})
}

// screenAnswers reads a screen's fields, or saves the record of its form and answers with the id.
func (p *Pages) screenAnswers(r *page.Request, screen *flow.Screen, request formRequest) (map[string]any, error) {
	if screen.ObjectName == "" {
		return answers(r, screen.Fields)
	}
	saved, err := p.save(r, request)
	if err != nil || screen.IDVariable == "" {
		return map[string]any{}, err
	}
	return map[string]any{screen.IDVariable: saved.ID()}, nil
}
