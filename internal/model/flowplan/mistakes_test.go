package flowplan_test

import (
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/base/problem"
)

type mistake struct {
	name        string
	flow        flow
	path, words string
}

// one is a flow with one node, n, that an update of a ticket starts.
func one(node string) flow { return flow{start: onUpdate, nodes: nodes{"n " + node}} }

func eachGivesOneError(t *testing.T, mistakes []mistake) {
	for _, m := range mistakes {
		t.Run(m.name, func(t *testing.T) {
			wantOne(t, checked(m.flow.named("subject")).Errors, m.path, m.words)
		})
	}
}

func TestMistakesInTheGraph(t *testing.T) {
	ab := nodes{"a " + tell("a"), "b " + tell("b")}
	choice := append(nodes{"d decision"}, ab...)
	labelled := append(nodes{`d decision {"conditions":[{"label":"High","expression":"amount > 9"},{"label":"Low","expression":"amount <= 9"}]}`}, ab...)
	approved := append(nodes{"ok " + approval}, ab...)
	eachGivesOneError(t, []mistake{
		{"second start", flow{nodes: nodes{"again start"}, edges: edges{}}, "nodes.again.type", "already has the start node"},
		{"repeated node id", flow{nodes: nodes{"a " + tell("a"), "a " + tell("b")}, edges: edges{"start>a", "a>b"}}, "nodes.2.id", "give each node its own id"},
		{"id repeated in a region", flow{nodes: nodes{`a loop {"collection":[1],"body":` + body("a "+tell("a")) + `}`}}, "nodes.a.config.body.nodes.a.id", "own id"},
		{"misspelt target", flow{nodes: nodes{"fetch " + getOne, "b " + tell("{found.subject}")}, edges: edges{"start>fecth", "fetch>b"}}, "edges.e0.target", `did you mean "fetch"?`},
		{"misspelt source", flow{nodes: nodes{"fetch " + getOne, "b " + tell("{found.subject}")}, edges: edges{"start>fetch", "fecth>b"}}, "edges.e1.source", `did you mean "fetch"?`},
		{"edge into a region", flow{nodes: nodes{`l loop {"collection":[1],"body":` + body("a "+tell("a")) + `}`}, edges: edges{"start>l", "l>a"}}, "edges.e1.target", "another region"},
		{"missing edge", flow{nodes: nodes{"g " + getOne, "a " + tell("{found.subject}"), "z end"}, edges: edges{"start>g", "a>z"}}, "nodes.a", "never runs"},
		{"edge from an end", flow{nodes: nodes{"z end", "a " + tell("a")}}, "edges.e1.source", "no edge can leave the end"},
		{"edge to the start", flow{nodes: ab, edges: edges{"start>a", "a>b", "b>start" + back}}, "edges.e2.target", "start node"},
		{"unmarked cycle", flow{nodes: ab, edges: edges{"start>a", "a>b", "b>a"}}, "edges.e2", "closes a cycle"},
		{"endless cycle", flow{nodes: ab, edges: edges{"start>a", "a>b", "b>a" + back}}, "edges.e2", "can never end"},
		{"endless cycle with a decision", flow{start: onUpdate, nodes: choice, edges: edges{"start>d", "d>a" + when("urgent"), "d>b" + otherwise, "a>d" + back, "b>d" + back}}, "edges.e4", "can never end"},
		{"endless cycle beside an exit", flow{start: onUpdate, nodes: append(nodes{"z end"}, ab...), edges: edges{"start>a", "a>b", "b>z" + when("urgent"), "b>a" + back}}, "edges.e3", "can never end"},
		{"labels without conditions", flow{nodes: choice, edges: edges{"start>d", `d>a "label":"Yes"`, `d>b "label":"No"`}}, "edges.e1.condition", "a label alone decides nothing"},
		{"condition in the decision", flow{start: onUpdate, nodes: append(nodes{`d decision {"condition":"urgent"}`}, ab...), edges: edges{"start>d", `d>a "label":"true"`, `d>b "label":"false"`}}, "nodes.d.config.condition", "on the edge"},
		{"misspelt condition key", flow{start: onUpdate, nodes: choice, edges: edges{"start>d", `d>a "conditon":"urgent"`, "d>b" + otherwise}}, "edges.e1.conditon", `"condition"`},
		{"two defaults", flow{nodes: choice, edges: edges{"start>d", "d>a" + otherwise, "d>b" + otherwise}}, "edges.e2.isDefault", "already has the default"},
		{"default with a condition", flow{start: onUpdate, nodes: choice, edges: edges{"start>d", "d>a" + when("urgent"), "d>b" + when("!urgent") + "," + otherwise}}, "edges.e2.isDefault", "cannot have one"},
		{"same condition twice", flow{start: onUpdate, nodes: choice, edges: edges{"start>d", "d>a" + when("urgent"), "d>b" + when("urgent")}}, "edges.e2.condition", "never taken"},
		{"wider condition first", flow{start: onUpdate, nodes: choice, edges: edges{"start>d", "d>a" + when("amount > 100"), "d>b" + when("urgent && amount >= 1000")}}, "edges.e2.condition", "never taken"},
		{"wider labelled condition first", flow{start: onUpdate, nodes: append(nodes{`d decision {"conditions":[{"label":"a","expression":"status != 'open'"},{"label":"b","expression":"status == 'closed'"}]}`}, ab...), edges: edges{"start>d", `d>a "label":"a"`, `d>b "label":"b"`}}, "nodes.d.config.conditions.1.expression", "never taken"},
		{"underscore before a condition", flow{start: `{"objectName":"ticket","triggerType":"record-after-update","_condition":"urgent"}`}, "nodes.start.config._condition", `"condition"`},
		{"config in brackets", flow{nodes: nodes{`g get_record "config":[{"objectName":"ticket","limit":5,"outputVariable":"rows"}]`, "a " + tell("{rows.length}")}}, "nodes.g.config", "an object"},
		{"variable's name in brackets", flow{head: `"variables":[{"name":["who"],"type":"text","isInput":true}]`, nodes: nodes{"a " + tell("{who}")}}, "variables.0.name", "a string"},
		{"default that is no option", flow{head: `"variables":[{"name":"next","type":"text","defaultValue":"clsoed"}]`, start: onCreate, nodes: nodes{"u " + update(`"status":"{next}"`)}}, "nodes.u.config.fields.status", `did you mean "closed"?`},
		{"one branch assigns no option", flow{start: onCreate, nodes: nodes{"a " + set(`"next":"done"`), "b " + set(`"next":"open"`), "u " + update(`"status":"{next}"`)},
			edges: edges{"start>a" + when("urgent"), "start>b" + otherwise, "a>u", "b>u"}}, "nodes.u.config.fields.status", `the node "a"`},
		{"no option, through a variable into a filter", flow{nodes: nodes{"a " + set(`"wanted":"opne"`), `g get_record {"objectName":"ticket","limit":5,"filter":{"status":"{wanted}"}}`}}, "nodes.g.config.filter.status", `did you mean "open"?`},
		{"empty range", flow{start: onUpdate, nodes: ab[:1], edges: edges{"start>a" + when("amount > 100 && amount <= 100")}}, "edges.e0.condition", "can never hold"},
		{"decision that leads nowhere", flow{nodes: nodes{"d decision"}}, "nodes.d", "no edge leaves"},
		{"misspelt branch label", flow{start: onUpdate, nodes: labelled, edges: edges{"start>d", `d>a "label":"high"`, `d>b "label":"Low"`}}, "edges.e1.label", `did you mean "High"?`},
		{"branch without an edge", flow{start: onUpdate, nodes: labelled, edges: edges{"start>d", `d>a "label":"High"`, "a>b"}}, "nodes.d.config.conditions.1.label", `"Low"`},
		{"conditional edge without one", flow{nodes: ab, edges: edges{"start>a", `a>b "type":"conditional"`}}, "edges.e1.condition", "needs a condition"},
		{"two fault edges", flow{nodes: append(nodes{"h " + ping}, ab...), edges: edges{"start>h", "h>a" + onFault, "h>b" + onFault}}, "edges.e2", "already has the fault edge"},
		{"approved for approve", flow{start: onUpdate, nodes: approved, edges: edges{"start>ok", `ok>a "label":"approved"`, `ok>b "label":"reject"`}}, "edges.e1.label", `did you mean "approve"?`},
		{"unlabelled outcome", flow{start: onUpdate, nodes: approved, edges: edges{"start>ok", `ok>a "label":"approve"`, "ok>b"}}, "edges.e2.label", "needs a label"},
		{"revise to another node", flow{start: onUpdate, nodes: approved, edges: edges{"start>ok", `ok>a "label":"approve"`, `ok>b "label":"revise"`}}, "edges.e2.target", "approval_revise"},
		{"revision never resubmitted", flow{start: onUpdate, nodes: nodes{"ok " + approval, "r approval_revise"}, edges: edges{"start>ok", `ok>r "label":"revise"`}}, "nodes.r", "resubmit"},
		{"loop drawn with edges", flow{nodes: nodes{"g " + getMany, `l loop {"collection":"{rows}","iteratorVariable":"row"}`, "a " + tell("{row.subject}"), "z end"}, edges: edges{"start>g", "g>l", "l>a", "a>l", "l>z"}}, "nodes.l.config.body", "no body"},
		{"a list in brackets as the collection", flow{nodes: nodes{"g " + getMany, `l loop {"collection":["{rows}"],"iteratorVariable":"row","body":` + body("a "+tell("{row.subject} {row.id}")) + `}`}}, "nodes.l.config.collection", "remove the square brackets"},
		{"empty body", one(`loop {"collection":[1],"body":{"nodes":[]}}`), "nodes.n.config.body.nodes", "no nodes"},
		{"body without edges", one(`loop {"collection":[1],"body":{` + region(ab, edges{}) + `}}`), "nodes.n.config.body.nodes.b", "never runs"},
		{"misspelt edges of a body", one(`loop {"collection":[1],"body":` + strings.Replace(body(ab...), "edges", "egdes", 1) + `}`), "nodes.n.config.body.egdes", `"edges"`},
		{"links for the edges of a body", one(`loop {"collection":[1],"body":` + strings.Replace(body(ab...), "edges", "links", 1) + `}`), "nodes.n.config.body.links", "unknown key"},
		{"misspelt type in a cycle", flow{start: onUpdate, nodes: nodes{"ok aproval", "r approval_revise", "z end"}, edges: edges{"start>ok", `ok>z "label":"approve"`, `ok>r "label":"revise"`, "r>ok" + back}}, "nodes.ok.type", `"approval"`},
		{"one parallel branch", one(`parallel {"branches":[` + body("a "+tell("a")) + `]}`), "nodes.n.config.branches", "two or more"},
		{"misspelt node type", flow{nodes: nodes{"g " + strings.Replace(getOne, "get_record", "get_records", 1), "a " + tell("{found.subject} {g.id}")}}, "nodes.g.type", `did you mean "get_record"?`},
		{"node type with a capital", flow{nodes: nodes{`a Assignment {"assignments":{"v":{"dialect":"cel","source":"1"}}}`, "b " + tell("{v}")}}, "nodes.a.type", `did you mean "assignment"?`},
		{"node type that only resembles one", one(`log {"message":"x"}`), "nodes.n.type", "unknown node type"},
		{"another tool's node type", one(`send_email {"to":"admin@example.com"}`), "nodes.n.type", `did you mean "notify"?`},
		{"settings outside config", one(`notify "properties":{"title":"x"}`), "nodes.n.properties", "unknown key"},
	})
}

