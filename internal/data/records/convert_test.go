package records_test

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/authoring/release"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/history"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/testing/apptest"
	"github.com/draftgate/draftgate/store"
)

func cel(source string) string { return fmt.Sprintf(`{"dialect":"cel","source":%q}`, source) }

func (c client) verify() outcome {
	c.t.Helper()
	return c.outcome(c.Releases.Verify(c.t.Context(), c.p, struct{}{}))
}

func (c client) tryPatch(name, patch string) outcome {
	c.t.Helper()
	return call(c, c.Drafts.Update, `{"type":"object","name":%q,"patch":%s}`, name, patch)
}

const stages = `"options":[{"label":"In progress","value":"doing"},{"label":"Done, at last","value":"done"}]`

func TestEachSensibleChangeOfTypeConvertsAndRollsBack(t *testing.T) {
	t.Parallel()
	const text = `"type":"text"`
	cases := []struct{ from, to, before, after string }{
		{text, `"type":"number"`, `" 1,234.50 "`, `1234.5`},
		{text, `"type":"number"`, `" "`, `null`},
		{text, `"type":"percent"`, `"15%"`, `0.15`},
		{text, `"type":"date"`, `"13 May 2027"`, `"2027-05-13"`},
		{text, `"type":"datetime"`, `"2027-05-13 09:30"`, `"2027-05-13T07:30:00.000Z"`},
		{text, `"type":"boolean"`, `"Yes"`, `true`},
		{text, `"type":"select",` + stages, `"in PROGRESS"`, `"doing"`},
		{text, `"type":"multiselect",` + stages, `"doing; Done, at last"`, `["doing","done"]`},
		{text, `"type":"tags"`, `"a, b, a"`, `["a","b"]`},
		{text, `"type":"lookup","reference":"firm"`, `"acme, inc. "`, `"acme"`},
		{text, `"type":"lookup","reference":"firm"`, `"acme"`, `"acme"`},
		{text, `"type":"lookup","reference":"firm","multiple":true`, `"Acme, Inc."`, `["acme"]`},
		{text, `"type":"address"`, `"1 Main St"`, `{"formatted":"1 Main St"}`},
		{`"type":"number"`, text, `12345678901234567890.5`, `"12345678901234567890.5"`},
		{`"type":"number"`, `"type":"boolean"`, `0`, `false`},
		{`"type":"boolean"`, `"type":"number"`, `false`, `0`},
		{`"type":"date"`, text, `"2027-05-13"`, `"2027-05-13"`},
		{`"type":"date"`, `"type":"datetime"`, `"2027-05-13"`, `"2027-05-12T22:00:00.000Z"`},
		{`"type":"datetime"`, `"type":"date"`, `"2027-05-12T22:30:00.000Z"`, `"2027-05-13"`},
		{`"type":"select",` + stages, text, `"doing"`, `"doing"`},
		{`"type":"select",` + stages, `"type":"multiselect",` + stages, `"done"`, `["done"]`},
		{`"type":"multiselect",` + stages, `"type":"select",` + stages, `["done"]`, `"done"`},
		{`"type":"multiselect",` + stages, text, `["doing","done"]`, `"doing; done"`},
		{`"type":"multiselect",` + stages, `"type":"multiselect","options":[{"label":"Any","value":"any","renamedFrom":["doing","done"]}]`, `["doing","done"]`, `["any"]`},
		{`"type":"lookup","reference":"firm"`, text, `"acme"`, `"Acme, Inc."`},
		{`"type":"lookup","reference":"firm"`, `"type":"lookup","reference":"firm","multiple":true`, `"acme"`, `["acme"]`},
		{`"type":"lookup","reference":"firm"`, `"type":"tags"`, `"acme"`, `["Acme, Inc."]`},
	}
	var from, to, data []string
	for i, each := range cases {
		from, to = append(from, fmt.Sprintf(`"f%d":{%s}`, i, each.from)), append(to, fmt.Sprintf(`"f%d":{%s}`, i, each.to))
		data = append(data, fmt.Sprintf(`"f%d":%s`, i, each.before))
	}
	c := start(t, object("firm", `{"fields":{"name":{"type":"text"}}}`), seed("firm", `{"records":[{"id":"acme","name":"Acme, Inc."}]}`),
		object("thing", `{"fields":{`+strings.Join(from, ",")+`}}`))
	if err := c.Settings.SetZone(t.Context(), c.Admin, "Europe/Berlin"); err != nil {
		t.Fatal(err)
	}
	id, empty := c.add("thing", "{%s}", strings.Join(data, ",")), c.add("thing", `{}`)
	written := c.get("thing", id).ok().Get("updated_at").Raw
	c.Advance(time.Hour)
	converted := c.Publish(object("thing", `{"fields":{`+strings.Join(to, ",")+`}}`))
	for i, each := range cases {
		c.get("thing", id).is(fmt.Sprint("f", i), each.after).is("updated_at", written)
		c.get("thing", empty).is(fmt.Sprint("f", i), "null")
	}
	c.Rollback(converted)
	for i, each := range cases {
		c.get("thing", id).is(fmt.Sprint("f", i), each.before)
	}
}

