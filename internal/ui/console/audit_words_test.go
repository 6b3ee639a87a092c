package console

import (
	"testing"

	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/platform/audit"
)

func TestEveryAuditActionHasWords(t *testing.T) {
	for _, action := range audit.Actions {
		if actionWords[action] == "" {
			t.Errorf("%s has no words", action)
		}
	}
}

func TestAuditDetailsLoseTheirNamesAndIDs(t *testing.T) {
	a := newConsole(t).app
	snapshot := a.Snapshot()
	err := a.Records.Write(t.Context(), a.Admin.Principal(), func(data *records.Session) error {
		note, err := data.Create("note", map[string]any{"text": "Milk"})
		if err != nil {
			return err
		}
		w := auditWords{snapshot, data, map[string]string{"u1": "ann@example.com"}}
		for _, c := range []struct {
			action       audit.Action
			detail, want string
		}{
			{audit.ApprovalDecide, "approve at ask_boss for note " + note.ID(), "approved at Ask boss for Note Milk"},
			{audit.ActionRun, "completed on note gone, run r1", "completed on Note (no longer there)"},
			{audit.ActionResume, "waiting, run r1", "waiting"},
			{audit.RunCancel, "run r1", ""},
			{audit.KeyRevoke, "id k1, of user u1", "of ann@example.com"},
			{audit.UserUpdate, "positions [], disabled false", "positions (none), enabled"},
		} {
			if got := w.show(audit.Event{Action: c.action, Type: "flow", Name: "buy", Detail: c.detail}).Says; got != c.want {
				t.Errorf("%q reads %q, want %q", c.detail, got, c.want)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
