package faults

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/testing/harness"
)

// ledger is two objects that are always released together, with their version
// as their label. Each version rebuilds an index of the records being written.
func ledger(version int) []harness.Item {
	index := []string{`["amount","code"]`, `["batch","amount"]`}[version%2]
	return []harness.Item{
		harness.NewItem("object", "entry", fmt.Sprintf(`{"label":"%d","indexes":[{"fields":%s}],"fields":{"code":{"type":"text","unique":true},
			"round":{"type":"number"},"batch":{"type":"text"},"amount":{"type":"number"},"memo":{"type":"textarea"},
			"account":{"type":"lookup","reference":"account"}}}`, version, index)),
		harness.NewItem("object", "receipt", fmt.Sprintf(`{"label":"%d","indexes":[{"fields":["round"]}],
			"fields":{"code":{"type":"text"},"round":{"type":"number"},"stage":{"type":"text"}}}`, version)),
	}
}

// The amounts that stand for an entry which is not there.
const (
	neverCreated = 0
	deleted      = -1
)

// workload writes records, drafts and releases, and remembers what the store
// may hold afterwards: everything that was acknowledged, nothing that was
// refused, and all or nothing of a write that got no answer.
type workload struct {
	t             *testing.T
	person, agent *harness.Client
	// memo is stored in each entry.
	memo string

	mu    sync.Mutex
	round int
	// batches are the entries that were created together, by the batch's name.
	batches                 map[string]*batch
	sketch, drafted, live   register
	releases                map[int64]int
	saved                   map[string]int
	refusals                map[string]int
	unanswered, lastVersion int
}

type batch struct {
	round, size int
	// amount is that of the first entry; only it is changed and deleted.
	amount register
}

// register is the values that something may have, given the answers to the writes of it.
type register []int

type outcome int

const (
	saved outcome = iota
	refused
	inDoubt
)

func newWorkload(t *testing.T, s *harness.Server) *workload {
	receipt := func(stage string) string {
		return createNode("receipt", `{"code":"{record.code}","round":"{record.round}","stage":"`+stage+`"}`)
	}
	s.Admin.Publish(append(ledger(0),
		harness.NewItem("object", "sketch", `{"label":"0","fields":{"text":{"type":"text"}}}`),
		harness.NewItem("object", "account", `{"label":"Account","fields":{"name":{"type":"text"},
			"balance":{"type":"summary","summaryOperations":{"object":"entry","field":"amount","function":"sum"}}}}`),
		onCreate("confirm", "entry", receipt("at once"), `"type":"assignment","config":{"assignments":{"kept":"{record.code}","number":"{record.round}"}}`,
			waitNode("PT0.1S"), createNode("receipt", `{"code":"{kept}","round":"{number}","stage":"later"}`)))...)
	w := &workload{
		t: t, person: s.Admin, agent: s.Admin.NewKey(harness.AllScopes...),
		batches: map[string]*batch{}, releases: map[int64]int{}, saved: map[string]int{}, refusals: map[string]int{},
		sketch: register{0}, drafted: register{0}, live: register{0},
	}
	w.agent.Must("POST", "/api/v1/data/account", `[{"name":"a"},{"name":"b"}]`)
	return w
}

// start runs the writers of a new round until stop is called.
func (w *workload) start() (stop func()) {
	w.round++
	writers := []func(){w.draft, w.publish}
	for _, account := range w.agent.Must("GET", "/api/v1/data/account", nil).Get("records.#.id").Array() {
		writers = append(writers, func() { w.writeEntries(account.Str, 1) }, func() { w.writeEntries(account.Str, 3) })
	}
	var running sync.WaitGroup
	done := make(chan struct{})
	for _, write := range writers {
		running.Go(func() {
			for {
				select {
				case <-done:
					return
				case <-time.After(2 * time.Millisecond):
					write()
				}
			}
		})
	}
	stop = sync.OnceFunc(func() { close(done); running.Wait() })
	w.t.Cleanup(stop)
	return stop
}

