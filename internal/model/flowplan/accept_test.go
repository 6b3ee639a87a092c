package flowplan_test

import (
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/model/catalog"
)

func cel(source string) string { return `{"dialect":"cel","source":"` + source + `"}` }

func flowsThatRun() map[string]flow {
	x, readX := set(`"x":1`), tell("{x}")
	return map[string]flow{
		"the spellings of ObjectStack 18": {start: onUpdate, nodes: nodes{
			`g get_record {"objectName":"ticket","limit":10,"outputVariable":"rows","filter":{"owner":` + cel("record.owner") + `,"due":{"$lt":` + cel("isoDate(daysFromNow(7))") + `}}}`,
			`l loop {"collection":` + cel("rows") + `,"iteratorVariable":"row","body":` + body(`a notify {"recipients":`+cel("row.owner")+`,"title":"{{ row.subject }}","actionUrl":"/ticket/{{ row.id }}","sourceObject":"ticket","sourceId":`+cel("row.id")+`}`) + `}`,
			`s subflow {"flowName":"add_one","input":{"amount":` + cel("record.amount") + `}}`,
			`m map {"flowName":"tell_owner","collection":` + cel("vars.rows") + `}`,
			`h http {"url":"https://api.example.com/{{ record.id }}","method":"POST","headers":{"X-Subject":"{{ record.subject }}"},"body":{"at":` + cel("isoDatetime(now())") + `}}`,
			"u " + set(`"who":`+cel("current_user != null ? current_user.id : null")+`,"found":`+cel("has(vars.rows) ? vars.rows : null")),
			`z end {"outcome":"refused","message":"Not {{ record.subject }}"}`}},
		"inclusive decision whose conditions overlap": {start: onUpdate, nodes: nodes{`d decision {"mode":"inclusive"}`, "a " + tell("a"), "b " + tell("b")}, edges: edges{"start>d", "d>a" + when("amount > 1"), "d>b" + when("amount > 2")}},
		"dollars, percents and JSON in text":          one(tell(`Costs $5, 100% due: ${record.amount} {"a": 1} {}`)),
		"braces in a string of a condition":           {start: onUpdateIf(`record.subject == "a {b}"`)},
		"optional input in a filter":                  {head: `"variables":[{"name":"who","type":"text","isInput":true}]`, nodes: nodes{`n delete_record {"objectName":"ticket","multi":true,"filter":{"owner":"{who}"}}`}},
		"old spellings": {start: `{"object":"ticket","triggerType":"record-after-insert"}`, nodes: nodes{
			`a get_record {"object":"ticket","filters":{"id":"{record.id}"}}`, `b notify {"to":"admin@example.com","subject":"s","body":"b","url":"/x"}`,
			`c http_request {"url":"https://api.example.com"}`, `d subflow {"flow":"pause"}`, `e wait {"eventType":"timer","duration":"5000"}`}},
		"each form of assignment":               {nodes: nodes{`a assignment {"a":1,"b":"{a + 1}"}`, `l assignment {"assignments":[{"variable":"c","value":{"dialect":"cel","source":"a + vars.b"}}]}`, "z " + tell("{c}")}},
		"set on both branches":                  {start: onUpdate, nodes: nodes{"d decision", "a " + x, "b " + x, "z " + readX}, edges: edges{"start>d", "d>a" + when("urgent"), `d>b "label":"No"`, "a>z", "b>z"}},
		"narrower condition first":              {start: onUpdate, nodes: nodes{"d decision", "a end", "b end", "c end"}, edges: edges{"start>d", "d>a" + when("amount > 1000"), "d>b" + when("amount >= 1000 && amount <= 1000"), "d>c" + when(`amount > 1 && amount < 2 || notes == "a && x == 1 && x == 2 && b"`)}},
		"text that only looks like a token":     {start: onCreate, nodes: nodes{"a " + set(`"a":"example.com","b":"notes - urgent","c":"v1.2","d":"{ {record.amount * 2}","trigger":1`), "b " + tell("{trigger}")}},
		"set beside, then joined":               {nodes: nodes{"a " + x, "b " + set(`"y":1`), "z " + tell("{x}{y}")}, edges: edges{"start>a", "start>b", "a>z", "b>z"}},
		"set in parallel":                       {nodes: nodes{`p parallel {"branches":[` + body("a "+x) + "," + body("b "+tell("b")) + `]}`, "z " + readX}},
		"set in try and in catch":               {nodes: nodes{`t try_catch {"errorVariable":"why","try":` + body("a "+x) + `,"catch":` + body("b "+set(`"x":"{why.message}"`)) + `}`, "z " + tell("{x} {t.caught}")}},
		"set in try, catch refuses":             {nodes: nodes{`t try_catch {"try":` + body("a "+x) + `,"catch":` + body(`b end {"outcome":"refused","message":"{$error.message}"}`) + `}`, "z " + readX}},
		"error on a fault path":                 {nodes: nodes{"h " + ping, "z " + tell("{$error.nodeId} {h.error}")}, edges: edges{"start>h", "h>z" + onFault}},
		"sum over a loop":                       {nodes: nodes{"g " + getMany, "s " + set(`"sum":0`), `l loop {"collection":"rows","indexVariable":"i","body":` + body("a "+set(`"sum":"{sum + item.amount * i}"`)) + `}`, "z " + tell("{sum} {l.iterations} {rows.length}")}},
		"counting cycle":                        {nodes: nodes{"a " + x, "b " + set(`"x":"{x + 1}"`), "d decision", "z end"}, edges: edges{"start>a", "a>b", "b>d", "d>b" + when("x < 3") + "," + back, "d>z" + otherwise}},
		"variable used for two types":           {nodes: nodes{"a " + getOne, "b " + tell("{found.subject}"), `c get_record {"objectName":"company","filter":{"name":"x"},"outputVariable":"found"}`, "d " + tell("Got {found.tier}")}},
		"variable named like a field":           {start: onUpdateIf(`status == "open"`), nodes: nodes{"a " + set(`"status":1`), "z " + tell("{status + 1}")}},
		"item named record":                     {head: asSystem, start: daily, nodes: nodes{"g " + getMany, `l loop {"collection":"{rows}","iteratorVariable":"record","body":` + body("a "+update(`"score":1`)) + `}`}},
		"branch on what the flow has changed":   {start: `{"objectName":"ticket","triggerType":"record-before-update","condition":"status == 'open'"}`, nodes: nodes{"u " + update(`"status":"closed"`), "z end"}, edges: edges{"start>u", "u>z" + when(`status == "closed"`)}},
		"option and date from pieces":           {start: onCreate, nodes: nodes{"a " + set(`"part":"en","year":2027`), "u " + update(`"status":"op{part}","due":"{year}-01-31"`)}},
		"edge reads its source":                 {nodes: nodes{"g " + getOne, "a " + tell("{g.record.subject}")}, edges: edges{"start>g", "g>a" + when("found != null")}},
		"deep in a response":                    {head: `"variables":[{"name":"h.response","type":"json","isOutput":true}]`, nodes: nodes{"h " + ping, "a " + tell("Got {h.response.items.0.id}")}},
		"called flow reads record":              one(`subflow {"flowName":"tell_owner"}`),
		"map over records":                      {start: onUpdate, nodes: nodes{"g " + getMany, `m map {"collection":"{rows}","flowName":"sign_off"}`, "z " + tell("{m.count}")}},
		"result of a subflow":                   {start: onCreate, nodes: nodes{`s subflow {"flowName":"add_one","outputVariable":"r"}`, "u " + update(`"amount":"{r.total + s.total}"`)}},
		"values of each kind":                   {start: onCreate, nodes: nodes{"u " + update(`"due":"{TODAY() + 14}","owner":"{$User.Id}","labels":["a","{record.subject}"],"notes":null,"status":{"dialect":"cel","source":"urgent ? 'open' : 'closed'"},"subject":"see record.subject"`)}},
		"macros in a filter":                    one(`get_record {"objectName":"ticket","limit":9,"filter":{"due":{"$between":["{7_days_ago}","{today}"]},"owner":"{current_user_id}"}}`),
		"before-trigger":                        {start: beforeUpdate, nodes: nodes{"u " + update(`"notes":"x"`), `h http {"url":"https://api.example.com","durable":true}`, `z end {"outcome":"refused","message":"No"}`}},
		"previous on a write":                   {start: `{"objectName":"ticket","triggerType":"record-after-create","condition":"previous == null || status != previous.status"}`},
		"token as a subdomain":                  one(`http {"url":"https://{$flowName}.example.com/"}`),
		"token as the base address":             one(`http {"url":"{$secret.base}/items/{record.id}"}`),
		"secrets in a call":                     one(`http {"method":"post","url":"https://api.example.com/{$secret.path}?q={record.subject}","headers":{"Authorization":"Bearer {$secret.key}"},"body":{"page_token":"next"},"signingSecret":"{$secret.sign}"}`),
		"webhook":                               {head: asSystem, start: `{"triggerType":"api","secret":"{$secret.hook}"}`, nodes: nodes{`c create_record {"objectName":"ticket","fields":{"subject":"{record.issue.title}","status":"open"}}`}},
		"interval with a decimal point":         {start: `{"schedule":{"type":"interval","intervalMs":3600000.0}}`},
		"Sunday as seven":                       {start: `{"schedule":{"type":"cron","expression":{"dialect":"cron","source":"0 8 * * 5-7"},"timezone":"Pacific/Kiritimati"}}`},
		"every kind of recipient":               one(`notify {"title":"x","channels":["inbox","email"],"recipients":["{record.owner}","user:{record.created_by}","role:admin","role:manager","owner_of:company:{record.company}","{record.company.manager.email}"]}`),
		"screen with dependent field":           {nodes: nodes{`s screen {"fields":[{"name":"more","type":"boolean"},{"name":"why","visibleWhen":"more"}]}`, "z " + tell("Got {why}")}},
		"variables named much like assignments": {nodes: nodes{`a assignment {"assignees":["a"],"assignment_ids":[]}`}},
		"cron envelope as the schedule":         {start: `{"schedule":{"dialect":"cron","source":"0 8 * * *"},"description":"Daily"}`},
		"placeholder that is tested":            {start: onCreate, nodes: nodes{"a " + set(`"next":"nothing"`), "u " + update(`"status":"{next}"`)}, edges: edges{"start>a", "a>u" + when(`next != "nothing"`)}},
		"placeholder that is replaced": {head: `"variables":[{"name":"next","type":"text","defaultValue":"unknown"}]`, start: onCreate, nodes: nodes{"a " + set(`"next":"pending"`),
			`t try_catch {"try":` + body("b "+set(`"next":"open"`)) + `,"catch":` + body("c "+set(`"next":"closed"`)) + `}`, "u " + update(`"status":"{next}"`)}},
		"revision loop": {start: onUpdate, nodes: nodes{`ok approval {"approvers":[{"type":"expression","value":"[current.owner, trigger.company.manager]"}],"decisionOutputs":["reason"]}`, "r approval_revise", "z " + tell("{ok.reason}")},
			edges: edges{"start>ok", `ok>z "label":"Approve"`, `ok>r "label":"revise"`, `r>ok "label":"resubmit",` + back}},
	}
}

