package risk_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/authoring/release"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow/action"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/testing/apptest"
	"github.com/draftgate/draftgate/internal/testing/harness"
	"github.com/draftgate/draftgate/tools"
)

// The property test walks through the versions of a small app, in which an employee's SALARY and
// a team's budget are guarded. A version is one choice for each slot. In the choices, SALARY stands for
// that field's present name. Those before the "|" never read a guarded field; the others may, or may not.
var slots = map[string][]string{
	"SALARY": {"salary", "pay", "wage", "|"},
	// An employee's formulas, a team's summary and formula, and a default and a rule of the log.
	"FIRST":   {"record.level", "size('SALARY')", "|", "record.SALARY", "record.SALARY > 100 ? 1 : 0", "record['SALARY'] * 2"},
	"SECOND":  {"1", "record.first + 1", "record.team.sum", "record.team.rate", "|", "record.team.budget"},
	"SUM":     {`"function":"count"`, `"function":"sum","field":"level"`, `"function":"sum","field":"first"`, "|", `"function":"sum","field":"SALARY"`, `"function":"count","filter":{"SALARY":{"$gt":100}}`},
	"RATE":    {"2", "record.sum", "|", "record.budget / 2"},
	"DEFAULT": {"0", "record.employee.level", "record.employee.first", "|", "record.employee.SALARY"},
	"RULE":    {"record.text == 'SALARY'", "record.employee.first > 100", "|", "record.employee.SALARY > 100"},
	// The flow that an update starts.
	"START": {"record.note != 'SALARY'", "record.first < 100", "|", "record['SAL' + 'ARY'] > 100", "SALARY > 100", "previous.team.budget > 100"},
	"FILTER": {`"name":"Ann"`, `"first":{"$lt":100}`, `"level":{"$lt":"{record.first + 9}"}`, "|",
		`"SALARY":{"$gt":100}`, `"level":{"$gt":{"dialect":"cel","source":"record.SALARY - 100"}}`},
	"FIELDS": {``, `,"fields":["level","first","name"]`, "|"},
	"TEXT": {"no SALARY is sent", "{record.name} {size(rows)} {record == null}", "{record.first}", "{second}", "{record.team.sum} {record.team.rate}", "{rows.0.first}",
		"{size(rows.filter(r, r.level > 1))}", "{helped.result}", "{size({}) == 0 ? record.name : 'SALARY'}", "|",
		"{record.SALARY}", "{SALARY}", "{vars.record.SALARY}", "{record['SAL' + 'ARY']}", "all: {record}", "all: {rows}", "all: {n1}", "{n1.records[0]['SAL' + 'ARY']}",
		"{dyn(record).SALARY}", "{record.team.budget}", "{coalesce(record, previous).SALARY}", "{size({}) == 0 ? record.SALARY : 0}", "{{'r': record}.r.SALARY}",
		"{[record].map(r, r.SALARY)[0]}", "{rows.exists(r, dyn(r).SALARY > 100)}", "{(true ? dyn(rows) : dyn(previous))[0].SALARY}", "{[[record]][0][0].SALARY}"},
	"ITEM":  {"{item.name}", "{item.first}", "|", "{dyn(item).SALARY}", "all: {item}"},
	"INPUT": {"{record.level}", "{record.first}", "|", "{record.SALARY}", "{record}"},
	// A flow that does not know its record's object. The first calls it, and so does an action.
	"HELPER": {"SALARY", "{given}", "{record.name}", "{record.first}", "|", "{record.SALARY}", "{record['SAL' + 'ARY']}", "all: {record}", "{fallback}"},
	"PARAM": {`"type":"number"`, `"field":"level","defaultFromRow":true`, `"type":"number","defaultValue":{"dialect":"cel","source":"record.first"}`, "|",
		`"field":"SALARY","defaultFromRow":true`, `"type":"number","defaultValue":{"dialect":"cel","source":"record.SALARY"}`},
	"PATCH": {"'SALARY'", "string(record.first)", "|", "string(record.SALARY)"},
}

type version map[string]string

func logs(text string) string {
	return `"type":"create_record","config":{"objectName":"log","fields":{"employee":"{record.id}","text":"-` + text + `"}}`
}

