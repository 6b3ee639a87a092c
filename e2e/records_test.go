package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/testing/corpus"
	"github.com/draftgate/draftgate/internal/testing/harness"
)

// draftExampleApp drafts the items of a corpus app that have no errors.
func draftExampleApp(t *testing.T, admin *harness.Client, app string) {
	t.Helper()
	var items []harness.Item
	for _, item := range corpus.Items(t, app) {
		items = append(items, harness.NewItem(item.Type, item.Name, item.Definition))
	}
	admin.Must("POST", "/api/v1/import", map[string]any{"items": items, "skipUnsupported": true})
}

func TestExampleAppsServeTheirSeedData(t *testing.T) {
	s := harness.Start(t)
	for _, app := range []string{"crm", "todo"} {
		draftExampleApp(t, s.Admin, app)
		s.Admin.Publish()
	}
	s.Admin.Publish(harness.NewItem("permission", "todo_user", `{"objects":{"todo_task":{"allowRead":true,"allowCreate":true,"allowEdit":true}}}`))
	member := s.NewUser("member", "member", "crm_sales_user", "todo_user")

	// The figures that the answers must show come from the seed files.
	var deals gjson.Result
	for _, item := range corpus.Items(t, "crm") {
		if item.Type == "seed" && item.Name == "crm_opportunity" {
			deals = gjson.GetBytes(item.Definition, "records")
		}
	}
	var wonCount, wonAmount int64
	for _, deal := range deals.Get(`#(stage=="closed_won")#`).Array() {
		wonCount, wonAmount = wonCount+1, wonAmount+deal.Get("amount").Int()
	}
	const byStage = `[{"function":"count","alias":"n"},{"function":"sum","field":"amount","alias":"amount"}]`
	won := fmt.Sprintf(`{"stage":"closed_won","n":%d,"amount":%d}`, wonCount, wonAmount)

	for _, person := range []*harness.Client{s.Admin, member} {
		agent := person.NewKey("data:read", "data:write")
		acme := agent.MustTool("query_records", `{"objectName":"crm_account","where":{"name":"Acme Corp"}}`).Get("records.0")
		id := acme.Get("id").Str
		wantJSONAt(t, agent.MustTool("get_record", `{"objectName":"crm_account","recordId":"`+id+`"}`), "@this", acme.Raw)
		wantJSONAt(t, agent.Must("GET", "/api/v1/data/crm_account/"+id, nil), "@this", acme.Raw)
		wantJSONAt(t, agent.Must("GET", "/api/v1/data/crm_opportunity?where="+url.QueryEscape(`{"account":"`+id+`"}`), nil), "records.#.name", deals.Get(`#(account=="Acme Corp")#.name`).Raw)
		wantJSONAt(t, agent.MustTool("aggregate_records", `{"objectName":"crm_opportunity","groupBy":["stage"],"aggregations":`+byStage+`}`), `rows.#(stage=="closed_won")`, won)
		wantJSONAt(t, agent.Must("GET", "/api/v1/aggregate/crm_opportunity?"+url.Values{"groupBy": {`["stage"]`}, "aggregations": {byStage}}.Encode(), nil), `rows.#(stage=="closed_won")`, won)

		wantJSONAt(t, agent.MustTool("query_records", `{"objectName":"todo_task","limit":3}`), "[total,hasMore,records.#]", "[8,true,3]")
		created := agent.Do("POST", "/api/v1/data/todo_task", `{"subject":"Water the plants","status":"not_started","priority":"low"}`)
		if created.Status != http.StatusCreated {
			t.Fatal(created)
		}
		task := "/api/v1/data/todo_task/" + created.Get("id").Str
		wantJSONAt(t, agent.Must("PATCH", task, `{"priority":"high"}`), "record.[priority,owner_id]", `["high","`+person.UserID+`"]`)
		if deleted := agent.Do("DELETE", task, nil); (deleted.Status == http.StatusForbidden) != (person == member) {
			t.Errorf("only the admin may delete, but got %s", deleted)
		}
	}
	if answer := s.NewUser("visitor", "member").Do("GET", "/api/v1/data/crm_opportunity", nil); answer.Status != http.StatusForbidden {
		t.Errorf("a member with no permission set got %s", answer)
	}
}

func TestShowcaseSeedsLoad(t *testing.T) {
	s := harness.Start(t)
	draftExampleApp(t, s.Admin, "showcase")
	s.Admin.Publish()
	for object, count := range map[string]string{"showcase_account": "14", "showcase_contact": "32", "showcase_expense_line": "13", "showcase_task": "10"} {
		wantJSONAt(t, s.Admin.Must("GET", "/api/v1/data/"+object, nil), "total", count)
	}
}

func startWithTickets(t *testing.T, env ...string) (*harness.Server, *harness.Client) {
	s := harness.StartWith(t, &harness.Server{Env: env})
	s.Admin.Publish(
		harness.NewItem("object", "ticket", `{"fields":{"subject":{"type":"text"},"due":{"type":"date"},"amount":{"type":"number","defaultValue":9007199254740993},
			"notes":{"type":"textarea"},"token":{"type":"secret"}},"validations":[{"type":"script","name":"known","condition":"record.token != null && record.token != 'hush'","message":"Unknown"}]}`),
		harness.NewItem("object", "copy", `{"fields":{"due":{"type":"date"},"amount":{"type":"number"},"message":{"type":"text"}}}`),
		harness.NewItem("flow", "copy_ticket", `{"label":"Copy","type":"record_change","nodes":[
			{"id":"s","type":"start","label":"Start","config":{"objectName":"ticket","triggerType":"record-after-create","condition":"record.subject == 'copy'"}},
			{"id":"c","type":"create_record","label":"Copy","config":{"objectName":"copy","fields":{"due":"{record.due}","amount":"{record.amount}","message":"It costs {record.amount}"}}}],
			"edges":[{"id":"e","source":"s","target":"c"}]}`))
	return s, s.Admin.NewKey("data:read", "data:write")
}

