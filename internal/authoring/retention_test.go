package authoring_test

import (
	"fmt"
	"runtime"
	"testing"
	"weak"

	"github.com/draftgate/draftgate/internal/testing/apptest"
)

// If a catalog kept the one before, through a compiled item or a cached value,
// memory would grow with every release.
func TestEarlierCatalogsAreCollected(t *testing.T) {
	a := apptest.New(t)
	publish := func(version int) {
		name := fmt.Sprint("part_", version%3)
		a.Publish(apptest.Item("object", name, fmt.Sprintf(`{"label":"Version %d","fields":{"size":{"type":"number"},
			"twice":{"type":"formula","expression":"record.size * 2"},"within":{"type":"lookup","reference":%q}}}`, version, name)),
			apptest.Item("flow", name, fmt.Sprintf(`{"label":"Version %d","type":"record_change","edges":[{"id":"e","source":"s","target":"u"}],"nodes":[
				{"id":"s","type":"start","label":"S","config":{"objectName":%[2]q,"triggerType":"record-after-create","condition":"record.size > 1"}},
				{"id":"u","type":"update_record","label":"U","config":{"objectName":%[2]q,"filter":{"id":"{record.within}"},"fields":{"size":"{record.size}"}}}]}`, version, name)))
	}
	publish(0)
	first := weak.Make(a.Snapshot().Live)
	for version := range 30 {
		publish(version + 1)
	}
	runtime.GC()
	runtime.GC()
	if first.Value() != nil {
		t.Error("the first release's catalog is still in memory")
	}
	runtime.KeepAlive(a)
}
