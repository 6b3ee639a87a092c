package flow_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/flow/approval"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/testing/apptest"
	"github.com/draftgate/draftgate/store"
)

const (
	purchaseObject = `{"label":"Purchase","sharingModel":"private","fields":{"name":{"type":"text"},"sent":{"type":"boolean"},"margin":{"type":"number"},
		"vendor":{"type":"lookup","reference":"vendor"},"double_margin":{"type":"formula","expression":"record.margin * 2"},
		"rate":{"type":"formula","expression":"record.vendor.rate"},"clock":{"type":"formula","expression":"record.vendor.name + string(now())"},
		"total":{"type":"summary","summaryOperations":{"object":"line","field":"amount","function":"sum"}},
		"fees":{"type":"summary","summaryOperations":{"object":"fee","field":"amount","function":"sum"}}}}`
	lineObject = `{"label":"Line","sharingModel":"controlled_by_parent","fields":{"name":{"type":"text"},"amount":{"type":"number"},
		"cost":{"type":"number","requiredPermissions":["manage_sharing"]},"purchase":{"type":"master_detail","reference":"purchase"},
		"budget":{"type":"master_detail","reference":"budget"},"vendor":{"type":"lookup","reference":"vendor","deleteBehavior":"cascade"}}}`
	onSend = `{"objectName":"purchase","triggerType":"record-after-update","condition":"sent == true && previous.sent != true"}`
)

// purchasing is staffed, with purchases that have lines, whose parts are details in turn. Fees only feed a summary.
func purchasing(t *testing.T, config string, more ...authoring.Item) (*world, map[string]auth.Human) {
	w, people := staffed(t)
	object := func(name, definition string) authoring.Item {
		return apptest.Item(metadata.TypeObject, name, definition)
	}
	w.Publish(append(more, object("purchase", purchaseObject), object("line", lineObject),
		object("vendor", `{"fields":{"name":{"type":"text"},"rate":{"type":"number"}}}`), object("budget", `{"fields":{"name":{"type":"text"}}}`),
		object("part", `{"fields":{"name":{"type":"text"},"line":{"type":"master_detail","reference":"line"}}}`),
		object("fee", `{"fields":{"name":{"type":"text"},"amount":{"type":"number"},"purchase":{"type":"lookup","reference":"purchase"}}}`),
		apptest.Item(metadata.TypePermission, "buyer", `{"objects":{},"fields":{"purchase.margin":{"readable":false}}}`),
		newFlow("submit", asSystem, onSend, "", approvalNode(config), write("done", "approved at {record.total}")))...)
	return w, people
}

func (w *world) addLine(purchase string, amount int) string {
	return w.create("line", fmt.Sprintf(`{"name":"Desk","amount":%d,"cost":7,"purchase":%q,"budget":%q}`, amount, purchase, w.create("budget", `{}`)))
}

func (w *world) tryDecide(person auth.Human, id, decision, revision string) (*approval.Decided, error) {
	return w.Approvals.Decide(w.t.Context(), person, id, approval.DecisionInput{Decision: decision, Revision: revision})
}

func (w *world) open(person auth.Human, id, seen string) *approval.Opened {
	w.t.Helper()
	open, err := w.Approvals.Open(w.t.Context(), person, id, seen)
	w.must(err)
	return open
}

const byLegal = `"approvers":[{"type":"position","value":"legal"}]`

