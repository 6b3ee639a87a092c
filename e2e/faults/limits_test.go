//go:build linux && !race

package faults

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/draftgate/draftgate/internal/testing/harness"
)

// list joins n copies of format with commas, each with its number in place of #.
func list(n int, format string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = strings.ReplaceAll(format, "#", strconv.Itoa(i))
	}
	return strings.Join(items, ",")
}

// padded fills the place of ~ so that text has the given size.
func padded(text, filler string, size int) string {
	return strings.Replace(text, "~", strings.Repeat(filler, size-len(text)+1), 1)
}

// numbers is an array of just under size bytes.
func numbers(size int) string { return "[" + strings.Repeat("12345,", size/6-10) + "1]" }

// attempt sends one input of some size, and returns the text of its refusal, or "".
type attempt func(agent *harness.Client, size int) string

func post(path string, body func(size int) string) attempt {
	return func(agent *harness.Client, size int) string {
		if answer := agent.Do("POST", "/api/v1"+path, body(size)); answer.Status/100 != 2 {
			return answer.String()
		}
		return ""
	}
}

// stream sends a body of unannounced length, which is white space between head and tail.
func stream(path, head, tail string) attempt {
	return func(agent *harness.Client, size int) string {
		filler := io.LimitReader(spaces{}, int64(size-len(head)-len(tail)))
		request, _ := http.NewRequest("POST", agent.URL+"/api/v1"+path, io.MultiReader(strings.NewReader(head), filler, strings.NewReader(tail)))
		request.Header = agent.Header
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err.Error()
		}
		defer func() { _ = response.Body.Close() }()
		if text, _ := io.ReadAll(response.Body); response.StatusCode/100 != 2 {
			return response.Status + " " + string(text)
		}
		return ""
	}
}

type spaces struct{}

func (spaces) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = ' '
	}
	return len(p), nil
}

func storeJSON(value func(size int) string) attempt {
	return post("/data/note", func(size int) string { return `{"data":` + value(size) + `}` })
}

func create(itemType string, definition func(size int) string) attempt {
	return func(agent *harness.Client, size int) string {
		if result := agent.Tool("create_metadata", fmt.Sprintf(`{"type":%q,"name":"large","definition":%s}`, itemType, definition(size))); result.IsError {
			return result.Raw
		}
		return ""
	}
}

// run publishes flows, starts the first with a new note, and waits for its end.
func run(flows func(size int) []harness.Item) attempt {
	return func(person *harness.Client, size int) string {
		if answer := person.Do("POST", "/api/v1/import", map[string]any{"items": flows(size)}); answer.Status != http.StatusOK {
			return answer.String()
		}
		person.Publish()
		if answer := person.Do("POST", "/api/v1/data/note", `{}`); answer.Status/100 != 2 {
			return answer.String()
		}
		for ; ; time.Sleep(50 * time.Millisecond) { // the cap on processor time ends a run that nothing else does
			if last := person.Must("GET", "/api/v1/runs?flow=large", nil).Get("runs.0"); last.Get("status").Str == "completed" {
				return ""
			} else if last.Get("status").Str != "waiting" {
				return last.Raw
			}
		}
	}
}

func loopNode(times int, id, body string) string {
	return fmt.Sprintf(`"type":"loop","config":{"collection":[%s],"iteratorVariable":"%s_item","body":{"nodes":[{"id":%[2]q,"label":"Step",%s}],"edges":[]}}`, list(times, "#"), id, body)
}

const assignNode = `"type":"assignment","config":{"assignments":{"x":1}}`

