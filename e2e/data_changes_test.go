package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/testing/browser"
	"github.com/draftgate/draftgate/internal/testing/harness"
)

func TestAPersonReviewsAndAppliesADataChange(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.Admin.Publish(
		harness.NewItem("object", "product", `{"label":"Product","pluralLabel":"Products","sharingModel":"public_read_write","fields":{"name":{"type":"text","label":"Name"},
			"price":{"type":"currency","label":"Price","max":1000},
			"state":{"type":"select","label":"State","options":[{"value":"open","label":"On sale"},{"value":"gone","label":"Sold out"}]}}}`),
		harness.NewItem("permission", "clerk", `{"objects":{"product":{"allowRead":true,"allowEdit":true,"allowDelete":true}}}`),
		harness.LineFlow("tell", `"type":"record_change"`, `{"objectName":"product","triggerType":"record-after-update","condition":"record.price != previous.price"}`,
			`"type":"notify","config":{"recipients":["{record.owner_id}"],"title":"A new price"}`))
	rows := []string{`{"name":"<b>Piano","price":990,"state":"open"}`}
	for i := range 60 {
		rows = append(rows, fmt.Sprintf(`{"name":"Chair %d","price":10,"state":"open"}`, i))
	}
	s.Admin.Must("POST", "/api/v1/data/product", "["+strings.Join(rows, ",")+"]")
	matching := func(where string) int64 {
		return s.Admin.NewKey().MustTool("query_records", `{"objectName":"product","where":`+where+`}`).Get("total").Int()
	}

	agent := s.Admin.NewKey()
	drafted := agent.MustTool("draft_data_change", `{"op":"update","objectName":"product","summary":"Prices for next year","where":{"state":"open"},
		"set":{"price":{"dialect":"cel","source":"record.price * 1.1"}}}`)
	id := drafted.Get("changeId").Str
	if got := agent.MustTool("get_context", `{}`).Get("dataChanges.0.changeId").Str; got != id {
		t.Errorf("get_context names the change %q, want %s", got, id)
	}
	apply, consent := "/api/v1/data-changes/"+id+"/apply", `{"revision":`+drafted.Get("revision").Raw+`}`
	for want, answer := range map[int]harness.Response{
		http.StatusForbidden:           s.Admin.NewKey(harness.AllScopes...).Do("POST", apply, consent),
		http.StatusConflict:            s.Admin.Do("POST", apply, `{"revision":"stale"}`),
		http.StatusUnprocessableEntity: s.Admin.Do("POST", apply, consent),
		http.StatusNotFound:            s.NewUser("clerk", "member", "clerk").Do("POST", apply, consent),
	} {
		if answer.Status != want {
			t.Errorf("got %v, want status %d", answer, want)
		}
	}

	for _, key := range s.Admin.Must("GET", "/api/v1/keys", nil).Get("keys.#.id").Array() {
		s.Admin.Must("DELETE", "/api/v1/keys/"+key.Str, nil)
	}

	tab := browser.Open(t, s.URL)
	tab.Visit("/console/login")
	tab.SignIn(harness.AdminEmail, harness.Password)
	tab.Visit("/console/app/data-changes")
	if badge := tab.Text(`.menu [href$="/data-changes"] .count`); badge != "1" {
		t.Errorf("the badge says %q", badge)
	}
	tab.CheckUsable("data changes")
	tab.Visit(drafted.Get("reviewUrl").Str)
	tab.Expect("Prices for next year", "Changes (60)", "1–50 of 60", "60 notifications", "has since been revoked")
	if was, now := tab.Text(".steps del"), tab.Text(".steps ins"); !strings.Contains(was, "10.00") || !strings.Contains(now, "11.00") {
		t.Errorf("the table shows a change from %q to %q", was, now)
	}
	tab.Follow(`a[rel=next]`)
	tab.CheckUsable("data change")
	tab.Follow(`a[href$="show=refused"]`)
	tab.Expect("<b>Piano", "Price: ")
	tab.Click(`[name=skipRefused]`)
	tab.Click(`[name=skipAfterTriggers]`)
	tab.Follow("#apply")
	tab.WaitFor("#status.good")
	if changed, runs := matching(`{"price":11}`), s.Admin.Must("GET", "/api/v1/runs", nil).Get("runs.#").Int(); changed != 60 || runs != 0 {
		t.Errorf("%d prices were changed, and %d flows ran", changed, runs)
	}

	// A member does the same from a list.
	tab.Follow(`[action="/console/logout"] button`)
	tab.SignIn("clerk@example.com", harness.Password)
	tab.Visit("/console/app/objects/product?q=chair+5")
	tab.Follow(`a[href*="do=update"]`)
	tab.Click(`[name=field][value=state]`)
	tab.CheckUsable("change all")
	tab.Follow("#next")
	tab.Fill(`[name="f.state"]`, "gone")
	tab.Follow("#submit")
	tab.WaitFor("#apply")
	tab.Expect("Apply to 15 records", "Sold out")
	tab.Follow("#apply")
	tab.WaitFor("#status.good")
	tab.Visit("/console/app/objects/product?is.state=gone")
	tab.Follow(`a[href*="do=delete"]`)
	tab.Follow("#submit")
	tab.WaitFor("#apply")
	tab.CheckUsable("delete all")
	tab.Follow("#apply")
	tab.WaitFor("#status.good")
	if left := matching(`{}`); left != 46 {
		t.Errorf("%d products are left, want 46", left)
	}
}
