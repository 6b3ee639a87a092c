// Package flowplan checks a flow and compiles it into the Plan that the engine
// runs and that a preview describes.
//
// A run has one flat space of variables. A name means, in this order:
//
//   - a variable: declared and given a value (an input takes the caller's, else the
//     record's field, else its default), set by a step, or a node's Outputs
//   - record, $record, previous, current_user, $User (Id, Email, Name), $runId, $flowName, $flowLabel,
//     and $error (nodeId, message) after a fault edge
//   - a field of the triggering record
//
// A name that Compile accepts and that has no value when it is read is null. A path
// may continue through any lookup, so evaluation needs expr.Env.Follow.
package flowplan

import (
	"iter"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// Plan is a compiled flow. It is immutable, and may run only if compiling it gave no error.
type Plan struct {
	// Def is the definition that was compiled.
	Def       *metadata.Flow
	Trigger   Trigger
	Variables []Variable
	// Outputs are the members of the run's result.
	Outputs []Member
	// Retry runs the whole flow again when it fails. It is nil for the strategy fail.
	Retry *Retry
	// Root begins with the start node.
	Root  *Region
	Facts Facts
	// Templates are the e-mail templates that the flow sends, by name.
	Templates map[string]metadata.EmailContent
	// HidesRecord is set if a variable has the name record or previous.
	HidesRecord bool

	// destinations lists, for each variable, the places to which its value is copied unchanged.
	destinations map[string][]destination

	nodes []*Node
	// byID is built on demand, because most plans belong to drafts, whose nodes nobody looks up.
	indexing sync.Once
	byID     map[string]*Node

	// code is every expression and template of the flow, from which Uses is worked out on demand.
	code    []expr.Code
	tracing sync.Once
	uses    *Uses
}

// Node returns the node with this id, in whichever region it is, or nil.
func (p *Plan) Node(id string) *Node {
	p.indexing.Do(func() {
		p.byID = make(map[string]*Node, len(p.nodes))
		for _, n := range p.nodes {
			p.byID[n.ID] = n
		}
	})
	return p.byID[id]
}

// Nodes yields every node, also those in regions.
func (p *Plan) Nodes() iter.Seq[*Node] { return slices.Values(p.nodes) }

// Variable is a declared variable.
type Variable struct {
	Name  string
	Input bool
	// Kind is what an input must be: text, number, boolean, date, datetime, list, object, or "" for anything.
	Kind string
	// Default is nil if there is none. It may read the record and the variables before it.
	Default *Value
}

// TriggerKind says what starts a flow.
type TriggerKind string

// The kinds of trigger.
const (
	Manual       TriggerKind = "manual" // an action or another flow
	RecordChange TriggerKind = "record"
	Scheduled    TriggerKind = "schedule"
	TimeRelative TriggerKind = "time_relative"
	Webhook      TriggerKind = "webhook"
)

// Trigger is the compiled config of the start node.
type Trigger struct {
	Kind TriggerKind
	// Object is the object of the flow's record. It is empty if there is no record, or if the caller chooses one.
	Object string
	// Before, Create, Update and Delete say when a RecordChange fires.
	Before, Create, Update, Delete bool
	// Condition is nil if the flow always runs.
	Condition *expr.Program
	// Schedule is set for Scheduled and TimeRelative.
	Schedule *Schedule
	// Sweep is set for TimeRelative.
	Sweep *Sweep
	// Secret names the secret with which a Webhook's requests are signed.
	Secret string
}

// Sweep selects the records for which a TimeRelative trigger starts runs.
type Sweep struct {
	DateField string
	// Offsets are exact days from today. If there are none, WithinDays gives a range.
	Offsets    []int
	WithinDays int
	// Filter is nil if there is none.
	Filter     *filter.Filter
	MaxRecords int
}

// Region is a graph of nodes, listed in the order in which they run. Nodes[0] is the entry, and every edge
// except a back edge leads to a higher rank. The engine always runs the ready node of the lowest rank, so a
// node at which branches meet runs once.
type Region struct {
	// Name is the name of a parallel branch.
	Name  string
	Nodes []*Node
}

// Node is a compiled node.
type Node struct {
	ID, Label string
	// Type is the Name of an entry of NodeTypes.
	Type string
	// Rank is the node's index in its region.
	Rank int
	Step Step
	// Edges lead on when the node succeeds; Next picks among them.
	Edges []Edge
	// Fault is where the run goes on when the node fails, or nil. $error and the
	// node's output "error" (the message) are then set.
	Fault *Node
	// Outputs is the variable under which to store the node's outputs as a map. It is
	// empty when nothing reads them.
	Outputs string
	// Timeout is zero if there is none.
	Timeout time.Duration
	// Answers names the inputs with which a dry run answers the node's pause.
	Answers []string

	// sets names the variables that the node gives a value.
	sets []string
	// kind is nil if the type is unknown.
	kind *NodeType
}

// Edge is a compiled edge that is not a fault edge.
type Edge struct {
	To *Node
	// Branch is the outcome that the edge belongs to, after an approval or a decision
	// with conditions. It is empty for an edge that belongs to no outcome.
	Branch string
	// Condition is nil if there is none.
	Condition *expr.Program
	// Default marks the edge that is taken when no condition holds.
	Default bool
	Back    bool
	Label   string
}

// The branches by which a run leaves an approval.
const (
	Approve  = "approve"
	Reject   = "reject"
	Revise   = "revise"
	Withdraw = "withdraw"
)

// Next appends to next the nodes that follow n once it has succeeded. branch is the outcome of an approval,
// or the label of a decision's first true condition, or else "".
//
// Only the edges of that branch count. Every unconditional edge is taken. So is every edge whose condition
// holds, except that a decision takes only the first unless it is inclusive. The default edges are taken if no condition holds.
func (n *Node) Next(next []*Node, branch string, holds func(*expr.Program) (bool, error)) ([]*Node, error) {
	exclusive := n.takesFirstMatch()
	matched := false
	for i := range n.Edges {
		edge := &n.Edges[i]
		if edge.Branch != branch || edge.Default {
			continue
		}
		if edge.Condition != nil {
			if matched && exclusive {
				continue
			}
			ok, err := holds(edge.Condition)
			if err != nil {
				return next, err
			}
			if !ok {
				continue
			}
			matched = true
		}
		next = append(next, edge.To)
	}
	for i := 0; i < len(n.Edges) && !matched; i++ {
		if edge := &n.Edges[i]; edge.Branch == branch && edge.Default {
			next = append(next, edge.To)
		}
	}
	return next, nil
}

// Retry is a retry policy with its defaults filled in.
type Retry struct {
	MaxRetries        int
	Backoff, MaxDelay time.Duration
	Multiplier        float64
	// Jitter asks for a random 50 to 100% of each delay.
	Jitter bool
}

// Delay is the time to wait before the nth retry, counting from 1, without jitter.
func (r *Retry) Delay(n int) time.Duration {
	return time.Duration(min(float64(r.Backoff)*math.Pow(r.Multiplier, float64(n-1)), float64(r.MaxDelay)))
}

// Facts are what a reviewer should know of a flow. They cover its own nodes, not
// those of the flows that it calls. Each list is sorted and has no repeats.
type Facts struct {
	// Reads, Creates, Updates and Deletes name objects.
	Reads, Creates, Updates, Deletes []string
	// Calls names flows.
	Calls []string
	// Hosts are called by http nodes. AnyHost is set if a token is part of a host.
	Hosts   []string
	AnyHost bool
	Secrets []string
	// Multi lists the nodes that update or delete every record that matches a filter,
	// and Unfiltered those of them that have no filter.
	Multi, Unfiltered []string
	// Waits is set if the run can pause or call outside, also in a flow that it calls.
	Waits bool
	// Screens is set if the flow has a screen.
	Screens bool
}