func TestEachLimitJustBelowAndFarAbove(t *testing.T) {
	t.Parallel()
	small, medium, bulk := usage{150, 3 * time.Second}, usage{350, 15 * time.Second}, usage{1000, 30 * time.Second}
	for name, limit := range map[string]struct {
		try          attempt
		below, above int
		refusal      string
		most         usage
		asPerson     bool
	}{
		"an MCP body":              {try: stream("/mcp", `{"jsonrpc":"2.0","id":1,`, `"method":"ping"}`), below: 4 * mib, above: 1000 * mib, refusal: "4 MiB", most: small},
		"a bulk insert's body":     {try: stream("/data/note", `[{}`, `]`), below: 64 * mib, above: 1000 * mib, refusal: "64 MiB", most: bulk},
		"a record of small values": {below: 4 * mib, above: 60 * mib, refusal: "4 MiB", most: medium, try: storeJSON(numbers)},
		"one record of a bulk insert": {below: 4 * mib, above: 60 * mib, refusal: "8 MiB", most: medium,
			try: post("/data/note", func(size int) string { return `[{"data":` + numbers(size) + `}]` })},
		"a bulk insert": {below: 64 * mib, above: 100 * mib, refusal: "64 MiB", most: bulk,
			try: post("/data/note", func(size int) string { return "[" + list(size/kib-1, padded(`{"text":"~"}`, "x", kib-1)) + "]" })},
		"an import": {below: 64 * mib, above: 100 * mib, refusal: "64 MiB", most: bulk,
			try: post("/import", func(size int) string {
				fields := list(100, padded(`"f#":{"type":"text","description":"~"}`, "x", 645))
				return `{"items":[` + list(size/(64*kib), `{"type":"object","name":"o#","definition":{"label":"Object","fields":{`+fields+`}}}`) + `]}`
			})},
		"an import of short fields": {below: 499, above: 2900, refusal: "4,000,000", most: usage{1500, bulk.cpu},
			try: post("/import", func(size int) string {
				return `{"items":[` + list(size, `{"type":"object","name":"o#","definition":{"fields":{`+list(1000, `"f#":{"type":"text"}`)+`}}}`) + `]}`
			})},
		"JSON's levels": {below: 64, above: 1_000_000, refusal: "64 levels", most: small,
			try: storeJSON(func(size int) string { return strings.Repeat("[", size-1) + strings.Repeat("]", size-1) })},
		"a number's length": {below: 100, above: 3_000_000, refusal: "100 characters", most: small,
			try: storeJSON(func(size int) string { return strings.Repeat("7", size) })},
		"a large exponent": {below: 308, above: 999_999_999, refusal: "64-bit float", most: small,
			try: storeJSON(func(size int) string { return fmt.Sprint("1e", size) })},
		"a small exponent": {below: 307, above: 999_999_999, refusal: "64-bit float", most: small,
			try: storeJSON(func(size int) string { return fmt.Sprint("1e-", size) })},
		"a repeated key among many": {below: 0, above: 1, refusal: "appears twice", most: medium,
			try: storeJSON(func(size int) string { return "{" + list(200_000, `"k#":1`) + strings.Repeat(`,"k0":1`, size) + "}" })},
		"an item's size": {below: mib, above: 4*mib - kib, refusal: "1 MiB", most: small,
			try: create("object", func(size int) string {
				return padded(`{"name":"large","label":"Object","description":"~","fields":{"text":{"type":"text"}}}`, "x", size)
			})},
		"an object's fields": {below: 1000, above: 40_000, refusal: "1,000", most: small,
			try: create("object", func(size int) string {
				return `{"label":"Object","fields":{` + list(size, `"f#":{"type":"text"}`) + `}}`
			})},
		"a flow's nodes": {below: 2000, above: 7000, refusal: "2000 nodes", most: small,
			try: create("flow", func(size int) string {
				return string(onCreate("large", "note", slices.Repeat([]string{assignNode}, size-1)...).Definition)
			})},
		"an expression": {below: 16 * kib, above: 900 * kib, refusal: "16 KiB", most: small,
			try: create("object", func(size int) string {
				source := padded("record.n in ["+strings.Repeat("1,", size/2-10)+"1~]", " ", size)
				return `{"label":"Object","fields":{"n":{"type":"number"},"f":{"type":"formula","expression":"` + source + `"}}}`
			})},
		"a run's node executions": {below: 995, above: 30_000, refusal: "1,000,000 node executions", most: medium, asPerson: true,
			try: run(func(size int) []harness.Item {
				return []harness.Item{onCreate("large", "note", loopNode(size, "inner", loopNode(1000, "set", assignNode)))}
			})},
		// A before-trigger cannot go on in another segment.
		"a segment's work": {below: 2, above: 30_000, refusal: "limit of work", most: medium, asPerson: true,
			try: run(func(size int) []harness.Item {
				slow := `"type":"assignment","config":{"assignments":{"x":{"dialect":"cel","source":"xs.all(a, xs.all(b, a + b >= 0))"}}}`
				return []harness.Item{harness.LineFlow("large", `"type":"record_change"`, `{"objectName":"note","triggerType":"record-before-create"}`,
					`"type":"assignment","config":{"assignments":{"xs":[`+list(100, "#")+`]}}`, loopNode(size, "set", slow))}
			})},
		"subflows": {below: 16, above: 300, refusal: "limit of 16", most: small, asPerson: true,
			try: run(func(size int) []harness.Item {
				call := func(depth int) string { return fmt.Sprintf(`"type":"subflow","config":{"flowName":"sub%d"}`, depth) }
				flows := []harness.Item{onCreate("large", "note", call(1)), harness.LineFlow(fmt.Sprint("sub", size), `"type":"autolaunched"`, `{}`, assignNode)}
				for depth := 1; depth < size; depth++ {
					flows = append(flows, harness.LineFlow(fmt.Sprint("sub", depth), `"type":"autolaunched"`, `{}`, call(depth+1)))
				}
				return flows
			})},
		"triggers": {below: 16, above: 300, refusal: "16 deep", most: small, asPerson: true,
			try: run(func(size int) []harness.Item {
				items := []harness.Item{onCreate("large", "note", createNode("o0", `{"text":"x"}`)), textObject("o0")}
				for depth := range size {
					from, to := fmt.Sprint("o", depth), fmt.Sprint("o", depth+1)
					items = append(items, textObject(to), onCreate("on_"+from, from, createNode(to, `{"text":"x"}`)))
				}
				return items
			})},
	} {
		t.Run(name, func(t *testing.T) {
			for _, size := range []int{limit.below, limit.above} {
				s := startCapped(t)
				s.Admin.Publish(harness.NewItem("object", "note", `{"label":"Note","fields":{"text":{"type":"textarea"},"data":{"type":"json"}}}`))
				caller := s.Admin
				if !limit.asPerson {
					caller = caller.NewKey(harness.AllScopes...)
				}
				within(t, s, fmt.Sprint("size ", size), limit.most, func() {
					switch refusal := limit.try(caller, size); {
					case size == limit.below && refusal != "":
						t.Errorf("size %d is refused: %.1000s", size, refusal)
					case size == limit.above && !strings.Contains(refusal, limit.refusal):
						t.Errorf("size %d gets %.1000q, want a refusal that names %q", size, refusal, limit.refusal)
					}
				})
				s.Kill()
			}
		})
	}
}

