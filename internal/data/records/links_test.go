package records_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/store"
)

func TestDeleteBehaviours(t *testing.T) {
	c := start(t,
		object("account", `{"fields":{"parent":{"type":"tree"}}}`),
		object("deal", `{"fields":{"account":{"type":"master_detail","reference":"account"}}}`),
		object("step", `{"fields":{"account":{"type":"lookup","reference":"account","required":true},"deal":{"type":"lookup","reference":"deal","deleteBehavior":"cascade"}}}`),
		object("note", `{"fields":{"deal":{"type":"lookup","reference":"deal"},"about":{"type":"lookup","reference":"account","multiple":true}}}`))
	acme := c.add("account", `{}`)
	branch := c.add("account", `{"parent":%q}`, acme)
	c.update("account", acme, `{"parent":%q}`, branch).refused(problem.Invalid, "its own ancestor")
	deal := c.add("deal", `{"account":%q}`, acme)
	c.add("step", `{"account":%q,"deal":%q}`, acme, deal)
	blocker := c.add("step", `{"account":%q}`, acme)
	note := c.add("note", `{"deal":%q,"about":[%q,%q]}`, deal, acme, branch)
	c.create("note", `{"about":[%q,%q]}`, acme, deal).refused(problem.Invalid, "about: account has no record")

	c.delete("account", acme).refused(problem.Conflict, "step records still point to this account")
	c.query("step").is("total", "2")
	c.delete("step", blocker).ok()
	c.delete("account", acme).ok() // the other step goes with the deal, so it restricts nothing
	c.query("deal").is("total", "0")
	c.query("step").is("total", "0")
	c.get("note", note).is("[deal,about]", `[null,["`+branch+`"]]`)
	c.get("account", branch).is("parent", "null")
}

func summaryField(name, function, more string) string {
	return fmt.Sprintf(`%q:{"type":"summary","summaryOperations":{"object":"line","field":"total","function":%q%s}}`, name, function, more)
}

var line = object("line", `{"fields":{"bill":{"type":"lookup","reference":"bill"},"price":{"type":"number"},"taxed":{"type":"boolean"},"due":{"type":"date"},
	"total":{"type":"formula","expression":"record.price != null ? record.price * 2 : null","returnType":"number","scale":2}}}`)

func TestSummariesAlwaysEqualTheAggregate(t *testing.T) {
	functions := []string{"count", "sum", "avg", "min", "max"}
	var fields, aggregations []string
	for _, f := range functions {
		fields = append(fields, summaryField(f, f, `,"filter":{"taxed":true}`))
		aggregations = append(aggregations, strings.Replace(fmt.Sprintf(`{"function":%q,"field":"total","alias":%[1]q}`, f), `"count","field":"total"`, `"count"`, 1))
	}
	withSummaries := object("bill", `{"fields":{"client":{"type":"lookup","reference":"client"},`+strings.Join(fields, ",")+`}}`)
	client := object("client", `{"fields":{"owed":{"type":"summary","summaryOperations":{"object":"bill","field":"sum","function":"sum"}}}}`)
	c := start(t, line, withSummaries, client)
	owner := c.add("client", `{}`)
	bills := []string{c.add("bill", `{"client":%q}`, owner), c.add("bill", `{"client":%q}`, owner)}
	r := rand.New(rand.NewPCG(1, 1))
	var lines []string
	var removal uint64
	for step := range 200 {
		values := fmt.Sprintf(`{"bill":%s,"price":%s,"taxed":%t}`, []string{`"` + bills[0] + `"`, `"` + bills[1] + `"`, "null"}[r.IntN(3)],
			[]string{"null", "0.1", "0.35", "-7", "1000000.01"}[r.IntN(5)], r.IntN(4) > 0)
		switch at := r.IntN(len(lines) + 5); {
		case at >= len(lines):
			lines = append(lines, c.add("line", "%s", values))
		case r.IntN(4) == 0:
			c.delete("line", lines[at]).ok()
			lines = slices.Delete(lines, at, at+1)
		default:
			c.update("line", lines[at], "%s", values).ok()
		}
		switch step { // the lines change for a while with no summaries over them
		case 80:
			removal = c.Publish(object("bill", `{"fields":{"client":{"type":"lookup","reference":"client"}}}`), object("client", `{"fields":{"name":{"type":"text"}}}`))
		case 120:
			c.Rollback(removal)
		case 160:
			c.Patch(metadata.TypeObject, "line", `{"fields":{"total":{"expression":"record.price != null ? record.price * 3 : null"}}}`)
			c.Publish()
		}
		if step >= 80 && step < 120 {
			continue
		}
		for _, bill := range bills {
			want := c.aggregate("line", `"where":{"taxed":true,"bill":"`+bill+`"}`, `"aggregations":[`+strings.Join(aggregations, ",")+`]`).ok()
			c.get("bill", bill).is("{"+strings.Join(functions, ",")+"}", want.Get("rows.0").Raw)
		}
		c.get("client", owner).is("owed", c.aggregate("bill", `"aggregations":[{"function":"sum","field":"sum","alias":"n"}]`).ok().Get("rows.0.n").Raw)
		if t.Failed() {
			t.Fatalf("at step %d", step)
		}
	}
}

