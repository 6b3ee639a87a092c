package risk_test

import (
	"cmp"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/base/jsondoc"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/risk"
	"github.com/draftgate/draftgate/internal/testing/harness"
)

// patches maps items, as in "object/employee", to merge patches.
type patches map[string]string

func (p patches) onto(t *testing.T, c *catalog.Catalog) (*catalog.Catalog, []metadata.Key) {
	t.Helper()
	var items []catalog.Item
	for name, patch := range p {
		itemType, name, _ := strings.Cut(name, "/")
		item, _ := c.Item(metadata.Key{Type: metadata.Type(itemType), Name: name})
		raw, _, err := jsondoc.Merge([]byte(cmp.Or(string(item.Raw), "{}")), []byte(patch))
		if err != nil {
			t.Fatal(err)
		}
		items = append(items, catalog.Item{Key: metadata.Key{Type: metadata.Type(itemType), Name: name}, Raw: raw})
	}
	next := c.With(items...)
	if errs, _ := next.Findings(); len(errs) > 0 {
		t.Fatal(errs.Strings())
	}
	return next, catalog.Keys(items)
}

var staff = patches{
	"capability/payroll":  `{}`,
	"position/manager":    `{"label":"Manager","permissionSets":["managing"]}`,
	"permission/managing": `{"objects":{"employee":{"viewAllRecords":true},"expense":{"allowRead":true}}}`,
	"permission/everyone": `{"isDefault":true,"objects":{"employee":{"allowRead":true}}}`,
	"object/employee": `{"label":"Employee","fields":{"name":{"type":"text"},"hook":{"type":"formula","expression":"'https://a.example'"},"boss":{"type":"user"},
		"salary":{"type":"number","label":"Annual pay","requiredPermissions":["payroll"]},"pin":{"type":"password"},
		"band":{"type":"formula","expression":"record.salary > 100 ? 2 : 1"},"shown":{"type":"formula","expression":"size(record.name)"}}}`,
	"object/expense": `{"fields":{"employee":{"type":"lookup","reference":"employee"},"amount":{"type":"number"}}}`,
}

func onEmployee(nodes ...string) string {
	return string(harness.LineFlow("main", `"type":"record_change"`, `{"objectName":"employee","triggerType":"record-after-update"}`, nodes...).Definition)
}

func asks(approver string) string {
	return onEmployee(`"type":"approval","config":{"approvers":[` + approver + `]}`)
}

func cel(source string) string { return `{"dialect":"cel","source":"` + source + `"}` }

