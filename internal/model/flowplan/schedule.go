package flowplan

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// Schedule is the times at which a flow is due.
type Schedule struct {
	cron *cronTimes
	text string
	// zone is nil unless the schedule names one.
	zone  *time.Location
	every time.Duration
	once  time.Time
}

// Next returns the first due time after t, or the zero time if there is none. A schedule that names
// no zone follows t's own. Intervals count from the Unix epoch, so that every node of a cluster agrees.
func (s *Schedule) Next(t time.Time) time.Time {
	switch {
	case s.cron != nil:
		return s.cron.next(s.Local(t))
	case s.every > 0:
		every := s.every.Milliseconds()
		return time.UnixMilli((t.UnixMilli()/every + 1) * every).UTC()
	case s.once.After(t):
		return s.once
	}
	return time.Time{}
}

// Local returns t in the zone that the schedule names, if it names one.
func (s *Schedule) Local(t time.Time) time.Time { return t.In(cmp.Or(s.zone, t.Location())) }

// OnItsDay is like Local, for a due time. If a clock change has pushed that time into the next day, it
// returns the last moment of the day on which it should have been.
func (s *Schedule) OnItsDay(due time.Time) time.Time {
	due = s.Local(due)
	if day := value.DayOf(due); s.cron != nil && s.cron.meant(due).Before(day) {
		return value.StartOf(day, due.Location()).Add(-time.Millisecond).In(due.Location())
	}
	return due
}

// FollowsDeployment reports whether the due times change with the deployment's time zone.
func (s *Schedule) FollowsDeployment() bool { return s.cron != nil && s.zone == nil }

// Moved returns the instant in another zone that has the same date and time of day as due. It returns the
// zero time for a schedule that fires in every hour, since that has no time of day to keep.
func (s *Schedule) Moved(due time.Time, to *time.Location) time.Time {
	if s.cron == nil || s.cron.isHourly() {
		return time.Time{}
	}
	moved, _ := value.InstantOf(s.cron.meant(due), to)
	return moved
}

// dailySweep is when a time-relative trigger with no schedule looks for records.
var dailySweep = &metadata.Schedule{ScheduleSpec: metadata.ScheduleSpec{Type: "cron", Expression: metadata.Expression{Source: "0 8 * * *"}}}

// wrapCronEnvelope rewrites a schedule given as {"dialect": "cron", …} to {"type": "cron", "expression": …}.
func wrapCronEnvelope(config []byte) []byte {
	if !bytes.Contains(config, []byte(`"cron"`)) {
		return config
	}
	schedule := gjson.GetBytes(config, "schedule")
	if schedule.Get("dialect").Str != "cron" || schedule.Get("type").Exists() {
		return config
	}
	wrapped := `{"type":"cron","expression":` + schedule.Raw + `}`
	return slices.Concat(config[:schedule.Index], []byte(wrapped), config[schedule.Index+len(schedule.Raw):])
}

func compileSchedule(c *compiler, def *metadata.Schedule, at problem.Path) *Schedule {
	s := &Schedule{}
	if c.HasUndecodedKey(at) {
		return s
	}
	for _, key := range [...]struct {
		name, of        string
		given, required bool
	}{
		{"expression", "cron", def.Short || !def.Expression.IsZero(), true}, {"timezone", "cron", def.Timezone != "", false},
		{"intervalMs", "interval", def.IntervalMs != 0, true}, {"at", "once", def.At != "", true},
	} {
		if key.of == def.Type && key.required && !key.given {
			c.Errorf(at.Key(key.name), "a schedule of type %s needs %s; give it", def.Type, key.name)
			return s
		}
		if key.of != def.Type && key.given {
			c.Errorf(at.Key(key.name), "%s has no effect on a schedule of type %s; remove it, or use the type %s", key.name, def.Type, key.of)
			return s
		}
	}
	switch def.Type {
	case "cron":
		s.text, s.zone = strings.Join(strings.Fields(def.Expression.Source), " "), findZone(c, def.Timezone, at.Key("timezone"))
		if !def.Short {
			at = at.Key("expression")
		}
		s.cron = parseCron(c, s.text, at)
	case "interval":
		s.every = milliseconds(def.IntervalMs)
	case "once":
		once, err := time.Parse(time.RFC3339, def.At)
		if err != nil {
			c.Errorf(at.Key("at"), `%s is not an instant; write it with its zone, as in "2030-01-31T09:00:00Z"`, problem.Quote(def.At))
		} else if once.Before(time.Now()) { // only a warning, since this is true of every such flow once it has run
			c.Warnf(at.Key("at"), "%s has passed, so the flow is never due from now on; give a later instant, or delete the flow", problem.Quote(def.At))
		}
		s.once = once.UTC()
	}
	return s
}

// findZone returns nil if no zone is named.
func findZone(c *compiler, name string, at problem.Path) *time.Location {
	if name == "" {
		return nil
	}
	zone, ok := value.Zone(name)
	if !ok {
		c.Errorf(at, `%s is not a time zone; use an IANA name such as "Europe/Berlin" or "America/New_York"`, problem.Quote(name))
	}
	return zone
}

// String says when the schedule is due, as in: every day at 08:00 (Europe/Berlin).
func (s *Schedule) String() string {
	switch {
	case s.every > 0:
		return "every " + strings.TrimPrefix(duration(s.every), when(isOneUnit(s.every), "1 "))
	case s.cron == nil:
		return "once, at " + s.once.Format(time.RFC3339)
	}
	text := "on the cron schedule " + quoted(s.text)
	if match := dailyCron().FindStringSubmatch(s.text); match != nil && cronDays[match[3]] != "" {
		text = fmt.Sprintf("%s at %02s:%02s", cronDays[match[3]], match[2], match[1])
	}
	if s.zone == nil {
		return text + " (in the app's time zone)"
	}
	return text + " (" + s.zone.String() + ")"
}

func isOneUnit(d time.Duration) bool {
	return d == day || d == time.Hour || d == time.Minute || d == time.Second
}

var (
	dailyCron = pattern(`^(\d+) (\d+) (.*)$`)
	cronDays  = map[string]string{
		"* * *": "every day", "* * 1-5": "Monday to Friday", "* * 0": "every Sunday", "* * 1": "every Monday", "* * 2": "every Tuesday",
		"* * 3": "every Wednesday", "* * 4": "every Thursday", "* * 5": "every Friday", "* * 6": "every Saturday", "* * 7": "every Sunday",
		"1 * *": "on the first day of every month", "L * *": "on the last day of every month",
	}
)
