package records_test

import (
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/authoring/release"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/testing/apptest"
)

func (c client) publish() outcome {
	c.t.Helper()
	return c.outcome(c.Releases.Publish(c.t.Context(), c.Admin, c.Pending()))
}

func (c client) rollback(n uint64) outcome {
	c.t.Helper()
	return c.outcome(c.Releases.Rollback(c.t.Context(), c.Admin, release.RollbackInput{Release: n}))
}

// change publishes a patch of an object, and returns the release.
func (c client) change(object, patch string) uint64 {
	c.t.Helper()
	c.Patch(metadata.TypeObject, object, patch)
	return c.Publish()
}

// reviewed checks that the review of a drafted object mentions each part.
func (c client) reviewed(name string, parts ...string) {
	c.t.Helper()
	review := c.outcome(c.Releases.ReviewDraft(c.t.Context(), c.p, authoring.ItemRef{Type: metadata.TypeObject, Name: name})).ok()
	for _, part := range parts {
		if said := review.Get("[risks,errors,warnings]").Raw; !strings.Contains(said, part) {
			c.t.Errorf("the review lacks %q: %s", part, said)
		}
	}
}

func TestAChangeThatRecordsWouldViolateIsRefusedWithItsCount(t *testing.T) {
	c := start(t, ticket)
	c.createMany("ticket", `[{"subject":"a","status":"open","amount":1.5,"notes":"7"},{"subject":"a","status":"closed","due":"2027-05-01"},{"subject":"long","status":"closed"}]`).ok()
	for patch, want := range map[string]string{
		`{"fields":{"due":{"required":true}}}`:                                   "in 2 records due has no value",
		`{"fields":{"rank":{"type":"number","required":true,"defaultValue":1}}}`: "in 3 records rank has no value",
		`{"fields":{"subject":{"unique":true}}}`:                                 "in 2 records the value of subject is shared",
		`{"indexes":[{"fields":["status","owner_id"],"unique":true}]}`:           "in 2 records the value of status, owner_id is shared",
		`{"fields":{"status":{"options":` + options("open") + `}}}`:              "in 2 records status has an option that would be removed (closed)",
		`{"fields":{"subject":{"type":"number"}}}`:                               `in 2 records subject will not convert from "a"`,
		`{"fields":{"notes":{"type":"secret"}}}`:                                 "in 1 record notes has a value that its new type",
		`{"fields":{"due":{"type":"time"}}}`:                                     "in 1 record due will not convert",
		`{"fields":{"notes":{"type":"formula","expression":"'x'"}}}`:             "in 1 record notes has a value that a formula field would replace",
		`{"fields":{"notes":{"type":"lookup","reference":"ticket"}}}`:            `no record of ticket is called "7"`,
		`{"fields":{"subject":{"maxLength":2}}}`:                                 "in 1 record subject has a value outside its new limits",
		`{"fields":{"amount":{"scale":0}}}`:                                      "in 1 record amount has a value outside its new limits",
	} {
		c.Patch(metadata.TypeObject, "ticket", patch)
		c.publish().refused(problem.Invalid, want)
		c.Draft(ticket)
	}
	c.Patch(metadata.TypeObject, "ticket", `{"fields":{"status":{"type":"text","options":null},"amount":{"type":"currency","unique":true}},"indexes":[{"fields":["status"]}],
		"validations":[{"type":"script","name":"short","condition":"record.subject.size() > 2","message":"Too long"}]}`)
	c.reviewed("ticket", "in 1 record the rule short is broken already")
	c.Publish()
	c.query("ticket", `"where":{"status":"closed"}`).is("total", "2")
	c.create("ticket", `{"subject":"b","amount":1.5}`).refused(problem.Exists)
}

