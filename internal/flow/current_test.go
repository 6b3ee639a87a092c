package flow_test

import (
	"strings"
	"testing"
	"time"

	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/testing/apptest"
)

func getRows(object, more string) string {
	return node("get_rows", "get_record", `{"objectName":"`+object+`",`+more+`"limit":100000,"outputVariable":"rows"}`)
}

// fill creates records that differ in nothing, and returns their ids in order.
func (w *world) fill(object string, count int, values string) (ids []string) {
	w.t.Helper()
	_, err := w.Records.CreateMany(w.t.Context(), w.admin, object, []byte("["+strings.Repeat(values+",", count-1)+values+"]"))
	w.must(err)
	return strings.Fields(join(w.all(object).Get("#.id")))
}

func TestAfterAPauseRecordsAreAsTheyAreNow(t *testing.T) {
	w := newWorld(t)
	parent := w.create("ticket", `{"subject":"parent"}`)
	id := w.create("ticket", `{"subject":"a","amount":1,"status":"open","parent":"`+parent+`"}`)
	const byParent = `"objectName":"ticket","filter":{"id":"{parent}"}`
	w.Publish(newFlow("f", "", onClose, "",
		node("whole", "get_record", `{`+byParent+`,"outputVariable":"above"}`),
		node("part", "get_record", `{`+byParent+`,"fields":["subject"],"outputVariable":"title"}`),
		node("keep", "assignment", `{"assignments":{"asked":"{amount}","same":"{record}"}}`),
		timer("nap", "PT1M"), setOwn("own", `{"amount":9}`),
		write("a", "{record.amount},{amount},{same.amount},{asked},{previous.amount},{above.subject},{title.subject},{whole.record.subject}")))
	w.update("ticket", id, `{"amount":400,"status":"closed"}`)
	w.update("ticket", id, `{"amount":40000}`)
	w.update("ticket", parent, `{"subject":"new"}`)
	w.after(time.Minute)
	w.wantNotes("40000,40000,40000,400,1,new,new,new")
	w.wantNoRunLeft()
}

func TestAnApprovedRunDecidesByTheRecordAsItIs(t *testing.T) {
	w, people := staffed(t)
	w.Publish(newFlow("f", "", onCreate, "start>ask; ask>big:approve; big>finance?amount > 5000; big>paid*",
		approvalNode(`"approvers":[{"type":"position","value":"legal"}],"lockRecord":false,"approvalStatusField":"approval"`),
		node("big", "decision", `{}`), write("finance", "finance:{approval}"), write("paid", "paid")))
	w.update("ticket", w.create("ticket", `{"subject":"a","amount":400}`), `{"amount":40000}`)
	w.decide(people["legal"], "approve", "")
	w.wantNotes("finance:approved")
}

func TestARecordThatIsDeletedDuringAPause(t *testing.T) {
	for name, c := range map[string]struct {
		text   string
		status flow.Status
		notes  string
	}{
		"the run's own ends it":   {"{subject}", flow.Failed, ""},
		"as a whole too":          {"={record}", flow.Failed, ""},
		"unless it is not needed": {"={record.id == null}", flow.Completed, "=false"},
		"another reads as empty":  {"={above.subject}", flow.Completed, "="},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			parent := w.create("ticket", `{"subject":"parent"}`)
			w.Publish(newFlow("f", "", onCreate, "start>get; get>nap; nap>a; a>c/fault",
				node("get", "get_record", `{"objectName":"ticket","filter":{"id":"{parent}"},"outputVariable":"above"}`),
				timer("nap", "PT1M"), write("a", c.text), write("c", "caught")))
			w.must(w.tryDelete("ticket", w.create("ticket", `{"subject":"a","parent":"`+parent+`"}`)))
			w.must(w.tryDelete("ticket", parent))
			w.after(time.Minute)
			if run := w.wantRun("f", c.status, ""); c.status == flow.Failed {
				w.contains("the error", run.Error, "its record was deleted")
			}
			w.wantNotes(c.notes)
		})
	}
}

func TestARunKeepsTheValuesOfWhatItDeletedItself(t *testing.T) {
	for _, count := range []int{3, 100} {
		w := newWorld(t)
		w.fill("ticket", count, `{"subject":"old","status":"closed"}`)
		w.Publish(
			newFlow("f", "", onCreate, "", getRows("ticket", `"filter":{"status":"closed"},`), timer("nap", "PT1M"),
				node("d", "delete_record", `{"objectName":"ticket","multi":true,"filter":{"subject":{"$ne":"x"}}}`), timer("again", "PT1M"),
				write("own", "{subject}"), loop("each", `"{rows}"`, write("a", "{each_item.subject}"))),
			newFlow("gone", "", `{"objectName":"ticket","triggerType":"record-after-delete","condition":"subject == 'new'"}`, "", timer("nap", "PT1H"), write("a", "was:{subject}")))
		w.create("ticket", `{"subject":"new"}`)
		w.after(time.Minute)
		w.after(time.Minute)
		w.after(time.Hour)
		w.wantNotes("new" + strings.Repeat(" old", count) + " was:new")
		w.wantNoRunLeft()
	}
}

