package flowplan

import (
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// CheckTest checks that a flow test names only what exists, and that its values fit
// their fields. Whether it passes is for the engine to find out.
func CheckTest(c *compile.Context, test *metadata.FlowTest) {
	for name, records := range test.Given.All() {
		at := problem.Path("given").Key(name)
		object := c.NeedObject(at, name)
		for i, record := range records {
			checkRecord(c, object, record, at.Index(i))
		}
	}
	if test.Expect != nil {
		checkExpectedWrites(c, test.Expect)
	}
	def := compile.Need[metadata.Flow](c, "flow", metadata.TypeFlow, test.Flow)
	if def == nil {
		return
	}
	flows := outliner{find: func(name string) *metadata.Flow { return compile.Find[metadata.Flow](c, metadata.TypeFlow, name) }}
	own := flows.outline(def, 1)
	checkTestRecord(c, test, def)
	checkNames(c, test.Inputs, "inputs", "the flow takes no input", testInputs(def, flows.done))
	if test.Expect == nil {
		return
	}
	var outputs []string
	for _, v := range def.Variables {
		if v.IsOutput && v.Name != "" {
			outputs = append(outputs, v.Name)
		}
	}
	checkNames(c, test.Expect.Outputs, "expect.outputs", "the flow has no output", outputs)
	ids := map[string]bool{}
	for _, s := range own.nodes { // a run's path does not list the nodes of its subflows
		ids[s.ID] = true
	}
	for i, id := range test.Expect.Path {
		if !ids[id] && !c.Full() {
			c.Errorf(problem.Path("expect.path").Index(i), "the flow has no node %s; %s", problem.Quote(id), problem.Suggest(id, maps.Keys(ids)))
		}
	}
}

func checkTestRecord(c *compile.Context, test *metadata.FlowTest, def *metadata.Flow) {
	object, trigger := c.Object(recordObject(def)), triggerOf(def)
	checkRecord(c, object, test.Record, "record")
	checkRecord(c, object, test.Previous, "previous")
	if trigger.Kind == RecordChange && test.Record == nil {
		c.Missingf("record", "a change to a record of %s starts the flow; give that record", def.TriggerObject())
	}
}

func checkExpectedWrites(c *compile.Context, expect *metadata.FlowExpectation) {
	if expect.Triggered == nil && expect.Path == nil && expect.Writes == nil && isEmpty(expect.Outputs) && !c.HasUndecodedKey("expect") {
		c.Errorf("expect", "the test expects nothing; give triggered, path, writes or outputs")
	}
	for i, w := range expect.Writes {
		if at := problem.Path("expect.writes").Index(i); w.Object != "" {
			checkRecord(c, c.NeedObject(at.Key("object"), w.Object), w.Fields, at.Key("fields"))
		}
	}
}

// checkRecord checks the names and values of a record's fields, unless the object is nil.
func checkRecord(c *compile.Context, object *metadata.Object, record []byte, at problem.Path) {
	gjson.ParseBytes(record).ForEach(func(name, member gjson.Result) bool {
		if field := c.NeedField(at.Key(name.Str), object, name.Str); field != nil {
			v, err := value.Decode([]byte(member.Raw))
			if err == nil {
				_, err = field.Normalize(v)
			}
			if err != nil {
				c.Errorf(at.Key(name.Str), "%s", err)
			}
		}
		return !c.Full()
	})
}

func checkNames(c *compile.Context, object []byte, at problem.Path, unknown string, known []string) {
	gjson.ParseBytes(object).ForEach(func(name, _ gjson.Result) bool {
		if !slices.Contains(known, name.Str) {
			c.Errorf(at.Key(name.Str), "%s %s; %s", unknown, problem.Quote(name.Str), problem.Suggest(name.Str, slices.Values(known)))
		}
		return !c.Full()
	})
}

// testInputs lists a flow's inputs, and the answers to its pauses and to those of the flows that it calls.
func testInputs(def *metadata.Flow, flows map[string]*outline) []string {
	names := inputNames(def)
	if gjson.GetBytes(def.StartConfig(), "secret").Exists() { // a webhook's body may be a list or text
		names = append(names, "record")
	}
	for _, flow := range flows {
		for _, n := range flow.nodes {
			if n.Type.answers != nil {
				names = append(names, n.Type.answers(n)...)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