func TestAValueThatWillNotConvertBlocksTheReleaseAndIsNamed(t *testing.T) {
	t.Parallel()
	c := start(t, object("bill", `{"fields":{"name":{"type":"text"},"amount":{"type":"text"},"due":{"type":"text"},"parent":{"type":"text"}}}`))
	first := c.add("bill", `{"name":"a","amount":"n/a","due":"01/02/2027","parent":"b"}`)
	c.createMany("bill", `[{"name":"b","amount":"n/a","parent":"a"},{"name":"c","amount":"12"},{"name":"C","amount":"1.234","parent":"c"}]`).ok()
	c.tryPatch("bill", `{"fields":{"amount":{"type":"number","required":true},"due":{"type":"date"},"parent":{"type":"tree"}}}`).is(`warnings.#(%"*verify_drafts*")#|#`, "1")
	c.publish().refused(problem.Invalid, `in 2 records amount will not convert from "n/a"`, first, "give the field a fill",
		"whether the day or the month comes first", "decimal separator", "its own ancestor", `several records of bill are called "c"`)
	c.verify().is("ok", "false").is(`errors.#(%"*would be required*")#|#`, "0").
		is("conversions.0.[field,changed,failed,samples.#.after,failures.#.[before,records]]", `["amount",1,3,["12"],[["n/a",2],["1.234",1]]]`)

	// Other values of a field settle how its unclear ones are read.
	c.add("bill", `{"name":"d","amount":"0,5","due":"25/03/2027"}`)
	c.change("bill", `{"fields":{"parent":{"type":"text"},"amount":{"required":null,"fill":`+cel(`record.amount == 'n/a' ? '' : record.amount`)+`}}}`)
	c.query("bill").is("records.#.[amount,due]", `[[null,"2027-02-01"],[null,null],[12,null],[1234,null],[0.5,"2027-03-25"]]`)
}

func TestAFillSplitsJoinsAndBackfillsOnce(t *testing.T) {
	t.Parallel()
	c := start(t, object("firm", `{"fields":{"name":{"type":"text"},"city":{"type":"text"}}}`),
		object("person", `{"fields":{"name":{"type":"text"},"tier":{"type":"text"},"pin":{"type":"secret"},"firm":{"type":"lookup","reference":"firm"}}}`))
	firm := c.add("firm", `{"name":"Acme","city":"Oslo"}`)
	c.createMany("person", `[{"name":"Ada Byron","tier":"gold","firm":"`+firm+`"},{"name":"Alan Turing"}]`).ok()
	for fill, want := range map[string]string{cel("record.frist"): "as it is published", cel("record.pin"): "would reveal", `7`: "does not fit"} {
		c.tryPatch("person", `{"fields":{"first":{"type":"text","fill":`+fill+`}}}`).refused(problem.Invalid, "fields.first.fill", want)
	}
	c.tryPatch("person", `{"fields":{"pin":{"fill":"1"}}}`).refused(problem.Invalid, "cannot be filled")

	c.update("person", c.query("person").ok().Get("records.0.id").Str, `{"pin":"1234"}`).ok()
	c.change("person", `{"fields":{"pin":{"type":"text","fill":"none"}}}`)
	c.query("person").is("records.#.pin", `["none","none"]`)

	c.tryPatch("person", `{"fields":{"name":null,"tier":{"fill":"basic","required":true},"city":{"type":"text","fill":`+cel("record.firm.city")+`},
		"first":{"type":"text","required":true,"fill":`+cel("record.name.split(' ')[0]")+`},"last":{"type":"text","unique":true,"fill":`+cel("record.name.split(' ')[1]")+`}}}`).ok()
	c.Publish()
	c.query("person").is("records.#.[first,last,tier,city]", `[["Ada","Byron","gold","Oslo"],["Alan","Turing","basic",null]]`)

	// The fills stay in the definition, though what they read is gone.
	later := c.add("person", `{"first":"Grace","last":"Hopper","tier":"gold"}`)
	c.change("person", `{"label":"People","fields":{"last":{"fill":{"source":"record.name.split(' ')[1]"}}}}`)
	c.Patch(metadata.TypeObject, "person", `{"fields":{"last":{"fill":`+cel("record.last + ', ' + record.first")+`}}}`)
	c.reviewed("person", "in 3 records the fill replaces a value of last")
	c.Publish()
	c.get("person", later).is("[first,last]", `["Grace","Hopper, Grace"]`)
}