// write sends a request that sets r to value, and notes what its answer implies.
func (w *workload) write(kind string, r *register, value int, c *harness.Client, method, path string, body any) (gjson.Result, outcome) {
	response, err := c.Try(method, path, body)
	answer, failed := gjson.Parse(response.Body), response.Status/100 != 2
	if path == c.MCPPath {
		result := harness.ToolResult(response)
		answer, failed = result.Result, result.IsError
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	message := answer.Get("errors.0").Str
	switch {
	case err != nil:
		w.unanswered++
	case !failed:
		w.saved[kind]++
		*r = register{value}
		return answer, saved
	default:
		w.refusals[message]++
		if answer.Get("code").Str != "unavailable" || path != c.MCPPath && response.Status != http.StatusServiceUnavailable {
			w.t.Errorf("%s %s: %v", method, path, response)
		}
		if !strings.Contains(message, "may or may not") {
			return answer, refused
		}
	}
	*r = append(*r, value)
	return answer, inDoubt
}

func (w *workload) nextVersion() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.lastVersion++
	return w.lastVersion
}

func (w *workload) writeEntries(account string, size int) {
	number := w.nextVersion()
	name, b := strconv.Itoa(number), &batch{w.round, size, register{neverCreated}}
	w.mu.Lock()
	w.batches[name] = b
	w.mu.Unlock()
	var entries []string
	for i := range size {
		entries = append(entries, fmt.Sprintf(`{"code":"%s.%d","batch":%[1]q,"round":%[3]d,"amount":1,"account":%q,"memo":%q}`, name, i, b.round, account, w.memo))
	}
	answer, result := w.write("create", &b.amount, 1, w.agent, "POST", "/api/v1/data/entry", "["+strings.Join(entries, ",")+"]")
	path := "/api/v1/data/entry/" + answer.Get("records.0.id").Str
	if result == saved {
		_, result = w.write("update", &b.amount, 2, w.agent, "PATCH", path, `{"amount":2}`)
	}
	if result == saved && number%2 == 0 {
		w.write("delete", &b.amount, deleted, w.agent, "DELETE", path, nil)
	}
}

func (w *workload) draft() {
	version := w.nextVersion()
	w.write("draft", &w.sketch, version, w.agent, "POST", w.agent.MCPPath,
		harness.ToolCall("update_metadata", fmt.Sprintf(`{"type":"object","name":"sketch","patch":{"label":"%d"}}`, version)))
}

func (w *workload) publish() {
	version := w.nextVersion()
	answer, result := w.write("import", &w.drafted, version, w.agent, "POST", "/api/v1/import", map[string]any{"items": ledger(version)})
	if result != saved {
		return
	}
	answer, result = w.write("publish", &w.live, version, w.person, "POST", "/api/v1/publish",
		fmt.Sprintf(`{"note":"%d","items":%s}`, version, answer.Get("items.#.{type,name,revision}").Raw))
	if result == saved {
		w.releases[answer.Get("release").Int()] = version
	}
}

// awaitProgress returns once one more write of each kind has been acknowledged.
func (w *workload) awaitProgress() {
	w.t.Helper()
	before, _ := w.counts()
	harness.Eventually(w.t, "each kind of write succeeds", func() bool {
		now, _ := w.counts()
		return !slices.ContainsFunc([]string{"create", "update", "delete", "draft", "publish"}, func(kind string) bool { return now[kind] == before[kind] })
	})
}

// awaitRefusals returns once ten more writes have been refused for a reason.
func (w *workload) awaitRefusals(reason string) {
	w.t.Helper()
	refusedSoFar := func() (total int) {
		_, refusals := w.counts()
		for message, n := range refusals {
			if strings.Contains(message, reason) {
				total += n
			}
		}
		return total
	}
	before := refusedSoFar()
	harness.Eventually(w.t, "writes are refused with "+reason, func() bool { return refusedSoFar() >= before+10 })
}

func (w *workload) counts() (saved, refusals map[string]int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return maps.Clone(w.saved), maps.Clone(w.refusals)
}

// checkRound compares the store with the answers of the last round. Runs may still be waiting.
func (w *workload) checkRound() {
	w.t.Helper()
	w.checkMetadata()
	w.checkEntries(w.round, "at once")
}

