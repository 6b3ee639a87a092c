package app

import (
	"net/http"
	"testing"
)

func TestAWaitingRunIsResumedOrCancelled(t *testing.T) {
	admin := publish(t, "flow/hold", `{"label":"Hold","type":"autolaunched","nodes":[{"id":"s","type":"start","label":"Start"},
		{"id":"w","type":"wait","label":"Wait","waitEventConfig":{"eventType":"manual"}}],"edges":[{"id":"e","source":"s","target":"w"}]}`)
	for button, outcome := range map[string]string{"signal": "completed", "cancel": "an admin ended it"} {
		started, err := admin.app.Actions.StartFlow(t.Context(), admin.app.Admin, "hold", nil)
		if err != nil {
			t.Fatal(err)
		}
		run := "/runs/" + started.Result.RunID
		admin.get(run, run+"/"+button)
		admin.expect("POST", run+"/"+button, "", http.StatusSeeOther)
		admin.get(run, outcome, "!Resume the run", "!Cancel the run", "!waiting")
	}
}

func TestAScreenAsksOnlyTheFieldsThatApply(t *testing.T) {
	admin := publish(t, "flow/trip", `{"label":"Trip","type":"screen","variables":[{"name":"km","type":"number","isOutput":true}],
		"nodes":[{"id":"s","type":"start","label":"Start"},{"id":"ask","type":"screen","label":"Ask","config":{"fields":[
			{"name":"by_car","type":"boolean"},{"name":"km","type":"number","required":true,"visibleWhen":"by_car == true"}]}}],
		"edges":[{"id":"e","source":"s","target":"ask"}]}`)
	start := func() string {
		started, err := admin.app.Actions.StartFlow(t.Context(), admin.app.Admin, "trip", nil)
		if err != nil {
			t.Fatal(err)
		}
		return "/runs/" + started.Result.RunID
	}
	const hidden, shown, posted = `data-when="field-km" hidden>`, `data-when="field-km">`, "was.by_car=&was.km="

	run := start()
	admin.get(run+"/screen", hidden, "Update the form")
	admin.expect("POST", run+"/screen", posted+"&f.by_car=true&refresh=1", http.StatusOK, shown, "!field-error")
	admin.expect("POST", run+"/screen", posted+"&f.by_car=true", http.StatusUnprocessableEntity, shown, "is required")
	admin.expect("POST", run+"/screen", posted+"&f.by_car=true&f.km=4711", http.StatusSeeOther)
	admin.get(run, `"km": 4711`)

	for _, left := range []string{"", "4711", "far"} {
		run := start()
		admin.expect("POST", run+"/screen", posted+"&f.km="+left, http.StatusSeeOther)
		admin.get(run, "completed", `!"km": 4711`)
	}
}

func TestClearingAnInputDoesNotSubmitItsDefault(t *testing.T) {
	admin := publish(t, "object/task", task,
		"action/grow", `{"label":"Grow","objectName":"task","operation":"update","params":[{"field":"size","defaultValue":4711}]}`,
		"flow/trip", `{"label":"Trip","type":"screen","variables":[{"name":"km","type":"number","isOutput":true}],
		"nodes":[{"id":"s","type":"start","label":"Start"},{"id":"ask","type":"screen","label":"Ask","config":{"fields":[{"name":"km","type":"number","defaultValue":4711}]}}],
		"edges":[{"id":"e","source":"s","target":"ask"}]}`)
	for _, c := range []struct{ posted, not string }{{"", ""}, {"was.km=&f.km=&was.size=&f.size=", "!"}} {
		started, err := admin.app.Actions.StartFlow(t.Context(), admin.app.Admin, "trip", nil)
		if err != nil {
			t.Fatal(err)
		}
		run := "/runs/" + started.Result.RunID
		admin.expect("POST", run+"/screen", c.posted, http.StatusSeeOther)
		admin.get(run, "completed", c.not+`"km": 4711`)

		id := admin.addOne("task", map[string]any{"title": "Task"})
		admin.expect("POST", "/actions/grow?object=task&record="+id, c.posted, http.StatusSeeOther)
		admin.get("/objects/task/"+id, c.not+"4,711")
	}
}
