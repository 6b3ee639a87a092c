package impact_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/authoring/impact"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/services"
	"github.com/draftgate/draftgate/internal/testing/apptest"
	"github.com/draftgate/draftgate/internal/testing/harness"
)

// shop is a deployment with orders, their lines, and a log that only flows write.
type shop struct {
	testing.TB
	app *apptest.App
}

const orderFields = `"name":{"type":"text"},"amount":{"type":"number"},"due":{"type":"date"},"pin":{"type":"password"},
	"total":{"type":"summary","summaryOperations":{"object":"line","field":"price","function":"sum"}}`

func order(more string) authoring.Item {
	return apptest.Item(metadata.TypeObject, "order", `{"fields":{`+orderFields+more+`}`)
}

func newShop(t testing.TB, items ...authoring.Item) shop {
	s := shop{t, apptest.New(t, func(cfg *services.Config) { cfg.Settings.Timezone = "Pacific/Auckland" })}
	s.app.Publish(append(items, order("}"),
		apptest.Item(metadata.TypeObject, "line", `{"fields":{"price":{"type":"number"},"order":{"type":"master_detail","reference":"order","required":true}}}`),
		apptest.Item(metadata.TypeObject, "log", `{"fields":{"name":{"type":"text"},"figure":{"type":"number"}}}`))...)
	return s
}

func lineFlow(name, flowType, start string, nodes ...string) authoring.Item {
	return apptest.Item(metadata.TypeFlow, name, string(harness.LineFlow(name, `"runAs":"system","type":"`+flowType+`"`, start, nodes...).Definition))
}

func onOrder(name, trigger, condition string, nodes ...string) authoring.Item {
	return lineFlow(name, "record_change", fmt.Sprintf(`{"objectName":"order","triggerType":"record-%s","condition":%q}`, trigger, condition), nodes...)
}

func logs(name, figure string) string {
	return fmt.Sprintf(`"type":"create_record","config":{"objectName":"log","fields":{"name":%q,"figure":{"dialect":"cel","source":%q}}}`, name, figure)
}

const tellsAdmin = `"type":"notify","config":{"recipients":"` + apptest.AdminEmail + `","title":"Look"}`

func (s shop) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s shop) admin() *auth.Principal { return s.app.Admin.Principal() }

func (s shop) create(object, data string, args ...any) string {
	s.Helper()
	made, err := s.app.Records.Create(s.Context(), s.admin(), records.CreateInput{ObjectRef: records.ObjectRef{ObjectName: object}, Data: fmt.Appendf(nil, data, args...)})
	s.must(err)
	return gjson.GetBytes(made, "id").Str
}

func (s shop) update(id, data string, args ...any) {
	s.Helper()
	_, err := s.app.Records.Update(s.Context(), s.admin(), records.UpdateInput{ObjectRef: records.ObjectRef{ObjectName: "order"}, RecordID: id, Data: fmt.Appendf(nil, data, args...)})
	s.must(err)
}

func (s shop) evidence(p *auth.Principal) *impact.Evidence {
	s.Helper()
	e, err := s.app.Impact.Preview(s.Context(), p, impact.Input{})
	s.must(err)
	return e
}

// live lets the seed's random history happen, over about ten days.
func (s shop) live(seed uint64) {
	random := rand.New(rand.NewPCG(seed, 1))
	var ids []string
	for range 70 {
		s.app.Advance(time.Duration(1+random.IntN(400)) * time.Minute)
		s.must(s.app.Flows.RunDue(s.Context()))
		switch at, act := random.IntN(len(ids)+1), random.IntN(8); {
		case at == len(ids) || act == 0:
			ids = append(ids, s.create("order", `{"amount":%d,"due":%q}`, random.IntN(10), s.app.Now().AddDate(0, 0, 2+random.IntN(4)).Format(time.DateOnly)))
		case act < 3:
			s.create("line", `{"order":%q,"price":%d}`, ids[at], 1+random.IntN(9))
		case act == 3:
			_, err := s.app.Records.Delete(s.Context(), s.admin(), records.DeleteInput{ObjectRef: records.ObjectRef{ObjectName: "order"}, RecordID: ids[at]})
			s.must(err)
			ids = slices.Delete(ids, at, at+1)
		default:
			s.update(ids[at], `{"amount":%d}`, random.IntN(10))
		}
	}
}

