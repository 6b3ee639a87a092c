package records_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/authoring/draft"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

var billed = object("client", `{"fields":{"name":{"type":"text"},"rate":{"type":"number"},"limit":{"type":"number"},"frozen":{"type":"boolean"}}}`)

func TestRulesReadThroughLookupsWhateverTheWriterMaySee(t *testing.T) {
	admin := start(t, billed,
		object("job", `{"sharingModel":"public_read_write","fields":{"client":{"type":"lookup","reference":"client"},
			"cost":{"type":"number"},"note":{"type":"text","requiredWhen":"record.client.rate > 50"},
			"title":{"type":"text","readonlyWhen":"record.client.frozen"},
			"rate":{"type":"number","defaultValue":{"dialect":"cel","source":"record.client.rate"}}},
			"validations":[{"type":"script","name":"within_limit","condition":"record.cost > record.client.limit","message":"Over the limit"}]}`),
		permission("staff", `{"objects":{"job":`+allFour+`}}`))
	dear := admin.add("client", `{"rate":80,"limit":100,"frozen":true}`)
	admin.create("job", `{"client":%q}`, dear).refused(problem.Invalid, "note: a value is required")
	admin.create("job", `{"cost":500}`).ok()
	job := admin.create("job", `{"client":%q,"note":"n"}`, dear).is("record.rate", "80").Get("id").Str

	member := admin.member("member", "staff")
	member.update("job", job, `{"cost":100}`).ok()
	member.update("job", job, `{"cost":101}`).refused(problem.Invalid, "Over the limit")
	member.update("job", job, `{"title":"x"}`).refused(problem.ReadOnly, "title")
}

func TestAFormulaReadsThroughLookupsAsItsReader(t *testing.T) {
	admin := start(t, billed,
		object("job", `{"sharingModel":"public_read_write","fields":{"client":{"type":"lookup","reference":"client"},"hours":{"type":"number"},
			"price":{"type":"formula","expression":"record.hours * coalesce(record.client.rate, 1)"},
			"doubled":{"type":"formula","expression":"record.price * 2"},
			"room":{"type":"formula","expression":"record.client.limit - record.hours"}}}`),
		permission("staff", `{"objects":{"*":`+allFour+`},"fields":{"client.limit":{"readable":false}}}`),
		permission("temp", `{"objects":{"job":`+allFour+`}}`))
	member, temp := admin.member("member", "staff"), admin.member("temp", "temp")
	hidden, own := admin.add("client", `{"rate":80,"limit":100}`), member.add("client", `{"rate":10}`)
	job := admin.create("job", `{"client":%q,"hours":2}`, hidden).is("record.price", "160").is("record.room", "98").Get("id").Str
	member.create("job", `{"client":%q,"hours":3}`, own).is("record.doubled", "60").is("record.room", "")
	admin.update("client", hidden, `{"rate":90}`).ok()
	admin.get("job", job).is("price", "180")
	admin.query("job", `"where":{"price":{"$gt":100}}`).is("records.#.id", `["`+job+`"]`)

	for _, reader := range []client{member, temp} {
		reader.get("job", job).is("price", "null").is("doubled", "null")
		reader.query("job", `"where":{"price":{"$gt":100}}`).is("total", "0")
	}
	member.aggregate("job", `"aggregations":[{"function":"sum","field":"price","alias":"n"}]`).is("rows", `[{"n":30}]`)
	member.query("job", `"where":{"room":98}`).refused(problem.Invalid, "no field")
}

func TestFormulasOfRecordsThatPointAtEachOtherEnd(t *testing.T) {
	c := start(t, object("person", `{"fields":{"name":{"type":"text"},"deputy":{"type":"lookup","reference":"person"},
		"cover":{"type":"formula","expression":"record.deputy.name"}},
		"validations":[{"type":"script","name":"other","condition":"record.deputy.name == record.name","message":"Choose someone else"}]}`))
	a := c.add("person", `{"name":"a"}`)
	c.update("person", a, `{"deputy":%q}`, c.add("person", `{"name":"b","deputy":%q}`, a)).is("record.cover", `"b"`)
	c.update("person", a, `{"name":"c"}`).ok()
	c.query("person").is("records.#.cover", `["b","c"]`)
}