func TestASummaryThatReadsTheClockFollowsIt(t *testing.T) {
	c := start(t, line, object("bill", `{"fields":{`+summaryField("late", "count", `,"filter":{"due":{"$lt":"{today}"}}`)+`}}`))
	bill := c.add("bill", `{}`)
	first := c.add("line", `{"bill":%q,"due":"2027-03-11"}`, bill)
	c.get("bill", bill).is("late", "0")
	c.Advance(48 * time.Hour)
	c.sweep()
	c.get("bill", bill).is("late", "1")
	c.add("line", `{"bill":%q,"due":"2028-01-01"}`, bill)
	c.get("bill", bill).is("late", "1")
	c.delete("line", first).ok()
	c.get("bill", bill).is("late", "0")
}

// counting counts the keys that a transaction reads.
type counting struct {
	store.Writer
	reads int
}

func (c *counting) Get(key []byte) ([]byte, error) {
	c.reads++
	return c.Writer.Get(key)
}

func (c *counting) Scan(r store.Range, visit func(key, value []byte) bool) error {
	return c.Writer.Scan(r, func(key, value []byte) bool { c.reads++; return visit(key, value) })
}

func TestAChildsWriteDoesNotReadItsSiblings(t *testing.T) {
	c := start(t, line, object("bill", `{"fields":{`+summaryField("most", "max", "")+","+summaryField("mean", "avg", "")+`}}`))
	bill := c.add("bill", `{}`)
	c.createMany("line", "["+strings.Repeat(`{"bill":"`+bill+`","price":1},`, 500)+"{}]").ok()
	largest := c.add("line", `{"bill":%q,"price":9}`, bill)
	err := c.Records.Write(t.Context(), c.p, func(s *records.Session) error {
		tx := &counting{Writer: s.Tx}
		s.Tx = tx
		err := s.Delete("line", largest)
		if tx.reads > 20 {
			t.Errorf("the delete read %d keys", tx.reads)
		}
		return err
	})
	c.outcome(nil, err).ok()
	c.get("bill", bill).is("[most,mean]", "[2,2]")
}

func TestAChildCannotMakeItsParentBreakARule(t *testing.T) {
	c := start(t,
		object("trip", `{"fields":{"budget":{"type":"number"},"spent":{"type":"summary","summaryOperations":{"object":"cost","function":"sum","field":"amount"}}},
			"validations":[{"type":"script","name":"within","condition":"record.spent > record.budget","message":"Over budget"}]}`),
		object("cost", `{"fields":{"trip":{"type":"master_detail","reference":"trip"},"amount":{"type":"number"}}}`))
	trip := c.add("trip", `{"budget":100}`)
	first := c.add("cost", `{"trip":%q,"amount":60}`, trip)
	c.create("cost", `{"trip":%q,"amount":41}`, trip).refused(problem.Invalid, "Over budget (rule within of the trip record")
	c.update("cost", first, `{"amount":101}`).refused(problem.Invalid, "Over budget")
	c.get("trip", trip).is("spent", "60")
	c.query("cost").is("total", "1")

	c.change("trip", `{"validations":[{"type":"script","name":"within","condition":"record.spent > 10","message":"Over budget"}]}`)
	c.update("cost", first, `{"amount":50}`).ok() // the rule was broken already
	c.delete("trip", trip).ok()
}