func TestMergedOptionsMoveOnceAndSummariesFollow(t *testing.T) {
	t.Parallel()
	team := func(value string) authoring.Item {
		return object("team", `{"fields":{"name":{"type":"text"},"busy":{"type":"summary","summaryOperations":{"object":"job","function":"count","filter":{"stage":"`+value+`"}}}}}`)
	}
	job := func(options string) authoring.Item {
		return object("job", `{"fields":{"team":{"type":"lookup","reference":"team"},"stage":{"type":"select","options":`+options+`}},"indexes":[{"fields":["stage"]}]}`)
	}
	c := start(t, team("doing"), job(options("new", "doing", "done")))
	id := c.add("team", `{}`)
	for _, stage := range []string{"new", "doing", "done"} {
		c.add("job", `{"team":%q,"stage":%q}`, id, stage)
	}
	const merged = `{"label":"Open","value":"open","renamedFrom":["new","doing"]},{"label":"Done","value":"done"}`
	c.Publish(team("open"), job(`[`+merged+`]`))
	c.get("team", id).is("busy", "2")
	c.Publish(job(`[` + merged + `,{"label":"New","value":"new"}]`))
	c.add("job", `{"stage":"new"}`)
	c.change("job", `{"label":"Task"}`)
	c.query("job").is("records.#.stage", `["open","open","done","new"]`)
	c.tryPatch("job", `{"fields":{"stage":{"options":[{"label":"Open","value":"open","renamedFrom":"new"},{"label":"Done","value":"done","renamedFrom":"new"}]}}}`).
		refused(problem.Invalid, "already becomes")
}

func TestStoredRecordsGetNumbersInOrderAndNewOnesGoOn(t *testing.T) {
	t.Parallel()
	c := start(t, object("bill", `{"fields":{"code":{"type":"text"}}}`))
	c.createMany("bill", `[{},{"code":"C-1"},{}]`).ok()
	c.Advance(400 * 24 * time.Hour)
	c.change("bill", `{"fields":{"code":{"type":"autonumber","autonumberFormat":"C-{0}"},"number":{"type":"autonumber","autonumberFormat":"{YYYY}-{00}"}}}`)
	c.add("bill", `{}`)
	c.query("bill").is("records.#.[code,number]", `[["C-2","2027-01"],["C-1","2027-02"],["C-3","2027-03"],["C-4","2028-01"]]`)
}

func TestTextBecomesALookupToRecordsThatTheSameReleaseSeeds(t *testing.T) {
	t.Parallel()
	for _, count := range []int{2, 1500} { // in one transaction, and in batches
		c := start(t, object("bill", `{"fields":{"vendor":{"type":"text"}}}`))
		for range 2 {
			c.createMany("bill", "["+strings.Repeat(`{"vendor":"ACME"},`, count/2-1)+`{"vendor":"Zenith"}]`).ok()
		}
		c.Publish(object("bill", `{"fields":{"vendor":{"type":"lookup","reference":"vendor"},"number":{"type":"autonumber"}}}`),
			object("vendor", `{"fields":{"name":{"type":"text"},"bills":{"type":"summary","summaryOperations":{"object":"bill","function":"count"}}}}`),
			seed("vendor", `{"records":[{"name":"Acme"},{"name":"Zenith"}]}`))
		c.query("vendor", `"orderBy":[{"field":"name"}]`).is("records.#.[name,bills]", fmt.Sprintf(`[["Acme",%d],["Zenith",2]]`, count-2))
		c.create("bill", `{}`).is("record.number", fmt.Sprintf(`"%04d"`, count+1))
	}
}

