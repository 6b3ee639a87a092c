package flowplan_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/flowplan"
)

func TestUsesFollowRecordsThroughAFlow(t *testing.T) {
	// spell leaves out the names of variables, which count as fields of the subject.
	spell := func(fields []expr.Read) string {
		var names []string
		for _, f := range fields {
			if f.Object != flowplan.Subject || !slices.Contains([]string{"record", "rows", "item", "g"}, f.Field) {
				names = append(names, strings.TrimPrefix(f.Object, flowplan.Subject)+"."+f.Field)
			}
		}
		return strings.Join(names, " ")
	}
	const fetch = `g get_record {"objectName":"ticket","limit":9,"filter":{"urgent":true},"outputVariable":"rows"}`
	for token, want := range map[string]string{
		`no amount is sent`:                           `ticket.urgent`,
		`{record.amount} {notes}`:                     `.amount .notes ticket.urgent`,
		`{record['amo' + 'unt']}`:                     `. ticket.urgent`,
		`{record == null} {size(rows)}`:               `ticket.urgent`,
		`{rows.0.notes} {g.records[1].amount}`:        `ticket.amount ticket.notes ticket.urgent`,
		`{rows.filter(r, r.amount > 1)[0].notes}`:     `ticket.amount ticket.notes ticket.urgent`,
		`{(size(rows) > 0 ? rows[0] : record).notes}`: `.notes ticket.notes ticket.urgent`,
		`all of {rows}`:                               `ticket. ticket.urgent`,
		`{dyn(g).records.size()}`:                     `ticket. ticket.urgent`,
	} {
		uses := flow{start: onCreate, nodes: nodes{fetch, "n " + tell(token)}}.plan(t).Uses()
		if got := spell(uses.Reads); got != want {
			t.Errorf("%s reads %q, want %q", token, got, want)
		}
	}
	uses := flow{start: onCreate, nodes: nodes{fetch, `l loop {"collection":"{rows}","body":` + body(
		`u update_record {"objectName":"ticket","filter":{"id":"{item.id}"},"fields":{"notes":"{item.amount}"}}`, `s subflow {"flowName":"add_one"}`) + `}`,
	}}.plan(t).Uses()
	if reads, writes := spell(uses.Reads), spell(uses.Writes); reads != "ticket.amount ticket.id ticket.urgent" || writes != "ticket.notes" ||
		!slices.Equal(uses.Calls, []flowplan.Call{{Flow: "add_one", Object: flowplan.Subject}}) {
		t.Errorf("the loop reads %q, writes %q and calls %v", reads, writes, uses.Calls)
	}
}
