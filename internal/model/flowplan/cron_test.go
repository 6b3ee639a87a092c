package flowplan_test

import (
	"archive/zip"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/model/flowplan"
)

func cronSchedule(t *testing.T, expression string) *flowplan.Schedule {
	return flow{start: `{"schedule":"` + expression + `"}`}.plan(t).Trigger.Schedule
}

// dueTimes lists the due times in (from, until], as the engine finds them: each from the one before.
func dueTimes(s *flowplan.Schedule, from, until time.Time) (times []time.Time) {
	for due := s.Next(from); !due.IsZero() && !due.After(until); due = s.Next(due.In(from.Location())) {
		times = append(times, due)
	}
	return times
}

func TestCronExpressionsMeanWhatTheyDoInClassicCron(t *testing.T) {
	from := time.Date(2027, time.January, 31, 23, 59, 0, 0, time.UTC) // February begins on a Monday
	for expression, want := range map[string]string{
		"0 0 13 * 5": "5 12 13 19 26", "0 0 13 * *": "13", "0 0 ? * 5": "5 12 19 26", "0 0 */10 * 1": "1 8 11 15 21 22",
		"0 0 * * 7": "7 14 21 28", "0 0 1-7 * *": "1 2 3 4 5 6 7", "0 0 * * 6-7": "6 7 13 14 20 21 27 28", "0 0 * feb SUN": "7 14 21 28",
		"0 0 * * 5/2": "5 12 19 26", "0 0 * * */7": "7 14 21 28", "*/90 */24 */31 * *": "1", "@weekly": "7 14 21 28",
		"0 0 L * *": "28", "0 0 L-1,15 * *": "15 27", "0 0 LW * *": "26", "0 0 * * 5#L": "26", "0 0 * * 2#2": "9",
	} {
		var days []string
		for _, due := range dueTimes(cronSchedule(t, expression), from, from.AddDate(0, 0, 28)) {
			days = append(days, due.Format("2"))
		}
		if got := strings.Join(days, " "); got != want {
			t.Errorf("%s is due on %s February, want %s", expression, got, want)
		}
	}
}

func TestCronAtAClockChange(t *testing.T) {
	for _, c := range []struct{ zone, expression, from, want string }{
		{"Europe/Berlin", "30 2 * * *", "2027-03-27T12:00:00Z", "03-28 03:30+02, 03-29 02:30+02"},
		{"Europe/Berlin", "15,45 2 * * *", "2027-03-27T12:00:00Z", "03-28 03:15+02, 03-28 03:45+02, 03-29 02:15+02"},
		{"Europe/Berlin", "30 2 * * *", "2027-10-30T12:00:00Z", "10-31 02:30+02, 11-01 02:30+01"},
		{"Europe/Berlin", "30 2 * * *", "2027-10-31T01:10:00Z", "11-01 02:30+01"},
		{"Europe/Berlin", "30 * * * *", "2027-10-31T00:00:00Z", "10-31 02:30+02, 10-31 02:30+01, 10-31 03:30+01"},
		{"Africa/Cairo", "0 8 * * 5", "2027-04-24T00:00:00Z", "04-30 08:00+03, 05-07 08:00+03"},
	} {
		zone, _ := value.Zone(c.zone)
		due, _ := time.Parse(time.RFC3339, c.from)
		s := cronSchedule(t, c.expression)
		var got []string
		for range strings.Split(c.want, ", ") {
			due = s.Next(due.In(zone))
			got = append(got, due.In(zone).Format("01-02 15:04-07"))
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s in %s is due at %v, want %s", c.expression, c.zone, got, c.want)
		}
	}
}

// allZones returns every zone of the database that ships with Go.
func allZones(t *testing.T) (zones []*time.Location) {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		t.Fatal(err)
	}
	database, err := zip.OpenReader(filepath.Join(strings.TrimSpace(string(root)), "lib", "time", "zoneinfo.zip"))
	if err != nil {
		t.Fatal(err)
	}
	defer database.Close()
	for _, file := range database.File {
		zone, ok := value.Zone(file.Name)
		if !ok {
			t.Fatalf("the zone %s is unknown", file.Name)
		}
		zones = append(zones, zone)
	}
	return zones
}

// A tick is an instant with the reading of the clock for which it stands, both in Unix seconds.
type tick struct {
	instant, reading  int64
	skipped, repeated bool
}