func TestWhatExposesAValueNeedsAnAdmin(t *testing.T) {
	const (
		renamed = `{"fields":{"salary":null,"pay":{"type":"number","renamedFrom":"salary","requiredPermissions":["payroll"]},"band":{"expression":"record.pay > 100 ? 2 : 1"}}}`
		details = `{"sharingModel":"controlled_by_parent","fields":{"employee":{"type":"master_detail","reference":"employee"}}}`
		boss    = `{"type":"field","value":"boss"}`
		manager = `{"type":"position","value":"manager"}`
	)
	main := func(nodes ...string) patches { return patches{"flow/main": onEmployee(nodes...)} }
	employee := func(patch string) patches { return patches{"object/employee": patch} }
	action := func(members string) patches {
		return patches{"action/go": `{"label":"Go","objectName":"employee",` + members + `}`}
	}
	helper := func(token string) string {
		return flowOf(`"variables":[{"name":"given","type":"any","isInput":true}],`, tells(token))
	}
	rule := func(condition string) patches {
		return employee(`{"validations":[{"name":"cap","type":"script","message":"No","condition":"` + condition + `"}]}`)
	}
	const (
		renames = `"type":"update_record","config":{"objectName":"employee","filter":{"id":"{record.id}"},"fields":{"name":"Bo"}}`
		tries   = `"type":"try_catch","config":{"try":{"nodes":[{"id":"t","label":"T",` + renames + `}],"edges":[]},"catch":{"nodes":[{"id":"c","label":"C","type":"assignment","config":{"assignments":{"x":1}}}],"edges":[]}}`
		locked  = `{"lockedWhen":"record.shown > 3"}`
		probes  = "can learn of “Annual pay”"
		unique  = `{"indexes":[{"fields":["name","salary"],"unique":true}]}`
	)
	for name, c := range map[string]struct {
		live, release patches
		want          string // in a person's words, or empty if a publisher may release it
	}{
		"prose":                   {nil, main(tells("no salary is sent")), ""},
		"a rename alone":          {main(tells("{record.name}")), employee(renamed), ""},
		"a rename and a flow":     {nil, patches{"object/employee": renamed, "flow/main": onEmployee(tells("{record.pay}"))}, "The flow “Flow” can pass on “Pay” of “Employee”"},
		"a formula":               {nil, main(tells("{record.band}")), "can pass on “Annual pay” of “Employee”"},
		"a write":                 {nil, main(`"type":"update_record","config":{"objectName":"employee","filter":{"id":"{record.id}"},"fields":{"salary":1}}`), "can change “Annual pay”"},
		"an unread formula":       {main(tells("{record.name}")), employee(`{"fields":{"shown":{"expression":"record.salary"}}}`), ""},
		"a formula that is read":  {main(tells("{record.shown}")), employee(`{"fields":{"shown":{"expression":"record.salary"}}}`), "The change to “Shown” of “Employee” affects the flow “Flow”"},
		"a finer formula":         {main(tells("{record.band}")), employee(`{"fields":{"band":{"expression":"record.salary"}}}`), "The change to “Band”"},
		"another address":         {main(`"type":"http","config":{"method":"POST","url":"{record.hook}","body":"{record.salary}"}`), employee(`{"fields":{"hook":{"expression":"'https://b.example'"}}}`), "The change to “Hook”"},
		"a label under a flow":    {main(tells("{record.band}")), employee(`{"fields":{"band":{"label":"Grade"}}}`), ""},
		"an open field, whole":    {main(tells("{record}")), employee(`{"fields":{"desk":{"type":"text"}}}`), ""},
		"a guarded field, whole":  {main(tells("{record}")), employee(`{"fields":{"bonus":{"type":"text","internal":true}}}`), "The change to “Bonus”"},
		"a guard that is idle":    {main(tells("{record.name}")), employee(`{"fields":{"name":{"maskingRule":"name"}}}`), "can pass on “Name”"},
		"hiding that is idle":     {main(tells("{record.shown}")), patches{"permission/everyone": `{"fields":{"employee.name":{"readable":false}}}`}, "can pass on “Name”"},
		"a helper that gets it":   {patches{"flow/helper": helper("x"), "flow/main": onEmployee(`"type":"subflow","config":{"flowName":"helper","input":{"given":"{record.salary}"}}`)}, patches{"flow/helper": helper("{given}")}, "can pass on"},
		"a helper under a map":    {patches{"flow/helper": helper("{record.salary}")}, patches{"flow/each": string(harness.LineFlow("each", `"type":"autolaunched"`, `{}`, reads("employee", ""), `"type":"map","config":{"collection":"{found}","flowName":"helper"}`).Definition)}, "can pass on"},
		"an action's patch":       {nil, action(`"operation":"update","patch":{"name":` + cel("string(record.salary)") + `}`), "The action “Go” can pass on"},
		"an action's condition":   {nil, action(`"operation":"update","patch":{"name":"rich"},"visible":"record.salary > 100"`), "can pass on"},
		"an action's link":        {nil, action(`"type":"url","target":"/x?${param.salary}","params":[{"field":"salary","defaultFromRow":true}]`), "can pass on"},
		"an action that edits it": {nil, action(`"operation":"update","params":[{"field":"salary","defaultFromRow":true}]`), ""},
		"an action's id":          {patches{"flow/helper": helper("{given}")}, action(`"type":"flow","target":"helper","recordIdParam":"given","recordIdField":"salary"`), "can pass on"},
		"a bulk action": {nil, patches{"view/employee": `{"list":{"columns":["name"],"bulkActionDefs":[{"name":"copy","operation":"update","patch":{"name":` + cel("string(record.salary)") + `}}]}}`},
			"The bulk action “Copy” can pass on"},
		"a new object's default": {nil, patches{"object/memo": `{"fields":{"of":{"type":"lookup","reference":"employee"},"n":{"type":"number","defaultValue":` + cel("record.of.salary") + `}}}`},
			"The default of “N” can pass on"},
		"a default's prose":  {nil, employee(`{"fields":{"name":{"defaultValue":` + cel("'salary'") + `}}}`), ""},
		"a rule that probes": {nil, employee(`{"validations":[{"name":"probe","type":"script","message":"No","condition":"record.pin == record.name"}]}`), "The validation “Probe” can pass on “Pin”"},
		"a policy's prose": {patches{"permission/some": `{"objects":{},"rowLevelSecurity":[{"name":"p","object":"expense","operation":"all","using":"employee.name == 'shown'"}]}`},
			employee(`{"fields":{"shown":{"expression":"1"}}}`), ""},
		"a sharing rule's path": {patches{"sharing_rule/s": `{"type":"criteria","object":"expense","condition":"true","sharedWith":{"type":"field","value":"employee.boss"}}`},
			employee(`{"fields":{"boss":{"defaultValue":"current_user"}}}`), "sharing rule depends on “Boss”"},
		"a rule that follows a rename": {patches{"permission/everyone": `{"fields":{"employee.salary":{"readable":false}}}`},
			patches{"object/employee": renamed, "permission/everyone": `{"fields":{"employee.salary":null,"employee.pay":{"readable":false}}}`}, ""},

		"a rule that it steers":        {rule("size(record.name) > record.salary"), main(renames), probes},
		"a rule, steered by a formula": {rule("record.shown > record.band"), main(renames), probes},
		"a rule that it cannot steer":  {rule("record.salary < 0"), main(renames), ""},
		"a rule that it catches":       {rule("record.salary > 100"), main(tries), probes},
		"an open rule that it catches": {rule("record.name == ''"), main(tries), ""},
		"a required field":             {employee(`{"fields":{"name":{"requiredWhen":"record.salary > 100"}}}`), main(renames), probes},
		"a unique index":               {employee(unique), main(renames), probes},
		"a new unique index":           {nil, employee(unique), "can pass on “Annual pay”"},
		"a before-trigger": {patches{"flow/cap": string(harness.LineFlow("cap", `"type":"record_change"`,
			`{"objectName":"employee","triggerType":"record-before-update","condition":"size(record.name) > record.salary"}`,
			`"type":"end","config":{"outcome":"refused","message":"No"}`).Definition)}, main(renames), probes},

		"a new lock":                   {nil, employee(locked), ""},
		"a lock that is removed":       {employee(locked), employee(`{"lockedWhen":null}`), "locked now"},
		"a formula under a lock":       {employee(locked), employee(`{"fields":{"shown":{"expression":"0"}}}`), "locked now"},
		"a lock that probes":           {nil, employee(`{"lockedWhen":"record.salary > size(record.name)"}`), "can pass on “Annual pay”"},
		"an escalation":                {nil, main(`"type":"approval","config":{"approvers":[` + manager + `],"escalation":{"timeoutHours":1,"action":"reassign","escalateTo":"{record.boss}"}}`), "to approvers"},
		"a manager":                    {nil, patches{"flow/main": asks(`{"type":"manager"}`)}, "to approvers"},
		"an approver who may not read": {nil, patches{"flow/main": asks(boss)}, "shows records of “Employee” to approvers"},
		"a position that reads all":    {nil, patches{"flow/main": asks(manager)}, ""},
		"records that everyone reads":  {employee(`{"sharingModel":"public_read"}`), patches{"flow/main": asks(boss)}, ""},
		"records shared with the approver": {patches{"sharing_rule/s": `{"type":"criteria","object":"employee","condition":"true","sharedWith":{"type":"field","value":"boss"}}`},
			patches{"flow/main": asks(boss)}, ""},
		"a policy that an approver may hold": {patches{"permission/some": `{"objects":{},"rowLevelSecurity":[{"name":"p","object":"employee","operation":"select","using":"name == 'a'"}]}`},
			patches{"flow/main": asks(manager)}, "to approvers"},
		"details that follow their master": {patches{"object/expense": details}, patches{"flow/main": asks(manager)}, ""},
		"details that do not":              {patches{"object/line": details}, patches{"flow/main": asks(manager)}, "shows records of “Line”"},
		"new details of details": {patches{"object/expense": details, "flow/main": asks(manager)},
			patches{"object/line": strings.ReplaceAll(details, "employee", "expense")}, "As details of “Expense”"},
	} {
		t.Run(name, func(t *testing.T) {
			base, _ := staff.onto(t, catalog.Empty())
			live, _ := c.live.onto(t, base)
			next, keys := c.release.onto(t, live)
			var reasons string
			for _, key := range keys {
				for _, r := range risk.Of(live, next, key) {
					if r.NeedsAdmin() {
						reasons += r.Plain() + "\n"
					}
				}
			}
			if (reasons == "") != (c.want == "") || !strings.Contains(reasons, c.want) {
				t.Errorf("got %q, want %q", reasons, c.want)
			}
		})
	}
}

func TestAButtonThatNeedsLessWidensAccess(t *testing.T) {
	const list = `{"columns":["name"],"bulkActionDefs":[{"name":"drop","label":"requiredPermissions","operation":"delete","requiredPermissions":["payroll"]}]}`
	const menu = `{"label":"Desk","navigation":[{"id":"staff","type":"group","label":"G","children":[{"id":"people","type":"object","objectName":"employee","label":"E","requiredPermissions":["payroll"]}]}]}`
	base, _ := staff.onto(t, catalog.Empty())
	for item, definition := range (patches{"view/employee": `{"list":` + list + `}`, "object/employee": `{"listViews":{"all":` + list + `}}`, "app/desk": menu}) {
		live, _ := patches{item: definition}.onto(t, base)
		for replacement, want := range map[[2]string]bool{{`["payroll"]`, `[]`}: true, {`"label":"`, `"label":"New `}: false} {
			next, keys := patches{item: strings.ReplaceAll(definition, replacement[0], replacement[1])}.onto(t, live)
			if risks := risk.Of(live, next, keys[0]); risk.NeedsAdmin(risks) != want {
				t.Errorf("%s with %s has the risks %v", item, replacement[1], risks)
			}
		}
	}
}