func TestARollbackCountsTheRecordsEditedSinceAndNeverFills(t *testing.T) {
	t.Parallel()
	c := start(t, object("bill", `{"fields":{"name":{"type":"text"},"amount":{"type":"text","required":true}}}`))
	ids := c.createMany("bill", `[{"amount":"1.50"},{"amount":"2"},{"amount":"3"}]`).ok().Get("records.#.id").Array()
	converted := c.change("bill", `{"fields":{"amount":{"type":"number"}}}`)
	c.Advance(time.Minute)
	c.update("bill", ids[0].Str, `{"name":"only renamed"}`).ok()
	c.update("bill", ids[1].Str, `{"amount":20}`).ok()
	c.add("bill", `{"amount":4}`)
	says := func(n uint64, want string) {
		t.Helper()
		review := c.outcome(c.Releases.ReviewRollback(t.Context(), c.p, release.Ref{Release: n})).ok()
		if !strings.Contains(review.Raw, want) || strings.Contains(review.Raw, "which will be hidden") {
			t.Errorf("the review should say %q: %s", want, review.Raw)
		}
	}
	says(converted, "in 2 records amount has been edited since")
	c.Advance(time.Minute)
	undone := c.Rollback(converted)
	c.query("bill").is("records.#.amount", `["1.50","2","3",null]`)
	c.Advance(time.Minute)
	c.update("bill", ids[2].Str, `{"amount":"30"}`).ok()
	says(undone, "in 1 record amount has been edited since")
	again := c.Rollback(undone)
	c.query("bill").is("records.#.amount", `[1.5,20,3,4]`)

	c.Rollback(again)
	c.change("bill", `{"fields":{"amount":{"type":"number","required":null}}}`)
	c.query("bill").is("records.#.amount", `[1.5,2,30,null]`)
}

func TestConvertingNeedsTheRightsToDoItByHand(t *testing.T) {
	t.Parallel()
	bill := object("bill", `{"fields":{"amount":{"type":"text"},"cost":{"type":"text"},"sealed":{"type":"text","readonly":true}}}`)
	c := start(t, bill,
		permission("all", `{"objects":{"bill":{"allowRead":true,"allowEdit":true,"viewAllRecords":true,"modifyAllRecords":true}},"fields":{"bill.cost":{"readable":false}}}`),
		permission("reader", `{"objects":{"bill":{"allowRead":true,"viewAllRecords":true}}}`), permission("own", `{"objects":{"bill":{"allowRead":true,"allowEdit":true}}}`))
	publishers := map[string]auth.Human{}
	for _, set := range []string{"all", "reader", "own"} {
		publishers[set] = c.NewUser(set, auth.Publisher, set)
	}
	publishAs := func(set string) outcome {
		return c.outcome(c.Releases.Publish(t.Context(), publishers[set], c.Pending()))
	}
	const convert = `{"fields":{"amount":{"type":"number"}}}`
	c.Patch(metadata.TypeObject, "bill", convert)
	c.Rollback(publishAs("own").ok().Get("release").Uint()) // there is nothing to convert yet

	c.add("bill", `{"amount":"7","cost":"hidden"}`)
	for _, patch := range []string{`{"fields":{"cost":{"type":"number"}}}`, `{"fields":{"sealed":{"fill":"x"}}}`, `{"fields":{"copy":{"type":"number","fill":` + cel("record.cost") + `}}}`} {
		c.Patch(metadata.TypeObject, "bill", patch)
		publishAs("all").refused(problem.Forbidden, "only an admin")
		if said := c.outcome(c.Releases.Verify(t.Context(), publishers["all"].Principal(), struct{}{})).ok().Raw; strings.Contains(said, "hidden") || strings.Contains(said, "will not convert") {
			t.Errorf("a publisher learns of a hidden value: %s", said)
		}
		c.Draft(bill)
	}
	c.Patch(metadata.TypeObject, "bill", convert)
	publishAs("reader").refused(problem.Forbidden, "only an admin")
	publishAs("own").refused(problem.Forbidden, "only an admin")
	c.outcome(c.Releases.Verify(t.Context(), publishers["own"].Principal(), struct{}{})).is("conversions", "")
	c.outcome(c.Releases.Verify(t.Context(), c.Agent(c.Admin, auth.MetadataRead), struct{}{})).is("conversions", "")
	publishAs("all").ok()
}

