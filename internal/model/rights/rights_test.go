package rights

import (
	"iter"
	"maps"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

func item(t metadata.Type, name, definition string) catalog.Item {
	return catalog.Item{Key: metadata.Key{Type: t, Name: name}, Raw: []byte(definition)}
}

func set(name, definition string) catalog.Item {
	return item(metadata.TypePermission, name, definition)
}

func deal(keys string) catalog.Item {
	return item(metadata.TypeObject, "deal", `{`+keys+`"fields":{"region":{"type":"text"},"helper":{"type":"user"},"cost":{"type":"number"},
		"double_cost":{"type":"formula","expression":"record.cost * 2"},"is_dear":{"type":"formula","expression":"record.double_cost > 10"},
		"number":{"type":"autonumber","autonumberFormat":"{region}-{000}"},"note":{"type":"text","internal":true},
		"phone":{"type":"phone","maskingRule":"phone","requiredPermissions":["see.all"]},"dial":{"type":"formula","expression":"record.phone"},
		"margin":{"type":"number","requiredPermissions":["see.all"]},"key":{"type":"secret"},"note_copy":{"type":"formula","expression":"record.note"},
		"total":{"type":"summary","summaryOperations":{"object":"line","field":"price","function":"sum"}}}}`)
}

func line(model string) catalog.Item {
	return item(metadata.TypeObject, "line", `{"sharingModel":"`+model+`","fields":{"deal":{"type":"master_detail","reference":"deal"},"price":{"type":"number"}}}`)
}

const crud = `"allowCreate":true,"allowRead":true,"allowEdit":true,"allowDelete":true`

// build lays items over a private deal with lines, and the set "staff" that grants every operation on both.
func build(t *testing.T, items ...catalog.Item) *catalog.Catalog {
	t.Helper()
	c := catalog.Build(deal(""), line("controlled_by_parent"), set("staff", `{"objects":{"*":{`+crud+`}}}`),
		item(metadata.TypeCapability, "see.all", `{}`), item(metadata.TypePosition, "manager", `{"label":"Manager"}`)).With(items...)
	if errs, _ := c.Findings(); len(errs) > 0 {
		t.Fatal(errs.Strings())
	}
	return c
}

// holder is the user "me" with the named sets, and the positions written as @name.
func holder(names string) User {
	user := User{User: expr.User{ID: "me", Email: "me@example.com"}, Admin: names == "admin"}
	for name := range strings.FieldsSeq(names) {
		if position, ok := strings.CutPrefix(name, "@"); ok {
			user.Positions = append(user.Positions, position)
		} else {
			user.PermissionSets = append(user.PermissionSets, name)
		}
	}
	return user
}

type row map[string]any

func (r row) Size() int                      { return len(r) }
func (r row) Field(name string) (any, bool)  { return r[name], true }
func (r row) Fields() iter.Seq2[string, any] { return maps.All(r) }

// The user owns a and b, and helps with d. Each deal has one line, which someone else owns.
var deals = map[string]row{
	"a": {"owner_id": "me", "region": "north"},
	"b": {"owner_id": "me", "region": "south"},
	"c": {"owner_id": "other", "region": "north"},
	"d": {"owner_id": "other", "region": "south", "helper": "me"},
}

// reached lists the deals, or their lines, that may be read, edited, deleted, created, and left so by an edit.
func reached(r *Rights, object string) string {
	o := r.Object(object)
	var lists []string
	for _, rule := range []*filter.Filter{o.ReadRows, o.EditRows, o.DeleteRows, o.CreateCheck, o.EditCheck} {
		ids := ""
		for id := range strings.SplitSeq("abcd", "") {
			record := deals[id]
			if object == "line" {
				record = row{"owner_id": "other", "deal": id}
			}
			if rule.Match(record, func(_, id string) value.Row { return deals[id] }) {
				ids += id
			}
		}
		lists = append(lists, ids)
	}
	return strings.Join(lists, "/")
}

func TestWhichRecordsAUserReaches(t *testing.T) {
	type items = []catalog.Item
	grant := func(keys string) catalog.Item { return set("extra", `{"objects":{"deal":{`+keys+`}}}`) }
	policy := func(name, keys string) catalog.Item {
		return set(name, `{"objects":{},"rowLevelSecurity":[{"name":"rule","object":"deal",`+keys+`}]}`)
	}
	share := func(keys string) catalog.Item {
		return item(metadata.TypeSharingRule, "shared", `{"type":"criteria","object":"deal",`+keys+`}`)
	}
	const north, toManagers = `"using":"region == 'north'"`, `"condition":"region == 'north'","sharedWith":{"type":"position","value":"manager"}`
	public := deal(`"sharingModel":"public_read_write",`)
	for name, c := range map[string]struct {
		items              items
		holds, deal, lines string
	}{
		"no set":                   {items{public}, "", "////", "////"},
		"an unpublished set":       {nil, "missing", "////", "////"},
		"admin":                    {items{policy("rule", `"operation":"all",`+north)}, "admin", "abcd/abcd/abcd/abcd/abcd", "abcd/abcd/abcd/abcd/abcd"},
		"private by default":       {nil, "staff", "ab/ab/ab/abcd/abcd", "ab/ab/ab/ab/ab"},
		"public read":              {items{deal(`"sharingModel":"public_read",`)}, "staff", "abcd/ab/ab/abcd/abcd", "abcd/ab/ab/ab/ab"},
		"default set":              {items{set("all", `{"isDefault":true,"objects":{"deal":{"allowRead":true}}}`)}, "", "ab////", "////"},
		"set through a position":   {items{item(metadata.TypePosition, "manager", `{"label":"M","permissionSets":["staff"]}`)}, "@manager", "ab/ab/ab/abcd/abcd", ""},
		"a name replaces the star": {items{set("staff", `{"objects":{"*":{`+crud+`},"deal":{"allowRead":true}}}`)}, "staff", "ab////", "ab////"},
		"false never denies":       {items{grant(`"allowRead":false`)}, "staff extra", "ab/ab/ab/abcd/abcd", ""},
		"private access":           {items{deal(`"access":{"default":"private"},`)}, "staff", "////", "////"},
		"required capability":      {items{deal(`"requiredPermissions":{"delete":["see.all"]},`)}, "staff", "ab/ab//abcd/abcd", ""},
		"view all":                 {items{grant(`"viewAllRecords":true`)}, "extra", "abcd////", ""},
		"modify all":               {items{grant(`"modifyAllRecords":true`)}, "extra", "abcd/abcd/abcd//abcd", ""},
		"read scope":               {items{grant(`"allowRead":true,"readScope":"org"`)}, "staff extra", "abcd/ab/ab/abcd/abcd", ""},
		"a scope without a grant":  {items{grant(`"readScope":"org","writeScope":"org"`)}, "staff extra", "ab/ab/ab/abcd/abcd", ""},
		"shared to read":           {items{share(toManagers)}, "staff @manager", "abc/ab/ab/abcd/abcd", "abc/ab/ab/ab/ab"},
		"shared with others":       {items{share(toManagers)}, "staff", "ab/ab/ab/abcd/abcd", ""},
		"shared without a grant":   {items{share(toManagers)}, "@manager", "////", ""},
		"inactive sharing":         {items{share(toManagers + `,"active":false`)}, "staff @manager", "ab/ab/ab/abcd/abcd", ""},
		"shared by field to edit":  {items{share(`"condition":"true","accessLevel":"edit","sharedWith":{"type":"field","value":"helper"}`)}, "staff", "abd/abd/ab/abcd/abcd", ""},
		"a policy checks by using": {items{public, policy("rule", `"operation":"all",`+north)}, "staff rule", "ac/ac/ac/ac/ac", "ac/ac/ac/ac/ac"},
		"select governs writes":    {items{public, policy("rule", `"operation":"select",`+north)}, "staff rule", "ac/ac/ac/abcd/ac", ""},
		"check alone":              {items{public, policy("rule", `"operation":"insert","check":"helper == current_user.id"`)}, "staff rule", "abcd/abcd/abcd/d/abcd", ""},
		"view all keeps policies":  {items{grant(`"viewAllRecords":true`), policy("rule", `"operation":"all",`+north)}, "extra rule", "ac////", ""},
		"policies add up": {items{public, policy("rule", `"operation":"select",`+north), policy("other", `"operation":"select","using":"helper == current_user.id"`)},
			"staff rule other", "acd/acd/acd/abcd/acd", ""},
		"a policy for others": {items{public, policy("rule", `"operation":"all","positions":["manager"],`+north)}, "staff rule", "abcd/abcd/abcd/abcd/abcd", ""},
		"a disabled policy":   {items{public, policy("rule", `"operation":"all","enabled":false,`+north)}, "staff rule", "abcd/abcd/abcd/abcd/abcd", ""},
	} {
		t.Run(name, func(t *testing.T) {
			r := For(build(t, c.items...), holder(c.holds))
			if got := reached(r, "deal"); got != c.deal {
				t.Errorf("deals: %s, want %s", got, c.deal)
			}
			if got := reached(r, "line"); c.lines != "" && got != c.lines {
				t.Errorf("lines: %s, want %s", got, c.lines)
			}
		})
	}
}

// limits lists the deal's fields that are hidden (-), masked (*) or closed to writing (!).
func limits(r *Rights, schema *catalog.Catalog) string {
	var list []string
	for name := range schema.Object("deal").Def.FieldNames() {
		switch field := r.Object("deal").Field(name); {
		case !field.Read:
			list = append(list, "-"+name)
		case field.Mask != nil:
			list = append(list, "*"+name)
		case !field.Edit:
			list = append(list, "!"+name)
		}
	}
	return strings.Join(list, " ")
}

func fieldRules(name, rules string) catalog.Item {
	return set(name, `{"objects":{},"fields":{`+rules+`}}`)
}

func TestNothingIsComputedFromWhatIsHidden(t *testing.T) {
	rules := []catalog.Item{
		set("trusted", `{"objects":{},"systemPermissions":["see.all"]}`),
		fieldRules("no_cost", `"deal.cost":{"readable":false},"deal.region":{"readable":false}`),
		fieldRules("see_cost", `"deal.cost":{}`),
		fieldRules("no_price", `"line.price":{"readable":false}`),
		set("cheap_lines", `{"objects":{},"rowLevelSecurity":[{"name":"cheap","object":"line","operation":"select","using":"price < 5"}]}`),
	}
	c := build(t, rules...)
	for holds, want := range map[string]string{
		"admin":                          "-note -note_copy",
		"staff trusted":                  "-note -note_copy",
		"staff":                          "-note *phone -dial -margin -note_copy",
		"staff trusted no_cost":          "-region -cost -double_cost -is_dear -number -note -note_copy",
		"staff trusted no_cost see_cost": "-region !cost -number -note -note_copy",
		"staff trusted no_price":         "-note -note_copy -total",
		"staff trusted cheap_lines":      "-note -note_copy -total",
	} {
		if got := limits(For(c, holder(holds)), c); got != want {
			t.Errorf("%s: %s, want %s", holds, got, want)
		}
	}
	if c := c.With(line("private")); !For(c, holder("staff")).Hidden("deal", "total") {
		t.Error("a summary of other people's lines is shown")
	}
	c = c.With(deal(`"sharingModel":"public_read",`))
	for holds, want := range map[string]bool{"admin": true, "staff trusted": true, "staff": false, "trusted": false} {
		if got := For(c, holder(holds)).Object("deal").ReadsAll(); got != want {
			t.Errorf("%s reads all: %v", holds, got)
		}
	}
}

func TestADraftRevealsNothing(t *testing.T) {
	live := build(t, fieldRules("no_cost", `"deal.cost":{"readable":false},"line.price":{"readable":false}`))
	draft := live.With(set("staff", `{"objects":{"*":{"modifyAllRecords":true}}}`), fieldRules("no_cost", ``),
		item(metadata.TypeObject, "deal", `{"sharingModel":"public_read_write","fields":{"price":{"type":"number","renamedFrom":"cost"},
		"peek":{"type":"formula","expression":"record.price"},"margin":{"type":"number"},"note":{"type":"text"},"phone":{"type":"phone"},
		"key":{"type":"text"},"total":{"type":"number"},"fresh":{"type":"text"}}}`))
	r := For(live, holder("staff no_cost")).On(draft)
	if got := limits(r, draft); got != "-price -peek -margin -note *phone -key -total" {
		t.Errorf("fields: %s", got)
	}
	if got := reached(r, "deal"); !strings.HasPrefix(got, "ab/ab/") {
		t.Errorf("records: %s", got)
	}
}

func TestRightsFollowAssignments(t *testing.T) {
	c := build(t)
	first := For(c, holder("staff"))
	if For(c, holder("staff")) != first {
		t.Error("unchanged rights are worked out again")
	}
	if r := For(c, holder("")); r.Object("deal").Any() || r.Object(metadata.SysUserName).Read || r.Has("see.all") {
		t.Error("a withdrawn set still grants")
	}
}

func TestAnAppIsShownUnlessEverySetThatNamesItHidesIt(t *testing.T) {
	c := build(t, item(metadata.TypeApp, "sales", `{"label":"Sales"}`),
		set("hides", `{"objects":{},"tabPermissions":{"sales":"hidden"}}`), set("shows", `{"objects":{},"tabPermissions":{"sales":"visible"}}`))
	app := c.Get(metadata.Key{Type: metadata.TypeApp, Name: "sales"}).Definition().(*metadata.App)
	for holds, want := range map[string]bool{"staff": true, "staff hides": false, "hides shows": true} {
		if got := For(c, holder(holds)).ShowsApp(app); got != want {
			t.Errorf("%s: %v", holds, got)
		}
	}
}

func TestMasks(t *testing.T) {
	for _, c := range []struct {
		rule       metadata.MaskingRule
		text, want string
	}{
		{metadata.MaskingRule{Preset: "phone"}, "13812345678", "138****5678"},
		{metadata.MaskingRule{Preset: "phone"}, "1234567", "*******"},
		{metadata.MaskingRule{Preset: "email"}, "member@example.com", "m*****@example.com"},
		{metadata.MaskingRule{Preset: "name"}, "审批员", "审**"},
		{metadata.MaskingRule{KeepTail: 2}, "abcdef", "****ef"},
	} {
		if got := Masked(&c.rule, c.text); got != c.want {
			t.Errorf("%s: %s, want %s", c.text, got, c.want)
		}
	}
}
