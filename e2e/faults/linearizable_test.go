package faults

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/testing/harness"
)

// call is an operation on one subject: the object "page", or one value of a unique field.
type call struct {
	subject, action string
	// value is a label of the page, or the holder of a claim. No two writes use the same.
	value int64
}

type reply struct {
	// unknown is set if the node died before it answered.
	unknown, refused bool
	// value is what a read saw, or a release's number.
	value int64
}

// state is that of a subject: draft, live and release for the page, and holder for a claim.
type state struct{ draft, live, release, holder int64 }

// model is what a single server would do. An operation with no answer returns
// at the end of time, so the checker may place it anywhere, or after all others.
var model = porcupine.Model{
	Partition: func(history []porcupine.Operation) [][]porcupine.Operation {
		bySubject := map[string][]porcupine.Operation{}
		for _, op := range history {
			subject := op.Input.(call).subject
			bySubject[subject] = append(bySubject[subject], op)
		}
		return slices.Collect(maps.Values(bySubject))
	},
	Init: func() any { return state{release: 1} },
	Step: func(before, input, output any) (bool, any) {
		s, in, got := before.(state), input.(call), output.(reply)
		var want reply
		switch in.action {
		case "read draft":
			want.value = s.draft
		case "read live":
			want.value = s.live
		case "draft":
			s.draft = in.value
		case "publish":
			if want.refused = s.draft != in.value || s.live == in.value; !want.refused {
				s.live, s.release = in.value, s.release+1
				want.value = s.release
			}
		case "read holder":
			want.value = s.holder
		case "claim":
			if want.refused = s.holder != 0; !want.refused {
				s.holder = in.value
			}
		case "free":
			if want.refused = s.holder != in.value; !want.refused {
				s.holder = 0
			}
		}
		return got.unknown || got == want, s
	},
}

// recorder makes calls through the proxy, and keeps their history.
type recorder struct {
	t *testing.T
	*cluster
	began  time.Time
	values atomic.Int64

	mu      sync.Mutex
	history []porcupine.Operation
}

// record sends a request. Its answer must be a success, whose member at path is
// the reply's value, or else a refusal that contains the given text.
func (r *recorder) record(in call, c *harness.Client, method, route string, body any, path, refusal string) (answer gjson.Result, ok bool) {
	op := porcupine.Operation{Input: in, Call: int64(time.Since(r.began))}
	response, err := c.Try(method, route, body)
	op.Return = int64(time.Since(r.began))
	answer, ok = gjson.Parse(response.Body), response.Status/100 == 2
	if route == c.MCPPath {
		result := harness.ToolResult(response)
		answer, ok = result.Result, !result.IsError
	}
	switch {
	case response.Status == statusNodeDown:
		return answer, false
	case err != nil || response.Status == http.StatusBadGateway:
		if strings.HasPrefix(in.action, "read") {
			return answer, false
		}
		op.Output, op.Return, ok = reply{unknown: true}, math.MaxInt64, false
	case ok:
		op.Output = reply{value: answer.Get(path).Int()}
	case refusal != "" && strings.Contains(answer.Raw, refusal):
		op.Output = reply{refused: true}
	default:
		r.t.Errorf("%v: %v", in, response)
		return answer, false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.history = append(r.history, op)
	return answer, ok
}

func (r *recorder) usePage(random *rand.Rand) {
	tool := func(in call, name, arguments, path string) (gjson.Result, bool) {
		return r.record(in, r.agent, "POST", r.agent.MCPPath, harness.ToolCall(name, `{"type":"object","name":"page"`+arguments+`}`), path, "")
	}
	switch label := r.values.Add(1); random.IntN(3) {
	case 0:
		tool(call{"page", "draft", label}, "update_metadata", fmt.Sprintf(`,"patch":{"label":"%d"}`, label), "")
	case 1:
		tool(call{"page", "read live", 0}, "describe_metadata", `,"state":"published"`, "definition.label")
	default:
		if seen, ok := tool(call{"page", "read draft", 0}, "describe_metadata", "", "definition.label"); ok && seen.Get("state").Str == "draft" {
			r.record(call{"page", "publish", seen.Get("definition.label").Int()}, r.person, "POST", "/api/v1/publish",
				`{"items":[`+seen.Get("{type,name,revision}").Raw+`]}`, "release", `"conflict"`)
		}
	}
}

func (r *recorder) useClaim(random *rand.Rand) {
	code := fmt.Sprint("code", random.IntN(2))
	if holder := r.values.Add(1); random.IntN(2) == 0 {
		r.record(call{code, "claim", holder}, r.agent, "POST", "/api/v1/data/claim", fmt.Sprintf(`{"code":%q,"holder":%d}`, code, holder), "", `"exists"`)
		return
	}
	seen, ok := r.record(call{code, "read holder", 0}, r.agent, "POST", r.agent.MCPPath,
		harness.ToolCall("query_records", `{"objectName":"claim","where":{"code":"`+code+`"}}`), "records.0.holder", "")
	if claim := seen.Get("records.0"); ok && claim.Exists() {
		r.record(call{code, "free", claim.Get("holder").Int()}, r.agent, "DELETE", "/api/v1/data/claim/"+claim.Get("id").Str, nil, "", `"not_found"`)
	}
}

// awaitProgress returns once each kind of write has succeeded a few more times.
func (r *recorder) awaitProgress() {
	r.mu.Lock()
	from := len(r.history)
	r.mu.Unlock()
	harness.Eventually(r.t, "each kind of write succeeds", func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		done := tally(r.history[from:])
		return min(done["draft"], done["publish"], done["claim"], done["free"]) >= 3
	})
}

