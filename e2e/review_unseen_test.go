package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/draftgate/draftgate/internal/testing/browser"
	"github.com/draftgate/draftgate/internal/testing/harness"
)

func draftObject(agent *harness.Client, name string) {
	agent.MustTool("create_metadata", harness.NewItem("object", name, `{"fields":{"name":{"type":"text"}}}`))
}

func draftDeleters(agent *harness.Client) {
	agent.MustTool("create_metadata", harness.NewItem("permission", "deleters", `{"label":"Deleters","isDefault":true,"objects":{"rental":{"allowRead":true,"allowEdit":true,"allowDelete":true}}}`))
}

// wantTicked waits until the page has settled with just these drafts ticked.
func wantTicked(t *testing.T, tab *browser.Tab, ids ...string) {
	t.Helper()
	var got string
	defer func() {
		if t.Failed() {
			t.Logf("the ticks are on [%s]", got)
		}
	}()
	harness.Eventually(t, fmt.Sprint("the ticks are on ", ids), func() bool {
		got = browser.Eval[string](tab, `document.querySelector("#review:not([aria-busy=true])") ?
			[...document.querySelectorAll("#summary [data-needs]:checked")].map(box => box.id.slice("choose-".length)).join(" ") : "busy"`)
		return got == strings.Join(ids, " ")
	})
}

func wantDrafts(t *testing.T, s *harness.Server, names string) {
	t.Helper()
	if got := s.Admin.Must("GET", "/api/v1/drafts", nil).Get("drafts.#.name").Raw; got != names {
		t.Fatalf("the drafts are %s, want %s", got, names)
	}
}

// flagsOf reads what stands next to Publish. Unlike Tab.Text it works on a page that the browser has kept.
func flagsOf(tab *browser.Tab) string {
	return browser.Eval[string](tab, `document.querySelector(".publish-bar #flags")?.innerText ?? ""`)
}

// leaveUncached keeps the browser from bringing the page back as it was left.
func leaveUncached(tab *browser.Tab) {
	browser.Eval[bool](tab, `addEventListener("unload", () => {}), true`)
}

func TestBackThenPublishLeavesOutWhatWasNotSeen(t *testing.T) {
	for _, cached := range []bool{true, false} {
		t.Run(fmt.Sprint("cached ", cached), func(t *testing.T) {
			s, agent := toolShed(t)
			patchRental(agent, `{"label":"Hire"}`)
			draftObject(agent, "shelf")
			tab := openConsole(t, s, "/console/review")
			wantTicked(t, tab, "object-rental", "object-shelf")
			if browser.Eval[bool](tab, `window.kept = true`); !cached {
				leaveUncached(tab)
			}
			tab.Follow("#object-shelf .card-head a.button")
			patchRental(agent, `{"sharingModel":"public_read_write"}`)
			draftDeleters(agent)
			tab.GoBack()
			t.Log("the browser kept the page:", browser.Eval[bool](tab, `window.kept === true`))

			wantTicked(t, tab, "object-shelf")
			if flags := flagsOf(tab); !strings.Contains(flags, "Hire") || !strings.Contains(flags, "Deleters") {
				t.Fatalf("next to Publish the page says: %s", flags)
			}
			tab.Refresh()
			tab.Click("#object-shelf .card-foot summary")
			tab.Fill("#object-shelf textarea", "Fine")
			tab.Follow(`#object-shelf [value^="comment"]`)
			tab.Click("#choose-all")
			tab.Click("#choose-all")
			wantTicked(t, tab, "object-shelf")
			tab.CheckUsable("review-unread")
			tab.Follow("#publish")
			wantDrafts(t, s, `["rental","deleters"]`)

			browser.Run(tab, "leaving", chromedp.Navigate("about:blank"))
			s.Restart()
			tab.Visit("/console/review")
			wantTicked(t, tab)
			tab.Expect("everyone with a grant reads and edits all records")
			tab.Click("#choose-object-rental")
			wantTicked(t, tab, "object-rental")
			tab.Follow(`#unread [value^="acknowledge permission"]`)
			wantTicked(t, tab, "object-rental", "permission-deleters")
			tab.Follow("#publish")
			wantDrafts(t, s, `[]`)

			// The review has ended, but Back is no first visit.
			draftObject(agent, "late")
			tab.GoBack()
			harness.Eventually(t, "the new draft is flagged", func() bool { return strings.Contains(flagsOf(tab), "Late") })
			wantTicked(t, tab)
		})
	}
}

