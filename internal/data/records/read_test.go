package records_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/data/records"
)

func TestBadQueriesAreRefusedAndNeverWidened(t *testing.T) {
	c := start(t, ticket)
	c.query("ticket", `"where":{"stauts":"open","amount":{"$gtt":1}}`, `"fields":["subjekt"]`, `"orderBy":[{"field":"dew"}]`).
		refused(problem.Invalid, "where.stauts: ", "where.amount.$gtt: ", "fields.0: ", "orderBy.0.field: ")
	c.query("ticket", `"criteria":{"status":"open"}`).refused(problem.Invalid, "criteria")
	c.query("ticket", `"filter":{"status":"open"}`, `"where":{}`).refused(problem.Invalid, "filter")
	for _, member := range []string{`"limit":0`, `"limit":1001`, `"offset":-1`, `"Large":true`, `"orderBy":[{"field":"due","order":"down"}]`} {
		c.query("ticket", member).refused(problem.Invalid)
	}
	c.aggregate("ticket", `"timezone":"Mars/Base","groupBy":[{"field":"status","dateGranularity":"month"}]`,
		`"aggregations":[{"function":"sum","field":"subject","alias":"status"},{"function":"avg","alias":"b"}]`).
		refused(problem.Invalid, "timezone: ", "groupBy.0.dateGranularity: ", "aggregations.0.alias: ", "aggregations.0.field: ", "aggregations.1.field: ")
}

func TestDateBuckets(t *testing.T) {
	c := start(t, object("visit", `{"fields":{"on":{"type":"date"},"at":{"type":"datetime"}}}`))
	c.createMany("visit", `[{"on":"2027-01-01","at":"2027-01-01T03:00:00Z"},{"on":"2027-07-01","at":"2027-07-01T00:30:00-04:00"},{}]`).ok()
	for _, want := range [][4]string{
		{"on", "day", "America/New_York", `[null,"2027-01-01","2027-07-01"]`},
		{"on", "week", "Pacific/Kiritimati", `[null,"2026-W53","2027-W26"]`},
		{"on", "quarter", "UTC", `[null,"2027-Q1","2027-Q3"]`},
		{"at", "year", "", `[null,"2027"]`},
		{"at", "month", "America/New_York", `[null,"2026-12","2027-07"]`},
		{"at", "day", "America/Los_Angeles", `[null,"2026-12-31","2027-06-30"]`},
	} {
		c.aggregate("visit", fmt.Sprintf(`"groupBy":[{"field":%q,"dateGranularity":%q,"alias":"in"}],"timezone":%q`, want[0], want[1], want[2]),
			`"aggregations":[{"function":"count","alias":"n"}]`).is("rows.#.in", want[3])
	}
	c.query("visit", `"where":{"at":{"$lte":"2027-01-01"},"on":{"$lt":"{today}"}}`).is("total", "1")
}

func TestGroupsArePaged(t *testing.T) {
	c := start(t, ticket)
	var list []string
	for i := range 60 {
		list = append(list, fmt.Sprintf(`{"subject":"s","amount":%d}`, i))
	}
	c.createMany("ticket", "["+strings.Join(list, ",")+"]").ok()
	const byAmount = `"groupBy":["amount"],"aggregations":[{"function":"count","alias":"n"}]`
	c.aggregate("ticket", byAmount).is("[rows.#,totalGroups,truncated,nextOffset]", "[50,60,true,50]")
	c.aggregate("ticket", byAmount, `"offset":59`).is("@this", `{"rows":[{"amount":59,"n":1}],"totalGroups":60}`)
	c.aggregate("ticket", byAmount, `"where":{"amount":-1}`).is("@this", `{"rows":[],"totalGroups":0}`)
}

func (o outcome) fits() outcome {
	o.t.Helper()
	if len(o.ok().Raw) > shape.MaxAnswerBytes {
		o.t.Fatalf("the answer has %d bytes", len(o.Raw))
	}
	return o
}

func TestLongAnswersArePagedSoThatEachRecordComesOnce(t *testing.T) {
	const count, batch = 10_000, 500
	c := start(t, ticket)
	values := map[string]any{"subject": "s", "notes": strings.Repeat("n", 11<<10)}
	for range count / batch {
		c.inSession(func(s *records.Session) (err error) {
			for i := 0; i < batch && err == nil; i++ {
				_, err = s.Create("ticket", values)
			}
			return err
		}).ok()
	}
	if warning := c.query("ticket").fits().is("total", "10000").Get("warnings.0").Str; !strings.Contains(warning, "offset 3") {
		t.Errorf("the warning is %q", warning)
	}
	// Every record ties in this order. Whole ones come three to a page, so only the first pages ask for them.
	seen := map[string]bool{}
	for offset, more := int64(0), true; more; {
		size := `"limit":1000,"fields":["id","created_at","updated_at"]`
		if offset < 60 {
			size = `"limit":50`
		}
		page := c.query("ticket", `"orderBy":[{"field":"subject","order":"desc"}]`, size, fmt.Sprintf(`"offset":%d`, offset)).fits()
		for _, id := range page.Get("records.#.id").Array() {
			if seen[id.Str] {
				t.Fatalf("%s came twice", id.Str)
			}
			seen[id.Str] = true
		}
		offset, more = page.Get("nextOffset").Int(), page.Get("hasMore").Bool()
	}
	if len(seen) != count {
		t.Errorf("%d records came", len(seen))
	}
}