// watchClock looks at a zone's clock every quarter of an hour, as a cron daemon would every minute.
// It shares nothing with the code under test.
func watchClock(offsets []int64, from int64) (ticks []tick) {
	latest := from + offsets[0]
	for i := 1; i < len(offsets); i++ {
		instant := from + int64(i)*quarter
		reading := instant + offsets[i]
		for missed := latest + quarter; missed < reading; missed += quarter {
			ticks = append(ticks, tick{instant: instant + missed - latest - quarter, reading: missed, skipped: true})
		}
		ticks = append(ticks, tick{instant: instant, reading: reading, repeated: reading <= latest})
		latest = max(latest, reading)
	}
	return ticks
}

const quarter = 15 * 60

// offsetsOver returns a zone's offset at each quarter of an hour. It asks for each only on the days of a change.
func offsetsOver(zone *time.Location, from int64, days int) (offsets []int64, changes string) {
	at := func(instant int64) int64 { _, offset := time.Unix(instant, 0).In(zone).Zone(); return int64(offset) }
	changes = time.Unix(from, 0).In(zone).Format(time.RFC3339)
	offsets = make([]int64, 0, days*96)
	for day := range int64(days) {
		start := from + day*96*quarter
		offset := at(start)
		isSteady := offset == at(start+96*quarter)
		for instant := start; instant < start+96*quarter; instant += quarter {
			if !isSteady && at(instant) != offset {
				offset, changes = at(instant), changes+time.Unix(instant, 0).In(zone).Format(time.RFC3339)
			}
			offsets = append(offsets, offset)
		}
		if !isSteady && at(start+96*quarter) != offset {
			changes += time.Unix(start+96*quarter, 0).In(zone).Format(time.RFC3339)
		}
	}
	return offsets, changes
}

func TestEachDueTimeComesOnceInEveryZoneForAYear(t *testing.T) {
	const hour, day = 3600, 24 * 3600
	cases := []struct {
		expression string
		hourly     bool
		// matches is given the seconds into the day, and the days since 1970, which began on a Thursday.
		matches func(second, days int64) bool
	}{
		{"0 0 * * *", false, func(s, _ int64) bool { return s == 0 }},
		{"30 2 * * *", false, func(s, _ int64) bool { return s == 2*hour+30*60 }},
		{"30 23 * * *", false, func(s, _ int64) bool { return s == 23*hour+30*60 }},
		{"15,45 0-3 * * 5-7", false, func(s, d int64) bool { return s < 4*hour && s%(2*quarter) == quarter && d%7 >= 1 && d%7 <= 3 }},
		{"0 8 * * 5", false, func(s, d int64) bool { return s == 8*hour && d%7 == 1 }},
		{"0 1 L * *", false, func(s, d int64) bool { return s == hour && time.Unix((d+1)*day, 0).UTC().Day() == 1 }},
		{"0 * * * 0", true, func(s, d int64) bool { return s%hour == 0 && d%7 == 3 }},
	}
	schedules := make([]*flowplan.Schedule, len(cases))
	for i, c := range cases {
		schedules[i] = cronSchedule(t, c.expression)
	}
	from := time.Date(2028, time.January, 10, 0, 0, 0, 0, time.UTC) // a leap year, whose last day troubles time.ZoneBounds
	zones, tried := allZones(t), map[string]bool{}
	for _, zone := range zones {
		offsets, changes := offsetsOver(zone, from.Unix(), 366)
		if tried[changes] { // another zone's clocks show the same all year
			continue
		}
		tried[changes] = true
		ticks := watchClock(offsets, from.Unix())
		until := time.Unix(ticks[len(ticks)-1].instant, 0)
		for i, c := range cases {
			var want []int64
			dayOf := map[int64]int64{}
			for _, tick := range ticks {
				if c.matches(tick.reading%day, tick.reading/day) && (c.hourly && !tick.skipped || !c.hourly && !tick.repeated) {
					if _, taken := dayOf[tick.instant]; !taken {
						want, dayOf[tick.instant] = append(want, tick.instant), tick.reading/day
					}
				}
			}
			slices.Sort(want)
			got := dueTimes(schedules[i], from.In(zone), until)
			if len(got) != len(want) || len(want) < 12 {
				t.Errorf("%s in %s is due %d times, want %d", c.expression, zone, len(got), len(want))
				continue
			}
			for n, due := range got {
				year, month, date := schedules[i].OnItsDay(due.In(zone)).Date()
				if due.Unix() != want[n] || time.Date(year, month, date, 0, 0, 0, 0, time.UTC).Unix()/day != dayOf[want[n]] {
					t.Errorf("%s in %s is due at %v for day %d, want %v", c.expression, zone, due.In(zone), date, time.Unix(want[n], 0).In(zone))
					break
				}
			}
		}
	}
	t.Logf("%d zones, with %d different years", len(zones), len(tried))
	if len(zones) < 500 || len(tried) < 50 {
		t.Errorf("only %d zones were found, with %d different years", len(zones), len(tried))
	}
}
