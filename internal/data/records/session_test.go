package records_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/shopspring/decimal"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/testing/apptest"
	"github.com/draftgate/draftgate/store"
)

// billFlow is a flow of one node that a write to a bill starts.
func billFlow(name, trigger, node string) authoring.Item {
	return apptest.Item(metadata.TypeFlow, name, `{"label":"Flow","type":"record_change","runAs":"system","nodes":[
		{"id":"s","type":"start","label":"Start","config":{"objectName":"bill","triggerType":"record-`+trigger+`"}},
		{"id":"n","label":"Act",`+node+`}],"edges":[{"id":"e","source":"s","target":"n"}]}`)
}

func TestTriggersAroundAWrite(t *testing.T) {
	c := start(t, line,
		object("bill", `{"fields":{"name":{"type":"text","required":true},`+summaryField("lines", "count", "")+`},"indexes":[{"fields":["lines"]}]}`),
		object("log", `{"fields":{"text":{"type":"text"}}}`),
		billFlow("name_it", "before-create", `"type":"update_record","config":{"objectName":"bill","filter":{"id":"{record.id}"},"fields":{"name":"by the flow"}}`),
		billFlow("add_line", "before-update", `"type":"create_record","config":{"objectName":"line","fields":{"bill":"{record.id}"}}`),
		billFlow("log_bill", "after-update", `"type":"create_record","config":{"objectName":"log","fields":{"text":"{previous.lines} to {record.lines}"}}`),
		billFlow("keep_it", "before-delete", `"type":"end","config":{"outcome":"refused","message":"Bills stay"}`))
	id := c.create("bill", `{}`).is("record.name", `"by the flow"`).Get("id").Str
	c.update("bill", id, `{"name":"b"}`).is("record.[name,lines]", `["b",1]`)
	c.query("log").is("records.#.text", `["0 to 1","1 to 1"]`)
	if c.delete("bill", id).err == nil {
		t.Error("a refused delete went through")
	}
	c.get("bill", id).ok()
}

func (c client) inSession(fn func(*records.Session) error) outcome {
	c.t.Helper()
	return c.outcome(nil, c.Records.Write(c.t.Context(), c.p, fn))
}

func TestALockHoldsOffAllButTheSystem(t *testing.T) {
	c := start(t, ticket)
	id := c.add("ticket", `{"subject":"a"}`)
	c.inSession(func(s *records.Session) error {
		err := errors.Join(s.Lock("ticket", id, "first"), s.Lock("ticket", id, "second"))
		s.Unlock("ticket", id, "first")
		_, updateErr := s.As(records.Actor{System: true}).Update("ticket", id, map[string]any{"score": decimal.NewFromInt(1), "amount": decimal.New(101, -2)})
		return errors.Join(err, updateErr)
	}).ok()
	c.update("ticket", id, `{}`).refused(problem.Conflict, "locked")
	c.delete("ticket", id).refused(problem.Conflict, "locked")
	c.inSession(func(s *records.Session) error { s.Unlock("ticket", id, "second"); return nil }).ok()
	c.update("ticket", id, `{}`).is("record.[score,amount]", "[1,1.01]")
}

func TestACountStopsAtItsCap(t *testing.T) {
	c := start(t, ticket)
	c.createMany("ticket", `[{"subject":"a"},{"subject":"b"},{"subject":"c"}]`).ok()
	c.inSession(func(s *records.Session) error {
		for countTo, capped := range map[int]bool{2: true, 3: false, records.CountAll: false} {
			page, err := s.Query(records.Query{Object: "ticket", Limit: 1, CountTo: countTo})
			if err != nil {
				return err
			}
			if page.Total != min(countTo, 3) || page.Capped != capped || !page.HasMore {
				t.Errorf("counting to %d gives %+v", countTo, page)
			}
		}
		return nil
	}).ok()
}