func TestRemovingAFieldOrObjectDestroysNothing(t *testing.T) {
	c := start(t,
		object("agent", `{"fields":{"name":{"type":"text","unique":true}}}`),
		object("ticket", `{"fields":{"subject":{"type":"text"},"notes":{"type":"textarea"},"owner":{"type":"lookup","reference":"agent"}}}`),
		apptest.Item(metadata.TypeFlow, "stamp", `{"label":"Stamp","type":"autolaunched","nodes":[{"id":"s","type":"start","label":"Start"},
			{"id":"w","type":"create_record","label":"Write","config":{"objectName":"ticket","fields":{"notes":"x"}}}],"edges":[{"id":"e","source":"s","target":"w"}]}`))
	agent := c.add("agent", `{"name":"a"}`)
	id := c.createMany("ticket", "["+strings.Repeat(`{"notes":"kept","owner":"`+agent+`"},`, 40)+"{}]").ok().Get("records.0.id").Str

	c.Patch(metadata.TypeObject, "ticket", `{"fields":{"notes":null}}`)
	c.Delete(metadata.TypeObject, "agent")
	c.reviewed("ticket", "in 40 records notes has a value, which will be hidden", "stamp")
	c.reviewed("agent", "in 1 record all values will be hidden", "owner")
	c.publish().refused(problem.Invalid, "stamp", "owner")
	c.get("ticket", id).is("notes", `"kept"`)

	c.Delete(metadata.TypeFlow, "stamp")
	removal := c.change("ticket", `{"fields":{"owner":null}}`)
	c.get("agent", agent).refused(problem.NotFound)
	c.update("ticket", id, `{"subject":"written while hidden"}`).is("record.notes", "")
	restored := c.Rollback(removal)
	c.get("ticket", id).is("[subject,notes]", `["written while hidden","kept"]`)
	c.query("ticket", `"where":{"owner":"`+agent+`"}`).is("total", "40")
	c.create("agent", `{"name":"a"}`).refused(problem.Exists)

	c.Rollback(restored)
	c.change("ticket", `{"fields":{"notes":{"type":"number"}}}`)
	c.Publish(object("agent", `{"fields":{"name":{"type":"text"}}}`))
	c.get("ticket", id).is("notes", "null")
	c.query("agent").is("total", "0")
}

func TestARenamedFieldKeepsItsValues(t *testing.T) {
	c := start(t, object("memo", `{"fields":{"due":{"type":"date","unique":true},"token":{"type":"secret"}}}`))
	id := c.add("memo", `{"due":"2027-05-01"}`)
	rename := c.change("memo", `{"fields":{"due":null,"due_on":{"type":"date","unique":true,"renamedFrom":"due"}}}`)
	c.query("memo", `"where":{"due_on":"2027-05-01"}`).is("records.#.id", `["`+id+`"]`)
	c.update("memo", id, `{"due":null}`).refused(problem.Invalid, `use "due_on"`)
	c.Rollback(rename)
	c.get("memo", id).is("due", `"2027-05-01"`)

	c.change("memo", `{"fields":{"due":null,"deadline":{"type":"date"}}}`)
	c.Patch(metadata.TypeObject, "memo", `{"fields":{"deadline":{"renamedFrom":"due"}}}`)
	c.reviewed("memo", "deadline is published already")
}

func TestRollbackChecksTheConstraintsThatItRestores(t *testing.T) {
	c := start(t, object("part", `{"fields":{"code":{"type":"text","unique":true},"name":{"type":"text","required":true}}}`))
	c.add("part", `{"code":"a","name":"a"}`)
	loosened := c.change("part", `{"fields":{"code":{"unique":null},"name":{"required":null}}}`)
	later := c.add("part", `{"code":"a"}`)
	c.rollback(loosened).refused(problem.Invalid, "in 2 records the value of code is shared", "in 1 record name has no value")
	c.update("part", later, `{"code":"b","name":"b"}`).ok()
	c.rollback(loosened).ok()
}

func TestRecordsMadeSinceARemovalDoNotKeepARequiredFieldHidden(t *testing.T) {
	c := start(t, object("part", `{"fields":{"code":{"type":"text"},"name":{"type":"text","required":true}}}`))
	c.add("part", `{"name":"kept"}`)
	removal := c.change("part", `{"fields":{"name":null}}`)
	later := c.add("part", `{}`)
	c.rollback(removal).ok()
	c.Delete(metadata.TypeObject, "part")
	c.rollback(c.Publish()).ok()
	c.query("part").is("records.#.name", `["kept",null]`)
	c.update("part", later, `{"code":"a"}`).ok()
	c.create("part", `{}`).refused(problem.Invalid, "name: a value is required")
}