func TestFlowsThatRunRaiseNoAlarm(t *testing.T) {
	for name, f := range flowsThatRun() {
		t.Run(name, func(t *testing.T) {
			entry := checked(f.named("subject"))
			if findings := append(entry.Errors.Strings(), entry.Warnings.Strings()...); len(findings) > 0 {
				t.Error(strings.Join(findings, "\n"))
			}
		})
	}
}

func TestDoubtfulFlowsGetAWarning(t *testing.T) {
	for _, m := range []mistake{
		{"capability on a triggered flow", flow{head: `"requiredPermissions":["setup.access"]`, start: onUpdate}, "requiredPermissions", "for everyone"},
		{"every record", one(`delete_record {"objectName":"company","multi":true}`), "nodes.n.config.multi", "every record of company"},
		{"every record by an empty and", one(`delete_record {"objectName":"company","multi":true,"filter":{"$and":[]}}`), "nodes.n.config.multi", "every record of company"},
		{"input left out", flow{nodes: nodes{`n subflow {"flowName":"add_one"}`}}, "nodes.n.config.input.amount", "is null"},
		{"object without a trigger", flow{start: `{"objectName":"ticket"}`}, "nodes.start.config.triggerType", "only an action"},
		{"declared and set on one branch", flow{head: `"variables":[{"name":"x","type":"number"}]`, start: onUpdate, nodes: nodes{"a " + set(`"x":1`), "b " + tell("{x}")}, edges: edges{"start>a" + when("urgent"), "start>b" + otherwise, "a>b"}}, "nodes.b.config.title", "only some"},
		{"set only in a loop", flow{nodes: nodes{"g " + getMany, loop(set(`"last":"{row.subject}"`)), "b " + tell("{last}")}}, "nodes.b.config.title", "only some of the paths"},
		{"set only in try", flow{nodes: nodes{`t try_catch {"try":` + body("g "+getOne) + `,"catch":` + body("a "+tell("a")) + `}`, "b " + tell("{found.subject}")}}, "nodes.b.config.title", "only some of the paths"},
		{"read under a second choice", flow{start: onUpdate, nodes: nodes{"a " + set(`"x":1`), "d decision", "b " + tell("{x}")}, edges: edges{"start>a" + when("urgent"), "start>d" + otherwise, "a>d", "d>b" + when("urgent")}}, "nodes.b.config.title", "only some of the paths"},
		{"read with a fallback", flow{start: onUpdate, nodes: nodes{"a " + set(`"x":1`), "b " + tell("{coalesce(x, 0)}")}, edges: edges{"start>a" + when("urgent"), "start>b" + otherwise, "a>b"}}, "nodes.b.config.title", "only some of the paths"},
		{"output never set", flow{head: `"variables":[{"name":"x","type":"number","isOutput":true}]`}, "variables.x.name", "always null"},
		{"dollar before a token", one(tell("${record.subject}")), "nodes.n.config.title", "stays in the text"},
		{"failure edge without its type", flow{nodes: nodes{"h " + ping, "a end", "b end"}, edges: edges{"start>h", "h>a", `h>b "label":"Error"`}}, "edges.e2.label", `"fault"`},
		{"else edge beside a condition", flow{start: onUpdate, nodes: nodes{"a end", "b end"}, edges: edges{"start>a" + when("urgent"), `start>b "label":"No"`}}, "edges.e1.label", "always taken"},
		{"word as recipient", one(`notify {"title":"x","recipients":"sales"}`), "nodes.n.config.recipients", "does not look like one"},
		{"branch that the trigger rules out", flow{start: onUpdateIf(`record.status == "open"`), nodes: nodes{"a end"}, edges: edges{"start>a" + when(`status == "closed"`)}}, "edges.e0.condition", "starts only if"},
		{"cycle that counts nothing", flow{nodes: nodes{"a " + set(`"x":1`), "b " + set(`"y":"{x + 1}"`), "d decision", "z end"}, edges: edges{"start>a", "a>b", "b>d", "d>b" + when("x < 3") + "," + back, "d>z" + otherwise}}, "edges.e3", "never leaves"},
		{"idle condition of a decision", flow{start: onUpdate, nodes: nodes{`d decision {"condition":"urgent"}`, "a end"}, edges: edges{"start>d", "d>a" + when("urgent")}}, "nodes.d.config.condition", "no effect"},
		{"branch that is switched off", flow{start: onUpdate, nodes: nodes{"a end"}, edges: edges{"start>a" + when("false && urgent")}}, "edges.e0.condition", "never runs"},
		{"once in the past", flow{start: `{"schedule":{"type":"once","at":"2020-01-31T09:00:00Z"}}`}, "nodes.start.config.schedule.at", "has passed"},
		{"misspelt option that may be replaced", flow{start: onCreate, nodes: nodes{"a " + set(`"next":"opne"`), "b " + set(`"next":"closed"`), "u " + update(`"status":"{next}"`)},
			edges: edges{"start>a", "a>b" + when("urgent"), "a>u" + otherwise, "b>u"}}, "nodes.u.config.fields.status", `did you mean "open"?`},
		{"record in a text variable", flow{head: `"variables":[{"name":"x","type":"text"}]`, start: onUpdate, nodes: nodes{"a " + set(`"x":"{record}"`)}}, "nodes.a.config.assignments.x", "declared as text"},
		{"recursion", flow{nodes: nodes{`n subflow {"flowName":"subject"}`}}, "nodes.n.config.flowName", "leads back"},
	} {
		t.Run(m.name, func(t *testing.T) {
			entry := checked(m.flow.named("subject"))
			wantOne(t, append(entry.Errors, entry.Warnings...), m.path, m.words)
			if len(entry.Errors) > 0 {
				t.Errorf("a warning must not refuse the flow: %v", entry.Errors)
			}
		})
	}
}

