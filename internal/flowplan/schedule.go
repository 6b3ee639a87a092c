package flowplan

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/problem"
	"github.com/draftgate/draftgate/internal/value"
)

// Schedule is the times at which a flow is due.
type Schedule struct {
	cron  cron.Schedule
	text  string
	zone  *time.Location
	every time.Duration
	once  time.Time
}

// Next returns the first due time after t, or the zero time if there is none.
// Intervals count from the Unix epoch, so that every node of a cluster agrees.
func (s *Schedule) Next(t time.Time) time.Time {
	switch {
	case s.cron != nil:
		return s.cron.Next(t.In(s.zone)).UTC()
	case s.every > 0:
		every := s.every.Milliseconds()
		return time.UnixMilli((t.UnixMilli()/every + 1) * every).UTC()
	case s.once.After(t):
		return s.once
	}
	return time.Time{}
}

// Zone is the time zone whose calendar the schedule follows.
func (s *Schedule) Zone() *time.Location { return cmp.Or(s.zone, time.UTC) }

var cronParser = cron.NewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor)

// dailySweep is when a time-relative trigger with no schedule looks for records.
var dailySweep = &metadata.Schedule{ScheduleSpec: metadata.ScheduleSpec{Type: "cron", Expression: metadata.Expression{Source: "0 8 * * *"}}}

// wrapCronEnvelope reads a schedule that is a cron envelope as the cron schedule with that expression.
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

func (c *compiler) schedule(def *metadata.Schedule, at problem.Path) *Schedule {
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
		s.text, s.zone = strings.Join(strings.Fields(def.Expression.Source), " "), c.zone(def.Timezone, at.Key("timezone"))
		if !def.Short {
			at = at.Key("expression")
		}
		s.cron = c.cron(s.text, at)
	case "interval":
		s.every = milliseconds(def.IntervalMs)
	case "once":
		once, err := time.Parse(time.RFC3339, def.At)
		if err != nil {
			c.Errorf(at.Key("at"), `%s is not an instant; write it with its zone, as in "2030-01-31T09:00:00Z"`, problem.Quote(def.At))
		} else if once.Before(time.Now()) { // no error, since every such flow comes to this once it has run
			c.Warnf(at.Key("at"), "%s has passed, so the flow is never due from now on; give a later instant, or delete the flow", problem.Quote(def.At))
		}
		s.once = once.UTC()
	}
	return s
}

func (c *compiler) zone(name string, at problem.Path) *time.Location {
	zone, ok := value.Zone(name)
	if !ok {
		c.Errorf(at, `%s is not a time zone; use an IANA name such as "Europe/Berlin" or "America/New_York"`, problem.Quote(name))
		return time.UTC
	}
	return zone
}

func (c *compiler) cron(text string, at problem.Path) cron.Schedule {
	const form = `write minute, hour, day of month, month and day of week, as in "0 8 * * 1-5"`
	// The library reads these too, but their times would depend on when the server started.
	if strings.HasPrefix(text, "@every") || strings.Contains(text, "TZ=") {
		c.Errorf(at, `%s is not a cron schedule; use {"type": "interval", "intervalMs": …} for an interval, and "timezone" for a zone`, problem.Quote(text))
		return nil
	}
	parsed, err := cronParser.Parse(sundayAsZero(text))
	switch {
	case err != nil:
		reason, _, _ := strings.Cut(err.Error(), ":")
		c.Errorf(at, "%s is not a cron schedule (%s); %s", problem.Quote(text), problem.Shorten(reason, 120), form)
	case parsed.Next(time.Unix(0, 0).UTC()).IsZero():
		c.Errorf(at, "%s names no day that exists, so the flow would never run; %s", problem.Quote(text), form)
	}
	return parsed
}

// sundayAsZero rewrites the weekday 7, which cron allows and the library does not.
func sundayAsZero(text string) string {
	fields := strings.Split(text, " ")
	if len(fields) != 5 {
		return text
	}
	days := strings.Split(fields[4], ",")
	for i, day := range days {
		if day == "7" {
			days[i] = "0"
		} else if from, ok := strings.CutSuffix(day, "-7"); ok {
			days[i] = from + "-6,0"
		}
	}
	return strings.Join(fields[:4], " ") + " " + strings.Join(days, ",")
}
