package pack

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/testing/corpus"
)

// TestTheCorpusRaisesNoFalseAlarm pins every finding in ObjectStack's example
// apps. What is unsupported is counted by the type of item and the last key of its path, and so are keys with no effect.
func TestTheCorpusRaisesNoFalseAlarm(t *testing.T) {
	for app, want := range map[string]struct {
		items             int
		unsupported, idle map[string]int
		errors, warnings  []string
	}{
		"crm": {
			items:       26,
			unsupported: map[string]int{"page type": 1},
			idle:        map[string]int{},
			warnings:    []string{"object.crm_opportunity_line_item.fields.amount.expression"},
		},
		"todo": {
			items:       24,
			unsupported: map[string]int{"action type": 8, "flow type": 1},
			idle:        map[string]int{"object activities": 1},
			errors: []string{
				"flow.overdue_escalation.nodes.loop_overdue.config.body",    // a loop without a body
				"flow.overdue_escalation.nodes.notify_owner.config.message", // the object has no days_overdue
				"flow.task_reminder.nodes.loop_tasks.config.body",           // a loop without a body
			},
		},
		"showcase": {
			items: 217,
			unsupported: map[string]int{
				"page type": 28, "job type": 1, "mapping type": 1, "object_extension type": 1, "webhook type": 1,
				"action body": 63, "action type": 3, "app type": 25, "flow secret": 1, "flow type": 8,
				"object datasource": 2, "object publicSharing": 1, "permission adminScope": 1, "permission sys_*": 5, "seed object": 1, "sharing_rule type": 1,
			},
			idle: map[string]int{
				"flow hookId": 1, "object activityMilestones": 1, "object allowCreate": 2, "object collapse": 1, "object descriptionField": 1, "object externalSharingModel": 2,
				"object lookupColumns": 1, "object stageField": 1, "object step": 1,
				"view conditionalFormatting": 1, "view execution": 2, "view rowColor": 1, "view showCount": 1, "view type": 1,
			},
			errors: []string{
				"flow.showcase_approver_bindings.nodes.by_user.config.approvers.0.value", // a blank approver
				"object.showcase_cascade.fields.tier.options.restricted.visibleWhen",     // the position admin is outside the corpus
				"object.showcase_field_zoo.fields.f_tree.reference",                      // a tree that points to another object
				"seed.showcase_field_zoo.records.0.f_vector",                             // 4 numbers for 1,536 dimensions
			},
			warnings: []string{
				"object.showcase_invoice_line.fields.amount.expression",
				"view.showcase_business_unit.listViews.org_chart.type",
				"view.showcase_task.listViews.timeline.type",
				"view.showcase_task.listViews.gantt.type",
				"view.showcase_task.listViews.map.type",
			},
		},
	} {
		t.Run(app, func(t *testing.T) {
			pkg, err := Read(corpus.Dir(t, app))
			if err != nil {
				t.Fatal(err)
			}
			report, _ := pkg.Check()
			unsupported := map[string]int{}
			mistakes := slices.DeleteFunc(report.Errors, func(p problem.Problem) bool {
				if p.Code != problem.Unsupported {
					return false
				}
				key := string(p.Path[strings.LastIndexByte(string(p.Path), '.')+1:])
				if strings.HasPrefix(key, "sys_") {
					key = "sys_*"
				}
				unsupported[p.Type+" "+key]++
				return true
			})
			if report.Items != want.items || !maps.Equal(unsupported, want.unsupported) {
				t.Errorf("%d items, of which unsupported: %#v", report.Items, unsupported)
			}
			expectPaths(t, mistakes, want.errors)
			idle := map[string]int{}
			doubts := slices.DeleteFunc(report.Warnings, func(p problem.Problem) bool {
				isIdle := strings.HasPrefix(p.Message, "this key has no effect")
				if isIdle {
					idle[p.Type+" "+string(p.Path[strings.LastIndexByte(string(p.Path), '.')+1:])]++
				}
				return isIdle
			})
			if !maps.Equal(idle, want.idle) {
				t.Errorf("the keys with no effect are %#v", idle)
			}
			expectPaths(t, doubts, want.warnings)
		})
	}
}

func expectPaths(t *testing.T, findings problem.List, paths []string) {
	t.Helper()
	if !slices.EqualFunc(findings, paths, func(p problem.Problem, path string) bool {
		return fmt.Sprintf("%s.%s.%s", p.Type, p.Name, p.Path) == path
	}) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(findings.Strings(), "\n"), strings.Join(paths, "\n"))
	}
}
