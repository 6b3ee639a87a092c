package history_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/data/history"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/seal"
	"github.com/draftgate/draftgate/internal/services"
	"github.com/draftgate/draftgate/internal/testing/apptest"
	"github.com/draftgate/draftgate/store"
)

// Playing a record's history forwards must give, at each step, the values that a reader saw at the time.
func TestTimelinesMatchWhatWasRead(t *testing.T) {
	t.Parallel()
	c, random := start(t, shop...), rand.New(rand.NewPCG(1, 2))
	fields := map[string][]string{"customer": {"name", "city"}, "sale": {"name", "amount", "customer", "total"}, "line": {"name", "price", "sale"}}
	describe := func(object string, of func(field string) string) (text string) {
		for _, name := range fields[object] {
			text += strings.TrimSuffix(of(name), "null") + "|"
		}
		return text
	}
	const gone = "gone"
	live, seen := map[string][]string{}, map[[2]string][]string{}
	note := func(object, id, state string) {
		if states := seen[[2]string{object, id}]; len(states) == 0 || states[len(states)-1] != state {
			seen[[2]string{object, id}] = append(states, state)
		}
	}
	pick := func(object string) string {
		if len(live[object]) == 0 {
			return c.add(object, `{}`)
		}
		return live[object][random.IntN(len(live[object]))]
	}
	look := func() {
		for object := range fields {
			answer, err := c.Records.Query(t.Context(), c.p, records.QueryInput{ObjectRef: ref(object)})
			c.check(err)
			var ids []string
			for _, record := range gjson.GetBytes(answer, "records").Array() {
				ids = append(ids, record.Get("id").Str)
				note(object, record.Get("id").Str, describe(object, func(name string) string { return record.Get(name).Raw }))
			}
			for _, id := range live[object] {
				if !slices.Contains(ids, id) {
					note(object, id, gone)
				}
			}
			live[object] = ids
		}
	}
	for range 120 {
		customer, sale := pick("customer"), pick("sale")
		look()
		switch n := random.IntN(4); random.IntN(10) {
		case 0:
			c.add("sale", `{"name":"s%d","customer":%q}`, n, customer)
		case 1, 2:
			c.add("line", `{"price":%d,"sale":%q}`, n, sale)
		case 3:
			c.update("sale", sale, `{"amount":%d,"name":null}`, n)
		case 4:
			c.update("sale", sale, `{"customer":%q,"name":"s%d"}`, customer, n)
		case 5:
			c.update("customer", customer, `{"city":"c%d"}`, n)
		case 6, 7:
			if len(live["line"]) > 0 {
				c.update("line", pick("line"), `{"price":%d,"sale":%q}`, n, sale)
			}
		case 8:
			c.delete("customer", customer)
		case 9:
			c.delete("sale", sale)
		}
		look()
	}
	trashed := map[string]int{}
	for record, want := range seen {
		var changes []gjson.Result
		for in := (history.Input{ObjectRef: ref(record[0]), RecordID: record[1], Limit: 3}); ; {
			page, err := c.page(in)
			c.check(err)
			if changes, in.Cursor = append(changes, page.Get("changes").Array()...), page.Get("nextCursor").Str; in.Cursor == "" {
				break
			}
		}
		var got []string
		values := map[string]string{}
		for _, change := range slices.Backward(changes) {
			for name, both := range change.Get("fields").Map() {
				if before := both.Get("before").Raw; strings.TrimSuffix(before, "null") != strings.TrimSuffix(values[name], "null") {
					t.Errorf("%v: %s was %s, not %s", record, name, values[name], before)
				}
				values[name] = both.Get("after").Raw
			}
			if change.Get("op").Str == "delete" {
				got = append(got, gone)
				trashed[record[0]]++
			} else {
				got = append(got, describe(record[0], func(name string) string { return values[name] }))
			}
		}
		if !slices.Equal(slices.Compact(got), want) {
			t.Errorf("%v went through %q, but its history says %q", record, want, got)
		}
	}
	for _, object := range slices.Sorted(maps.Keys(fields)) {
		if ids := c.trash(object); len(ids) != trashed[object] || len(ids) == 0 {
			t.Errorf("the trash of %s has %d records, want %d", object, len(ids), trashed[object])
		}
	}
}

