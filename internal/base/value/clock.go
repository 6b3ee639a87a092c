package value

import "time"

// A reading of a clock or a calendar, which belongs to no zone, is held as a time in UTC
// with the same numbers. In that form every day has 24 hours, so arithmetic on it is plain.

const day = 24 * time.Hour

// ClockOf returns what the clocks of t's own zone show at t.
func ClockOf(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// DayOf returns the day on which t falls in its own zone.
func DayOf(t time.Time) time.Time { return ClockOf(t).Truncate(day) }

// InstantOf returns the first instant, in UTC, at which a zone's clocks show a reading. If they
// skip it, exists is false and the instant is later by what they skip. (In both cases time.Date
// chooses differently east and west of Greenwich.)
func InstantOf(clock time.Time, zone *time.Location) (instant time.Time, exists bool) {
	byOffsetAt := func(near time.Time) time.Time { return clock.Add(near.Sub(ClockOf(near.In(zone)))) }
	before := byOffsetAt(clock.Add(-day))
	if ClockOf(before.In(zone)).Equal(clock) {
		return before, true
	}
	if after := byOffsetAt(clock.Add(day)); ClockOf(after.In(zone)).Equal(clock) {
		return after, true
	}
	return before, false
}

// StartOf returns the first instant of a day in a zone, in UTC.
func StartOf(day time.Time, zone *time.Location) time.Time {
	start, _ := InstantOf(day, zone) // clocks that skip midnight jump at midnight
	return start
}
