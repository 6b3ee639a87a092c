package flowplan

import (
	"github.com/invopop/jsonschema"

	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/model/metadata"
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

func readEnd(c *compiler, n *node, config *metadata.EndConfig) func() Step {
	return func() Step {
		return &End{Refused: config.Outcome == "refused", Message: c.message(config.Message, n.key("message"))}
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
