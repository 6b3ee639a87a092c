package records_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

func by(field, direction string) string {
	return fmt.Sprintf(`"orderBy":[{"field":%q,"order":%q}]`, field, direction)
}

func TestASelectFollowsItsOptionsThroughAReleaseAndARollback(t *testing.T) {
	c := start(t, object("list", `{"fields":{"pressing":{"type":"summary","summaryOperations":{"object":"task","function":"count","filter":{"priority":{"$gte":"medium"}}}}}}`),
		object("task", `{"fields":{"list":{"type":"lookup","reference":"list"},"priority":{"type":"select","options":`+options("low", "medium", "high")+`}},"indexes":[{"fields":["priority"]}]}`))
	list := c.add("list", `{}`)
	for _, priority := range []string{"high", "low", "low", "medium"} {
		c.add("task", `{"priority":%q,"list":%q}`, priority, list)
	}
	check := func(sorted, groups, extremes, pressing string) {
		t.Helper()
		c.query("task", by("priority", "asc")).is("records.#.priority", sorted)
		c.aggregate("task", `"groupBy":["priority"],"aggregations":[{"function":"count","alias":"n"}]`).is("rows.#.priority", groups)
		c.aggregate("task", `"aggregations":[{"function":"min","field":"priority","alias":"a"},{"function":"max","field":"priority","alias":"b"}]`).is("rows.0.[a,b]", extremes)
		c.query("task", `"where":{"priority":{"$gte":"medium"}}`).is("total", pressing)
		c.get("list", list).is("pressing", pressing)
	}
	check(`["low","low","medium","high"]`, `["low","medium","high"]`, `["low","high"]`, "2")
	c.Patch(metadata.TypeObject, "task", `{"fields":{"priority":{"options":`+options("high", "medium", "low")+`}}}`)
	release := c.Publish()
	check(`["high","medium","low","low"]`, `["high","medium","low"]`, `["high","low"]`, "3")
	c.Rollback(release)
	check(`["low","low","medium","high"]`, `["low","medium","high"]`, `["low","high"]`, "2")
}

func TestALookupSortsByTheTitlesThatTheReaderMayRead(t *testing.T) {
	const deals = `"deal":{"allowRead":true}`
	admin := start(t, object("client", `{"sharingModel":"private","fields":{"name":{"type":"text"},"code":{"type":"text"}}}`),
		object("deal", `{"sharingModel":"public_read","fields":{"n":{"type":"number"},"client":{"type":"lookup","reference":"client"},
			"coded":{"type":"lookup","reference":"client","displayField":"code"},"seller":{"type":"user"}}}`),
		permission("own", `{"objects":{`+deals+`,"client":`+allFour+`}}`), permission("none", `{"objects":{`+deals+`}}`),
		permission("nameless", `{"objects":{`+deals+`,"client":{"allowRead":true,"viewAllRecords":true}},"fields":{"client.name":{"readable":false}}}`))
	own, none, nameless := admin.member("zoe", "own"), admin.member("Émile", "none"), admin.member("Fay", "nameless")
	for n, c := range []struct {
		owner, seller client
		data          string
	}{{admin, own, `{"name":"Zenith","code":"A1"}`}, {own, nameless, `{"name":"eMarket"}`}, {admin, none, `{"name":"acorn","code":"z9"}`}, {own, admin, `{"name":"Éclair"}`}} {
		admin.add("deal", `{"n":%d,"client":%q,"coded":%[2]q,"seller":%q}`, n, c.owner.add("client", "%s", c.data), c.seller.p.User.ID)
	}
	admin.add("deal", `{"n":4}`)
	admin.query("deal", by("client", "asc")).is("records.#.n", "[4,2,3,1,0]")
	admin.query("deal", by("client", "desc")).is("records.#.n", "[0,1,3,2,4]")
	admin.query("deal", by("coded", "asc")).is("records.#.n", "[4,0,3,1,2]")
	admin.query("deal", by("seller", "asc")).is("records.#.n", "[4,3,2,1,0]")
	admin.aggregate("deal", `"groupBy":["client"],"aggregations":[{"function":"sum","field":"n","alias":"n"}]`).is("rows.#.n", "[4,2,3,1,0]")

	own.query("deal", by("client", "asc")).is("records.#.n", "[4,3,1,0,2]")
	own.query("deal", by("client", "desc")).is("records.#.n", "[1,3,2,0,4]")
	for _, blind := range []client{none, nameless} {
		blind.query("deal", by("client", "asc")).is("records.#.n", "[4,0,1,2,3]")
		blind.aggregate("deal", `"groupBy":["client"],"aggregations":[{"function":"sum","field":"n","alias":"n"}]`).is("rows.#.n", "[4,0,1,2,3]")
	}
}

