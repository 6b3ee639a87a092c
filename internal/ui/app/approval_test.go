package app

import (
	"net/http"
	"testing"

	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

func TestAnApprovalsPageReachesEveryDetail(t *testing.T) {
	admin := publish(t, "object/task", task, "object/step", `{"pluralLabel":"Steps","fields":{"title":{"type":"text"},"size":{"type":"number"},"task":{"type":"master_detail","reference":"task"}}}`,
		"flow/ask", `{"label":"Ask","type":"autolaunched","nodes":[{"id":"s","type":"start","label":"Start","config":{"objectName":"task","triggerType":"record-after-update","condition":"done == true"}},
		{"id":"a","type":"approval","label":"Done?","config":{"approvers":[{"type":"user","value":"boss@example.com"},{"type":"user","value":"peer@example.com"}],"behavior":"unanimous"}}],
		"edges":[{"id":"e","source":"s","target":"a"}]}`)
	approver := admin.app.NewUser("boss", auth.Member)
	admin.app.NewUser("peer", auth.Member)
	id := admin.addOne("task", nil)
	admin.add("step", detailsPerPage+1, func(i int) map[string]any { step := numbered(i); step["task"] = id; return step })
	admin.get("/objects/task/"+id, "/create/step")
	err := admin.app.Records.Write(t.Context(), admin.app.Admin.Principal(), func(s *records.Session) error {
		_, err := s.Update("task", id, map[string]any{"done": true})
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	admin.get("/objects/task/"+id, "!/create/step")

	open, err := admin.app.Approvals.List(t.Context(), approver)
	if err != nil {
		t.Fatal(err)
	}
	boss, request := signIn(t, admin.app, "boss@example.com"), "/approvals/"+open.Approvals[0].ID
	boss.get(request, "T0199", "!T0200", "1 to 200 of 201", "from.step=200&revision="+open.Approvals[0].Revision, "!"+id)
	boss.get(request+"?from.step=200", "T0200", "!T0199", "Previous")
	admin.expect("GET", request, "", http.StatusNotFound)
	boss.expect("POST", request, "decision=approve", http.StatusSeeOther)
	boss.get(request, "You have decided this", "!Your decision")

	admin.get("/objects/task/"+id, "Waits for", request+"/withdraw", "Asked for", "Approved")
	admin.get("/inbox", "Your requests", request+"/remind")
	admin.expect("POST", request+"/withdraw", "was.comment=&f.comment=Not+yet", http.StatusSeeOther)
	admin.get("/objects/task/"+id, "!Waits for", "Withdrawn", "Not yet", "/create/step")
}
