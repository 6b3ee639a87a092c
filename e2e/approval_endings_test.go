package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/testing/harness"
)

const (
	claimObject = `{"label":"Claim","sharingModel":"public_read_write","fields":{"name":{"type":"text"},"amount":{"type":"number"},
		"who":{"type":"text"},"round":{"type":"number"},"state":{"type":"text"}}}`
	askBoth = `"type":"approval","config":{"approvers":[{"type":"expression","value":"current.who"}],"behavior":"unanimous","lockRecord":false,"approvalStatusField":"state"}`
)

// claimFlow runs whenever a claim's round changes.
func claimFlow(nodes ...string) harness.Item {
	return harness.LineFlow("claim_ask", `"type":"autolaunched"`, `{"objectName":"claim","triggerType":"record-after-update","condition":"record.round != previous.round"}`, nodes...)
}

// claims is a server on which the admin submits claims to two members.
type claims struct {
	*harness.Server
	t        *testing.T
	ann, bob *harness.Client
}

func startClaims(t *testing.T, nodes ...string) claims {
	s := harness.Start(t)
	s.Admin.Publish(harness.NewItem("object", "claim", claimObject), claimFlow(nodes...))
	return claims{s, t, s.NewUser("ann", "member"), s.NewUser("bob", "member")}
}

// submit returns the address of a new claim that has been sent for approval.
func (c claims) submit(field, state string) string {
	claim := "/api/v1/data/claim/" + addRecord(c.Admin, "claim", `{"amount":1,"`+field+`":"`+state+`","who":"`+c.ann.UserID+","+c.bob.UserID+`"}`)
	c.Admin.Must("PATCH", claim, `{"round":1}`)
	return claim
}

func (c claims) wantField(claim, field, want string) {
	c.t.Helper()
	if got := c.Admin.Must("GET", claim, nil).Get(field).Str; got != want {
		c.t.Errorf("%s is %q, want %q", field, got, want)
	}
}

func (c claims) newestWaiting() string {
	return c.Admin.Must("GET", "/api/v1/runs?status=waiting", nil).Get("runs.0.id").Str
}

func (c claims) cancelNewest() {
	c.Admin.Must("POST", "/api/v1/runs/"+c.newestWaiting()+"/cancel", nil)
}

func approveOldest(person *harness.Client) gjson.Result {
	return person.Must("POST", "/api/v1/approvals/"+person.Must("GET", "/api/v1/approvals", nil).Get("approvals.0.id").Str, `{"decision":"approve"}`)
}

func TestARequestThatEndsUndecidedIsNoLongerPending(t *testing.T) {
	c := startClaims(t, askBoth)
	for before, after := range map[string]string{"draft": "draft", "approved": "", "rejected": ""} {
		claim := c.submit("state", before)
		c.wantField(claim, "state", "pending")
		c.cancelNewest()
		c.wantField(claim, "state", after)
	}

	// It stays pending while a second request waits.
	claim := c.submit("state", "draft")
	c.Admin.Must("PATCH", claim, `{"round":2}`)
	c.cancelNewest()
	c.wantField(claim, "state", "pending")
	c.cancelNewest()
	c.wantField(claim, "state", "draft")

	c.Admin.Publish(claimFlow(`"timeoutMs":1000,` + askBoth))
	claim = c.submit("state", "draft")
	harness.Eventually(t, "the request times out", func() bool { return c.newestWaiting() == "" })
	c.wantField(claim, "state", "draft")

	// A rollback cancels the run, and renames the field as it does so.
	c.Admin.Publish(harness.NewItem("object", "claim", strings.Replace(claimObject, `"state":{`, `"stage":{"renamedFrom":"state",`, 1)),
		claimFlow(strings.Replace(askBoth, `"state"`, `"stage"`, 1)))
	claim = c.submit("stage", "draft")
	c.wantField(claim, "stage", "pending")
	c.Admin.Must("POST", "/api/v1/releases/3/rollback", `{}`)
	c.wantField(claim, "state", "draft")
}

func TestARequiredStatusIsResetToo(t *testing.T) {
	c := startClaims(t, askBoth)
	c.Admin.Publish(harness.NewItem("object", "claim", strings.Replace(claimObject, `"state":{`, `"state":{"defaultValue":"draft","required":true,`, 1)))
	for before, after := range map[string]string{"rejected": "rejected", "approved": "draft"} {
		claim := c.submit("state", before)
		c.cancelNewest()
		c.wantField(claim, "state", after)
	}
}

