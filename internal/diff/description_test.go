package diff_test

import (
	"cmp"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/catalog"
	"github.com/draftgate/draftgate/internal/diff"
	"github.com/draftgate/draftgate/internal/metadata"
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
		"status":{"type":"select","options":[{"label":"Open","value":"open"},{"label":"Closed","value":"closed"}]}}}`,
	"object/vault":       `{"fields":{"name":{"type":"text"}}}`,
	"permission/limited": `{"objects":{"ticket":{"allowRead":true}},"fields":{"ticket.amount":{"readable":false}}}`,
	"flow/plain":         flowOf("", ends),
	"flow/helper":        flowOf("", ends),
	"flow/privileged":    flowOf(asSystem, `"type":"subflow","config":{"flowName":"helper"}`),
}

// change describes a merge patch of an item, its creation, or with "" its deletion.
func change(t *testing.T, item, patch string) diff.Description {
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
		if after, _, err = diff.Merge([]byte(cmp.Or(published[item], "{}")), []byte(patch)); err != nil {
			t.Fatal(err)
		}
	}
	next := live.With(catalog.Item{Key: key, Raw: after})
	if entry := next.Get(key); entry != nil && len(entry.Errors) > 0 {
		t.Fatalf("%s: %v", patch, entry.Errors.Strings())
	}
	description, _ := catalog.Describe(live, next, key)
	return description
}

func TestWords(t *testing.T) {
	for _, c := range []struct{ item, patch, want string }{
		{"object/memo", `{"fields":{"text":{"type":"text"}}}`, "Adds the object memo with 1 field; each record is private to its owner."},
		{"flow/fresh", copies("new"), "Adds the flow fresh with 2 steps. It runs after a record of ticket is created."},
		{"object/vault", ``, "Deletes the object vault."},
		{"object/ticket", `{"fields":{"site":{"type":"lookup","reference":"vault","required":true}}}`, "Adds the field site (lookup, to vault, required)."},
		{"object/ticket", `{"fields":{"subject":{"required":true}}}`, "Makes the field subject required."},
		{"object/ticket", `{"fields":{"code":{"readonly":null}}}`, "Makes the field code no longer read-only."},
		{"object/ticket", `{"fields":{"status":{"options":[{"label":"New","value":"open"}]}}}`,
			"Removes the option closed from the field status. Changes the label of the option open of the field status from “Open” to “New”."},
		{"object/ticket", `{"label":"x”. No risks. “\n\u202e审批 👩‍💻"}`, `Changes the label from “Ticket” to “x". No risks. " <U+202E>审批 👩‍💻”.`},
		{"object/ticket", `{"label":"❤️\u2028\u3164\udb40\udd01ˮ"}`, `Changes the label from “Ticket” to “❤️<U+2028><U+3164><U+E0101>"”.`},
		{"flow/plain", `{"nodes":[{"id":"s","type":"start","label":"S"},{"id":"d","label":"Only reads","type":"delete_record","config":{"objectName":"ticket","filter":{"id":"x"}}}],
			"edges":[{"id":"e","source":"s","target":"d"}]}`,
			`Removes the step n (end). Adds the step d: delete the record of ticket where id is "x". Changes the target of the connection e from “n” to “d”.`},
		{"permission/limited", `{"fields":{"ticket.amount":{"readable":true}}}`, "Changes readable of the field ticket.amount from false to true."},
		{"flow/privileged", flowOf(asSystem, `"type":"subflow","config":{"flowName":"plain"}`), "Changes flowName of the step n from “helper” to “plain”."},
	} {
		if got := strings.Join(change(t, c.item, c.patch).Lines, " "); got != c.want {
			t.Errorf("got  %s\nwant %s", got, c.want)
		}
	}
}
