package flowplan

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/invopop/jsonschema"
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/problem"
	"github.com/draftgate/draftgate/internal/shape"
)

// NodeType is a type of node that can be checked, described and run.
type NodeType struct {
	Name string
	// Summary says in a sentence what a node of the type does.
	Summary string
	// Outputs are read as <node id>.<output>. Those of a subflow and an approval also depend on its config.
	Outputs []string
	// Schema returns the JSON Schema of the node's config, or for a wait its waitEventConfig.
	Schema func() *jsonschema.Schema

	oldKeys []oldKey
	// read decodes the config and notes what the node sets. What it returns builds the step.
	read func(*compiler, *node) func() Step
}

// NodeTypes lists every type of node.
var NodeTypes []NodeType

// oldKey is an old spelling of a key of a config.
type oldKey struct{ old, present string }

var (
	oldDataKeys   = []oldKey{{"object", "objectName"}, {"filters", "filter"}}
	oldFlowKeys   = []oldKey{{"flow", "flowName"}}
	oldNotifyKeys = []oldKey{{"to", "recipients"}, {"subject", "title"}, {"body", "message"}, {"url", "actionUrl"}}
	oldWaitKeys   = []oldKey{{"duration", "timerDuration"}, {"signal", "signalName"}}
)

// The table is filled here because reading a region refers back to it.
func init() {
	NodeTypes = []NodeType{
		define("start", "Where a run begins. Its config is the flow's one trigger, whatever the flow's type says.", readStart, oldDataKeys),
		define("end", "Stops its own path, or with the outcome refused the whole run.", readEnd, nil),
		define("decision", "Takes the first branch whose condition holds.", readDecision, nil),
		define("assignment", "Sets variables, in order. It never writes a record.", readAssignment, nil),
		define("get_record", "Reads one record, or with a limit above 1 a list.", readGetRecord, oldDataKeys, "record", "id", "records"),
		define("create_record", "Creates a record.", readCreateRecord, oldDataKeys, "id", "record"),
		define("update_record", "Updates one record, or with multi all that match.", readUpdateRecord, oldDataKeys, "result"),
		define("delete_record", "Deletes one record, or with multi all that match.", readDeleteRecord, oldDataKeys, "result"),
		define("loop", "Runs the nodes of its body for each item of a list, in order.", readLoop, nil, "iterations"),
		define("map", "Runs another flow for each item of a list, in turn.", readMap, oldFlowKeys, "results", "count"),
		define("parallel", "Runs two or more branches, and goes on once when all have finished.", readParallel, nil),
		define("try_catch", "Runs a region, retries it if it fails, and then runs another to handle the failure.", readTryCatch, nil, "attempts", "caught", "error"),
		define("subflow", "Runs another flow on the same record, and waits for it.", readSubflow, oldFlowKeys),
		define("wait", "Pauses the run for a fixed time or until it is resumed, also across a restart.", readWait, oldWaitKeys, "payload"),
		define("screen", "Pauses to ask the user, or to show a message or a record's form.", readScreen, oldDataKeys),
		define("approval", "Waits for people to approve or reject the flow's record. No agent can decide it.", readApproval, nil, "decision"),
		define("approval_revise", "Waits for the submitter to revise the record and resubmit it.", readApprovalRevise, nil),
		define("notify", "Notifies users in their inbox, and by e-mail if the server has SMTP.", readNotify, oldNotifyKeys),
		define("http", "Calls a URL, and fails unless the status is 2xx.", readHTTP, nil, "response", "status", "deliveryId"),
	}
}

func define[Config any](name, summary string, read func(*compiler, *node, *Config) func() Step, oldKeys []oldKey, outputs ...string) NodeType {
	return NodeType{
		Name: name, Summary: summary, Outputs: outputs, Schema: shape.Schema[Config], oldKeys: oldKeys,
		read: func(c *compiler, n *node) func() Step { return read(c, n, decodeConfig[Config](c, n)) },
	}
}

// nodeType finds a type by its name or an old spelling of it.
func nodeType(name string) *NodeType {
	if name == "http_request" || name == "http_call" || name == "webhook" {
		name = "http"
	}
	for i := range NodeTypes {
		if NodeTypes[i].Name == name {
			return &NodeTypes[i]
		}
	}
	return nil
}

// unsupportedNodes says what to use in place of ObjectStack's other node types.
var unsupportedNodes = map[string]string{
	"script":           "compute with an assignment node and a CEL envelope, or call your code with an http node",
	"connector_action": "call the service with an http node",
	"parallel_gateway": "use a parallel node",
	"join_gateway":     "lead the branches to one node, which runs once",
	"boundary_event":   "use a fault edge or a try_catch node",
}

// nodeSynonyms are what other tools call our node types.
var nodeSynonyms = map[string]string{
	"trigger": "start", "stop": "end", "condition": "decision", "if": "decision", "switch": "decision", "branch": "decision",
	"assign": "assignment", "set_variable": "assignment", "query": "get_record", "query_records": "get_record",
	"find_records": "get_record", "lookup": "get_record", "insert_record": "create_record", "foreach": "loop", "for_each": "loop",
	"call_flow": "subflow", "delay": "wait", "timer": "wait", "sleep": "wait", "form": "screen", "email": "notify",
	"send_email": "notify", "notification": "notify", "send_notification": "notify", "api_call": "http",
}

