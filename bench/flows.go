package main

import "fmt"

// tenNodeFlow has a condition, a decision, data nodes and templates. n varies its expressions.
func tenNodeFlow(n int) string {
	return fmt.Sprintf(`{"name":"escalate","label":"Escalate","type":"record_change","nodes":[`+
		`{"id":"start","type":"start","label":"Start","config":{"objectName":"bench_task","triggerType":"record-after-update","condition":"record.status == 'review' && previous.status != 'review' && record.cost > %d"}},`+
		`{"id":"find","type":"get_record","label":"Find","config":{"objectName":"bench_project","filter":{"id":"{record.project}"},"outputVariable":"found"}},`+
		`{"id":"word","type":"assignment","label":"Word","config":{"assignments":{"heading":"Review {record.title} of {found.title}"}}},`+
		`{"id":"size","type":"decision","label":"Large?"},`+
		`{"id":"raise","type":"update_record","label":"Raise","config":{"objectName":"bench_task","filter":{"id":"{record.id}"},"fields":{"priority":"high"}}},`+
		`{"id":"open","type":"create_record","label":"Open","config":{"objectName":"bench_ticket","fields":{"title":"{heading}","stage":"fresh"}}},`+
		`{"id":"lower","type":"update_record","label":"Lower","config":{"objectName":"bench_task","filter":{"id":"{record.id}"},"fields":{"priority":"low"}}},`+
		`{"id":"tell","type":"notify","label":"Tell","config":{"recipients":"{record.contact}","title":"{heading}"}},`+
		`{"id":"date","type":"update_record","label":"Date","config":{"objectName":"bench_task","filter":{"id":"{record.id}"},"fields":{"due_date":"{TODAY() + 7}"}}},`+
		`{"id":"end","type":"end","label":"End"}],"edges":[`+
		`{"id":"e1","source":"start","target":"find"},{"id":"e2","source":"find","target":"word"},{"id":"e3","source":"word","target":"size"},`+
		`{"id":"e4","source":"size","target":"raise","condition":"record.points > %d"},{"id":"e5","source":"size","target":"lower","isDefault":true},`+
		`{"id":"e6","source":"raise","target":"open"},{"id":"e7","source":"open","target":"tell"},{"id":"e8","source":"lower","target":"tell"},`+
		`{"id":"e9","source":"tell","target":"date"},{"id":"e10","source":"date","target":"end"}]}`, n, n+1)
}

// denseFlow has ten nodes too, but five conditions and formulas, a call and a path through a lookup.
func denseFlow(n int) string {
	return fmt.Sprintf(`{"name":"invoice","label":"Invoice finished work","type":"record_change","status":"active","nodes":[`+
		`{"id":"start","type":"start","label":"Task is done","config":{"objectName":"bench_task","triggerType":"record-after-update","condition":"record.status == 'done' && previous.status != 'done' && record.billable"}},`+
		`{"id":"price","type":"assignment","label":"Price it","config":{"assignments":{"amount":{"dialect":"cel","source":"record.cost * 1.2 + record.points * %d"},"subject":"{record.title} for {record.project.title}"}}},`+
		`{"id":"route","type":"decision","label":"How large?","config":{"conditions":[{"label":"Large","expression":"amount > 10000 || record.priority == 'high'"},{"label":"Small","expression":"amount < 100 && record.priority in ['low', 'normal']"}]}},`+
		`{"id":"ticket","type":"create_record","label":"Ask for a check","config":{"objectName":"bench_ticket","fields":{"title":"Check {subject}","stage":"fresh"},"outputVariable":"check"}},`+
		`{"id":"warn","type":"notify","label":"Tell the owner","config":{"recipients":"{record.owner_id}","title":"Large invoice: {subject}","message":"{amount} is waiting in {check.title}."}},`+
		`{"id":"waive","type":"update_record","label":"Waive it","config":{"objectName":"bench_task","filter":{"id":"{record.id}"},"fields":{"billable":false,"notes":"Waived on {TODAY()}"}}},`+
		`{"id":"send","type":"http","label":"Send to billing","config":{"url":"https://billing.example.com/invoices","method":"POST","body":{"task":"{record.id}","subject":"{subject}","amount":"{amount}"}}},`+
		`{"id":"late","type":"decision","label":"Was it late?"},`+
		`{"id":"note","type":"update_record","label":"Note the delay","config":{"objectName":"bench_task","filter":{"id":"{record.id}"},"fields":{"notes":"Invoiced after {record.due_date}"}}},`+
		`{"id":"end","type":"end","label":"End"}],"edges":[`+
		`{"id":"e1","source":"start","target":"price"},{"id":"e2","source":"price","target":"route"},`+
		`{"id":"e3","source":"route","target":"ticket","label":"Large"},{"id":"e4","source":"route","target":"waive","label":"Small"},{"id":"e5","source":"route","target":"send","isDefault":true},`+
		`{"id":"e6","source":"ticket","target":"warn"},{"id":"e7","source":"warn","target":"end"},{"id":"e8","source":"waive","target":"end"},{"id":"e9","source":"send","target":"late"},`+
		`{"id":"e10","source":"late","target":"note","condition":"record.due_date < today() && record.points > %[1]d"},{"id":"e11","source":"late","target":"end","isDefault":true},{"id":"e12","source":"note","target":"end"}]}`, n)
}

func proposing(flow func(n int) string) func(*connection, credential) error {
	return func(c *connection, as credential) error {
		return c.tool(as, "propose_flow", `{"flow":%s}`, flow(c.rand.IntN(1e9))).has(`"ok":true`).err
	}
}