func TestRecordsAreReadAgainWithTheRunsRights(t *testing.T) {
	w := newWorld(t)
	w.Patch(metadata.TypePermission, "clerk", `{"objects":{"note":{"allowRead":true,"allowCreate":true}}}`)
	w.Publish()
	clerk := w.NewUser("clerk", auth.Member, "clerk").Principal()
	var ids []string
	for _, subject := range []string{"kept", "taken"} {
		id, err := w.createAs(clerk, "ticket", `{"subject":"`+subject+`"}`)
		w.must(err)
		w.update("ticket", id, `{"salary":"secret"}`)
		ids = append(ids, id)
	}
	w.Publish(newFlow("f", "", onCreate, "", getRows("ticket", `"filter":{"subject":{"$ne":"go"}},`), timer("nap", "PT1M"),
		loop("each", `"{rows}"`, write("a", "{each_item.subject}={each_item.salary}"))))
	_, err := w.createAs(clerk, "ticket", `{"subject":"go"}`)
	w.must(err)
	w.update("ticket", ids[1], `{"owner_id":"`+w.admin.User.ID+`"}`)
	w.after(time.Minute)
	w.wantNotes("kept=")
}

func TestALoopsRowsAreCurrent(t *testing.T) {
	for _, chosen := range []string{``, `"fields":["n"],`} {
		w := newWorld(t)
		ids := w.fill("note", 70, `{"text":"open","n":100}`)
		w.Publish(newFlow("f", "", onCreate, "", getRows("note", chosen+`"filter":{"text":{"$like":"op%"}},`),
			loop("each", `"{rows}"`, timer("nap", "PT1S"), node("add", "update_record", `{"objectName":"note","filter":{"id":"{each_item.id}"},"fields":{"n":"{each_item.n + 1}"}}`)),
			setOwn("count", `{"amount":"{each.iterations}"}`)))
		ticket := w.create("ticket", `{"subject":"a"}`)
		w.must(w.tryDelete("note", ids[0])) // in the middle of its iteration
		w.update("note", ids[1], `{"n":600}`)
		w.must(w.tryDelete("note", ids[2]))
		w.update("note", ids[3], `{"text":"paid"}`)
		for range ids {
			w.after(time.Second)
		}
		steps := w.wantRun("f", flow.Completed, "").Steps
		w.contains("the loop's step", steps[len(steps)-2].Note, "left out")
		w.equal("the numbers", join(w.all("note").Get("#.n")), "601 100"+strings.Repeat(" 101", 66))
		w.equal("iterations", w.get("ticket", ticket).Get("amount"), 67)
		w.wantNoRunLeft()
	}
}

func TestALoopKeepsTheRowsThatItsOwnRunHasMarked(t *testing.T) {
	w := newWorld(t)
	w.fill("note", 3, `{"text":"open"}`)
	w.Publish(newFlow("f", "", onCreate, "", getRows("note", `"filter":{"text":"open"},`),
		node("mark", "update_record", `{"objectName":"note","multi":true,"filter":{"text":"open"},"fields":{"text":"taken"}}`),
		timer("nap", "PT1S"), loop("each", `"{rows}"`, write("a", "did:{each_item.text}"))))
	w.create("ticket", `{"subject":"a"}`)
	w.after(time.Second)
	w.wantNotes("taken taken taken did:taken did:taken did:taken")
}

func TestALoopOverMoreThanARunCanStore(t *testing.T) {
	w := newWorld(t)
	w.Publish(apptest.Item(metadata.TypeObject, "scan", `{"label":"Scan","fields":{"body":{"type":"textarea"},"n":{"type":"number"}}}`))
	for range 70 { // 70 MiB, of which one value may hold 64 and a waiting run 32
		w.create("scan", `{"n":1,"body":"`+strings.Repeat("x", 1<<20)+`"}`)
	}
	w.Publish(newFlow("f", "", onCreate, "", getRows("scan", ""), timer("nap", "PT1S"), loop("each", `"{rows}"`, write("a", "={each_item.n}"))))
	w.create("ticket", `{"subject":"a"}`)
	w.after(time.Second)
	w.wantNotes(strings.TrimSpace(strings.Repeat("=1 ", 70)))
}

func TestADryRunSeesRecordsAsARealRunWould(t *testing.T) {
	w := newWorld(t)
	w.Publish(newFlow("f", "", onCreate, "", setOwn("u", `{"amount":2}`), write("a", "={amount}"), timer("nap", "PT1S"), write("b", "={amount}")))
	dry := w.dryRun(w.admin, `{"name":"f","record":{"subject":"a","amount":1}}`)
	w.create("ticket", `{"subject":"a","amount":1}`)
	w.after(time.Second)
	w.wantNotes("=1 =2")
	w.equal("the dry run's", join(dry.Get("writes.#.fields.text")), "=1 =2")
}

func TestARetryGoesOnAlthoughTheStartConditionNoLongerHolds(t *testing.T) {
	w := newWorld(t)
	w.host.failFirst(1)
	w.Publish(newFlow("f", `"errorHandling":{"strategy":"retry","maxRetries":1},`, `{"objectName":"ticket","triggerType":"record-after-create","condition":"status == 'open'"}`, "",
		setOwn("close", `{"status":"closed"}`), w.host.post("call", "/", ""), write("a", "sent")))
	w.create("ticket", `{"subject":"a","status":"open"}`)
	w.settle()
	w.wantNotes("sent")
}
