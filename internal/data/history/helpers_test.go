package history_test

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/data/history"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/testing/apptest"
	"github.com/draftgate/draftgate/internal/testing/harness"
	"github.com/draftgate/draftgate/internal/web"
	"github.com/draftgate/draftgate/store"
)

func object(name, definition string) authoring.Item {
	return apptest.Item(metadata.TypeObject, name, definition)
}

// flowOn is a flow that runs as the system, and has its nodes in a line.
func flowOn(name, object, trigger string, nodes ...string) authoring.Item {
	line := harness.LineFlow(name, `"type":"record_change","runAs":"system"`, fmt.Sprintf(`{"objectName":%q,"triggerType":"record-after-%s"}`, object, trigger), nodes...)
	return apptest.Item(metadata.TypeFlow, name, string(line.Definition))
}

const waitAnHour = `"type":"wait","waitEventConfig":{"eventType":"timer","timerDuration":"PT1H"}`

// shop has orders with lines, a summary over those, and a lookup that a deletion clears.
var shop = []authoring.Item{
	object("customer", `{"fields":{"name":{"type":"text"},"city":{"type":"text"}}}`),
	object("sale", `{"fields":{"name":{"type":"text"},"amount":{"type":"number"},"customer":{"type":"lookup","reference":"customer"},
		"total":{"type":"summary","summaryOperations":{"object":"line","field":"price","function":"sum"}}}}`),
	object("line", `{"sharingModel":"controlled_by_parent","fields":{"name":{"type":"text"},"price":{"type":"number"},"sale":{"type":"master_detail","reference":"sale"}}}`),
}

// client acts as one principal.
type client struct {
	t testing.TB
	*apptest.App
	p *auth.Principal
}

func start(t testing.TB, items ...authoring.Item) client {
	t.Helper()
	return startWith(t, apptest.New(t), items...)
}

func startWith(t testing.TB, a *apptest.App, items ...authoring.Item) client {
	t.Helper()
	a.Publish(items...)
	return client{t, a, a.Agent(a.Admin)}
}

func (c client) as(p *auth.Principal) client {
	c.p = p
	return c
}

func (c client) check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func ref(object string) records.ObjectRef { return records.ObjectRef{ObjectName: object} }

func (c client) add(object, data string, args ...any) string {
	c.t.Helper()
	answer, err := c.Records.Create(c.t.Context(), c.p, records.CreateInput{ObjectRef: ref(object), Data: shape.Object(fmt.Sprintf(data, args...))})
	c.check(err)
	return gjson.GetBytes(answer, "id").Str
}

func (c client) update(object, id, data string, args ...any) {
	c.t.Helper()
	_, err := c.Records.Update(c.t.Context(), c.p, records.UpdateInput{ObjectRef: ref(object), RecordID: id, Data: shape.Object(fmt.Sprintf(data, args...))})
	c.check(err)
}

func (c client) delete(object, id string) {
	c.t.Helper()
	_, err := c.Records.Delete(c.t.Context(), c.p, records.DeleteInput{ObjectRef: ref(object), RecordID: id})
	c.check(err)
}

func (c client) erase(object, id string) {
	c.t.Helper()
	outcome, err := c.History.Erase(c.t.Context(), c.Admin, records.DeleteInput{ObjectRef: ref(object), RecordID: id})
	if c.check(err); !outcome.Complete {
		c.check(c.History.Finish(c.t.Context()))
	}
}

func (c client) page(in history.Input) (gjson.Result, error) {
	c.t.Helper()
	timeline, err := c.History.Timeline(c.t.Context(), c.p, in)
	if err != nil {
		return gjson.Result{}, err
	}
	encoded, err := web.Encode(timeline)
	return gjson.ParseBytes(encoded), err
}

// wantTimeline checks the JSON at a gjson path of the first page of a record's history.
func (c client) wantTimeline(object, id, path, want string) {
	c.t.Helper()
	page, err := c.page(history.Input{ObjectRef: ref(object), RecordID: id})
	if c.check(err); page.Get(path).Raw != want {
		c.t.Errorf("%s is %s, want %s", path, page.Get(path).Raw, want)
	}
}

// trash returns the ids in an object's trash, from all its pages.
func (c client) trash(object string) (ids []string) {
	c.t.Helper()
	c.check(c.Records.Read(c.t.Context(), c.p, false, func(s *records.Session) error {
		for cursor := ""; ; {
			page, err := history.TrashIn(s, object, cursor)
			if err != nil {
				return err
			}
			for _, trashed := range page.Records {
				ids = append(ids, trashed.Record.ID())
			}
			if cursor = page.NextCursor; cursor == "" {
				return nil
			}
		}
	}))
	return ids
}

// keysWith returns the first two bytes of each stored key that has some text in it or in its value.
func (c client) keysWith(text string) (spaces []string) {
	c.t.Helper()
	c.check(c.DB.View(c.t.Context(), func(tx store.Reader) error {
		return tx.Scan(store.Range{}, func(key, value []byte) bool {
			if bytes.Contains(key, []byte(text)) || bytes.Contains(value, []byte(text)) {
				spaces = append(spaces, string(key[:2]))
			}
			return true
		})
	}))
	return spaces
}

// size returns the number and the bytes of the keys with a prefix.
func (c client) size(prefix string) (keys, size int) {
	c.t.Helper()
	c.check(c.DB.View(c.t.Context(), func(tx store.Reader) error {
		return tx.Scan(store.Prefix([]byte(prefix)), func(key, value []byte) bool {
			keys, size = keys+1, size+len(key)+len(value)
			return true
		})
	}))
	return keys, size
}
