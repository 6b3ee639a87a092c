package faults

import (
	"regexp"
	"testing"

	"github.com/draftgate/draftgate/internal/testing/harness"
)

func TestAWaitingFormsDefaultsFollowTheirFields(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	job := func(fields string) harness.Item {
		return harness.NewItem("object", "job", `{"label":"Job","fields":{`+fields+`}}`)
	}
	ask := func(defaults string) harness.Item {
		return harness.LineFlow("ask", `"type":"screen"`, `{}`, `"type":"screen","config":{"objectName":"job","defaults":`+defaults+`}`)
	}
	s.Admin.Publish(job(`"net":{"type":"number"},"tax":{"type":"number"},"note":{"type":"text"}`), ask(`{"net":100,"tax":7,"note":"hello"}`),
		harness.NewItem("action", "ask", `{"label":"Ask","type":"flow","target":"ask","ai":{"exposed":true,"description":"Shows the form for a new job, with its usual amounts."}}`))
	agent := s.Admin.NewKey(harness.AllScopes...)
	start := func() string { return agent.MustTool("run_action", `{"actionName":"ask"}`).Get("result.runId").Str }
	earlier := start()
	s.Admin.Publish(job(`"net":{"type":"number","renamedFrom":"tax"},"tax":{"type":"number","renamedFrom":"net"},"remark":{"type":"text","renamedFrom":"note"}`),
		ask(`{"tax":100,"net":7,"remark":"hello"}`))
	for when, run := range map[string]string{"before": earlier, "after": start()} {
		form := s.Admin.Do("GET", "/console/app/runs/"+run+"/screen", nil).Body
		for field, want := range map[string]string{"tax": "100", "net": "7", "remark": "hello"} {
			if !regexp.MustCompile(`<input[^>]* name="[\w.]*` + field + `"[^>]* value="` + want + `"`).MatchString(form) {
				t.Errorf("a run from %s the rename does not offer %s as %s: %s", when, want, field, form)
			}
		}
	}
}
