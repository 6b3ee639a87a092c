package plain_test

import (
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/plain"
)

func item(t metadata.Type, name, definition string) catalog.Item {
	return catalog.Item{Key: metadata.Key{Type: t, Name: name}, Raw: []byte(definition)}
}

var desk = []catalog.Item{
	item(metadata.TypeObject, "desk_customer", `{"label":"Customer","fields":{"name":{"type":"text"},"plan":{"type":"select","options":[{"label":"Premium","value":"p"}]}}}`),
	item(metadata.TypeObject, "desk_ticket", `{"label":"Ticket","fields":{"subject":{"type":"text"},"amount":{"type":"number"},"paid":{"type":"number"},
		"due":{"type":"date"},"vip":{"type":"boolean","label":"VIP"},"customer":{"type":"lookup","reference":"desk_customer"},
		"salary":{"type":"number","label":"Subject"},"trick":{"type":"number","label":"Amount is 0 or Paid"},
		"priority":{"type":"select","options":[{"label":"Urgent","value":"p1"},{"label":"Low","value":"p3"}]},
		"status":{"type":"select","options":[{"label":"Open","value":"open"},{"label":"Solved","value":"done"}]}}}`),
}

func TestConditionsInWords(t *testing.T) {
	ticket := plain.Subject{Catalog: catalog.Build(desk...), Object: "desk_ticket"}
	for source, want := range map[string]string{
		`record.status == 'done' && previous.status != 'done'`:                      "Status becomes Solved",
		`record.status != previous.status && record.vip && record.status == 'done'`: "VIP is Yes and Status becomes Solved",
		`record.status == 'done' && previous.status != 'open'`:                      "Status is Solved and Status was not Open",
		`record.status == 'done' || previous.status != 'done'`:                      "Status is Solved or Status was not Solved",
		`record.amount != previous.amount`:                                          "Amount changes",
		`record.amount > previous.amount`:                                           "Amount is above the earlier Amount",
		`500 <= record.amount`:                                                      "Amount is at least 500",
		`record.paid < record.amount || record.amount == 0.5`:                       "Paid is below its Amount or Amount is 0.5",
		`record.due < today()`:                                                      "Due is before today",
		`!record.vip && (isBlank(record.due) || record.customer != null)`:           "VIP is not Yes and (Due is empty or Customer is not empty)",
		`record.vip == false`:                                                       "VIP is No",
		`!(record.priority in ['p1', 'p3'])`:                                        "Priority is none of Urgent and Low",
		`record.customer.plan == 'p'`:                                               "Customer's Plan is Premium",
		`record.owner_id == current_user.id`:                                        "Owner is the current user",
		// An author's words cannot pass for the sentence's own, nor one field for another.
		`record.salary > 1`:                  "Subject (salary) is above 1",
		`record.trick > 1`:                   "“Amount is 0 or Paid” is above 1",
		`record.customer.name == 'a” or “b'`: `Customer's Name is “a" or "b”`,
	} {
		if got := ticket.Condition(source); got != want {
			t.Errorf("%s reads %q, want %q", source, got, want)
		}
	}
	for _, source := range []string{
		`!(record.amount > 5)`, // it also holds for no amount, which "is at most 5" does not
		`!(record.vip && record.amount > 5)`, `record.vip && record.amount * 2 > 5`, `record.vip ? true : false`, `has(record.vip)`, `record.status > 'done'`,
		`record.subject == ''`, `record.amount == '5'`, `record.amount > null`, `amount > 5`, `record.absent == 1`, `record.status in []`, `record.status in ['done', null]`,
		`record.vip && (record.vip || (record.vip && record.amount > 1))`, `record.amount >`,
	} {
		if got := ticket.Condition(source); got != "`"+source+"`" {
			t.Errorf("%s reads %q", source, got)
		}
	}
}

func TestFlowsInWords(t *testing.T) {
	inWords := func(trigger, condition, variables string) string {
		c := catalog.Build(append(desk[:2:2], item(metadata.TypeFlow, "f", `{"label":"F","type":"record_change","variables":[`+variables+`],"nodes":[
			{"id":"s","type":"start","label":"S","config":{"objectName":"desk_ticket","triggerType":"record-`+trigger+`","condition":"`+condition+`"}},
			{"id":"u","type":"update_record","label":"U","config":{"objectName":"desk_ticket","filter":{"id":"{record.id}"},"fields":{"priority":"p1","paid":"{record.amount}"}}}],
			"edges":[{"id":"e","source":"s","target":"u"}]}`))...)
		plan := c.Flow("f")
		if plan == nil {
			t.Fatal(c.Get(metadata.Key{Type: metadata.TypeFlow, Name: "f"}).Errors.Strings())
		}
		return plan.InWords(plain.Vocabulary(c, plan))
	}
	const solved = "status == 'done' && previous.status != 'done'"
	for _, c := range []struct{ trigger, condition, variables, want string }{
		{"after-update", solved, "", "runs when a Ticket becomes Solved.\n"},
		{"after-update", solved, "", `1. "U": update this Ticket, setting Priority to Urgent and Paid to this Ticket's Amount.`},
		{"after-write", solved + " && record.amount > 5", "", "runs when a Ticket becomes Solved, or is created so, if Amount is above 5."},
		{"before-update", "record.priority == 'p1' && previous.priority != 'p1'", "", "runs just before a Ticket's Priority becomes Urgent."},
		{"after-create", "record.amount > 5", "", "runs when a Ticket is created, if Amount is above 5."},
		{"after-update", solved, `{"name":"status","type":"text","defaultValue":"done"}`, "runs when a Ticket is updated, if `" + solved + "`."},
	} {
		if got := inWords(c.trigger, c.condition, c.variables); !strings.Contains(got, c.want) {
			t.Errorf("the description lacks %q:\n%s", c.want, got)
		}
	}
}
