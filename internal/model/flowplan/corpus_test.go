package flowplan_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/testing/corpus"
)

func corpusApp(t *testing.T, app string) *catalog.Catalog {
	var items []catalog.Item
	for _, it := range corpus.Items(t, app) {
		if it.Type == "object" || it.Type == "flow" || it.Type == "position" {
			items = append(items, item(metadata.Type(it.Type), it.Name, string(it.Definition)))
		}
	}
	return catalog.Build(items...)
}

func TestCorpusFlowsRaiseNoFalseAlarm(t *testing.T) {
	var invalid []string
	valid := 0
	for _, app := range corpus.Apps {
		for entry := range corpusApp(t, app).All(metadata.TypeFlow) {
			for _, p := range append(entry.Errors, entry.Warnings...) {
				if p.Code != problem.Unsupported {
					invalid = append(invalid, entry.Name+"."+string(p.Path))
				}
			}
			if len(entry.Errors) == 0 {
				valid++
			}
		}
	}
	want := []string{ // real mistakes
		"overdue_escalation.nodes.loop_overdue.config.body",
		"overdue_escalation.nodes.notify_owner.config.message", // todo_task has no days_overdue
		"task_reminder.nodes.loop_tasks.config.body",
		"showcase_approver_bindings.nodes.by_user.config.approvers.0.value",
		"showcase_inbound_task_webhook.nodes.start.config.hookId", // it has no effect
	}
	if !slices.Equal(invalid, want) || valid != 23 {
		t.Errorf("%d flows are valid, and the findings other than unsupported are %v", valid, invalid)
	}
}

// values lists every value in a JSON document.
func values(j gjson.Result) (all []gjson.Result) {
	if j.Type == gjson.JSON {
		j.ForEach(func(_, member gjson.Result) bool {
			all = append(append(all, member), values(member)...)
			return true
		})
	}
	return all
}

// requireSoundResult checks a flow, and requires of one that is accepted a complete plan.
func requireSoundResult(t *testing.T, app *catalog.Catalog, name string, definition []byte) {
	it := item(metadata.TypeFlow, name, string(definition))
	entry := app.With(it).Get(it.Key)
	if len(entry.Errors) > 0 {
		return
	}
	plan := entry.Compiled.(*flowplan.Plan)
	if preview := plan.Preview(); strings.Contains(preview, "invalid value") || strings.Contains(preview, "invalid condition") || strings.Contains(preview, "not supported") ||
		strings.Contains(preview, "unknown approver") || len(plan.Root.Nodes) == 0 || plan.Root.Nodes[0].Type != "start" {
		t.Fatalf("accepted, but incomplete:\n%s\n%s", definition, preview)
	}
}

// Each value of each flow is replaced by values of other kinds, and by values from elsewhere in the flow.
func TestDamagedFlowsAreRefusedOrComplete(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	junk := []string{`null`, `""`, `" "`, `0`, `-1`, `true`, `[]`, `{}`, `[null]`, `[{}]`, `"{"`, `"{x}"`, `{"dialect":"cel"}`}
	for _, name := range corpus.Apps {
		app := corpusApp(t, name)
		for entry := range app.All(metadata.TypeFlow) {
			all := values(gjson.ParseBytes(entry.Raw))
			for _, v := range all {
				for _, replacement := range []string{junk[random.IntN(2)], junk[random.IntN(len(junk))], all[random.IntN(len(all))].Raw} {
					requireSoundResult(t, app, entry.Name, slices.Concat(entry.Raw[:v.Index], []byte(replacement), entry.Raw[v.Index+len(v.Raw):]))
				}
			}
		}
	}
}

func FuzzCompile(f *testing.F) {
	f.Add([]byte(tenNodes.json()))
	for _, accepted := range flowsThatRun() {
		f.Add([]byte(accepted.json()))
	}
	f.Fuzz(func(t *testing.T, definition []byte) {
		if shape.Limits(definition) == nil {
			requireSoundResult(t, helpdesk(), "subject", definition)
		}
	})
}