func TestFormulasAndDefaultsBuildOnFormulasThatFollowLookups(t *testing.T) {
	admin := start(t, billed,
		object("job", `{"sharingModel":"public_read_write","fields":{"client":{"type":"lookup","reference":"client"},
			"rate":{"type":"formula","expression":"record.client.rate * 2"},"agreed":{"type":"number","defaultValue":{"dialect":"cel","source":"record.rate"}}}}`),
		object("shift", `{"sharingModel":"public_read_write","fields":{"job":{"type":"lookup","reference":"job"},"pay":{"type":"formula","expression":"record.job.rate + 1"}}}`),
		permission("staff", `{"objects":{"*":`+allFour+`}}`))
	member := admin.member("member", "staff")
	own := member.add("client", `{"rate":10}`)
	job := member.create("job", `{"client":%q}`, own).is("record.agreed", "20").Get("id").Str
	shift := member.create("shift", `{"job":%q}`, job).is("record.pay", "21").Get("id").Str
	admin.update("client", own, `{"owner_id":%q}`, admin.p.User.ID).ok()
	admin.get("shift", shift).is("pay", "21")
	member.get("shift", shift).is("pay", "null")

	admin.change("job", `{"fields":{"client":{"defaultValue":"`+own+`"}}}`)
	admin.create("job", `{}`).is("record.agreed", "20")
	member.create("job", `{}`).is("record.agreed", "null")

	_, err := admin.Drafts.Update(t.Context(), admin.p, draft.UpdateInput{ItemRef: authoring.ItemRef{Type: metadata.TypeObject, Name: "client"},
		Patch: shape.Object(`{"fields":{"last":{"type":"lookup","reference":"shift"},"rate":{"type":"formula","expression":"record.last.pay"}}}`)})
	admin.outcome(nil, err).refused(problem.Invalid, "fields.rate.expression: the formula depends on itself: rate → shift.pay → job.rate → rate")
}

func TestAFormulaMayAskWhetherARecordIsThere(t *testing.T) {
	c := start(t, object("part", `{"fields":{"size":{"type":"number"},"whole":{"type":"lookup","reference":"part"},
		"sized":{"type":"formula","expression":"has(record.size) && record != null"},"inside":{"type":"formula","expression":"has(record.whole.size)"}}}`))
	id := c.add("part", `{"size":1}`)
	c.get("part", id).is("[sized,inside]", "[true,false]")
	c.update("part", id, `{"whole":%q}`, id).is("record.[sized,inside]", "[true,true]")
}

func TestFormulasThatBuildOnEachOtherCannotGrowWithoutEnd(t *testing.T) {
	fields := `"long0":{"type":"text"},"deep0":{"type":"text"}`
	for i := 1; i <= 8; i++ {
		fields += fmt.Sprintf(`,"long%d":{"type":"formula","expression":"record.long%d + 'x'"},
			"deep%[1]d":{"type":"formula","expression":"[[[[[[[[[[record.deep%[2]d]]]]]]]]]]"}`, i, i-1)
	}
	c := start(t, object("part", `{"fields":{`+fields+`,"sizes":{"type":"formula",
		"expression":"[size(record.long5) > 3000000, size(record.long6), size(record.deep6), size(record.deep7)]"}}}`))
	c.add("part", `{"long0":%q}`, strings.Repeat("x", 3<<20))
	c.query("part", `"fields":["sizes"]`).is("records.0.sizes", "[true,0,1,0]")
}

func TestAChainOfFormulasEndsAtItsLimit(t *testing.T) {
	chain := func(name, lookup, last string) authoring.Item {
		fields := fmt.Sprintf(`"next":{"type":"lookup","reference":%q},"f0":{"type":"formula","expression":%q}`, lookup, last)
		for i := 1; i < 600; i++ {
			fields += fmt.Sprintf(`,"f%d":{"type":"formula","expression":"record.f%d + 1"}`, i, i-1)
		}
		return object(name, `{"fields":{`+fields+`}}`)
	}
	c := start(t, chain("near", "far", "record.next.f599 + 1"), chain("far", "far", "1"))
	c.create("near", `{"next":%q}`, c.add("far", `{}`)).is("record.f0", "601")
	c.query("near", `"orderBy":[{"field":"f599"}]`, `"where":{"f599":null}`).is("total", "1").is("records.0.[f399,f400,f599]", "[1000,null,null]")
	c.query("near", `"where":{"f399":1000}`, `"fields":["f400"]`).is("records.#.f400", "[null]").is("warnings.#", "1")
	if warnings := c.Patch("object", "near", `{"label":"Near by"}`).Warnings; !strings.Contains(fmt.Sprint(warnings), "fields.f400.expression: this formula ends a chain of more than 1000") {
		t.Errorf("the draft's warnings are %q", warnings)
	}
}

func TestALongValueIsDecodedOnceForEachRecord(t *testing.T) {
	c := start(t, object("part", `{"fields":{"extra":{"type":"json"},
		"within":{"type":"formula","expression":"record.extra.sizes.all(n, n < record.extra.limit)"}}}`))
	sizes := strings.Repeat("1,", 50_000) // decoded in each pass, they would take many minutes
	c.add("part", `{"extra":{"limit":5,"sizes":[%s4]}}`, sizes)
	c.add("part", `{"extra":{"limit":5,"sizes":[%s6]}}`, sizes)
	c.query("part", `"where":{"within":true}`, `"fields":["within"]`).is("records.#.within", "[true]")
}
