package e2e

import (
	"fmt"
	"testing"

	"github.com/draftgate/draftgate/internal/testing/browser"
	"github.com/draftgate/draftgate/internal/testing/harness"
)

func TestAPersonUndoesAnAgentAFlowAndADeletion(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.Admin.Publish(
		harness.NewItem("object", "product", `{"label":"Product","pluralLabel":"Products","fields":{"name":{"type":"text","label":"Name"},
			"price":{"type":"currency","label":"Price"},"stock":{"type":"number","label":"In stock"}}}`),
		harness.NewItem("flow", "price_alert", `{"label":"Price alert","type":"record_change","edges":[{"id":"e","source":"start","target":"tell"}],"nodes":[
			{"id":"start","label":"Start","type":"start","config":{"objectName":"product","triggerType":"record-after-update","condition":"record.price != previous.price"}},
			{"id":"tell","label":"Tell","type":"notify","config":{"recipients":["{record.owner_id}"],"title":"A new price"}}]}`))
	var ids []string
	for i, name := range []string{"Oak desk", "Reading lamp", "Bookshelf", "Office chair", "Wool rug"} {
		ids = append(ids, s.Admin.Must("POST", "/api/v1/data/product", fmt.Sprintf(`{"name":%q,"price":%d,"stock":4}`, name, 480-90*i)).Get("id").Str)
	}
	agent := s.Anonymous().With("x-api-key", s.Admin.Must("POST", "/api/v1/keys", `{"name":"Claude","scopes":["data:read","data:write"]}`).Get("key").Str)
	want := func(field, values string) {
		t.Helper()
		if got := agent.MustTool("query_records", `{"objectName":"product","orderBy":[{"field":"id"}]}`).Get("records.#." + field).Raw; got != values {
			t.Errorf("%s is %s, want %s", field, got, values)
		}
	}
	for _, id := range ids[:4] {
		agent.MustTool("update_record", `{"objectName":"product","recordId":"`+id+`","data":{"price":1,"stock":0}}`)
	}
	agent.MustTool("delete_record", `{"objectName":"product","recordId":"`+ids[4]+`"}`)
	s.Admin.Must("PATCH", "/api/v1/data/product/"+ids[1], `{"price":395}`)
	if counts := agent.MustTool("draft_data_change", `{"op":"undo","of":{"writer":"me"}}`).Get("counts.[create,update,skipped]").Raw; counts != "[1,4,1]" {
		t.Errorf("the agent's own undo counts %s", counts)
	}

	tab := browser.Open(t, s.URL)
	tab.Visit("/console/login")
	tab.SignIn(harness.AdminEmail, harness.Password)
	tab.Visit("/console/connect")
	tab.Follow(`a[href*="activity?writer="]`)
	tab.Expect("Undo what this agent did since…", "Wool rug", "Deleted")
	tab.CheckUsable("activity")
	tab.Follow("#undo")
	tab.Expect("to restore", "Skipped (1)", "Price alert: 4 notifications")
	tab.CheckUsable("undo")
	tab.Follow("#apply")
	want("price", "[480,395,300,210,120]")
	want("stock", "[4,4,4,4,4]")

	tab.Follow("button.undo")
	tab.Follow("#apply")
	want("price", "[1,395,1,1]")
	tab.Visit("/console/app/trash/product")
	tab.CheckUsable("trash with restore")
	tab.Follow("button.restore")
	tab.Follow("#apply")
	want("price", "[1,395,1,1,120]")

	tab.Visit("/console/app/objects/product/" + ids[0] + "/history")
	tab.Follow(`#history-buttons a[href*="activity"]`)
	tab.Follow(`[name=from]`)
	tab.Follow("#apply")
	want("price", "[480,395,1,1,120]")

	s.Admin.Publish(harness.LineFlow("sell_out", `"type":"record_change","runAs":"system"`, `{"objectName":"product","triggerType":"record-after-update","condition":"record.name != previous.name"}`,
		`"type":"update_record","config":{"objectName":"product","filter":{"id":"{record.id}"},"fields":{"stock":99}}`))
	s.Admin.Must("PATCH", "/api/v1/data/product/"+ids[0], `{"name":"Pine desk"}`)
	tab.Visit("/console/releases/2")
	tab.Click("#rollback summary")
	tab.Follow("#rollback button")
	tab.CheckUsable("rollback with undo")
	tab.Follow("#undo-writes a")
	tab.Follow("#undo")
	tab.Follow("#apply")
	want("stock", "[4,0,0,0,4]")
	want("name", `["Pine desk","Reading lamp","Bookshelf","Office chair","Wool rug"]`)
}
