package flowplan

import (
	"strconv"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

func readWait(c *compiler, n *node, config *metadata.WaitConfig) func() Step {
	return func() Step {
		if config.EventType != "timer" && config.EventType != "" {
			return c.waitForEvent(n, config)
		}
		c.waits(n.at, "a timer")
		duration, ok := parseDuration(config.TimerDuration)
		switch at := n.key("timerDuration"); {
		case config.Secret != "":
			c.Errorf(n.key("secret"), `a timer takes no secret; remove it, or give "eventType": "webhook"`)
		case config.TimerDuration == "":
			c.lacks(n, "timerDuration", `a timer needs a duration; give one such as "PT30M" or "P2D"`)
		case expr.HasToken(config.TimerDuration):
			c.Errorf(at, `a duration cannot hold a token; give a fixed one such as "P2D", or for a record's date use a timeRelative trigger`)
		case !ok:
			c.Errorf(at, `%s is not a duration; write weeks, days, hours, minutes and seconds as in "P1W", "P30D", "PT2H" or "PT30M" (months and years have no fixed length)`, problem.Quote(config.TimerDuration))
		case duration > maxWait:
			c.Errorf(at, "the wait is too long; wait at most %d days", maxWait/day)
		}
		return &Wait{Duration: duration}
	}
}

func (c *compiler) waitForEvent(n *node, config *metadata.WaitConfig) *Wait {
	c.waits(n.at, "a signal")
	if config.TimerDuration != "" {
		c.Errorf(n.key("timerDuration"), "only a timer has a duration; to bound this wait, give the node timeoutMs and a fault edge")
	}
	switch {
	case config.Secret != "" || config.EventType == "manual":
	case config.EventType == "condition":
		c.Warnf(n.key("eventType"), "no condition is watched, so the run waits until an admin resumes it; to act on a record's change, use a second flow with that trigger")
	default:
		c.Warnf(n.key("eventType"), `only an admin can resume this wait; to let a signed request do so, give "secret": "{$secret.name}"`)
	}
	n.gives = []output{{"payload", expr.Any}}
	return &Wait{Event: config.EventType, Signal: config.SignalName, Secret: c.secretReference(config.Secret, n.key("secret"))}
}

func milliseconds(n int64) time.Duration { return time.Duration(n) * time.Millisecond }

const (
	day     = 24 * time.Hour
	maxWait = 3660 * day
)

var (
	isoDuration = pattern(`^P(?:([\d.]+)W)?(?:([\d.]+)D)?(?:T(?:([\d.]+)H)?(?:([\d.]+)M)?(?:([\d.]+)S)?)?$|^(\d+)$`)
	isoUnits    = [...]time.Duration{7 * day, day, time.Hour, time.Minute, time.Second, time.Millisecond}
)

// parseDuration reads an ISO 8601 duration without years and months, or milliseconds.
func parseDuration(text string) (d time.Duration, ok bool) {
	match := isoDuration().FindStringSubmatch(text)
	if match == nil {
		return 0, false
	}
	total := 0.0
	for i, digits := range match[1:] {
		if digits != "" {
			n, err := strconv.ParseFloat(digits, 64)
			if err != nil {
				return 0, false
			}
			total, ok = total+n*float64(isoUnits[i]), true
		}
	}
	return time.Duration(min(total, float64(maxWait+day))), ok
}