func TestToolsAnswerInUnder45KB(t *testing.T) {
	t.Parallel()
	s := startCapped(t)
	field := padded(`"f#":{"type":"textarea","label":"~"}`, "x", 900)
	s.Admin.Publish(harness.NewItem("object", "wide", `{"label":"Wide","fields":{`+list(1000, field)+`}}`))
	agent := s.Admin.NewKey(harness.AllScopes...)
	agent.Must("POST", "/api/v1/data/wide", "["+list(1000, padded(`{"f0":"#~"}`, "x", kib))+"]")
	id := agent.Must("POST", "/api/v1/data/wide", padded(`{"f0":"~"}`, "x", 3*mib)).Get("id").Str
	for tool, c := range map[string]struct{ arguments, howToGoOn string }{
		"describe_metadata": {`{"type":"object","name":"wide"}`, "outline"},
		"describe_object":   {`{"objectName":"wide"}`, "nextCursor"},
		"query_records":     {`{"objectName":"wide","limit":1000}`, "nextOffset"},
		"get_record":        {`{"objectName":"wide","recordId":"` + id + `"}`, "warnings"},
		"aggregate_records": {`{"objectName":"wide","groupBy":["f0"],"aggregations":[{"function":"count","alias":"n"}],"limit":1000}`, "nextOffset"},
		"create_record":     {`{"objectName":"wide","data":{` + list(300_000, `"no#":1`) + `}}`, "errors"},
		"create_metadata":   {`{"type":"object","name":"wrong","definition":{"label":"Wrong","fields":{` + list(1000, `"F#":{"type":"txt","x":1}`) + `}}}`, "errors"},
	} {
		within(t, s, tool, usage{200, 3 * time.Second}, func() {
			if answer := agent.Tool(tool, c.arguments); len(answer.Raw) >= 45_000 || !answer.Get(c.howToGoOn).Exists() {
				t.Errorf("%s answers with %d bytes, want fewer than 45,000 and %s: %.300s … %s", tool, len(answer.Raw), c.howToGoOn, answer.Raw, answer.Get("@keys"))
			}
		})
	}
}
