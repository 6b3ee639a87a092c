package flow_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/authoring/draft"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/services"
	"github.com/draftgate/draftgate/internal/testing/apptest"
)

const (
	ticketObject = `{"label":"Ticket","sharingModel":"private","fields":{
		"subject":{"type":"text","required":true},"notes":{"type":"textarea"},"amount":{"type":"number","min":0},
		"price":{"type":"currency","scale":2},"due":{"type":"date"},"owner":{"type":"user"},"parent":{"type":"lookup","reference":"ticket"},
		"stamp":{"type":"text","readonly":true},"salary":{"type":"text"},
		"status":{"type":"select","options":[{"label":"Open","value":"open"},{"label":"Closed","value":"closed"}]},
		"approval":{"type":"text"}}}`
	noteObject = `{"label":"Note","sharingModel":"public_read_write","fields":{"text":{"type":"text","required":true},"n":{"type":"number"}}}`
	clerkSet   = `{"label":"Clerk","objects":{"ticket":{"allowRead":true,"allowCreate":true,"allowEdit":true}},"fields":{"ticket.salary":{"readable":false}}}`
)

// world is an app with the objects ticket and note, and one listener that its flows may call.
type world struct {
	*apptest.App
	t     testing.TB
	admin *auth.Principal
	host  *listener
}

func emptyWorld(t testing.TB, configure ...func(*services.Config)) *world {
	host := listen(t)
	a := apptest.New(t, append(configure, func(cfg *services.Config) { cfg.Flows.AllowEgress = []string{host.addr} })...)
	return &world{App: a, t: t, admin: a.Admin.Principal(), host: host}
}

func newWorld(t testing.TB, configure ...func(*services.Config)) *world {
	w := emptyWorld(t, configure...)
	w.Publish(apptest.Item(metadata.TypeObject, "ticket", ticketObject), apptest.Item(metadata.TypeObject, "note", noteObject),
		apptest.Item(metadata.TypePermission, "clerk", clerkSet))
	return w
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func asJSON(v any) gjson.Result {
	raw, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return gjson.ParseBytes(raw)
}

func fields(text string) map[string]any {
	v, err := value.Decode([]byte(text))
	if err != nil {
		panic(err)
	}
	return v.(map[string]any)
}

func (w *world) createAs(p *auth.Principal, object, values string) (id string, err error) {
	err = w.Records.Write(w.t.Context(), p, func(s *records.Session) error {
		record, err := s.Create(object, fields(values))
		if err == nil {
			id = record.ID()
		}
		return err
	})
	return id, err
}

func (w *world) create(object, values string) string {
	w.t.Helper()
	id, err := w.createAs(w.admin, object, values)
	w.must(err)
	return id
}

func (w *world) tryUpdate(object, id, values string) error {
	return w.Records.Write(w.t.Context(), w.admin, func(s *records.Session) error {
		_, err := s.Update(object, id, fields(values))
		return err
	})
}

func (w *world) update(object, id, values string) {
	w.t.Helper()
	w.must(w.tryUpdate(object, id, values))
}

func (w *world) tryDelete(object, id string) error {
	return w.Records.Write(w.t.Context(), w.admin, func(s *records.Session) error { return s.Delete(object, id) })
}

// all returns an object's records, oldest first.
func (w *world) all(object string) (list gjson.Result) {
	w.t.Helper()
	w.must(w.Records.Read(w.t.Context(), w.admin, false, func(s *records.Session) error {
		page, err := s.Query(records.Query{Object: object, Limit: 100_000, OrderBy: []records.Order{{Field: "id", Order: "asc"}}})
		if err == nil {
			list = asJSON(page.Records)
		}
		return err
	}))
	return list
}

func (w *world) get(object, id string) gjson.Result { return w.all(object).Get(`#(id=="` + id + `")`) }

// wantNotes checks the texts of all notes, in order and separated by spaces.
func (w *world) wantNotes(want string) {
	w.t.Helper()
	w.equal("the notes", join(w.all("note").Get("#.text")), want)
}

func join(list gjson.Result) string {
	var texts []string
	for _, element := range list.Array() {
		texts = append(texts, element.String())
	}
	return strings.Join(texts, " ")
}

func (w *world) equal(what string, got, want any) {
	w.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		w.t.Fatalf("%s: got %q, want %q\nruns: %s", what, fmt.Sprint(got), fmt.Sprint(want), problem.Shorten(asJSON(w.runs("")).Raw, 2000))
	}
}

