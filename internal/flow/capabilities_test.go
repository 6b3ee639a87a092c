package flow_test

import (
	"testing"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/flow/action"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/testing/apptest"
)

func TestAFlowsRequiredPermissionsHoldWhereverItIsStarted(t *testing.T) {
	w := newWorld(t)
	const gated = asSystem + `"requiredPermissions":["pay.out"],`
	call := node("call", "subflow", `{"flowName":"pay"}`)
	w.Publish(apptest.Item(metadata.TypePermission, "treasurer", `{"objects":{},"systemPermissions":["pay.out"]}`),
		newFlow("pay", gated, manual, "", write("a", "paid")),
		newFlow("wizard", gated, manual, "", node("ask", "screen", `{"fields":[{"name":"why"}]}`), write("a", "answered")),
		newFlow("by_call", "", manual, "", call), newFlow("by_system", asSystem, manual, "", call),
		newFlow("by_map", "", manual, "", node("each", "map", `{"flowName":"pay","collection":[1]}`)))
	for _, name := range []string{"pay", "wizard", "by_call", "by_map", "by_system"} {
		w.Publish(apptest.Item(metadata.TypeAction, name, `{`+exposed+`"label":"Run","type":"flow","target":"`+name+`"}`))
	}
	clerk, treasurer := w.NewUser("clerk", auth.Member, "clerk"), w.NewUser("treasurer", auth.Member, "clerk", "treasurer").Principal()
	w.equal("the clerk's actions", w.actionNames(clerk.Principal()), "by_call by_map by_system")
	for _, name := range []string{"pay", "by_call", "by_map"} {
		for _, p := range []*auth.Principal{clerk.Principal(), w.Agent(clerk, auth.ActionsExecute)} {
			_, err := w.runAction(p, name, "", "")
			w.refused(err, problem.Forbidden, "")
		}
	}
	w.wantNotes("")
	for _, name := range []string{"pay", "by_call", "by_map"} {
		_, err := w.runAction(treasurer, name, "", "")
		w.must(err)
	}
	_, err := w.runAction(clerk.Principal(), "by_system", "", "")
	w.must(err)
	w.wantNotes("paid paid paid paid")

	// Whoever loses the capability cannot finish what they began.
	paused, err := w.runAction(treasurer, "wizard", "", "")
	w.must(err)
	w.Publish(apptest.Item(metadata.TypeCapability, "pay.out", `{}`), apptest.Item(metadata.TypePermission, "treasurer", `{"objects":{}}`))
	_, err = w.Actions.Resume(t.Context(), treasurer, action.ResumeInput{RunID: paused.Get("runId").Str, Inputs: []byte(`{}`)})
	w.refused(err, problem.Forbidden, "wizard")

	w.contains("a call with no user", w.draftErrors(newFlow("nightly", "", `{"schedule":"0 2 * * *"}`, "", call)), "has requiredPermissions")
}