func TestSearchingIgnoresCaseAndTheFormOfAccents(t *testing.T) {
	c := start(t, object("place", `{"fields":{"name":{"type":"text"}}}`))
	for _, name := range []string{"ΟΔΟΣ", "cafe\u0301", "café", "cafe", "Straße"} {
		c.add("place", `{"name":"%s"}`, name)
	}
	for test, total := range map[string]string{
		`"$icontains":"οδος"`: "1", `"$icontains":"CAFÉ"`: "2", `"$icontains":"cafe\u0301"`: "2", `"$icontains":"cafe"`: "1", `"$icontains":"STRASSE"`: "1",
		`"$ilike":"%δος"`: "1", `"$ilike":"CAFÉ"`: "2", `"$ilike":"caf_"`: "3", `"$ilike":"stra_e"`: "1", `"$ilike":"%sse"`: "1", `"$like":"%δος"`: "0",
	} {
		c.query("place", `"where":{"name":{`+test+`}}`).is("total", total)
	}
}

func TestUniqueTextIsTheSameHoweverItIsWritten(t *testing.T) {
	c := start(t, object("person", `{"fields":{"email":{"type":"email","unique":true},"code":{"type":"text","unique":true},"other":{"type":"email"},"team":{"type":"text"},
		"alias":{"type":"email"},"typed":{"type":"text","unique":true}},"indexes":[{"fields":["team","alias"],"unique":true}]}`))
	ann := c.add("person", `{"email":"ann@x.com","code":"café","other":"o@x.com","team":"a","alias":"a@x.com","typed":"t@x.com"}`)
	for _, data := range []string{`{"email":"Ann@X.com"}`, `{"code":"cafe\u0301"}`, `{"team":"a","alias":"A@x.com"}`} {
		c.create("person", "%s", data).refused(problem.Exists)
	}
	c.add("person", `{"code":"Café","other":"O@x.com","team":"A","alias":"a@x.com","typed":"T@x.com"}`)
	c.update("person", ann, `{"email":"Ann@x.com"}`).is("record.email", `"Ann@x.com"`)

	for _, stricter := range []string{`{"other":{"unique":true}}`, `{"other":{"unique":false},"typed":{"type":"email"}}`} {
		c.Patch(metadata.TypeObject, "person", `{"fields":`+stricter+`}`)
		if _, err := c.Releases.Publish(t.Context(), c.Admin, c.Pending()); err == nil || !strings.Contains(err.Error(), "in 2 records") {
			t.Errorf("publishing %s: %v", stricter, err)
		}
	}
}

// entry is a record of the random test, as its reference knows it.
type entry struct {
	n                    int
	name, level, company string
}

