package datachange_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/data/datachange"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/testing/apptest"
)

// shop has vendors, their items, and the items' notes. A clerk sees only their own items, and not their cost.
type shop struct {
	*apptest.App
	t     *testing.T
	agent *auth.Principal
}

func newShop(t *testing.T, more ...authoring.Item) *shop {
	t.Parallel()
	s := &shop{App: apptest.New(t), t: t}
	s.Publish(append(more,
		apptest.Item(metadata.TypeObject, "vendor", `{"name": "vendor", "label": "Vendor", "fields": {"name": {"type": "text"}, "markup": {"type": "number"}}}`),
		apptest.Item(metadata.TypeObject, "item", `{"name": "item", "label": "Item", "fields": {
			"name": {"type": "text", "required": true}, "code": {"type": "text", "unique": true}, "price": {"type": "number"}, "cost": {"type": "number"},
			"state": {"type": "select", "options": [{"value": "open", "label": "Open"}, {"value": "sold", "label": "Sold"}], "defaultValue": "open"},
			"pin": {"type": "secret"}, "vendor": {"type": "lookup", "reference": "vendor"}},
			"validations": [{"name": "cap", "type": "script", "condition": "record.price != null && record.price > 1000", "message": "Too dear"},
				{"name": "no_loss", "type": "script", "condition": "record.price != null && record.cost != null && record.price < record.cost", "message": "A loss"}]}`),
		apptest.Item(metadata.TypeObject, "note", `{"name": "note", "label": "Note", "sharingModel": "controlled_by_parent", "fields": {"name": {"type": "text"}, "item": {"type": "master_detail", "reference": "item"}}}`),
		apptest.Item(metadata.TypePermission, "clerk", `{"name": "clerk", "label": "Clerk", "objects": {
			"item": {"allowRead": true, "allowCreate": true, "allowEdit": true, "allowDelete": true}}, "fields": {"item.cost": {"readable": false, "editable": false}}}`),
	)...)
	s.agent = s.Agent(s.Admin, auth.DataRead, auth.DataDraft)
	return s
}

func (s *shop) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *shop) createAs(p *auth.Principal, object, format string, args ...any) string {
	s.t.Helper()
	answer, err := s.Records.Create(s.t.Context(), p, records.CreateInput{ObjectRef: records.ObjectRef{ObjectName: object}, Data: fmt.Appendf(nil, format, args...)})
	s.must(err)
	return gjson.GetBytes(answer, "id").Str
}

func (s *shop) create(object, format string, args ...any) string {
	s.t.Helper()
	return s.createAs(s.Admin.Principal(), object, format, args...)
}

func (s *shop) update(object, id, data string) {
	s.t.Helper()
	_, err := s.Records.Update(s.t.Context(), s.Admin.Principal(), records.UpdateInput{ObjectRef: records.ObjectRef{ObjectName: object}, RecordID: id, Data: []byte(data)})
	s.must(err)
}

// wantColumn compares one field of all of an object's records, in the order of their ids.
func (s *shop) wantColumn(object, field, want string) {
	s.t.Helper()
	answer, err := s.Records.Query(s.t.Context(), s.Admin.Principal(), records.QueryInput{ObjectRef: records.ObjectRef{ObjectName: object}, OrderBy: []records.Order{{Field: "id"}}})
	s.must(err)
	if got := gjson.GetBytes(answer, "records.#."+field).Raw; got != want {
		s.t.Errorf("%s.%s is %s, want %s", object, field, got, want)
	}
}

func (s *shop) tryDraft(p *auth.Principal, arguments string) (*datachange.Change, error) {
	in, err := shape.DecodeArguments[datachange.DraftInput]([]byte(arguments))
	if err != nil {
		return nil, err
	}
	return s.DraftChange(p, *in)
}

func (s *shop) draftAs(p *auth.Principal, arguments string) *datachange.Change {
	s.t.Helper()
	c, err := s.tryDraft(p, arguments)
	s.must(err)
	return c
}

func (s *shop) draft(arguments string) *datachange.Change {
	s.t.Helper()
	return s.draftAs(s.agent, arguments)
}

func (s *shop) get(c *datachange.Change) *datachange.Change {
	s.t.Helper()
	c, err := s.DataChanges.Get(s.t.Context(), s.Admin.Principal(), datachange.GetInput{ChangeID: c.ID})
	s.must(err)
	return c
}

func (s *shop) tryApply(h auth.Human, c *datachange.Change) error {
	_, err := s.DataChanges.Apply(s.t.Context(), h, c.ID, datachange.ApplyInput{Revision: c.Revision, SkipRefused: true})
	s.must(s.DataChanges.RunDue(s.t.Context()))
	return err
}

func (s *shop) apply(c *datachange.Change) *datachange.Change {
	s.t.Helper()
	s.must(s.tryApply(s.Admin, c))
	if c = s.get(c); c.Status != datachange.Applied {
		s.t.Fatalf("the change is %s: %v", c.Status, c.Problems)
	}
	return c
}

func asJSON(v any) string {
	raw, _ := json.Marshal(v, json.Deterministic(true))
	return string(raw)
}

func (s *shop) wantCounts(c *datachange.Change, want datachange.Counts) {
	s.t.Helper()
	if c.Counts != want {
		s.t.Errorf("the counts are %+v, want %+v; problems: %v", c.Counts, want, c.Problems)
	}
}

func (s *shop) wantIn(v any, parts ...string) {
	s.t.Helper()
	for _, part := range parts {
		if !strings.Contains(asJSON(v), part) {
			s.t.Errorf("%s is not in %s", part, asJSON(v))
		}
	}
}

func (s *shop) wantRefusal(err error, code problem.Code, part string) {
	s.t.Helper()
	if problem.CodeOf(err) != code || !strings.Contains(err.Error(), part) {
		s.t.Errorf("got %v (%s), want %s with %q", err, problem.CodeOf(err), code, part)
	}
}