func TestALockCoversDetailsByEveryRoute(t *testing.T) {
	raise := node("raise", "update_record", `{"objectName":"line","multi":true,"filter":{"name":"Desk"},"fields":{"amount":500}}`)
	w, people := purchasing(t, byLegal, newFlow("as_user", "", manual, "", raise), newFlow("as_system", asSystem, manual, "", raise))
	vendor, lineVendor := w.create("vendor", `{}`), w.create("vendor", `{}`)
	locked, free := w.create("purchase", `{"vendor":"`+vendor+`"}`), w.create("purchase", `{}`)
	line, freeLine := w.addLine(locked, 400), w.addLine(free, 1)
	w.update("line", line, `{"vendor":"`+lineVendor+`"}`)
	budget := w.get("line", line).Get("budget").Str
	part, freePart := w.create("part", `{"line":"`+line+`"}`), w.create("part", `{"line":"`+freeLine+`"}`)
	fee, freeFee := w.create("fee", `{"amount":5,"purchase":"`+locked+`"}`), w.create("fee", `{"amount":5}`)
	w.update("purchase", locked, `{"sent":true}`)

	create := func(object, values string) error { _, err := w.createAs(w.admin, object, values); return err }
	newLine := `{"purchase":"` + locked + `","budget":"` + budget + `"}`
	_, bulk := w.Records.CreateMany(t.Context(), w.admin, "line", []byte("["+newLine+"]"))
	_, byFlow := w.Actions.StartFlow(t.Context(), w.Admin, "as_user", nil)
	for route, err := range map[string]error{
		"create a line": create("line", newLine), "in bulk": bulk, "by a user's flow": byFlow,
		"change a line":           w.tryUpdate("line", line, `{"name":"Yacht"}`),
		"delete a line":           w.tryDelete("line", line),
		"move a line out":         w.tryUpdate("line", line, `{"purchase":"`+free+`"}`),
		"move a line in":          w.tryUpdate("line", freeLine, `{"purchase":"`+locked+`"}`),
		"create a part":           create("part", `{"line":"`+line+`"}`),
		"change a part":           w.tryUpdate("part", part, `{"name":"Gold"}`),
		"delete a part":           w.tryDelete("part", part),
		"move a part in":          w.tryUpdate("part", freePart, `{"line":"`+line+`"}`),
		"delete the other master": w.tryDelete("budget", budget),
		"cascade by a lookup":     w.tryDelete("vendor", lineVendor),
		"clear a lookup":          w.tryDelete("vendor", vendor),
		"create a fee":            create("fee", `{"amount":1,"purchase":"`+locked+`"}`),
		"raise a fee":             w.tryUpdate("fee", fee, `{"amount":6}`),
		"delete a fee":            w.tryDelete("fee", fee),
		"move a fee in":           w.tryUpdate("fee", freeFee, `{"purchase":"`+locked+`"}`),
	} {
		if !strings.Contains(fmt.Sprint(err), "locked") {
			t.Errorf("%s: %v", route, err)
		}
	}
	w.equal("the purchase", w.get("purchase", locked).Get("[total,fees]"), "[400,5]")
	w.must(w.Records.Read(t.Context(), w.admin, false, func(s *records.Session) error {
		parts, err := s.GetMany("part", []string{part, freePart})
		w.must(err)
		changeable, err := s.Changeable("part", records.Update, parts...)
		w.equal("the parts that offer Edit", changeable, map[string]bool{freePart: true})
		return err
	}))

	w.update("fee", fee, `{"name":"no summary reads this"}`)
	w.update("part", freePart, `{"name":"elsewhere"}`)
	_, err := w.Actions.StartFlow(t.Context(), w.Admin, "as_system", nil)
	w.must(err)
	w.decide(people["legal"], "approve", "")
	w.wantNotes("approved at 500")
	w.must(w.tryDelete("budget", budget))
}

// changes words what an approval's page points out.
func changes(open *approval.Opened) string {
	var all []string
	for _, d := range open.Changes {
		switch {
		case d.Before == nil:
			all = append(all, "+"+d.Part.Object)
		case d.After == nil:
			all = append(all, "-"+d.Part.Object)
		default:
			for _, f := range d.Fields {
				before, _ := d.Before.Field(f.Name)
				after, _ := d.After.Field(f.Name)
				all = append(all, fmt.Sprintf("%s %v>%v", f.Name, before, after))
			}
		}
	}
	return strings.Join(all, ", ")
}

func TestADecisionIsBoundToWhatItsApproverSaw(t *testing.T) {
	w, _ := purchasing(t, `"approvers":[{"type":"user","value":"boss@example.com"}],"lockRecord":false`)
	boss, vendor := w.NewUser("boss", auth.Admin), w.create("vendor", `{"name":"Acme","rate":1}`)
	purchase := w.create("purchase", `{"vendor":"`+vendor+`"}`)
	line, part := w.addLine(purchase, 400), ""
	w.update("purchase", purchase, `{"sent":true}`)
	id := w.approvals(boss)[0].ID
	for _, c := range []struct {
		change func()
		want   string
	}{
		{func() { w.update("line", line, `{"amount":40000}`) }, "total 400>40000, amount 400>40000"},
		{func() { part = w.create("part", `{"line":"`+line+`"}`) }, "+part"},
		{func() { w.must(w.tryDelete("part", part)) }, "-part"},
		{func() { w.update("vendor", vendor, `{"rate":2}`) }, "rate 1>2"},
	} {
		seen := w.open(boss, id, "").Revision
		c.change()
		for _, decision := range []string{"approve", "reject"} {
			_, err := w.tryDecide(boss, id, decision, seen)
			w.refused(err, problem.Conflict, "changed after you saw them")
		}
		w.equal("the change", changes(w.open(boss, id, seen)), c.want)
	}

	// Time, a save that changes nothing and a rename leave the content as it was.
	seen := w.approvals(boss)[0].Revision
	w.Advance(time.Minute)
	w.update("line", line, `{"amount":40000}`)
	w.Publish(apptest.Item(metadata.TypeObject, "line", strings.Replace(lineObject, `"name":{`, `"item":{"renamedFrom":"name",`, 1)))
	_, err := w.tryDecide(boss, id, "approve", seen)
	w.must(err)
	w.wantNotes("approved at 40000")
}