func TestEveryPlanGivesTheOrderOfAPlainSort(t *testing.T) {
	r := rand.New(rand.NewPCG(14, 3))
	levels := []string{"low", "medium", "high", "blocker", "unused", "critical"}
	fields := `"sharingModel":"public_read","fields":{"n":{"type":"number"},"name":{"type":"text"},"company":{"type":"lookup","reference":"company"},"level":{"type":"select","options":` + options(levels...) + `}}`
	admin := start(t, object("company", `{"sharingModel":"private","fields":{"name":{"type":"text"}}}`), object("plain", "{"+fields+"}"),
		object("indexed", "{"+fields+`,"indexes":[{"fields":["name"]},{"fields":["level","name"]},{"fields":["name","n"]}]}`),
		permission("staff", `{"objects":{"*":`+allFour+`}}`))
	member := admin.member("member", "staff")
	pieces := []string{"a", "A", "b", "é", "e\u0301", "E", "Z", " ", "ß", "ss", "1", "и", "й", "北"}
	word := func() string {
		text := []string{"", "", "", "", strings.Repeat("Long ", 10)}[r.IntN(5)]
		for range 1 + r.IntN(3) {
			text += pieces[r.IntN(len(pieces))]
		}
		return text
	}
	// Each text's rank comes from one sort by the library.
	ranks := map[string]int{}
	compareText := func(a, b string) int { return cmp.Or(dictionary.CompareString(a, b), strings.Compare(a, b)) }
	var companies []string
	titles, mine := map[string]string{}, map[string]bool{}
	for i := range 60 {
		title := word()
		id := []client{admin, member}[i%2].add("company", `{"name":"%s"}`, title)
		companies, titles[id], mine[id], ranks[title] = append(companies, id), title, i%2 == 1, 0
	}
	orNone := func(v string) string { return []string{v, ""}[r.IntN(150)/149] }
	all, rows := make([]entry, 2600), make([]string, 2600)
	for n := range all {
		e := entry{n, orNone(word()), orNone(levels[r.IntN(4)]), orNone(companies[r.IntN(50)])}
		all[n], ranks[e.name] = e, 0
		rows[n] = strings.ReplaceAll(fmt.Sprintf(`{"n":%d,"name":"%s","level":%q,"company":%q}`, n, e.name, e.level, e.company), `""`, "null")
	}
	for i, text := range slices.SortedFunc(maps.Keys(ranks), compareText) {
		ranks[text] = i
	}
	for _, name := range []string{"plain", "indexed"} {
		admin.createMany(name, "["+strings.Join(rows, ",")+"]").ok()
	}

	for i := range 120 {
		reader := []client{admin, member}[r.IntN(2)]
		compare := func(field string, sign int, a, b entry) int {
			hidden := func(e entry) int { return oneIf(reader.p == member.p && !mine[e.company]) }
			switch {
			case field == "name":
				return sign * cmp.Compare(ranks[a.name], ranks[b.name])
			case field == "level":
				return sign * cmp.Compare(slices.Index(levels, a.level), slices.Index(levels, b.level))
			case a.company == "" || b.company == "" || hidden(a)+hidden(b) == 2:
				return sign * cmp.Compare(a.company, b.company)
			}
			return cmp.Or(hidden(a)-hidden(b), sign*cmp.Compare(ranks[titles[a.company]], ranks[titles[b.company]]), sign*cmp.Compare(a.company, b.company))
		}
		text, other := cmp.Or(all[r.IntN(len(all))].name, "a"), cmp.Or(all[r.IntN(len(all))].name, "a")
		prefix := string([]rune(text)[:max(1, len([]rune(text))-1)])
		test := []struct {
			where string
			holds func(entry) bool
		}{
			{`{}`, func(entry) bool { return true }},
			{`{"n":{"$gte":100}}`, func(e entry) bool { return e.n >= 100 }},
			{`{"level":{"$gt":"low"}}`, func(e entry) bool { return e.level != "" && e.level != "low" }},
			{`{"name":{"$gt":"` + text + `"}}`, func(e entry) bool { return ranks[e.name] > ranks[text] }},
			{`{"level":"high","name":{"$lte":"` + text + `"}}`, func(e entry) bool { return e.level == "high" && e.name != "" && ranks[e.name] <= ranks[text] }},
			{`{"name":{"$in":["a","A","` + text + `","` + other + `"]}}`, func(e entry) bool { return slices.Contains([]string{"a", "A", text, other}, e.name) }},
			{`{"name":{"$startsWith":"` + prefix + `"}}`, func(e entry) bool { return strings.HasPrefix(e.name, prefix) }},
		}[r.IntN(9)%7]
		keys, signs, orderBy := make([]string, 1+r.IntN(2)), []int{1 - 2*r.IntN(2), 1 - 2*r.IntN(2)}, []string{}
		for k := range keys {
			keys[k] = []string{"name", "level", "company"}[r.IntN(3)]
			orderBy = append(orderBy, fmt.Sprintf(`{"field":%q,"order":%q}`, keys[k], map[int]string{1: "asc", -1: "desc"}[signs[k]]))
		}
		matches := slices.DeleteFunc(slices.Clone(all), func(e entry) bool { return !test.holds(e) })
		slices.SortFunc(matches, func(a, b entry) (order int) {
			for k := 0; k < len(keys) && order == 0; k++ {
				order = compare(keys[k], signs[k], a, b)
			}
			return cmp.Or(order, signs[0]*cmp.Compare(a.n, b.n))
		})
		offset := []int{0, 0, r.IntN(100), r.IntN(len(matches) + 1)}[r.IntN(4)]
		var want []string
		for _, e := range matches[min(offset, len(matches)):min(offset+30, len(matches))] {
			want = append(want, fmt.Sprint(e.n))
		}
		arguments := fmt.Sprintf(`"where":%s,"orderBy":[%s],"offset":%d,"limit":30,"fields":["n"]`, test.where, strings.Join(orderBy, ","), offset)
		for _, name := range []string{"plain", "indexed"} {
			if reader.query(name, arguments).is("records.#.n", "["+strings.Join(want, ",")+"]").is("total", fmt.Sprint(len(matches))); t.Failed() {
				t.Fatalf("query %d, of %s: %s", i, name, arguments)
			}
		}
	}
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func TestFormulasAndSummariesCompareTextAsASortDoes(t *testing.T) {
	c := start(t, object("shelf", `{"fields":{"first":{"type":"summary","summaryOperations":{"object":"book","field":"title","function":"min"}}}}`),
		object("book", `{"fields":{"shelf":{"type":"lookup","reference":"shelf"},"data":{"type":"json"},
			"title":{"type":"formula","expression":"record.data.title"},"early":{"type":"formula","expression":"record.data.title < 'F'"}}}`))
	shelf := c.add("shelf", `{}`)
	for _, title := range []string{"Zenith", "acorn", "Éclair"} {
		c.add("book", `{"shelf":%q,"data":{"title":%q}}`, shelf, title)
	}
	c.get("shelf", shelf).is("first", `"acorn"`)
	c.query("book", by("title", "asc")).is("records.#.[title,early]", `[["acorn",true],["Éclair",true],["Zenith",false]]`)
	c.query("book", `"where":{"title":{"$lt":"F"}}`).is("total", "2")
}
