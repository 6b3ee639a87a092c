package records_test

import (
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records"
)

const allFour = `{"allowRead":true,"allowCreate":true,"allowEdit":true,"allowDelete":true}`

func TestNothingIsGrantedByDefault(t *testing.T) {
	admin := start(t, ticket, permission("intake", `{"objects":{"ticket":{"allowCreate":true}}}`))
	id := admin.add("ticket", `{"subject":"a"}`)
	nobody := admin.member("nobody")
	for _, o := range []outcome{
		nobody.get("ticket", id), nobody.get("ticket", "missing"), nobody.query("ticket", `"where":{"nope":1}`), nobody.query("sys_user"),
		nobody.create("ticket", `{}`), nobody.createMany("ticket", `[]`), nobody.update("ticket", id, `{}`), nobody.delete("ticket", id),
	} {
		o.refused(problem.Forbidden)
	}
	if err := nobody.query("tiket").err; strings.Contains(err.Error(), "ticket") {
		t.Errorf("a hidden object is suggested: %v", err)
	}
	intake := admin.member("intake", "intake")
	intake.create("ticket", `{"subject":"b"}`).is("record.@keys", `["id"]`)
	intake.query("sys_user", `"where":{"email":"admin@example.com"}`).is("records.0.@keys", `["id","name","email","manager"]`)
}

func TestAHiddenRowReadsAsAMissingOne(t *testing.T) {
	admin := start(t,
		object("deal", `{"fields":{"amount":{"type":"number"},"follows":{"type":"lookup","reference":"deal"}}}`),
		object("item", `{"sharingModel":"controlled_by_parent","fields":{"deal":{"type":"master_detail","reference":"deal","required":true}}}`),
		object("post", `{"sharingModel":"public_read","fields":{"deal":{"type":"lookup","reference":"deal","deleteBehavior":"cascade"}}}`),
		permission("sales", `{"objects":{"*":`+allFour+`},"rowLevelSecurity":[{"name":"small","object":"deal","operation":"all","using":"amount < 100"}]}`))
	member := admin.member("member", "sales")
	hidden, own := admin.add("deal", `{"amount":50}`), member.add("deal", `{"amount":1}`)
	hiddenItem := admin.add("item", `{"deal":%q}`, hidden)
	ownItem := admin.add("item", `{"deal":%q}`, own)

	for name, try := range map[string]func(id string) outcome{
		"get":    func(id string) outcome { return member.get("deal", id) },
		"update": func(id string) outcome { return member.update("deal", id, `{"nope":1}`) },
		"delete": func(id string) outcome { return member.delete("deal", id) },
		"link":   func(id string) outcome { return member.update("deal", own, `{"follows":%q}`, id) },
		"detail": func(id string) outcome { return member.create("item", `{"deal":%q}`, id) },
	} {
		got, missing := try(hidden), try("missing")
		if got.err == nil || strings.ReplaceAll(got.err.Error(), hidden, "missing") != missing.err.Error() || problem.CodeOf(got.err) != problem.CodeOf(missing.err) {
			t.Errorf("%s tells a hidden record (%v) from a missing one (%v)", name, got.err, missing.err)
		}
	}
	member.query("deal", `"where":{"id":"`+hidden+`"}`).is("total", "0")
	member.aggregate("deal", `"aggregations":[{"function":"sum","field":"amount","alias":"n"}]`).is("rows", `[{"n":1}]`)
	member.query("item").is("records.#.id", `["`+ownItem+`"]`)
	member.get("item", hiddenItem).refused(problem.NotFound)

	member.create("deal", `{"amount":100}`).refused(problem.Forbidden)
	member.update("deal", own, `{"amount":100}`).refused(problem.Forbidden)
	member.update("deal", own, `{"owner_id":%q}`, admin.p.User.ID).refused(problem.Forbidden, "allowTransfer")
	member.create("deal", `{"amount":1,"owner_id":%q}`, admin.p.User.ID).refused(problem.Forbidden, "allowTransfer")

	post := admin.add("post", `{"deal":%q}`, own)
	member.get("post", post).ok()
	member.update("post", post, `{}`).refused(problem.Forbidden, "not update")
	member.delete("deal", own).refused(problem.Forbidden, "would also delete post records")
	admin.update("post", post, `{"owner_id":%q}`, member.p.User.ID).ok()
	member.delete("deal", own).ok()
	admin.query("post").is("total", "0")
}

var staff = object("staff", `{"sharingModel":"public_read_write","fields":{"name":{"type":"text"},"salary":{"type":"number"},"grade":{"type":"number"},
	"monthly":{"type":"formula","expression":"record.salary / 12"},"phone":{"type":"phone","maskingRule":"phone"},"memo":{"type":"text","internal":true}}}`)

var clerk = permission("clerk", `{"objects":{"*":`+allFour+`},"fields":{"staff.salary":{"readable":false},"staff.grade":{"readable":true,"editable":false}}}`)