// checkAll compares the store with every answer, once all runs have ended.
func (w *workload) checkAll() {
	w.t.Helper()
	awaitRuns(w.t, w.agent)
	w.checkMetadata()
	w.checkEntries(1, "at once", "later")

	releases := everyPage(w.agent, "/api/v1/releases?", "releases", "nextCursor", "cursor")
	slices.Reverse(releases)
	for i, release := range releases[1:] {
		if release.Get("release").Int() != int64(i+2) || release.Get("items.#.name").Raw != `["entry","receipt"]` {
			w.t.Fatalf("release %d is %s", i+2, release.Raw)
		}
	}
	for number, version := range w.releases {
		if int(number) > len(releases) || int(releases[number-1].Get("note").Int()) != version {
			w.t.Fatalf("release %d, of version %d, is lost", number, version)
		}
	}
	for _, account := range w.agent.Must("GET", "/api/v1/data/account", nil).Get("records").Array() {
		sum := w.agent.MustTool("aggregate_records", `{"objectName":"entry","where":{"account":`+account.Get("id").Raw+`},
			"aggregations":[{"function":"sum","field":"amount","alias":"sum"}]}`).Get("rows.0.sum")
		if account.Get("balance").Raw != sum.Raw {
			w.t.Fatalf("an account's summary is %s, but its entries add up to %s", account.Get("balance"), sum)
		}
	}
	w.t.Logf("acknowledged: %v; unanswered: %d; refused: %v; flow runs: %d", w.saved, w.unanswered, w.refusals, count(w.agent, "receipt", `{"stage":"later"}`))
}

func (w *workload) checkMetadata() {
	w.t.Helper()
	version := func(name, state string) int {
		return int(w.agent.MustTool("describe_metadata", `{"type":"object","name":"`+name+`"`+state+`}`).Get("definition.label").Int())
	}
	const published = `,"state":"published"`
	if got := version("sketch", ""); !slices.Contains(w.sketch, got) {
		w.t.Fatalf("the draft has version %d, want one of %v", got, w.sketch)
	}
	if entry, receipt := version("entry", ""), version("receipt", ""); entry != receipt || !slices.Contains(w.drafted, entry) {
		w.t.Fatalf("the imported objects have versions %d and %d, want both at one of %v", entry, receipt, w.drafted)
	}
	entry, receipt := version("entry", published), version("receipt", published)
	release := int(w.agent.Must("GET", "/api/v1/releases", nil).Get("releases.0.note").Int())
	if entry != receipt || entry != release || !slices.Contains(w.live, entry) {
		w.t.Fatalf("the live objects have versions %d and %d, and the last release %d; want all at one of %v", entry, receipt, release, w.live)
	}
}

// checkEntries checks the batches from a round on, and that each entry ever created has one receipt of each stage.
func (w *workload) checkEntries(fromRound int, stages ...string) {
	w.t.Helper()
	all := func(object, fields, where string) []gjson.Result {
		query := url.Values{"limit": {"1000"}, "fields": {fields}, "where": {fmt.Sprintf(`{"round":{"$gte":%d}%s}`, fromRound, where)}}
		return everyPage(w.agent, "/api/v1/data/"+object+"?"+query.Encode(), "records", "nextOffset", "offset")
	}
	amounts, receipts := map[string]int{}, map[string]int{}
	for _, entry := range all("entry", `["code","amount"]`, "") {
		code := entry.Get("code").Str
		if amounts[code] != 0 {
			w.t.Fatalf("the entry %s is stored twice", code)
		}
		amounts[code] = int(entry.Get("amount").Int())
	}
	for _, stage := range stages {
		for _, receipt := range all("receipt", `["code"]`, `,"stage":"`+stage+`"`) {
			receipts[receipt.Get("code").Str+stage]++
		}
	}
	for name, b := range w.batches {
		if b.round < fromRound {
			continue
		}
		first, created := amounts[name+".0"], min(receipts[name+".0"+stages[0]], 1)
		if first == 0 && created == 1 {
			first = deleted
		}
		if !slices.Contains(b.amount, first) || first != neverCreated && created == 0 {
			w.t.Fatalf("the entry %s.0 has the amount %d and %d receipts, want one of %v and its receipt", name, first, created, b.amount)
		}
		for i := range b.size {
			code := fmt.Sprintf("%s.%d", name, i)
			if i > 0 && amounts[code] != created {
				w.t.Fatalf("the batch %s is stored in part", name)
			}
			for _, stage := range stages {
				if receipts[code+stage] != created {
					w.t.Fatalf("the entry %s has %d receipts of the stage %q, want %d", code, receipts[code+stage], stage, created)
				}
			}
		}
	}
}
