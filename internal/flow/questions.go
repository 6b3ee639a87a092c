package flow

import (
	"github.com/draftgate/draftgate/internal/flow/question"
	"github.com/draftgate/draftgate/internal/model/flowplan"
)

// callers lists the nodes whose calls lead to the flow in progress.
func (r *run) callers() (callers []flowplan.Caller) {
	for i, f := range r.frames[1:] {
		if outer := r.frames[i]; f.isRoot {
			callers = append(callers, flowplan.Caller{Plan: outer.plan, Node: outer.node})
		}
	}
	return callers
}

// prepareQuestions prepares the questions of the node in progress.
func prepareQuestions(g *segment, planned []flowplan.Question) ([]question.Question, error) {
	questions := make([]question.Question, len(planned))
	for i, from := range planned {
		preset, err := g.eval(from.Default)
		if err != nil {
			return nil, err
		}
		name := from.Field.Name
		if _, isApproval := g.top().node.Step.(*flowplan.Approval); isApproval {
			name = g.top().node.ID + "." + name
		}
		questions[i] = question.Question{Field: g.top().plan.Asking(name, from.Field, g.data.Catalog.Flow, g.callers()...), Help: string(from.Field.Description), Placeholder: from.Placeholder, Default: preset, Zone: g.data.Now.Location(), Data: &g.data}
		if from.VisibleWhen != nil {
			questions[i].Applies = func(answers map[string]any) (bool, error) {
				defer g.showing(answers)()
				return g.holds(from.VisibleWhen)
			}
		}
	}
	return questions, nil
}
