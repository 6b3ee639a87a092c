package settings_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/services"
	"github.com/draftgate/draftgate/internal/testing/apptest"
)

// At apptest.Epoch it is 12:00 on 10 March in UTC, and 01:00 on the 11th here.
const auckland = "Pacific/Auckland"

type deployment struct {
	*apptest.App
	t *testing.T
}

func in(t *testing.T, zone string) deployment {
	return deployment{apptest.New(t, func(cfg *services.Config) { cfg.Settings.Timezone = zone }), t}
}

func (d deployment) must(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

func (d deployment) equal(what string, got, want any) {
	d.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		d.t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func (d deployment) moveTo(zone string) {
	d.t.Helper()
	d.must(d.Settings.SetZone(d.t.Context(), d.Admin, zone))
}

func (d deployment) create(object, data string) (gjson.Result, error) {
	answer, err := d.Records.Create(d.t.Context(), d.Admin.Principal(), records.CreateInput{ObjectRef: records.ObjectRef{ObjectName: object}, Data: shape.Object(data)})
	return gjson.ParseBytes(answer), err
}

func (d deployment) add(object, data string) gjson.Result {
	d.t.Helper()
	answer, err := d.create(object, data)
	d.must(err)
	return answer.Get("record")
}

// query returns the records that match, oldest first.
func (d deployment) query(by auth.Human, object, where, zone string) gjson.Result {
	d.t.Helper()
	answer, err := d.Records.Query(d.t.Context(), by.Principal(), records.QueryInput{
		ObjectRef: records.ObjectRef{ObjectName: object}, OrderBy: []records.Order{{Field: "id", Order: "asc"}},
		Selection: records.Selection{Where: shape.Object(where), Timezone: zone, Limit: 1000},
	})
	d.must(err)
	return gjson.GetBytes(answer, "records")
}

func TestWhatTheAppDecidesFollowsTheZone(t *testing.T) {
	d := in(t, auckland)
	d.Publish(
		apptest.Item(metadata.TypeObject, "visit", `{"sharingModel":"public_read","fields":{
			"name":{"type":"text"}, "due":{"type":"date"}, "at":{"type":"datetime"}, "noted":{"type":"date"}, "words":{"type":"text"},
			"opened":{"type":"date","defaultValue":{"dialect":"cel","source":"now()"}}, "launch":{"type":"datetime","defaultValue":"2027-06-01"},
			"number":{"type":"autonumber","autonumberFormat":"{YYYYMMDD}-{00}"},
			"overdue":{"type":"formula","returnType":"boolean","expression":"record.due < today()"}},
			"validations":[{"type":"script","name":"not_past","condition":"record.name == 'strict' && record.due < today()","message":"That day has passed."}]}`),
		apptest.Item(metadata.TypeSeed, "visit", `{"object":"visit","records":[{"name":"seeded","due":{"dialect":"cel","source":"today()"},"at":"2027-03-11"}]}`),
		apptest.Item(metadata.TypePermission, "recent", `{"objects":{"visit":{"allowRead":true}},"rowLevelSecurity":[
			{"name":"recent","object":"visit","operation":"select","using":"at == '2027-03-11'"}]}`),
		apptest.Item(metadata.TypeFlow, "stamp", `{"label":"Stamp","type":"record_change","runAs":"system","nodes":[
			{"id":"start","type":"start","label":"Start","config":{"objectName":"visit","triggerType":"record-before-create"}},
			{"id":"set","type":"update_record","label":"Set","config":{"objectName":"visit","filter":{"id":"{record.id}"},"fields":{"noted":"{NOW()}","words":"by {TODAY() + 1}"}}}],
			"edges":[{"id":"e","source":"start","target":"set"}]}`),
		apptest.Item(metadata.TypeFlowTest, "stamp", `{"flow":"stamp","record":{"name":"x"},"expect":{"writes":[{"fields":{"words":"by 2030-01-09"}}]}}`),
	)
	d.equal("the seed", d.query(d.Admin, "visit", `{}`, "").Get("0.[due,at]").Raw, `["2027-03-11","2027-03-10T11:00:00.000Z"]`)
	created, err := d.create("visit", `{"name":"late","due":"2027-03-10","at":"2027-03-10"}`)
	d.must(err)
	d.equal("the record", created.Get("record.[overdue,opened,number,launch,at,noted,words]").Raw,
		`[true,"2027-03-11","20270311-02","2027-05-31T12:00:00.000Z","2027-03-09T11:00:00.000Z","2027-03-11","by 2027-03-12"]`)
	d.equal("the warning names the zone", strings.Contains(created.Get("warnings.0").Str, "midnight in "+auckland), true)
	_, err = d.create("visit", `{"name":"strict","due":"2027-03-10"}`)
	d.equal("the rule refuses yesterday", err != nil && strings.Contains(err.Error(), "has passed"), true)

	// A caller's zone moves the caller's filter, and neither a formula nor a row rule.
	member := d.NewUser("mia", auth.Member, "recent")
	for _, zone := range []string{"", "UTC"} {
		d.equal("the member sees", d.query(member, "visit", `{}`, zone).Get("#.name").Raw, `["seeded"]`)
		d.equal("overdue are", d.query(d.Admin, "visit", `{"overdue":true}`, zone).Get("#.name").Raw, `["late"]`)
	}
	d.equal("due today", d.query(d.Admin, "visit", `{"due":"{today}"}`, "").Get("#.name").Raw, `["seeded"]`)
	d.equal("due today in UTC", d.query(d.Admin, "visit", `{"due":"{today}"}`, "UTC").Get("#.name").Raw, `["late"]`)

	d.moveTo("UTC")
	d.equal("in UTC the member sees", d.query(member, "visit", `{}`, "").Get("#.name").Raw, `[]`)
	d.equal("in UTC overdue are", d.query(d.Admin, "visit", `{"overdue":true}`, "").Get("#.name").Raw, `[]`)
}

func TestABareDayIsTheWholeDayForEveryOperator(t *testing.T) {
	d := in(t, "UTC")
	d.Publish(apptest.Item(metadata.TypeObject, "visit", `{"fields":{"n":{"type":"number"},"due":{"type":"date"},"at":{"type":"datetime"},"indexed":{"type":"datetime"},
		"untyped":{"type":"formula","expression":"addDays(record.at, 0)"}},"indexes":[{"fields":["indexed"]}]}`))
	// In Berlin, 28 March has 23 hours. These are the instants on either side of its start and its end.
	for n, at := range []string{"2027-03-27T22:59:59.999Z", "2027-03-27T23:00:00Z", "2027-03-28T21:59:59.999Z", "2027-03-28T22:00:00Z"} {
		d.add("visit", fmt.Sprintf(`{"n":%d,"due":"2027-03-28","at":%q,"indexed":%[2]q}`, n, at))
	}
	d.add("visit", `{"n":4}`)
	d.Advance(time.Date(2027, time.March, 27, 23, 15, 0, 0, time.UTC).Sub(apptest.Epoch))
	matching := func(where string) string { return d.query(d.Admin, "visit", where, "Europe/Berlin").Get("#.n").Raw }
	for test, want := range map[string]string{
		`DAY`: "[1,2]", `{"$ne":DAY}`: "[0,3,4]", `{"$gt":DAY}`: "[3]", `{"$gte":DAY}`: "[1,2,3]", `{"$lt":DAY}`: "[0]", `{"$lte":DAY}`: "[0,1,2]",
		`{"$in":[DAY,"2027-03-29",null]}`: "[1,2,3,4]", `{"$nin":[DAY]}`: "[0,3,4]", `{"$between":[DAY,DAY]}`: "[1,2]",
	} {
		for _, field := range []string{"at", "indexed", "untyped"} {
			for _, day := range []string{`"2027-03-28"`, `"{today}"`, `{"$field":"due"}`} {
				if day[0] == '{' && (test == "DAY" || strings.Contains(test, "[")) {
					continue
				}
				where := fmt.Sprintf(`{%q:%s}`, field, strings.ReplaceAll(test, "DAY", day))
				d.equal(where, matching(where), want)
			}
		}
	}
	d.equal("a date on the left", matching(`{"due":{"$eq":{"$field":"at"}}}`), "[1,2]")
	d.equal("a date before now", matching(`{"due":{"$lt":"{now}"}}`), "[0,1,2,3]")
	d.equal("a date before its own start", matching(`{"due":{"$lt":"2027-03-27T23:00:00Z"}}`), "[]")

	for where, zone := range map[string]string{`{}`: "Mars/Olympus", `{"at":{"$in":[` + strings.Repeat(`"2027-03-28",`, 1000) + `"2027-03-29"]}}`: ""} {
		_, err := d.Records.Query(t.Context(), d.Admin.Principal(), records.QueryInput{
			ObjectRef: records.ObjectRef{ObjectName: "visit"}, Selection: records.Selection{Where: shape.Object(where), Timezone: zone},
		})
		d.equal("an unknown zone, or too many days, is refused", problem.CodeOf(err) == problem.Invalid || problem.CodeOf(err) == problem.TooLarge, true)
	}
}

func TestSummariesAndKeptFormulasFollowAChange(t *testing.T) {
	d := in(t, "UTC")
	d.Publish(
		apptest.Item(metadata.TypeObject, "shop", `{"fields":{"name":{"type":"text"},
			"march":{"type":"summary","summaryOperations":{"object":"sale","function":"count","filter":{"at":{"$between":["2027-03-01","2027-03-31"]}}}},
			"months":{"type":"summary","summaryOperations":{"object":"sale","function":"sum","field":"month"}}}}`),
		apptest.Item(metadata.TypeObject, "sale", `{"fields":{"shop":{"type":"master_detail","reference":"shop"},"at":{"type":"datetime"},
			"month":{"type":"formula","returnType":"number","expression":"record.at.getMonth() + 1"}}}`),
	)
	shop := d.add("shop", `{"name":"Corner"}`).Get("id").Raw
	sale := d.add("sale", `{"shop":`+shop+`,"at":"2027-03-31T20:00:00Z"}`).Get("id").Str
	figures := func() string {
		return d.query(d.Admin, "shop", `{}`, "").Get("0.[march,months]").Raw + d.query(d.Admin, "sale", `{"month":4}`, "").Get("#").Raw
	}
	d.equal("in UTC", figures()+figures(), "[1,3]0[1,3]0")
	d.moveTo(auckland)
	d.equal("in Auckland", figures(), "[0,4]1")
	d.must(d.Records.Write(t.Context(), d.Admin.Principal(), func(s *records.Session) error { return s.Delete("sale", sale) }))
	d.equal("without the sale", figures(), "[0,0]0")
}

func TestTheZoneIsStoredOnceForAllNodes(t *testing.T) {
	d := in(t, "UTC")
	zoneOf := func(node *services.App) string {
		context, err := node.Describe.Context(t.Context(), d.Admin.Principal(), struct{}{})
		d.must(err)
		snapshot, err := node.Drafts.Snapshot(t.Context(), d.Admin.Principal())
		d.must(err)
		d.equal("the zone of the drafts", snapshot.DraftView().Zone(), context.Timezone)
		return context.Timezone
	}
	start := func(configured string) (*services.App, error) {
		var cfg services.Config
		cfg.Settings.Timezone = configured
		node := services.New(d.DB, d.Now, cfg)
		return node, node.Start(t.Context())
	}
	other, err := start("")
	d.must(err)
	note := apptest.Item(metadata.TypeObject, "note", `{"fields":{"text":{"type":"text"}}}`)
	d.Draft(note)
	d.equal("at first", zoneOf(other), "UTC")
	reviewed := d.Pending()

	d.moveTo(auckland)
	d.moveTo(auckland)
	d.equal("on the other node", zoneOf(other), auckland)
	published, err := d.Releases.Publish(t.Context(), d.Admin, reviewed)
	d.must(err)
	d.Rollback(published.Release)
	restarted, err := start("")
	d.must(err)
	d.equal("after a publish, a rollback and a restart", zoneOf(d.App.App)+" "+zoneOf(restarted), auckland+" "+auckland)

	d.equal("an author", problem.CodeOf(d.Settings.SetZone(t.Context(), d.NewUser("ann", auth.Author), "UTC")), problem.Forbidden)
	d.equal("nobody", d.Settings.SetZone(t.Context(), auth.Human{}, "UTC") != nil, true)
	for _, name := range []string{"", "Local", "localtime", "Berlin", "+02:00", "../UTC"} {
		d.equal("the zone "+name, problem.CodeOf(d.Settings.SetZone(t.Context(), d.Admin, name)), problem.Invalid)
	}
	_, err = start("Berlin")
	d.equal("a wrong flag", err != nil && strings.HasPrefix(err.Error(), `--timezone: "Berlin" is not a time zone`), true)
	_, err = start("Asia/Tokyo")
	d.must(err)
	d.equal("after another node's flag", zoneOf(d.App.App), "Asia/Tokyo")

	logged, err := d.Access.Audit(t.Context(), d.Admin, audit.Query{Action: string(audit.SettingChange)})
	d.must(err)
	var changes []string
	for _, event := range logged.Events {
		changes = append(changes, event.PrincipalKind+" "+event.Detail)
	}
	d.equal("the audit log", strings.Join(changes, "; "), "system from Pacific/Auckland to Asia/Tokyo; human from UTC to Pacific/Auckland")
}

func TestTheAuditLogCountsDaysInAZone(t *testing.T) {
	d := in(t, auckland)
	for zone, want := range map[string]string{"": "2027-03-11T01:00:00+13:00", "America/Los_Angeles": "2027-03-10T04:00:00-08:00"} {
		for _, day := range []string{"2027-03-10", "2027-03-11"} {
			q := audit.Query{Action: string(audit.Login), Since: day, Until: day, Timezone: zone}
			page, err := d.Access.Audit(t.Context(), d.Admin, q)
			d.must(err)
			var exported bytes.Buffer
			d.must(d.Access.ExportAudit(t.Context(), d.Admin, q, audit.CSV, &exported))
			isThatDay := strings.HasPrefix(want, day)
			d.equal(zone+" "+day, []bool{len(page.Events) == 1, strings.Contains(exported.String(), want)}, []bool{isThatDay, isThatDay})
		}
	}
	_, err := d.Access.Audit(t.Context(), d.Admin, audit.Query{Timezone: "Mars/Olympus"})
	d.equal("an unknown zone", problem.CodeOf(err), problem.Invalid)
}
