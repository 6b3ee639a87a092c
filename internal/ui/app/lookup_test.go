package app

import (
	"fmt"
	"testing"
)

func TestALargeLookupOffersTheNewestAndSearchesByWords(t *testing.T) {
	p := publish(t, "object/part", `{"fields":{"name":{"type":"text"},"code":{"type":"text"},"sold":{"type":"boolean"}}}`,
		"object/use", `{"fields":{"part":{"type":"lookup","reference":"part","lookupFilters":[{"field":"sold","operator":"eq","value":true}]}}}`,
		"object/coded", `{"fields":{"part":{"type":"lookup","reference":"part","displayField":"code"}}}`)
	p.addOne("part", map[string]any{"name": "Anchor bolt", "code": "X-77", "sold": true})
	p.addOne("part", map[string]any{"name": "Anchor chain", "sold": false})
	p.get("/create/use?find.part=nchor", "Chosen: Anchor bolt")

	p.add("part", maxScanned, func(i int) map[string]any { return map[string]any{"name": fmt.Sprintf("Washer %04d", i), "sold": true} })
	p.get("/create/use", "Washer 1999", "!Anchor", `name="find.part"`)
	p.get("/create/use?find.part=anch", "Chosen: Anchor bolt", "!chain")
	p.get("/create/use?find.part=0012+wash", "Chosen: Washer 0012")
	p.get("/create/use?find.part=wash", "Many found")
	p.get("/create/use?find.part=nchor", "None found")
	p.get("/create/coded?find.part=x-7", "Chosen: X-77")
}