// items returns the app in this version. guard is what the two guarded fields say of themselves, if a permission set does not hide them.
func (v version) items(guard, renamedFrom string) (items []authoring.Item) {
	name, hidden := v["SALARY"], ""
	if guard == "" {
		hidden = `"employee.SALARY":{"readable":false},"team.budget":{"readable":false}`
	}
	fallback := `{"name":"fallback","type":"any","defaultValue":0}`
	if v["HELPER"] == "{fallback}" { // an input that is not given takes the record's field of its name
		fallback = `{"name":"SALARY","type":"any","isInput":true},{"name":"fallback","type":"any","defaultValue":"{SALARY}"}`
	}
	for _, item := range []harness.Item{
		{Type: "capability", Name: "payroll", Definition: []byte(`{}`)},
		{Type: "permission", Name: "staff", Definition: []byte(`{"objects":{},"fields":{` + hidden + `}}`)},
		{Type: "object", Name: "team", Definition: []byte(`{"fields":{"budget":{"type":"number"` + guard + `},
			"sum":{"type":"summary","summaryOperations":{"object":"employee",@SUM}},"rate":{"type":"formula","expression":"@RATE"}}}`)},
		{Type: "object", Name: "employee", Definition: []byte(`{"fields":{"name":{"type":"text"},"note":{"type":"text"},"copy":{"type":"text"},"level":{"type":"number"},
			"team":{"type":"lookup","reference":"team"},"SALARY":{"type":"number"` + guard + renamedFrom + `},
			"first":{"type":"formula","expression":"@FIRST"},"second":{"type":"formula","expression":"@SECOND","returnType":"number"}}}`)},
		{Type: "object", Name: "log", Definition: []byte(`{"fields":{"text":{"type":"textarea"},"employee":{"type":"lookup","reference":"employee"},
			"copy":{"type":"number","defaultValue":{"dialect":"cel","source":"@DEFAULT"}}},"validations":[{"name":"rule","type":"script","message":"No","condition":"@RULE"}]}`)},
		harness.LineFlow("main", `"type":"record_change"`, `{"objectName":"employee","triggerType":"record-after-update","condition":"@START"}`,
			`"type":"get_record","config":{"objectName":"employee","limit":9,"outputVariable":"rows","filter":{`+v["FILTER"]+`}`+v["FIELDS"]+`}`,
			`"type":"subflow","config":{"flowName":"helper","input":{"given":"@INPUT"},"outputVariable":"helped"}`, logs("@TEXT"),
			`"type":"loop","config":{"collection":"{rows}","iteratorVariable":"item","body":{"nodes":[{"id":"each","label":"Each",`+logs("@ITEM")+`}],"edges":[]}}`),
		harness.LineFlow("helper", `"type":"autolaunched","variables":[{"name":"given","type":"any","isInput":true},{"name":"result","type":"text","isOutput":true},`+fallback+`]`, `{}`,
			`"type":"assignment","config":{"assignments":{"result":"-@HELPER"}}`),
		{Type: "action", Name: "help", Definition: []byte(`{"label":"Help","objectName":"employee","type":"flow","target":"helper","params":[{"name":"given",@PARAM}]}`)},
		{Type: "action", Name: "stamp", Definition: []byte(`{"label":"Stamp","objectName":"employee","operation":"update","patch":{"copy":{"dialect":"cel","source":"@PATCH"}}}`)},
	} {
		text := string(item.Definition)
		for slot, choice := range v {
			text = strings.ReplaceAll(text, "@"+slot, choice)
		}
		text = strings.NewReplacer("SALARY", name, "'SAL' + 'ARY'", "'"+name[:2]+"' + '"+name[2:]+"'").Replace(text)
		items = append(items, apptest.Item(metadata.Type(item.Type), item.Name, text))
	}
	return items
}

func (v version) isHarmless() bool {
	for slot, choice := range v {
		if slices.Index(slots[slot], choice) > slices.Index(slots[slot], "|") {
			return false
		}
	}
	return true
}

// payroll is the running app, with one team and one employee.
type payroll struct {
	*apptest.App
	t              *testing.T
	agent          *auth.Principal
	tools          map[string]*tools.Tool
	team, employee string
}

func (p *payroll) call(tool, format string, args ...any) gjson.Result {
	p.t.Helper()
	answer, err := p.tools[tool].Call(p.t.Context(), p.agent, fmt.Appendf(nil, format, args...))
	if err != nil {
		p.t.Fatalf("%s: %v", tool, err)
	}
	return gjson.ParseBytes(answer)
}

// observe gives the guarded fields a value, sets off the flow and the actions as the admin, and returns all that comes of it.
func (p *payroll) observe(salary string, value int) string {
	update := func(object, id, data string) {
		p.call("update_record", `{"objectName":%q,"recordId":%q,"data":%s}`, object, id, data)
	}
	drain := func() string {
		found := p.call("query_records", `{"objectName":"log"}`).Get("records")
		for _, id := range found.Get("#.id").Array() {
			_, err := p.Records.Delete(p.t.Context(), p.agent, records.DeleteInput{ObjectRef: records.ObjectRef{ObjectName: "log"}, RecordID: id.Str})
			if err != nil {
				p.t.Fatal(err)
			}
		}
		var entries []string
		for _, entry := range found.Get("#.[text,copy]").Array() {
			entries = append(entries, entry.Raw)
		}
		slices.Sort(entries)
		return strings.Join(entries, " ")
	}
	update("team", p.team, fmt.Sprintf(`{"budget":%d}`, value))
	update("employee", p.employee, fmt.Sprintf(`{%q:%d,"note":"set","copy":null}`, salary, value))
	drain()
	update("employee", p.employee, `{"note":"touched"}`)
	var seen []any
	for _, name := range []string{"help", "stamp"} {
		result, err := p.Actions.Run(p.t.Context(), p.Admin.Principal(), action.RunInput{ActionName: name, RecordID: p.employee, Params: shape.Object(`{}`)})
		if seen = append(seen, problem.CodeOf(err)); err == nil {
			seen = append(seen, result.Result.Output.V)
		}
	}
	return fmt.Sprint(seen, drain(), p.call("query_records", `{"objectName":"employee"}`).Get("records.0.copy").Raw)
}