func TestManyWideObjectsAreListedInOneSmallAnswer(t *testing.T) {
	fields := make([]string, 60)
	for i := range fields {
		fields[i] = fmt.Sprintf(`"field_%d":{"type":"text"}`, i)
	}
	objects := make([]authoring.Item, 300)
	for i := range objects {
		objects[i] = object(fmt.Sprint("object_", i), `{"fields":{`+strings.Join(fields, ",")+`}}`)
	}
	c := start(t, objects...)
	call(c, c.Describe.Objects, `{}`).fits().is("[totalCount,objects.#,objects.0.fieldCount]", "[300,300,60]")
}

func TestAValueTooLongForAnAnswerIsReadInParts(t *testing.T) {
	c := start(t, ticket)
	notes := strings.Repeat("é\n👩", 30_000)
	id := c.create("ticket", `{"subject":"s","notes":%q}`, notes).fits().is("record.[subject,notes]", `["s"]`).Get("id").Str
	c.query("ticket").fits().is("records.#.subject", `["s"]`)
	c.aggregate("ticket", `"groupBy":["notes"],"aggregations":[{"function":"count","alias":"n"}]`).refused(problem.TooLarge)
	if warning := c.get("ticket", id).fits().Get("warnings.0").Str; !strings.Contains(warning, "Left out: notes") {
		t.Errorf("the warning is %q", warning)
	}
	var read strings.Builder
	for offset := "0"; offset != ""; {
		part := call(c, c.Records.Get, `{"objectName":"ticket","recordId":%q,"fields":["notes"],"offset":%s}`, id, offset).fits()
		read.WriteString(part.Get("text").Str)
		offset = part.Get("nextOffset").Raw
	}
	if read.String() != notes {
		t.Errorf("the parts make %d bytes, want %d", read.Len(), len(notes))
	}
	c.update("ticket", id, `{"notes":%q}`, strings.Repeat("x", 9<<20)).refused(problem.TooLarge, "8 MiB")
}

func TestTheAverageOfABooleanIsARate(t *testing.T) {
	c := start(t, object("call", `{"fields":{"answered":{"type":"boolean"}}}`))
	c.createMany("call", `[{"answered":true},{"answered":false},{"answered":true},{"answered":true},{}]`).ok()
	c.aggregate("call", `"aggregations":[{"function":"sum","field":"answered","alias":"n"},{"function":"avg","field":"answered","alias":"rate"}]`).is("rows", `[{"n":3,"rate":0.75}]`)
}

func TestRepeatedScansOfAFormulaFollowItsDefinitionTheClockAndTheReader(t *testing.T) {
	line := func(factor int) string {
		return fmt.Sprintf(`{"sharingModel":"public_read","fields":{"n":{"type":"number"},"due":{"type":"date"},
			"scaled":{"type":"formula","expression":"record.n * %d"},"more":{"type":"formula","expression":"record.scaled + 1"},
			"days":{"type":"formula","expression":"daysBetween(record.due, today())"},"late":{"type":"formula","expression":"record.days + 0"},
			"mine":{"type":"formula","expression":"record.created_by == current_user.id ? 1 : 0"}}}`, factor)
	}
	c := start(t, object("line", line(2)), permission("reader", `{"objects":{"line":{"allowRead":true}}}`))
	record := fmt.Sprintf(`{"n":1,"due":%q}`, c.Now().UTC().Format(time.DateOnly))
	c.createMany("line", "["+strings.Repeat(record+",", 199)+record+"]").ok()
	sums := func(c client, want string) {
		t.Helper()
		for range 3 { // the third finds the columns packed
			c.aggregate("line", `"aggregations":[{"function":"sum","field":"more","alias":"a"},{"function":"sum","field":"late","alias":"b"},{"function":"sum","field":"mine","alias":"c"}]`).
				is("rows.0.[a,b,c]", want)
		}
	}
	sums(c, "[600,0,200]")
	c.Advance(24 * time.Hour)
	sums(c.member("member", "reader"), "[600,200,0]")
	c.Publish(object("line", line(3)))
	sums(c, "[800,200,200]")
}