func TestACauseSurvivesNestedFlowsAndAWait(t *testing.T) {
	t.Parallel()
	c := start(t, append(slices.Clone(shop),
		flowOn("welcome", "customer", "create", `"type":"create_record","config":{"objectName":"sale","fields":{"name":"first","customer":"{record.id}"}}`),
		flowOn("price", "sale", "create", waitAnHour, `"type":"update_record","config":{"objectName":"sale","filter":{"id":"{record.id}"},"fields":{"amount":5}}`))...)
	customer := c.add("customer", `{"name":"Acme"}`)
	c.as(c.Admin.Principal()).update("customer", customer, `{"city":"Oslo"}`)
	c.Advance(2 * time.Hour)
	c.check(c.Flows.RunDue(t.Context()))

	count := func(f history.Filter) (n int, last *history.Entry) {
		c.check(c.DB.View(t.Context(), func(tx store.Reader) error {
			// One entry at a time, to show that a scan can go on where another stopped.
			for span, more := (history.Span{}), true; more; {
				more = false
				err := history.Scan(tx, span, func(e *history.Entry) bool {
					if span.After, more = e.WriteRef, true; f.Matches(e) {
						n, last = n+1, e
					}
					return false
				})
				if err != nil {
					return err
				}
			}
			return nil
		}))
		return n, last
	}
	admin := c.Admin.Principal().User.ID
	for filter, want := range map[history.Filter]int{
		{Writer: c.p.WriterID()}: 3, {Writer: admin}: 1, {Flow: "welcome"}: 2, {Flow: "price"}: 1, {RecordID: customer}: 4, {ChangeID: "other"}: 0,
	} {
		if n, _ := count(filter); n != want {
			t.Errorf("%+v selects %d entries, want %d", filter, n, want)
		}
	}
	_, last := count(history.Filter{})
	c.wantTimeline("sale", last.ID, "changes.#.[flow,principalKind,client,userId,writer]",
		fmt.Sprintf(`[["price","agent","test key",%q,%q],["welcome","agent","test key",%[1]q,%[2]q]]`, admin, c.p.WriterID()))
	c.wantTimeline("customer", customer, "changes.0.[principalKind,writer,fields]", fmt.Sprintf(`["human",%q,{"city":{"before":null,"after":"Oslo"}}]`, admin))
}

func TestAFailedFlowLeavesNoEntry(t *testing.T) {
	t.Parallel()
	c := start(t, append(slices.Clone(shop), flowOn("broken", "customer", "create",
		`"type":"update_record","config":{"objectName":"customer","filter":{"id":"{record.id}"},"fields":{"city":"Rome"}}`,
		`"type":"create_record","config":{"objectName":"line","fields":{"sale":"{record.name}"}}`))...)
	customer := c.add("customer", `{"name":"Acme"}`)
	c.update("customer", customer, `{"name":"Bolt"}`)
	c.wantTimeline("customer", customer, "changes.#.fields.@keys", `[["name"],["owner_id","name"]]`)
}

