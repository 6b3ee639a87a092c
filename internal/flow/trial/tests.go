package trial

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

// TestResult is the outcome of one stored flow test.
type TestResult struct {
	Name   string `json:"name"`
	Flow   string `json:"flow"`
	Passed bool   `json:"passed"`
	// Errors say how the run differs from what the test expects, each as "path: message".
	Errors []string `json:"errors,omitzero"`
}

// A stored test runs at this time, a Monday, for this admin.
var (
	testTime = time.Date(2030, time.January, 7, 12, 0, 0, 0, time.UTC)
	tester   = &auth.Principal{
		User: &auth.User{ID: "flow_test_user00", Email: "test@example.com", Name: "Test user", Role: auth.Admin},
		Kind: auth.KindSystem, Scopes: auth.AllScopes,
	}
)

// TestsTouching names the stored tests of cat whose outcome a change to these items can alter.
func TestsTouching(cat *catalog.Catalog, changed []metadata.Key) (names []string) {
	if !hasTests(cat) {
		return nil
	}
	seen := map[metadata.Key]bool{}
	for queue := slices.Clone(changed); len(queue) > 0; queue = queue[1:] {
		key := queue[0]
		if seen[key] {
			continue
		}
		seen[key] = true
		switch item, exists := cat.Item(key); {
		case key.Type == metadata.TypeFlowTest && exists:
			names = append(names, key.Name)
		case key.Type == metadata.TypeFlow && !exists:
			return slices.Collect(cat.Names(metadata.TypeFlowTest)) // the flow is gone, so any test may have triggered it
		case key.Type == metadata.TypeObject || key.Type == metadata.TypeEmailTemplate:
			queue = slices.AppendSeq(queue, cat.Dependents(key))
		case key.Type == metadata.TypeFlow:
			queue = slices.AppendSeq(queue, cat.Dependents(key))
			// A triggered flow also runs in the tests of flows that write to its object.
			if flow, ok := item.Definition().(*metadata.Flow); ok && flow.TriggerObject() != "" {
				queue = append(queue, metadata.Key{Type: metadata.TypeObject, Name: flow.TriggerObject()})
			}
		}
	}
	slices.Sort(names)
	return names
}

func hasTests(cat *catalog.Catalog) bool {
	for range cat.Names(metadata.TypeFlowTest) {
		return true
	}
	return false
}

// RunTests runs the named stored tests, each on an empty store with a fixed clock.
func RunTests(ctx context.Context, cat *catalog.Catalog, names []string) []TestResult {
	results := make([]TestResult, len(names))
	for i, name := range names {
		result := &results[i]
		result.Name = name
		var problems problem.List
		item := cat.Get(metadata.Key{Type: metadata.TypeFlowTest, Name: name})
		test, _ := catalog.Lookup[metadata.FlowTest, struct{}](cat, metadata.TypeFlowTest, name)
		switch {
		case ctx.Err() != nil:
			problems.Add(problem.Unavailable, "", "the test did not run, since the request ended")
		case test == nil || len(item.Errors) > 0 || cat.Flow(test.Flow) == nil:
			problems.Add(problem.Invalid, "", "the test cannot run while it or its flow has errors; fix those first")
		default:
			if result, err := tryTest(cat, test); err != nil {
				problems = problem.Public(ctx, err).Problems
			} else {
				problems = compare(cat, test.Expect, result)
			}
		}
		if test != nil {
			result.Flow = test.Flow
		}
		if result.Passed = len(problems) == 0; !result.Passed {
			result.Errors = problems.Strings()
		}
	}
	return results
}

func tryTest(cat *catalog.Catalog, test *metadata.FlowTest) (*flow.DryRun, error) {
	data, err := emptySession(cat, cat, tester, testTime)
	if err != nil {
		return nil, err
	}
	if err := placeGiven(data, test); err != nil {
		return nil, err
	}
	given, err := newScenario(test.Record, test.Previous, test.Inputs)
	if err != nil {
		return nil, err
	}
	return newTrial(data, cat.Flow(test.Flow)).run(given)
}

func placeGiven(data *records.Session, test *metadata.FlowTest) error {
	for object, given := range test.Given.All() {
		for i, raw := range given {
			values, err := value.DecodeObject(raw)
			if err == nil {
				_, err = data.Place(object, values)
			}
			if err != nil {
				return under(problem.Path("given").Key(object).Index(i), err)
			}
		}
	}
	return nil
}