func TestMistakesInTriggers(t *testing.T) {
	start := func(config string) flow { return flow{start: config} }
	eachGivesOneError(t, []mistake{
		{"unknown object", flow{start: `{"objectName":"tickte","triggerType":"record-after-update","condition":"status == 'open'"}`, nodes: nodes{"a " + tell("{record.subject}")}}, "nodes.start.config.objectName", `did you mean "ticket"?`},
		{"no object", start(`{"triggerType":"record-after-update","condition":"status == 'open'"}`), "nodes.start.config.objectName", "needs the object"},
		{"trigger without its time", start(`{"objectName":"ticket","triggerType":"on_update"}`), "nodes.start.config.triggerType", `did you mean "record-after-update"?`},
		{"trigger with underscores", start(`{"objectName":"ticket","triggerType":"record_before_create"}`), "nodes.start.config.triggerType", `did you mean "record-before-create"?`},
		{"several triggers", start(`{"objectName":"ticket","triggerType":["record-after-create","record-after-update"]}`), "nodes.start.config.triggerType", "string"},
		{"misspelt key", flow{head: `"type":"record_change"`, start: `{"objectName":"ticket","triggertype":"record-after-update"}`}, "nodes.start.config.triggertype", `"triggerType"`},
		{"trigger beside the nodes", flow{head: `"type":"record_change","trigger":{"object":"ticket"}`, nodes: nodes{"a " + tell("{status}")}}, "trigger", "start node"},
		{"zone beside the schedule", start(`{"schedule":"0 8 * * *","timezone":"Europe/Berlin"}`), "nodes.start.config.timezone", `"type": "cron"`},
		{"type without trigger", flow{head: `"type":"record_change"`, start: `{"objectName":"ticket"}`}, "nodes.start.config.triggerType", "nothing would start"},
		{"type without schedule", flow{head: `"type":"schedule"`}, "nodes.start.config.schedule", "nothing would start"},
		{"trigger and schedule", start(`{"objectName":"ticket","triggerType":"record-after-update","schedule":"0 8 * * *"}`), "nodes.start.config.triggerType", "one trigger"},
		{"misspelt field", start(onUpdateIf(`record.staus == "open"`)), "nodes.start.config.condition", `did you mean "status"?`},
		{"misspelt bare field", start(onUpdateIf(`staus == "open"`)), "nodes.start.config.condition", `status"?`},
		{"unknown option", start(onUpdateIf(`record.status == "Closed"`)), "nodes.start.config.condition", `did you mean "closed"?`},
		{"two values at once", start(onUpdateIf(`record.status == "open" && status == 'closed'`)), "nodes.start.config.condition", "can never hold"},
		{"record for previous", start(onUpdateIf(`record.status == "closed" && record.status != "closed"`)), "nodes.start.config.condition", "previous"},
		{"compared with itself", start(onUpdateIf(`record.amount != record.amount`)), "nodes.start.config.condition", "previous"},
		{"two values, in brackets and a list", start(onUpdateIf(`(record.status == "open") && (urgent || amount > 1) && status in ["closed"]`)), "nodes.start.config.condition", "can never hold"},
		{"options of two fields", start(onUpdateIf(`status == record.company.tier`)), "nodes.start.config.condition", "no option in common"},
		{"user and e-mail address", start(onUpdateIf(`owner == $User.Email`)), "nodes.start.config.condition", "never equal"},
		{"envelope without its source", start(`{"objectName":"ticket","triggerType":"record-after-update","condition":{"dialect":"cel","sorce":"urgent"}}`), "nodes.start.config.condition.sorce", `"source"`},
		{"braces in a condition", start(onUpdateIf(`{record.amount} > 1`)), "nodes.start.config.condition", "braces"},
		{"condition is no test", start(onUpdateIf(`record.amount`)), "nodes.start.config.condition", "true or false"},
		{"previous on create", start(`{"objectName":"ticket","triggerType":"record-after-create","condition":"status != previous.status"}`), "nodes.start.config.condition", "always null"},
		{"expand of no lookup", start(`{"objectName":"ticket","triggerType":"record-after-create","expand":["notes"]}`), "nodes.start.config.expand.0", "not a lookup"},
		{"cron in words", start(`{"schedule":"daily"}`), "nodes.start.config.schedule", "not a cron schedule"},
		{"cron with seconds", start(`{"schedule":"0 0 8 * * *"}`), "nodes.start.config.schedule", "not a cron schedule"},
		{"cron out of range", start(`{"schedule":{"type":"cron","expression":"0 25 * * *"}}`), "nodes.start.config.schedule.expression", "25"},
		{"cron on no day", start(`{"schedule":"0 0 30 2 *"}`), "nodes.start.config.schedule", "never run"},
		{"cron interval", start(`{"schedule":"@every 5m"}`), "nodes.start.config.schedule", "intervalMs"},
		{"unknown zone", start(`{"schedule":{"type":"cron","expression":"0 8 * * *","timezone":"Europe/Berlim"}}`), "nodes.start.config.schedule.timezone", "IANA"},
		{"the server's zone", start(`{"schedule":{"type":"cron","expression":"0 8 * * *","timezone":"Local"}}`), "nodes.start.config.schedule.timezone", "IANA"},
		{"interval without length", start(`{"schedule":{"type":"interval"}}`), "nodes.start.config.schedule.intervalMs", "needs intervalMs"},
		{"once without a zone", start(`{"schedule":{"type":"once","at":"2030-01-01 09:00"}}`), "nodes.start.config.schedule.at", "not an instant"},
		{"sweep on text", start(`{"timeRelative":{"object":"ticket","dateField":"subject","offsetDays":[1]}}`), "nodes.start.config.timeRelative.dateField", "date or datetime"},
		{"sweep without days", start(`{"timeRelative":{"object":"ticket","dateField":"due"}}`), "nodes.start.config.timeRelative.offsetDays", "which dates"},
		{"record on a schedule", flow{start: daily, nodes: nodes{"a " + tell("{record.subject}"), "b " + tell("{record.notes}")}}, "nodes.a.config.title", "has no record"},
		{"schedule as a user", flow{start: daily, nodes: nodes{"a " + getMany, "b " + getOne}}, "runAs", `"runAs": "system"`},
		{"schedule calls a user's flow", flow{head: asSystem, start: daily, nodes: nodes{`a subflow {"flowName":"read_as_user"}`}}, "nodes.a.config.flowName", `"runAs": "system"`},
		{"webhook without a secret", start(`{"triggerType":"api"}`), "nodes.start.config.secret", "anybody"},
		{"before-trigger waits", flow{start: beforeUpdate, nodes: nodes{"a " + ping}}, "nodes.a", "cannot wait"},
		{"before-trigger waits in a region", flow{start: beforeUpdate, nodes: nodes{`l loop {"collection":[1],"body":` + body("a "+approval) + `}`}}, "nodes.l.config.body.nodes.a", "cannot wait"},
		{"before-trigger waits two flows down", flow{start: beforeUpdate, nodes: nodes{`a subflow {"flowName":"pause_inside"}`}}, "nodes.a.config.flowName", "cannot wait"},
		{"before-trigger retries", flow{head: `"errorHandling":{"strategy":"retry","maxRetries":2}`, start: beforeUpdate}, "errorHandling", "cannot wait"},
		{"screen in a triggered flow", one(`screen {"fields":[{"name":"why"}]}`), "nodes.n", "nobody can answer"},
		{"approval on a schedule", flow{start: daily, nodes: nodes{"a " + approval}}, "nodes.a", "no stored record"},
		{"continue past errors", flow{head: `"errorHandling":{"strategy":"continue"}`}, "errorHandling.strategy", "fault edge"},
		{"retry without a count", flow{head: `"errorHandling":{"strategy":"retry"}`}, "errorHandling.maxRetries", "needs maxRetries"},
	})
}

