package flowplan

import (
	"sync"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// sketch is a node of another flow, read without checking it. A check may only
// rely on other items' definitions, and compiling each flow that it mentions would
// cost more than its own check.
type sketch struct {
	id, typ string
	config  []byte
}

// get reads a path in the config. A lone key is also found in its old spelling.
func (s sketch) get(path string) gjson.Result {
	member := gjson.GetBytes(s.config, path)
	if t := nodeType(s.typ); t != nil && !member.Exists() {
		for _, k := range t.oldKeys {
			if k.present == path {
				return gjson.GetBytes(s.config, k.old)
			}
		}
	}
	return member
}

// sketches lists a flow's nodes, also those in regions.
func sketches(def *metadata.Flow) []sketch {
	list := make([]sketch, 0, len(def.Nodes))
	var add func(id, typ string, config []byte)
	add = func(id, typ string, config []byte) {
		if t := nodeType(typ); t != nil {
			typ = t.Name
		}
		s := sketch{id, typ, config}
		list = append(list, s)
		var regions []gjson.Result
		switch typ {
		case "loop":
			regions = append(regions, s.get("body"))
		case "try_catch":
			regions = append(regions, s.get("try"), s.get("catch"))
		case "parallel":
			regions = s.get("branches").Array()
		}
		for _, region := range regions {
			for _, n := range region.Get("nodes").Array() {
				add(n.Get("id").Str, n.Get("type").Str, []byte(n.Get("config").Raw))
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

// outline is what a caller must know of a flow, the flows that it calls included.
type outline struct {
	def      *metadata.Flow
	sketches []sketch
	// variables are by name, result is the type of its outputs, and answers holds the variables that its screens set.
	variables map[string]*metadata.FlowVariable
	result    expr.Type
	answers   map[string]bool
	// recordFields is def.RecordFields, worked out once.
	recordFields func() []string
	// waits and screens are as in Facts.
	waits, screens bool
	// approves is set if the record that it inherits is put up for approval.
	approves bool
	// usesData is set if it reads or writes records with a user's rights.
	usesData bool
	// recursive is set if it calls the flow that is being checked.
	recursive bool
	// warned is set once a call has been told of the inputs that it leaves out.
	warned bool
	// depth is the length of its longest chain of calls, itself included.
	depth int
}

func newOutline(def *metadata.Flow) *outline {
	o := &outline{
		def: def, sketches: sketches(def), depth: 1, recordFields: sync.OnceValue(def.RecordFields),
		variables: map[string]*metadata.FlowVariable{}, result: expr.StructOf(nil), answers: map[string]bool{},
	}
	for i := range def.Variables {
		v := &def.Variables[i]
		if o.variables[v.Name] = v; v.IsOutput {
			o.result.Members[v.Name] = expr.Any // a declared type does not bind what a node sets
		}
	}
	return o
}

// outliner outlines flows, each once.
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
	for _, s := range result.sketches {
		switch s.typ {
		case "get_record", "create_record", "update_record", "delete_record":
			result.usesData = result.usesData || !def.RunsAsSystem()
		case "wait", "approval_revise":
			result.waits = true
		case "approval":
			result.waits, result.approves = true, true
		case "screen":
			for _, name := range append(s.get("fields.#.name").Array(), s.get("idVariable")) {
				if name.Str != "" {
					result.answers[name.Str] = true
				}
			}
			if s.get("waitForInput").Type != gjson.False {
				result.waits, result.screens = true, true
			}
		case "http":
			result.waits = result.waits || !s.get("durable").Bool()
		case "try_catch":
			result.waits = result.waits || s.get("retry.maxRetries").Int() > 0
		case "subflow", "map":
			if level > maxCallDepth {
				continue
			}
			if called := o.find(s.get("flowName").Str); called != nil {
				result.include(o.outline(called, level+1), s.typ == "subflow")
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

// recordObject names the object that a flow's start node gives its record, or is empty.
func recordObject(def *metadata.Flow) string {
	start := sketch{typ: "start", config: def.StartConfig()}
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