func TestAPreviewShowsConvertedValuesAndNoHiddenSource(t *testing.T) {
	t.Parallel()
	c := start(t, object("bill", `{"sharingModel":"public_read","fields":{"amount":{"type":"text"},"cost":{"type":"text"}}}`),
		permission("some", `{"objects":{"bill":{"allowRead":true}},"fields":{"bill.cost":{"readable":false}}}`))
	id := c.add("bill", `{"amount":"7","cost":"5"}`)
	c.Patch(metadata.TypeObject, "bill", `{"fields":{"amount":{"type":"number"},"cost":{"type":"number"},"copy":{"type":"text","fill":`+cel("record.cost")+`}}}`)
	for p, want := range map[*auth.Principal]string{c.p: `[7,5,"5"]`, c.NewUser("author", auth.Author, "some").Principal(): `[7,null]`} {
		var record *records.Record
		err := c.Records.Read(t.Context(), p, true, func(s *records.Session) (err error) {
			record, err = s.Get("bill", id)
			return err
		})
		c.outcome(record, err).is("[amount,cost,copy]", want)
	}
}

const numberedCodes = `{"fields":{"code":{"type":"number","fill":{"dialect":"cel","source":"record.code.substring(1)"}},"serial":{"type":"autonumber"},
	"ref":{"type":"lookup","reference":"region"}}}`

func TestWritesDuringAConversionAreConvertedOrBlockIt(t *testing.T) {
	s := newShop(t)
	north := s.add("region", `{"name":"North"}`)
	s.update("line", s.lines[0], `{"ref":"north"}`).ok()
	s.Patch(metadata.TypeObject, "line", numberedCodes)
	batches := 0
	// The first record has been converted by the third batch at the latest.
	atThird := func(act func()) func() error {
		batches = 0
		return func() error {
			if batches++; batches == 3 {
				act()
			}
			return nil
		}
	}
	s.during(atThird(func() { s.update("line", s.lines[0], `{"code":"c?"}`).ok() }), s.publish).refused(problem.Invalid, `in 1 record code will not convert from "c?"`)
	s.get("line", s.lines[1]).is("[code,serial]", `["c1"]`)
	s.update("line", s.lines[0], `{"code":"c0"}`).ok()
	s.during(atThird(func() { s.delete("region", north).ok() }), s.publish).refused(problem.Invalid, `no record of region is called "north"`)

	s.add("region", `{"name":"North"}`)
	var south, added string
	s.during(atThird(func() {
		south = s.add("region", `{"name":"South"}`)
		s.update("line", s.lines[0], `{"code":"c77","ref":"South"}`).ok()
		added = s.add("line", `{"order":%q,"code":"c88"}`, s.orders[0])
	}), s.publish).ok()
	s.get("line", s.lines[0]).is("[code,serial,ref]", `[77,"0001","`+south+`"]`)
	s.get("line", added).is("[code,serial]", `[88,"1401"]`)
	s.cleanUpAndVerify()
}

func TestRecordsAddedWhileNumbersAreGivenLeaveNoGap(t *testing.T) {
	s := newShop(t)
	s.Patch(metadata.TypeObject, "line", `{"fields":{"serial":{"type":"autonumber","autonumberFormat":"{0}","unique":true}}}`)
	line, total := fmt.Sprintf(`{"order":%q}`, s.orders[0]), len(s.lines)
	s.during(func() error {
		// The new records come once the stored ones have their numbers, and are too many to check in one batch.
		var given uint64
		err := s.DB.View(t.Context(), func(tx store.Reader) error {
			return tx.Scan(store.Prefix([]byte("sn")), func(_, counter []byte) bool { given, _ = binary.Uvarint(counter); return false })
		})
		if int(given) == total && total == len(s.lines) {
			s.createMany("line", "["+strings.Repeat(line+",", 5999)+line+"]").ok()
			total += 6000
		}
		return err
	}, s.publish).ok()
	s.get("line", s.add("line", "%s", line)).is("serial", fmt.Sprintf(`"%d"`, total+1))
}

