package forms

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/testing/browser"
	"github.com/draftgate/draftgate/internal/testing/harness"
)

func (w *world) changeBill(values string) { w.Admin.Must("PATCH", "/api/v1/data/bill/"+w.id, values) }

func (w *world) wantBill(pick, want string) {
	w.t.Helper()
	w.want("data/bill/{id}", pick, want)
}

func (w *world) wantValue(name, want string) {
	w.t.Helper()
	if got := w.tab.Value(named(name)); got != want {
		w.t.Errorf("%s holds %q, want %q", name, got, want)
	}
}

func TestBackDoesNotOverwriteANewerValue(t *testing.T) {
	for _, mode := range []string{"with scripts", "without scripts"} {
		t.Run(mode, func(t *testing.T) {
			w := newWorld(t)
			if mode == "without scripts" {
				w.tab.DisableScripts()
			}
			record := w.signIn().openShop()
			for _, address := range []string{record + "/edit", "/console/app/actions/revise?object=bill&record=" + w.id} {
				w.changeBill(`{"amount":100,"notes":null}`)
				w.tab.Visit(address)
				w.tab.Fill(named("f.amount"), "200")
				w.press("#submit", http.StatusOK)
				w.changeBill(`{"amount":300}`)
				w.tab.GoBack()
				w.tab.Fill(named("f.notes"), "later")
				w.press("#submit", http.StatusOK)
				w.wantBill("[amount,notes,urgent]", `[300,"later",null]`)
			}
		})
	}
}

func TestRestoredTypingEditsTheVersionThatWasSeen(t *testing.T) {
	w := newWorld(t).signIn()
	record := w.openShop()
	w.tab.Visit(record + "/edit")
	w.tab.Fill(named("f.amount"), "200")
	w.tab.Fill(named("f.stage"), "s_paid")
	w.tab.Uncache()
	w.tab.Visit("/healthz")
	w.changeBill(`{"amount":300,"stage":"s_due","name":"Theirs"}`)
	w.tab.GoBack()
	w.press("#submit", http.StatusConflict, `changed this to "300"`, `changed this to "Due"`)
	w.tab.CheckUsable("app-clash")
	w.press("#submit", http.StatusOK, "Saved.")
	w.wantBill("[amount,stage,name]", `[200,"s_paid","Theirs"]`)

	mine, vendor := w.add("vendor", `{"name":"Mine"}`), w.add("vendor", `{"name":"Their Vendor"}`)
	w.tab.Visit(record + "/edit")
	w.tab.Fill(named("f.vendor"), mine)
	w.changeBill(`{"vendor":"` + vendor + `","name":"Renamed"}`)
	w.press("#submit", http.StatusConflict, `changed this to "Their Vendor"`)
	w.wantValue("f.name", "Renamed")

	w.tab.Fill(named("f.notes"), "a long story")
	w.Admin.Must("DELETE", "/api/v1/data/bill/"+w.id, nil)
	w.press("#submit", http.StatusNotFound, "What you typed", "a long story")
	w.tab.CheckUsable("typed-text")
}

func TestAnActionEditsWhatItShows(t *testing.T) {
	w := newWorld(t).signIn()
	w.openShop()
	w.changeBill(`{"notes":"as agreed","urgent":true}`)
	revise := "/console/app/actions/revise?object=bill&record=" + w.id
	w.tab.Visit(revise)
	w.wantValue("f.notes", "as agreed")
	w.tab.Fill(named("f.amount"), "5")
	w.changeBill(`{"notes":"newer"}`)
	w.press("#submit", http.StatusOK)
	w.wantBill("[amount,notes,urgent]", `[5,"newer",true]`)

	w.tab.Visit(revise)
	w.tab.Fill(named("f.notes"), "")
	w.tab.Click(named("f.urgent"))
	w.changeBill(`{"notes":"newest","amount":6}`)
	w.press("#submit", http.StatusConflict, `changed this to "newest"`)
	w.wantValue("f.amount", "6")
	w.press("#submit", http.StatusOK)
	w.wantBill("[amount,notes,urgent]", `[6,null,false]`)
}

func TestSolveShowsAndKeepsAResolution(t *testing.T) {
	w := newWorld(t).signIn()
	w.Admin.PostForm("/console/example", nil)
	w.Admin.Publish()
	w.id = w.add("desk_ticket", `{"subject":"Printer","resolution":"Rebooted","customer":`+w.read("data/desk_customer", "records.0.id")+`}`)
	w.tab.Visit("/console/app/actions/desk_solve?object=desk_ticket&record=" + w.id)
	w.wantValue("f.resolution", "Rebooted")
	w.Admin.Must("PATCH", "/api/v1/data/desk_ticket/"+w.id, `{"resolution":"Replaced the drum"}`)
	w.press("#submit", http.StatusOK, "The ticket is solved")
	w.want("data/desk_ticket/{id}", "[status,resolution]", `["solved","Replaced the drum"]`)
}

