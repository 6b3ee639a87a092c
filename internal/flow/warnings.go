package flow

import (
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/catalog"
)

// flowTerm is a flow's name for agents, and its label for people.
func flowTerm(live *catalog.Catalog, name string) problem.Term {
	term := problem.Term{Agent: name, Person: name}
	if item, ok := live.Item(flowKey(name)); ok {
		term.Person = "“" + item.Label() + "”"
	}
	return term
}

// warnOfFailure tells the request's caller that an after-trigger failed. They learn no
// more of the run than the history would show them.
func warnOfFailure(data *records.Session, e *entry) {
	if data.Warnings == nil {
		return
	}
	caller := data.Warnings.For
	v := viewer{caller, data.As(records.Actor{User: caller})}
	if !v.maySee(e) {
		data.Warnings.Add(problem.Termf("a flow that this set off in turn failed, so its work was not done; tell an admin"))
		return
	}
	data.Warnings.Add(problem.Termf("the flow %s then failed, so its work was not done%s", flowTerm(data.Live, e.Flow), problem.ForAgents(": "+v.show(e).Error)))
}

const goesOn = "has much to do and goes on in the background, so not all of its changes are made yet"

// warnOfDelay tells the request's caller that an after-trigger has not finished with their write.
func warnOfDelay(data *records.Session, e *entry) {
	if data.Warnings == nil {
		return
	}
	caller := data.Warnings.For
	if !(viewer{caller, data.As(records.Actor{User: caller})}).maySee(e) {
		data.Warnings.Add(problem.Termf("a flow that this set off in turn %s", goesOn))
		return
	}
	data.Warnings.Add(problem.Termf("the flow %s %s%s", flowTerm(data.Live, e.Flow), goesOn, problem.ForAgents("; list_flow_runs shows when it has finished")))
}
