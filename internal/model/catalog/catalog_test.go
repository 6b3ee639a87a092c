package catalog

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

func item(itemType metadata.Type, name, definition string) Item {
	it := Item{Key: metadata.Key{Type: itemType, Name: name}}
	if definition != "" {
		it.Raw = []byte(definition)
	}
	return it
}

func object(name, fields string) Item { return item("object", name, `{"fields":{`+fields+`}}`) }

func view(object, column string) Item {
	return item("view", object, `{"list":{"columns":["`+column+`"]}}`)
}

func flowOn(name, object, field string) Item {
	return item("flow", name, `{"label":"F","type":"record_change","nodes":[
		{"id":"begin","type":"start","label":"S","config":{"objectName":"`+object+`","triggerType":"record-after-create","condition":"record.`+field+` != null"}},
		{"id":"done","type":"end","label":"E"}],"edges":[{"id":"e1","source":"begin","target":"done"}]}`)
}

func TestRegistryHoldsEveryType(t *testing.T) {
	if got, want := slices.Sorted(maps.Keys(registry)), slices.Sorted(slices.Values(metadata.Types)); !slices.Equal(got, want) {
		t.Errorf("the registry has %v, want %v", got, want)
	}
}

func TestTypesAreRefusedByName(t *testing.T) {
	errs, _ := Build(item("page", "home", `{}`), item("objcet", "ticket", `{}`)).Findings()
	if len(errs) != 2 || !strings.Contains(errs[0].Message, `did you mean "object"`) || errs[1].Code != problem.Unsupported {
		t.Errorf("got %v", errs)
	}
}

func TestChangeRechecksOnlyDependents(t *testing.T) {
	before := Build(object("ticket", `"due":{"type":"date"}`), view("ticket", "due"), flowOn("on_due", "ticket", "due"),
		object("memo", `"text":{"type":"text"}`), view("memo", "text"))
	if errs, _ := before.Findings(); len(errs) > 0 {
		t.Fatal(errs)
	}
	after := before.With(object("ticket", `"due_on":{"type":"date"}`))

	errs, _ := after.Findings()
	if len(errs) != 2 || !strings.HasPrefix(errs[0].String(), "flow.on_due.nodes.begin.config.condition: ") || errs[1].Type != "view" {
		t.Errorf("want the flow, by its node's id, and the view; got %v", errs)
	}
	if memo := view("memo", "").Key; after.Get(memo) != before.Get(memo) {
		t.Error("an unrelated item was checked again")
	}
	if len(before.FlowsOn("ticket")) != 1 || len(after.FlowsOn("ticket")) != 0 {
		t.Error("the flow must run in the earlier catalog alone")
	}
}

// Whatever the order of changes, a catalog agrees with one built at once, and with one restored from it.
func TestIncrementalChangesEqualBuilding(t *testing.T) {
	objects, fields := rapid.SampledFrom([]string{"aa", "bb", "cc"}), rapid.SampledFrom([]string{"one", "two"})
	change := rapid.Custom(func(t *rapid.T) Item {
		name, field, other := objects.Draw(t, "name"), fields.Draw(t, "field"), objects.Draw(t, "other")
		it := rapid.SampledFrom([]Item{
			object(name, fmt.Sprintf(`%q:{"type":"text"},"link":{"type":"lookup","reference":%q}`, field, other)),
			view(name, field),
			flowOn(name, other, "link."+field),
		}).Draw(t, "item")
		if rapid.IntRange(0, 4).Draw(t, "remove") == 0 {
			it.Raw = nil
		}
		return it
	})
	type outcome struct {
		Failing    bool
		Dependents []metadata.Key
		Flows      int
	}
	observe := func(c *Catalog) map[metadata.Key]outcome {
		seen := map[metadata.Key]outcome{}
		for it := range c.Items(metadata.Key{}) {
			seen[it.Key] = outcome{len(c.Get(it.Key).Errors) > 0, slices.Collect(c.Dependents(it.Key)), len(c.FlowsOn(it.Name))}
		}
		return seen
	}
	rapid.Check(t, func(t *rapid.T) {
		c, model := Empty(), map[metadata.Key]Item{}
		for _, step := range rapid.SliceOfN(rapid.SliceOfN(change, 1, 3), 1, 10).Draw(t, "steps") {
			c = Restore(slices.Collect(c.Items(metadata.Key{}))).With(step...)
			for _, it := range step {
				model[it.Key] = it
			}
		}
		if got, want := observe(c), observe(Build(slices.Collect(maps.Values(model))...)); !reflect.DeepEqual(got, want) {
			t.Fatalf("got  %v\nwant %v", got, want)
		}
	})
}