func TestMistakesWithVariables(t *testing.T) {
	eachGivesOneError(t, []mistake{
		{"misspelt variable", flow{nodes: nodes{"g " + getOne, "a " + tell("{fuond.subject}")}}, "nodes.a.config.title", `did you mean "found"?`},
		{"misspelt field of a result", flow{nodes: nodes{"g " + getOne, "a " + tell("{found.subjcet}")}}, "nodes.a.config.title", `did you mean "subject"?`},
		{"misspelt field behind a lookup", one(tell("{record.company.nmae}")), "nodes.n.config.title", `did you mean "name"?`},
		{"misspelt field of an item", flow{nodes: nodes{"g " + getMany, loop(tell("{row.subjcet}"))}}, "nodes.l.config.body.nodes.a.config.title", `did you mean "subject"?`},
		{"field that was not read", flow{nodes: nodes{`g get_record {"objectName":"ticket","filter":{"status":"open"},"fields":["subject"],"outputVariable":"found"}`, "a " + tell("{found.notes}")}}, "nodes.a.config.title", `"notes"`},
		{"field of a list", flow{nodes: nodes{"g " + getMany, "a " + tell("{rows.subject}")}}, "nodes.a.config.title", "list"},
		{"read before it is set", flow{nodes: nodes{"a " + tell("{found.subject}"), "b " + tell("{found.notes}"), "g " + getOne}}, "nodes.a.config.title", "read before it is set"},
		{"read in a filter before it is set", flow{nodes: nodes{`g get_record {"objectName":"ticket","filter":{"subject":"{word}"}}`, "a " + set(`"word":"x"`)}}, "nodes.g.config.filter.subject", "read before it is set"},
		{"added to before it is set", one(set(`"total":"{total + 1}"`)), "nodes.n.config.assignments.total", "read before it is set"},
		{"set on one branch", flow{start: onUpdate, nodes: nodes{"d decision", "a " + set(`"x":1`), "b " + tell("{x}")}, edges: edges{"start>d", "d>a" + when("urgent"), "d>b" + otherwise, "a>b"}}, "nodes.b.config.title", "not run on every path"},
		{"set on the other branch", flow{start: onUpdate, nodes: nodes{"d decision", "a " + set(`"x":1`), "b " + tell("{x}")}, edges: edges{"start>d", "d>a" + when("urgent"), "d>b" + otherwise}}, "nodes.b.config.title", "read before it is set"},
		{"items for collection", one(`loop {"items":"{record.labels}","body":` + body("a "+tell("{item}")) + `}`), "nodes.n.config.items", `did you mean "collection"?`},
		{"item of two loops", flow{nodes: nodes{"g " + getMany, loop(`loop {"collection":[1],"iteratorVariable":"row","body":` + body("b "+tell("b")) + `}`)}}, "nodes.l.config.body.nodes.a.config.iteratorVariable", "enclosing loop"},
		{"item after its loop", flow{nodes: nodes{"g " + getMany, loop(tell("a")), "b " + tell("{row.subject}")}}, "nodes.b.config.title", "only inside"},
		{"declared and never set", flow{head: `"variables":[{"name":"x","type":"text"}]`, nodes: nodes{"a " + tell("{x}")}}, "nodes.a.config.title", "nothing sets it"},
		{"declared twice", flow{head: `"variables":[{"name":"x","type":"text"},{"name":"x","type":"number"}]`}, "variables.1.name", "twice"},
		{"default of another type", flow{head: `"variables":[{"name":"x","type":"number","defaultValue":"many"}]`}, "variables.x.defaultValue", "a number"},
		{"error without a fault", one(tell("{$error.message}")), "nodes.n.config.title", "fault edge"},
		{"misspelt output", flow{nodes: nodes{"h " + ping, "a " + tell("{h.respnose.id}")}}, "nodes.a.config.title", `did you mean "response"?`},
		{"output of a later node", flow{nodes: nodes{"a " + tell("{h.status}"), "h " + ping}}, "nodes.a.config.title", "before it has run"},
		{"misspelt outputVariable key", flow{nodes: nodes{`g get_record {"objectName":"ticket","limit":5,"outputVar":"rows"}`, "a " + tell("{rows.0.subject}")}}, "nodes.g.config.outputVar", `"outputVariable"`},
		{"outputVariable of a call", flow{nodes: nodes{`h http {"url":"https://api.example.com","outputVariable":"answer"}`, "a " + tell("{answer.id}")}}, "nodes.h.config.outputVariable", "response"},
		{"outputVariable that is no name", flow{nodes: nodes{`g get_record {"objectName":"ticket","limit":5,"outputVariable":7}`, "a " + tell("{rows.length}")}}, "nodes.g.config.outputVariable", "a string"},
		{"misspelt assignments", flow{nodes: nodes{`a assignment {"asignments":{"x":1}}`, "b " + tell("{x}")}}, "nodes.a.config.asignments", `"assignments"`},
		{"outputVariable in braces", flow{nodes: nodes{`g get_record {"objectName":"ticket","limit":5,"outputVariable":"{rows}"}`, "a " + tell("{rows.0.subject}")}}, "nodes.g.config.outputVariable", `write "rows"`},
		{"assignment to a field", one(set(`"record.status":"closed"`)), "nodes.n.config.assignments.record.status", "update_record"},
		{"one pair as the config", flow{nodes: nodes{`a assignment {"variable":"x","value":1}`, "b " + tell("{x}")}}, "nodes.a.config", `{"assignments": {"x"`},
		{"sum outside the token", flow{nodes: nodes{"a " + set(`"n":0`), "b " + set(`"n":"{n} + 1"`)}}, "nodes.b.config.assignments.n", "{n + 1}"},
		{"unclosed token", one(tell("{record.subject is due {record.due}")), "nodes.n.config.title", "{record.subject}"},
		{"sum without braces", one(set(`"x":"amount * 2"`)), "nodes.n.config.assignments.x", "{amount * 2}"},
		{"object's name for record", one(tell("{ticket.subject} {ticket.due}")), "nodes.n.config.title", `did you mean "record"?`},
		{"oldRecord for previous", flow{start: onUpdateIf("oldRecord.status != status")}, "nodes.start.config.condition", `did you mean "previous"?`},
		{"variables as an object", flow{head: `"variables":{"x":"text"}`, nodes: nodes{"a " + tell("{x}")}}, "variables", "array"},
		{"three braces", one(tell("{{{record.subject}}}")), "nodes.n.config.title", "three braces"},
		{"current_user_id", one(tell("{current_user_id}")), "nodes.n.config.title", "current_user.id"},
		{"loop over one record", flow{nodes: nodes{"g " + getOne, `l loop {"collection":"{found}","body":` + body("a "+tell("{item.subject}")) + `}`}}, "nodes.l.config.collection", "limit above 1"},
		{"approved as a decision", flow{start: onUpdate, nodes: nodes{"ok " + approval, "a " + tell("a"), "z end"}, edges: edges{"start>ok", "ok>a", "a>z" + when(`ok.decision == "approved"`)}}, "edges.e2.condition", `did you mean "approve"?`},
	})
}

