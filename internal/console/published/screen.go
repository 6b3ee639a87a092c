package published

import (
	"cmp"

	"github.com/draftgate/draftgate/internal/console/page"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/problem"
)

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
			v.finish(f, refusal)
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
