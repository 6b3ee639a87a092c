package flowplan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

var triggerTypes = []string{
	"record-after-create", "record-after-update", "record-after-delete", "record-after-write", "record-after-insert",
	"record-before-create", "record-before-update", "record-before-delete", "record-before-write", "record-before-insert", "api",
}

// recordTrigger reads a triggerType such as record-after-update. Its Kind is empty for any other.
func recordTrigger(triggerType string) Trigger {
	if triggerType == "api" || !slices.Contains(triggerTypes, triggerType) {
		return Trigger{}
	}
	when, event, _ := strings.Cut(strings.TrimPrefix(triggerType, "record-"), "-")
	return Trigger{
		Kind: RecordChange, Before: when == "before",
		Create: event != "update" && event != "delete", Update: event == "update" || event == "write", Delete: event == "delete",
	}
}

func (t *Trigger) hasUser() bool { return t.Kind == Manual || t.Kind == RecordChange }

// readTrigger decides what starts the flow, from the start node. The flow's type serves only to explain mistakes.
func readTrigger(c *compiler, n *node, config *metadata.StartConfig) {
	trigger := &c.plan.Trigger
	onRecord := recordTrigger(config.TriggerType)
	timed := config.TimeRelative != nil || config.Schedule != nil
	switch {
	case onRecord.Kind != "":
		*trigger = onRecord
		useRecordsOf(c, config.ObjectName, n.key("objectName"))
		if config.ObjectName == "" {
			c.reportMissing(n, "objectName", "a record trigger needs the object whose records start it; give objectName")
			c.record.unknown = true
		}
	case config.TriggerType != "" && config.TriggerType != "api" && !isRedundant(config, timed):
		c.Errorf(n.key("triggerType"), "%s is not a trigger, so the flow would never start; %s", problem.Quote(config.TriggerType), suggestTrigger(config.TriggerType))
		useRecordsOf(c, config.ObjectName, n.key("objectName"))
		c.record.unknown = c.record.object == nil
		return
	case config.TimeRelative != nil:
		trigger.Kind = TimeRelative
		useRecordsOf(c, config.TimeRelative.Object, n.key("timeRelative").Key("object"))
		trigger.Sweep = compileSweep(c, config.TimeRelative, n.key("timeRelative"))
		trigger.Schedule = compileSchedule(c, cmp.Or(config.Schedule, dailySweep), n.key("schedule"))
	case config.Schedule != nil:
		trigger.Kind, trigger.Schedule = Scheduled, compileSchedule(c, config.Schedule, n.key("schedule"))
		c.needObject(config.ObjectName, n.key("objectName"))
	case config.TriggerType == "api" || c.def.Type == "api":
		trigger.Kind = Webhook
		c.needObject(config.ObjectName, n.key("objectName"))
		if trigger.Secret = secretReference(c, config.Secret, n.key("secret")); config.Secret == "" {
			c.reportMissing(n, "secret", `without a secret anybody could start this webhook; give "secret": "{$secret.name}", whose value an admin sets`)
		}
	default:
		readNoTrigger(c, n, config)
	}
	if timed && (onRecord.Kind != "" || config.TriggerType == "api") {
		c.Errorf(n.key("triggerType"), "the start node has both a triggerType and a schedule, and a flow has one trigger; remove one, or make two flows that call the same subflow")
		c.record.unknown = true
	}
	if config.Secret != "" && trigger.Kind != Webhook && !n.undecoded {
		c.Errorf(n.key("secret"), `only a webhook has a secret; remove it, or give "triggerType": "api"`)
	}
}

// isRedundant reports whether a triggerType only repeats what the other keys say.
func isRedundant(config *metadata.StartConfig, timed bool) bool {
	if timed {
		return slices.Contains([]string{"schedule", "scheduled", "time_relative"}, config.TriggerType)
	}
	return config.TriggerType == "manual"
}

func suggestTrigger(written string) string {
	lower := strings.ToLower(written)
	switch {
	case strings.Contains(lower, "hook") || strings.Contains(lower, "http"):
		return `did you mean "api"?`
	case strings.Contains(lower, "sched") || strings.Contains(lower, "cron"):
		return `remove it and give a schedule, such as "schedule": "0 8 * * *"`
	case !strings.Contains(lower, "after") && !strings.Contains(lower, "before"):
		for _, event := range [...]string{"create", "insert", "update", "delete", "write"} {
			if strings.Contains(lower, event) && problem.Nearest(written, slices.Values(triggerTypes)) != "record-before-"+event {
				return `did you mean "record-after-` + event + `"?`
			}
		}
	}
	return problem.Suggest(written, slices.Values(triggerTypes))
}

