package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/testing/browser"
	"github.com/draftgate/draftgate/internal/testing/harness"
)

func TestToolsAndPagesAgreeOnOrderAndSearch(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.Admin.Publish(
		harness.NewItem("object", "vendor", `{"label":"Vendor","fields":{"name":{"type":"text"},"about":{"type":"richtext"}}}`),
		harness.NewItem("object", "bill", `{"label":"Bill","fields":{"name":{"type":"text"},"vendor":{"type":"lookup","reference":"vendor"},
			"priority":{"type":"select","options":[{"value":"low","label":"Low"},{"value":"medium","label":"Medium"},{"value":"high","label":"High"}]}}}`),
		harness.NewItem("view", "bill", `{"list":{"columns":["name","vendor","priority"]},"listViews":{"board":{"type":"kanban","columns":["name"],"kanban":{"groupByField":"vendor","columns":["priority"]}}}}`),
		harness.NewItem("dataset", "bills", `{"label":"Bills","object":"bill","dimensions":[{"name":"vendor","field":"vendor"},{"name":"name","field":"name"}],"measures":[{"name":"count","aggregate":"count"}]}`),
		harness.NewItem("report", "by_vendor", `{"label":"By vendor","type":"summary","dataset":"bills","rows":["vendor"],"values":["count"]}`),
		harness.NewItem("report", "by_name", `{"label":"By name","type":"summary","dataset":"bills","rows":["name"],"values":["count"]}`))
	agent := s.Admin.NewKey(harness.AllScopes...)
	// The vendors that sort first are made last, after more than a picker shows.
	s.Admin.Must("POST", "/api/v1/data/vendor", "["+strings.Repeat(`{"name":"zz"},`, 60)+`{"name":"ΟΔΟΣ cafe\u0301"}]`)
	var last string
	for i, name := range []string{"Zenith", "eMarket", "Birch", "Éclair", "acorn"} {
		last = addRecord(s.Admin, "vendor", `{"name":"`+name+`","about":"Ask <`+fmt.Sprint("ann", i)+`@x.co>\nor call"}`)
		addRecord(s.Admin, "bill", fmt.Sprintf(`{"name":%q,"vendor":%q,"priority":%q}`, name, last, []string{"high", "low", "medium"}[i%3]))
	}

	names := regexp.MustCompile(`acorn|Birch|Éclair|eMarket|Zenith`)
	wantInOrder := func(where, text string) {
		t.Helper()
		var seen string
		for _, name := range names.FindAllString(text, -1) {
			if !strings.Contains(seen, name) {
				seen += name + " "
			}
		}
		if seen != "acorn Birch Éclair eMarket Zenith " {
			t.Errorf("%s has the order %s", where, seen)
		}
	}
	for _, field := range []string{"name", "vendor"} {
		wantInOrder("a query by "+field, agent.MustTool("query_records", `{"objectName":"bill","orderBy":[{"field":"`+field+`"}]}`).Raw)
		wantInOrder("groups by "+field, agent.MustTool("aggregate_records", `{"objectName":"bill","groupBy":["`+field+`"],"aggregations":[{"function":"min","field":"name","alias":"first"}]}`).Raw)
	}
	if got := agent.MustTool("aggregate_records", `{"objectName":"bill","aggregations":[{"function":"min","field":"name","alias":"a"},{"function":"max","field":"name","alias":"z"}]}`).Get("rows.0.[a,z]").Raw; got != `["acorn","Zenith"]` {
		t.Errorf("the first and last names are %s", got)
	}
	if got := agent.MustTool("query_records", `{"objectName":"bill","orderBy":[{"field":"priority"}]}`).Get("records.#.priority").Raw; got != `["low","low","medium","high","high"]` {
		t.Errorf("the priorities are %s", got)
	}
	for query, title := range map[string]string{"οδος": "ΟΔΟΣ", "CAFÉ": "ΟΔΟΣ", "ann4": "acorn"} {
		if found := agent.MustTool("search_knowledge", `{"query":"`+query+`"}`); !strings.Contains(found.Get("results.0").Raw, title) {
			t.Errorf("searching for %s gives %s", query, found.Raw)
		}
	}

	tab := openAs(t, s, "admin")
	for _, page := range []string{"/objects/bill?sort=name", "/objects/bill?sort=vendor", "/objects/bill?view=board", "/create/bill", "/reports/by_vendor", "/reports/by_name"} {
		tab.Visit("/console/app" + page)
		wantInOrder(page, browser.Eval[string](tab, `document.querySelector("main").textContent`))
	}
	tab.Visit("/console/app/objects/vendor?q=οδος+CAFÉ")
	tab.Expect("ΟΔΟΣ", "1–1 of 1")
	tab.Visit("/console/app/objects/vendor/" + last)
	tab.Expect("Ask <ann4@x.co>", "or call")
	if tab.Count("main br") == 0 {
		t.Error("the text has lost its line break")
	}
	tab.CheckUsable("plain-rich-text")
}