func TestTriggerLoopsGetAWarning(t *testing.T) {
	const touchCompany = `n update_record {"objectName":"company","filter":{"id":"{record.company}"},"fields":{"name":"{record.subject}"}}`
	onCompany := func(event string) catalog.Item {
		return flow{start: `{"objectName":"company","triggerType":"record-after-` + event + `"}`,
			nodes: nodes{`n update_record {"objectName":"ticket","multi":true,"filter":{"company":"{record.id}"},"fields":{"notes":"{record.name}"}}`}}.named("other")
	}
	guarded := func(condition, fields string) flow {
		return flow{start: onUpdateIf(condition), nodes: nodes{"n " + update(fields)}}
	}
	const closes = `status == "closed" && previous.status != "closed"`
	for _, test := range []struct {
		name   string
		flow   flow
		others []catalog.Item
		words  string // empty for no loop
	}{
		{"adds to its own amount", one(update(`"amount":"{record.amount + 1}"`)), nil, "trigger this flow again"},
		{"changes what it watches", guarded("amount != previous.amount", `"amount":"{amount + 1}"`), nil, "trigger this flow again"},
		{"holds without a change", guarded("amount != previous.amount || urgent", `"notes":"x"`), nil, "trigger this flow again"},
		{"condition stays true", guarded(`status == "open"`, `"notes":"{NOW()}"`), nil, "trigger this flow again"},
		{"creates its own kind", flow{start: onCreate, nodes: nodes{`n create_record {"objectName":"ticket","fields":{"subject":"x","status":"open"}}`}}, nil, "trigger this flow again"},
		{"two flows", flow{start: onUpdate, nodes: nodes{touchCompany}}, []catalog.Item{onCompany("update")}, "through other"},
		{"through a subflow", one(`subflow {"flowName":"other"}`), []catalog.Item{flow{nodes: nodes{"n " + update(`"notes":"x"`)}}.named("other")}, "through other"},
		{"the other waits for a create", flow{start: onUpdate, nodes: nodes{touchCompany}}, []catalog.Item{onCompany("create")}, ""},
		{"writes what it does not watch", guarded(closes, `"notes":"x"`), nil, ""},
		{"new or changed", guarded("urgent && (previous == null || status != previous.status)", `"notes":"x"`), nil, ""},
		{"watches one of two that it does not write", guarded("(urgent || amount > 1) && (status != previous.status || due != previous.due)", `"notes":"x"`), nil, ""},
		{"makes its condition false", guarded(closes, `"status":"open"`), nil, ""},
		{"fills in a blank", guarded("record.due == null", `"due":"{TODAY()}"`), nil, ""},
		{"sets a flag", guarded("amount > 5 && !record.urgent", `"urgent":true`), nil, ""},
		{"changes the pending record", flow{start: beforeUpdate, nodes: nodes{"n " + update(`"notes":"x"`)}}, nil, ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			entry := checked(test.flow.named("subject"), test.others...)
			if len(entry.Errors) > 0 || test.words == "" && len(entry.Warnings) > 0 {
				t.Fatalf("errors %v, warnings %v", entry.Errors, entry.Warnings)
			}
			if test.words != "" {
				wantOne(t, entry.Warnings, "nodes.n", test.words)
			}
		})
	}
}