func TestAVoteCountsOnlyForWhatItsVoterSaw(t *testing.T) {
	w, people := purchasing(t, `"approvers":[{"type":"position","value":"finance"}],"behavior":"unanimous","lockRecord":false`)
	first, second := people["finance1"], people["finance2"]
	purchase := w.create("purchase", `{}`)
	line := w.addLine(purchase, 400)
	w.update("purchase", purchase, `{"sent":true}`)
	w.equal("the first vote", w.decide(first, "approve", ""), "pending")
	w.update("line", line, `{"cost":8}`)
	w.equal("requests after a change that the voter cannot see", len(w.approvals(first)), 0)

	w.update("line", line, `{"amount":40000}`)
	w.equal("requests after one that they can", len(w.approvals(first)), 1)
	w.equal("the second vote", w.decide(second, "approve", ""), "pending")
	open := w.open(first, w.approvals(first)[0].ID, "")
	w.equal("outdated votes", asJSON(open.History).Get("#.outdated"), "[true]")
	w.equal("the change since the vote", changes(open), "total 400>40000, amount 400>40000")
	w.equal("whether the second may vote again", w.open(second, open.ID, "").MayDecide, false)
	w.equal("the first vote again", w.decide(first, "approve", ""), "approved")
}

func TestAnApprovalLendsItsRecordLessGuardedFields(t *testing.T) {
	w, people := purchasing(t, byLegal+`,"lockRecord":false`)
	legal, purchase := people["legal"], w.create("purchase", `{"name":"Desks","margin":3}`)
	w.create("part", `{"name":"Leg","line":"`+w.addLine(purchase, 400)+`"}`)
	w.addLine(w.create("purchase", `{}`), 9)
	w.create("fee", `{"amount":5,"purchase":"`+purchase+`"}`)
	w.update("purchase", purchase, `{"sent":true}`)
	id := w.approvals(legal)[0].ID

	var shown []string
	for _, part := range w.open(legal, id, "").Dossier.Parts() {
		shown = append(shown, asJSON(part.Records).Get("#.[name,total,amount,margin,double_margin,cost,fees]").Raw)
	}
	w.equal("what is shown", shown, `[[["Desks",400]] [["Desk",400]] [["Leg"]]]`)
	w.refused(w.Records.Read(t.Context(), legal.Principal(), false, func(s *records.Session) error {
		_, err := s.Get("purchase", purchase)
		return err
	}), problem.Forbidden, "")
	for _, other := range []auth.Human{people["member"], w.Admin} {
		_, err := w.Approvals.Open(t.Context(), other, id, "")
		w.refused(err, problem.NotFound, "")
	}

	w.must(w.tryDelete("purchase", purchase))
	_, err := w.tryDecide(legal, id, "approve", "")
	w.refused(err, problem.Conflict, "deleted")
	w.decide(legal, "reject", "")
	_, err = w.Approvals.Open(t.Context(), legal, id, "")
	w.refused(err, problem.NotFound, "")
}

