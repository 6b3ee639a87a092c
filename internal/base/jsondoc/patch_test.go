package jsondoc

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/draftgate/draftgate/internal/base/problem"
)

const (
	ticket = `{"name":"ticket","fields":{"subject":{"type":"text","required":true},` +
		`"status":{"type":"select","label":"Status","required":true,"options":[{"label":"Open","value":"open"},{"label":"Closed","value":"closed"}]},` +
		`"amount":{"type":"number","defaultValue":9007199254740993,"min":1.50}}}`
	threeNodes = `{"nodes":[{"id":"start","label":"A"},{"id":"notify","label":"B"},{"id":"end","label":"C"}]}`
)

func operations(t testing.TB, text string) []Operation {
	t.Helper()
	var list []Operation
	if err := json.Unmarshal([]byte(text), &list); err != nil {
		t.Fatal(err)
	}
	return list
}

func wantRefusal(t *testing.T, err error, code problem.Code, parts ...string) {
	t.Helper()
	if problem.CodeOf(err) != code {
		t.Fatalf("got %v, want a refusal with code %s", err, code)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("%q does not say %q", err, part)
		}
	}
}

func TestMergeChangesOnlyWhatItNames(t *testing.T) {
	for _, c := range []struct{ patch, old, new string }{
		{`{"fields":{"status":{"label":"State"}}}`, `"Status"`, `"State"`},
		{`{"fields":{"subject":null}}`, `"subject":{"type":"text","required":true},`, ``},
		{`{"fields":{"due":{"type":"date"}}}`, `1.50}`, `1.50},"due":{"type":"date"}`},
		{`{"fields":{"status":{"options":[]}}}`, `{"label":"Open","value":"open"},{"label":"Closed","value":"closed"}`, ``},
		{`{}`, ``, ``},
	} {
		got, warnings, err := Merge([]byte(ticket), []byte(c.patch))
		if want := strings.Replace(ticket, c.old, c.new, 1); err != nil || len(warnings) > 0 || string(got) != want {
			t.Errorf("%s gave %s, %v, %v; want %s", c.patch, got, warnings, err, want)
		}
	}
}

func TestMergeRefusesPathsAsKeys(t *testing.T) {
	for patch, at := range map[string]string{
		`{"nodes[1]":{"label":"X"}}`:    "patch.nodes[1]:",
		`{"nodes":{"1":{"label":"X"}}}`: "patch.nodes:",
		`{"nodes":{"9":{"label":"X"}}}`: "patch.nodes:",
		`{"nodes.notify.label":"X"}`:    "patch.nodes.notify.label:",
		`{"/nodes/1/label":"X"}`:        "patch./nodes/1/label:",
	} {
		_, _, err := Merge([]byte(threeNodes), []byte(patch))
		wantRefusal(t, err, problem.Invalid, at, "use operations", `"/nodes/start"`)
	}
	_, _, err := Merge([]byte(ticket), []byte(`{"fields.status.label":"X"}`))
	wantRefusal(t, err, problem.Invalid, "nest the keys")
	_, _, err = Merge([]byte(ticket), []byte(`[{"op":"add"}]`))
	wantRefusal(t, err, problem.Invalid, "goes in operations")

	const rule = `{"fields":{"ticket.amount":{"readable":false}}}`
	if got, _, err := Merge([]byte(`{"fields":{}}`), []byte(rule)); err != nil || string(got) != rule {
		t.Errorf("a key with a dot of its own gave %s, %v", got, err)
	}
}

func TestMergeWarnsOfANullThatRemovesNothing(t *testing.T) {
	_, warnings, err := Merge([]byte(ticket), []byte(`{"fields":{"subjct":null}}`))
	if err != nil || len(warnings) != 1 || warnings[0].Path != "patch.fields.subjct" {
		t.Errorf("got %v, %v", warnings, err)
	}
}