func TestHistoryObeysRights(t *testing.T) {
	t.Parallel()
	c := start(t, append(slices.Clone(shop),
		object("staff", `{"sharingModel":"public_read","fields":{"name":{"type":"text"},"salary":{"type":"number"},"phone":{"type":"phone","maskingRule":"phone"},"pin":{"type":"secret"}}}`),
		apptest.Item(metadata.TypePermission, "clerk", `{"objects":{"*":{"allowRead":true,"allowCreate":true,"allowDelete":true}},"fields":{"staff.salary":{"readable":false}}}`))...)
	clerk, nobody := c.as(c.Agent(c.NewUser("clerk", auth.Member, "clerk"))), c.as(c.Agent(c.NewUser("nobody", auth.Member)))

	staff := c.add("staff", `{"name":"Ann","salary":1000,"pin":"1234"}`)
	c.update("staff", staff, `{"salary":2000}`)
	c.update("staff", staff, `{"phone":"15550100123","pin":"5678"}`)
	c.wantTimeline("staff", staff, "changes.#.fields.salary.after", `[2000,1000]`)
	c.wantTimeline("staff", staff, "changes.0.fields.pin", `{"before":"••••••••","after":"••••••••"}`)
	c.delete("staff", staff)
	clerk.wantTimeline("staff", staff, "changes.#.fields.@keys", `[["owner_id","name","phone","pin"],["phone","pin"],["owner_id","name","pin"]]`)
	clerk.wantTimeline("staff", staff, "changes.1.fields.phone.after", `"155****0123"`)

	// A detail is judged by its master, even when that is in the trash too.
	own, others := clerk.add("sale", `{}`), c.add("sale", `{}`)
	ownLine, othersLine := c.add("line", `{"sale":%q}`, own), c.add("line", `{"sale":%q}`, others)
	wantRefusals := func() {
		t.Helper()
		for _, try := range []struct {
			client
			object, id string
			want       problem.Code
		}{
			{clerk, "sale", others, problem.NotFound}, {clerk, "line", othersLine, problem.NotFound}, {clerk, "sale", "missing", problem.NotFound},
			{nobody, "sale", own, problem.Forbidden}, {c.as(c.Agent(c.Admin, auth.MetadataRead)), "sale", own, problem.Forbidden},
			{c, "sys_user", c.p.User.ID, problem.Invalid},
		} {
			if _, err := try.page(history.Input{ObjectRef: ref(try.object), RecordID: try.id}); problem.CodeOf(err) != try.want {
				t.Errorf("%s reads the history of a %s with %v, want %s", try.p.User.Email, try.object, err, try.want)
			}
		}
	}
	wantRefusals()
	c.delete("sale", own)
	c.delete("sale", others)
	wantRefusals()
	clerk.wantTimeline("line", ownLine, "changes.#.[op,reason]", `[["delete","cascade"],["create"]]`)
	if got := [][]string{clerk.trash("sale"), clerk.trash("line"), c.trash("line")}; !slices.EqualFunc(got, [][]string{{own}, {ownLine}, {othersLine, ownLine}}, slices.Equal) {
		t.Errorf("the trash holds %v", got)
	}
}

func TestHistoryFollowsRenamesAndRemovals(t *testing.T) {
	t.Parallel()
	c := start(t, shop...)
	customer := c.add("customer", `{"name":"Acme","city":"Oslo"}`)
	c.update("customer", customer, `{"name":"Bolt","city":"Rome"}`)
	c.Patch(metadata.TypeObject, "customer", `{"fields":{"name":null,"city":null,"town":{"type":"text","renamedFrom":"city"}}}`)
	release := c.Publish()
	c.wantTimeline("customer", customer, "changes.0.fields", `{"town":{"before":"Oslo","after":"Rome"}}`)
	c.Rollback(release)
	c.wantTimeline("customer", customer, "changes.#.fields.[name.after,city.after]", `[["Bolt","Rome"],["Acme","Oslo"]]`)
}