func (p *payroll) leaks(v version) bool {
	return p.observe(v["SALARY"], 50) != p.observe(v["SALARY"], 500)
}

// Whatever a publisher may release, no guarded value alters what flows and actions put out. And what
// reads no guarded field needs no admin. Every risky choice is tried, among random changes to the rest.
func TestAPublisherCanReleaseNothingThatAGuardedValueAlters(t *testing.T) {
	guards := []string{`,"requiredPermissions":["payroll"]`, ``, `,"maskingRule":"phone"`}
	var risky [][2]string
	for _, slot := range slices.Sorted(maps.Keys(slots)) {
		for _, choice := range slots[slot][slices.Index(slots[slot], "|")+1:] {
			risky = append(risky, [2]string{slot, choice})
		}
	}
	rand.New(rand.NewPCG(1, 13)).Shuffle(len(risky), func(i, j int) { risky[i], risky[j] = risky[j], risky[i] })
	for seed, guard := range guards {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			walk(t, rand.New(rand.NewPCG(uint64(seed), 13)), guard, risky[seed*len(risky)/len(guards):(seed+1)*len(risky)/len(guards)])
		})
	}
}

func walk(t *testing.T, random *rand.Rand, guard string, risky [][2]string) {
	p := &payroll{App: apptest.New(t), t: t, tools: map[string]*tools.Tool{}}
	p.agent = p.Agent(p.Admin)
	for _, tool := range tools.All(p.App.App) {
		p.tools[tool.Name] = tool
	}
	live, names := version{}, slices.Sorted(maps.Keys(slots))
	for slot, choices := range slots {
		live[slot] = choices[0]
	}
	p.Publish(live.items(guard, "")...)
	p.team = p.call("create_record", `{"objectName":"team","data":{}}`).Get("id").Str
	p.employee = p.call("create_record", `{"objectName":"employee","data":{"name":"Ann","level":3,"team":%q}}`, p.team).Get("id").Str
	publisher, renamedFrom, leaked := p.NewUser("publisher", auth.Publisher), "", 0

	for round, pick := range random.Perm(len(risky) * 2) {
		next, nextRenamedFrom := maps.Clone(live), renamedFrom
		for range random.IntN(5) {
			slot := names[random.IntN(len(names))]
			next[slot] = slots[slot][random.IntN(slices.Index(slots[slot], "|"))]
		}
		if pick < len(risky) {
			next[risky[pick][0]] = risky[pick][1]
		}
		if next["SALARY"] != live["SALARY"] {
			nextRenamedFrom = `,"renamedFrom":"` + live["SALARY"] + `"`
		}
		if p.Draft(next.items(guard, nextRenamedFrom)...); len(p.Pending().Items) == 0 {
			continue
		}
		published, err := p.Releases.Publish(t.Context(), publisher, p.Pending())
		needsAdmin := problem.CodeOf(err) == problem.Forbidden
		if needsAdmin && !next.isHarmless() {
			published, err = p.Releases.Publish(t.Context(), p.Admin, p.Pending())
		}
		if err != nil {
			t.Fatalf("round %d, from %v to %v: %v", round, live, next, err)
		}
		leaks := p.leaks(next)
		switch {
		case leaks && !needsAdmin:
			t.Fatalf("round %d: a publisher went from %v to %v, which leaks", round, live, next)
		case next.isHarmless():
			live, renamedFrom = next, nextRenamedFrom
			continue
		}
		undone := p.Rollback(published.Release)
		if leaks {
			leaked++
			if _, err := p.Releases.Rollback(t.Context(), publisher, release.RollbackInput{Release: undone}); problem.CodeOf(err) != problem.Forbidden {
				t.Fatalf("round %d: a publisher's rollback to %v, which leaks, gave %v", round, next, err)
			}
		}
	}
	if t.Logf("%d of %d risky releases leaked", leaked, len(risky)); leaked < len(risky)/3 {
		t.Errorf("too few to show much")
	}
}
