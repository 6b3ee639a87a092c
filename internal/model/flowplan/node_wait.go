package flowplan

import (
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/expr"
)

func init() {
	define(readWait, NodeType{
		Name:       "wait",
		Summary:    "Pauses the run for a fixed time or until it is resumed, also across a restart.",
		Effect:     NoEffect,
		Waits:      always,
		Outputs:    []string{"payload"},
		synonyms:   []string{"delay", "timer", "sleep"},
		oldKeys:    []oldKey{{"duration", "timerDuration"}, {"signal", "signalName"}},
		findConfig: findWaitConfig,
		answers:    func(n RawNode) []string { return []string{n.ID + ".payload"} },
	})
}

// WaitConfig is the waitEventConfig of a wait node.
type WaitConfig struct {
	EventType     string `json:"eventType,omitzero" jsonschema:"enum=timer,enum=signal,enum=webhook,enum=manual,enum=condition" jsonschema_description:"timer by default. The others wait until a person, or a signed request, resumes the run."`
	TimerDuration string `json:"timerDuration,omitzero" jsonschema_description:"ISO 8601 with weeks, days, hours, minutes and seconds, such as P2DT6H; or milliseconds as digits."`
	SignalName    string `json:"signalName,omitzero"`
	Secret        string `json:"secret,omitzero" jsonschema_description:"{$secret.name}, with which a request that resumes the run is signed."`
}

// Wait pauses the run for a Duration, or until a signal resumes it. The output "payload" is what the signal carried.
type Wait struct {
	Duration time.Duration
	// Event is signal, webhook, manual or condition, and empty for a timer.
	Event, Signal string
	// Secret names the secret that signs a request to resume the run. If it is empty, only a person can resume it.
	Secret string
}

func (s *Wait) describe(Vocabulary) string {
	if s.Event == "" {
		return "wait " + duration(s.Duration)
	}
	return "wait" + when(s.Signal != "", " for "+quoted(s.Signal)) + " until a person" +
		when(s.Secret != "", ", or a request signed with the secret "+s.Secret+",") + " resumes the run"
}

func (*Wait) trace(*usesTracer, *Node) {}

// findWaitConfig accepts a wait's settings in waitEventConfig, in config, or in a waitEventConfig inside config.
func findWaitConfig(c *compiler, n *node) {
	switch def := n.def; {
	case isEmpty(def.Config):
		n.config, n.configAt = def.WaitEventConfig, n.at.Key("waitEventConfig")
	case def.WaitEventConfig != nil:
		c.Errorf(n.configAt, "the wait has settings in both config and waitEventConfig; keep waitEventConfig alone")
		n.config, n.configAt = def.WaitEventConfig, n.at.Key("waitEventConfig")
	case gjson.GetBytes(def.Config, "waitEventConfig").IsObject() && len(gjson.ParseBytes(def.Config).Map()) == 1:
		n.config, n.configAt = []byte(gjson.GetBytes(def.Config, "waitEventConfig").Raw), n.configAt.Key("waitEventConfig")
	}
}

func readWait(c *compiler, n *node, config *WaitConfig) func() Step {
	return func() Step {
		if config.EventType != "timer" && config.EventType != "" {
			return waitForEvent(c, n, config)
		}
		c.noteWait(n.at, "a timer")
		n.Answers = nil // a timer gives no payload
		duration, ok := parseDuration(config.TimerDuration)
		switch at := n.key("timerDuration"); {
		case config.Secret != "":
			c.Errorf(n.key("secret"), `a timer takes no secret; remove it, or give "eventType": "webhook"`)
		case config.TimerDuration == "":
			c.reportMissing(n, "timerDuration", `a timer needs a duration; give one such as "PT30M" or "P2D"`)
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

func waitForEvent(c *compiler, n *node, config *WaitConfig) *Wait {
	c.noteWait(n.at, "a signal")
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
	n.outputList = []output{{"payload", expr.Any}}
	return &Wait{Event: config.EventType, Signal: config.SignalName, Secret: secretReference(c, config.Secret, n.key("secret"))}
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
