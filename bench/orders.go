package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/draftgate/draftgate/internal/testing/harness"
)

// A second app, unlike the tasks: private records under a row rule, decimals,
// instants, lists, a formula, a validation, a unique field and a roll-up.

// ordersEach is how many orders share a customer, and so match an indexed query.
const ordersEach = 50

var regions = []string{"north", "south", "east", "west", "abroad"}

func ordersApp() []harness.Item {
	return []harness.Item{
		harness.NewItem("object", "customer", `{"label":"Customer","sharingModel":"public_read","fields":{"name":{"type":"text","required":true},
			"spent":{"type":"summary","summaryOperations":{"object":"sale","field":"amount","function":"sum"}}}}`),
		harness.NewItem("object", "sale", `{"label":"Sale","sharingModel":"private","nameField":"code","indexes":[{"fields":["placed_at"]}],"fields":{
			"code":{"type":"text","required":true,"unique":true},"customer":{"type":"lookup","reference":"customer"},"region":`+selectField(regions)+`,
			"amount":{"type":"currency","scale":2},"gross":{"type":"formula","expression":"record.amount * 1.2","scale":2},"placed_at":{"type":"datetime"},
			"labels":{"type":"tags"},"remark":{"type":"textarea","searchable":true}},
			"validations":[{"type":"script","name":"not_negative","condition":"record.amount < 0","message":"The amount cannot be negative."}]}`),
		harness.NewItem("view", "sale", `{"list":{"type":"grid","data":{"provider":"object","object":"sale"},"columns":["code","customer","region","amount","placed_at"],"sort":[{"field":"placed_at","order":"desc"}]}}`),
		harness.NewItem("dataset", "sales", `{"label":"Sales","object":"sale","dimensions":[{"name":"region","field":"region"}],"measures":[{"name":"revenue","aggregate":"sum","field":"amount"}]}`),
		harness.NewItem("dashboard", "overview", `{"label":"Overview","widgets":[{"id":"by_region","type":"bar","dataset":"sales","dimensions":["region"],"values":["revenue"]}]}`),
		harness.NewItem("permission", "northern", `{"objects":{"sale":{"allowRead":true,"readScope":"org"},"customer":{"allowRead":true}},
			"rowLevelSecurity":[{"name":"north_only","object":"sale","operation":"select","using":"region == 'north'"}]}`),
		harness.NewItem("action", "flag_sale", `{"label":"Flag","objectName":"sale","operation":"update","patch":{"labels":["flagged"]},"locations":["record_header"],
			"ai":{"exposed":true,"description":"Marks one sale so that somebody looks at it again."}}`),
		harness.NewItem("flow", "ask_name", `{"label":"Ask","type":"screen","nodes":[{"id":"start","type":"start","label":"Start"},
			{"id":"ask","type":"screen","label":"Ask","config":{"fields":[{"name":"answer","type":"text","required":true}]}}],"edges":[{"id":"e","source":"start","target":"ask"}]}`),
		harness.NewItem("action", "ask_name", `{"label":"Ask","type":"flow","target":"ask_name","ai":{"exposed":true,"description":"Asks for one line of text and then does nothing."}}`),
	}
}

var remarkWords = strings.Fields("parcel courier delayed invoice größe 审批 gift wrap fragile pallet refund doorstep neighbour weekend customs signature")

func saleJSON(i int, code, customerID string) string {
	t := taskAt(i)
	remark := make([]string, 4+t.points)
	for w := range remark {
		remark[w] = remarkWords[(t.cost>>w+w)%len(remarkWords)]
	}
	placed := time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(i) * time.Minute)
	return fmt.Sprintf(`{"code":%q,"customer":%q,"region":%q,"amount":%d.%02d,"placed_at":%q,"labels":["web","batch-%d"],"remark":"%s"}`,
		code, customerID, regions[i%len(regions)], t.cost/100, t.cost%100, placed.Format(time.RFC3339), i%7, strings.Join(remark, " "))
}

func saleCode(i int) string { return fmt.Sprintf("S-%07d", i) }

// filler returns count items that use each other but nothing of the apps: an object, its view and three flows, again and again.
func filler(count int) (items []harness.Item) {
	for i := 0; len(items) < count; i++ {
		name := fmt.Sprint("filler_", i)
		items = append(items, ticketObject(name),
			harness.NewItem("view", name, fmt.Sprintf(`{"list":{"type":"grid","data":{"provider":"object","object":%q},"columns":["title","stage"]}}`, name)))
		for f := range 3 {
			items = append(items, triageFlow(fmt.Sprint(name, "_flow_", f), "Triage", name))
		}
	}
	return items[:count]
}
