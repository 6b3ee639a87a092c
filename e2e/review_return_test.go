package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/testing/browser"
	"github.com/draftgate/draftgate/internal/testing/harness"
)

func TestReturningToAnEndedReviewTicksNothing(t *testing.T) {
	for _, scripts := range []bool{true, false} {
		t.Run(fmt.Sprint("scripts ", scripts), func(t *testing.T) {
			s, agent := toolShed(t)
			draftObject(agent, "anvil")
			tab := browser.Open(t, s.URL)
			if !scripts {
				tab.DisableScripts()
			}
			tab.Visit("/console/review")
			tab.SignIn(harness.AdminEmail, harness.Password)
			flagged := func(name string) {
				t.Helper()
				if flags := flagsOf(tab); !strings.Contains(flags, name) {
					t.Fatalf("next to Publish the page says: %s", flags)
				}
				wantTicked(t, tab)
				tab.Follow(`#unread [value^="acknowledge"]`)
			}

			tab.Follow("#publish")
			draftObject(agent, "bench")
			tab.Uncache()
			tab.GoBack()
			flagged("Bench")

			// The person ends the review elsewhere, and reloads this tab.
			s.Admin.Publish()
			draftObject(agent, "crate")
			tab.Refresh()
			tab.Refresh()
			flagged("Crate")

			tab.Follow("#publish")
			draftObject(agent, "drill")
			tab.Follow(`nav a[href="/console/review"]`)
			wantTicked(t, tab, "object-drill")
		})
	}
}

func TestARiskThatComesLaterWaitsToBeAcknowledged(t *testing.T) {
	s, agent := toolShed(t)
	helper := func(runAs string) harness.Item {
		return harness.LineFlow("helper", `"type":"autolaunched","runAs":"`+runAs+`"`, `{}`, `"type":"end"`)
	}
	s.Admin.Publish(helper("user"))
	agent.Import(harness.LineFlow("caller", `"type":"autolaunched"`, `{}`, `"type":"subflow","config":{"flowName":"helper"}`))
	tab := browser.Open(t, s.URL)
	tab.DisableScripts() // which would disable Publish, and so hide the server's own check
	tab.Visit("/console/review")
	tab.SignIn(harness.AdminEmail, harness.Password)

	other := s.NewUser("other", "admin")
	other.Import(helper("system"))
	other.Must("POST", "/api/v1/publish", other.Must("GET", "/api/v1/drafts", nil).Get(`{"items":drafts.#(name=="helper")#.{type,name,revision}}`).Raw)
	for range 2 {
		tab.Follow("#publish")
		tab.Expect("Nothing was published", "risks that the page did not show")
		tab.Visit("/console/review")
		tab.Refresh()
		if flags := flagsOf(tab); !strings.Contains(flags, "past everyone's permissions") {
			t.Fatalf("next to Publish the page says: %s", flags)
		}
	}
	tab.CheckUsable("review-new-risk")
	tab.Follow("#new-risks button")
	tab.Follow("#publish")
	wantDrafts(t, s, `[]`)
}

func TestOnlyAnAdminReleasesAFlowThatProbesARule(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.Admin.Publish(harness.NewItem("capability", "payroll", `{}`), harness.NewItem("object", "employee", `{"fields":{"name":{"type":"text"},"advance":{"type":"number"},
		"salary":{"type":"number","requiredPermissions":["payroll"]}},
		"validations":[{"name":"cap","type":"script","message":"Too much","condition":"record.advance != null && record.advance > record.salary"}]}`))
	publisher := s.NewUser("publisher", "publisher")
	publisher.Import(onHire("true", `"type":"update_record","config":{"objectName":"employee","filter":{"id":"{record.id}"},"fields":{"advance":100}}`, announces("{record.name} earns 100")))
	hasStatus(t, publisher.Do("POST", "/api/v1/publish", publisher.Pending()), http.StatusForbidden, "only an admin", "whether its writes are refused")
}
