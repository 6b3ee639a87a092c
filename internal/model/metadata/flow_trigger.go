package metadata

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/invopop/jsonschema"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
)

// StartConfig is the config of a start node: the flow's trigger. With no trigger
// the flow is started by an action or another flow.
type StartConfig struct {
	ObjectName   string                  `json:"objectName,omitzero" jsonschema_description:"The object whose records start the flow."`
	TriggerType  string                  `json:"triggerType,omitzero" jsonschema_description:"record-<before or after>-<create, update, delete or write>, such as record-after-update; or api for an inbound webhook."`
	Condition    *Expression             `json:"condition,omitzero" jsonschema_description:"CEL over record and previous. The run is skipped unless it holds."`
	Expand       shape.OneOrMany[string] `json:"expand,omitzero" jsonschema_description:"Lookup fields of record to replace with their records."`
	Schedule     *Schedule               `json:"schedule,omitzero"`
	TimeRelative *TimeRelative           `json:"timeRelative,omitzero"`
	HookID       string                  `json:"hookId,omitzero"`
	Secret       string                  `json:"secret,omitzero" jsonschema_description:"For a webhook: {$secret.name}, the key with which requests are signed."`
	Description  string                  `json:"description,omitzero"`
}

// JSONSchemaExtend explains the keys that authors expect and that do not exist.
func (StartConfig) JSONSchemaExtend(s *jsonschema.Schema) {
	shape.Refuse(s, "event", problem.Invalid, `unknown key; write "triggerType": "record-after-update", or -create, -delete or -write`)
	shape.Refuse(s, "filter", problem.Invalid, `a trigger has no filter; write a CEL condition, as in "condition": "record.status == 'open'"`)
	for _, key := range []string{"cron", "timezone"} {
		shape.Refuse(s, key, problem.Invalid, `this belongs in the schedule; write "schedule": {"type": "cron", "expression": "0 8 * * *", "timezone": "Europe/Berlin"}`)
	}
}

// Schedule is a cron string, or an object that names the kind of schedule.
type Schedule struct {
	ScheduleSpec
	// Short is set when the schedule is written as a bare cron string.
	Short bool
}

// ScheduleSpec is the object form of a Schedule.
type ScheduleSpec struct {
	Type       string     `json:"type" jsonschema:"required,enum=cron,enum=interval,enum=once"`
	Expression Expression `json:"expression,omitzero" jsonschema_description:"For cron: minute, hour, day of month, month, day of week."`
	Timezone   string     `json:"timezone,omitzero" jsonschema_description:"For cron: an IANA name such as Europe/Berlin; the deployment's by default."`
	IntervalMs int64      `json:"intervalMs,omitzero" jsonschema:"minimum=1000,maximum=316224000000"`
	At         string     `json:"at,omitzero" jsonschema_description:"For once: an instant such as 2030-01-31T09:00:00Z."`
}

// JSONSchemaExtend explains the keys of an envelope, in which only the expression may stand.
func (ScheduleSpec) JSONSchemaExtend(s *jsonschema.Schema) {
	shape.Synonym(s, "dialect", "type")
	shape.Synonym(s, "source", "expression")
}

// JSONSchema describes both forms.
func (Schedule) JSONSchema() *jsonschema.Schema {
	return anyOf(&jsonschema.Schema{Type: "string", Description: "A cron string in the deployment's time zone, such as 0 8 * * 1-5."}, shape.Inline[ScheduleSpec]())
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (s *Schedule) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() != '"' {
		return json.UnmarshalDecode(dec, &s.ScheduleSpec)
	}
	s.Short, s.Type = true, "cron"
	return json.UnmarshalDecode(dec, &s.Expression)
}

// TimeRelative starts one run for each record whose date is near.
type TimeRelative struct {
	Object     string               `json:"object" jsonschema:"required,minLength=1"`
	DateField  string               `json:"dateField" jsonschema:"required"`
	OffsetDays shape.OneOrMany[int] `json:"offsetDays,omitzero" jsonschema_description:"The date is exactly this many days from today; negative looks back."`
	WithinDays *int                 `json:"withinDays,omitzero" jsonschema_description:"The date is between today and this many days from today."`
	Filter     shape.Object         `json:"filter,omitzero"`
	MaxRecords int                  `json:"maxRecords,omitzero" jsonschema:"minimum=1,maximum=100000" jsonschema_description:"For each sweep; 1000 by default."`
}
