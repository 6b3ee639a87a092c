// Package forms tests the forms of the built binary, in Chromium, as hurried people use them.
package forms

import (
	"fmt"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/testing/browser"
	"github.com/draftgate/draftgate/internal/testing/harness"
)

func TestMain(m *testing.M) {
	defer browser.Stop()
	harness.RunTests(m)
}

const (
	question = `"type":"screen","config":{"title":"Why?","fields":[{"name":"why","label":"Why","type":"text"}]}`
	logWhy   = `"type":"create_record","config":{"objectName":"log","fields":{"text":"{why}"}}`
	takesWhy = `"type":"autolaunched","variables":[{"name":"why","type":"text","isInput":true}]`
)

// shop is an app of bills, whose flows add to a log.
var shop = []harness.Item{
	harness.NewItem("object", "log", `{"label":"Log","fields":{"text":{"type":"text"}}}`),
	harness.NewItem("object", "vendor", `{"label":"Vendor","fields":{"name":{"type":"text"}}}`),
	harness.NewItem("object", "bill", `{"label":"Bill","fields":{
		"name":{"type":"text","label":"Name"}, "amount":{"type":"number","label":"Amount","min":0}, "notes":{"type":"textarea","label":"Notes"},
		"urgent":{"type":"boolean","label":"Urgent"}, "pin":{"type":"secret","label":"PIN"}, "vendor":{"type":"lookup","label":"Vendor","reference":"vendor"},
		"stage":{"type":"select","label":"Stage","options":[{"value":"s_new","label":"New","default":true},{"value":"s_due","label":"Due"},{"value":"s_paid","label":"Paid"}]}}}`),
	harness.NewItem("view", "bill", `{"list":{"columns":["name"],"bulkActions":["delete"],
		"bulkActionDefs":[{"name":"annotate","label":"Annotate","operation":"update","params":[{"name":"notes","type":"textarea"},{"name":"urgent","type":"boolean"}]}]},
		"listViews":{"board":{"type":"kanban","columns":["name"],"kanban":{"groupByField":"stage","columns":["amount"]}}}}`),
	harness.NewItem("action", "revise", `{"label":"Revise","objectName":"bill","operation":"update","locations":["record_header"],
		"params":[{"field":"amount","defaultFromRow":true},{"field":"notes"},{"field":"urgent"}]}`),
	harness.LineFlow("note", takesWhy, `{}`, logWhy),
	harness.NewItem("action", "note", `{"label":"Note","objectName":"bill","type":"flow","target":"note","locations":["record_header"],"params":[{"name":"why","type":"text"}]}`),
	harness.LineFlow("stamp", `"type":"autolaunched"`, `{}`, `"type":"create_record","config":{"objectName":"log","fields":{"text":"stamp"}}`),
	harness.NewItem("action", "stamp", `{"label":"Stamp","objectName":"bill","type":"flow","target":"stamp","locations":["record_header"]}`),
	harness.LineFlow("ask", `"type":"screen"`, `{}`, question, logWhy, question, logWhy),
	harness.LineFlow("enter", `"type":"screen"`, `{}`, `"type":"screen","config":{"objectName":"log","idVariable":"entered"}`),
	harness.LineFlow("hold", `"type":"autolaunched"`, `{}`, `"type":"wait","timeoutMs":3600000,"waitEventConfig":{"eventType":"manual"}`),
}

// world is a server with a person's browser.
type world struct {
	*harness.Server
	t   *testing.T
	tab *browser.Tab
	// id is the thing that the form is about.
	id string
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	w := &world{t: t, Server: harness.Start(t)}
	w.tab = browser.Open(t, w.URL)
	return w
}

func (w *world) signIn() *world {
	w.tab.Visit("/console/login?next=/console/account")
	w.tab.SignIn(harness.AdminEmail, harness.Password)
	return w
}

// openShop publishes the shop with one bill, and returns that bill's page.
func (w *world) openShop() string {
	w.Admin.Publish(shop...)
	w.id = w.add("bill", `{"name":"First","amount":100}`)
	return "/console/app/objects/bill/" + w.id
}

func (w *world) add(object, values string) string {
	return w.Admin.Must("POST", "/api/v1/data/"+object, values).Get("id").Str
}

// startFlow returns the page to which starting a flow leads.
func (w *world) startFlow(name string) string {
	return w.Admin.PostForm("/console/app/flows/"+name, nil).Header.Get("Location")
}

// read picks from an answer of the REST API. "{id}" in its address stands for w.id.
func (w *world) read(address, pick string) string {
	return w.Admin.Must("GET", "/api/v1/"+strings.ReplaceAll(address, "{id}", w.id), nil).Get(pick).Raw
}

func (w *world) want(address, pick, want string) {
	w.t.Helper()
	if got := w.read(address, pick); got != want {
		w.t.Fatalf("%s of %s is %s, want %s; the page shows:\n%s", pick, address, got, want, w.tab.Text("main"))
	}
}

// press follows a button, which must lead to a page of that status by a redirect.
func (w *world) press(button string, status int, texts ...string) {
	w.t.Helper()
	if got := w.tab.Follow(button); got != status || !wasRedirected(w.tab) {
		w.t.Fatalf("%s gave status %d, want %d after a redirect:\n%s", button, got, status, w.tab.Text("main"))
	}
	w.tab.Expect(texts...)
}

// wasRedirected reports whether the page was fetched after a redirect. Another site's page is not told.
func wasRedirected(tab *browser.Tab) bool {
	return browser.Eval[bool](tab, `performance.getEntriesByType("navigation")[0].redirectCount > 0 || location.pathname === "/callback"`)
}

func named(name string) string { return fmt.Sprintf(`main [name=%q]`, name) }