// readNoTrigger reads the start of a flow that an action or another flow starts.
func readNoTrigger(c *compiler, n *node, config *metadata.StartConfig) {
	useRecordsOf(c, config.ObjectName, n.key("objectName"))
	switch {
	case c.HasUndecodedKey("trigger"):
		c.record.unknown = true
	case c.def.Type == "record_change":
		c.reportMissing(n, "triggerType", `nothing would start this record_change flow; give the start node objectName and a triggerType such as "record-after-update"`)
		c.record.unknown = c.record.object == nil
	case c.def.Type == "schedule":
		c.reportMissing(n, "schedule", `nothing would start this scheduled flow; give the start node a schedule such as "0 8 * * *"`)
	case config.ObjectName != "" && c.def.Type != "screen" && !n.undecoded && config.TriggerType == "":
		c.Warnf(n.key("triggerType"), `with no triggerType only an action or another flow starts this flow; to start it when a record is saved, give one such as "record-after-update"`)
	}
}

func useRecordsOf(c *compiler, object string, at problem.Path) {
	c.plan.Trigger.Object, c.record.object = object, c.needObject(object, at)
}

func compileSweep(c *compiler, def *metadata.TimeRelative, at problem.Path) *Sweep {
	sweep := &Sweep{DateField: def.DateField, Offsets: def.OffsetDays, MaxRecords: cmp.Or(def.MaxRecords, 1000)}
	if field := c.NeedField(at.Key("dateField"), c.record.object, def.DateField); field != nil {
		if field.Type != "" && (!field.Kind().IsDated() || field.IsComputed()) {
			c.Errorf(at.Key("dateField"), "%s is a field of type %s; use a date or datetime field", problem.Quote(field.Name), field.Type)
		}
	}
	switch {
	case def.WithinDays != nil && len(def.OffsetDays) > 0:
		c.Errorf(at.Key("withinDays"), "offsetDays and withinDays exclude each other; keep one")
	case def.WithinDays != nil:
		sweep.WithinDays = *def.WithinDays
	case len(def.OffsetDays) == 0:
		c.Missingf(at.Key("offsetDays"), "the trigger does not say which dates are due; give offsetDays, such as [3, 1], or withinDays")
	}
	const maxDays = int(maxWait / day)
	if slices.ContainsFunc(append([]int{sweep.WithinDays}, sweep.Offsets...), func(days int) bool { return days < -maxDays || days > maxDays }) {
		c.Errorf(at, "the dates are too far from today; stay within %d days", maxDays)
	}
	return sweep
}

// checkExpand checks that the names in expand are lookups. The key has no other effect, since a flow can
// follow any lookup without it.
func checkExpand(c *compiler, n *node, names []string) {
	for i, name := range names {
		at := n.key("expand").Index(i)
		if field := c.NeedField(at, c.record.object, name); field != nil && field.Target() == "" && expr.FieldType(field).Kind != expr.KindAny {
			c.Errorf(at, "%s is %s, not a lookup; remove it from expand", problem.Quote(name), expr.FieldType(field))
		}
	}
}

// Describe says when the flow runs, as in: when a Deal is updated, if Amount is above 0.
func (t *Trigger) Describe(w Vocabulary) string {
	var text string
	switch t.Kind {
	case RecordChange:
		return w.Change(t)
	case Scheduled:
		text = t.Schedule.String()
	case TimeRelative:
		text = t.Schedule.String() + ", once for each " + w.Each(t.Object) + " whose " + w.Field(t.Object, t.Sweep.DateField) + " is " + t.Sweep.days() + when(!t.Sweep.Filter.IsAll(), " and") + where(w, t.Object, t.Sweep.Filter)
	case Webhook:
		text = "when its webhook gets a request signed with the secret " + t.Secret
	default:
		text = "when an action or another flow starts it"
	}
	if t.Condition != nil {
		text += ", if " + w.Condition(t.Condition)
	}
	return text
}

func (s *Sweep) days() string {
	relative := func(days int) string {
		switch {
		case days > 0:
			return "in " + count(days, "day")
		case days < 0:
			return count(-days, "day") + " ago"
		}
		return "today"
	}
	if len(s.Offsets) == 0 {
		return "between today and " + relative(s.WithinDays)
	}
	return strings.Replace(list(s.Offsets, relative), " and ", " or ", 1)
}
