package pack

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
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
			idle:        map[string]int{},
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
				"action body": 63, "action type": 3, "flow secret": 1, "flow type": 8,
				"object datasource": 2, "permission adminScope": 1, "seed object": 1, "sharing_rule type": 1,
			},
			idle: map[string]int{
				"app type": 25, "permission sys_*": 5, "object enabled": 1,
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
				unsupported[typeAndKey(p)]++
				return true
			})
			if report.Items != want.items || !maps.Equal(unsupported, want.unsupported) {
				t.Errorf("%d items, of which unsupported: %#v", report.Items, unsupported)
			}
			expectPaths(t, mistakes, want.errors)
			idle := map[string]int{}
			doubts := slices.DeleteFunc(report.Warnings, func(p problem.Problem) bool {
				isIdle := strings.HasPrefix(p.Message, "this key has no effect") || strings.HasPrefix(p.Message, "the menu leaves out") || strings.HasPrefix(p.Message, "this grants nothing")
				if isIdle {
					idle[typeAndKey(p)]++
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

// typeAndKey names a finding by the type of its item and the last key of its path.
func typeAndKey(p problem.Problem) string {
	key := string(p.Path[strings.LastIndexByte(string(p.Path), '.')+1:])
	if strings.HasPrefix(key, "sys_") {
		key = "sys_*"
	}
	return p.Type + " " + key
}

// reasons gives the manual's words for why an item is refused, by typeAndKey or else by the item's type.
var reasons = map[string]string{
	"action": "Actions that run code, call an endpoint or open a page", "page": "Pages",
	"flow": "Flows with a script, a connector, or approvers by team or membership", "flow secret": "A flow with a secret in its text",
	"job": "A job, a webhook, a mapping and an object extension", "webhook": "A job, a webhook, a mapping and an object extension",
	"mapping": "A job, a webhook, a mapping and an object extension", "object_extension": "A job, a webhook, a mapping and an object extension",
	"object": "Objects in an external database", "seed": "Business units", "sharing_rule": "Business units", "permission": "Business units",
}

// TestTheManualCountsWhatImports leaves items out as an import does, and compares the counts with the manual's table.
func TestTheManualCountsWhatImports(t *testing.T) {
	counts, all, accepted := map[string]int{}, 0, 0
	for _, app := range corpus.Apps {
		pkg, err := Read(corpus.Dir(t, app))
		if err != nil {
			t.Fatal(err)
		}
		report, _ := pkg.Check()
		all += report.Items
		refused := map[metadata.Key]string{}
		for _, p := range report.Errors {
			if key := itemOf(p); p.Code == problem.Unsupported {
				refused[key] = cmp.Or(reasons[typeAndKey(p)], reasons[p.Type], typeAndKey(p))
			} else if refused[key] == "" {
				refused[key] = "Mistakes of their own"
			}
		}
		accepted += report.Items - len(refused)
		var items []catalog.Item
		for _, item := range pkg.Items {
			items = append(items, catalog.Item{Key: item.Key, Raw: item.Raw})
		}
		kept, left := catalog.Build().Prune(items)
		for _, item := range left {
			if refused[item.Key] == "" {
				refused[item.Key] = "**Accepted**, but left out because they name an item below"
			}
		}
		counts["**Accepted** and imported"] += len(kept)
		for _, reason := range refused {
			counts[reason]++
		}
	}
	page, err := os.ReadFile(filepath.Join(corpus.Root(), "docs", "objectstack.md"))
	if err != nil {
		t.Fatal(err)
	}
	stated := map[string]int{}
	for _, row := range regexp.MustCompile(`(?m)^\| (\d+) \| (.+) \|$`).FindAllStringSubmatch(string(page), -1) {
		stated[row[2]], _ = strconv.Atoi(row[1])
	}
	if want := fmt.Sprintf("accepts %d of the %d", accepted, all); !strings.Contains(string(page), want) {
		t.Errorf("the manual should say that Draftgate %s", want)
	}
	if counts["All"] = all; !maps.Equal(counts, stated) {
		t.Errorf("the manual says\n%v\nand an import gives\n%v", stated, counts)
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
