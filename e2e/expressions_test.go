package e2e

import (
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/testing/harness"
)

func TestValidateExpressionAndSearchKnowledge(t *testing.T) {
	s := harness.Start(t)
	s.Admin.Publish(
		harness.NewItem("object", "ticket", `{"sharingModel":"public_read","fields":{"subject":{"type":"text"},"amount":{"type":"number"},"salary":{"type":"number"},
			"payroll":{"type":"lookup","reference":"payroll"},"status":{"type":"select","options":[{"label":"Open","value":"open"}]}}}`),
		harness.NewItem("object", "payroll", `{"fields":{"bonus":{"type":"number"}}}`),
		harness.NewItem("permission", "support", `{"objects":{"ticket":{"allowRead":true}},"fields":{"ticket.salary":{"readable":false}}}`),
	)
	author, member := s.Admin.NewKey(), s.NewUser("member", "member", "support").NewKey("data:read")
	author.MustTool("update_metadata", `{"type":"object","name":"ticket","patch":{"fields":{"due":{"type":"date"}}}}`)
	validate := func(caller *harness.Client, site, expression string) harness.Result {
		return caller.Tool("validate_expression", map[string]any{"objectName": "ticket", "site": site, "expression": expression, "variables": []string{"total"}})
	}

	for _, c := range []struct{ site, expression, wantType, wantError string }{
		{"formula", `record.amount * 2`, "number", ""},
		{"formula", `addDays(record.due, 1)`, "date", ""},
		{"formula", `amount * 2`, "", "write record.amount"},
		{"validation", `previous == null && record.subject == "a {b}"`, "boolean", ""},
		{"validation", `record.amount`, "", "true or false is needed"},
		{"flow_condition", `status == "open" && vars.total > record.payroll.bonus`, "boolean", ""},
		{"flow_condition", `{amount} > 1`, "", "write amount > 1"},
		{"template", `Costs $5, 100% due for {$User.Email}`, "text", ""},
		{"template", `{record.subjet}`, "", `did you mean "subject"?`},
		{"policy", `owner_id == current_user.id`, "boolean", ""},
		{"policy", `amount * 2 > 1`, "", "cannot be part of a row filter"},
	} {
		got := validate(author, c.site, c.expression)
		if got.IsError || got.Get("ok").Bool() != (c.wantError == "") || got.Get("inferredType").Str != c.wantType ||
			!strings.Contains(got.Get("errors.0.message").Str, c.wantError) || !got.Get("errors").IsArray() || !got.Get("warnings").IsArray() {
			t.Errorf("%s %s: %s", c.site, c.expression, got.Raw)
		}
	}

	for _, c := range [][2]string{{"formula", "record.salry"}, {"flow_condition", "salry > 1"}, {"policy", "salry > 1"}, {"formula", "record.duee"}, {"template", "{record.payroll.bonsu}"}} {
		got := validate(member, c[0], c[1]).Raw
		if !strings.Contains(got, `"amount"`) || strings.Contains(got, "salary") || strings.Contains(got, `due\"`) || strings.Contains(got, "bonus") {
			t.Errorf("a member's %s shows %s", c[1], got)
		}
	}
	if got := member.Tool("validate_expression", `{"objectName":"payroll","expression":"1"}`); !got.IsError {
		t.Errorf("an object that the member may not use: %s", got.Raw)
	}

	id := s.Admin.NewKey("data:write").MustTool("create_record", `{"objectName":"ticket","data":{"subject":"The printer is jammed"}}`).Get("id").Str
	if got := member.MustTool("search_knowledge", `{"query":"printers"}`).Get("results").Raw; got != `[{"object":"ticket","id":"`+id+`","field":"subject","passage":"The printer is jammed"}]` {
		t.Errorf("search: %s", got)
	}
	if got := member.MustTool("search_knowledge", `{"query":"scanner"}`).Raw; got != `{"results":[]}` {
		t.Errorf("search: %s", got)
	}
}