func TestTicksFollowTheirDraftsAndADiscardIsTakenBack(t *testing.T) {
	for _, scripts := range []bool{true, false} {
		t.Run(fmt.Sprint("scripts ", scripts), func(t *testing.T) {
			s, agent := toolShed(t)
			draftObject(agent, "bench")
			draftObject(agent, "crate")
			tab := browser.Open(t, s.URL)
			if !scripts {
				tab.DisableScripts()
			}
			tab.Visit("/console/review")
			tab.SignIn(harness.AdminEmail, harness.Password)
			tab.Click("#choose-object-crate")
			leaveUncached(tab)
			tab.Follow("#object-bench .card-head a.button")
			draftObject(agent, "anvil")
			tab.GoBack()
			wantTicked(t, tab, "object-bench")

			tab.Click(".publish-bar .popover summary")
			if !scripts { // the page could not follow the ticks, so the server asks with the right names
				tab.Follow(`[value="discard-chosen"]`)
				wantDrafts(t, s, `["anvil","bench","crate"]`)
			}
			if question := tab.Text("#discard-names"); !strings.Contains(question, "Bench") || strings.Contains(question, "Crate") || strings.Contains(question, "Anvil") {
				t.Fatalf("the confirmation says: %s", question)
			}
			tab.Follow(`[value="discard-chosen"]`)
			wantDrafts(t, s, `["anvil","crate"]`)
			tab.CheckUsable("review-discarded")
			tab.Follow("#discards button")
			wantDrafts(t, s, `["anvil","bench","crate"]`)
			wantTicked(t, tab, "object-bench")
		})
	}
}

func TestChecksFollowTheTicksInEveryTab(t *testing.T) {
	s, agent := toolShed(t)
	s.Admin.Publish(harness.NewItem("flow_test", "hands_out", `{"flow":"new_rental","record":{"item":"Saw"},"expect":{"writes":[{"op":"update","fields":{"status":"out"}}]}}`))
	agent.MustTool("update_metadata", `{"type":"flow","name":"new_rental","operations":[{"op":"replace","path":"/nodes/hand_out/config/fields/status","value":"returned"}]}`)
	agent.MustTool("update_metadata", `{"type":"flow_test","name":"hands_out","patch":{"expect":{"writes":[{"op":"update","fields":{"status":"returned"}}]}}}`)
	tab := openConsole(t, s, "/console/review")
	tab.Expect("1 flow test passed", "Changes a test", "Changes the field Status of the step “Mark as out” from Out to Returned")
	tab.Click("#choose-flow_test-hands_out")
	wantTicked(t, tab, "flow-new_rental")
	if verdict := tab.Text("#verdict"); !strings.Contains(verdict, "1 of 1 failed") || strings.Contains(verdict, "Changes a test") || !strings.Contains(tab.Text("#flags"), "fail their checks") {
		t.Fatalf("for the flow alone the page says: %s", verdict)
	}
	tab.CheckUsable("review-part")

	second := tab.Another()
	draftDeleters(agent)
	second.Visit("/console/review")
	wantTicked(t, second, "flow-new_rental")
	second.Follow(`#unread [value^="acknowledge"]`)

	// The first tab has not shown the new draft, so it does not publish it.
	tab.Front().Click("#choose-flow_test-hands_out")
	wantTicked(t, tab, "flow-new_rental", "flow_test-hands_out")
	tab.Expect("1 flow test passed", "New since you opened this page")
	tab.Follow("#publish")
	wantDrafts(t, s, `["deleters"]`)
	wantLoaded(t, second, second.Front().Refresh(), http.StatusOK)
	wantTicked(t, second, "permission-deleters")
}