func randomFlows(random *rand.Rand) []authoring.Item {
	n := func() int { return random.IntN(9) }
	return []authoring.Item{
		onOrder("raised", "after-update", fmt.Sprintf("record.amount > previous.amount && record.amount > %d", n()), tellsAdmin),
		onOrder("summed", "after-update", fmt.Sprintf("record.total > %d", 2*n()), logs("summed", "record.total")),
		onOrder("divided", "after-create", "record.amount >= 0", logs("divided", fmt.Sprintf("10 / (record.amount - %d)", n()))),
		onOrder("dropped", "after-delete", fmt.Sprintf("record.total >= %d || record.due < today()", n()), logs("dropped", "1")),
		// Whether this one fails depends on the other records of that moment.
		onOrder("compared", "after-update", "record.amount != previous.amount",
			fmt.Sprintf(`"type":"get_record","config":{"objectName":"order","filter":{"amount":{"$gt":%d}},"limit":100,"outputVariable":"large"}`, n()),
			logs("compared", "10 / (size(large) % 3)")),
	}
}

// really returns what a flow did, from its runs and the log.
func (s shop) really(name string) (counts impact.Counts) {
	runs, err := s.app.Flows.ListRuns(s.Context(), s.admin(), flow.ListRunsInput{Flow: name, Limit: 1000})
	s.must(err)
	for _, run := range runs.Runs {
		if counts.Runs++; run.Status == flow.Failed {
			counts.Failed++
		}
	}
	s.must(s.app.Records.Read(s.Context(), s.admin(), false, func(data *records.Session) error {
		return data.Scan("log", nil, func(record *records.Record) bool {
			if by, _ := record.Field("name"); by == name {
				counts.Writes++
			}
			return true
		})
	}))
	if name == "raised" {
		inbox, err := s.app.Inbox.Page(s.Context(), s.app.SignIn(apptest.AdminEmail), "")
		s.must(err)
		for _, n := range inbox.Notifications {
			if n.Title == "Look" { // the others tell of failed runs
				counts.Notifications++
			}
		}
	}
	return counts
}

func TestAReplayForetellsWhatADeploymentWithTheDraftDoes(t *testing.T) {
	t.Parallel()
	compared, failed := 0, 0
	for seed := range uint64(6) {
		random := rand.New(rand.NewPCG(seed, 2))
		published, drafted := randomFlows(random), randomFlows(random)
		first, second := newShop(t, published...), newShop(t, drafted...)
		first.live(seed)
		second.live(seed)
		first.app.Draft(drafted...)
		e := first.evidence(first.admin())
		if !e.Complete || e.Replayed != 70 {
			t.Errorf("seed %d: %d changes were replayed, leaving out %v", seed, e.Replayed, e.LeftOut)
		}
		for _, item := range drafted {
			was, is := first.really(item.Name), second.really(item.Name)
			at := slices.IndexFunc(e.Flows, func(change *impact.FlowChange) bool { return change.Flow == item.Name })
			if at < 0 && was != is || at >= 0 && (e.Flows[at].Live != was || e.Flows[at].Drafted != is) {
				t.Errorf("seed %d, %s: it did %+v and would do %+v, but the replay has %+v", seed, item.Name, was, is, e.Flows[max(at, 0)])
			}
			if was != is {
				compared, failed = compared+1, failed+is.Failed
			}
		}
	}
	if compared < 12 || failed == 0 {
		t.Errorf("only %d flows differed, with %d failures", compared, failed)
	}
}

func TestAScheduleIsReplayedOnTheRecordsOfEachDay(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.update(s.create("order", `{"due":"2027-03-13"}`), `{"amount":1}`)
	moved := s.create("order", `{"due":"2027-03-14"}`)
	s.app.Advance(5 * 24 * time.Hour)
	s.update(moved, `{"due":"2027-06-01"}`)
	s.create("order", `{"due":"2027-03-12"}`) // too late for its reminder
	s.app.Draft(
		lineFlow("daily", "schedule", `{"schedule":"0 9 * * *"}`, logs("daily", "1")),
		lineFlow("remind", "schedule", `{"schedule":"0 9 * * *","timeRelative":{"object":"order","dateField":"due","offsetDays":[1]}}`, tellsAdmin))
	e := s.evidence(s.admin())
	if len(e.Flows) != 2 || e.Flows[0].Drafted != (impact.Counts{Runs: 30, Writes: 30}) || e.Flows[1].Drafted != (impact.Counts{Runs: 2, Notifications: 2}) {
		t.Fatalf("%+v %v", e.Flows, e.LeftOut)
	}
	if sample := e.Flows[1].Samples[0]; sample.RecordID != moved || sample.Time.Format(time.RFC3339) != "2027-03-12T20:00:00Z" {
		t.Errorf("%+v", sample)
	}
}

