package flowplan

import (
	"strings"
	"time"

	cron "github.com/netresearch/go-cron"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
)

// cronParser reads classic cron, which takes the options DowOrDom, LenientSteps and DowStepToSaturday. DSTSkip
// leaves the times that a clock change skips to cronTimes, since the library would run only the first of several.
var cronParser = cron.MustNewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor |

	cron.Extended | cron.DowOrDom | cron.LenientSteps | cron.DowStepToSaturday | cron.DSTSkip)

// cronTimes is a cron expression, with rules for the days on which the clocks change. A time that occurs
// twice is due the first time. A time that is skipped is due later, by the length of the gap. These rules do
// not apply to an expression that covers every hour, which simply fires at its usual intervals.
type cronTimes struct{ spec *cron.SpecSchedule }

func (c *cronTimes) isHourly() bool {
	const allHours = 1<<24 - 1
	return c.spec.Hour&allHours == allHours
}

// next returns the first due time after t, by the clocks of t's own zone.
func (c *cronTimes) next(t time.Time) (due time.Time) {
	if c.isHourly() {
		return c.spec.Next(t).UTC()
	}
	// A skipped time may be due later than one that follows it on the clock. So start the search before the
	// gap, and go on to the first time that exists.
	for clock := c.spec.Next(clockWithoutGap(t)); !clock.IsZero(); clock = c.spec.Next(clock) {
		instant, exists := value.InstantOf(clock, t.Location())
		if !instant.After(t) {
			continue
		}
		if due.IsZero() || instant.Before(due) {
			due = instant
		}
		if exists {
			break
		}
	}
	return due
}

// clockWithoutGap returns what the clocks would show at t if they had not been put forward in the last day.
func clockWithoutGap(t time.Time) time.Time {
	clock, steady := value.ClockOf(t), value.ClockOf(t.Add(-day)).Add(day)
	if steady.Before(clock) {
		return steady
	}
	return clock
}

// meant returns the clock time that the expression asked for. It differs from due's if the clocks skipped it.
func (c *cronTimes) meant(due time.Time) time.Time {
	skipped := clockWithoutGap(due)
	if _, exists := value.InstantOf(skipped, due.Location()); !exists && !c.isHourly() && c.spec.Next(skipped.Add(-time.Second)).Equal(skipped) {
		return skipped
	}
	return value.ClockOf(due)
}

func parseCron(c *compiler, text string, at problem.Path) *cronTimes {
	const form = `write minute, hour, day of month, month and day of week, as in "0 8 * * 1-5"; L is the last day of the month, and 5#L its last Friday`
	// The library accepts these forms. But @every would count from the server's start, and a zone has its own key.
	if strings.HasPrefix(text, "@every") || strings.Contains(text, "TZ=") {
		c.Errorf(at, `%s is not a cron schedule; use {"type": "interval", "intervalMs": …} for an interval, and "timezone" for a zone`, problem.Quote(text))
		return nil
	}
	parsed, err := cronParser.Parse(text)
	if err != nil {
		reason, _, _ := strings.Cut(err.Error(), ":")
		c.Errorf(at, "%s is not a cron schedule (%s); %s", problem.Quote(text), problem.Shorten(reason, 120), form)
		return nil
	}
	spec, isCalendar := parsed.(*cron.SpecSchedule)
	if isCalendar {
		spec.MaxSearchYears = 40 // a fifth Monday in February can be that far off
	}
	if !isCalendar || spec.Next(time.Unix(0, 0).UTC()).IsZero() {
		c.Errorf(at, "%s names no day that exists, so the flow would never run; %s", problem.Quote(text), form)
		return nil
	}
	return &cronTimes{spec}
}