func TestApply(t *testing.T) {
	const numbered = `{"n":[{"id":"1"},{"id":"2"},{"id":"3"}]}`
	for _, c := range []struct{ name, doc, ops, old, new string }{
		{"by id", threeNodes, `{"op":"replace","path":"/nodes/notify/label","value":"X"}`, `"B"`, `"X"`},
		{"by index", threeNodes, `{"op":"replace","path":"/nodes/1/label","value":"X"}`, `"B"`, `"X"`},
		{"by value", ticket, `{"op":"remove","path":"/fields/status/options/open"}`, `{"label":"Open","value":"open"},`, ``},
		{"a string by itself", `{"c":["a","b"]}`, `{"op":"remove","path":"/c/a"}`, `"a",`, ``},
		{"append", threeNodes, `{"op":"add","path":"/nodes/-","value":{"id":"z"}}`, `]`, `,{"id":"z"}]`},
		{"add under a new name", threeNodes, `{"op":"add","path":"/nodes/z","value":{"id":"z"}}`, `]`, `,{"id":"z"}]`},
		{"add under its own name", threeNodes, `{"op":"add","path":"/nodes/end","value":{"id":"end"}}`, `,"label":"C"`, ``},
		{"insert before", threeNodes, `{"op":"add","path":"/nodes/start","value":{"id":"z"}}`, `[`, `[{"id":"z"},`},
		{"rename in place", ticket, `{"op":"move","from":"/fields/subject","path":"/fields/title"}`, `"subject"`, `"title"`},
		{"move to the end", `{"c":[1,2,3]}`, `{"op":"move","from":"/c/0","path":"/c/2"}`, `1,2,3`, `2,3,1`},
		{"move onto itself", threeNodes, `{"op":"move","from":"/nodes/end","path":"/nodes/2"}`, ``, ``},
		{"copies are separate", `{"a":{"x":1}}`, `{"op":"copy","from":"/a","path":"/b"},{"op":"replace","path":"/b/x","value":2}`, `}}`, `},"b":{"x":2}}`},
		{"null is a value", `{"a":1}`, `{"op":"replace","path":"/a","value":null}`, `1`, `null`},
		{"escapes", `{"a/b~":1}`, `{"op":"replace","path":"/a~1b~0","value":2}`, `1`, `2`},
		{"spellings stay", `{"a":["\u00e9\\","]\"}",-1E+2,{},[],false],"b":1}`, `{"op":"remove","path":"/b"}`, `,"b":1`, ``},
		{"test by value", ticket, `{"op":"test","path":"/fields/amount/min","value":1.5}`, ``, ``},
		{"id past the last index", numbered, `{"op":"remove","path":"/n/3"}`, `,{"id":"3"}`, ``},
		{"explicit id", numbered, `{"op":"remove","path":"/n/id=1"}`, `{"id":"1"},`, ``},
		{"explicit index", numbered, `{"op":"remove","path":"/n/index=1"}`, `{"id":"2"},`, ``},
		{"an operand is no name", `{"f":[{"value":1},{"value":7}]}`, `{"op":"remove","path":"/f/1"}`, `,{"value":7}`, ``},
	} {
		got, err := Apply([]byte(c.doc), operations(t, "["+c.ops+"]"))
		if want := strings.Replace(c.doc, c.old, c.new, 1); err != nil || string(got) != want {
			t.Errorf("%s: got %s, %v; want %s", c.name, got, err, want)
		}
	}
}

func TestApplyRefusals(t *testing.T) {
	for _, c := range []struct{ doc, op, says string }{
		{threeNodes, `{"op":"replace","path":"/nodes/9/label","value":"X"}`, "has 3 elements, so there is no index 9"},
		{threeNodes, `{"op":"add","path":"/nodes/9","value":{}}`, "no index 9"},
		{threeNodes, `{"op":"remove","path":"/nodes/-1"}`, "has no element"},
		{threeNodes, `{"op":"remove","path":"/nodes/-"}`, "has no element"},
		{threeNodes, `{"op":"remove","path":"/nodes/notfy"}`, `did you mean "notify"?`},
		{threeNodes, `{"op":"add","path":"/nodes[1]","value":{}}`, `"/nodes/start"`},
		{threeNodes, `{"op":"remove","path":"nodes[1].label"}`, `as in "/nodes/1/label"`},
		{threeNodes, `{"op":"add","path":"/nodes/0/label/x","value":1}`, "not an object or an array"},
		{threeNodes, `{"op":"move","from":"/nodes/0","path":"/nodes/start/inner"}`, "inside the value to move"},
		{threeNodes, `{"op":"copy","path":"/x"}`, "from: is required"},
		{threeNodes, `{"op":"add","path":"/x"}`, "value: is required"},
		{threeNodes, `{"op":"delete","path":"/x"}`, "not an operation"},
		{ticket, `{"op":"test","path":"/fields/amount/defaultValue","value":9007199254740992}`, "the test failed"},
		{`{"n":[{"id":"1"},{"id":"2"}]}`, `{"op":"remove","path":"/n/1"}`, `"id=1"`},
		{`{"n":[{"id":"a"},{"id":"a"}]}`, `{"op":"remove","path":"/n/a"}`, "2 elements named"},
	} {
		got, err := Apply([]byte(c.doc), operations(t, `[{"op":"add","path":"/label","value":"first"},`+c.op+`]`))
		wantRefusal(t, err, problem.Invalid, "operations.1.", c.says)
		if got != nil {
			t.Errorf("%s was half applied: %s", c.op, got)
		}
	}
	_, err := Apply([]byte(ticket), []Operation{{Op: "remove"}})
	wantRefusal(t, err, problem.Invalid, "must be a JSON object")
}

func TestApplyBoundsGrowth(t *testing.T) {
	var doubling, nesting []Operation
	for i := range 100 {
		doubling = append(doubling, Operation{Op: "copy", From: "/fields", Path: fmt.Sprint("/fields/c", i)})
		nesting = append(nesting, operations(t, `[{"op":"add","path":"/t","value":{}},{"op":"move","from":"/name","path":"/t/x"},{"op":"move","from":"/t","path":"/name"}]`)...)
	}
	for _, patch := range [][]Operation{doubling, nesting, make([]Operation, maxOperations+1)} {
		_, err := Apply([]byte(ticket), patch)
		wantRefusal(t, err, problem.TooLarge)
	}
}