func TestAnOutdatedVoteReturnsToTheInbox(t *testing.T) {
	c := startClaims(t, askBoth, `"type":"update_record","config":{"objectName":"claim","filter":{"id":"gone"},"fields":{"amount":1}}`)
	claim := c.submit("state", "draft")
	hasBadge := func() bool {
		return strings.Contains(c.ann.Do("GET", "/console/app/browse", nil).Body, `Inbox<span class="count">1<`)
	}
	wantJSONAt(t, approveOldest(c.ann), "status", `"pending"`)
	if hasBadge() {
		t.Error("the badge counts a request whose vote stands")
	}
	c.Admin.Must("PATCH", claim, `{"amount":2}`)
	if !hasBadge() {
		t.Error("the badge misses the request whose vote is outdated")
	}
	wantJSONAt(t, approveOldest(c.bob), "status", `"pending"`)

	// The decision stands although the run then fails.
	wantJSONAt(t, approveOldest(c.ann), "[status,runStatus,warnings.#]", `["approved","failed",1]`)
	c.wantField(claim, "state", "approved")
	alert := c.Admin.Must("GET", "/api/v1/notifications", nil).Get(`notifications.#(title%"*could not finish").actionUrl`).Str
	hasStatus(t, c.Admin.Do("GET", alert, nil), http.StatusOK, "The run failed at")
}

func TestRemovingAnObjectLeavesItsApproversTheirPages(t *testing.T) {
	c := startClaims(t, askBoth)
	c.submit("state", "draft")
	approveOldest(c.ann)
	c.Admin.Import(harness.NewItem("object", "other", claimObject),
		harness.LineFlow("claim_ask", `"type":"autolaunched"`, `{"objectName":"other","triggerType":"record-after-create"}`, askBoth))
	c.Admin.NewKey(harness.AllScopes...).MustTool("delete_metadata", `{"type":"object","name":"claim"}`)
	hasStatus(t, c.Admin.Do("GET", "/console/review", nil), http.StatusOK, "that will fail: 1")
	c.Admin.Publish()
	for _, person := range []*harness.Client{c.ann, c.bob} {
		hasStatus(t, person.Do("GET", "/console/app/inbox", nil), http.StatusOK)
	}
	hasStatus(t, c.bob.Do("GET", "/console/app/approvals/"+c.bob.Must("GET", "/api/v1/approvals", nil).Get("approvals.0.id").Str, nil), http.StatusOK)
	wantJSONAt(t, approveOldest(c.bob), "[ok,status]", `[false,"failed"]`)
}

func TestADeleteSaysWhatWentWithIt(t *testing.T) {
	s, buyer, _ := startPurchasing(t, true)
	request, line := addRequest(buyer)
	addRecord(buyer, "po_part", `{"line":"`+line+`"}`)
	addRecord(s.Admin, "po_part", `{"line":"`+line+`"}`) // hidden from the buyer
	supplier := addRecord(buyer, "po_supplier", `{"name":"Acme"}`)
	buyer.Must("PATCH", "/api/v1/data/po_request/"+request, `{"supplier":"`+supplier+`"}`)
	wantJSONAt(t, buyer.NewKey("data:read", "data:write").MustTool("delete_record", `{"objectName":"po_supplier","recordId":"`+supplier+`"}`),
		"cleared", `[{"object":"po_request","field":"supplier","count":1}]`)
	wantJSONAt(t, buyer.Must("DELETE", "/api/v1/data/po_request/"+request, nil),
		"[alsoDeleted,mayOmitHidden]", `[[{"object":"po_line","count":1},{"object":"po_part","count":1}],true]`)

	for _, page := range []string{"", "/edit"} {
		gone := buyer.Do("GET", "/console/app/objects/po_request/"+request+page, nil)
		if hasStatus(t, gone, http.StatusNotFound); strings.Contains(gone.Body, "query_records") {
			t.Errorf("the page of a deleted record names a tool: %s", gone.Body)
		}
	}

	request, _ = addRequest(buyer)
	if blind := buyer.NewKey("data:write").Must("DELETE", "/api/v1/data/po_request/"+request, nil); blind.Get("alsoDeleted").Exists() {
		t.Errorf("a key without data:read is told %s", blind.Raw)
	}
}

func TestANewValueKeepsASecretsHost(t *testing.T) {
	s := harness.Start(t)
	for _, step := range [][2]string{{`,"host":"api.example.com"`, "api.example.com"}, {"", "api.example.com"}, {`,"host":""`, ""}} {
		if got := s.Admin.Must("PUT", "/api/v1/secrets/token", `{"value":"v"`+step[0]+`}`).Get("host").Str; got != step[1] {
			t.Errorf("after %q the host is %q, want %q", step[0], got, step[1])
		}
	}
}
