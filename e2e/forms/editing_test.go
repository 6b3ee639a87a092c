package forms

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/draftgate/draftgate/internal/testing/browser"
	"github.com/draftgate/draftgate/internal/testing/harness"
)

// await waits until the text of what a selector finds holds want.
func (w *world) await(selector, want string) {
	w.t.Helper()
	harness.Eventually(w.t, selector+" says "+want, func() bool {
		return strings.Contains(browser.Eval[string](w.tab, fmt.Sprintf(`document.querySelector(%q)?.textContent ?? ""`, selector)), want)
	})
}

func TestCellsAreEditedByKeyboard(t *testing.T) {
	w := newWorld(t).signIn()
	w.openShop()
	w.Admin.Publish(harness.NewItem("view", "bill", `{"list":{"columns":["name",{"field":"amount","summary":"sum"},"stage","urgent","vendor"],
		"filter":[{"field":"stage","operator":"not_equals","value":"s_paid"}],"sort":[{"field":"name","order":"asc"}]}}`))
	w.add("bill", `{"name":"Second","amount":5}`)
	w.add("vendor", `{"name":"Acme Tools"}`)
	acme := w.add("vendor", `{"name":"Acme Woods"}`)
	settle := func() {
		t.Helper()
		harness.Eventually(t, "the edits are answered", func() bool { return w.tab.Count("[data-state=saving]") == 0 })
	}
	w.tab.Visit("/console/app/objects/bill")
	w.tab.TabTo("td")
	w.tab.Type(kb.ArrowRight + "12\r13\r" + kb.ArrowUp + "14\tp\t " + kb.ArrowRight + "acme")
	w.await(".cell-editor", "2 found")
	w.tab.Type(kb.ArrowDown + "\r")
	settle()
	w.want("data/bill", "records.#.amount", "[14,13]")
	w.wantBill("[stage,urgent,vendor]", `["s_paid",true,"`+acme+`"]`) // though the record has left the list's filter
	w.await("tbody tr", "Acme Woods")
	w.await("tfoot", "Sum 13")

	w.changeBill(`{"amount":300,"name":"Theirs"}`)
	w.tab.Type(kb.ArrowUp + strings.Repeat(kb.ArrowLeft, 3) + "20\r-1\r")
	w.await(".cell-notices", `changed this to "300"`)
	settle()
	w.want("data/bill", "records.#.amount", "[300,13]")
	w.tab.Type(kb.ArrowRight + "\r")
	w.tab.CheckUsable("app-cells")
	w.tab.Type(kb.Escape + kb.ArrowLeft + kb.Escape + kb.ArrowUp + "\r\r")
	w.await("tbody tr", "Theirs")
	w.want("data/bill", "records.#.amount", "[20,13]")
	if left := w.tab.Count("[data-state], .cell-notices *"); left > 0 {
		t.Errorf("%d refusals are still shown: %s", left, w.tab.Text("main"))
	}
}

func TestABarLeadsToItsRecordsWhoseFilterIsSaved(t *testing.T) {
	w := newWorld(t).signIn()
	w.openShop()
	w.add("bill", `{"name":"Second","amount":70,"stage":"s_due"}`)
	w.Admin.Publish(
		harness.NewItem("dataset", "spend", `{"label":"Spend","object":"bill","dimensions":[{"name":"stage","field":"stage"}],"measures":[{"name":"sum","aggregate":"sum","field":"amount"}]}`),
		harness.NewItem("dashboard", "wall", `{"label":"Wall","widgets":[{"id":"by_stage","type":"bar","dataset":"spend","dimensions":["stage"],"values":["sum"]}]}`))
	w.tab.Visit("/console/app/dashboards/wall")
	w.tab.Follow(".chart a:last-of-type rect")
	w.tab.Expect("The records behind By stage · Stage: Due", "Second", "1–1 of 1")
	w.tab.Follow("th a")
	w.tab.Click("#save-filter summary")
	w.tab.Fill(named("name"), "Due by name")
	w.tab.CheckUsable("app-save-filter")
	w.press("#save-filter button", http.StatusOK, "The filter is saved")
	w.tab.Visit("/console/app/objects/bill")
	w.tab.Follow(".saved-filters a")
	w.tab.Expect("Stage: Due", "1–1 of 1")
	w.tab.CheckUsable("app-saved-filter")
}

func TestLinesAreTypedTotalledAndRestored(t *testing.T) {
	w := newWorld(t).signIn()
	w.openShop()
	w.Admin.Publish(harness.NewItem("object", "part", `{"label":"Part","pluralLabel":"Parts","fields":{
		"bill":{"type":"master_detail","reference":"bill","inlineEdit":true,"inlineAmountField":"cost"},"name":{"type":"text","required":true},
		"count":{"type":"number"},"price":{"type":"currency"},"maker":{"type":"lookup","reference":"vendor"},"taxed":{"type":"boolean"},
		"cost":{"type":"formula","returnType":"number","scale":2,"expression":"coalesce(record.count, 0) * coalesce(record.price, 0)"}}}`))
	w.tab.Visit("/console/app/create/bill")
	w.tab.Click(named("f.part.bill.~0.name"))
	w.tab.Type("Bolt\t3\t0.1\r2.5\r7")
	w.tab.Fill(named("f.part.bill.~1.count"), "2")
	w.await(".lines tfoot", "Total 5.30")
	w.tab.Refresh()
	w.wantValue("f.part.bill.~2.price", "7")
	w.await(".lines tfoot", "Total 5.30")
	w.tab.Click(named("remove.part.bill.~2"))
	w.press("#submit", http.StatusUnprocessableEntity, "A value is required")
	w.tab.CheckUsable("app-lines")
	w.want("data/bill", "records.#", "1")
	w.tab.Fill(named("f.part.bill.~1.name"), "Nut")
	w.press("#submit", http.StatusOK, "Saved.")
	w.want("data/part", "records.#.[name,cost]", `[["Bolt",0.3],["Nut",5]]`)
}
