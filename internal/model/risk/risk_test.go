package risk_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/base/jsondoc"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/risk"
)

func flowOf(settings, node string) string {
	return `{"label":"F","type":"autolaunched",` + settings + `"nodes":[{"id":"s","type":"start","label":"S"},{"id":"n","label":"N",` + node + `}],
		"edges":[{"id":"e","source":"s","target":"n"}]}`
}

func started(config, node string) string {
	return strings.Replace(flowOf("", node), `"label":"S"`, `"label":"S","config":`+config, 1)
}

// copies is a flow that puts a token into the subject of a ticket that changes.
func copies(token string) string {
	return strings.Replace(started(`{"objectName":"ticket","triggerType":"record-after-create"}`,
		`"type":"update_record","config":{"objectName":"ticket","filter":{"id":"{record.id}"},"fields":{"subject":"It is `+token+`"}}`), "autolaunched", "record_change", 1)
}

func onVisit(node string) string {
	return strings.Replace(started(`{"objectName":"visit","triggerType":"record-after-create"}`, node), "autolaunched", "record_change", 1)
}

func reads(object, more string) string {
	return `"type":"get_record","config":{"objectName":"` + object + `","limit":9,"outputVariable":"found"` + more + `}`
}

// keeps is a flow that reads a site by its id, and puts an expression's value into a variable.
func keeps(source string) string {
	return `{"label":"F","type":"autolaunched","edges":[{"id":"e","source":"s","target":"n"},{"id":"f","source":"n","target":"k"}],"nodes":[
		{"id":"s","type":"start","label":"S"},{"id":"n","type":"get_record","label":"N","config":{"objectName":"site","filter":{"id":"x"},"outputVariable":"site"}},
		{"id":"k","label":"K",` + assigns(source) + `}]}`
}

func assigns(source string) string {
	return `"type":"assignment","config":{"assignments":{"kept":{"dialect":"cel","source":"` + source + `"}}}`
}

func onTicket(node string) string { return strings.Replace(onVisit(node), "visit", "ticket", 1) }

func tells(token string) string {
	return `"type":"notify","config":{"recipients":"member@example.com","title":"It is ` + token + `"}`
}

const (
	ends       = `"type":"end"`
	asSystem   = `"runAs":"system",`
	exposed    = `"ai":{"exposed":true,"description":"Does one small thing to the ticket that it is given."}`
	ownPolicy  = `"rowLevelSecurity":[{"name":"small","object":"ticket","operation":"all","using":"large == false"}]`
	readTicket = `"objects":{"ticket":{"allowRead":true}}`
)