func TestLongValuesFitAToolsAnswer(t *testing.T) {
	t.Parallel()
	c := start(t, object("note", `{"fields":{"text":{"type":"textarea"}}}`))
	note, long := c.add("note", `{"text":"short"}`), strings.Repeat("é\"", 50_000)
	c.update("note", note, `{"text":%q}`, long)
	in := history.Input{ObjectRef: ref("note"), RecordID: note}
	page, err := c.page(in)
	if c.check(err); len(page.Raw) > shape.MaxAnswerBytes || !page.Get("changes.0.cut").Bool() || !page.Get("nextCursor").Exists() {
		t.Errorf("a tool gets %d bytes: %.200s", len(page.Raw), page.Raw)
	}
	in.Large = true
	if page, err = c.page(in); err != nil || page.Get("changes.0.fields.text.after").Str != long || page.Get("changes.#").Int() != 2 {
		t.Errorf("the route gives %v, %.200s", err, page.Raw)
	}
	in.Cursor = "x"
	if _, err := c.page(in); problem.CodeOf(err) != problem.Invalid {
		t.Errorf("a bad cursor gives %v", err)
	}
}

func TestRetention(t *testing.T) {
	t.Parallel()
	c := startWith(t, apptest.New(t, func(cfg *services.Config) { cfg.History.HistoryRetention = 3 * time.Hour }), shop...)
	customer, sale := c.add("customer", `{"name":"OLD-NAME"}`), c.add("sale", `{}`)
	c.update("customer", customer, `{"name":"Acme"}`)
	_, err := c.Records.CreateMany(t.Context(), c.p, "line", []byte("["+strings.Repeat(`{"name":"OLD-LINE","sale":"`+sale+`"},`, 299)+`{"sale":"`+sale+`"}]`))
	c.check(err)
	c.delete("sale", sale)
	if ids := c.trash("line"); len(ids) != 300 {
		t.Errorf("the trash has %d lines", len(ids))
	}
	c.Advance(2 * time.Hour)
	c.update("customer", customer, `{"city":"Oslo"}`)
	c.check(c.Expire(t.Context()))
	c.wantTimeline("customer", customer, "[changes.#,partial]", `[3]`)

	c.Advance(2 * time.Hour)
	c.check(c.Expire(t.Context()))
	c.wantTimeline("customer", customer, "[changes.#,partial]", `[1,true]`)
	if keys, _ := c.size("h"); keys != 1 || c.keysWith("OLD-") != nil {
		t.Errorf("%d keys of history remain, and old values in %v", keys, c.keysWith("OLD-"))
	}
}

func TestAWriteCostsOneSmallKey(t *testing.T) {
	t.Parallel()
	c := start(t, shop...)
	customer := c.add("customer", `{"name":%q,"city":"Oslo"}`, strings.Repeat("n", 200))
	_, created := c.size("h")
	c.update("customer", customer, `{"city":"Rome"}`)
	keys, both := c.size("h")
	if updated := both - created - len("Oslo") - len("Rome"); keys != 2 || created > 100 || updated > 100 {
		t.Errorf("there are %d keys; a create takes %d bytes, and an update %d besides its values", keys, created, updated)
	}
}

func TestSecretsInTheHistoryMoveToANewKey(t *testing.T) {
	t.Parallel()
	c := start(t, object("safe", `{"fields":{"pin":{"type":"secret"}}}`))
	safe := c.add("safe", `{"pin":"1234"}`)
	c.update("safe", safe, `{"pin":"5678"}`)
	c.delete("safe", safe)
	next := seal.New("another key, which is long enough", "")
	c.check(c.DB.Update(t.Context(), func(tx store.Writer) error {
		_, err := history.Reseal(tx, nil, records.Resealer{From: c.Records.Box(), To: next})
		return err
	}))
	// Only a value that the new key opens changes when it is moved back.
	back, moved := records.Resealer{From: next, To: c.Records.Box()}, 0
	c.check(c.DB.View(t.Context(), func(tx store.Reader) error {
		return history.Scan(tx, history.Span{}, func(e *history.Entry) bool {
			for change := range e.Changes() {
				for _, v := range []codec.Value{change.Before, change.After} {
					if other, err := back.Value(e.ObjectID, change.Slot, v); err == nil && !codec.Equal(other, v) {
						moved++
					}
				}
			}
			return true
		})
	}))
	if moved != 3 {
		t.Errorf("%d of the 3 secrets are under the new key", moved)
	}
}
