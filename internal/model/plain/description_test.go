package plain_test

import (
	"cmp"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/base/jsondoc"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/plain"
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

const (
	ends     = `"type":"end"`
	asSystem = `"runAs":"system",`
)

var published = map[string]string{
	"object/ticket": `{"label":"Ticket","fields":{"subject":{"type":"text"},"amount":{"type":"number"},"code":{"type":"text","readonly":true},
		"status":{"type":"select","options":[{"label":"Open","value":"open"},{"label":"Closed","value":"closed"}]}},
		"validations":[{"type":"script","name":"closed_needs_amount","condition":"record.status == 'closed' && record.amount == null","message":"Give the amount before you close the ticket, so that it can be billed"}]}`,
	"flow/copier":        copies("new"),
	"object/vault":       `{"fields":{"name":{"type":"text"}}}`,
	"permission/limited": `{"objects":{"ticket":{"allowRead":true}},"fields":{"ticket.amount":{"readable":false}}}`,
	"flow/plain":         flowOf("", ends),
	"flow/helper":        flowOf("", ends),
	"flow/privileged":    flowOf(asSystem, `"type":"subflow","config":{"flowName":"helper"}`),
}

func itemAt(path, definition string) catalog.Item {
	itemType, name, _ := strings.Cut(path, "/")
	return item(metadata.Type(itemType), name, definition)
}

// change describes a merge patch of an item, its creation, or with "" its deletion.
func change(t *testing.T, path, patch string) plain.Description {
	t.Helper()
	var items []catalog.Item
	for path, definition := range published {
		items = append(items, itemAt(path, definition))
	}
	live, changed := catalog.Build(items...), catalog.Item{Key: itemAt(path, "").Key}
	if patch != "" {
		changed.Raw, _, _ = jsondoc.Merge([]byte(cmp.Or(published[path], "{}")), []byte(patch))
	}
	next := live.With(changed)
	if entry := next.Get(changed.Key); entry != nil && len(entry.Errors) > 0 {
		t.Fatalf("%s: %v", patch, entry.Errors.Strings())
	}
	description, _ := catalog.Describe(live, next, changed.Key)
	return description
}

func TestWords(t *testing.T) {
	for _, c := range []struct{ item, patch, want string }{
		{"object/memo", `{"fields":{"text":{"type":"text"}}}`, "Adds the object Memo with 1 field; each record is private to its owner."},
		{"flow/fresh", copies("new"), "Adds the flow F with 1 step. It runs when a Ticket is created."},
		{"object/ticket", `{"validations":null}`, "Removes the rule Closed needs amount, which refused a Ticket if Status is Closed and Amount is empty, " +
			"saying “Give the amount before you close the ticket, so that it can be billed”."},
		{"object/ticket", `{"fields":{"code":null,"ref":{"type":"text","label":"Reference","renamedFrom":"code"}}}`,
			"Renames the field Code to Reference (`code` becomes `ref`) and keeps its values. Makes the field Reference no longer read-only."},
		{"object/ticket", `{"fields":{"code":null,"subject":{"renamedFrom":"code","readonly":true}}}`,
			"Renames the field Code to Subject (`code` becomes `subject`) and keeps its values. Removes the field “Subject (earlier)” (text)."},
		{"flow/copier", strings.Replace(copies("new"), `"fields":{`, `"fields":{"status":"closed",`, 1), "Makes the step “N” set Status to Closed."},
		{"permission/limited", `{"objects":{"ticket":{"allowEdit":true},"vault":{"allowRead":true}}}`,
			"Lets its holders edit Ticket records. Adds the grant on Vault, to read Vault records."},
		{"object/vault", ``, "Deletes the object Vault."},
		{"object/ticket", `{"fields":{"site":{"type":"lookup","reference":"vault","required":true}}}`, "Adds the field Site (lookup, to Vault, required)."},
		{"object/ticket", `{"fields":{"subject":{"required":true}}}`, "Makes the field Subject required."},
		{"object/ticket", `{"fields":{"code":{"readonly":null}}}`, "Makes the field Code no longer read-only."},
		{"object/ticket", `{"fields":{"status":{"options":[{"label":"Done","value":"closed"}]}}}`,
			"Removes the option Open from the field Status. Changes the label of the option Closed of the field Status from “Closed” to “Done”."},
		{"object/ticket", `{"label":"x”. No risks. “\n\u202e审批 👩‍💻"}`, `Changes the label from “Ticket” to “x". No risks. " <U+202E>审批 👩‍💻”.`},
		{"object/ticket", `{"label":"❤️\u2028\u3164\udb40\udd01ˮ"}`, `Changes the label from “Ticket” to “❤️<U+2028><U+3164><U+E0101>"”.`},
		{"flow/plain", `{"nodes":[{"id":"s","type":"start","label":"S"},{"id":"d","label":"Only reads","type":"delete_record","config":{"objectName":"ticket","filter":{"id":"x"}}}],
			"edges":[{"id":"e","source":"s","target":"d"}]}`,
			`Removes the step “N”, which was to end. Adds the step “Only reads”: delete the Ticket where ID is “x”. Makes the connection from “S” lead to “Only reads” instead of “N”.`},
		{"permission/limited", `{"fields":{"ticket.amount":{"readable":true}}}`, "Makes the field Amount of Ticket readable."},
		{"flow/privileged", flowOf(asSystem, `"type":"subflow","config":{"flowName":"plain"}`), "Changes the flow of the step “N” from `helper` to `plain`."},
	} {
		if got := strings.Join(change(t, c.item, c.patch).Lines, " "); got != c.want {
			t.Errorf("got  %s\nwant %s", got, c.want)
		}
	}
}