func TestFieldKeys(t *testing.T) {
	c := Empty()
	for _, step := range []struct {
		what, fields string
		want         map[string]uint32
	}{
		{"new", `"a":{"type":"text"},"b":{"type":"text"}`, map[string]uint32{"a": 1, "b": 2}},
		{"reordered", `"b":{"type":"text"},"a":{"type":"text"}`, map[string]uint32{"a": 1, "b": 2}},
		{"removed", `"a":{"type":"text"}`, map[string]uint32{"a": 1}},
		{"name reused", `"a":{"type":"text"},"b":{"type":"text"}`, map[string]uint32{"a": 1, "b": 3}},
		{"renamed", `"c":{"type":"text","renamedFrom":"a"},"b":{"type":"text"}`, map[string]uint32{"c": 1, "b": 3}},
		{"old name reused beside a spent renamedFrom", `"c":{"type":"text","renamedFrom":"a"},"a":{"type":"text"}`, map[string]uint32{"c": 1, "a": 4}},
		{"and changed again", `"c":{"type":"text","renamedFrom":"a"},"a":{"type":"textarea"}`, map[string]uint32{"c": 1, "a": 4}},
		{"renamed and replaced at once", `"c":{"type":"text"},"d":{"type":"text","renamedFrom":"c"}`, map[string]uint32{"d": 1, "c": 5}},
		{"swapped", `"c":{"type":"text","renamedFrom":"d"},"d":{"type":"text","renamedFrom":"c"}`, map[string]uint32{"c": 1, "d": 5}},
	} {
		c = c.With(object("ticket", step.fields))
		if got := c.Object("ticket").Keys; !maps.Equal(got, step.want) {
			t.Fatalf("%s: got %v, want %v", step.what, got, step.want)
		}
	}
}

func TestPruneLeavesOutWhatHasErrorsAndWhatNeedsIt(t *testing.T) {
	kept, left := Empty().Prune([]Item{
		item("object", "remote", `{"datasource":"erp","fields":{"name":{"type":"text"}}}`),
		object("order", `"remote":{"type":"lookup","reference":"remote"}`), view("order", "remote"),
		object("memo", `"text":{"type":"text"}`), view("memo", "misspelt"),
	})

	if got := fmt.Sprint(Keys(kept)); got != "[object/memo]" {
		t.Errorf("kept %s", got)
	}
	if len(left) != 4 || left[3].Reasons[0].Message != "it needs the object order, which is left out" {
		t.Errorf("left out %v", left)
	}
}

func TestALinkToAMissingObjectIsOneErrorUntilThatAppears(t *testing.T) {
	mine := item("view", "ticket", `{"list":{"columns":[],"filter":[{"field":"agent","operator":"equals","value":"{current_user_id}"}]}}`)
	c := Build(object("ticket", `"agent":{"type":"lookup","reference":"person"}`), mine)
	if errs, _ := c.Findings(); len(errs) != 1 || errs[0].Type != "object" {
		t.Errorf("want the lookup alone, got %v", errs)
	}
	if errs, _ := c.With(object("person", `"name":{"type":"text"}`)).Findings(); len(errs) != 1 || errs[0].Type != "view" {
		t.Errorf("want the view, which compares a person with a user, got %v", errs)
	}
}

func TestDeletingAnObjectCostsNoMoreForEachDependentInALargerApp(t *testing.T) {
	allocations := func(objects int) float64 {
		hub := Item{Key: metadata.Key{Type: metadata.TypeObject, Name: "hub"}, Raw: []byte(`{"fields": {"name": {"type": "text"}}}`)}
		items := []Item{hub}
		for i := range objects {
			key := metadata.Key{Type: metadata.TypeObject, Name: fmt.Sprint("spoke_", i)}
			items = append(items, Item{Key: key, Raw: []byte(`{"fields": {"hub": {"type": "lookup", "reference": "hub"}}}`)})
		}
		app := Build(items...)
		return testing.AllocsPerRun(1, func() { app.With(Item{Key: hub.Key}) }) / float64(objects)
	}
	if small, large := allocations(20), allocations(200); large > 1.2*small {
		t.Errorf("each dependent takes %.0f allocations among 20 objects, and %.0f among 200", small, large)
	}
}
