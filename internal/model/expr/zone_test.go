package expr

import (
	"testing"
	"time"

	"github.com/draftgate/draftgate/internal/base/value"
)

func TestDaysAreThoseOfTheZone(t *testing.T) {
	// It is 00:15 on Sunday in Berlin, whose clocks go forward at 02:00, and 08:15 in Tokyo. UTC still has Saturday.
	now := time.Date(2027, time.March, 27, 23, 15, 0, 0, time.UTC)
	scope := ScopeOf(nil, map[string]Type{"due": Date, "at": DateTime, "any": Any})
	vars := VarMap{"due": "2027-03-28", "at": "2027-03-27T23:15:00.000Z", "any": "2027-03-28"}
	for name, cases := range map[string]map[string]string{
		"Europe/Berlin": {
			`today()`: "2027-03-28", `daysAgo(1)`: "2027-03-27", `now()`: "2027-03-27T23:15:00.000Z", `date(at)`: "2027-03-28",
			`datetime(due)`: "2027-03-27T23:00:00.000Z", `int(due) == int(at) - 900`: "true",
			`[at.getDate(), at.getHours(), at.getDayOfWeek(), at.getHours("UTC"), due.getHours()].join(" ")`: "28 0 0 23 0", `"14:30".getHours()`: "14",
			`due < at`: "true", `at >= today()`: "true", `any <= at`: "true", `at < "2027-03-28"`: "false",
			`due == datetime(due)`: "true", `datetime(due) in [due]`: "true", `max(due, at) == at`: "true",
			`addDays(at, 1)`: "2027-03-28T22:15:00.000Z", `addDays(addDays(at, 1), -1) == at`: "true", `addMonths(at, 1)`: "2027-04-27T22:15:00.000Z",
			`addDays(due, 1)`: "2027-03-29", `at + duration("24h")`: "2027-03-28T23:15:00.000Z",
			// A skipped time comes after the gap, and a doubled one is the first, unless it is the one that was given.
			`addDays("2027-03-27T01:30:00Z", 1)`: "2027-03-28T01:30:00.000Z", `addDays("2027-10-30T00:30:00Z", 1)`: "2027-10-31T00:30:00.000Z",
			`addDays("2027-10-31T01:30:00Z", 0)`: "2027-10-31T01:30:00.000Z", `addMonths("2027-01-30T23:30:00Z", 1)`: "2027-02-27T23:30:00.000Z",
			`today() + duration("9h")`: "2027-03-28T07:00:00.000Z", `(daysFromNow(1) - today()).getHours()`: "24", `(at - due).getMinutes()`: "15",
			`daysBetween(due, "2027-03-28T10:30:00Z")`: "1", `at + 1`: "2027-03-28T22:15:00.000Z", `TODAY() - 1`: "2027-03-27",
		},
		"Asia/Tokyo":          {`"2027-03-27" < today()`: "true", `at.getHours()`: "8"},
		"America/Los_Angeles": {`today()`: "2027-03-27", `due > at`: "true", `"2027-03-28T03:00:00Z" < due`: "true", `date("2027-04-01T03:00:00Z").getMonth()`: "2"},
		"Africa/Cairo":        {`datetime("2027-04-30").getHours()`: "1", `date(datetime("2027-04-30"))`: "2027-04-30"},
	} {
		zone, _ := value.Zone(name)
		for source, want := range cases {
			template, problems := CompileTemplate("{"+source+"}", scope)
			if problems != nil {
				t.Errorf("%s: %v", source, problems)
			} else if got, err := template.Render(&Env{Vars: vars, Now: now.In(zone)}, nil); got != want || err != nil {
				t.Errorf("in %s, %s is %s, %v; want %s", name, source, got, err, want)
			}
		}
	}
}