func TestAHiddenFieldCannotBeInferred(t *testing.T) {
	admin := start(t, staff, clerk)
	id := admin.create("staff", `{"name":"a","salary":1200,"grade":3,"phone":"15550100123","memo":"x"}`).is("record.[monthly,memo]", "[100]").Get("id").Str
	member := admin.member("member", "clerk")
	const shown = "{name,salary,grade,monthly,phone,memo}"
	member.get("staff", id).is(shown, `{"name":"a","grade":3,"phone":"155****0123"}`)
	member.update("staff", id, `{"name":"b"}`).is("record."+shown, `{"name":"b","grade":3,"phone":"155****0123"}`)

	for _, field := range []string{"salary", "monthly", "phone", "memo"} {
		for _, o := range []outcome{
			member.query("staff", `"where":{"$not":{"`+field+`":{"$null":true}}}`),
			member.query("staff", `"where":{"grade":{"$lt":{"$field":"`+field+`"}}}`),
			member.query("staff", `"orderBy":[{"field":"`+field+`"}]`),
			member.aggregate("staff", `"aggregations":[{"function":"max","field":"`+field+`","alias":"n"}]`),
			member.aggregate("staff", `"aggregations":[{"function":"count","alias":"n"}],"groupBy":["`+field+`"]`),
		} {
			if code := problem.CodeOf(o.err); code != problem.Invalid && code != problem.Forbidden {
				t.Errorf("%s was tested: %v %s", field, o.err, o.Raw)
			}
		}
	}
	member.query("staff", `"fields":["salary"]`).refused(problem.Invalid, "has no field")
	if err := member.create("staff", `{"salery":1}`).err; strings.Contains(err.Error(), "salary") {
		t.Errorf("a hidden field is suggested: %v", err)
	}
	member.update("staff", id, `{"salary":1200}`).refused(problem.Invalid, "has no field")
	member.update("staff", id, `{"grade":4}`).refused(problem.Forbidden, "grade: you may not edit")
	member.update("staff", id, `{"phone":"155****0123"}`).refused(problem.Invalid, "masked form")
	admin.get("staff", id).is("[salary,phone]", `[1200,"15550100123"]`)
}

func TestAFormCanAskWhatItsUserMayChange(t *testing.T) {
	admin := start(t, staff, clerk, object("post", `{"sharingModel":"public_read","fields":{"text":{"type":"text"}}}`))
	member := admin.member("member", "clerk")
	others, own := admin.add("post", `{}`), member.add("post", `{}`)
	member.inSession(func(s *records.Session) error {
		member.outcome(s.Editable("staff")).is("@this", `["name","phone","memo"]`)
		posts, err := s.GetMany("post", []string{own, others})
		if err != nil {
			return err
		}
		member.outcome(s.Changeable("post", records.Update, posts...)).is("@this", `{"`+own+`":true}`)
		member.outcome(s.Changeable("post", records.Delete, posts...)).is("@this", `{"`+own+`":true}`)
		return nil
	}).ok()
}

func TestARefusedDeleteNamesNoHiddenRecord(t *testing.T) {
	admin := start(t,
		object("person", `{"fields":{"name":{"type":"text"}}}`),
		object("visit", `{"sharingModel":"controlled_by_parent","fields":{"person":{"type":"master_detail","reference":"person","deleteBehavior":"restrict"}}}`),
		object("inquiry", `{"fields":{"about":{"type":"lookup","reference":"person","deleteBehavior":"restrict"},"copy":{"type":"lookup","reference":"person","deleteBehavior":"cascade"}}}`),
		permission("all", `{"objects":{"*":`+allFour+`}}`))
	member := admin.member("member", "all")
	for _, field := range []string{"about", "copy"} {
		person := member.add("person", `{}`)
		admin.add("inquiry", `{%q:%q}`, field, person)
		refusal := member.delete("person", person)
		if refusal.refused(problem.Forbidden); strings.Contains(refusal.err.Error(), "inquiry") {
			t.Errorf("a hidden record is told of: %v", refusal.err)
		}
	}
	person := member.add("person", `{}`)
	member.add("visit", `{"person":%q}`, person)
	member.delete("person", person).refused(problem.Conflict, "visit records still point")
}

func TestDetailsThatPointToEachOtherGoWithTheirMaster(t *testing.T) {
	const master = `"order":{"type":"master_detail","reference":"order"}`
	admin := start(t,
		object("order", `{"fields":{"name":{"type":"text"}}}`),
		object("box", `{"sharingModel":"controlled_by_parent","fields":{`+master+`}}`),
		object("line", `{"sharingModel":"controlled_by_parent","fields":{`+master+`,"box":{"type":"lookup","reference":"box","deleteBehavior":"cascade"}}}`),
		permission("orders", `{"objects":{"order":`+allFour+`,"*":{"allowRead":true,"allowCreate":true}}}`))
	member := admin.member("member", "orders")
	order := member.add("order", `{}`)
	member.add("line", `{"order":%q,"box":%q}`, order, member.add("box", `{"order":%q}`, order))
	member.delete("order", order).ok()
	admin.query("line").is("total", "0")
}

func TestATotalOverATreeIsHiddenOnlyIfOneOfItsSourcesIs(t *testing.T) {
	const reads = `"objects":{"folder":{"allowRead":true}}`
	c := start(t, object("folder", `{"sharingModel":"public_read","fields":{"parent":{"type":"lookup","reference":"folder"},
		"total":{"type":"formula","expression":"record.below + record.own"},"own":{"type":"number"},
		"below":{"type":"summary","summaryOperations":{"object":"folder","function":"sum","field":"total"}}}}`),
		permission("all", `{`+reads+`}`), permission("some", `{`+reads+`,"fields":{"folder.own":{"readable":false}}}`))
	root := c.add("folder", `{"own":1}`)
	c.add("folder", `{"own":4,"parent":%q}`, c.add("folder", `{"own":2,"parent":%q}`, root))
	c.get("folder", root).is("[total,below]", "[7,6]")
	c.member("reader", "all").get("folder", root).is("[total,below]", "[7,6]")
	c.member("limited", "some").get("folder", root).is("[total,below]", "[]")
}
