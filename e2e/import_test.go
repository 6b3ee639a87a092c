package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/testing/browser"
	"github.com/draftgate/draftgate/internal/testing/harness"
)

var supplierObject = harness.NewItem("object", "supplier", `{"label":"Supplier","pluralLabel":"Suppliers","fields":{
	"name":{"type":"text","required":true},"code":{"type":"text","unique":true},"limit":{"type":"currency","label":"Credit limit"},"since":{"type":"date"},"called":{"type":"datetime"}}}`)

// untidySuppliers is in Windows-1252, and leaves the order of day and month open.
const untidySuppliers = "Suppliers, May\r\n\r\nFirm;Code;Credit limit;Since;Called\r\nM\xfcller;007;1.234,50 \x80;01.02.2026;2026-07-01 09:30\r\nAcme;008;plenty;03.04.2026;\r\n"

func wantSuppliers(t *testing.T, s *harness.Server, pick, want string) {
	t.Helper()
	if got := s.Admin.Must("GET", `/api/v1/data/supplier?orderBy=[{"field":"code"}]`, nil).Get("records.#." + pick).Raw; got != want {
		t.Errorf("the suppliers are %s, want %s", got, want)
	}
}

func applyInBrowser(tab *browser.Tab) {
	tab.WaitFor("#apply")
	if tab.Count("[name=skipRefused]") > 0 {
		tab.Click("[name=skipRefused]")
	}
	tab.Follow("#apply")
}

func waitUntilApplied(t *testing.T, s *harness.Server, reviewURL string) {
	t.Helper()
	_, id, _ := strings.Cut(reviewURL, "/data-changes/")
	harness.Eventually(t, "the change is applied", func() bool {
		return s.Admin.Must("GET", "/api/v1/data-changes/"+id, nil).Get("status").Str == "applied"
	})
}

func TestAPersonImportsAnUntidySheetAndMendsItsRefusedRows(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.Admin.Publish(supplierObject)
	tab := browser.Open(t, s.URL)
	tab.SetTimeZone("Asia/Tokyo")
	tab.Visit("/")
	tab.SignIn(harness.AdminEmail, harness.Password)
	choose := func(name, content string) int {
		tab.Visit("/console/app/objects/supplier")
		tab.Follow(linkTo("/import/"))
		tab.Choose("#file", onDisk(t, name, content))
		return tab.Follow("#upload")
	}

	wantLoaded(t, tab, choose("quote.csv", pdf(100)), http.StatusUnprocessableEntity)
	tab.Expect("not a spreadsheet")
	wantLoaded(t, tab, choose("suppliers.csv", untidySuppliers), http.StatusUnprocessableEntity)
	tab.Expect("not UTF-8")
	tab.Fill("[name=encoding]", "windows-1252")
	wantLoaded(t, tab, tab.Follow("#read-again"), http.StatusOK)
	tab.Expect("2 rows", "Müller", "Does the day or the month come first?", "Asia/Tokyo")

	wantLoaded(t, tab, tab.Follow("#review-import"), http.StatusUnprocessableEntity)
	tab.Expect("matches no field", "Choose an answer")
	tab.CheckUsable("import-columns")
	tab.Fill("#column-0", "name")
	tab.Click("[name=dateOrder][value=dmy]")
	wantLoaded(t, tab, tab.Follow("#review-import"), http.StatusOK)
	tab.WaitFor("#refused-rows")
	tab.CheckUsable("import-review")
	review, refused := tab.URL(), tab.Download("#refused-rows", "suppliers-refused.csv")
	applyInBrowser(tab)
	waitUntilApplied(t, s, review)
	wantSuppliers(t, s, "[name,code,limit,since,called]", `[["Müller","007",1234.5,"2026-02-01","2026-07-01T00:30:00.000Z"]]`)

	choose("suppliers-refused.csv", strings.NewReplacer(",plenty,03.04.2026", ",90,13.04.2026", "Firm", "Name").Replace(refused))
	wantLoaded(t, tab, tab.Follow("#review-import"), http.StatusOK)
	review = tab.URL()
	applyInBrowser(tab)
	waitUntilApplied(t, s, review)
	wantSuppliers(t, s, "[name,limit]", `[["Müller",1234.5],["Acme",90]]`)
}