func (w *world) contains(what string, got any, want string) {
	w.t.Helper()
	if !strings.Contains(fmt.Sprint(got), want) {
		w.t.Fatalf("%s: %q lacks %q", what, fmt.Sprint(got), want)
	}
}

func (w *world) lacks(what string, got any, unwanted string) {
	w.t.Helper()
	if strings.Contains(fmt.Sprint(got), unwanted) {
		w.t.Fatalf("%s: %q holds %q", what, fmt.Sprint(got), unwanted)
	}
}

func (w *world) refused(err error, code problem.Code, text string) {
	w.t.Helper()
	if problem.CodeOf(err) != code || !strings.Contains(fmt.Sprint(err), text) {
		w.t.Fatalf("got %v (%s), want a refusal %s with %q", err, problem.CodeOf(err), code, text)
	}
}

// after moves the clock, and does all that is then due.
func (w *world) after(d time.Duration) {
	w.t.Helper()
	w.Advance(d)
	w.must(w.Flows.RunDue(w.t.Context()))
}

// settle lets every short delay pass.
func (w *world) settle() {
	w.t.Helper()
	for range 8 {
		w.after(10 * time.Second)
	}
}

// runInBackground does due work as the server does, until the test ends.
func (w *world) runInBackground() {
	var workers sync.WaitGroup
	workers.Go(func() { w.Flows.Run(w.t.Context()) })
	w.t.Cleanup(workers.Wait)
}

func (w *world) runs(name string) []flow.RunLog {
	w.t.Helper()
	page, err := w.Flows.ListRuns(w.t.Context(), w.admin, flow.ListRunsInput{Flow: name, Limit: 1000})
	w.must(err)
	return page.Runs
}

// wantRun checks the newest run of a flow, and returns it with its steps.
func (w *world) wantRun(name string, status flow.Status, errorText string) flow.RunLog {
	w.t.Helper()
	runs := w.runs(name)
	if len(runs) == 0 || runs[0].Status != status || !strings.Contains(runs[0].Error, errorText) {
		w.t.Fatalf("want a run of %s that is %s with %q, got %s", name, status, errorText, problem.Shorten(asJSON(runs).Raw, 2000))
	}
	page, err := w.Flows.ListRuns(w.t.Context(), w.admin, flow.ListRunsInput{RunID: runs[0].ID})
	w.must(err)
	return page.Runs[0]
}

func (w *world) inbox(person auth.Human) gjson.Result {
	w.t.Helper()
	page, err := w.Inbox.Page(w.t.Context(), person, "")
	w.must(err)
	return asJSON(page.Notifications)
}

// draftErrors returns why a flow cannot be drafted.
func (w *world) draftErrors(item authoring.Item) string {
	w.t.Helper()
	proposal, err := w.Drafts.ProposeFlow(w.t.Context(), w.admin, draft.ProposeInput{Flow: item.Definition})
	w.must(err)
	return strings.Join(proposal.Errors, "\n")
}

// Flows are written with the helpers below.

const (
	onCreate = `{"objectName":"ticket","triggerType":"record-after-create"}`
	onUpdate = `{"objectName":"ticket","triggerType":"record-after-update"}`
	onClose  = `{"objectName":"ticket","triggerType":"record-after-update","condition":"status == 'closed' && previous.status != 'closed'"}`
	manual   = `{}`
	asSystem = `"runAs":"system",`
)

func node(id, nodeType, config string) string {
	return fmt.Sprintf(`{"id":%q,"type":%q,"label":%[1]q,"config":%[3]s}`, id, nodeType, config)
}

// write is a node that creates a note.
func write(id, text string) string {
	return node(id, "create_record", fmt.Sprintf(`{"objectName":"note","fields":{"text":%q}}`, text))
}

func setOwn(id, values string) string {
	return node(id, "update_record", `{"objectName":"ticket","filter":{"id":"{record.id}"},"fields":`+values+`}`)
}

// broken is a node that fails when it runs.
func broken(id string) string {
	return node(id, "update_record", `{"objectName":"note","filter":{"id":"gone"},"fields":{"n":1}}`)
}

