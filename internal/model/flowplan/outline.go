package flowplan

import (
	"cmp"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// RawNode is a node as it is written. Other flows are read in this form, because checking a flow may rely
// only on other items' definitions, and compiling every flow that it mentions would cost too much.
type RawNode struct {
	ID     string
	Type   *NodeType
	Config []byte
}

func (n *node) raw() RawNode { return RawNode{n.ID, n.kind, n.config} }

// get reads a path in the config. If the path is a single key, its old spelling is tried too.
func (n RawNode) get(path string) gjson.Result {
	member := gjson.GetBytes(n.Config, path)
	for _, k := range n.Type.oldKeys {
		if k.present == path && !member.Exists() {
			return gjson.GetBytes(n.Config, k.old)
		}
	}
	return member
}

// unknownType stands in for the type of a RawNode that has a mistake there.
var unknownType = &NodeType{Effect: NoEffect, Waits: never}

// RawNodes lists a flow's nodes, including those in regions.
func RawNodes(def *metadata.Flow) []RawNode {
	list := make([]RawNode, 0, len(def.Nodes))
	var add func(id, typeName string, config []byte)
	add = func(id, typeName string, config []byte) {
		n := RawNode{id, cmp.Or(FindNodeType(typeName), unknownType), config}
		list = append(list, n)
		for _, key := range n.Type.Regions {
			for _, region := range n.get(key.Key).Array() { // Array makes a list of a single region
				for _, inner := range region.Get("nodes").Array() {
					add(inner.Get("id").Str, inner.Get("type").Str, []byte(inner.Get("config").Raw))
				}
			}
		}
	}
	for i := range def.Nodes {
		n := &def.Nodes[i]
		add(n.ID, n.Type, n.Config)
	}
	return list
}

// maxCallDepth is how deep the engine lets flows call and trigger each other.
const maxCallDepth = 16

// outline is what a caller must know of a flow, and of the flows that it calls in turn.
type outline struct {
	def   *metadata.Flow
	nodes []RawNode
	// variables are the declared variables, by name. result is the type of the flow's outputs, and answers
	// holds the variables that its screens set.
	variables map[string]*metadata.FlowVariable
	result    expr.Type
	answers   map[string]bool
	// recordFields is def.RecordFields, worked out once.
	recordFields func() []string
	// waits and screens are as in Facts.
	waits, screens bool
	// approves is set if the flow asks for approval of the record that it is called on.
	approves bool
	// usesData is set if it reads or writes records with a user's rights.
	usesData bool
	// recursive is set if it calls the flow that is being checked.
	recursive bool
	// warned is set once a node that calls the flow has got a warning about missing inputs.
	warned bool
	// depth is the length of its longest chain of calls, itself included.
	depth int
}

func newOutline(def *metadata.Flow) *outline {
	o := &outline{
		def: def, nodes: RawNodes(def), depth: 1, recordFields: sync.OnceValue(def.RecordFields),
		variables: map[string]*metadata.FlowVariable{}, result: expr.StructOf(nil), answers: map[string]bool{},
	}
	for i := range def.Variables {
		v := &def.Variables[i]
		if o.variables[v.Name] = v; v.IsOutput {
			o.result.Members[v.Name] = expr.Any // a node may set a value of another type than the declared one
		}
	}
	return o
}

// outliner makes the outlines of flows, and caches them.
type outliner struct {
	// find resolves a flow's name, to nil if there is none.
	find func(name string) *metadata.Flow
	self string
	done map[string]*outline
}

func (o *outliner) outline(def *metadata.Flow, level int) *outline {
	if known := o.done[def.Name]; known != nil {
		return known
	}
	result := newOutline(def)
	result.recursive = def.Name == o.self
	if o.done == nil {
		o.done = map[string]*outline{}
	}
	o.done[def.Name] = result
	result.waits = def.ErrorHandling != nil && def.ErrorHandling.Strategy == "retry"
	for _, n := range result.nodes {
		result.waits = result.waits || n.Type.Waits(n)
		if n.Type.outline != nil {
			n.Type.outline(result, n)
		}
		switch effect := n.Type.Effect; {
		case effect == ReadsRecords || effect.writesRecords():
			result.usesData = result.usesData || !def.RunsAsSystem()
		case effect == CallsFlow && level <= maxCallDepth:
			if called := o.find(n.get("flowName").Str); called != nil {
				result.include(o.outline(called, level+1), n.Type.Name == "subflow")
			}
		}
	}
	return result
}

func (o *outline) include(called *outline, sameRecord bool) {
	o.waits = o.waits || called.waits
	o.screens = o.screens || called.screens
	o.approves = o.approves || called.approves && sameRecord
	o.usesData = o.usesData || called.usesData
	o.recursive = o.recursive || called.recursive
	o.depth = max(o.depth, called.depth+1)
}

func inputNames(def *metadata.Flow) []string {
	var names []string
	for _, v := range def.Variables {
		if v.IsInput && v.Name != "" {
			names = append(names, v.Name)
		}
	}
	return names
}

// recordObject returns the object of a flow's record according to its start node, or "".
func recordObject(def *metadata.Flow) string {
	start := RawNode{Type: FindNodeType("start"), Config: def.StartConfig()}
	switch {
	case def.TriggerObject() != "":
		return def.TriggerObject()
	case start.get("timeRelative").Exists():
		return start.get("timeRelative.object").Str
	case start.get("schedule").Exists() || start.get("triggerType").Str == "api" || def.Type == "api":
		return ""
	}
	return start.get("objectName").Str
}