func TestAnUntouchedCheckboxChangesNoRecord(t *testing.T) {
	w := newWorld(t).signIn()
	w.openShop()
	both := "&record=" + w.id + "&record=" + w.add("bill", `{"urgent":true}`)
	for _, address := range []string{"change/bill?do=annotate", "actions/revise?object=bill"} {
		w.tab.Visit("/console/app/" + address + both)
		w.tab.CheckUsable("app-bulk-checkbox")
		w.tab.Fill(named("f.notes"), address)
		w.press("#submit", http.StatusOK)
		w.want("data/bill", "records.#.[urgent,notes]", fmt.Sprintf(`[[null,%q],[true,%[1]q]]`, address))
	}
	w.tab.Visit("/console/app/change/bill?do=annotate" + both)
	w.press("#submit", http.StatusOK, "no record was changed")
	w.tab.Visit("/console/app/change/bill?do=annotate" + both)
	w.tab.Click(named("f.urgent") + "[value=false]")
	w.press("#submit", http.StatusOK)
	w.want("data/bill", "records.#.urgent", `[false,false]`)
}

func TestACardIsMovedFromTheLaneInWhichItWasSeen(t *testing.T) {
	w := newWorld(t).signIn()
	w.openShop()
	w.tab.Visit("/console/app/objects/bill?view=board")
	w.changeBill(`{"stage":"s_due","amount":7}`)
	browser.Eval[bool](w.tab, `{ const drop = Object.assign(document.createElement("button"), { id: "drop", type: "button", textContent: "Drop" });
		drop.onclick = () => [["[data-was]", "dragstart"], [".lane[data-value=s_paid]", "drop"]]
			.forEach(([at, type]) => document.querySelector(at).dispatchEvent(new Event(type, { bubbles: true })));
		document.querySelector("main").prepend(drop); true }`)
	w.press("#drop", http.StatusConflict, `changed this to "Due"`)
	w.press("#submit", http.StatusOK, "Saved.")
	w.wantBill("[stage,amount]", `["s_paid",7]`)
}

func TestASearchFindsAndChoosesARecord(t *testing.T) {
	w := newWorld(t).signIn()
	record := w.openShop()
	var last string
	for i := range 60 {
		last = w.add("vendor", fmt.Sprintf(`{"name":"Vendor %02d"}`, i))
	}
	found := func(search, want string) {
		w.tab.Click(named("find.vendor"))
		w.tab.Fill(named("find.vendor"), search)
		harness.Eventually(t, "the search says "+want, func() bool {
			return strings.Contains(browser.Eval[string](w.tab, `document.querySelector("[data-found]").textContent`), want)
		})
	}
	w.tab.Visit(record + "/edit")
	found("nobody", "None found")
	found("vendor 5", "15 found") // each word is found by itself, so also in Vendor 45
	w.tab.WaitFor(named("f.vendor") + `[size="8"]`)
	w.tab.CheckUsable("app-lookup-search")
	w.press("#submit", http.StatusUnprocessableEntity, "What you searched for is not chosen")
	found("vendor 59", "Chosen: Vendor 59")
	w.wantValue("f.vendor", last)

	w.tab = browser.Open(t, w.URL)
	w.tab.DisableScripts()
	w.signIn().tab.Visit(record + "/edit")
	w.tab.Fill(named("find.vendor"), "vendor 59")
	w.press("#submit", http.StatusOK, "Saved.", "Vendor 59")
}

func TestARecordsSecretIsNeverSentBack(t *testing.T) {
	w := newWorld(t).signIn()
	record := w.openShop()
	w.tab.Visit(record + "/edit")
	w.tab.Fill(named("f.pin"), "hunter-two")
	w.tab.Fill(named("f.amount"), "-1")
	w.press("#submit", http.StatusUnprocessableEntity, "Type it again")
	if strings.Contains(browser.Eval[string](w.tab, "document.body.outerHTML + JSON.stringify(sessionStorage)"), "hunter-two") {
		t.Error("the page holds the secret")
	}
	w.tab.Fill(named("f.amount"), "1")
	w.press("#submit", http.StatusOK, "was not saved, because it was not typed again")

	w.changeBill(`{"pin":"1234"}`)
	masked := w.read("data/bill/{id}", "pin")
	w.tab.Visit(record + "/edit")
	w.press("#submit", http.StatusOK)
	w.wantBill("pin", masked)
	w.tab.Visit(record + "/edit")
	w.tab.Click(named("clear.pin"))
	w.press("#submit", http.StatusOK)
	w.wantBill("pin", "null")
}