var published = map[string]string{
	"object/ticket": `{"label":"Ticket","sharingModel":"public_read","requiredPermissions":["desk.use"],"enable":{"apiMethods":["get","list"]},"fields":{
		"subject":{"type":"text"},"amount":{"type":"number"},"large":{"type":"formula","expression":"record.amount > 9","returnType":"boolean"},
		"status":{"type":"select","options":[{"label":"Open","value":"open"},{"label":"Closed","value":"closed"}]},
		"phone":{"type":"text","maskingRule":"phone"},"pin":{"type":"password"},"code":{"type":"text","readonly":true,"internal":true},
		"pay":{"type":"number","requiredPermissions":["desk.use"]},"parent":{"type":"lookup","reference":"vault"}}}`,
	"object/vault": `{"access":{"default":"private"},"fields":{"name":{"type":"text"}}}`,
	"object/site": `{"fields":{"secret":{"type":"text","requiredPermissions":["desk.use"]},"size":{"type":"number"},"big":{"type":"formula","expression":"record.size > 9"},
		"number":{"type":"autonumber","autonumberFormat":"{secret}-{0000}"}}}`,
	"object/visit":        `{"fields":{"site":{"type":"lookup","reference":"site"},"far":{"type":"formula","expression":"record.site.big","returnType":"boolean"}}}`,
	"permission/visitor":  `{"objects":{},"tabPermissions":{"desk":"hidden"},"rowLevelSecurity":[{"name":"near","object":"visit","operation":"all","using":"far == false"}]}`,
	"object/country":      `{"fields":{"code":{"type":"text"},"rank":{"type":"number"},"motto":{"type":"text"}}}`,
	"object/city":         `{"fields":{"country":{"type":"lookup","reference":"country"},"top":{"type":"formula","expression":"record.country.rank == 1","returnType":"boolean"}}}`,
	"object/shop":         `{"fields":{"city":{"type":"lookup","reference":"city"},"prime":{"type":"formula","expression":"record.city.top","returnType":"boolean"}}}`,
	"permission/shopper":  `{"objects":{},"rowLevelSecurity":[{"name":"home","object":"shop","operation":"all","using":"city.country.code == 'de' && prime == true"}]}`,
	"flow/offered":        flowOf("", ends),
	"action/offer":        `{"label":"Offer","type":"flow","target":"offered","objectName":"ticket",` + exposed + `}`,
	"flow/closed_hook":    strings.Replace(started(`{"triggerType":"api","secret":"{$secret.hook}"}`, ends), `"autolaunched"`, `"api","status":"obsolete"`, 1),
	"capability/desk.use": `{}`,
	"capability/unused":   `{}`,
	"permission/reader":   `{` + readTicket + `}`,
	"permission/limited":  `{"isDefault":true,` + readTicket + `,"fields":{"ticket.amount":{"readable":false}},` + ownPolicy + `}`,
	"permission/wide":     `{"objects":{"*":{"allowRead":true,"allowEdit":true},"ticket":{"allowRead":true}}}`,
	"position/clerk":      `{"label":"Clerk","permissionSets":["reader","limited"]}`,
	"sharing_rule/open":   `{"type":"criteria","object":"vault","condition":"name == 'a'","sharedWith":{"type":"position","value":"clerk"}}`,
	"flow/plain":          flowOf("", ends),
	"flow/tells_pay":      flowOf("", tells("{record.pay}")),
	"flow/gated":          flowOf(`"requiredPermissions":["desk.use"],`, ends),
	"flow/helper":         flowOf("", ends),
	"flow/privileged":     flowOf(asSystem, `"type":"subflow","config":{"flowName":"helper"}`),
	"flow_test/works":     `{"flow":"plain","expect":{"triggered":true}}`,
	"action/run_plain":    `{"label":"Run","type":"flow","target":"plain","objectName":"ticket","requiredPermissions":["desk.use"],"visible":"record.status == 'open'"}`,
	"app/desk":            `{"label":"Desk","requiredPermissions":["desk.use"]}`,
	"skill/triage":        `{"label":"Triage","tools":[],"instructions":"Be brief."}`,
}

// change judges a merge patch of an item, its creation, or with "" its deletion.
func change(t *testing.T, item, patch string) []risk.Risk {
	t.Helper()
	keyOf := func(text string) metadata.Key {
		itemType, name, _ := strings.Cut(text, "/")
		return metadata.Key{Type: metadata.Type(itemType), Name: name}
	}
	var items []catalog.Item
	for name, definition := range published {
		items = append(items, catalog.Item{Key: keyOf(name), Raw: []byte(definition)})
	}
	live, key := catalog.Build(items...), keyOf(item)
	for name := range published {
		if errs := live.Get(keyOf(name)).Errors; len(errs) > 0 {
			t.Fatalf("%s: %v", name, errs.Strings())
		}
	}
	var after []byte
	if patch != "" {
		var err error
		if after, _, err = jsondoc.Merge([]byte(cmp.Or(published[item], "{}")), []byte(patch)); err != nil {
			t.Fatal(err)
		}
	}
	next := live.With(catalog.Item{Key: key, Raw: after})
	if entry := next.Get(key); entry != nil && len(entry.Errors) > 0 {
		t.Fatalf("%s: %v", patch, entry.Errors.Strings())
	}
	return risk.Of(live, next, key)
}

