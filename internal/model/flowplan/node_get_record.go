package flowplan

import (
	"slices"
	"strconv"

	"github.com/invopop/jsonschema"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

func init() {
	define(readGetRecord, NodeType{
		Name:     "get_record",
		Summary:  "Reads one record, or with a limit above 1 a list.",
		Effect:   ReadsRecords,
		Waits:    never,
		Outputs:  []string{"record", "id", "records"},
		synonyms: []string{"query", "query_records", "find_records", "lookup"},
		oldKeys:  oldDataKeys,
	})
}

// GetRecordConfig is the config of a get_record node.
type GetRecordConfig struct {
	ObjectName     string                             `json:"objectName" jsonschema:"required,minLength=1"`
	Filter         shape.Object                       `json:"filter,omitzero" jsonschema_description:"A where filter, whose values may be {tokens}."`
	Fields         []string                           `json:"fields,omitzero" jsonschema_description:"The fields to read; all by default."`
	OrderBy        shape.OneOrMany[metadata.OrderKey] `json:"orderBy,omitzero" jsonschema_description:"As in query_records."`
	Limit          int                                `json:"limit,omitzero" jsonschema:"minimum=1,maximum=100000" jsonschema_description:"Above 1 the result is a list; otherwise one record or null."`
	OutputVariable string                             `json:"outputVariable,omitzero"`
}

// JSONSchemaExtend explains the keys that authors expect and that do not exist.
func (GetRecordConfig) JSONSchemaExtend(s *jsonschema.Schema) {
	refuseSelectors(s)
	shape.Synonym(s, "sort", "orderBy")
}

// GetRecord reads records. Its output is "records" if it reads a list, and otherwise "record" and "id".
type GetRecord struct {
	Object string
	// Filter is nil only if Limit is above 1 or there is an Order.
	Filter *filter.Filter
	// Fields is empty for all fields. The id is always read.
	Fields []string
	Order  []SortKey
	// Limit is 1 for one record or null, and above 1 for a list.
	Limit  int
	Output string
}

// SortKey is one key of a node's orderBy.
type SortKey struct {
	// Path is the lookups that lead to the field, and then the field.
	Path       []expr.Read
	Descending bool
}

func (s *GetRecord) sorted(w Vocabulary) string {
	var words string
	for i, key := range s.Order {
		words += []string{", sorted by ", ", then by "}[min(i, 1)]
		for j, step := range slices.Backward(key.Path) {
			if words += w.Field(step.Object, step.Field); j > 0 {
				words += " of "
			}
		}
		if key.Descending {
			words += " descending"
		}
	}
	return words
}

func (s *GetRecord) describe(w Vocabulary) string {
	if s.Limit > 1 {
		return "read up to " + strconv.Itoa(s.Limit) + " " + w.Several(s.Object) + where(w, s.Object, s.Filter) + s.sorted(w) + into(s.Output)
	}
	if len(s.Order) > 0 {
		return "read the first of the " + w.Several(s.Object) + where(w, s.Object, s.Filter) + s.sorted(w) + into(s.Output)
	}
	return "read " + w.The(s.Object, s.Filter) + into(s.Output)
}

func (s *GetRecord) trace(t *usesTracer, n *Node) {
	t.filter(s.Object, s.Filter)
	for _, key := range s.Order {
		for _, read := range key.Path {
			t.Read(read)
		}
	}
	for _, name := range s.Fields {
		t.Read(expr.Read{Object: s.Object, Field: name})
	}
	if len(s.Fields) == 0 {
		t.fetches(n, s.Output, s.Object, s.Limit > 1)
	}
}

func (s *GetRecord) selects() (string, *filter.Filter) { return s.Object, s.Filter }

func readGetRecord(c *compiler, n *node, config *GetRecordConfig) func() Step {
	c.declare(n, config.OutputVariable, n.key("outputVariable"))
	return func() Step {
		object := dataObject(c, n, config.ObjectName)
		step := &GetRecord{Object: config.ObjectName, Fields: config.Fields, Limit: max(config.Limit, 1), Output: config.OutputVariable}
		step.Filter = compileFilter(c, config.Filter, object, n.key("filter"))
		for i, key := range config.OrderBy {
			step.Order = append(step.Order, SortKey{c.SortPath(n.key("orderBy").Index(i), object, key.Field), key.Order == "desc"})
		}
		if step.Limit == 1 && isEmpty(config.Filter) && len(step.Order) == 0 {
			c.reportMissing(n, "filter", `without a limit get_record reads one record, and no filter says which; give a filter, an orderBy, or a "limit" above 1 for a list`)
		}
		result := projection(c, object, config.Fields, n.key("fields"))
		n.outputList = []output{{"record", result}, {"id", idOf(object)}}
		if step.Limit > 1 {
			result = expr.ListOf(result)
			n.outputList = []output{{"records", result}}
		}
		if n.undecoded {
			result = expr.Any
		}
		c.assign(step.Output, result)
		return step
	}
}

// projection returns the type of a record that has only the named fields, or all fields if names is empty.
func projection(c *compiler, object *metadata.Object, names []string, at problem.Path) expr.Type {
	if object == nil || len(names) == 0 {
		return expr.RecordOf(object)
	}
	members, complete := map[string]expr.Type{metadata.ID: expr.IDOf(object.Name)}, true
	for i, name := range names {
		if c.NeedField(at.Index(i), object, name) == nil {
			complete = false
		} else {
			members[name] = fieldType(object, name)
		}
	}
	if !complete {
		return expr.RecordOf(object)
	}
	return expr.StructOf(members)
}