func TestLoadAsksOnceAndThenDrafts(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--max-file-size", "1MB")
	s.Admin.Publish(supplierObject)
	key, refused := s.Admin.NewKey().Key, filepath.Join(t.TempDir(), "refused.csv")
	load := func(content string, wantExit int, want []string, flags ...string) {
		t.Helper()
		stdout, stderr, exitCode := harness.CLI(t, append([]string{"load", onDisk(t, "suppliers.csv", content), "--object", "supplier", "--url", s.URL, "--key", key}, flags...)...)
		for _, part := range want {
			if exitCode != wantExit || !strings.Contains(stdout+stderr, part) {
				t.Errorf("want exit code %d and %q, got %d:\n%s%s", wantExit, part, exitCode, stdout, stderr)
			}
		}
	}
	load(strings.Repeat("name\n", 1<<20), 1, []string{"nothing was drafted", "MB"})
	load(untidySuppliers, 1, []string{"--encoding: row 4"})
	load(untidySuppliers, 1, []string{"--column Firm: ", `--date-order: "01.02.2026" in row 4`}, "--encoding", "windows-1252")
	load(untidySuppliers, 0, []string{`row 5, limit: "plenty"`, "1 to create, 0 to update, 0 unchanged, 1 refused", s.URL + "/console/app/data-changes/"},
		"--encoding", "windows-1252", "--column", "Firm=name", "--column", "Called=", "--date-order", "dmy", "--match-on", "code", "--refused", refused)
	if content, err := os.ReadFile(refused); !strings.Contains(string(content), "Acme,008,plenty") {
		t.Errorf("the refused rows are %q, %v", content, err)
	}
	wantSuppliers(t, s, "name", "[]")
}

const toolsSheet = "Tool,Serial,Bought,Price,Shelf\nDrill,0042,13/05/2026,$120.50,Top\nSaw,0043,01/06/2026,$35,Top\nFile,0044,,,Low\nAxe,0045,,,Low\n"

func TestAnAgentMakesAnAppFromASheet(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	agent := s.Admin.NewKey()
	address := agent.MustTool("request_upload", `{"name":"tools.csv"}`)
	s.Anonymous().Must("PUT", strings.TrimPrefix(address.Get("url").Str, s.URL), toolsSheet)
	file := `"fileId":` + address.Get("fileId").Raw
	described := agent.MustTool("describe_file", "{"+file+"}")
	if got := described.Get("[rows,columns.#.type,columns.1.samples]").Raw; got != `[4,["text","text","date","currency","select"],["0042","0043","0044"]]` {
		t.Errorf("described as %s", described.Raw)
	}
	agent.MustTool("create_metadata", `{"type":"object","name":"kit","definition":{"label":"Kit","fields":{"name":{"type":"text","label":"Tool"},
		"serial":{"type":"text","unique":true},"bought":{"type":"date"},"price":{"type":"currency"}}}}`)
	arguments := `{"op":"import","objectName":"kit","matchOn":["serial"],"columns":{"Shelf":null},` + file + `}`
	if early := agent.Tool("draft_data_change", arguments); !early.IsError || !strings.Contains(early.Raw, "awaits publishing") {
		t.Errorf("before the object is published: %s", early.Raw)
	}
	s.Admin.Publish()
	change := agent.MustTool("draft_data_change", arguments)
	s.Admin.Do("POST", "/api/v1/data-changes/"+change.Get("changeId").Str+"/apply", `{"revision":`+change.Get("revision").Raw+`}`)
	waitUntilApplied(t, s, change.Get("reviewUrl").Str)
	if got := agent.MustTool("query_records", `{"objectName":"kit","where":{"serial":"0043"}}`).Get("records.0.[name,bought,price]").Raw; got != `["Saw","2026-06-01",35]` {
		t.Errorf("the saw is %s", got)
	}
	if again := agent.MustTool("draft_data_change", arguments); again.Get("counts.[create,update,unchanged]").Raw != "[0,0,4]" {
		t.Errorf("a second import gives %s", again.Raw)
	}
}

func TestTheConsoleDraftsAnObjectFromASheet(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	tab := openConsole(t, s, "/console/review")
	tab.Follow("#from-sheet")
	tab.CheckUsable("from-sheet-file")
	tab.Choose("#file", onDisk(t, "tools.csv", toolsSheet))
	tab.Follow("#upload")
	tab.CheckUsable("from-sheet-columns")
	tab.Fill("[name=label]", "Hand tool")
	tab.Fill("#type-2", "-")
	tab.Follow("#draft-object")
	tab.Expect("The object is drafted")
	s.Admin.Publish()
	tab.Follow("#import")
	tab.Fill("#column-2", "-")
	wantLoaded(t, tab, tab.Follow("#review-import"), http.StatusOK)
	review := tab.URL()
	applyInBrowser(tab)
	waitUntilApplied(t, s, review)
	tab.Visit("/console/app/objects/hand_tool")
	tab.Expect("Drill", "0042", "120.50", "Top")
}
