package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/draftgate/draftgate/internal/testing/harness"
)

func dealAndCase() []harness.Item {
	return []harness.Item{
		harness.NewItem("object", "opportunity", `{"label":"Opportunity","fields":{"name":{"type":"text","required":true},
			"stage":{"type":"select","options":[{"label":"Open","value":"open"},{"label":"Won","value":"won"}]}}}`),
		harness.NewItem("object", "case", `{"label":"Case","fields":{"subject":{"type":"text","required":true},"opportunity":{"type":"lookup","reference":"opportunity"}}}`),
	}
}

func createCase(subject string) string {
	return `"type":"create_record","config":{"objectName":"case","fields":{"subject":"` + subject + `"}}`
}

func wantCases(t *testing.T, agent *harness.Client, want string) {
	t.Helper()
	if got := caseSubjects(agent); got != want {
		t.Fatalf("the cases are %s, want %s", got, want)
	}
}

func caseSubjects(agent *harness.Client) string {
	return agent.MustTool("query_records", `{"objectName":"case","orderBy":[{"field":"subject","order":"asc"}]}`).Get("records.#.subject").Raw
}

func TestWinningAnOpportunityCreatesACase(t *testing.T) {
	s := harness.Start(t)
	s.Admin.Publish(dealAndCase()...)
	agent := s.Admin.NewKey(harness.AllScopes...)
	win := func(name string) {
		id := agent.MustTool("create_record", `{"objectName":"opportunity","data":{"name":"`+name+`","stage":"open"}}`).Get("id").Str
		agent.MustTool("update_record", `{"objectName":"opportunity","recordId":"`+id+`","data":{"stage":"won"}}`)
	}
	flow := string(harness.LineFlow("onboard", `"type":"record_change"`,
		`{"objectName":"opportunity","triggerType":"record-after-update","condition":"record.stage == 'won' && previous.stage != 'won'"}`, createCase("Onboard {record.name}")).Definition)

	agent.MustTool("register_flow", `{"flow":`+flow+`}`)
	win("Drafted")
	wantCases(t, agent, `[]`)
	dry := agent.MustTool("dry_run_flow", `{"name":"onboard","record":{"name":"Tried","stage":"won"},"previous":{"stage":"open"}}`)
	if got := dry.Get("[ok,triggered,path,writes.#.[op,object,fields]]").Raw; got != `[true,true,["n0","n1"],[["create","case",{"subject":"Onboard Tried"}]]]` {
		t.Errorf("the dry run: %s", dry.Raw)
	}
	sampled := agent.MustTool("register_flow", `{"dryRun":true,"flow":`+flow+`}`)
	if got := sampled.Get("[status,matched,samples.0.writes.0.fields.subject]").Raw; got != `["dry_run",1,"Onboard Drafted"]` {
		t.Errorf("the sampled run: %s", sampled.Raw)
	}

	release := s.Admin.Publish()
	win("Live")
	wantCases(t, agent, `["Onboard Live"]`)
	if runs := agent.MustTool("list_flow_runs", `{"flow":"onboard"}`); runs.Get("runs.#.status").Raw != `["completed"]` {
		t.Errorf("the history: %s", runs.Raw)
	}

	s.Admin.Must("POST", fmt.Sprintf("/api/v1/releases/%d/rollback", release), `{}`)
	win("Rolled back")
	wantCases(t, agent, `["Onboard Live"]`)
}

func TestWaitingRunsSurviveACrash(t *testing.T) {
	// The first call is never answered: the server dies while it waits.
	keys := make(chan string, 100)
	var calls atomic.Int32
	host := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		keys <- r.Header.Get("Idempotency-Key")
		if calls.Add(1) == 1 {
			<-r.Context().Done()
		}
	}))
	t.Cleanup(host.Close)
	s := harness.Start(t, "--allow-egress", host.Listener.Addr().String())
	const onCreate = `{"objectName":"opportunity","triggerType":"record-after-create"}`
	add := func(name string, nodes ...string) harness.Item {
		return harness.LineFlow(name, `"type":"record_change"`, onCreate, nodes...)
	}
	approval := `"type":"approval","config":{"approvers":[{"type":"user","value":"admin@example.com"}]}`
	s.Admin.Publish(append(dealAndCase(),
		add("timer", `"type":"wait","waitEventConfig":{"eventType":"timer","timerDuration":"PT5S"}`, createCase("timer")),
		add("call", `"type":"http","config":{"url":"`+host.URL+`"}`, createCase("call")),
		add("approval", approval, createCase("approved under the first version")))...)
	agent := s.Admin.NewKey(harness.AllScopes...)
	agent.MustTool("create_record", `{"objectName":"opportunity","data":{"name":"Deal"}}`)
	first := <-keys
	s.Kill()
	s.Restart()

	s.Admin.Publish(add("approval", approval, createCase("approved under the second version")))
	decide := "/api/v1/approvals/" + s.Admin.Must("GET", "/api/v1/approvals", nil).Get("approvals.0.id").Str
	if answer := agent.Do("POST", decide, `{"decision":"approve"}`); answer.Status != http.StatusForbidden {
		t.Errorf("a key decided an approval: %s", answer)
	}
	s.Admin.Must("POST", decide, `{"decision":"approve"}`)
	harness.Eventually(t, "the runs to end", func() bool {
		return agent.MustTool("list_flow_runs", `{"status":"waiting"}`).Get("runs.#").Int() == 0
	})
	wantCases(t, agent, `["approved under the first version","call","timer"]`)
	if second := <-keys; second != first || first == "" {
		t.Errorf("the call was repeated with the key %q, after %q", second, first)
	}
}

func TestAWebhookAndAnActionStartFlows(t *testing.T) {
	s := harness.Start(t)
	s.Admin.Publish(append(dealAndCase(),
		harness.LineFlow("intake", `"type":"api","runAs":"system"`, `{"triggerType":"api","secret":"{$secret.intake}"}`, createCase("{record.subject}")),
		harness.LineFlow("open_case", `"type":"screen"`, `{}`, `"type":"screen","config":{"fields":[{"name":"subject","required":true}]}`, createCase("{subject}")),
		harness.NewItem("action", "open_case", `{"label":"Open a case","type":"flow","target":"open_case","ai":{"exposed":true,"description":"Opens a new case, and asks what its subject is to be."}}`))...)
	s.Admin.Must("PUT", "/api/v1/secrets/intake", `{"value":"signing key"}`)

	const body = `{"subject":"hooked"}`
	for signature, status := range map[string]int{"sha256=00": http.StatusUnauthorized, harness.Signature("signing key", body): http.StatusAccepted} {
		if answer := s.Anonymous().With("X-Signature", signature).Do("POST", "/api/v1/hooks/intake", body); answer.Status != status {
			t.Errorf("with the signature %s: %s", signature, answer)
		}
	}

	if answer := s.Admin.NewKey().Tool("run_action", `{"actionName":"open_case"}`); answer.Status != http.StatusForbidden {
		t.Errorf("a key with the default scopes ran an action: %s", answer.Raw)
	}
	agent := s.Admin.NewKey("actions:execute")
	name := agent.MustTool("list_actions", `{}`).Get("actions.0.name").Str
	run := agent.MustTool("run_action", `{"actionName":"`+name+`"}`).Get("result.runId").Str
	agent.MustTool("resume_run", `{"runId":"`+run+`","inputs":{"subject":"asked"}}`)
	wantCases(t, s.Admin.NewKey(), `["asked","hooked"]`)
}
