package flow

import (
	"cmp"
	"slices"

	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow/approval"
	"github.com/draftgate/draftgate/internal/model/flowplan"
)

// run is one execution of a flow, with the subflows that it calls.
type run struct {
	entry
	progress
	frames []*frame
}

// progress is what a waiting run keeps besides its frames.
type progress struct {
	Executed int `json:"executed"`
	// Ancestors are the flows whose writes led to this run, outermost first, and
	// Origin is the id of the outermost run.
	Ancestors []string `json:"ancestors,omitzero"`
	Origin    string   `json:"origin,omitzero"`
	// Cause is that of the write or the call that started the run. The run's own writes continue it.
	Cause records.Cause `json:"cause,omitzero"`
	// Approval is the id of the request at which the run waits.
	Approval string `json:"approval,omitzero"`
	// Votes are the decisions of the approvals that the run has passed.
	Votes []approval.Vote `json:"votes,omitzero"`
	// HalfApproved is set between an approval that locked its record and a further one.
	HalfApproved *halfApproved `json:"halfApproved,omitzero"`
	// Pending are the status fields to reset if the run ends undecided.
	Pending []pendingField `json:"pending,omitempty"`
	// Writes counts the run's writes by object, but only for objects from which it has read a list.
	Writes map[string]int `json:"writes,omitzero"`
	// HasAside is set once the run has stored keys in the key space named aside.
	HasAside bool `json:"aside,omitzero"`
}

// call is one invocation of a flow: its variables, and the record that it is about.
type call struct {
	plan    *flowplan.Plan
	version version // set once the call has been saved
	names   oldNames
	subject
	vars   map[string]any
	inputs map[string]any
	// admitted is set once the start condition has held. A retry does not test it again, since the record may have changed.
	admitted bool
	// attempts counts how often the flow has been retried under its own retry policy.
	attempts int
	// paused is set once the flow has waited for a timer or a person, or has yielded. The flow is then no
	// longer retried, because starting again would repeat too much.
	paused bool
	// revisions counts, by approval node, how often the record was sent back.
	revisions map[string]int
	// heldBack are the status fields that stay pending after an approval, since a further one may follow.
	heldBack []fieldID
}

// subject is the record that a flow is about. Without an object it is plain data, or nil.
type subject struct {
	object, id       string
	record, previous any
	// original is the record as it was at the start, once the run has paused.
	original any
}

// frame is a graph that is being run: a flow, or a region within one.
type frame struct {
	*call
	// isRoot marks the frame of the flow's own graph.
	isRoot bool
	// pending holds the nodes that are ready, by rank.
	pending []*flowplan.Node
	// returns counts how often each node was reached by a back edge.
	returns map[string]int
	// node is the node in progress, and position is its state.
	node *flowplan.Node
	position
}

// position is the state of a node that runs other graphs, or changes many records.
type position struct {
	// index counts the iterations, branches or attempts that are over.
	index          int
	items, results []any
	// pages hold a map's earlier results, in lists that no longer grow.
	pages []any
	// caught is set while a try_catch runs its catch region.
	caught bool
	// leftOut counts the items that a loop has passed over, and writesBefore is the run's Writes when it began.
	leftOut      int
	writesBefore map[string]int
	// values are what an update writes. batch is set once an update or delete continues in later segments.
	values map[string]any
	batch  *batch
	// began is the segment's work when the node began.
	began int
}

func (p *position) addResult(result any) {
	if p.results = append(p.results, result); len(p.results) == resultsPage {
		p.pages, p.results = append(p.pages, p.results), nil
	}
}

func (p *position) allResults() []any {
	all := []any{}
	for _, page := range p.pages {
		results, _ := page.([]any)
		all = append(all, results...)
	}
	return append(all, p.results...)
}

// schedule makes a node ready. Nodes run lowest rank first and are never queued twice, so a node where
// branches meet runs once.
func (f *frame) schedule(node *flowplan.Node) {
	at, found := slices.BinarySearchFunc(f.pending, node, func(a, b *flowplan.Node) int { return cmp.Compare(a.Rank, b.Rank) })
	if !found {
		f.pending = slices.Insert(f.pending, at, node)
	}
}

func (r *run) markPaused() {
	for _, f := range r.frames {
		f.paused = true
	}
}

func (r *run) top() *frame { return r.frames[len(r.frames)-1] }

// names returns the names that the running flow uses in place of the live ones.
func (r *run) names() oldNames {
	if len(r.frames) == 0 {
		return nil
	}
	return r.top().names
}
