package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/testing/harness"
)

// startWithRegions publishes deals that a clerk reaches unless their account is
// in the south, and accounts that only an admin reads.
func startWithRegions(t *testing.T) *harness.Server {
	s := harness.Start(t)
	s.Admin.Publish(
		harness.NewItem("object", "account", `{"fields":{"name":{"type":"text"},"credit":{"type":"number"},
			"region":{"type":"select","options":[{"label":"Up north","value":"north"},{"label":"Down south","value":"south"}]}}}`),
		harness.NewItem("object", "deal", `{"sharingModel":"public_read_write","fields":{"name":{"type":"text"},"amount":{"type":"number"},"account":{"type":"lookup","reference":"account"}}}`),
		harness.NewItem("seed", "account", `{"records":[{"name":"Zenith","region":"north","credit":100},{"name":"Apex","region":"south"}]}`),
		harness.NewItem("seed", "deal", `{"records":[{"name":"Printer one","amount":1,"account":"Zenith"},{"name":"Printer two","amount":20,"account":"Apex"},{"name":"Printer three","amount":300}]}`),
		harness.NewItem("view", "deal", `{"list":{"columns":["name","account.region"],
			"tabs":[{"name":"southern","filter":[{"field":"account.region","operator":"equals","value":"south"}]}]}}`),
		harness.NewItem("permission", "clerk", `{"objects":{"deal":{"allowRead":true,"allowEdit":true}},"rowLevelSecurity":[
			{"name":"region","object":"deal","operation":"all","using":"account.region != 'south'","check":"amount <= account.credit"}]}`))
	return s
}

func TestARowPolicyReadsThroughALookup(t *testing.T) {
	s := startWithRegions(t)
	person := s.NewUser("clerk", "author", "clerk")
	agent := person.NewKey("data:read", "data:write", "metadata:read")

	listed := agent.MustTool("query_records", `{"objectName":"deal"}`)
	wantJSONAt(t, listed, "[records.#.name,total]", `[["Printer one"],1]`)
	wantJSONAt(t, agent.MustTool("aggregate_records", `{"objectName":"deal","aggregations":[{"function":"sum","field":"amount","alias":"n"}]}`), "rows.0.n", "1")
	wantJSONAt(t, agent.MustTool("search_knowledge", `{"query":"printer"}`), "results.#.passage", `["Printer one"]`)
	for _, hidden := range s.Admin.Must("GET", "/api/v1/data/deal", nil).Get(`records.#(amount>1)#.id`).Array() {
		hasStatus(t, agent.Do("GET", "/api/v1/data/deal/"+hidden.Str, nil), http.StatusNotFound)
	}
	hasStatus(t, agent.Do("GET", "/api/v1/data/account", nil), http.StatusForbidden)

	const flow = `{"name":"probe","label":"Probe","type":"autolaunched","runAs":"system","variables":[{"name":"found","type":"list","isOutput":true}],"nodes":[
		{"id":"s","type":"start","label":"Start"},{"id":"g","type":"get_record","label":"Get","config":{"objectName":"deal","limit":9,"outputVariable":"found"}}],
		"edges":[{"id":"e","source":"s","target":"g"}]}`
	wantJSONAt(t, agent.MustTool("dry_run_flow", `{"flow":`+flow+`}`), "outputs.found.#.name", `["Printer one"]`)

	deal := "/api/v1/data/deal/" + listed.Get("records.0.id").Str
	agent.Must("PATCH", deal, `{"amount":100}`)
	hasStatus(t, agent.Do("PATCH", deal, `{"amount":101}`), http.StatusForbidden)
	hasStatus(t, agent.Do("PATCH", deal, `{"account":null}`), http.StatusForbidden)

	s.Admin.Must("PATCH", "/api/v1/data/account/"+listed.Get("records.0.account").Str, `{"region":"south"}`)
	hasStatus(t, agent.Do("GET", deal, nil), http.StatusNotFound)
}

func TestAListShowsAndFiltersThroughALookupAsItsReader(t *testing.T) {
	s := startWithRegions(t)
	for _, c := range []struct {
		reader        *harness.Client
		query, absent string
		shown         []string
	}{
		{s.Admin, "", "Apex", []string{"Up north", "Down south", "Printer three"}},
		{s.Admin, "?tab=southern", "Printer one", []string{"Printer two"}},
		{s.NewUser("clerk", "member", "clerk"), "", "Up north", []string{"Printer one"}},
	} {
		page := c.reader.Do("GET", "/console/app/objects/deal"+c.query, nil)
		if hasStatus(t, page, http.StatusOK, c.shown...); strings.Contains(page.Body, c.absent) {
			t.Errorf("the list%s shows %s", c.query, c.absent)
		}
	}
}

func TestPathsAreCheckedBothWays(t *testing.T) {
	s := startWithRegions(t)
	agent := s.Admin.NewKey()
	for condition, want := range map[string]string{
		`acount.region == 'north'`: `did you mean "account"?`, `account.regoin == 'north'`: `did you mean "region"?`,
		`account.region == 'nort'`: `did you mean "north"?`, `account.credit == 'high'`: `does not fit the number field credit`,
	} {
		refused := agent.Tool("create_metadata", fmt.Sprintf(`{"type":"sharing_rule","name":"northern","definition":
			{"type":"criteria","object":"deal","condition":%q,"sharedWith":{"type":"field","value":"account.owner_id"}}}`, condition))
		if errs := refused.Get("errors").Array(); len(errs) != 1 || !strings.HasPrefix(errs[0].Str, "condition: ") || !strings.Contains(errs[0].Str, want) {
			t.Errorf("%s: %s", condition, refused.Raw)
		}
	}

	warnings := agent.MustTool("update_metadata", `{"type":"object","name":"account","patch":{"fields":{"region":null}}}`).Get("warnings").Raw
	for _, dependent := range []string{"permission.clerk.rowLevelSecurity.region.using", "view.deal.list.columns.1"} {
		if !strings.Contains(warnings, dependent) {
			t.Errorf("removing the field does not warn of %s: %s", dependent, warnings)
		}
	}
	hasStatus(t, s.Admin.Do("POST", "/api/v1/publish", s.Admin.Pending()), http.StatusUnprocessableEntity, "clerk")
}
