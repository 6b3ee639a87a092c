package e2e

import (
	"compress/gzip"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/testing/browser"
	"github.com/draftgate/draftgate/internal/testing/harness"
)

// backupOf returns all that a new backup of a server holds.
func backupOf(t *testing.T, s *harness.Server) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "backup")
	mustCopy(t, append([]string{"backup", path}, s.StorageFlags()...)...)
	file, err := os.Open(path)
	noError(t, err)
	defer func() { noError(t, file.Close()) }()
	unzipped, err := gzip.NewReader(file)
	noError(t, err)
	content, err := io.ReadAll(unzipped)
	noError(t, err)
	return string(content)
}

func TestHistoryTheTrashAndErasure(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	const invoice = `{"label":"Invoice","pluralLabel":"Invoices","sharingModel":"public_read_write","fields":{"name":{"type":"text","label":"Name"},
		"amount":{"type":"currency","label":"Amount"},"due":{"type":"datetime","label":"Due"},"client":{"type":"lookup","label":"Client","reference":"client"},
		"status":{"type":"select","label":"Status","options":[{"value":"new","label":"Brand new"},{"value":"seen","label":"Looked at"}]}`
	s.Admin.Publish(
		harness.NewItem("object", "client", `{"label":"Client","pluralLabel":"Clients","fields":{"name":{"type":"text","label":"Name"}}}`),
		harness.NewItem("object", "invoice", invoice+`,"tax_id":{"type":"text","label":"Tax number"}}}`),
		harness.NewItem("permission", "clerk", `{"objects":{"invoice":{"allowRead":true}}}`),
		harness.LineFlow("mark", `"type":"record_change"`, `{"objectName":"invoice","triggerType":"record-after-update","condition":"record.amount != previous.amount"}`,
			`"type":"update_record","config":{"objectName":"invoice","filter":{"id":"{record.id}"},"fields":{"status":"seen"}}`))
	key := s.Admin.Must("POST", "/api/v1/keys", `{"name":"Claude","scopes":["data:read","data:write"]}`)
	agent := s.Anonymous().With("x-api-key", key.Get("key").Str)
	client := addRecord(s.Admin, "client", `{"name":"Erasmus <b>Ltd"}`)
	id := addRecord(s.Admin, "invoice", `{"name":"March","amount":100,"status":"new","tax_id":"TAX-4711","client":"`+client+`"}`)
	agent.MustTool("update_record", `{"objectName":"invoice","recordId":"`+id+`","data":{"amount":1250.5,"due":"2027-03-01T02:00:00Z"}}`)
	agent.MustTool("delete_record", `{"objectName":"client","recordId":"`+client+`"}`)

	answer := agent.MustTool("get_record_history", `{"objectName":"invoice","recordId":"`+id+`"}`)
	wantJSONAt(t, answer, "changes.#.[op,principalKind,flow]", `[["update","agent"],["update","agent","mark"],["update","agent"],["create","human"]]`)
	wantJSONAt(t, answer, "changes.2.[writer,client,fields.amount]", `[`+key.Get("id").Raw+`,"Claude",{"before":100,"after":1250.5}]`)
	wantJSONAt(t, agent.Must("GET", "/api/v1/data/client/"+client+"/history", nil), "changes.#.op", `["delete","create"]`)
	clerk := s.NewUser("clerk", "member", "clerk")
	hasStatus(t, clerk.Do("GET", "/api/v1/data/client/"+client+"/history", nil), http.StatusForbidden)
	hasStatus(t, clerk.Do("POST", "/api/v1/data/invoice/"+id+"/erase", nil), http.StatusForbidden)
	hasStatus(t, agent.Do("POST", "/api/v1/data/invoice/"+id+"/erase", nil), http.StatusForbidden)

	tab := browser.Open(t, s.URL)
	tab.SetTimeZone("America/Los_Angeles")
	tab.Visit("/console/app/objects/invoice/" + id)
	tab.SignIn(harness.AdminEmail, harness.Password)
	tab.Expect("Changed by admin@example.com through the agent Claude", "Changed by the flow Flow, started by admin@example.com",
		"Brand new", "Looked at", "1,250.50", "Erasmus <b>Ltd (deleted)")
	if shown := tab.Text("#history"); !strings.Contains(shown, "28 Feb 2027, 18:00") {
		t.Errorf("the timeline is not in the zone of its viewer: %s", shown)
	}
	tab.CheckUsable("app-record-history")
	tab.Visit("/console/app/objects/client")
	tab.Follow(linkTo("/trash/"))
	tab.Expect("stays here for 365 days", "Deleted by admin@example.com through the agent Claude")
	tab.CheckUsable("app-trash")
	tab.Follow(linkTo("/history"))
	tab.Expect("This record is in the trash.")
	tab.CheckUsable("app-history")
	tab.Follow(linkTo("/erase"))
	tab.Expect("Erasmus <b>Ltd", "It cannot be undone.")
	tab.CheckUsable("app-erase")

	s.Admin.Must("POST", "/api/v1/import", `{"items":[{"type":"object","name":"invoice","definition":`+invoice+`}}}]}`)
	s.Admin.Publish()
	if before := backupOf(t, s); !strings.Contains(before, "Erasmus") || !strings.Contains(before, "TAX-4711") {
		t.Error("a backup lacks the trash, or the values of a removed field")
	}
	tab.Follow("#submit")
	tab.Expect("Erased the record")
	tab.Visit("/console/admin/removed")
	tab.Click("td summary")
	tab.Expect("The values of Tax number")
	tab.CheckUsable("admin-removed")
	tab.Follow(`[action$="/purge"] button`)
	tab.Expect("The data is purged.")
	if after := backupOf(t, s); strings.Contains(after, "Erasmus") || strings.Contains(after, "TAX-4711") || !strings.Contains(after, "March") {
		t.Error("a later backup has erased or purged values, or lacks the others")
	}
}
