package records_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/testing/apptest"
)

var account = object("account", `{"fields":{"region":{"type":"text"},"manager":{"type":"user"},"limit":{"type":"number"},"group":{"type":"tree"}}}`)

func deal(sharingModel string) authoring.Item {
	return object("deal", `{"sharingModel":"`+sharingModel+`","fields":{"name":{"type":"text"},"amount":{"type":"number"},"account":{"type":"lookup","reference":"account"}}}`)
}

// policy grants deals, but no accounts, under one row policy.
func policy(name, keys string) authoring.Item {
	return permission(name, `{"objects":{"deal":`+allFour+`},"rowLevelSecurity":[{"name":"rule","object":"deal","operation":"all",`+keys+`}]}`)
}

// sees checks that a list, a count and a read of each record agree on which of an object's names c reaches.
func (c client) sees(admin client, object, want string) {
	c.t.Helper()
	var listed, got []string
	for _, name := range c.query(object).ok().Get("records.#.name").Array() {
		listed = append(listed, name.Str)
	}
	for _, record := range admin.query(object).ok().Get("records").Array() {
		if c.get(object, record.Get("id").Str).err == nil {
			got = append(got, record.Get("name").Str)
		}
	}
	if strings.Join(listed, " ") != want || strings.Join(got, " ") != want {
		c.t.Errorf("%s lists %q and gets %q, want %q", c.p.User.Email, listed, got, want)
	}
	c.aggregate(object, `"aggregations":[{"function":"count","alias":"n"}]`).is("rows.0.n", fmt.Sprint(len(strings.Fields(want))))
}

func TestPoliciesReadThroughLookups(t *testing.T) {
	cases := [][2]string{
		{`account.region == 'north'`, "north"},
		{`account.region != 'north'`, "south blank"},
		{`!(account.region in ['north', 'south'])`, "blank"},
		{`account.region == null`, "blank"},
		{`account == null || account.region == 'south'`, "south loose"},
		{`account.group.region == 'north'`, "south"},
		{`account.manager.email.startsWith('admin@')`, "north"},
		{`amount <= account.limit`, "north"},
		{`!(amount <= account.limit)`, "south blank"},
	}
	items := []authoring.Item{account, deal("public_read_write")}
	for i, c := range cases {
		items = append(items, policy(fmt.Sprint("set", i), fmt.Sprintf(`"using":%q`, c[0])))
	}
	admin := start(t, items...)
	north := admin.add("account", `{"region":"north","limit":10,"manager":%q}`, admin.p.User.ID)
	admin.add("deal", `{"name":"north","amount":10,"account":%q}`, north)
	admin.add("deal", `{"name":"south","amount":10,"account":%q}`, admin.add("account", `{"region":"south","limit":9,"group":%q}`, north))
	admin.add("deal", `{"name":"blank","account":%q}`, admin.add("account", `{}`))
	admin.add("deal", `{"name":"loose"}`)
	admin.inSession(func(s *records.Session) error {
		_, err := s.Place("deal", map[string]any{"name": "dangling", "account": "gone"})
		return err
	}).ok()
	for i, c := range cases {
		admin.member(fmt.Sprint("member", i), fmt.Sprint("set", i)).sees(admin, "deal", c[1])
	}
}

func TestAWriteIsCheckedThroughItsLookups(t *testing.T) {
	admin := start(t, account, deal("public_read_write"),
		policy("deals", `"using":"account.region != 'north'","check":"amount <= account.limit"`),
		permission("accounts", `{"objects":{"account":`+allFour+`}}`))
	member := admin.member("member", "deals", "accounts")
	own := member.add("account", `{"limit":5}`)
	member.create("deal", `{"amount":6,"account":%q}`, own).refused(problem.Forbidden)
	id := member.add("deal", `{"amount":5,"account":%q}`, own)
	member.update("deal", id, `{"account":null}`).refused(problem.Forbidden)
	member.update("deal", id, `{"account":%q}`, member.add("account", `{"limit":4}`)).refused(problem.Forbidden)
	// The rule is no way to probe a hidden record.
	member.update("deal", id, `{"account":%q}`, admin.add("account", `{"limit":4}`)).refused(problem.Invalid, "has no record")

	member.update("account", own, `{"region":"north"}`).ok()
	member.delete("deal", id).refused(problem.NotFound)
}

func TestARecordThatPointsToItselfIsCheckedAsItWouldBeWritten(t *testing.T) {
	admin := start(t, object("person", `{"fields":{"grade":{"type":"number"},"deputy":{"type":"lookup","reference":"person"}}}`),
		permission("staff", `{"objects":{"person":`+allFour+`},"rowLevelSecurity":[
			{"name":"rule","object":"person","operation":"all","using":"deputy == null || deputy.deputy.grade < 5"}]}`))
	member := admin.member("member", "staff")
	id := member.add("person", `{"grade":1}`)
	member.update("person", id, `{"deputy":%q}`, id).is("record.grade", "1")
	member.update("person", id, `{"grade":5}`).refused(problem.Forbidden)
	member.query("person").is("total", "1")
}