func TestMistakesWithRecords(t *testing.T) {
	create := func(fields string) flow {
		return one(`create_record {"objectName":"ticket","fields":{` + fields + `}}`)
	}
	remove := func(rest string) flow { return one(`delete_record {"objectName":"ticket"` + rest + `}`) }
	const fields = "nodes.n.config.fields."
	eachGivesOneError(t, []mistake{
		{"unknown object", flow{nodes: nodes{`g get_record {"objectName":"tickets","filter":{"status":"open"},"outputVariable":"found"}`, "a " + tell("{found.subject}")}}, "nodes.g.config.objectName", `did you mean "ticket"?`},
		{"unknown object in the old spelling", one(`get_record {"object":"tickets","limit":5}`), "nodes.n.config.object", `did you mean "ticket"?`},
		{"required option", create(`"subject":"x"`), fields + "status", "one of open, closed"},
		{"required and blank", create(`"subject":" ","status":"open"`), fields + "subject", "requires"},
		{"misspelt required field", create(`"subjet":"x","status":"open"`), fields + "subjet", `did you mean "subject"?`},
		{"data for fields", one(`update_record {"objectName":"ticket","filter":{"id":"{record.id}"},"data":{"notes":"x"}}`), "nodes.n.config.data", `did you mean "fields"?`},
		{"values for fields", one(`create_record {"objectName":"ticket","values":{"subject":"x"}}`), "nodes.n.config.values", "fields"},
		{"unknown option", one(update(`"status":"Closed"`)), fields + "status", `"closed"`},
		{"option of another field", one(update(`"status":"{record.company.tier}"`)), fields + "status", "does not take"},
		{"unknown option in CEL", one(update(`"status":{"dialect":"cel","source":"record.urgent ? 'open' : 'close'"}`)), fields + "status", `did you mean "closed"?`},
		{"formula", one(update(`"doubled":"x"`)), fields + "doubled", "formula"},
		{"summary", one(`update_record {"objectName":"company","filter":{"id":"{record.company}"},"fields":{"tickets":1}}`), fields + "tickets", "summary"},
		{"system field", one(update(`"updated_at":"{NOW()}"`)), fields + "updated_at", "system field"},
		{"read-only field", one(update(`"score":1`)), fields + "score", "read-only"},
		{"clearing a required field", one(update(`"subject":null`)), fields + "subject", "cannot be cleared"},
		{"text for a number", one(update(`"amount":"lots"`)), fields + "amount", "number"},
		{"number out of range", one(update(`"amount":2000000`)), fields + "amount", "1000000"},
		{"text field for a number", one(update(`"amount":"{record.subject}"`)), fields + "amount", "takes a number"},
		{"number for text", one(update(`"notes":{"dialect":"cel","source":"record.amount"}`)), fields + "notes", "string(record.amount)"},
		{"quoted boolean", one(update(`"urgent":"true"`)), fields + "urgent", "true"},
		{"product outside the token", one(update(`"amount":"{record.amount} * 1.1"`)), fields + "amount", "{record.amount * 1.1}"},
		{"days outside the token", one(update(`"due":"{TODAY()} + 7"`)), fields + "due", "{TODAY() + 7}"},
		{"macro outside a filter", one(update(`"due":"{7_days_from_now}"`)), fields + "due", "{TODAY() + 7}"},
		{"e-mail address for a user", one(update(`"owner":"{$User.Email}"`)), fields + "owner", "{$User.Id}"},
		{"macro for the user", one(update(`"owner":"{current_user_id}"`)), fields + "owner", "current_user.id"},
		{"words around an id", one(update(`"company":"of {record.company}"`)), fields + "company", "an id of company"},
		{"words around an option", one(update(`"status":"was {record.status}"`)), fields + "status", "open, closed"},
		{"words around a date in a filter", remove(`,"multi":true,"filter":{"due":{"$lt":"{TODAY() - 3} days"}}`), "nodes.n.config.filter.due.$lt", "a date"},
		{"empty range in a filter", remove(`,"multi":true,"filter":{"amount":{"$gt":9,"$lt":1}}`), "nodes.n.config.filter", "amount"},
		{"name for an id", one(update(`"company":"Acme Corp"`)), fields + "company", "get_record"},
		{"misspelt runAs", flow{head: `"runas":"system"`, start: onCreate, nodes: nodes{"n " + update(`"score":1`)}}, "runas", `"runAs"`},
		{"function without braces", one(update(`"due":"TODAY()"`)), fields + "due", `write "{TODAY()}"`},
		{"path without braces", one(update(`"notes":"record.subject"`)), fields + "notes", `"{record.subject}"`},
		{"one value for a list", one(update(`"labels":"{record.subject}"`)), fields + "labels", "square brackets"},
		{"id of another object", one(update(`"company":"{record.id}"`)), fields + "company", "an id of company"},
		{"record for its id", flow{start: onUpdate, nodes: nodes{`c create_record {"objectName":"company","fields":{"name":"x"},"outputVariable":"made"}`, "n " + update(`"company":"{made}"`)}}, fields + "company", "{made.id}"},
		{"update of nothing", one(update("")), "nodes.n.config.fields", "changes nothing"},
		{"delete without a filter", remove(""), "nodes.n.config.filter", `"multi": true`},
		{"delete with an empty filter", remove(`,"filter":{}`), "nodes.n.config.filter", `"multi": true`},
		{"delete of several without multi", remove(`,"filter":{"status":"closed"}`), "nodes.n.config.filter", "does not name one id"},
		{"misspelt filter key", remove(`,"fliter":{"id":"{record.id}"}`), "nodes.n.config.fliter", `"filter"`},
		{"recordId for a filter", remove(`,"recordId":"{record.id}"`), "nodes.n.config.recordId", `{"id": `},
		{"misspelt token in a filter", remove(`,"filter":{"owner":"{record.ownr}"}`), "nodes.n.config.filter.owner", `did you mean "owner"?`},
		{"unknown option in a filter", remove(`,"multi":true,"filter":{"status":{"$in":["open","closde"]}}`), "nodes.n.config.filter.status.$in", `"closed"`},
		{"filter on another object's id", one(`delete_record {"objectName":"company","filter":{"id":"{record.id}"}}`), "nodes.n.config.filter.id", "company"},
		{"filter without braces", remove(`,"filter":{"id":"record.id"}`), "nodes.n.config.filter.id", `"{record.id}"`},
		{"one record of all", one(`get_record {"objectName":"ticket"}`), "nodes.n.config.filter", "limit"},
		{"sorted by no field", one(`get_record {"objectName":"ticket","limit":5,"orderBy":["dew"]}`), "nodes.n.config.orderBy.0", "due"},
		{"update of a deleted record", flow{start: `{"objectName":"ticket","triggerType":"record-after-delete"}`, nodes: nodes{"n " + update(`"notes":"x"`)}}, "nodes.n.config.filter", "being deleted"},
		{"pending record with more tests", flow{start: beforeUpdate, nodes: nodes{`n update_record {"objectName":"ticket","filter":{"id":"{record.id}","urgent":true},"fields":{"notes":"x"}}`}}, "nodes.n.config.filter", "alone"},
	})
}