// compare lists what a test expects and the dry run does not contain.
func compare(cat *catalog.Catalog, expect *metadata.FlowExpectation, result *flow.DryRun) (problems problem.List) {
	differs := func(at problem.Path, format string, args ...any) {
		problems.Add(problem.Invalid, at, "%s; fix the flow, or the test if the change is meant", problem.Shorten(fmt.Sprintf(format, args...), 1500))
	}
	if expect.Triggered != nil && *expect.Triggered != result.Triggered {
		differs("expect.triggered", "expected %t, but it is %t", *expect.Triggered, result.Triggered)
	}
	rest := result.Path
	for i, id := range expect.Path {
		at := slices.Index(rest, id)
		if at < 0 {
			differs(problem.Path("expect.path").Index(i), "the run does not reach %s at this point: its path is [%s]", id, strings.Join(result.Path, ", "))
			break
		}
		rest = rest[at+1:]
	}
	for _, i := range unmatched(cat, expect.Writes, result.Writes) {
		differs(problem.Path("expect.writes").Index(i), "the run makes no such write: it makes %s", writesAsText(result.Writes))
	}
	if expect.Writes != nil && len(expect.Writes) == 0 && len(result.Writes) > 0 {
		differs("expect.writes", "expected none, but the run makes %s", writesAsText(result.Writes))
	}
	outputs, _ := value.DecodeObject(expect.Outputs) // the definition has been parsed before
	for _, name := range slices.Sorted(maps.Keys(outputs)) {
		if got, _ := value.Member(result.Outputs.V, name); !contains(got, outputs[name]) {
			differs(problem.Path("expect.outputs").Key(name), "expected %s, but it is %s", value.AppendJSON(nil, outputs[name]), value.AppendJSON(nil, got))
		}
	}
	if len(problems) > 0 && result.Error != "" {
		problems.Add(problem.Invalid, "", "the run %s: %s", result.Status, result.Error)
	} else if len(problems) > 0 && len(result.Warnings) > 0 {
		problems.Add(problem.Invalid, "", "note that %s", strings.Join(result.Warnings, "; "))
	}
	return problems
}

func writesAsText(writes []flow.Write) []byte {
	encoded, _ := json.Marshal(writes, jsontext.AllowInvalidUTF8(true)) // they hold only decoded JSON and field values
	return encoded
}

// unmatched pairs each expected write with a write of its own, and returns the indexes of those left over.
func unmatched(cat *catalog.Catalog, expected []metadata.ExpectedWrite, made []flow.Write) (left []int) {
	fields := make([]map[string]any, len(expected))
	for i, want := range expected {
		fields[i], _ = value.DecodeObject(want.Fields) // the definition has been parsed before
		if object := cat.Objects().Object(want.Object); object != nil {
			for name, v := range fields[i] {
				fields[i][name], _ = object.Field(name).NormalizeIn(v, cat.Zone()) // checked with the test
			}
		}
	}
	fits := func(i, j int) bool {
		want, got := &expected[i], &made[j]
		return cmp.Or(want.Op, got.Op) == got.Op && cmp.Or(want.Object, got.Object) == got.Object &&
			cmp.Or(want.ID, got.ID) == got.ID && contains(got.Fields.V, fields[i])
	}
	// An expectation may take a write from an earlier one, if the earlier one also matches another write.
	takenBy := map[int]int{}
	var place func(i int, tried map[int]bool) bool
	place = func(i int, tried map[int]bool) bool {
		for j := range made {
			if tried[j] || !fits(i, j) {
				continue
			}
			tried[j] = true
			if other, taken := takenBy[j]; !taken || place(other, tried) {
				takenBy[j] = i
				return true
			}
		}
		return false
	}
	for i := range expected {
		if !place(i, map[int]bool{}) {
			left = append(left, i)
		}
	}
	return left
}

// contains reports whether got equals want, apart from members that want leaves out.
func contains(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		for name, wanted := range want {
			if member, _ := value.Member(got, name); !contains(member, wanted) {
				return false
			}
		}
		_, isMap := got.(map[string]any)
		_, isRecord := got.(value.Row)
		return isMap || isRecord
	case []any:
		list, isList := got.([]any)
		return isList && slices.EqualFunc(list, want, contains)
	}
	return value.SameJSON(got, want)
}