func TestReviewButtonsActOnce(t *testing.T) {
	s, agent := toolShed(t)
	for _, name := range []string{"anvil", "bench", "crate"} {
		draftObject(agent, name)
	}
	tab := openConsole(t, s, "/console/review")
	twiceThenReload := func(button string, answer ...string) {
		t.Helper()
		tab.PressTwice(button)
		tab.Expect(answer...)
		wantLoaded(t, tab, tab.Refresh(), http.StatusOK)
	}
	tab.Click("#object-bench .card-foot summary")
	tab.Fill("#object-bench textarea", "Needs a length")
	twiceThenReload(`#object-bench [value^="request-changes"]`, "Changes are requested to Bench")
	if tab.Count(".comment.requested") != 1 || tab.Value("#object-bench textarea") != "" {
		t.Fatalf("the comments are: %s", tab.Text("#object-bench .card-foot"))
	}
	tab.CheckUsable("review-objected")

	tab.Click("#object-crate .popover summary")
	twiceThenReload(`#object-crate [value^="discard"]`, "Discarded 1 draft")

	tab.Click("#choose-object-bench")
	wantTicked(t, tab, "object-anvil")
	tab.Click("#object-bench .card-foot summary")
	tab.Fill("#object-bench textarea", "And a width")
	twiceThenReload("#publish", "Release 2 is live")
	tab.Click("#rollback summary")
	twiceThenReload("#rollback button", "Release 2 is rolled back. Release 3 is live.")
	if releases := s.Admin.Must("GET", "/api/v1/releases", nil).Get("releases.#.undoneBy").Raw; releases != "[3]" {
		t.Errorf("the releases are undone by %s", releases)
	}
	tab.Visit("/console/releases")
	tab.Expect("undone by release 3")
	tab.CheckUsable("releases-undone")
	tab.Visit("/console/review")
	if typed := tab.Value("#object-bench textarea"); typed != "And a width" {
		t.Errorf("after publishing another draft the comment is %q", typed)
	}
}

func TestADryRunOnAnOldRecordShowsItsRefusal(t *testing.T) {
	s, agent := toolShed(t)
	s.Admin.Must("POST", "/api/v1/data/rental", "["+strings.Repeat(`{"item":"Spade","deposit":5},`, 24)+`{"item":"Rake","deposit":5}]`)
	agent.MustTool("create_metadata", harness.NewItem("flow", "cap", `{"label":"Cap deposits","type":"record_change","nodes":[
		{"id":"start","type":"start","label":"Start","config":{"objectName":"rental","triggerType":"record-before-update"}},
		{"id":"note","type":"update_record","label":"Note it","config":{"objectName":"rental","filter":{"id":"{record.id}"},"fields":{"notes":"checked"}}},
		{"id":"no","type":"end","label":"Too much","config":{"outcome":"refused","message":"{record.item} needs a manager"}}],
		"edges":[{"id":"e1","source":"start","target":"note"},{"id":"e2","source":"note","target":"no","condition":"record.deposit > 500"}]}`))
	tab := openConsole(t, s, "/console/review")
	tab.Expect("Runs step 1.", "If Deposit is above 500, go to step 2", "record.deposit > 500")
	tab.Click(".trial summary")
	tab.Click(".trial [type=search]")
	tab.Type("excavator mini")
	tab.Enter()
	if said := tab.Text(".trial .verdict.bad"); !strings.Contains(said, "refuses at step 2 “Too much”, so the record is not saved") || !strings.Contains(said, "Mini excavator needs a manager") {
		t.Errorf("the dry run says: %s", said)
	}
	if tab.Expect("Step 1 “Note it” is undone"); strings.Contains(tab.Text(".trial"), "Would update") {
		t.Error("the dry run promises a write that the refusal takes back")
	}
	if refused := browser.Eval[string](tab, `document.querySelector(".graph .node.refused .title").textContent`); refused != "2. Too much" {
		t.Errorf("the graph marks %q", refused)
	}
	tab.CheckUsable("review-refused")
}