func TestMistakesInOtherNodes(t *testing.T) {
	notify := func(recipients string) flow { return one(`notify {"title":"x","recipients":` + recipients + `}`) }
	approver := func(approver string) flow { return one(`approval {"approvers":[` + approver + `]}`) }
	call := func(rest string) flow { return one(`http {"url":"https://api.example.com",` + rest + `}`) }
	timer := func(duration string) flow {
		return one(`wait "waitEventConfig":{"eventType":"timer","timerDuration":"` + duration + `"}`)
	}
	screen := func(config string) flow { return flow{nodes: nodes{"n screen " + config}} }
	const config = "nodes.n.config."
	eachGivesOneError(t, []mistake{
		{"unknown flow", flow{nodes: nodes{`n subflow {"flowName":"add_on","outputVariable":"r"}`, "a " + tell("{r.total} {n.total}")}}, config + "flowName", `did you mean "add_one"?`},
		{"unknown input", one(`subflow {"flowName":"add_one","input":{"amuont":1}}`), config + "input.amuont", `did you mean "amount"?`},
		{"output as an input", one(`subflow {"flowName":"add_one","input":{"total":1}}`), config + "input.total", "not an input"},
		{"input of another type", one(`subflow {"flowName":"add_one","input":{"amount":"{record.subject}"}}`), config + "input.amount", "a number"},
		{"unknown output", flow{start: onUpdate, nodes: nodes{`n subflow {"flowName":"add_one","outputVariable":"r"}`, "a " + tell("{r.totl}")}}, "nodes.a.config.title", `did you mean "total"?`},
		{"obsolete flow", one(`subflow {"flowName":"retired"}`), config + "flowName", "does not run"},
		{"called flow reads another object", flow{start: `{"objectName":"company","triggerType":"record-after-create"}`, nodes: nodes{`n subflow {"flowName":"tell_owner"}`}}, config + "flowName", "record.owner and record.subject"},
		{"called flow needs a record", flow{start: daily, nodes: nodes{`n subflow {"flowName":"sign_off"}`}}, config + "flowName", "no stored record"},
		{"items of another object", flow{nodes: nodes{"g " + getMany, `n map {"collection":"rows","flowName":"pause","itemObject":"company"}`}}, config + "itemObject", "records of ticket"},
		{"approval of unknown items", flow{head: `"variables":[{"name":"rows","type":"list","isInput":true}]`, nodes: nodes{`n map {"collection":"{rows}","flowName":"sign_off"}`}}, config + "itemObject", "give itemObject"},
		{"wait of a month", timer("P1M"), "nodes.n.waitEventConfig.timerDuration", "P30D"},
		{"signal with a duration", one(`wait "waitEventConfig":{"eventType":"manual","timerDuration":"P1D"}`), "nodes.n.waitEventConfig.timerDuration", "timeoutMs"},
		{"wait in words", timer("2 days"), "nodes.n.waitEventConfig.timerDuration", "not a duration"},
		{"wait until a date", timer("{record.due}"), "nodes.n.waitEventConfig.timerDuration", "timeRelative"},
		{"wait for ages", timer("P99999999999999W"), "nodes.n.waitEventConfig.timerDuration", "too long"},
		{"no title", one(`notify {"recipients":"admin@example.com","message":"x"}`), config + "title", "needs a title"},
		{"link that runs code", one(`notify {"recipients":"admin@example.com","title":"x","actionUrl":"javascript:go()"}`), config + "actionUrl", "cannot link"},
		{"environment for a secret", call(`"headers":{"Authorization":"Bearer {env.KEY}"}`), config + "headers.Authorization", `"$secret"`},
		{"no recipients", notify(`[]`), config + "recipients", "nobody"},
		{"company as recipient", notify(`["{record.company}"]`), config + "recipients.0", "names nobody"},
		{"field name as recipient", notify(`"owner"`), config + "recipients", "{record.owner}"},
		{"recipients in one string", notify(`"a@example.com, b@example.com"`), config + "recipients", "array"},
		{"unknown role", notify(`["role:manger"]`), config + "recipients.0", `did you mean "manager"?`},
		{"reassigning to nobody", one(`approval {"approvers":[{"type":"field","value":"owner"}],"escalation":{"timeoutHours":4,"action":"reassign"}}`), config + "escalation.escalateTo", "who is asked instead"},
		{"escalation without a time", one(`approval {"approvers":[{"type":"manager"}],"escalation":{}}`), config + "escalation.timeoutHours", "how many hours"},
		{"escalation to nobody", one(`approval {"approvers":[{"type":"manager"}],"escalation":{"timeoutHours":4,"escalateTo":"manger"}}`), config + "escalation.escalateTo", `did you mean "manager"?`},
		{"unknown position", approver(`{"type":"position","value":"manger"}`), config + "approvers.manger.value", `did you mean "manager"?`},
		{"approver field of numbers", approver(`{"type":"field","value":"amount"}`), config + "approvers.amount.value", "cannot name an approver"},
		{"misspelt approver expression", approver(`{"type":"expression","value":"current.ownr"}`), config + "approvers.0.value", `did you mean "owner"?`},
		{"quorum out of reach", one(`approval {"behavior":"quorum","minApprovals":2,"approvers":[{"type":"user","value":"admin@example.com"}]}`), config + "minApprovals", "can never"},
		{"status field without the options", one(`approval {"approvalStatusField":"status","approvers":[{"type":"field","value":"owner"}]}`), config + "approvalStatusField", "pending"},
		{"relative URL", one(`http {"url":"/api/items"}`), config + "url", "absolute URL"},
		{"file URL", one(`http {"url":"file:///tmp/items"}`), config + "url", "absolute URL"},
		{"member of a webhook's body by its bare name", flow{start: `{"triggerType":"api","secret":"{$secret.hook}"}`, nodes: nodes{"n " + tell("{plate}")}}, config + "title", "write record.plate"},
		{"misspelt variable in a filter", flow{nodes: nodes{"a " + set(`"currentTask":{"id":"x"}`), `n get_record {"objectName":"ticket","filter":{"id":"{curretnTask.id}"}}`}}, config + "filter.id", `did you mean "currentTask"?`},
		{"token after the host", one(`http {"url":"https://example.com{record.subject}"}`), config + "url", "part of the host"},
		{"body without a method", call(`"body":{"a":1}`), config + "method", `"POST"`},
		{"body as JSON text", call(`"method":"POST","body":"{\"text\": \"{record.subject}\"}"`), config + "body", "the object itself"},
		{"header of two lines", call(`"headers":{"X-Note":"a\r\nb"}`), config + "headers.X-Note", "one line"},
		{"secret in a message", one(tell("{$secret.key}")), config + "title", "only in a flow's http node"},
		{"secret in a variable", one(set(`"key":"{$secret.key}"`)), config + "assignments.key", "only in a flow's http node"},
		{"secret in an expression", call(`"method":"POST","body":{"dialect":"cel","source":"size($secret.key)"}`), config + "body", "cannot be computed with"},
		{"select without options", screen(`{"fields":[{"name":"size","type":"select"}]}`), config + "fields.size.options", "nothing to choose"},
		{"default that is no option", screen(`{"fields":[{"name":"size","type":"select","defaultValue":"huge","options":[{"value":"large"}]}]}`), config + "fields.size.defaultValue", "large"},
		{"unknown type of question", screen(`{"fields":[{"name":"size","type":"numbr"}]}`), config + "fields.size.type", `did you mean "number"?`},
		{"edit of no record", screen(`{"objectName":"ticket","mode":"edit"}`), config + "recordId", "needs its record"},
		{"unknown default of a form", screen(`{"objectName":"ticket","defaults":{"subjet":"x"}}`), config + "defaults.subjet", `did you mean "subject"?`},
	})
}

