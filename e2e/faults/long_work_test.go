package faults

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/testing/harness"
)

var accounts = flag.Int("accounts", 4000, "how many records the tests of long work go through")

// bodyNode is a loop over {rows} whose body is a line of nodes.
func bodyNode(nodes ...string) string {
	var written, edges []string
	for i, node := range nodes {
		written = append(written, fmt.Sprintf(`{"id":"b%d","label":"Step",%s}`, i, node))
		if i > 0 {
			edges = append(edges, fmt.Sprintf(`{"id":"be%d","source":"b%d","target":"b%[1]d"}`, i, i-1))
		}
	}
	return `"type":"loop","config":{"collection":"{rows}","iteratorVariable":"row","body":{"nodes":[` + strings.Join(written, ",") + `],"edges":[` + strings.Join(edges, ",") + `]}}`
}

const (
	getAccounts = `"type":"get_record","config":{"objectName":"account","limit":100000,"outputVariable":"rows"}`
	addOne      = `"type":"update_record","config":{"objectName":"account","filter":{"id":"{row.id}"},"fields":{"bal":"{row.bal + 1}"}}`
)

// withAccounts publishes flows that a new note starts, fills in accounts with a balance of 100, and returns the last two ids.
func withAccounts(s *harness.Server, flows ...harness.Item) (agent *harness.Client, last []string) {
	s.Admin.Publish(append(flows, textObject("note"),
		harness.NewItem("object", "account", `{"label":"Account","fields":{"name":{"type":"text"},"bal":{"type":"number"},"marked":{"type":"boolean"}}}`))...)
	agent = s.Admin.NewKey(harness.AllScopes...)
	account := `{"bal":100,"name":"` + strings.Repeat("x", 400) + `"}`
	for left := *accounts; left > 0; left -= 10_000 {
		agent.Must("POST", "/api/v1/data/account", "["+strings.Repeat(account+",", min(left, 10_000)-1)+account+"]")
	}
	for _, id := range agent.MustTool("query_records", `{"objectName":"account","limit":2,"orderBy":[{"field":"id","order":"desc"}]}`).Get("records.#.id").Array() {
		last = append(last, id.Str)
	}
	return agent, last
}

func startLongWork(t *testing.T, agent *harness.Client) {
	t.Helper()
	if answer := agent.MustTool("create_record", `{"objectName":"note","data":{"text":"go"}}`); !strings.Contains(answer.Raw, "goes on in the background") {
		t.Fatalf("the caller is not told that the run goes on: %s", answer.Raw)
	}
}

func wantAccounts(t *testing.T, agent *harness.Client, where string, want int) {
	t.Helper()
	if got := count(agent, "account", where); got != want {
		t.Errorf("%d accounts match %s, want %d", got, where, want)
	}
}

func TestALongLoopKeepsWhatPeopleDoMeanwhile(t *testing.T) {
	t.Parallel()
	onBothBackEnds(t, func(t *testing.T, s *harness.Server) {
		agent, last := withAccounts(harness.StartWith(t, s), onCreate("interest", "note", getAccounts, bodyNode(addOne)))
		startLongWork(t, agent)
		agent.MustTool("update_record", `{"objectName":"account","recordId":"`+last[0]+`","data":{"bal":600}}`)
		agent.MustTool("delete_record", `{"objectName":"account","recordId":"`+last[1]+`"}`)
		loopIsBehind := count(agent, "account", `{"bal":100}`) > 0
		awaitRuns(t, agent)
		wantAccounts(t, agent, `{"bal":101}`, *accounts-2)
		if loopIsBehind {
			wantAccounts(t, agent, `{"bal":601}`, 1)
		}
	})
}