func tally(history []porcupine.Operation) map[string]int {
	counts := map[string]int{}
	for _, op := range history {
		switch action, got := op.Input.(call).action, op.Output.(reply); {
		case got.unknown:
			counts["unanswered"]++
		case got.refused:
			counts[action+" refused"]++
		default:
			counts[action]++
		}
	}
	return counts
}

func TestThreeNodesAreLinearizableWhileOneIsKilled(t *testing.T) {
	t.Parallel()
	r := &recorder{t: t, cluster: startCluster(t), began: time.Now()}
	r.person.Publish(harness.NewItem("object", "page", `{"label":"0","fields":{"text":{"type":"text"}}}`),
		harness.NewItem("object", "claim", `{"label":"Claim","fields":{"code":{"type":"text","unique":true},"holder":{"type":"number"}}}`))

	var clients sync.WaitGroup
	var stopped atomic.Bool
	stop := func() { stopped.Store(true); clients.Wait() }
	defer stop()
	for i := range 8 {
		clients.Go(func() {
			use, random := []func(*rand.Rand){r.usePage, r.useClaim}[i%2], rand.New(rand.NewPCG(1, uint64(i)))
			for !stopped.Load() {
				use(random)
			}
		})
	}
	kills := max(3, *rounds/20)
	for kill := range kills {
		r.awaitProgress()
		victim := r.nodes[kill%len(r.nodes)]
		victim.Kill()
		r.awaitProgress()
		victim.Restart()
	}
	r.awaitProgress()
	stop()

	t.Logf("%d kills, %d operations: %v", kills, len(r.history), tally(r.history))
	if verdict := porcupine.CheckOperationsTimeout(model, r.history, time.Minute); verdict != porcupine.Ok {
		t.Fatalf("the history is %s: %v", verdict, r.history)
	}
	verifyIndexes(t, r.nodes[0])

	// The same history with one answer changed must not pass.
	first := func(fits func(porcupine.Operation, call, reply) bool) int {
		at := slices.IndexFunc(r.history, func(op porcupine.Operation) bool { return fits(op, op.Input.(call), op.Output.(reply)) })
		if at < 0 {
			t.Fatal("the history lacks an operation to change")
		}
		return at
	}
	published := first(func(_ porcupine.Operation, in call, got reply) bool { return in.action == "publish" && got.value > 0 })
	for name, at := range map[string]int{
		"a node serves the old version after a publish": first(func(op porcupine.Operation, in call, _ reply) bool {
			return in.action == "read live" && op.Call > r.history[published].Return
		}),
		"a unique value is given out twice": first(func(_ porcupine.Operation, in call, got reply) bool { return in.action == "claim" && got.refused }),
	} {
		doctored := slices.Clone(r.history)
		doctored[at].Output = reply{}
		if verdict := porcupine.CheckOperationsTimeout(model, doctored, time.Minute); verdict != porcupine.Illegal {
			t.Errorf("a history in which %s is %s", name, verdict)
		}
	}
}
