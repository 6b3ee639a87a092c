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

func readStart(c *compiler, n *node, config *metadata.StartConfig) func() Step {
	if n.graph.at != "" || c.start != nil {
		if n.graph.at != "" && !isEmpty(n.config) {
			c.Errorf(n.configAt, "only the flow's own start node has a trigger; remove this config")
		}
		return func() Step { return &Start{} }
	}
	c.start = n
	trigger := &c.plan.Trigger
	c.readTrigger(n, config)
	if trigger.Object != "" && c.record.object == nil || n.damaged && c.record.object == nil {
		c.record.unknown = true
	}
	return func() Step {
		if trigger.Sweep != nil {
			trigger.Sweep.Filter = c.filter(config.TimeRelative.Filter, c.record.object, n.key("timeRelative").Key("filter"))
		}
		g := c.condition(config.Condition, n.key("condition"))
		if trigger.Condition = g.Program; trigger.Kind == RecordChange && !n.readsVariable {
			c.triggerTerms = g.terms
		}
		c.checkExpand(n, config.Expand)
		return &Start{}
	}
}

// readTrigger decides what starts the flow. The flow's type only says what was meant.
func (c *compiler) readTrigger(n *node, config *metadata.StartConfig) {
	trigger := &c.plan.Trigger
	onRecord := recordTrigger(config.TriggerType)
	timed := config.TimeRelative != nil || config.Schedule != nil
	switch {
	case onRecord.Kind != "":
		*trigger = onRecord
		c.useRecordsOf(config.ObjectName, n.key("objectName"))
		if config.ObjectName == "" {
			c.lacks(n, "objectName", "a record trigger needs the object whose records start it; give objectName")
			c.record.unknown = true
		}
	case config.TriggerType != "" && config.TriggerType != "api" && !isRedundant(config, timed):
		c.Errorf(n.key("triggerType"), "%s is not a trigger, so the flow would never start; %s", problem.Quote(config.TriggerType), suggestTrigger(config.TriggerType))
		c.useRecordsOf(config.ObjectName, n.key("objectName"))
		c.record.unknown = c.record.object == nil
		return
	case config.TimeRelative != nil:
		trigger.Kind = TimeRelative
		c.useRecordsOf(config.TimeRelative.Object, n.key("timeRelative").Key("object"))
		trigger.Sweep = c.sweep(config.TimeRelative, n.key("timeRelative"))
		trigger.Schedule = c.schedule(cmp.Or(config.Schedule, dailySweep), n.key("schedule"))
	case config.Schedule != nil:
		trigger.Kind, trigger.Schedule = Scheduled, c.schedule(config.Schedule, n.key("schedule"))
		c.needObject(config.ObjectName, n.key("objectName"))
	case config.TriggerType == "api" || c.def.Type == "api":
		trigger.Kind = Webhook
		c.needObject(config.ObjectName, n.key("objectName"))
		if trigger.Secret = c.secretReference(config.Secret, n.key("secret")); config.Secret == "" {
			c.lacks(n, "secret", `without a secret anybody could start this webhook; give "secret": "{$secret.name}", whose value an admin sets`)
		}
	default:
		c.readNoTrigger(n, config)
	}
	if timed && (onRecord.Kind != "" || config.TriggerType == "api") {
		c.Errorf(n.key("triggerType"), "the start node has both a triggerType and a schedule, and a flow has one trigger; remove one, or make two flows that call the same subflow")
		c.record.unknown = true
	}
	if config.Secret != "" && trigger.Kind != Webhook && !n.damaged {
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
func (c *compiler) readNoTrigger(n *node, config *metadata.StartConfig) {
	c.useRecordsOf(config.ObjectName, n.key("objectName"))
	switch {
	case c.HasUndecodedKey("trigger"):
		c.record.unknown = true
	case c.def.Type == "record_change":
		c.lacks(n, "triggerType", `nothing would start this record_change flow; give the start node objectName and a triggerType such as "record-after-update"`)
		c.record.unknown = c.record.object == nil
	case c.def.Type == "schedule":
		c.lacks(n, "schedule", `nothing would start this scheduled flow; give the start node a schedule such as "0 8 * * *"`)
	case config.ObjectName != "" && c.def.Type != "screen" && !n.damaged && config.TriggerType == "":
		c.Warnf(n.key("triggerType"), `with no triggerType only an action or another flow starts this flow; to start it when a record is saved, give one such as "record-after-update"`)
	}
}

func (c *compiler) useRecordsOf(object string, at problem.Path) {
	c.plan.Trigger.Object, c.record.object = object, c.needObject(object, at)
}

func (c *compiler) sweep(def *metadata.TimeRelative, at problem.Path) *Sweep {
	sweep := &Sweep{DateField: def.DateField, Offsets: def.OffsetDays, MaxRecords: cmp.Or(def.MaxRecords, 1000)}
	if field := c.NeedField(at.Key("dateField"), c.record.object, def.DateField); field != nil {
		if kind := field.Kind(); field.Type != "" && (kind != metadata.KindDate && kind != metadata.KindDateTime || field.IsComputed()) {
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

// checkExpand only checks the names, since a path may go through any lookup.
func (c *compiler) checkExpand(n *node, names []string) {
	for i, name := range names {
		at := n.key("expand").Index(i)
		if field := c.NeedField(at, c.record.object, name); field != nil && field.Target() == "" && expr.FieldType(field).Kind != expr.KindAny {
			c.Errorf(at, "%s is %s, not a lookup; remove it from expand", problem.Quote(name), expr.FieldType(field))
		}
	}
}

// waits notes that the run can pause at a path, which a before-trigger cannot.
func (c *compiler) waits(at problem.Path, what string) {
	c.plan.Facts.Waits = true
	if c.plan.Trigger.Before {
		c.Errorf(at, "a before-trigger runs inside the write and cannot wait for %s; use a record-after trigger", what)
	}
}

// needsPerson refuses a screen in a flow that nobody is watching.
func (c *compiler) needsPerson(at problem.Path, what string) {
	c.plan.Facts.Screens = true
	if kind := c.plan.Trigger.Kind; kind != Manual {
		c.Errorf(at, "nobody can answer %s, because the flow is started by its trigger; use notify or approval, or remove the trigger and start the flow from an action", what)
	}
}

// hasStoredRecord reports whether a run can have a stored record.
func (c *compiler) hasStoredRecord() bool {
	trigger := &c.plan.Trigger
	return trigger.Kind != Scheduled && trigger.Kind != Webhook && !trigger.Delete
}

// checkAuthority refuses a flow that would need the rights of a user and has none.
func (c *compiler) checkAuthority() {
	if c.usesData == nil || c.plan.Trigger.hasUser() {
		return
	}
	if c.usesData.Type == "subflow" || c.usesData.Type == "map" {
		c.Errorf(c.usesData.key("flowName"), `no user starts this flow, and the flow that it calls uses records with a user's rights; give that flow "runAs": "system"`)
	} else {
		c.Errorf("runAs", `no user starts this flow, so the node %s would have no rights to records; give "runAs": "system"`, problem.Quote(c.usesData.ID))
	}
}
