package expr

import (
	"math"
	"strings"
	"time"

	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

const day = 24 * time.Hour

// moment is a day or an instant. It exists only within one operation; between operations, both are text in their stored
// form.
type moment struct {
	time.Time
	isDay bool
}

func (m moment) String() string {
	if m.isDay {
		return m.Format(time.DateOnly)
	}
	return m.Format(metadata.DateTimeLayout)
}

// text returns the moment in its stored form, and fails if it is out of the range that can be stored.
func (m moment) text() (any, error) {
	if m.Year() < 1 || m.Year() > 9999 {
		return nil, errDateRange
	}
	return m.String(), nil
}

var errDateRange = failure("the date is outside the years 1 to 9999")

func parseMoment(text string) (moment, bool) {
	if len(text) < len(time.DateOnly) || len(text) > 40 || text[4] != '-' || text[7] != '-' {
		return moment{}, false
	}
	layout := time.RFC3339
	if len(text) == len(time.DateOnly) {
		layout = time.DateOnly
	}
	t, err := time.Parse(layout, text)
	return moment{t.UTC(), layout == time.DateOnly}, err == nil
}

func isMoment(text string) bool { _, ok := parseMoment(text); return ok }

func parseClock(text string) (time.Time, bool) {
	if len(text) != len("15:04") && len(text) != len(time.TimeOnly) || text[2] != ':' {
		return time.Time{}, false
	}
	t, err := time.Parse(time.TimeOnly[:len(text)], text)
	return t, err == nil
}

func (r *run) zone() *time.Location { return r.env.Now.Location() }

func (r *run) today() moment { return moment{value.DayOf(r.env.Now), true} }

// clock returns the date and time that a zone's clocks show at the moment. A day is the same in every zone.
func (m moment) clock(zone *time.Location) time.Time {
	if m.isDay {
		return m.Time
	}
	return value.ClockOf(m.In(zone))
}

// atClock returns the instant at which a zone's clocks show the given date and time.
func atClock(clock time.Time, zone *time.Location) moment {
	instant, _ := value.InstantOf(clock, zone)
	return moment{Time: instant}
}

func (m moment) asDay(zone *time.Location) moment { return moment{m.clock(zone).Truncate(day), true} }

func (m moment) asInstant(zone *time.Location) moment {
	if m.isDay {
		return moment{Time: value.StartOf(m.Time, zone)}
	}
	return m
}

// asKind gives a day or an instant the form in which a date or a datetime is stored.
func (r *run) asKind(text string, kind Kind) string {
	m, ok := parseMoment(text)
	switch {
	case !ok:
		return text
	case kind == KindDate:
		return m.asDay(r.zone()).String()
	}
	return m.asInstant(r.zone()).String()
}

// alike prepares two values for comparison. A day that is compared with an instant becomes the first instant of that
// day.
func (r *run) alike(a, b any) (any, any) {
	if x, y, ok := both[string](a, b); ok && len(x) != len(y) {
		first, okA := parseMoment(x)
		second, okB := parseMoment(y)
		switch {
		case !okA || !okB:
		case first.isDay:
			a = metadata.InstantText(first.asInstant(r.zone()).Time)
		case second.isDay:
			b = metadata.InstantText(second.asInstant(r.zone()).Time)
		}
	}
	return a, b
}

// maxShift bounds a number of days or months to add. No two dates that can be stored are further apart.
const maxShift = 4_000_000

// onCalendar moves a moment to another day, keeping the time that the zone's clocks show.
func (r *run) onCalendar(m moment, move func(time.Time) time.Time) moment {
	from := m.clock(r.zone())
	switch to := move(from); {
	case m.isDay:
		return moment{to, true}
	case to.Equal(from):
		return m // converting back could give the other instant of an hour that the clocks repeat
	default:
		return atClock(to, r.zone())
	}
}

func (r *run) addDays(m moment, days float64) (any, error) {
	if math.Abs(days) > maxShift {
		return nil, errDateRange
	}
	whole, fraction := math.Modf(days)
	m = r.onCalendar(m, func(t time.Time) time.Time { return t.AddDate(0, 0, int(whole)) })
	m.Time = m.Add(time.Duration(fraction * float64(day)))
	return m.text()
}

func (r *run) addMonths(m moment, months float64) (any, error) {
	if math.Abs(months) > maxShift {
		return nil, errDateRange
	}
	return r.onCalendar(m, func(t time.Time) time.Time { return AddMonths(t, int(months)) }).text()
}

// AddMonths moves a time by whole months, stopping at the end of a shorter month.
func AddMonths(t time.Time, months int) time.Time {
	moved := t.AddDate(0, months, 0)
	if moved.Day() != t.Day() {
		return moved.AddDate(0, 0, -moved.Day())
	}
	return moved
}

// calculateTimes adds and subtracts dates and durations. A duration added to an instant is elapsed time. Added to a day
// it is time on the clock, so a day plus nine hours is 09:00 even if the clocks change that night.
func calculateTimes(op rune, a, b any, zone *time.Location) (result any, ok bool) {
	if op != '+' && op != '-' {
		return nil, false
	}
	if _, isText := b.(string); isText && op == '+' {
		a, b = b, a
	}
	span, isSpan := b.(time.Duration)
	if op == '-' {
		span = -span
	}
	if first, ok := a.(time.Duration); ok {
		return first + span, isSpan
	}
	text, _ := a.(string)
	from, ok := parseMoment(text)
	if !ok {
		return nil, false
	}
	if isSpan {
		sum := moment{Time: from.Add(span)}
		if from.isDay {
			sum = atClock(sum.Time, zone)
		}
		result, err := sum.text()
		return result, err == nil
	}
	text, _ = b.(string)
	to, ok := parseMoment(text)
	if from.isDay || to.isDay {
		return from.clock(zone).Sub(to.clock(zone)), ok && op == '-'
	}
	return from.Sub(to.Time), ok && op == '-'
}

// datePart returns one of CEL's getters, such as getHours, which may be given a time zone. A getter that has a unit also
// works on a duration.
func datePart(name string, part func(time.Time) int, unit time.Duration) *function {
	first := KindDateTime
	if unit != 0 {
		first = KindAny
	}
	return &function{usage: "date." + name + "(zone?)", params: []Kind{first, KindText}, optional: 1, result: KindNumber,
		run: func(r *run, a []any) (any, error) {
			if span, ok := a[0].(time.Duration); ok {
				return integer(span / unit), nil
			}
			m, ok := a[0].(moment)
			if text, isText := a[0].(string); isText {
				if m, ok = parseMoment(text); !ok {
					if clock, isClock := parseClock(text); isClock { // a time of day has no zone to convert from
						return integer(part(clock)), nil
					}
				}
			}
			if !ok {
				if a[0] == nil {
					return nil, nil
				}
				return nil, failf("%s needs a date, not %s", name, describe(a[0]))
			}
			if len(a) > 1 && !m.isDay { // a day is the same everywhere
				const costOfZone = 200
				zone, err := timeZone(a[1].(string))
				if err != nil {
					return nil, err
				}
				return integer(part(m.In(zone))), r.spend(costOfZone)
			}
			return integer(part(m.clock(r.zone()))), nil
		}}
}

func timeZone(name string) (*time.Location, error) {
	if strings.HasPrefix(name, "+") || strings.HasPrefix(name, "-") {
		if t, err := time.Parse("-07:00", name); err == nil {
			_, offset := t.Zone()
			return time.FixedZone(name, offset), nil
		}
	} else if zone, ok := value.Zone(name); ok {
		return zone, nil
	}
	return nil, failure(`the time zone is unknown; write one such as "Europe/Berlin" or "+02:00"`)
}
