package flowplan

import (
	"slices"

	"github.com/invopop/jsonschema"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

func init() {
	define(readCreateRecord, NodeType{
		Name:     "create_record",
		Summary:  "Creates a record.",
		Effect:   CreatesRecords,
		Waits:    never,
		Outputs:  []string{"id", "record"},
		synonyms: []string{"insert_record"},
		oldKeys:  oldDataKeys,
	})
}

// CreateRecordConfig is the config of a create_record node.
type CreateRecordConfig struct {
	ObjectName     string                        `json:"objectName" jsonschema:"required,minLength=1"`
	Fields         shape.Map[metadata.FlowValue] `json:"fields,omitzero"`
	OutputVariable string                        `json:"outputVariable,omitzero" jsonschema_description:"Gets the whole record, not its id."`
}

// JSONSchemaExtend explains what other tools call the fields.
func (CreateRecordConfig) JSONSchemaExtend(s *jsonschema.Schema) { fieldSynonyms(s) }

// CreateRecord creates a record. Its outputs are "id" and "record". The variable Output gets the record too.
type CreateRecord struct {
	Object string
	Fields []Member
	Output string
}

func (s *CreateRecord) describe(w Vocabulary) string {
	return "create " + w.One(s.Object) + when(len(s.Fields) > 0, " with "+given(w, s.Object, s.Fields, " = ")) + when(s.Output != "", ", and keep it as "+s.Output)
}

func (s *CreateRecord) trace(t *usesTracer, n *Node) {
	t.writes(s.Object, s.Fields)
	t.fetches(n, s.Output, s.Object, false)
}

func readCreateRecord(c *compiler, n *node, config *CreateRecordConfig) func() Step {
	c.declare(n, config.OutputVariable, n.key("outputVariable"))
	return func() Step {
		object := dataObject(c, n, config.ObjectName)
		step := &CreateRecord{Object: config.ObjectName, Output: config.OutputVariable}
		at := n.key("fields")
		step.Fields = writtenFields(c, object, config.Fields, at)
		if object != nil && !n.undecoded {
			requireFields(c, object, step.Fields, at)
			checkInitialStates(c, n, object, step.Fields)
		}
		c.noteWrite(n, step.Object)
		n.outputList = []output{{"record", expr.RecordOf(object)}, {"id", idOf(object)}}
		c.assign(step.Output, expr.RecordOf(object))
		return step
	}
}

// requireFields reports each required field that a new record would lack.
func requireFields(c *compiler, object *metadata.Object, given []Member, at problem.Path) {
	var meant []string
	for _, member := range given {
		if object.Field(member.Name) == nil && !c.Full() {
			meant = append(meant, problem.Nearest(member.Name, object.FieldNames()))
		}
	}
	for field := range object.AllFields() {
		if !field.IsRequired() || field.HasDefault() || slices.Contains(meant, field.Name) ||
			slices.ContainsFunc(given, func(m Member) bool { return m.Name == field.Name && !isBlank(m.Value) }) {
			continue
		}
		advice := field.Type.Info().Holds
		if len(field.Options) > 0 {
			advice = "one of " + problem.Choices(slices.Collect(field.OptionValues()))
		} else if field.Target() != "" {
			advice = "the id of a record of " + field.Target()
		}
		c.Errorf(at.Key(field.Name), "%s requires the field %s; give %s", object.Name, problem.Quote(field.Name), advice)
	}
}