// readNode is the first pass over a node.
func (c *compiler) readNode(n *node) {
	n.bit = c.newBit()
	n.sure = n.sure.with(n.bit)
	n.config = n.def.Config
	t := nodeType(n.def.Type)
	if t == nil || c.Full() {
		c.refuseType(n)
		n.damaged, n.build = true, func() Step { return nil }
	} else {
		n.Type = t.Name
		c.findConfig(n)
		n.respell(t.oldKeys)
		n.build = t.read(c, n)
	}
	if n.damaged {
		c.assumeSet(n, gjson.ParseBytes(n.config))
	}
	n.may = n.may.union(n.sure)
}

func (c *compiler) refuseType(n *node) {
	name, at := n.def.Type, n.at.Key("type")
	names := make([]string, len(NodeTypes))
	for i, t := range NodeTypes {
		names[i] = t.Name
	}
	switch {
	case c.Full() || name == "" && c.HasUndecodedKey(n.at):
	case unsupportedNodes[name] != "":
		c.Unsupportedf(at, "nodes of type %q are not supported; %s", name, unsupportedNodes[name])
	case nodeSynonyms[name] != "":
		c.Errorf(at, "unknown node type %q; did you mean %q?", name, nodeSynonyms[name])
	default:
		c.Errorf(at, "unknown node type %s; %s", problem.Quote(name), problem.Suggest(name, slices.Values(names)))
	}
}

// findConfig settles where the node's settings are, and refuses the blocks that it cannot have.
func (c *compiler) findConfig(n *node) {
	def := n.def
	if def.ConnectorConfig != nil {
		c.Unsupportedf(n.at.Key("connectorConfig"), "connectors are not supported; %s", unsupportedNodes["connector_action"])
	}
	if def.BoundaryConfig != nil {
		c.Unsupportedf(n.at.Key("boundaryConfig"), "boundary events are not supported; %s", unsupportedNodes["boundary_event"])
	}
	switch {
	case n.Type == "assignment":
		n.config, n.bare = wrapAssignments(n.config)
	case n.Type != "wait":
		if def.WaitEventConfig != nil {
			c.Errorf(n.at.Key("waitEventConfig"), "only a wait node takes waitEventConfig; remove it, or add a wait node")
		}
	case isEmpty(def.Config):
		n.config, n.configAt = def.WaitEventConfig, n.at.Key("waitEventConfig")
	case def.WaitEventConfig != nil:
		c.Errorf(n.configAt, "the wait has settings in both config and waitEventConfig; keep waitEventConfig alone")
		n.config, n.configAt = def.WaitEventConfig, n.at.Key("waitEventConfig")
	case gjson.GetBytes(def.Config, "waitEventConfig").IsObject() && len(gjson.ParseBytes(def.Config).Map()) == 1:
		n.config, n.configAt = []byte(gjson.GetBytes(def.Config, "waitEventConfig").Raw), n.configAt.Key("waitEventConfig")
	}
}

// isEmpty reports whether a JSON object is absent or has no members.
func isEmpty(object []byte) bool { return !slices.Contains(object, '"') }

// respell replaces the old spellings of keys in the node's config.
func (n *node) respell(oldKeys []oldKey) {
	for _, k := range oldKeys {
		if !bytes.Contains(n.config, []byte(k.old+`"`)) || gjson.GetBytes(n.config, k.present).Exists() {
			continue
		}
		for key := range gjson.ParseBytes(n.config).ForEach {
			if key.Str == k.old {
				n.respelt = append(n.respelt, k)
				n.config = slices.Concat(n.config[:key.Index], []byte(strconv.Quote(k.present)), n.config[key.Index+len(key.Raw):])
				break
			}
		}
	}
}

// decodeConfig never returns nil: what could not be decoded is left zero.
func decodeConfig[Config any](c *compiler, n *node) *Config {
	config, problems := shape.Decode[Config](n.config, n.configAt)
	n.damaged = len(problems) > 0
	for i, p := range problems {
		key, rest, _ := strings.Cut(strings.TrimPrefix(string(p.Path), string(n.configAt)+"."), ".")
		if n.written(key) != key {
			problems[i].Path = n.key(key).Key(rest)
		}
	}
	// A key of the node that did not decode may have been its config.
	if len(n.config) == 0 && c.HasUndecodedKey(n.at) {
		n.damaged = true
	} else if n.damaged {
		c.ReportUndecoded(problems)
	}
	if config == nil {
		return new(Config)
	}
	return config
}

// readRegion reads a region of a node's config. It is nil if there is none.
func (c *compiler) readRegion(n *node, def *metadata.Region, at problem.Path) *graph {
	if def == nil {
		return nil
	}
	g := c.readGraph(*def, at, false)
	n.may = n.may.union(g.may)
	return g
}

// requireNodes refuses a region that has nothing to run.
func (c *compiler) requireNodes(g *graph) {
	if g != nil && len(g.nodes) == 0 && !c.overLimit && !c.HasUndecodedKey(g.at) {
		c.Errorf(g.at.Key("nodes"), "the region has no nodes; put the nodes to run inside it")
	}
}

// lacks reports that the config has no such key, unless it may be there misspelt.
func (c *compiler) lacks(n *node, key, message string) {
	if !n.damaged {
		c.Errorf(n.key(key), "%s", message)
	}
}

// needObject resolves an object's name, unless that is empty.
func (c *compiler) needObject(name string, at problem.Path) *metadata.Object {
	if name == "" {
		return nil
	}
	return c.NeedObject(at, name)
}