func TestAChangeOfManyRecordsSurvivesACrash(t *testing.T) {
	t.Parallel()
	onBothBackEnds(t, func(t *testing.T, s *harness.Server) {
		t.Parallel()
		// The second flow shows each time that the first reaches a record.
		agent, _ := withAccounts(harness.StartWith(t, s),
			onCreate("mark", "note", `"type":"update_record","config":{"objectName":"account","multi":true,"fields":{"marked":true}}`),
			harness.LineFlow("tally", `"type":"record_change"`, `{"objectName":"account","triggerType":"record-before-update"}`,
				`"type":"update_record","config":{"objectName":"account","filter":{"id":"{record.id}"},"fields":{"bal":"{bal + 1}"}}`))
		startLongWork(t, agent)
		s.Kill()
		s.Restart()
		awaitRuns(t, agent)
		wantAccounts(t, agent, `{"bal":101,"marked":true}`, *accounts)
	})
}

// waitingRuns is a backup of format 1. Each run that waits in it was started by a job whose kind names the flow:
//
//	whole     has read 100 accounts of the group whole, and waits for a signal at the second; it adds 1 to each
//	mapped    does the same in a subflow, on the chosen fields of 70 accounts of the group mapped
//	busy      does the same to 100 accounts of the group busy, and has given way to other writers
//	approval  and screen then write the note "<kind> <amount> <previous amount or answer>"
//	deleted   has passed its timer, and writes the note "deleted <amount>" of its deleted job
const waitingRuns = "testdata/backups/v0.1-waiting-runs.backup"

func TestRunsThatWaitInAnOldStoreGoOnWithCurrentRecords(t *testing.T) {
	t.Parallel()
	onBothBackEnds(t, func(t *testing.T, s *harness.Server) {
		mustRun(t, s, "restore", waitingRuns)
		admin := harness.Launch(t, s).SignIn(harness.AdminEmail)
		agent := admin.NewKey(harness.AllScopes...)
		find := func(object, where string) string {
			return agent.MustTool("query_records", `{"objectName":"`+object+`","where":`+where+`}`).Get("records.0.id").Raw
		}
		runOf := func(flow string) string {
			return agent.MustTool("list_flow_runs", `{"status":"waiting","flow":"`+flow+`"}`).Get("runs.0.id").Str
		}
		for _, group := range []string{"whole", "mapped"} {
			for _, place := range []string{"1", "50"} { // the current row, and one to come
				agent.MustTool("update_record", `{"objectName":"account","recordId":`+find("account", `{"group":"`+group+`","place":`+place+`}`)+`,"data":{"bal":600}}`)
			}
			agent.MustTool("delete_record", `{"objectName":"account","recordId":`+find("account", `{"group":"`+group+`","place":60}`)+`}`)
		}
		for _, kind := range []string{"approval", "screen"} {
			agent.MustTool("update_record", `{"objectName":"job","recordId":`+find("job", `{"kind":"`+kind+`"}`)+`,"data":{"amount":40000}}`)
		}
		admin.Publish(harness.NewItem("object", "job", `{"label":"Job","fields":{"kind":{"type":"text"},
			"amount":{"type":"number","renamedFrom":"other"},"other":{"type":"number","renamedFrom":"amount"}}}`))

		for _, flow := range []string{"whole", "mapped"} {
			admin.Must("POST", "/api/v1/runs/signal", `{"runId":"`+runOf(flow)+`"}`)
		}
		admin.Must("POST", "/api/v1/approvals/"+admin.Must("GET", "/api/v1/approvals", nil).Get("approvals.0.id").Str, `{"decision":"approve"}`)
		admin.Must("POST", "/api/v1/runs/resume", `{"runId":"`+runOf("screen")+`","inputs":{"answer":"yes"}}`)
		awaitRuns(t, agent)
		for where, want := range map[string]int{
			`{"group":"whole","bal":101}`: 97, `{"group":"whole","bal":601}`: 2,
			`{"group":"mapped","bal":101}`: 67, `{"group":"mapped","bal":601}`: 2, `{"group":"busy","bal":101}`: 100,
		} {
			wantAccounts(t, agent, where, want)
		}
		notes := agent.MustTool("query_records", `{"objectName":"note","orderBy":[{"field":"text"}]}`).Get("records.#.text").Raw
		if notes != `["approval 40000 1","deleted 7","screen 40000 yes"]` {
			t.Errorf("the notes are %s", notes)
		}
	})
}