func TestRisks(t *testing.T) {
	for _, c := range []struct{ item, patch, want string }{
		{"object/memo", `{"sharingModel":"public_read_write","fields":{"text":{"type":"text"}}}`, ""},
		{"object/ticket", `{"label":"Case","sharingModel":"private","fields":{"due":{"type":"date"}}}`, ""},
		{"object/ticket", `{"fields":{"subject":null,"title":{"type":"text","renamedFrom":"subject"}}}`, ""},
		{"object/ticket", `{"fields":{"subject":null}}`, "data_hidden"},
		{"object/ticket", `{"fields":{"status":{"options":[{"label":"Open","value":"open"}]}}}`, "data_hidden"},
		{"object/ticket", `{"fields":{"subject":{"type":"textarea"}}}`, "data_converted"},
		{"object/vault", ``, "data_hidden"},
		{"object/ticket", `{"sharingModel":"public_read_write"}`, "access_widened"},
		{"object/ticket", `{"requiredPermissions":null}`, "access_widened"},
		{"object/ticket", `{"enable":null}`, "access_widened"},
		{"object/vault", `{"access":null}`, "access_widened"},
		{"object/ticket", `{"fields":{"phone":{"maskingRule":null}}}`, "access_widened"},
		{"object/ticket", `{"fields":{"phone":{"maskingRule":{"keepHead":9,"keepTail":9}}}}`, "access_widened"},
		{"object/ticket", `{"fields":{"phone":null,"number":{"type":"text","renamedFrom":"phone"}}}`, "access_widened"},
		{"object/ticket", `{"fields":{"pin":{"type":"text"}}}`, "access_widened data_converted"},
		{"object/ticket", `{"fields":{"code":{"internal":null}}}`, "access_widened"},
		{"object/ticket", `{"fields":{"code":{"readonly":false}}}`, "access_widened"},
		{"object/ticket", `{"fields":{"pay":{"requiredPermissions":[]}}}`, "access_widened"},
		{"object/ticket", `{"fields":{"total":{"type":"number","renamedFrom":"amount"}}}`, "access_widened"},
		{"object/ticket", `{"fields":{"large":{"expression":"false"}}}`, "access_widened"},
		{"object/ticket", `{"fields":{"parent":{"deleteBehavior":"cascade"}}}`, "access_widened deletes_records"},
		{"object/ticket", `{"actions":[{"name":"embedded","label":"E","type":"flow","target":"privileged"}]}`, "runs_as_system"},
		{"object/ticket", `{"fields":{"copy":{"type":"number","defaultValue":{"dialect":"cel","source":"record.pay"}}}}`, "access_widened"},
		{"object/ticket", `{"fields":{"copy":{"type":"text","defaultValue":{"dialect":"cel","source":"record.subject"}}}}`, ""},
		{"object/site", `{"fields":{"big":{"expression":"false"}}}`, "access_widened"},
		{"object/site", `{"fields":{"number":{"autonumberFormat":"{0000}"}}}`, "access_widened"},

		{"object/country", `{"fields":{"motto":{"defaultValue":"de"}}}`, ""},
		{"object/country", `{"fields":{"code":{"defaultValue":"de"}}}`, "access_widened"},
		{"object/country", `{"fields":{"rank":{"defaultValue":1}}}`, "access_widened"},
		{"permission/visitor", `{"tabPermissions":null}`, "access_widened"},
		{"permission/reader", `{"label":"Reader","objects":{"ticket":{"allowRead":false}}}`, ""},
		{"permission/reader", `{"fields":{"ticket.amount":{"readable":false}}}`, ""},
		{"permission/reader", ``, ""},
		{"permission/wide", `{"objects":{"*":{"allowEdit":null}}}`, ""},
		{"permission/fresh", `{` + readTicket + `}`, "access_widened"},
		{"permission/reader", `{"objects":{"ticket":{"viewAllRecords":true}}}`, "access_widened"},
		{"permission/reader", `{"objects":{"ticket":{"readScope":"org"}}}`, "access_widened"},
		{"permission/reader", `{"isDefault":true}`, "access_widened"},
		{"permission/reader", `{"systemPermissions":["desk.use"]}`, "access_widened"},
		{"permission/reader", `{"fields":{"ticket.amount":{}}}`, "access_widened"},
		{"permission/reader", `{` + ownPolicy + `}`, "access_widened"},
		{"permission/wide", `{"objects":{"ticket":null}}`, "access_widened"},
		{"permission/wide", `{"objects":{"vault":{"allowRead":true}}}`, "access_widened"},
		{"permission/limited", `{"fields":null}`, "access_widened"},
		{"permission/limited", `{"rowLevelSecurity":[]}`, "access_widened"},
		{"permission/limited", `{` + strings.Replace(ownPolicy, `"all"`, `"all","enabled":false`, 1) + `}`, "access_widened"},
		{"permission/limited", `{` + strings.Replace(ownPolicy, `"all"`, `"select"`, 1) + `}`, "access_widened"},
		{"permission/limited", `{` + strings.Replace(ownPolicy, `"all"`, `"all","label":"Small"`, 1) + `}`, ""},
		{"permission/limited", `{"isDefault":false}`, "access_widened"},
		{"permission/limited", ``, "access_widened"},
		{"position/clerk", `{"permissionSets":["limited"]}`, ""},
		{"position/clerk", `{"permissionSets":["reader"]}`, "access_widened"},
		{"position/clerk", `{"permissionSets":["reader","limited","wide"]}`, "access_widened"},
		{"position/clerk", ``, "access_widened"},
		{"flow/gated", `{"label":"Renamed"}`, ""},
		{"flow/gated", `{"requiredPermissions":null}`, "access_widened"},
		{"capability/unused", ``, "access_widened"},
		{"sharing_rule/open", `{"active":false}`, ""},
		{"sharing_rule/open", `{"label":"Open"}`, ""},
		{"sharing_rule/open", ``, ""},
		{"sharing_rule/open", `{"accessLevel":"edit"}`, "access_widened"},
		{"sharing_rule/open", `{"condition":"name != 'a'"}`, "access_widened"},

		{"flow/plain", `{"label":"Other"}`, ""},
		{"flow/plain", `{"runAs":"system"}`, "runs_as_system"},
		{"flow/privileged", `{"runAs":"user"}`, "runs_as_system"},
		{"flow/privileged", ``, "runs_as_system"},
		{"flow/helper", `{"label":"Other"}`, "runs_as_system"},
		{"flow/plain", flowOf("", `"type":"subflow","config":{"flowName":"privileged"}`), "runs_as_system"},
		{"flow/plain", flowOf("", `"type":"http","config":{"url":"https://api.example.com/x"}`), "calls_outside"},
		{"flow/plain", flowOf("", `"type":"delete_record","config":{"objectName":"ticket","filter":{"status":"closed"},"multi":true}`), "deletes_records runs_as_user"},
		{"flow/fresh", copies("{record.status}"), ""},
		{"flow/fresh", copies("{record.pay}"), "access_widened"},
		{"flow/fresh", copies("{record.large}"), "access_widened"},
		{"flow/plain", flowOf("", `"type":"wait","waitEventConfig":{"eventType":"webhook","secret":"{$secret.hook}"}`), "access_widened"},
		{"flow/fresh", strings.Replace(started(`{"objectName":"ticket","triggerType":"record-after-create"}`,
			`"type":"assignment","config":{"assignments":{"all":"{record}"}}`), "autolaunched", "record_change", 1), "access_widened"},
		{"flow/plain", flowOf("", reads("vault", "")), "runs_as_user"},
		{"flow/plain", flowOf("", reads("site", `,"fields":["size"]`)), "runs_as_user"},
		{"flow/plain", flowOf("", reads("site", `,"fields":["secret"]`)), "access_widened runs_as_user"},
		{"flow/plain", flowOf("", reads("site", `,"fields":["size"],"filter":{"secret":"a"}`)), "access_widened runs_as_user"},
		{"flow/plain", flowOf("", reads("site", "")), "runs_as_user"},
		{"flow/plain", flowOf(`"variables":[{"name":"found","type":"list","isOutput":true}],`, reads("site", "")), "access_widened runs_as_user"},
		{"flow/fresh", onVisit(tells("{record.site.size}")), ""},
		{"flow/fresh", onVisit(tells("{record.site.secret}")), "access_widened"},
		{"flow/fresh", onTicket(`"type":"subflow","config":{"flowName":"tells_pay"}`), "access_widened"},
		{"flow/fresh", onTicket(assigns(`'About ' + record.subject`)), ""},
		{"flow/fresh", onTicket(assigns(`record.\npay`)), "access_widened"},
		{"flow/fresh", onTicket(assigns(`[record]`)), "access_widened"},
		{"flow/fresh", onTicket(assigns(`vars.record`)), "access_widened"},
		{"flow/fresh", onTicket(assigns(`vars['record']`)), "access_widened"},
		{"flow/plain", keeps(`site == null ? 0.0 : site.size`), "runs_as_user"},
		{"flow/plain", keeps(`site.secret`), "access_widened runs_as_user"},
		{"flow/plain", keeps(`site`), "access_widened runs_as_user"},
		{"flow/plain", keeps(`// it's all\nsite`), "access_widened runs_as_user"},
		{"flow/plain", keeps(`n.record`), "access_widened runs_as_user"},
		{"flow/plain", flowOf("", tells("{record.pay}")), "access_widened"},
		{"action/run_plain", `{"target":"tells_pay"}`, "access_widened"},
		{"flow/closed_hook", `{"status":"active"}`, "access_widened"},
		{"flow/offered", `{"label":"Other"}`, "access_widened exposed_to_ai"},
		{"flow_test/fresh", `{"flow":"plain","expect":{"triggered":true}}`, ""},
		{"flow_test/works", `{"expect":{"triggered":false}}`, "test_changed"},
		{"flow_test/works", ``, "test_changed"},
		{"action/run_plain", `{"label":"Go"}`, ""},
		{"action/run_plain", `{"target":"privileged"}`, "runs_as_system"},
		{"action/run_plain", `{"requiredPermissions":[]}`, "access_widened"},
		{"action/run_plain", `{"visible":true}`, "access_widened"},
		{"action/run_plain", `{` + exposed + `}`, "access_widened agent_instruction exposed_to_ai"},
		{"action/leave", `{"label":"Leave","type":"url","target":"https://example.com"}`, "calls_outside"},
		{"app/desk", `{"label":"Help"}`, ""},
		{"app/desk", `{"requiredPermissions":[]}`, "access_widened"},
		{"app/desk", `{"navigation":[{"id":"out","type":"url","label":"Out","url":"https://example.com"}]}`, "calls_outside"},
		{"seed/vault", `{"object":"vault","records":[{"name":"a"}]}`, "runs_as_system"},
		{"skill/triage", `{"instructions":"Be long."}`, "agent_instruction"},
	} {
		t.Run(c.item, func(t *testing.T) {
			risks := change(t, c.item, c.patch)
			var kinds []string
			for _, r := range risks {
				kinds = append(kinds, string(r.Kind))
			}
			slices.Sort(kinds)
			needsAdmin := strings.Contains(c.want, "access_widened") || strings.Contains(c.want, "runs_as_system")
			if got := strings.Join(slices.Compact(kinds), " "); got != c.want || risk.NeedsAdmin(risks) != needsAdmin {
				t.Errorf("%s: got %v, want %q", c.patch, risks, c.want)
			}
		})
	}
}