func TestVerifyingFindsASummaryThatDiffersFromItsChildren(t *testing.T) {
	c := start(t,
		object("trip", `{"fields":{"costs":{"type":"summary","summaryOperations":{"object":"cost","function":"count"}}}}`),
		object("cost", `{"fields":{"trip":{"type":"master_detail","reference":"trip"}}}`))
	c.add("cost", `{"trip":%q}`, c.add("trip", `{}`))
	live := c.Snapshot().Live
	err := c.DB.View(t.Context(), func(tx store.Reader) error {
		damaged := store.NewOverlay(tx)
		return cmp.Or(query.Clear(damaged, []byte("ss")), records.VerifyIndexes(damaged, live))
	})
	if err == nil || !strings.Contains(err.Error(), "trip.costs") {
		t.Errorf("the lost running count gives %v", err)
	}
}

func TestASummaryGivesTheFirstOrLastDate(t *testing.T) {
	c := start(t, object("visit", `{"fields":{"guest":{"type":"lookup","reference":"guest"},"on":{"type":"date"},"at":{"type":"datetime"}}}`),
		object("guest", `{"fields":{"first":{"type":"summary","returnType":"date","summaryOperations":{"object":"visit","field":"on","function":"min"}},
			"last":{"type":"summary","returnType":"datetime","summaryOperations":{"object":"visit","field":"at","function":"max"}},
			"days":{"type":"formula","expression":"daysBetween(record.first, today())"}}}`))
	guest := c.create("guest", `{}`).is("record.[first,last]", "[null,null]").Get("id").Str
	c.add("visit", `{"guest":%q,"on":"2027-03-08","at":"1969-12-31T23:00:00Z"}`, guest)
	c.add("visit", `{"guest":%q}`, guest)
	outer := c.add("visit", `{"guest":%q,"on":"2027-03-01","at":"2027-03-01T10:00:00+02:00"}`, guest)
	c.query("guest", `"where":{"last":{"$gte":"2027-03-01"}}`).is("records.0.[first,last,days]", `["2027-03-01","2027-03-01T08:00:00.000Z",9]`)
	c.delete("visit", outer).ok()
	c.get("guest", guest).is("[first,last]", `["2027-03-08","1969-12-31T23:00:00.000Z"]`)
}

// Each record has two parents, so 2^40 paths lead from the last one to the first.
func TestSummariesRefreshARecordOnceHoweverManyPathsLeadToIt(t *testing.T) {
	c := start(t, object("part", `{"fields":{"left":{"type":"lookup","reference":"part"},"right":{"type":"lookup","reference":"part"},
		"paths":{"type":"formula","expression":"record.by_left + record.by_right + 1"},
		"by_left":{"type":"summary","summaryOperations":{"object":"part","function":"sum","field":"paths","relationshipField":"left"}},
		"by_right":{"type":"summary","summaryOperations":{"object":"part","function":"sum","field":"paths","relationshipField":"right"}}}}`))
	first := c.add("part", `{}`)
	left, right := first, c.add("part", `{}`)
	for range 40 {
		links := `{"left":"` + left + `","right":"` + right + `"}`
		left, right = c.add("part", "%s", links), c.add("part", "%s", links)
	}
	c.get("part", first).is("paths", "2199023255551")
	c.update("part", first, `{"left":%q}`, left).refused(problem.TooLarge, "summaries of summaries go deeper")
}
