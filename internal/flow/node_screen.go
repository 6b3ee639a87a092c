package flow

import (
	"cmp"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow/question"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

func init() { define("screen", showScreen, nil) }

// screenLife is how long an abandoned screen keeps its run waiting.
const screenLife = 30 * 24 * time.Hour

// screenQuestions are a screen's fields, or the id of the record that its form saves.
func screenQuestions(g *segment, f *frame, step *flowplan.Screen) ([]question.Question, error) {
	if form := step.Form; form != nil {
		if form.IDVariable == "" {
			return nil, nil
		}
		preset, err := g.eval(form.RecordID)
		return []question.Question{{Field: &metadata.Field{Name: form.IDVariable, Type: "lookup", Reference: form.Object, Required: true}, Default: preset}}, err
	}
	questions, err := prepareQuestions(g, step.Fields)
	for i := range questions {
		if q := &questions[i]; q.Default == nil {
			// Use the variable's current value as the default, if it is valid for the field.
			q.Default, _ = q.Field.NormalizeComputed(f.vars[q.Field.Name], q.Zone)
		}
	}
	return questions, err
}

func showScreen(g *segment, f *frame, step *flowplan.Screen) error {
	questions, err := screenQuestions(g, f, step)
	if err != nil {
		return err
	}
	if !step.Pauses {
		for _, q := range questions {
			f.set(q.Field.Name, q.Default)
		}
		return g.complete(f)
	}
	screen, err := describeScreen(g, f, step, questions)
	if err != nil {
		return err
	}
	g.markPaused()
	if g.dry != nil {
		return pretendScreen(g, f, screen, questions)
	}
	if g.UserID == "" {
		return stopped(problem.Invalid, "the run has no user who could answer the screen; start the flow from an action")
	}
	if shape.EncodedSize(screen) > maxOutputBytes {
		return fault("the screen passes the limit of 64 KiB; show less on it")
	}
	if g.Screen = screen; step.Form != nil {
		if g.ScreenRename, err = lastRename(g.tx()); err != nil {
			return err
		}
	}
	return g.pause(forScreen, cmp.Or(f.node.Timeout, screenLife))
}

func describeScreen(g *segment, f *frame, step *flowplan.Screen, questions []question.Question) (screen *Screen, err error) {
	screen = &Screen{Node: f.node.ID, Fields: question.Describe(questions)}
	if screen.Title, err = g.forPeople(step.Title); err != nil {
		return nil, err
	}
	screen.Title = cmp.Or(screen.Title, f.node.Label)
	if screen.Description, err = g.forPeople(step.Description); err != nil || step.Form == nil {
		return screen, err
	}
	form := step.Form
	screen.Fields, screen.ObjectName, screen.IDVariable, screen.Mode = []question.Input{}, form.Object, form.IDVariable, "create"
	if form.Edit {
		screen.Mode = "edit"
	}
	if screen.RecordID, err = g.text(form.RecordID); err != nil {
		return nil, err
	}
	screen.Defaults.V, err = g.fieldValues(form.Object, form.Defaults)
	return screen, err
}

// liveScreen returns the screen at which the run waits, if any, with its defaults under their fields' present names.
func (e *entry) liveScreen(data *records.Session) (*Screen, error) {
	if e.Screen == nil || e.Screen.Defaults.V == nil {
		return e.Screen, nil
	}
	log, err := renamesAfter(data.Tx, e.ScreenRename)
	screen, old, renamed := *e.Screen, namesBefore(data.Live, log), map[string]any{}
	defaults, _ := screen.Defaults.V.(map[string]any)
	for name, v := range defaults {
		if live := old.live(data.Live, screen.ObjectName, name); live != "" {
			renamed[live] = v
		}
	}
	screen.Defaults.V = renamed
	return &screen, err
}

// answerScreen goes on from a screen. Bad answers are a Refusal, which undoes
// the transaction and so leaves the run paused.
func answerScreen(g *segment, f *frame, given map[string]any) error {
	step, _ := f.node.Step.(*flowplan.Screen)
	questions, err := screenQuestions(g, f, step)
	if err != nil {
		return err
	}
	answers, err := question.Check(questions, given, "inputs")
	if err != nil {
		return err
	}
	if form := step.Form; form != nil && form.IDVariable != "" {
		data := g.system(f.call, form.Object)
		data.Actor.System = false
		if _, err := data.Get(form.Object, value.Text(answers[form.IDVariable])); problem.CodeOf(err) == problem.NotFound {
			return problem.Reword(problem.Refuse(problem.Invalid, problem.Path("inputs").Key(form.IDVariable), "there is no such record of %s; save the record first, and give its id", form.Object),
				"the record has been deleted, or you may not see it")
		} else if err != nil {
			return err
		}
	}
	g.leaveChain()
	return takeAnswers(g, f, answers)
}

func takeAnswers(g *segment, f *frame, answers map[string]any) error {
	for name, v := range answers {
		f.set(name, v)
	}
	return g.complete(f)
}

// pretendScreen answers a screen from the dry run's inputs, or stops there.
func pretendScreen(g *segment, f *frame, screen *Screen, questions []question.Question) error {
	g.record(f, Effect{Type: "screen", Title: screen.Title, Message: screen.Description})
	answers, err := question.Check(questions, g.dry.given("", questions), "inputs")
	if problem.CodeOf(err) == problem.Invalid {
		return g.stopAt(f, "%v", err)
	} else if err != nil {
		return err
	}
	g.keepWrites()
	return takeAnswers(g, f, answers)
}

func hiddenFields(g *segment, run *parked, given map[string]any) ([]string, error) {
	g.entry = *run.entry
	if err := g.restore(run.saved); err != nil {
		return nil, err
	}
	step, _ := g.top().node.Step.(*flowplan.Screen)
	questions, err := screenQuestions(g, g.top(), step)
	if err != nil {
		return nil, err
	}
	return question.Inapplicable(questions, given)
}