func timer(id, duration string) string {
	return fmt.Sprintf(`{"id":%q,"type":"wait","label":%[1]q,"waitEventConfig":{"eventType":"timer","timerDuration":%q}}`, id, duration)
}

// An edge is written a>b, then any of :label, /type, * for the default and ?condition.
var edgeSyntax = regexp.MustCompile(`^\s*(\w+)>(\w+)(?::(\w+))?(?:/(\w+))?(\*)?(?:\?(.*))?$`)

// graph gives the members nodes and edges. Edges are separated by semicolons; with none the nodes form a line.
func graph(edges string, nodes ...string) string {
	var specs, written []string
	if edges != "" {
		specs = strings.Split(edges, ";")
	}
	for i := 1; edges == "" && i < len(nodes); i++ {
		specs = append(specs, gjson.Get(nodes[i-1], "id").Str+">"+gjson.Get(nodes[i], "id").Str)
	}
	for _, spec := range specs {
		m := edgeSyntax.FindStringSubmatch(spec)
		written = append(written, asJSON(struct {
			ID        string `json:"id"`
			Source    string `json:"source"`
			Target    string `json:"target"`
			Label     string `json:"label,omitzero"`
			Type      string `json:"type,omitzero"`
			IsDefault bool   `json:"isDefault,omitzero"`
			Condition string `json:"condition,omitzero"`
		}{m[1] + "_" + m[2] + m[3] + m[4], m[1], m[2], m[3], m[4], m[5] != "", m[6]}).Raw)
	}
	return `"nodes":[` + strings.Join(nodes, ",") + `],"edges":[` + strings.Join(written, ",") + `]`
}

func region(nodes ...string) string { return "{" + graph("", nodes...) + "}" }

func loop(id, collection string, body ...string) string {
	return node(id, "loop", `{"collection":`+collection+`,"iteratorVariable":"`+id+`_item","body":`+region(body...)+`}`)
}

// newFlow puts a start node before the nodes. members are more keys of the flow, each followed by a comma.
func newFlow(name, members, start, edges string, nodes ...string) authoring.Item {
	flowType := "autolaunched"
	switch all := strings.Join(nodes, ""); {
	case strings.Contains(start, `"api"`):
		flowType = "api"
	case strings.Contains(start, "schedule") || strings.Contains(start, "timeRelative"):
		flowType = "schedule"
	case strings.Contains(all, `"type":"screen"`):
		flowType = "screen"
	}
	return apptest.Item(metadata.TypeFlow, name, fmt.Sprintf(`{"name":%q,"label":%[1]q,"type":%q,%s%s}`,
		name, flowType, members, graph(edges, append([]string{node("start", "start", start)}, nodes...)...)))
}

func numbers(count int) string {
	list := make([]int, count)
	for i := range list {
		list[i] = i
	}
	return asJSON(list).Raw
}

// listener is a loopback server that records what it is sent.
type listener struct {
	addr, url string
	mu        sync.Mutex
	calls     []received
	// answer, if set, writes the response to the call with this number, counted from 0.
	answer func(n int, w http.ResponseWriter, call received)
}

type received struct {
	method, uri, body string
	header            http.Header
}

func listen(t testing.TB) *listener {
	l := new(listener)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		call := received{r.Method, r.RequestURI, string(body), r.Header}
		l.mu.Lock()
		n, answer := len(l.calls), l.answer
		l.calls = append(l.calls, call)
		l.mu.Unlock()
		if answer != nil {
			answer(n, w, call)
		}
	}))
	t.Cleanup(server.Close)
	l.addr, l.url = server.Listener.Addr().String(), server.URL
	return l
}

func (l *listener) received() []received {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.calls
}

func (l *listener) respond(answer func(n int, w http.ResponseWriter, call received)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.answer = answer
}

// failFirst answers the first calls with status 503.
func (l *listener) failFirst(count int) {
	l.respond(func(n int, w http.ResponseWriter, _ received) {
		if n < count {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
}

// post is a node that calls the listener. more are further keys of its config, each followed by a comma.
func (l *listener) post(id, path, more string) string {
	return node(id, "http", `{`+more+`"method":"POST","url":"`+l.url+path+`"}`)
}