func TestHistoryAndTheTrashFollowAConversion(t *testing.T) {
	t.Parallel()
	c := start(t, object("bill", `{"fields":{"amount":{"type":"text"}}}`))
	id, deleted := c.add("bill", `{"amount":"n/a"}`), c.add("bill", `{"amount":"5"}`)
	c.update("bill", id, `{"amount":"1.50"}`).ok()
	c.delete("bill", deleted).ok()
	c.Advance(time.Minute)
	converted := c.change("bill", `{"fields":{"amount":null,"total":{"type":"number","renamedFrom":"amount"}}}`)
	c.update("bill", id, `{"total":2}`).ok()
	c.Rollback(c.Rollback(converted))
	call(c, c.History.Timeline, `{"objectName":"bill","recordId":%q}`, id).is("changes.#.fields.total.after", `[2,"1.50","n/a"]`)

	err := c.Records.Read(t.Context(), c.p, false, func(s *records.Session) error {
		record, err := s.GetEvenDeleted("bill", deleted, func(objectID uint64, id string) (codec.Record, error) {
			entry, err := history.Deleted(s.Tx, objectID, id)
			return entry.Copy(), err
		})
		c.outcome(record, err).is("total", "5")
		first := codec.FirstField + 1
		for text, want := range map[string]codec.Value{"7": codec.Int(7), "n/a": nil} {
			if slot, v, ok := s.Carry("bill", first, codec.Text(text)); slot != first+1 || !codec.Equal(v, want) || ok != (want != nil) {
				t.Errorf("%q is carried to %v in slot %d (%t)", text, v.Decode(), slot, ok)
			}
		}
		return nil
	})
	c.outcome(nil, err).ok()

	removed := func() outcome { return c.outcome(c.History.Removed(t.Context(), c.Admin)) }
	old := removed().is("removed.#.[field,converted]", `[["amount",true]]`).Get("removed.0.id").Str
	c.outcome(c.History.Purge(t.Context(), c.Admin, old)).ok()
	call(c, c.History.Timeline, `{"objectName":"bill","recordId":%q}`, id).is("changes.#.fields.total.after", `[2]`)
	c.Rollback(converted + 2)
	c.get("bill", id).is("amount", "null")
}

func TestCopyingAGuardedFieldNeedsAnAdminAndConvertingItKeepsItsGuard(t *testing.T) {
	t.Parallel()
	c := start(t, apptest.Item(metadata.TypeCapability, "payroll", `{"label":"Payroll"}`),
		object("staff", `{"sharingModel":"public_read_write","fields":{"pay":{"type":"text","requiredPermissions":["payroll"]}}}`),
		permission("hr", `{"systemPermissions":["payroll"],"objects":{"staff":{"allowRead":true,"allowEdit":true}}}`), permission("all", `{"objects":{"staff":{"allowRead":true}}}`))
	id, publisher := c.add("staff", `{"pay":"500"}`), c.NewUser("publisher", auth.Publisher, "hr")
	publish := func(patch string) outcome {
		c.Patch(metadata.TypeObject, "staff", patch)
		return c.outcome(c.Releases.Publish(t.Context(), publisher, c.Pending()))
	}
	publish(`{"fields":{"pay":{"type":"number"}}}`).ok()
	c.member("colleague", "all").get("staff", id).is("pay", "")
	publish(`{"fields":{"copy":{"type":"number","fill":`+cel("record.pay")+`}}}`).refused(problem.Forbidden, "not everyone may read")
	publish(`{"fields":{"copy":null,"pay":{"type":"text","requiredPermissions":null}}}`).refused(problem.Forbidden, "only an admin")
}

func TestAFormulaThatBecomesAStoredFieldKeepsItsValues(t *testing.T) {
	t.Parallel()
	c := start(t, object("bill", `{"fields":{"net":{"type":"number"},"by":{"type":"text"},"gross":{"type":"formula","expression":"record.net * 1.25"}}}`))
	id := c.add("bill", `{"net":0.5,"by":"ADMIN@example.com"}`)
	c.change("bill", `{"fields":{"gross":{"type":"currency","scale":2,"expression":null},"by":{"type":"user"}}}`)
	c.update("bill", id, `{"net":1}`).is("record.[gross,by]", `[0.63,"`+c.p.User.ID+`"]`)
}