func TestADraftGrantsATrialNothing(t *testing.T) {
	c := start(t, staff, permission("own_grade", `{"objects":{"staff":`+allFour+`},"fields":{"staff.salary":{"readable":false}},
		"rowLevelSecurity":[{"name":"low","object":"staff","operation":"select","using":"grade < 5"}]}`))
	c.add("staff", `{"name":"seen","grade":1,"salary":7}`)
	hidden := c.add("staff", `{"name":"hidden","grade":9}`)
	c.Draft(permission("own_grade", `{"objects":{"*":{"modifyAllRecords":true}}}`), object("staff", `{"sharingModel":"public_read_write","indexes":[{"fields":["name"]}],
		"fields":{"name":{"type":"text"},"pay":{"type":"number","renamedFrom":"salary","unique":true},"level":{"type":"number","renamedFrom":"grade"},
		"copy":{"type":"formula","expression":"record.pay"}}}`))
	author, snapshot := c.NewUser("author", auth.Author, "own_grade"), c.Snapshot()

	for scope, want := range map[auth.Scope][]any{auth.DataRead: {"seen", "tried"}, auth.MetadataRead: {"tried"}} {
		reader := c.Agent(author, scope)
		err := c.DB.View(t.Context(), func(tx store.Reader) error {
			s := c.Records.Session(store.NewOverlay(tx), snapshot.DraftView(), snapshot.Live, records.Actor{User: reader, System: true, Reader: reader})
			if _, err := s.Create("staff", map[string]any{"name": "tried", "level": decimal.NewFromInt(9), "pay": decimal.NewFromInt(7)}); err != nil {
				return err // a clash would tell someone's pay
			}
			page, err := s.Query(records.Query{Object: "staff", Where: filter.In("name", "seen", "hidden", "tried"), Limit: 9})
			if err != nil {
				return err
			}
			var names []any
			for _, record := range page.Records {
				name, _ := record.Field("name")
				names = append(names, name)
				c.outcome(record, nil).is("[pay,copy]", "[]")
			}
			if !slices.Equal(names, want) || s.ReadsAll("staff") {
				t.Errorf("with %s the trial reads %v, want %v", scope, names, want)
			}
			c.outcome(s.Query(records.Query{Object: "staff", Where: filter.Empty("pay")})).refused(problem.Invalid)
			c.outcome(s.Update("staff", hidden, nil)).refused(problem.NotFound)
			c.outcome(s.Place("staff", map[string]any{"id": hidden})).refused(problem.NotFound)
			return nil
		})
		c.outcome(nil, err).ok()
	}
}

func TestATrialsAutonumberDoesNotCountHiddenRecords(t *testing.T) {
	c := start(t, object("bill", `{"fields":{"no":{"type":"autonumber"}}}`))
	c.createMany("bill", `[{},{}]`).ok()
	live := c.Snapshot().Live
	for reader, want := range map[*auth.Principal]string{c.p: `"0003"`, c.Agent(c.NewUser("author", auth.Author)): `"0001"`} {
		err := c.DB.View(t.Context(), func(tx store.Reader) error {
			s := c.Records.Session(store.NewOverlay(tx), live, live, records.Actor{User: reader, System: true, Reader: reader})
			c.outcome(s.Create("bill", nil)).is("no", want)
			return nil
		})
		c.outcome(nil, err).ok()
	}
}

// scanCounter counts the scans of a transaction, each of which may be a round trip.
type scanCounter struct {
	store.Writer
	scans int
}

func (c *scanCounter) Scan(keys store.Range, visit func(key, value []byte) bool) error {
	c.scans++
	return c.Writer.Scan(keys, visit)
}

func TestAPagesLocksAreReadTogether(t *testing.T) {
	c := start(t, ticket)
	c.inSession(func(s *records.Session) error {
		var page []*records.Record
		want := map[string]bool{}
		for i := range 700 {
			record, err := s.Place("ticket", map[string]any{"id": fmt.Sprint("t", i)}) // some ids begin with others
			if err == nil && i%3 > 0 {
				err = errors.Join(s.Lock("ticket", record.ID(), "first"), s.Lock("ticket", record.ID(), "second"))
			}
			if err != nil {
				return err
			}
			if i%7 == 0 {
				if page = append(page, record); i%3 == 0 {
					want[record.ID()] = true
				}
			}
		}
		counter := &scanCounter{Writer: s.Tx}
		s.Tx = counter
		got, err := s.Changeable("ticket", records.Update, page...)
		if !maps.Equal(got, want) || counter.scans > 4 {
			t.Errorf("%d scans found %v changeable, want %v", counter.scans, got, want)
		}
		return err
	}).ok()
}
