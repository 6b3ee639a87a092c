package flowplan_test

import "testing"

func TestWritesThatAStateMachineRefuses(t *testing.T) {
	order := item("object", "order", `{"fields":{"state":{"type":"select","required":true,
		"options":[{"label":"New","value":"new"},{"label":"Paid","value":"paid"},{"label":"Sent","value":"sent"}]}},
		"validations":[{"type":"state_machine","name":"life","message":"No.","field":"state","initialStates":["new"],"transitions":{"new":["paid"],"paid":["sent"],"sent":[]}}]}`)
	create := func(state string) flow {
		return flow{nodes: nodes{`n create_record {"objectName":"order","fields":{"state":"` + state + `"}}`}}
	}
	move := func(event, condition, filter, state string) flow {
		return flow{start: `{"objectName":"order","triggerType":"record-` + event + `","condition":"` + condition + `"}`,
			nodes: nodes{`n update_record {"objectName":"order","filter":{"id":"{record.id}"` + filter + `},"fields":{"state":"` + state + `"}}`}}
	}
	for name, test := range map[string]struct {
		flow           flow
		error, warning string
	}{
		"initial state":             {flow: create("new")},
		"other state at the start":  {flow: create("paid"), error: "give one of new"},
		"set before the create":     {flow: move("before-create", "true", "", "sent"), error: "give one of new"},
		"state that nothing enters": {flow: move("after-create", "true", "", "new"), error: "allows no change"},
		"put back before an update": {flow: move("before-update", "previous.state == 'new'", "", "new")},
		"next state":                {flow: move("after-create", "state == 'new'", "", "paid")},
		"from any state":            {flow: move("after-create", "true", "", "sent")},
		"skips the trigger's next":  {flow: move("after-create", "record.state == 'new'", "", "sent"), warning: "state is new here"},
		"skips the filter's next":   {flow: move("after-create", "true", `,"state":"new"`, "sent"), warning: "state is new here"},
	} {
		t.Run(name, func(t *testing.T) {
			entry := checked(test.flow.named("subject"), order)
			findings := append(entry.Errors, entry.Warnings...)
			if words := test.error + test.warning; words != "" {
				wantOne(t, findings, "nodes.n.config.fields.state", words)
			} else if findings != nil {
				t.Error(findings)
			}
			if refused := len(entry.Errors) > 0; refused != (test.error != "") {
				t.Errorf("refused is %v", refused)
			}
		})
	}
}
