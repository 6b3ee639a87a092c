package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/draftgate/draftgate/internal/testing/browser"
	"github.com/draftgate/draftgate/internal/testing/harness"
)

func TestListsReportsAndQueriesAreExported(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.Admin.Publish(supplierObject,
		harness.NewItem("view", "supplier", `{"list":{"data":{"provider":"object","object":"supplier"},"columns":["name","called"],"exportOptions":["csv"]}}`),
		harness.NewItem("dataset", "credit", `{"label":"Credit","object":"supplier","dimensions":[{"name":"name","label":"Name","field":"name"}],"measures":[{"name":"total","label":"Limit","aggregate":"sum","field":"limit"}]}`),
		harness.NewItem("report", "credit", `{"label":"Credit","type":"summary","dataset":"credit","rows":["name"],"values":["total"]}`),
		harness.NewItem("permission", "reader", `{"label":"Reader","isDefault":true,"objects":{"supplier":{"viewAllRecords":true}}}`))
	s.Admin.Must("POST", "/api/v1/data/supplier", `[{"name":"Acme","limit":5,"called":"2026-07-01T00:30:00Z"},{"name":"Acorn","limit":7.5},{"name":"Bolt"}]`)

	tab := browser.Open(t, s.URL)
	tab.SetTimeZone("Asia/Tokyo")
	tab.Visit("/")
	tab.SignIn(harness.AdminEmail, harness.Password)
	tab.Visit("/console/app/objects/supplier?q=Ac&sort=name&order=desc")
	tab.Click("#export summary")
	tab.CheckUsable("export-list")
	if tab.Count(linkTo("format=xlsx")) > 0 {
		t.Error("the list offers a format that its exportOptions leave out")
	}
	day := "-" + time.Now().In(time.FixedZone("", 9*60*60)).Format(time.DateOnly) + ".csv"
	list := tab.Download(linkTo("fields=shown"), "suppliers"+day)
	if !strings.HasPrefix(list, "\uFEFFName,Called,ID\r\nAcorn,,") || !strings.Contains(list, "\nAcme,2026-07-01 09:30:00,") || strings.Contains(list, "Bolt") {
		t.Errorf("the list is %q", list)
	}
	tab.Follow(linkTo("/import/"))
	tab.Choose("#file", onDisk(t, "suppliers.csv", strings.Replace(list, "Acorn", "Oak", 1)))
	tab.Follow("#upload")
	tab.Follow("#review-import")
	_, id, _ := strings.Cut(tab.URL(), "/data-changes/")
	if counts := s.Admin.Must("GET", "/api/v1/data-changes/"+id, nil).Get("counts"); counts.Get("[create,update,unchanged]").Raw != "[0,1,1]" {
		t.Errorf("importing the edited list gives %s", counts.Raw)
	}
	tab.Visit("/console/app/reports/credit")
	tab.CheckUsable("export-report")
	if report := tab.Download(linkTo("format=csv"), "credit"+day); !strings.HasSuffix(report, "Bolt,0.00\r\nTotal,12.50\r\n") {
		t.Errorf("the report is %q", report)
	}
	hasStatus(t, s.Admin.Do("GET", "/console/app/export/supplier?format=xlsx", nil), http.StatusForbidden)

	reader := s.NewUser("reader", "member")
	for _, path := range []string{"/console/app/export/supplier?format=csv", "/console/app/reports/credit/export?format=csv"} {
		hasStatus(t, reader.Do("GET", path, nil), http.StatusForbidden)
	}
	if page := reader.Do("GET", "/console/app/objects/supplier", nil).Body; !strings.Contains(page, "Acme") || strings.Contains(page, "/export") {
		t.Error("without allowExport, the list should have records and no export")
	}

	agent := s.Admin.NewKey()
	hasStatus(t, agent.Do("GET", `/api/v1/sheets/supplier?fields=["name","limit"]&where={"limit":5}`, nil), http.StatusOK, "Name,Credit limit\r\nAcme,5.00\r\n")
	hasStatus(t, agent.Do("GET", `/api/v1/sheets/supplier?fields=["nme"]`, nil), http.StatusUnprocessableEntity, "name")
	hasStatus(t, s.Admin.NewKey("metadata:read").Do("GET", "/api/v1/sheets/supplier", nil), http.StatusForbidden)
	link := agent.MustTool("export_records", `{"objectName":"supplier","format":"xlsx"}`)
	path := strings.TrimPrefix(link.Get("url").Str, s.URL)
	if file := s.Anonymous().Do("GET", path, nil); link.Get("rows").Int() != 3 || !strings.HasPrefix(file.Body, "PK") {
		t.Errorf("%s gives %.100q", link.Raw, file.Body)
	}
	for _, key := range s.Admin.Must("GET", "/api/v1/keys", nil).Get("keys.#.id").Array() {
		s.Admin.Must("DELETE", "/api/v1/keys/"+key.Str, nil)
	}
	hasStatus(t, s.Anonymous().Do("GET", path, nil), http.StatusForbidden)
}
