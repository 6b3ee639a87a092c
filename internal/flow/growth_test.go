package flow_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

func TestAFlowCannotNestAStoredValueWithoutEnd(t *testing.T) {
	w := newWorld(t)
	w.Patch(metadata.TypeObject, "ticket", `{"fields":{"extra":{"type":"json"}}}`)
	const self = `"objectName":"ticket","filter":{"id":"{record.id}"}`
	w.Publish(newFlow("main", "", onCreate, "", loop("each", numbers(40),
		node("read", "get_record", `{`+self+`,"outputVariable":"found"}`),
		node("wrap", "update_record", `{`+self+`,"fields":{"extra":["{found}"]}}`))))
	w.create("ticket", `{"subject":"Printer"}`)
	w.settle()
	w.wantRun("main", flow.Failed, "extra: the value nests more than 64 levels deep")
}

func TestARecordCanBeStoredWhereAnObjectIsWanted(t *testing.T) {
	w := newWorld(t)
	w.Patch(metadata.TypeObject, "note", `{"fields":{"copy":{"type":"composite"},"copies":{"type":"repeater"}}}`)
	w.Publish(newFlow("main", "", onCreate, "", node("keep", "create_record", `{"objectName":"note","fields":{"text":"a","copy":"{record}","copies":["{record}"]}}`)))
	w.create("ticket", `{"subject":"Printer"}`)
	w.settle()
	w.equal("the copies", join(w.all("note").Get("0.[copy.subject,copies.0.subject]")), "Printer Printer")
}

func TestAFlowCannotFillMemory(t *testing.T) {
	var variables []string
	for i := range 300 {
		variables = append(variables, fmt.Sprintf(`"v%d":"{notes}"`, i))
	}
	records := `["{record}"` + strings.Repeat(`,"{record}"`, 99) + `]`
	for _, c := range []struct{ name, assignments, why string }{
		{"many variables", strings.Join(variables, ","), "128 MiB together"},
		{"many texts in a list", `"v":["a{notes}"` + strings.Repeat(`,"a{notes}"`, 20_000) + `]`, "16 MiB"},
		{"one record many times", `"v":` + records, "16 MiB"},
		{"records as text", `"v":{"dialect":"cel","source":"size(string(` + numbers(100) + `.map(n, record)))"}`, "cost limit"},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(t)
			w.Publish(newFlow("main", "", onCreate, "", node("fill", "assignment", `{"assignments":{`+c.assignments+`}}`)))
			w.create("ticket", `{"subject":"Printer","notes":"`+strings.Repeat("x", 1<<20)+`"}`)
			w.settle()
			w.wantRun("main", flow.Failed, c.why)
		})
	}
}
