package records_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestAFormulaOverTheSizeLimitIsEmptyHoweverItIsRead(t *testing.T) {
	fields := `"text":{"type":"text"}`
	for i := range 7 {
		fields += fmt.Sprintf(`,"copy%d":{"type":"formula","expression":"record.text + 'x'"}`, i)
	}
	c := start(t, object("part", `{"fields":{`+fields+`}}`))
	c.add("part", `{"text":"short"}`)
	c.add("part", `{"text":%q}`, strings.Repeat("x", 3<<20))
	c.query("part", `"where":{"copy4":null}`, `"fields":["id"]`).is("total", "0")
	c.query("part", `"where":{"copy6":null}`, `"fields":["id"]`).is("total", "1")
	alone := c.query("part", `"fields":["copy6"]`, `"orderBy":[{"field":"id"}]`).is("records.#.copy6", `["shortx",null]`)
	if warning := alone.Get("warnings.0").Str; !strings.Contains(warning, "have no value: copy5, copy6") {
		t.Errorf("the warning is %q", warning)
	}
}
