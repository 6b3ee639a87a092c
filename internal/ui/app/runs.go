package app

import (
	"cmp"
	"fmt"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/flow/action"
	"github.com/draftgate/draftgate/internal/flow/question"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/ui/page"
)

// shownRun is a run with the names of what it refers to.
type shownRun struct {
	flow.RunLog
	// Label is the flow's. Cause and Awaited put the trigger and the wait in words.
	Label, Cause, Awaited string
	Record, User          cell
	// ScreenURL is set if the run waits for the user's answers.
	ScreenURL           string
	CanCancel, CanRetry bool
}

var causes = map[string]string{
	"record": "A change to a record", "schedule": "A schedule", "webhook": "A webhook",
	"action": "An action", "person": "An admin", "delivery": "A queued call or mail",
}

var waits = map[string]string{
	"timer": "for a timer", "signal": "for a signal", "http": "for a call", "screen": "at a screen",
	"approval": "for approval", "revision": "for rework", "retry": "to try again", "turn": "for its turn",
}

// tone is the class that colours a status, a decision or a severity.
func tone(word any) string {
	switch fmt.Sprint(word) {
	case "completed", "approve", "success":
		return "good"
	case "failed", "reject", "critical", "error":
		return "bad"
	case "refused", "undone", "revise", "warning":
		return "warn"
	}
	return "info"
}

func (v *pageRequest) flowLabel(name string) string {
	if item, ok := v.data.Live.Item(metadata.Key{Type: metadata.TypeFlow, Name: name}); ok {
		return item.Label()
	}
	return words(name)
}

func (v *pageRequest) shownRun(run flow.RunLog) shownRun {
	shown := shownRun{RunLog: run, Label: v.flowLabel(run.Flow), Record: v.reference(run.Object, run.RecordID), User: v.reference(metadata.SysUserName, run.UserID)}
	shown.Cause, shown.Awaited = causes[run.Trigger], waits[run.WaitingFor]
	shown.CanCancel = run.Status == flow.Waiting && v.Principal.IsAdmin()
	shown.CanRetry = run.Retryable && v.Principal.IsAdmin()
	if run.WaitingFor == "screen" && run.UserID == v.Principal.User.ID {
		shown.ScreenURL = runsPath + "/" + run.ID + "/screen"
	}
	return shown
}

func (p *Pages) runsPage(r *page.Request) error {
	in := flow.ListRunsInput{Flow: r.Form.Get("flow"), Status: flow.Status(r.Form.Get("status")), RecordID: r.Form.Get("record"), Cursor: r.Form.Get("cursor")}
	found, err := p.app.Flows.ListRuns(r.Context(), r.Principal, in)
	if err != nil {
		return err
	}
	return p.show(r, func(v *pageRequest) (content, error) {
		var body struct {
			ActivityURL string
			Runs        []shownRun
			Statuses    []entry
			Flow        string
			Record      cell
			// RetryURL is set if the viewer can retry all of the flow's failed runs.
			Older, RetryURL string
		}
		for _, status := range []flow.Status{"", flow.Waiting, flow.Completed, flow.Failed, flow.Refused} {
			body.Statuses = append(body.Statuses, entry{Label: cmp.Or(words(string(status)), "All"), URL: v.here("status", string(status), "cursor", ""), Current: status == in.Status})
		}
		for _, run := range found.Runs {
			shown := v.shownRun(run)
			if body.Runs = append(body.Runs, shown); shown.CanRetry && in.Flow != "" && in.RecordID == "" {
				body.RetryURL = appRoot + "/flows/" + run.Flow + "/retry"
			}
		}
		if object := r.Form.Get("object"); v.data.Catalog.Object(object) != nil {
			body.Record = v.reference(object, in.RecordID)
		}
		if in.Flow != "" {
			body.Flow, body.ActivityURL = v.flowLabel(in.Flow), address(activityPath, "flow", in.Flow)
		}
		if found.NextCursor != "" {
			body.Older = v.here("cursor", found.NextCursor)
		}
		return content{template: "runs", title: "Flow runs", body: body}, v.withoutIDs()
	})
}