func TestMistakesInKeysOfObjectStack18(t *testing.T) {
	ask := func(field string) flow { return flow{nodes: nodes{`n screen {"fields":[{"name":"x",` + field + `}]}`}} }
	const manager = `[{"type":"manager"}]`
	eachGivesOneError(t, []mistake{
		{"unknown capability", flow{head: `"requiredPermissions":["setup.acces"]`}, "requiredPermissions.0", `"setup.access"`},
		{"fallback to nobody", one(`approval {"approvers":` + manager + `,"onEmptyApprovers":"fallback"}`), "nodes.n.config.fallbackApprovers", "names nobody"},
		{"fallback that is never asked", one(`approval {"approvers":` + manager + `,"fallbackApprovers":` + manager + `}`), "nodes.n.config.onEmptyApprovers", "never be asked"},
		{"bound on text", ask(`"max":3`), "nodes.n.config.fields.x.type", "no min or max"},
		{"bounds that cross", ask(`"type":"number","min":4,"max":3`), "nodes.n.config.fields.x.max", "swap"},
		{"reference on text", ask(`"reference":"company"`), "nodes.n.config.fields.x.type", "no reference"},
		{"unknown reference", ask(`"type":"lookup","reference":"compny"`), "nodes.n.config.fields.x.reference", `"company"`},
	})
}