func TestSharingRulesReadThroughLookups(t *testing.T) {
	admin := start(t, account, deal("private"),
		object("line", `{"sharingModel":"controlled_by_parent","fields":{"name":{"type":"text"},"deal":{"type":"master_detail","reference":"deal"}}}`),
		permission("sales", `{"objects":{"deal":`+allFour+`,"line":`+allFour+`}}`),
		apptest.Item(metadata.TypeSharingRule, "managed", `{"type":"criteria","object":"deal","condition":"account.region == 'north'",
			"accessLevel":"edit","sharedWith":{"type":"field","value":"account.manager"}}`))
	member := admin.member("member", "sales")
	north := admin.add("account", `{"region":"north","manager":%q}`, member.p.User.ID)
	for name, account := range map[string]string{
		"shared": north, "south": admin.add("account", `{"region":"south","manager":%q}`, member.p.User.ID), "others": admin.add("account", `{"region":"north"}`),
	} {
		admin.add("line", `{"name":%q,"deal":%q}`, name, admin.add("deal", `{"name":%q,"account":%q}`, name, account))
	}
	member.add("line", `{"name":"own","deal":%q}`, member.add("deal", `{"name":"own"}`))
	member.sees(admin, "line", "shared own")
	admin.update("account", north, `{"manager":null}`).ok()
	member.sees(admin, "line", "own")
}

func TestARuleOnTheParentDoesNotOpenItsSummary(t *testing.T) {
	admin := start(t, deal("public_read"), policy("northern", `"using":"account.region == 'north'"`),
		object("account", `{"sharingModel":"public_read","fields":{"region":{"type":"text"},
			"total":{"type":"summary","summaryOperations":{"object":"deal","field":"amount","function":"sum"}}}}`),
		permission("accounts", `{"objects":{"account":{"allowRead":true}}}`))
	south := admin.add("account", `{"region":"south"}`)
	admin.add("deal", `{"amount":7,"account":%q}`, south)
	admin.member("member", "northern", "accounts").get("account", south).is("[region,total]", `["south"]`)
}

// The parents are listed if they are few and quickly found, and otherwise read for each row.
func TestARuleSelectsTheSameHoweverManyParentsPass(t *testing.T) {
	const count = 4500
	admin := start(t, account, deal("public_read"),
		policy("few", `"using":"account.limit < 3"`), policy("many", `"using":"account.limit >= 3"`), policy("none", `"using":"account.limit < 0"`))
	few, many, none := admin.member("few", "few"), admin.member("many", "many"), admin.member("none", "none")
	for _, batch := range [][2]int{{0, 500}, {500, 1500}, {1500, count}} {
		var accounts, deals []string
		for i := batch[0]; i < batch[1]; i++ {
			accounts = append(accounts, fmt.Sprintf(`{"limit":%d}`, i))
		}
		for _, id := range admin.createMany("account", "["+strings.Join(accounts, ",")+"]").ok().Get("records.#.id").Array() {
			deals = append(deals, `{"account":`+id.Raw+`}`)
		}
		admin.createMany("deal", "["+strings.Join(deals, ",")+"]").ok()
		few.query("deal").is("total", "3")
		many.query("deal").is("total", fmt.Sprint(batch[1]-3))
		none.query("deal").is("total", "0")
	}
}

func TestReachFollowsAPathAsItsReader(t *testing.T) {
	admin := start(t, account, deal("public_read"), policy("deals", `"using":"true"`),
		permission("accounts", `{"objects":{"account":`+allFour+`},"fields":{"account.limit":{"readable":false}}}`))
	member := admin.member("member", "deals", "accounts")
	hidden := admin.add("account", `{"region":"north"}`)
	own := admin.add("account", `{"region":"south","group":%q,"owner_id":%q}`, hidden, member.p.User.ID)
	admin.createMany("deal", fmt.Sprintf(`[{"account":%q},{},{"account":%q}]`, hidden, own)).ok()
	for _, c := range []struct {
		reader     client
		path, want string
	}{
		{admin, "account.region", "north - south"}, {admin, "account.group.region", "- - north"},
		{member, "account.region", "- - south"}, {member, "account.group.region", "- - -"}, {member, "account.limit", ""},
		{admin.member("temp", "deals"), "account.region", ""},
	} {
		c.reader.inSession(func(s *records.Session) error {
			page, err := s.Query(records.Query{Object: "deal", Limit: 3})
			if err != nil {
				return err
			}
			field, holders, err := s.Reach("deal", c.path, page.Records)
			var shown []string
			for _, holder := range holders {
				var v any = "-"
				if holder != nil {
					v, _ = holder.Field(field.Name)
				}
				shown = append(shown, fmt.Sprint(v))
			}
			if got := strings.Join(shown, " "); got != c.want || (field == nil) != (c.want == "") {
				t.Errorf("%s reads %s as %q, want %q", c.reader.p.User.Email, c.path, got, c.want)
			}
			return err
		}).ok()
	}
}

func TestAListOfDetailsReadsOnlyThoseOfTheUsersMasters(t *testing.T) {
	admin := start(t, account, permission("staff", `{"objects":{"*":`+allFour+`}}`),
		object("site", `{"sharingModel":"controlled_by_parent","fields":{"account":{"type":"master_detail","reference":"account"}}}`))
	member := admin.member("member", "staff")
	others := `{"account":"` + admin.add("account", `{}`) + `"}`
	admin.createMany("site", "["+strings.Repeat(others+",", 500)+others+"]").ok()
	member.add("site", `{"account":%q}`, member.add("account", `{}`))
	member.inSession(func(s *records.Session) error {
		tx := &counting{Writer: s.Tx}
		s.Tx = tx
		page, err := s.Query(records.Query{Object: "site", Limit: 50, CountTo: records.CountAll})
		if err == nil && (page.Total != 1 || tx.reads > 20) {
			t.Errorf("listing %d records read %d keys", page.Total, tx.reads)
		}
		return err
	}).ok()
}