func (p *Pages) runPage(r *page.Request) error {
	run, failedAt, err := p.app.Flows.RunInWords(r.Context(), r.Human, r.PathValue("id"))
	if err != nil {
		return err
	}
	var output string
	if own, err := p.app.Actions.RunResult(r.Context(), r.Principal, r.PathValue("id")); err == nil { // only who started a run gets its result
		if members, _ := own.Result.Output.V.(map[string]any); len(members) > 0 {
			output = indented(members)
		}
	}
	return p.show(r, func(v *pageRequest) (content, error) {
		body := struct {
			shownRun
			Output, FailedAt string
		}{v.shownRun(run), output, failedAt}
		for i, step := range body.Steps {
			if body.Steps[i].Label = cmp.Or(step.Label, words(step.Node)); step.Flow != "" {
				body.Steps[i].Flow = v.flowLabel(step.Flow)
			}
		}
		return content{template: "run", title: body.Label, body: body, section: runsPath}, v.withoutIDs()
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
	return r.Redirect(back(r, runsPath+"/"+id), "The run was cancelled. What it had saved before it waited stays.")
}

func (p *Pages) retryRun(r *page.Request) error {
	retried, err := p.app.Flows.Retry(r.Context(), r.Human, r.PathValue("id"))
	if err != nil {
		return err
	}
	notice := "Retried the run."
	if !retried.OK {
		notice = "Retried the run, and it failed again."
	}
	if retried.OldVersion {
		notice += " The flow has changed too much for it, so it used the version in which it had failed."
	}
	return r.Redirect(runsPath+"/"+retried.RunID, notice)
}

func (p *Pages) dismissRun(r *page.Request) error {
	id := r.PathValue("id")
	if err := p.app.Flows.Dismiss(r.Context(), r.Human, id); err != nil {
		return err
	}
	return r.Redirect(runsPath+"/"+id, "Dismissed the run. It will not be retried.")
}

func (p *Pages) retryAll(r *page.Request) error {
	name := r.PathValue("name")
	retrying, err := p.app.Flows.RetryAll(r.Context(), r.Human, name)
	if err != nil {
		return err
	}
	if retrying.Runs == 0 {
		return problem.Refuse(problem.Conflict, "", "no run is left to retry; one that failed in front of the person who started it is retried only on its own page")
	}
	return r.Redirect(address(runsPath, "flow", name), fmt.Sprintf("Runs that are being retried, oldest first: %d. Reload to see how they end.", retrying.Runs))
}

// startPage lets an admin start a flow that no action exposes.
func (p *Pages) startPage(r *page.Request) error {
	name := r.PathValue("name")
	f := &form{Submit: "Start", Cancel: appRoot + "/browse"}
	var asked []question.Input
	err := p.read(r, false, func(v *pageRequest) error {
		plan := v.data.Live.Flow(name)
		if plan == nil || !r.Principal.IsAdmin() {
			return notFound("flow")
		}
		f.Title, f.Description, asked = v.flowLabel(name), string(plan.Def.Description), action.InputsOf(v.data, plan)
		return nil
	})
	if err != nil {
		return err
	}
	var refusal error
	if isSaving(r) {
		var inputs map[string]any
		if inputs, refusal = p.answers(r, asked); refusal == nil {
			var result *action.Result
			if result, refusal = p.app.Actions.StartFlow(r.Context(), r.Human, name, asObject(inputs)); refusal == nil {
				return p.followRun(r, result)
			}
		}
	}
	return p.show(r, func(v *pageRequest) (content, error) {
		f.Sections, err = v.questions(asked)
		v.finish(f, refusal)
		return content{template: "form", title: f.Title, body: f}, err
	})
}
