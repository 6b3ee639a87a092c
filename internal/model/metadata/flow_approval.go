package metadata

import (
	"github.com/go-json-experiment/json/jsontext"
	"github.com/invopop/jsonschema"

	"github.com/draftgate/draftgate/internal/base/shape"
)

// ApprovalConfig is the config of an approval node.
type ApprovalConfig struct {
	Approvers           []Approver          `json:"approvers" jsonschema:"required,minItems=1"`
	Behavior            string              `json:"behavior,omitzero" jsonschema:"enum=first_response,enum=unanimous,enum=quorum,enum=per_group"`
	MinApprovals        int                 `json:"minApprovals,omitzero" jsonschema:"minimum=1" jsonschema_description:"In total for quorum; in each group for per_group."`
	LockRecord          DefaultTrue         `json:"lockRecord,omitzero" jsonschema_description:"No edits of the record or its details while the approval is pending; true by default."`
	AllowSubmitter      bool                `json:"allowSubmitter,omitzero" jsonschema_description:"Lets the person who asked decide, if they are an approver."`
	ApprovalStatusField string              `json:"approvalStatusField,omitzero" jsonschema_description:"A field of the record that is set to pending, approved or rejected."`
	OnEmptyApprovers    string              `json:"onEmptyApprovers,omitzero" jsonschema:"enum=admin_rescue,enum=fail,enum=auto_approve,enum=fallback"`
	FallbackApprovers   []Approver          `json:"fallbackApprovers,omitzero" jsonschema_description:"Asked instead, if onEmptyApprovers is fallback."`
	MaxRevisions        *int                `json:"maxRevisions,omitzero" jsonschema:"minimum=0,maximum=99" jsonschema_description:"How often it may be sent back before it is rejected; 3 by default."`
	DecisionOutputs     []DecisionOutput    `json:"decisionOutputs,omitzero" jsonschema_description:"What the approver enters, read as <node id>.<key>."`
	ReminderHours       float64             `json:"reminderHours,omitzero" jsonschema:"minimum=0,maximum=8760" jsonschema_description:"Reminds those who have not decided, each time that so many hours pass."`
	Escalation          *ApprovalEscalation `json:"escalation,omitzero"`
}

// Approver says who may decide.
type Approver struct {
	Type         string `json:"type" jsonschema:"required" jsonschema_description:"user, position, field, manager or expression."`
	Value        string `json:"value,omitzero" jsonschema_description:"A user's id or e-mail address; a position; a user field of the record, or a path to one; or CEL over current, trigger and vars. For manager, the user field whose manager decides; by default the submitter's does."`
	Group        string `json:"group,omitzero" jsonschema_description:"For per_group."`
	ResolveAs    string `json:"resolveAs,omitzero" jsonschema_description:"What an expression gives: user (the default) or position."`
	Organization string `json:"organization,omitzero" jsonschema_description:"Not supported."`
}

// ApprovalEscalation says what happens to a request that is not decided in time.
type ApprovalEscalation struct {
	Enabled         DefaultTrue `json:"enabled,omitzero"`
	TimeoutHours    float64     `json:"timeoutHours,omitzero" jsonschema:"minimum=0,maximum=8760"`
	Action          string      `json:"action,omitzero" jsonschema:"enum=notify,enum=reassign,enum=auto_approve,enum=auto_reject"`
	EscalateTo      string      `json:"escalateTo,omitzero" jsonschema_description:"A position, or a user's id, e-mail address or token."`
	NotifySubmitter DefaultTrue `json:"notifySubmitter,omitzero"`
}

// DecisionOutput is something that an approver enters: a key, or its description.
type DecisionOutput struct{ DecisionOutputSpec }

// DecisionOutputSpec is the object form of a DecisionOutput.
type DecisionOutputSpec struct {
	Key      string `json:"key" jsonschema:"required,minLength=1"`
	Label    string `json:"label,omitzero"`
	Type     string `json:"type,omitzero" jsonschema_description:"A field type, or position; text by default."`
	Multiple bool   `json:"multiple,omitzero"`
	Required bool   `json:"required,omitzero"`
}

// JSONSchema describes both forms.
func (DecisionOutput) JSONSchema() *jsonschema.Schema {
	return anyOf(ofKind("string"), shape.Inline[DecisionOutputSpec]())
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (o *DecisionOutput) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	return decodeShorthand(dec, &o.Key, &o.DecisionOutputSpec)
}
