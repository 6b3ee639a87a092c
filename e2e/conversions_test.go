package e2e

import (
	"testing"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/testing/browser"
	"github.com/draftgate/draftgate/internal/testing/harness"
)

func TestAPersonReviewsAConversionAndRollsItBack(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.Admin.Publish(harness.NewItem("object", "contact", `{"label":"Contact","fields":{"name":{"type":"text"},"amount":{"type":"text","label":"Amount"},"country":{"type":"text"},
		"status":{"type":"select","options":[{"label":"New","value":"new"},{"label":"Waiting","value":"waiting"},{"label":"Closed","value":"closed"}]}}}`))
	ids := s.Admin.Must("POST", "/api/v1/data/contact", `[{"name":"Ada Byron","amount":"1,234.50","status":"new"},
		{"name":"Alan M. Turing","amount":"<b>n/a</b>","status":"waiting","country":"England"}]`).Get("records.#.id").Array()
	agent := s.Admin.NewKey("metadata:read", "metadata:write", "data:read")
	guide := agent.MustTool("describe_type", `{"topic":"conversions"}`)
	agent.MustTool("update_metadata", `{"type":"object","name":"contact","patch":`+guide.Get("example").Raw+`}`)
	wantJSONAt(t, agent.MustTool("verify_drafts", `{}`), `[ok,conversions.#(field=="amount").failures.0.recordId]`, `[false,`+ids[1].Raw+`]`)

	tab := browser.Open(t, s.URL)
	tab.Visit("/console/review")
	tab.SignIn(harness.AdminEmail, harness.Password)
	tab.Expect("Stored values of Amount", "1 record will not convert", "<b>n/a</b>", "1,234.50", "1234.5", "M. Turing", "“Waiting” becomes “Open”")
	tab.CheckUsable("review-conversion")

	s.Admin.Must("PATCH", "/api/v1/data/contact/"+ids[1].Str, `{"amount":"12"}`)
	tab.Visit("/console/review")
	tab.Follow("#publish")
	contacts := func() gjson.Result { return s.Admin.Must("GET", "/api/v1/data/contact", nil) }
	wantJSONAt(t, contacts(), "records.#.[first_name,last_name,amount,status,country]", `[["Ada","Byron",1234.5,"open","Norway"],["Alan","M. Turing",12,"open","England"]]`)

	s.Admin.Must("PATCH", "/api/v1/data/contact/"+ids[0].Str, `{"amount":99}`)
	tab.Visit("/console/releases/2")
	tab.Click("#rollback summary")
	tab.Expect("In 1 record Amount has been edited since")
	tab.CheckUsable("rollback-conversion")
	tab.Follow("#rollback button")
	wantJSONAt(t, contacts(), "records.#.[name,amount,status,country]", `[["Ada Byron","1,234.50","new",null],["Alan M. Turing","12","waiting","England"]]`)
}
