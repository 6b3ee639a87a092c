package flowplan

import (
	"github.com/invopop/jsonschema"
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

func init() {
	define(readUpdateRecord, NodeType{
		Name:    "update_record",
		Summary: "Updates one record, or with multi all that match.",
		Effect:  UpdatesRecords,
		Waits:   never,
		Outputs: []string{"result"},
		oldKeys: oldDataKeys,
	})
}

// UpdateRecordConfig is the config of an update_record node.
type UpdateRecordConfig struct {
	DeleteRecordConfig
	Fields shape.Map[metadata.FlowValue] `json:"fields" jsonschema:"required"`
}

// JSONSchemaExtend explains the keys that authors expect and that do not exist.
func (UpdateRecordConfig) JSONSchemaExtend(s *jsonschema.Schema) {
	refuseSelectors(s)
	fieldSynonyms(s)
}

// UpdateRecord updates records. Its output "result" is their number.
type UpdateRecord struct {
	Selection
	Fields []Member
	// Pending is set in a before-trigger when the filter is just {"id": "{record.id}"}: the
	// node changes the record that is being written.
	Pending bool
}

func (s *UpdateRecord) describe(w Vocabulary) string {
	if s.Pending {
		return "change the record before it is saved, setting " + given(w, s.Object, s.Fields, " to ")
	}
	return "update " + s.records(w) + ", setting " + given(w, s.Object, s.Fields, " to ")
}

func (s *UpdateRecord) trace(t *usesTracer, _ *Node) {
	t.filter(s.Object, s.Filter)
	t.writes(s.Object, s.Fields)
}

func readUpdateRecord(c *compiler, n *node, config *UpdateRecordConfig) func() Step {
	return func() Step {
		asTriggered := c.recordIsAsTriggered()
		object := dataObject(c, n, config.ObjectName)
		step := &UpdateRecord{Selection: compileSelection(c, n, object, &config.DeleteRecordConfig, "update")}
		step.Fields = writtenFields(c, object, config.Fields, n.key("fields"))
		checkTransitions(c, n, object, config, step.Fields, asTriggered)
		if len(step.Fields) == 0 && !n.undecoded {
			c.Errorf(n.key("fields"), "the node changes nothing; name the fields to set")
		}
		for _, member := range step.Fields {
			if object != nil && isBlank(member.Value) && object.Field(member.Name) != nil && object.Field(member.Name).IsRequired() {
				c.Errorf(n.key("fields").Key(member.Name), "%s is required and cannot be cleared; give a value, or leave it out", problem.Quote(member.Name))
			}
		}
		if trigger := &c.plan.Trigger; (trigger.Before || trigger.Delete) && selectsOwnRecord(c, &config.DeleteRecordConfig) {
			step.Pending = true
			if trigger.Delete {
				c.Errorf(n.key("filter"), "the record is being deleted, so it cannot be updated; to keep it, refuse the deletion in a record-before-delete flow with an end node whose outcome is refused")
			} else if where := gjson.ParseBytes(config.Filter); len(where.Map()) > 1 || !where.Get(metadata.ID).Exists() {
				c.Errorf(n.key("filter"), `a before-trigger changes its record by the filter {"id": "{record.id}"} alone; move the other tests to a condition`)
			}
		} else {
			c.noteWrite(n, step.Object)
		}
		n.outputList = countOfRecords
		return step
	}
}
