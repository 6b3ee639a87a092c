package diff

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/base/jsondoc"
	"github.com/draftgate/draftgate/internal/base/problem"
)

func TestChanges(t *testing.T) {
	for _, c := range []struct{ name, before, after, want string }{
		{"layout means nothing", `{"a":1,"b":"é"}`, `{ "b": "\u00e9", "a": 1 }`, ``},
		{"big numbers", `{"a":9007199254740993}`, `{"a":9007199254740992}`, `replace a 9007199254740993>9007199254740992`},
		{"kinds", `{"a":"1"}`, `{"a":1}`, `replace a "1">1`},
		{"fields", `{"fields":{"a":{},"b":{"label":"B"}}}`, `{"fields":{"b":{"label":"C"},"c":{}}}`,
			`remove fields.a {}>; replace fields.b.label "B">"C"; add fields.c >{}`},
		{"field order", `{"fields":{"a":{},"b":{}}}`, `{"fields":{"b":{},"a":{}}}`, `reorder fields ["a","b"]>["b","a"]`},
		{"elements by id", `{"n":[{"id":"a"},{"id":"b","x":1}]}`, `{"n":[{"id":"c"},{"id":"a"},{"id":"b","x":2}]}`,
			`add n.c >{"id":"c"}; replace n.b.x 1>2`},
		{"element order", `{"n":[{"name":"a"},{"name":"b"}]}`, `{"n":[{"name":"b"},{"name":"a"}]}`, `reorder n ["a","b"]>["b","a"]`},
		{"strings", `{"c":["a","b"]}`, `{"c":["b"]}`, `remove c.a "a">`},
		{"filter rules", `{"f":[{"field":"a","operator":"eq","value":"x"}]}`, `{"f":[{"field":"a","operator":"eq","value":"y"}]}`, `replace f.a.value "x">"y"`},
		{"repeated names", `{"n":[{"id":"a"},{"id":"a"}]}`, `{"n":[{"id":"a"},{"id":"a","x":1}]}`, `add n.1.x >1`},
		{"one insertion", `{"n":[1,2,3]}`, `{"n":[1,9,2,3]}`, `add n.1 >9`},
		{"created", ``, `{"label":"T","fields":{"a":{}},"n":[{"id":"x"}]}`, `add label >"T"; add fields.a >{}; add n.x >{"id":"x"}`},
		{"deleted", `{"label":"T","fields":{}}`, ``, `remove label "T">; remove fields {}>`},
	} {
		var lines []string
		for _, change := range Changes([]byte(c.before), []byte(c.after)) {
			lines = append(lines, fmt.Sprintf("%s %s %s>%s", change.Op, change.Path, []byte(change.Before), []byte(change.After)))
		}
		if got := strings.Join(lines, "; "); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestChangesStaySmallAndWhole(t *testing.T) {
	document := func(value string, n int) []byte {
		return []byte(`{"same":1,"bag":{"` + strings.Repeat("k", 100_000) + `":[` + strings.Repeat(value+",", n) + `0]}}`)
	}
	if few := Changes(document("1", 50), document("2", 50)); len(few) != 50 || len(few[0].Path) > 2<<10 {
		t.Errorf("%d changes, the first with a path of %d bytes", len(few), len(few[0].Path))
	}
	after := document("2", 2*maxChanges)
	if many := Changes(document("1", 2*maxChanges), after); len(many) != 1 || many[0].Path != "bag" || !strings.HasSuffix(string(after), string(many[0].After)+"}") {
		t.Errorf("%d changes, the first at %.20s", len(many), many[0].Path)
	}
}

// FuzzAddressing checks that a step is either refused or changes one place, and
// that no step but a whole replacement turns the array into something else.
func FuzzAddressing(f *testing.F) {
	const doc = `{"nodes":[{"id":"a","c":{"x":[1,2]}},{"id":"0","name":"b"},{"value":"-"},"s",[{"field":"f"}]],"":{"~":1}}`
	for _, path := range []string{"", "/", "//~0", "/nodes/0", "/nodes/b/name", "/nodes/-", "/nodes/id=0", "/nodes/index=4/f", "/nodes/a/c/x/01", "/nodes/+1"} {
		for op := range byte(6) {
			f.Add(op, path, "/nodes/a")
		}
	}
	f.Fuzz(func(t *testing.T, kind byte, path, from string) {
		op := []string{"add", "remove", "replace", "test", "move", "copy"}[kind%6]
		got, err := jsondoc.Apply([]byte(doc), []jsondoc.Operation{{Op: op, Path: path, From: from, Value: []byte(`"new"`)}})
		if err != nil {
			if problem.CodeOf(err) == problem.Internal {
				t.Fatal(err)
			}
			return
		}
		if !got.IsValid() {
			t.Fatalf("invalid result %s", got)
		}
		changes := Changes([]byte(doc), got) // a renamed element counts as removed and added
		if slices.Contains([]string{"add", "remove", "replace"}, op) && (len(changes) < 1 || len(changes) > 2) {
			t.Fatalf("%s %q made the changes %v", op, path, changes)
		}
		if op != "move" && op != "copy" && path != "/nodes" && !strings.HasPrefix(string(got), `{"nodes":[`) {
			t.Fatalf("%s %q gave %s", op, path, got)
		}
	})
}