func TestSeedsInsertEachKeyOnceEver(t *testing.T) {
	const teams = `{"externalId":"code","records":[{"code":"b","parent":"a"},{"code":"a","id":"team-a","created_at":{"dialect":"cel","source":"daysAgo(1)"}}`
	const jobs = `{"records":[{"name":"one","teams":["a","b"],"team":"b","by":"admin@example.com"},{"name":"two"}`
	c := start(t,
		object("team", `{"fields":{"code":{"type":"text"},"parent":{"type":"tree"},"jobs":{"type":"summary","summaryOperations":{"object":"job","function":"count","relationshipField":"team"}}}}`),
		object("job", `{"fields":{"name":{"type":"text"},"team":{"type":"lookup","reference":"team"},"teams":{"type":"lookup","reference":"team","multiple":true},"by":{"type":"user"},"size":{"type":"number"}},
			"validations":[{"type":"script","name":"small","condition":"record.size > 9","message":"Too large"}]}`),
		seed("job", jobs+`]}`), seed("team", teams+`]}`))
	c.get("team", "team-a").is("created_at", `"2027-03-09T00:00:00.000Z"`)
	b := c.query("team", `"where":{"code":"b"}`).is("records.#.[parent,jobs]", `[["team-a",1]]`).Get("records.0.id").Str
	stored := c.query("job").is("records.0.[name,teams,by]", `["one",["team-a","`+b+`"],"`+c.p.User.ID+`"]`)

	c.update("team", b, `{"code":"renamed"}`).ok()
	c.delete("job", stored.Get("records.1.id").Str).ok()
	c.add("job", `{"name":"three","size":1}`)
	c.Draft(seed("job", jobs+`,{"name":"four"},{"name":"five","size":10}]}`))
	c.publish().refused(problem.Invalid, "seed.job.records.", "Too large")
	release := c.Publish(seed("job", jobs+`,{"name":"three","size":2},{"name":"four","team":"b"}]}`), seed("team", teams+`,{"code":"c"}]}`))
	const want = `[["one",null],["three",1],["four",null]]`
	c.query("job").is("records.#.[name,size]", want)
	c.get("team", b).is("[code,jobs]", `["renamed",2]`)
	c.Rollback(c.Rollback(release))
	c.query("job").is("records.#.[name,size]", want)
	c.query("team").is("total", "3")
}

func TestADraftCannotProbeRecordsThatItsAuthorMayNotRead(t *testing.T) {
	c := start(t, object("staff", `{"fields":{"name":{"type":"text"},"code":{"type":"text","unique":true},"salary":{"type":"number"},"team":{"type":"lookup","reference":"team"}},
		"validations":[{"type":"script","name":"paid","condition":"record.salary == 0","message":"Unpaid"}]}`), object("team", `{"fields":{"name":{"type":"text"}}}`))
	c.add("staff", `{"name":"a","code":"a","salary":500}`)
	author := c.NewUser("author", auth.Author)
	verify := func(p *auth.Principal) outcome { return c.outcome(c.Releases.Verify(t.Context(), p, struct{}{})) }
	unaware := []*auth.Principal{author.Principal(), c.Agent(author), c.Agent(c.Admin, auth.MetadataRead)}
	tellsNothing := func() {
		t.Helper()
		verify(c.p).is("ok", "false")
		for _, p := range unaware {
			verify(p).is(`[ok,errors,warnings.#(%"*not checked against the stored records*")#|#]`, "[true,[],1]")
		}
	}

	c.Patch(metadata.TypeObject, "staff", `{"fields":{"salary":{"max":499}}}`)
	tellsNothing()
	publisher := c.NewUser("publisher", auth.Publisher).Principal()
	verify(publisher).is(`errors.#(%"*in some records salary*")#|#`, "1")
	c.Patch(metadata.TypeObject, "staff", `{"fields":{"salary":{"max":null}}}`)

	for _, records := range []string{`{"name":"b","code":"a"}`, `{"name":"b","team":"nobody"}`} {
		c.Draft(seed("staff", `{"records":[`+records+`]}`))
		tellsNothing()
	}
	c.Draft(seed("staff", `{"records":[{"name":"b","salary":0}]}`))
	verify(unaware[0]).is(`errors.#(%"*Unpaid*")#|#`, "1")
}