func TestRulesAreJudgedOnPastSavesAndAFailingFlowIsWarnedOf(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	id := s.create("order", `{"name":"a","amount":5,"pin":"1234"}`)
	s.update(id, `{"amount":500}`)
	s.update(id, `{"amount":0}`)
	s.create("order", `{"amount":1}`)
	s.app.Draft(onOrder("share", "after-update", "record.amount != previous.amount", logs("share", "10 / record.amount")))
	s.app.Patch(metadata.TypeObject, "order", `{"fields":{"name":{"required":true}},"validations":[
		{"type":"script","name":"small","condition":"record.amount > 100","message":"Too much"},
		{"type":"script","name":"probe","condition":"record.pin.startsWith('1')","message":"It begins with 1"}]}`)
	var rules []string
	for _, rule := range s.evidence(s.admin()).Rules {
		rules = append(rules, fmt.Sprint(rule.Rule, " ", rule.Refused))
	}
	if want := []string{"name 1", "small 1"}; !slices.Equal(rules, want) {
		t.Errorf("got %v, want %v, and nothing about the secret", rules, want)
	}
	verified, err := s.app.Releases.Verify(t.Context(), s.app.Agent(s.app.Admin), struct{}{})
	if s.must(err); !strings.Contains(strings.Join(verified.Warnings, "\n"), "1 of its 1 runs fail, such as at nodes.n1") {
		t.Error(verified.Warnings)
	}
}

func TestARenameOrAConversionMakesNoDifference(t *testing.T) {
	t.Parallel()
	s := newShop(t, onOrder("copy", "after-update", "record.amount > 1", logs("copy", "record.amount")))
	s.update(s.create("order", `{"name":"7","amount":1}`), `{"amount":2}`)
	s.app.Patch(metadata.TypeObject, "order", `{"fields":{"amount":null,"sum":{"type":"number","renamedFrom":"amount"},"name":{"type":"number","required":true}}}`)
	s.app.Draft(onOrder("copy", "after-update", "record.sum > 1", logs("copy", "record.sum")))
	if e := s.evidence(s.admin()); e.Replayed != 2 || len(e.Flows)+len(e.Rules)+len(e.Access) > 0 {
		t.Errorf("%+v", e)
	}
}

func TestNobodyLearnsWhatTheyMayNotRead(t *testing.T) {
	t.Parallel()
	s := newShop(t, apptest.Item(metadata.TypePermission, "staff", `{"objects":{"*":{"allowRead":true}}}`))
	s.create("order", `{"amount":5}`)
	author := s.app.NewUser("author", auth.Author, "staff")
	s.app.Draft(onOrder("probe", "after-create", "record.amount > 4", logs("probe", "1 / (record.amount - 5)")))
	s.app.Patch(metadata.TypeObject, "order", `{"sharingModel":"public_read"}`)
	if e := s.evidence(s.admin()); len(e.Flows) != 1 || len(e.Access) != 1 || e.Access[0].Read.Gained != 1 {
		t.Fatalf("the admin got %+v", e)
	}
	if e := s.evidence(author.Principal()); e.Complete || e.Replayed+len(e.Flows)+len(e.Access) > 0 {
		t.Errorf("the author got %+v", e)
	}
	if _, err := s.app.Impact.ShiftedRecords(t.Context(), author.Principal(), impact.Input{}, author.Principal().User.ID, "order", 10); problem.CodeOf(err) != problem.Forbidden {
		t.Errorf("the author's list of records: %v", err)
	}
	blind := s.app.Agent(s.app.Admin, auth.MetadataRead)
	if _, err := s.app.Impact.Preview(t.Context(), blind, impact.Input{}); err == nil {
		t.Error("a key without data:read got evidence")
	}
	for _, p := range []*auth.Principal{blind, author.Principal()} {
		verified, err := s.app.Releases.Verify(t.Context(), p, struct{}{})
		if s.must(err); strings.Contains(strings.Join(verified.Warnings, "\n"), "replayed") {
			t.Error(verified.Warnings)
		}
	}
}
