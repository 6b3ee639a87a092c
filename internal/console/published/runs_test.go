package published

import (
	"net/http"
	"testing"
)

func TestAWaitingRunIsResumedOrCancelled(t *testing.T) {
	admin := publish(t, "flow/hold", `{"label":"Hold","type":"autolaunched","nodes":[{"id":"s","type":"start","label":"Start"},
		{"id":"w","type":"wait","label":"Wait","waitEventConfig":{"eventType":"manual"}}],"edges":[{"id":"e","source":"s","target":"w"}]}`)
	for button, outcome := range map[string]string{"signal": "completed", "cancel": "an admin ended it"} {
		started, err := admin.app.Flows.StartFlow(t.Context(), admin.app.Admin, "hold", nil)
		if err != nil {
			t.Fatal(err)
		}
		run := "/runs/" + started.Result.RunID
		admin.get(run, run+"/"+button)
		admin.expect("POST", run+"/"+button, "", http.StatusSeeOther)
		admin.get(run, outcome, "!Resume the run", "!Cancel the run", "!waiting")
	}
}
