package flowplan

import (
	"slices"

	"github.com/invopop/jsonschema"

	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/model/filter"
)

// NodeType is the definition of a type of node. Each is in a file named node_<type>.go, together with its
// config and its Step. Package flow has a file of the same name with the code that runs it.
type NodeType struct {
	Name string
	// Summary says in a sentence what a node of the type does.
	Summary string
	// Outputs are what later nodes read as <node id>.<output>.
	Outputs []string
	// Regions are the keys of the config that hold further nodes.
	Regions []RegionKey
	// Effect is what the node itself does, apart from the nodes in its regions.
	Effect Effect
	// Waits reports whether a node may pause the run. A flow that is called is only read, not compiled, so
	// this must tell from the config as it is written.
	Waits func(RawNode) bool
	// Schema returns the JSON Schema of the node's config, or for a wait its waitEventConfig. define sets it.
	Schema func() *jsonschema.Schema
	// read decodes the config and notes what the node sets. It returns a function that builds the step in the
	// second pass. define sets it.
	read func(*compiler, *node) func() Step

	// The remaining fields are optional.

	// oldNames are accepted in place of Name. synonyms are not, but the error suggests Name for them.
	oldNames, synonyms []string
	oldKeys            []oldKey
	// findConfig rewrites the node's config, or finds it elsewhere, before it is decoded.
	findConfig func(*compiler, *node)
	// route assigns the node's edges, apart from its fault edge, to the branches by which a run leaves it.
	route func(*compiler, *node, []*edge)
	// answers names the inputs with which a dry run or a flow test answers the node's pause.
	answers func(RawNode) []string
	// outline adds to the outline of the node's flow whatever Effect and Waits do not say.
	outline func(*outline, RawNode)
}

// RegionKey is a key of a config that holds a region.
type RegionKey struct {
	Key string
	// Title labels the region in a picture of the flow.
	Title string
	// IsList is set if the key holds a list of regions.
	IsList bool
}

// Effect is what a node does besides setting variables and choosing edges.
type Effect string

// The effects of nodes.
const (
	NoEffect       Effect = "none"
	ReadsRecords   Effect = "read"
	CreatesRecords Effect = "create"
	UpdatesRecords Effect = "update"
	DeletesRecords Effect = "delete"
	CallsFlow      Effect = "flow"
	CallsOutside   Effect = "outside"
	NotifiesPeople Effect = "notify"
	AsksPeople     Effect = "ask"
)

func (e Effect) writesRecords() bool {
	return e == CreatesRecords || e == UpdatesRecords || e == DeletesRecords
}

// always and never are values for NodeType.Waits.
func always(RawNode) bool { return true }

func never(RawNode) bool { return false }

// Step is a node's compiled config, with its defaults filled in. In a step, a field named Output holds the
// name of the variable that gets the result, or "". A *Value that was not given is nil, and evaluates to null.
type Step interface {
	// describe says in one line what the step does.
	describe(w Vocabulary) string
	// trace tells t which fields the step names, which records it fetches and which flows it calls. The
	// step's templates and expressions are traced for it.
	trace(t *usesTracer, n *Node)
}

// container is the Step of a type that has Regions.
type container interface{ regions() []innerRegion }

// innerRegion is a region of a step. A preview writes its heading, if any, above its nodes.
type innerRegion struct {
	heading string
	*Region
}

// selector is the Step of a type that reads, updates or deletes records.
type selector interface {
	selects() (object string, where *filter.Filter)
}

// Effect is the effect of the node's type.
func (n *Node) Effect() Effect { return n.kind.Effect }

// Selects returns the object and the filter of the records that the node reads, updates or deletes. The
// object is empty for any other node.
func (n *Node) Selects() (object string, where *filter.Filter) {
	if step, ok := n.Step.(selector); ok {
		return step.selects()
	}
	return "", nil
}

// NodeTypes lists every type of node.
var NodeTypes []*NodeType

// define adds a type to NodeTypes. read gets the node's decoded config, whose Go type also gives the schema.
// It is called from init functions, since reading a region refers back to NodeTypes.
func define[Config any](read func(*compiler, *node, *Config) func() Step, t NodeType) {
	t.Schema = shape.Schema[Config]
	t.read = func(c *compiler, n *node) func() Step { return read(c, n, decodeConfig[Config](c, n)) }
	NodeTypes = append(NodeTypes, &t)
}

// FindNodeType returns the type that has this name or once had it, or nil.
func FindNodeType(name string) *NodeType {
	for _, t := range NodeTypes {
		if t.Name == name || slices.Contains(t.oldNames, name) {
			return t
		}
	}
	return nil
}

// oldKey is an old spelling of a key of a config.
type oldKey struct{ old, present string }

var (
	oldDataKeys = []oldKey{{"object", "objectName"}, {"filters", "filter"}}
	oldFlowKeys = []oldKey{{"flow", "flowName"}}
)

// unsupportedNodes says what to use in place of ObjectStack's other node types.
var unsupportedNodes = map[string]string{
	"script":           "compute with an assignment node and a CEL envelope, or call your code with an http node",
	"connector_action": "call the service with an http node",
	"parallel_gateway": "use a parallel node",
	"join_gateway":     "lead the branches to one node, which runs once",
	"boundary_event":   "use a fault edge or a try_catch node",
}
