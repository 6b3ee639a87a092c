package authoring_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/authoring/draft"
	"github.com/draftgate/draftgate/internal/authoring/release"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/services"
	"github.com/draftgate/draftgate/internal/testing/apptest"
	"github.com/draftgate/draftgate/store"
	"github.com/draftgate/draftgate/tools"
)

const (
	ticket = `{"label":"Ticket","sharingModel":"public_read_write","fields":{"subject":{"type":"text","required":true},` +
		`"status":{"type":"select","label":"Status","options":[{"label":"Open","value":"open"},{"label":"Closed","value":"closed"}]},` +
		`"due":{"type":"date"},"amount":{"type":"number"},"notes":{"type":"textarea"},"owner":{"type":"lookup","reference":"person"}}}`
	person     = `{"label":"Person","fields":{"name":{"type":"text"}}}`
	memo       = `{"label":"Memo","fields":{"text":{"type":"text"}}}`
	ticketView = `{"list":{"columns":["subject"],"sort":[{"field":"due","order":"asc"}]}}`
	// noteFlow reads due and writes notes.
	noteFlow = `{"name":"note_due","label":"Note","type":"record_change","nodes":[` +
		`{"id":"begin","type":"start","label":"Start","config":{"objectName":"ticket","triggerType":"record-after-create","condition":"record.due != null"}},` +
		`{"id":"note","type":"update_record","label":"Note","config":{"objectName":"ticket","filter":{"id":"{record.id}"},"fields":{"notes":"Has a date"}}},` +
		`{"id":"done","type":"end","label":"End"}],` +
		`"edges":[{"id":"e1","source":"begin","target":"note"},{"id":"e2","source":"note","target":"done"}]}`
)

// fixture is an app with an admin's agent.
type fixture struct {
	*apptest.App
	t     testing.TB
	agent *auth.Principal
	tools map[string]*tools.Tool
}

func newFixture(t testing.TB, configure ...func(*services.Config)) *fixture {
	f := &fixture{App: apptest.New(t, configure...), t: t, tools: map[string]*tools.Tool{}}
	f.agent = f.Agent(f.Admin)
	for _, tool := range tools.All(f.App.App) {
		f.tools[tool.Name] = tool
	}
	return f
}

// withTickets returns a fixture in which ticket and person are live as release 1.
func withTickets(t testing.TB) *fixture {
	f := newFixture(t)
	f.Publish(apptest.Item("object", "ticket", ticket), apptest.Item("object", "person", person))
	return f
}

// as returns the fixture with another caller.
func (f *fixture) as(p *auth.Principal) *fixture {
	other := *f
	other.agent = p
	return &other
}

func (f *fixture) try(tool, arguments string) (gjson.Result, error) {
	answer, err := f.tools[tool].Call(f.t.Context(), f.agent, []byte(arguments))
	if len(answer) > shape.MaxAnswerBytes {
		f.t.Errorf("%s answers with %d bytes", tool, len(answer))
	}
	return gjson.ParseBytes(answer), err
}

func (f *fixture) call(tool, arguments string) gjson.Result {
	f.t.Helper()
	answer, err := f.try(tool, arguments)
	f.check(err)
	return answer
}

// refuse expects a tool call to be refused in certain words, and to leave the store byte for byte as it was.
func (f *fixture) refuse(tool, arguments string, code problem.Code, words ...string) {
	f.t.Helper()
	f.refused(func() error { _, err := f.try(tool, arguments); return err }, code, words...)
}

func (f *fixture) refused(attempt func() error, code problem.Code, words ...string) {
	f.t.Helper()
	before := f.dump()
	err := attempt()
	if problem.CodeOf(err) != code {
		f.t.Fatalf("got %q (%v), want %s", problem.CodeOf(err), err, code)
	}
	f.mentions(err.Error(), words...)
	if !bytes.Equal(before, f.dump()) {
		f.t.Errorf("the store changed, though the call was refused: %v", err)
	}
}

func (f *fixture) dump() (all []byte) {
	f.check(f.DB.View(f.t.Context(), func(tx store.Reader) error {
		return tx.Scan(store.Range{}, func(key, value []byte) bool { all = append(append(all, key...), value...); return true })
	}))
	return all
}

func (f *fixture) publishAs(h auth.Human, in release.PublishInput) func() error {
	return func() error { _, err := f.Releases.Publish(f.t.Context(), h, in); return err }
}

func (f *fixture) rollbackAs(h auth.Human, n uint64) func() error {
	return func() error {
		_, err := f.Releases.Rollback(f.t.Context(), h, release.RollbackInput{Release: n})
		return err
	}
}

func (f *fixture) importing(in draft.ImportInput, items ...authoring.Item) (*draft.Imported, error) {
	in.Items = items
	return f.Drafts.Import(f.t.Context(), f.agent, in)
}

func (f *fixture) review(itemType metadata.Type, name string) gjson.Result {
	f.t.Helper()
	review, err := f.Releases.ReviewDraft(f.t.Context(), f.agent, authoring.ItemRef{Type: itemType, Name: name})
	f.check(err)
	return f.json(review)
}

func (f *fixture) definition(itemType metadata.Type, name string) string {
	return string(f.Snapshot().Current(metadata.Key{Type: itemType, Name: name}).Raw)
}

func (f *fixture) json(v any) gjson.Result {
	f.t.Helper()
	encoded, err := json.Marshal(v)
	f.check(err)
	return gjson.ParseBytes(encoded)
}

func (f *fixture) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// has compares the JSON at gjson paths, given as pairs of path and value. "" means absent.
func (f *fixture) has(answer gjson.Result, pairs ...string) {
	f.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if got := answer.Get(pairs[i]).String(); got != pairs[i+1] {
			f.t.Errorf("%s is %s, want %s, in %.2000s", pairs[i], got, pairs[i+1], answer.Raw)
		}
	}
}

func (f *fixture) mentions(text string, words ...string) {
	f.t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			f.t.Errorf("want %q in: %.2000s", word, text)
		}
	}
}

func everyDraft(all release.Pending) []metadata.Key { return all.Keys }

func ref(itemType, name, more string) string {
	if more != "" {
		more = "," + more
	}
	return `{"type":"` + itemType + `","name":"` + name + `"` + more + `}`
}

func lines(list gjson.Result) string {
	var all []string
	for _, line := range list.Array() {
		all = append(all, line.String())
	}
	return strings.Join(all, "\n")
}