func TestUnsupportedFeaturesAreRefusedByName(t *testing.T) {
	const literal = "hunter2hunter2"
	call := func(rest string) flow { return one(`http {"method":"POST",` + rest + `}`) }
	const url, config = `"url":"https://api.example.com",`, "nodes.n.config."
	for _, m := range []mistake{
		{"script", flow{nodes: nodes{`n script {"function":"f","outputVariable":"r"}`, "a " + tell("{r}")}}, "nodes.n.type", "assignment"},
		{"connector", one(`connector_action "connectorConfig":{"connectorId":"slack","actionId":"post"}`), "nodes.n.type", "http"},
		{"gateway", one(`parallel_gateway`), "nodes.n.type", "parallel node"},
		{"wait with a literal secret", one(`wait "waitEventConfig":{"eventType":"webhook","secret":"hunter2"}`), "nodes.n.waitEventConfig.secret", "$secret"},
		{"team", one(`approval {"approvers":[{"type":"team","value":"x"}]}`), config + "approvers.x.type", "position"},
		{"channel", one(`notify {"recipients":"admin@example.com","title":"x","channels":["slack"]}`), config + "channels.0", "http"},
		{"webhook secret", flow{start: `{"triggerType":"api","secret":"` + literal + `"}`}, "nodes.start.config.secret", "{$secret.name}"},
		{"signing secret", call(url + `"signingSecret":"` + literal + `"`), config + "signingSecret", "{$secret.name}"},
		{"bearer token", call(url + `"headers":{"Authorization":"Bearer ` + literal + `"}`), config + "headers.Authorization", "{$secret.name}"},
		{"key in the body", call(url + `"body":{"auth":{"client_secret":"` + literal + `"}}`), config + "body.auth.client_secret", "{$secret.name}"},
		{"key in the query", call(`"url":"https://api.example.com/?id={record.id}&api_key=` + literal + `"`), config + "url", "{$secret.name}"},
		{"password in the URL", call(`"url":"https://me:` + literal + `@api.example.com/"`), config + "url", "{$secret.name}"},
	} {
		t.Run(m.name, func(t *testing.T) {
			errs := checked(m.flow.named("subject")).Errors
			wantOne(t, errs, m.path, m.words)
			if err := errs.Err(); problem.CodeOf(err) != problem.Unsupported || strings.Contains(err.Error(), literal) {
				t.Errorf("want the code unsupported and no secret repeated, got %s: %v", problem.CodeOf(err), err)
			}
		})
	}
}
