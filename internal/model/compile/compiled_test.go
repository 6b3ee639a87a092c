package compile_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

var noon = time.Date(2027, 5, 1, 12, 0, 0, 0, time.UTC)

func TestDefaultsGiveStoredValues(t *testing.T) {
	env := &expr.Env{Now: noon, Vars: &expr.RecordVars{User: &expr.User{ID: "u1"}}}
	for definition, want := range map[string]string{
		`{"type": "date", "defaultValue": "NOW()"}`:                                             "2027-05-01",
		`{"type": "datetime", "defaultValue": "NOW()"}`:                                         "2027-05-01T12:00:00.000Z",
		`{"type": "time", "defaultValue": "NOW()"}`:                                             "12:00:00",
		`{"type": "user", "defaultValue": "current_user"}`:                                      "u1",
		`{"type": "text", "defaultValue": "1 + 1"}`:                                             "1 + 1",
		`{"type": "number", "defaultValue": 9007199254740993}`:                                  "9007199254740993",
		`{"type": "number", "scale": 2, "defaultValue": {"dialect": "cel", "source": "2 / 3"}}`: "0.67",
		`{"type": "multiselect", "options": [{"label": "A", "value": "aa", "default": true}]}`:  `["aa"]`,
	} {
		got, err := build(t, ticket, field(definition)).Object("ticket").Compiled.Fields["extra"].Default.Eval(env)
		if err != nil || value.Text(got) != want {
			t.Errorf("%s: got %v, %v; want %s", definition, got, err, want)
		}
	}
}

func TestFormulasGetTheKindOfWhatTheyReadAndRulesTheirPriority(t *testing.T) {
	object := build(t, "object/note", `{"fields": {
		"a": {"type": "formula", "expression": "record.b + 1"}, "b": {"type": "formula", "expression": "record.c + 1"}, "c": {"type": "formula", "expression": "1"}},
		"validations": [{"type": "script", "name": "usual", "message": "No.", "condition": "false"},
			{"type": "script", "name": "early", "message": "No.", "condition": "false", "priority": 1}]}`).Object("note")
	if kind := object.Def.Field("a").Kind(); kind != metadata.KindNumber {
		t.Errorf("the formula's kind is %v", kind)
	}
	if first := object.Compiled.Rules[0].Name; first != "early" {
		t.Errorf("%s runs first", first)
	}
}

func TestAutonumberSurroundsItsCounter(t *testing.T) {
	format := build(t, ticket, field(`{"type": "autonumber", "format": "{status}-{YY}{MM}-{000}/{DD}", "autonumberFormat": "{0000}"}`)).
		Object("ticket").Compiled.Fields["extra"].Number
	prefix, suffix := format.Affixes(noon, func(string) any { return "{YYYY}" })
	if got := prefix + format.Counter(7) + suffix; got != "{YYYY}-2705-007/01" {
		t.Errorf("got %s", got)
	}
}

func TestAPolicyWithoutCheckChecksWithUsing(t *testing.T) {
	_, set := catalog.Lookup[metadata.Permission, compile.CompiledPermission](build(t, ticket, "{}"), metadata.TypePermission, "agents")
	if policy := set.Policies[0]; policy.CheckFilter == nil || policy.CheckFilter != policy.UsingFilter {
		t.Errorf("got %+v", policy)
	}
}

func TestOnlyAnUndraftedChildOfASummaryCanWait(t *testing.T) {
	for _, c := range []struct {
		item    string
		canWait bool
	}{{"object/team", true}, {ticket, false}, {"dataset/teams", false}} {
		errs, _ := catalog.Build(catalog.Item{Key: keyOf(c.item), Raw: []byte(helpDesk[c.item])}).Findings()
		if len(errs) != 1 || compile.CanWait(errs[0]) != c.canWait {
			t.Errorf("%s alone: %v", c.item, errs)
		}
	}
}

func TestARenameIsReportedInEachItemThatUsesTheOldName(t *testing.T) {
	errs, _ := build(t, ticket, `{"fields": {"due": null, "deadline": {"type": "date", "renamedFrom": "due"}}}`).Findings()
	var broken []string
	for _, p := range errs {
		broken = append(broken, p.Type+"/"+p.Name)
		if !strings.Contains(p.Message, `"deadline"`) {
			t.Errorf("the new name is not given: %s", p)
		}
	}
	if want := []string{"dashboard/desk", "seed/ticket", "view/ticket"}; !slices.Equal(broken, want) {
		t.Errorf("broken are %v, want %v", broken, want)
	}
}

