package flow_test

import (
	"testing"

	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/metadata"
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