func TestTheSubmitterDoesNotDecide(t *testing.T) {
	w, people := staffed(t)
	people["clerk"] = w.AddUser(auth.NewUser{Email: "clerk@example.com", Role: auth.Member, Positions: []string{"finance"}, PermissionSets: []string{"clerk"}})
	const finance, self = `"approvers":[{"type":"position","value":"finance"}]`, `"approvers":[{"type":"field","value":"created_by"}]`
	// The last voter of each case settles it.
	for _, c := range []struct{ submitter, config, voters string }{
		{"clerk", finance, "finance1"},
		{"clerk", finance + `,"behavior":"unanimous"`, "finance1 finance2"},
		{"clerk", finance + `,"behavior":"quorum","minApprovals":2`, "finance1 finance2"},
		{"clerk", finance + `,"behavior":"quorum","minApprovals":3`, "finance1 finance2 admin"},
		{"clerk", self + `,"onEmptyApprovers":"auto_approve"`, "admin"},
		{"clerk", finance + `,"behavior":"unanimous","allowSubmitter":true`, "finance1 finance2 clerk"},
		{"admin", `"approvers":[{"type":"user","value":"admin@example.com"},{"type":"position","value":"legal"}]`, "legal"},
		{"admin", self, "admin"},
		{"admin", self + `,"lockRecord":false`, "boss"},
	} {
		if c.voters == "boss" {
			people["boss"] = w.NewUser("boss", auth.Admin)
		}
		w.Publish(newFlow("f", "", onCreate, "", approvalNode(c.config)))
		submitter, voters := people[c.submitter], strings.Fields(c.voters)
		_, err := w.createAs(submitter.Principal(), "ticket", `{"subject":"a"}`)
		w.must(err)
		if !strings.Contains(c.voters, c.submitter) {
			w.equal(c.config+": the submitter's requests", len(w.approvals(submitter)), 0)
			_, err := w.tryDecide(submitter, w.approvals(people[voters[0]])[0].ID, "approve", "")
			w.refused(err, problem.Forbidden, "you asked for this approval")
		}
		for i, voter := range voters {
			w.equal(c.config+": whether "+voter+" settles it", w.decide(people[voter], "approve", "") == "approved", i == len(voters)-1)
		}
	}
}

func TestAnExpressionNamesSeveralApproversWithCommas(t *testing.T) {
	w, people := staffed(t)
	w.Publish(newFlow("f", "", onCreate, "", approvalNode(`"approvers":[{"type":"expression","value":"current.notes"}],"behavior":"unanimous"`)))
	w.create("ticket", `{"subject":"a","notes":"`+people["legal"].Principal().User.ID+`, member@example.com,"}`)
	w.equal("the first vote", w.decide(people["legal"], "approve", ""), "pending")
	w.equal("the second", w.decide(people["member"], "approve", ""), "approved")
}

func TestAFailureAfterADecisionIsReported(t *testing.T) {
	w, people := staffed(t)
	decide := func(flowItem authoring.Item) *approval.Decided {
		w.Publish(flowItem)
		w.create("ticket", `{"subject":"a"}`)
		decided, err := w.tryDecide(people["legal"], w.approvals(people["legal"])[0].ID, "approve", "")
		w.must(err)
		return decided
	}
	decided := decide(newFlow("f", "", onCreate, "", approvalNode(byLegal), write("note", "x"), broken("bad")))
	w.equal("the answer", asJSON(decided).Get("[ok,status,runStatus,warnings]"), `[true,"approved","failed",["the flow f failed after the decision, so the steps that follow it were not done"]]`)
	w.equal("the steps", join(asJSON(w.wantRun("f", flow.Failed, "").Steps).Get("#.status")), "completed completed undone failed")
	w.contains("the submitter's inbox", w.inbox(w.Admin).Get("0.message"), "failed after the decision")

	w.Publish(apptest.Item(metadata.TypeObject, "ticket", strings.Replace(ticketObject, `"fields":`,
		`"validations":[{"name":"never","type":"script","condition":"record.approval == 'approved'","message":"No."}],"fields":`, 1)))
	decided = decide(newFlow("f", "", onCreate, "", approvalNode(byLegal+`,"approvalStatusField":"approval"`)))
	w.equal("the answer when the status cannot be written", asJSON(decided).Get("[ok,status]"), `[false,"failed"]`)
}

func TestAVoteOfStoreFormat1StandsUntilARecordIsWritten(t *testing.T) {
	w, people := purchasing(t, `"approvers":[{"type":"position","value":"finance"}],"behavior":"unanimous","lockRecord":false`)
	for _, want := range []string{"approved", "pending"} {
		purchase := w.create("purchase", `{}`)
		line := w.addLine(purchase, 400)
		w.update("purchase", purchase, `{"sent":true}`)
		key := store.Space("fa").Key(w.approvals(people["finance1"])[0].ID)
		w.decide(people["finance1"], "approve", "")
		w.must(w.DB.Update(t.Context(), func(tx store.Writer) error {
			stored, err := tx.Get(key)
			w.contains("the stored approval", string(stored), `"ballots"`)
			tx.Put(key, bytes.Replace(stored, []byte(`"ballots"`), []byte(`"unknown"`), 1))
			return err
		}))
		if w.Advance(time.Second); want == "pending" {
			w.update("line", line, `{"amount":40000}`)
		}
		w.equal("the second vote", w.decide(people["finance2"], "approve", ""), want)
	}
}