func TestEachItemThatIsNamedIsADependency(t *testing.T) {
	built := build(t, ticket, "{}")
	for item, want := range map[string]string{
		"action/close":          "[skill/triage view/ticket]",
		"capability/desk.close": "[action/close permission/agents]",
		"dataset/work":          "[dashboard/desk report/by_team]",
		"flow/postpone":         "[action/postpone]",
		"position/agent":        "[sharing_rule/queue]",
		"seed/team":             "[seed/ticket]",
		"view/ticket":           "[app/desk]",
	} {
		if got := fmt.Sprint(slices.Collect(built.Dependents(keyOf(item)))); got != want {
			t.Errorf("%s is used by %s, want %s", item, got, want)
		}
	}
}

func TestAnEmbeddedActionThatComesBackMendsWhatNamesIt(t *testing.T) {
	built := build(t, "skill/triage", `{"tools": ["action_rename"]}`).With(catalog.Item{Key: keyOf("object/team"), Raw: []byte(`{
		"fields": {"name": {"type": "text"}},
		"actions": [{"name": "rename", "label": "Rename", "operation": "update", "params": [{"field": "name"}],
			"ai": {"exposed": true, "description": "Gives one team a new name, and changes nothing else."}}]}`)})
	if errs, _ := built.Findings(); len(errs) > 0 {
		t.Error(errs)
	}
}

func manyFields(count int, definition func(i int) string) string {
	fields := make([]string, count)
	for i := range fields {
		fields[i] = fmt.Sprintf(`"f%d": %s`, i, definition(i))
	}
	return `{"fields": {` + strings.Join(fields, ",") + `}}`
}

func TestLargeMistakesGiveShortAnswers(t *testing.T) {
	ring := manyFields(metadata.MaxFields, func(i int) string {
		return fmt.Sprintf(`{"type": "formula", "expression": "record.f%d + 1"}`, (i+1)%metadata.MaxFields)
	})
	if errs, _ := build(t, "object/note", ring).Findings(); len(errs) != 1 || len(errs[0].Message) > 200 {
		t.Errorf("a ring of formulas gives %v", errs)
	}
	tooMany := manyFields(metadata.MaxFields+1, func(int) string { return `{"type": "text"}` })
	expectErrors(t, problem.TooLarge, mistake{"object/note", tooMany, "fields", "the limit is 1,000"})

	tooWide := `{"values": [` + strings.Repeat(`"tickets",`, 200) + `"hours"]}`
	expectErrors(t, problem.TooLarge, mistake{"report/by_team", tooWide, "values", "the limit is 200"})

	errs, _ := build(t, "view/ticket", `{"list": {"columns": [`+strings.Repeat(`"nope",`, 50_000)+`"due"]}}`).Findings()
	if last := errs[len(errs)-1]; len(errs) > 201 || !strings.Contains(last.Message, "more findings") {
		t.Errorf("%d errors, the last being %s", len(errs), last)
	}
}

// BenchmarkCheck checks applications of growing size. The time for each item should not grow.
func BenchmarkCheck(b *testing.B) {
	for _, copies := range []int{10, 100, 1000} {
		var items []catalog.Item
		for i := range copies {
			var renames []string
			for item := range helpDesk {
				name := keyOf(item).Name
				renames = append(renames, `"`+name+`"`, fmt.Sprintf(`"%s%d"`, name, i))
			}
			// Some fields, dimensions and keywords are spelled like items, so their uses follow or are kept.
			numbered := strings.NewReplacer(append([]string{
				`"team.name"`, fmt.Sprintf(`"team%d.name"`, i), `"action_close"`, fmt.Sprintf(`"action_close%d"`, i),
				"agent ==", fmt.Sprintf("agent%d ==", i), "record.agent", fmt.Sprintf("record.agent%d", i),
			}, renames...)...)
			for item, definition := range helpDesk {
				key := keyOf(item)
				key.Name += fmt.Sprint(i)
				items = append(items, catalog.Item{Key: key, Raw: []byte(numbered.Replace(definition))})
			}
		}
		b.Run(fmt.Sprintf("items=%d", len(items)), func(b *testing.B) {
			for b.Loop() {
				if errs, _ := catalog.Build(items...).Findings(); len(errs) > 0 {
					b.Fatal(errs[0])
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(items)), "ns/item")
		})
	}
}
