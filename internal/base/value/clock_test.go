package value

import (
	"testing"
	"time"
)

func TestInstantOfAReadingAtAClockChange(t *testing.T) {
	for _, c := range []struct {
		zone, clock, want string
		exists            bool
	}{
		{"Europe/Berlin", "2027-03-28 01:59", "2027-03-28 00:59", true},
		{"Europe/Berlin", "2027-03-28 02:30", "2027-03-28 01:30", false},
		{"Europe/Berlin", "2027-10-31 02:30", "2027-10-31 00:30", true},
		{"Europe/Berlin", "2027-10-31 03:00", "2027-10-31 02:00", true},
		{"America/New_York", "2027-03-14 02:30", "2027-03-14 07:30", false},
		{"America/New_York", "2027-11-07 01:30", "2027-11-07 05:30", true},
		{"Africa/Cairo", "2027-04-30 00:00", "2027-04-29 22:00", false},
		{"Australia/Lord_Howe", "2027-10-03 02:15", "2027-10-02 15:45", false},
		{"Pacific/Apia", "2011-12-30 00:00", "2011-12-30 10:00", false},
		{"Pacific/Kiritimati", "2027-01-01 00:00", "2026-12-31 10:00", true},
	} {
		const layout = "2006-01-02 15:04"
		zone, _ := Zone(c.zone)
		clock, _ := time.Parse(layout, c.clock)
		if got, exists := InstantOf(clock, zone); got.Format(layout) != c.want || exists != c.exists {
			t.Errorf("%s in %s is %v, %v; want %s, %v", c.clock, c.zone, got, exists, c.want, c.exists)
		}
	}
}
