package flowplan

import (
	"github.com/invopop/jsonschema"

	"github.com/draftgate/draftgate/internal/base/shape"
)

func init() {
	define(readDeleteRecord, NodeType{
		Name:    "delete_record",
		Summary: "Deletes one record, or with multi all that match.",
		Effect:  DeletesRecords,
		Waits:   never,
		Outputs: []string{"result"},
		oldKeys: oldDataKeys,
	})
}

// DeleteRecordConfig is the config of a delete_record node.
type DeleteRecordConfig struct {
	ObjectName string       `json:"objectName" jsonschema:"required,minLength=1"`
	Filter     shape.Object `json:"filter,omitzero" jsonschema_description:"A where filter that names one id, unless multi is true."`
	Multi      bool         `json:"multi,omitzero" jsonschema_description:"Affect every record that matches."`
}

// JSONSchemaExtend explains the keys that authors expect and that do not exist.
func (DeleteRecordConfig) JSONSchemaExtend(s *jsonschema.Schema) { refuseSelectors(s) }

// DeleteRecord deletes records. Its output "result" is their number.
type DeleteRecord struct{ Selection }

func (s *DeleteRecord) describe(w Vocabulary) string { return "delete " + s.records(w) }
func (s *DeleteRecord) trace(t *usesTracer, _ *Node) { t.filter(s.Object, s.Filter) }

func readDeleteRecord(c *compiler, n *node, config *DeleteRecordConfig) func() Step {
	return func() Step {
		object := dataObject(c, n, config.ObjectName)
		step := &DeleteRecord{compileSelection(c, n, object, config, "delete")}
		if trigger := &c.plan.Trigger; (trigger.Before || trigger.Delete) && selectsOwnRecord(c, config) {
			c.Errorf(n.key("filter"), "this flow cannot delete the record that is being written or deleted; to stop the write, use a before-trigger with an end node whose outcome is refused")
		}
		c.noteWrite(n, step.Object)
		n.outputList = countOfRecords
		return step
	}
}
