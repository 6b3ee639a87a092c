package faults

import (
	"github.com/draftgate/draftgate/internal/testing/harness"
)

func onCreate(name, object string, nodes ...string) harness.Item {
	return harness.LineFlow(name, `"type":"record_change"`, `{"objectName":"`+object+`","triggerType":"record-after-create"}`, nodes...)
}

func createNode(object, fields string) string {
	return `"type":"create_record","config":{"objectName":"` + object + `","fields":` + fields + `}`
}

func waitNode(duration string) string {
	return `"type":"wait","waitEventConfig":{"eventType":"timer","timerDuration":"` + duration + `"}`
}

func textObject(name string) harness.Item {
	return harness.NewItem("object", name, `{"label":"Object","fields":{"text":{"type":"text"}}}`)
}

const hookKey, hookBody = "signing key", `{"text":"hooked"}`

func intakeFlow() harness.Item {
	return harness.LineFlow("intake", `"type":"api","runAs":"system"`, `{"triggerType":"api","secret":"{$secret.intake}"}`, createNode("note", `{"text":"{record.text}"}`))
}
