package published

import (
	"cmp"
	"slices"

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
	if screen.ObjectName != "" {
		return p.recordScreen(r, screen)
	}
	return p.questionScreen(r, screen)
}

// questionScreen asks a screen's fields. What a hidden one holds is neither checked nor sent.
func (p *Pages) questionScreen(r *page.Request, screen *flow.Screen) error {
	hidden, err := p.hiddenFields(r, screen)
	if err != nil {
		return err
	}
	var refusal error
	if isSaving(r) {
		shown := slices.DeleteFunc(slices.Clone(screen.Fields), func(field flow.Input) bool { return slices.Contains(hidden, field.Name) })
		var inputs map[string]any
		if inputs, refusal = answers(r, shown); refusal == nil {
			var result *flow.ActionResult
			if result, refusal = p.resume(r, inputs); refusal == nil {
				return p.followRun(r, result)
			}
		}
	}
	return p.show(r, func(v *visit) (content, error) {
		f := &form{}
		f.Sections, err = v.questions(screen.Fields, hidden...)
		v.finish(f, refusal)
		return v.asScreen(f, screen), err
	})
}

// hiddenFields names those of a screen's fields whose conditions are false for what the inputs hold.
func (p *Pages) hiddenFields(r *page.Request, screen *flow.Screen) ([]string, error) {
	if !slices.ContainsFunc(screen.Fields, func(field flow.Input) bool { return field.Conditional }) {
		return nil, nil
	}
	held, zone := map[string]any{}, r.Zone()
	for _, field := range screen.Fields {
		texts, err := heldTexts(r, field, zone)
		if err != nil {
			return nil, err
		}
		held[field.Name], _ = parse(fieldOf(field), texts, zone) // what cannot be read is no answer yet
	}
	return p.app.Flows.HiddenFields(r.Context(), r.Principal, r.PathValue("id"), held)
}

// recordScreen saves the record of a screen's form, and answers the screen with its id.
func (p *Pages) recordScreen(r *page.Request, screen *flow.Screen) error {
	request := formRequest{object: screen.ObjectName}
	if request.presets, _ = screen.Defaults.V.(map[string]any); screen.Mode == "edit" {
		request.id = screen.RecordID
	}
	var refusal error
	if isSaving(r) {
		var saved savedRecord
		if saved, refusal = p.save(r, request); refusal == nil {
			return p.resumeWithRecord(r, screen, saved)
		}
	}
	return p.show(r, func(v *visit) (content, error) {
		f, _, err := v.recordForm(request, refusal)
		if err != nil {
			return content{}, err
		}
		return v.asScreen(f, screen), nil
	})
}

func (p *Pages) resumeWithRecord(r *page.Request, screen *flow.Screen, saved savedRecord) error {
	inputs := map[string]any{}
	if screen.IDVariable != "" {
		inputs[screen.IDVariable] = saved.id
	}
	result, err := p.resume(r, inputs)
	if err != nil { // the form must not be offered again
		return append(problem.Public(r.Context(), err).Problems, problem.New(problem.Invalid, "", "the record was saved, but the flow did not go on")).Err()
	}
	result.Warnings = append(saved.warnings, result.Warnings...)
	return p.followRun(r, result)
}

func (p *Pages) resume(r *page.Request, inputs map[string]any) (*flow.ActionResult, error) {
	return p.app.Flows.ResumeRun(r.Context(), r.Principal, flow.ResumeInput{RunID: r.PathValue("id"), Inputs: asObject(inputs)})
}

// asScreen gives a form a screen's words, and has it post the screen that it answers.
func (v *visit) asScreen(f *form, screen *flow.Screen) content {
	f.Title, f.Description, f.Submit = cmp.Or(screen.Title, f.Title, "Continue"), screen.Description, "Continue"
	f.Crumbs, f.Action, f.Cancel = nil, v.here("node", screen.Node), back(v.Request, runsPath+"/"+v.PathValue("id"))
	f.AbandonURL = address(runsPath+"/"+v.PathValue("id")+"/cancel", "back", back(v.Request, ""))
	return content{template: "form", title: f.Title, body: f, section: runsPath}
}
