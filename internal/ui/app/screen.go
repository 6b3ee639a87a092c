package app

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/flow/action"
	"github.com/draftgate/draftgate/internal/flow/question"
	"github.com/draftgate/draftgate/internal/ui/page"
)

// screenPage shows the screen at which the user's run waits, and answers it.
func (p *Pages) screenPage(r *page.Request) error {
	id := r.PathValue("id")
	paused, err := p.app.Actions.RunResult(r.Context(), r.Principal, id)
	if err != nil {
		return err
	}
	screen := shownScreen{paused.Result.Screen, paused.Result.Step}
	switch answered := r.Form.Get("step"); {
	case isSaving(r) && (screen.Screen == nil || answered != "" && answered != strconv.Itoa(screen.step)):
		return action.ErrScreenAnswered
	case screen.Screen == nil:
		return r.Redirect(runsPath+"/"+id, "This run no longer waits for your answers.")
	case screen.ObjectName != "":
		return p.recordScreen(r, screen)
	}
	return p.questionScreen(r, screen)
}

// shownScreen is a screen with the step of its run, which its form posts.
type shownScreen struct {
	*flow.Screen
	step int
}

// questionScreen asks a screen's fields. What a hidden one holds is neither checked nor sent.
func (p *Pages) questionScreen(r *page.Request, screen shownScreen) error {
	hidden, err := p.hiddenFields(r, screen)
	if err != nil {
		return err
	}
	var refusal error
	if isSaving(r) {
		var result *action.Result
		if result, refusal = p.resume(r, screen, func(v *pageRequest) (map[string]any, error) { return v.answers(screen.Fields, hidden...) }); refusal == nil {
			return p.followRun(r, result)
		}
		if !p.waitsAt(r, screen) {
			return refusal
		}
	}
	return p.show(r, func(v *pageRequest) (content, error) {
		f := &form{}
		f.Sections, err = v.questions(screen.Fields, hidden...)
		v.finish(f, refusal)
		return v.asScreen(f, screen), err
	})
}

// hiddenFields names those of a screen's fields whose conditions are false for what the inputs hold.
func (p *Pages) hiddenFields(r *page.Request, screen shownScreen) ([]string, error) {
	if !slices.ContainsFunc(screen.Fields, func(field question.Input) bool { return field.Conditional }) {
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
	return p.app.Actions.HiddenFields(r.Context(), r.Principal, r.PathValue("id"), held)
}

// recordScreen saves the record of a screen's form, and answers the screen with its id.
func (p *Pages) recordScreen(r *page.Request, screen shownScreen) error {
	request := formRequest{object: screen.ObjectName}
	if request.presets, _ = screen.Defaults.V.(map[string]any); screen.Mode == "edit" {
		request.id = screen.RecordID
	}
	var refusal error
	if isSaving(r) {
		var saved savedRecord
		var result *action.Result
		result, refusal = p.resume(r, screen, func(v *pageRequest) (_ map[string]any, err error) {
			if saved, err = v.save(request); err != nil || screen.IDVariable == "" {
				return map[string]any{}, err
			}
			return map[string]any{screen.IDVariable: saved.id}, nil
		})
		switch {
		case refusal == nil:
			result.Warnings = append(result.Warnings, saved.broken...)
			return p.followRun(r, result)
		case p.waitsAt(r, screen):
		case saved.id == "":
			return refusal
		default:
			return append(problem.Public(r.Context(), refusal).Problems, problem.New(problem.Invalid, "", "the record was saved, but the flow did not go on")).Err()
		}
	}
	return p.show(r, func(v *pageRequest) (content, error) {
		f, _, err := v.recordForm(request, refusal)
		if err != nil {
			return content{}, err
		}
		return v.asScreen(f, screen), nil
	})
}

// resume answers a screen, unless its run has moved on. answer runs inside the write.
func (p *Pages) resume(r *page.Request, screen shownScreen, answer func(*pageRequest) (map[string]any, error)) (*action.Result, error) {
	return p.app.Actions.Resume(r.Context(), r.Principal, action.ResumeInput{
		RunID: r.PathValue("id"), Step: screen.step,
		Answer: func(data *records.Session) (shape.Object, error) {
			inputs, err := answer(newPageRequest(r, data))
			return asObject(inputs), err
		},
	})
}

// waitsAt reports whether a screen can be answered again after a refusal. It cannot if the run failed or went on.
func (p *Pages) waitsAt(r *page.Request, screen shownScreen) bool {
	now, err := p.app.Actions.RunResult(r.Context(), r.Principal, r.PathValue("id"))
	return err == nil && now.Result.Screen != nil && now.Result.Step == screen.step
}

// asScreen gives a form the screen's title and description, and makes it post the step that it answers.
func (v *pageRequest) asScreen(f *form, screen shownScreen) content {
	f.Title, f.Description, f.Submit = cmp.Or(screen.Title, f.Title, "Continue"), screen.Description, "Continue"
	f.Crumbs, f.Action, f.Cancel = nil, v.here("step", strconv.Itoa(screen.step)), back(v.Request, runsPath+"/"+v.PathValue("id"))
	f.AbandonURL = address(runsPath+"/"+v.PathValue("id")+"/cancel", "back", back(v.Request, ""))
	return content{template: "form", title: f.Title, body: f, section: runsPath}
}