func TestADateIsTheSameInEveryTimeZone(t *testing.T) {
	s, agent := startWithTickets(t, "TZ=America/New_York")
	for i, zone := range []string{"America/New_York", "Pacific/Kiritimati"} {
		s.Env = []string{"TZ=" + zone}
		s.Restart()
		agent.MustTool("create_record", `{"objectName":"ticket","data":{"subject":"copy","due":"2027-05-01"}}`)
		for _, object := range []string{"ticket", "copy"} {
			wantJSONAt(t, agent.MustTool("query_records", `{"objectName":"`+object+`","where":{"due":"2027-05-01"}}`), "[total,records.0.due]", fmt.Sprintf(`[%d,"2027-05-01"]`, i+1))
			wantJSONAt(t, agent.MustTool("aggregate_records", `{"objectName":"`+object+`","timezone":"`+zone+`","groupBy":[{"field":"due","dateGranularity":"month"}],"aggregations":[{"function":"count","alias":"n"}]}`),
				"rows", fmt.Sprintf(`[{"due":"2027-05","n":%d}]`, i+1))
		}
	}
}

func TestNumbersKeepTheirDigits(t *testing.T) {
	_, agent := startWithTickets(t)
	for _, data := range []string{`{"subject":"copy","amount":9007199254740993}`, `{"subject":"copy"}`} {
		response := agent.Do("POST", agent.MCPPath, harness.ToolCall("create_record", `{"objectName":"ticket","data":`+data+`}`))
		if !strings.Contains(response.Body, `"amount":9007199254740993`) || strings.Contains(response.Body, "9007199254740992") {
			t.Errorf("the digits changed: %s", response)
		}
	}
	agent.Must("POST", "/api/v1/data/ticket", `[{"subject":"copy","amount":12345678},{"amount":0.1},{"amount":0.2},{"amount":9007199254740992}]`)
	wantJSONAt(t, agent.Must("GET", "/api/v1/data/copy", nil), "records.#.[amount,message]",
		`[[9007199254740993,"It costs 9007199254740993"],[9007199254740993,"It costs 9007199254740993"],[12345678,"It costs 12345678"]]`)
	wantJSONAt(t, agent.MustTool("query_records", `{"objectName":"ticket","where":{"amount":{"$gt":9007199254740992}}}`), "total", "2")
	wantJSONAt(t, agent.MustTool("aggregate_records", `{"objectName":"ticket","where":{"amount":{"$lt":1}},"aggregations":[{"function":"sum","field":"amount","alias":"n"}]}`), "rows.0.n", "0.3")
}

func TestRecordsAndTheirSecretsOutliveACrash(t *testing.T) {
	s, agent := startWithTickets(t)
	id := agent.Must("POST", "/api/v1/data/ticket", `{"token":"hush"}`).Get("id").Str
	s.Kill()
	s.Restart()
	// The rule passes only if the secret still decrypts.
	wantJSONAt(t, agent.Must("PATCH", "/api/v1/data/ticket/"+id, `{"subject":"after"}`), "record.token", `"••••••••"`)
}

func TestDataRoutes(t *testing.T) {
	_, agent := startWithTickets(t)
	long := `{"notes":"` + strings.Repeat("n", 20<<10) + `"}`
	agent.Must("POST", "/api/v1/data/ticket", "["+strings.Repeat(long+",", 59)+long+"]")
	wantJSONAt(t, agent.Must("GET", "/api/v1/data/ticket", nil), "[records.#,total]", "[50,60]")
	wantJSONAt(t, agent.MustTool("query_records", `{"objectName":"ticket"}`), "[records.#,total,nextOffset,warnings.#]", "[1,60,1,1]")
	wantJSONAt(t, agent.Must("GET", "/api/v1/data/ticket?limit=1&offset=59&fields="+url.QueryEscape(`["due"]`), nil), "[records,hasMore]", `[[{"due":null}],false]`)
	for _, c := range []struct {
		method, path, body string
		status             int
	}{
		{"GET", "ticket?subject=a", "", http.StatusUnprocessableEntity},
		{"GET", "ticket?where=%7B", "", http.StatusUnprocessableEntity},
		{"GET", "ticket/missing", "", http.StatusNotFound},
		{"GET", "sys_api_key", "", http.StatusNotFound},
		{"POST", "ticket", "", http.StatusUnprocessableEntity},
		{"POST", "ticket", `{"subject":`, http.StatusBadRequest},
		{"POST", "ticket", `[{"subject":"a"},{"due":"soon"}]`, http.StatusUnprocessableEntity},
		{"POST", "ticket?dryRun=true", `{}`, http.StatusUnprocessableEntity},
		{"POST", "ticket", `{"id":"mine"}`, http.StatusForbidden},
		{"POST", "ticket", `{"notes":"` + strings.Repeat("n", 5<<20) + `"}`, http.StatusRequestEntityTooLarge},
		{"PATCH", "ticket/missing", `{}`, http.StatusNotFound},
	} {
		if answer := agent.Do(c.method, "/api/v1/data/"+c.path, c.body); answer.Status != c.status || answer.Get("errors.#").Int() == 0 {
			t.Errorf("%s %s gave %s, want status %d", c.method, c.path, answer, c.status)
		}
	}
	wantJSONAt(t, agent.Must("GET", "/api/v1/data/ticket?limit=1", nil), "total", "60")
}
