package flow

import (
	"fmt"

	"github.com/draftgate/draftgate/internal/model/flowplan"
)

// runner is the code that runs one type of node. Each of its functions must complete the node, enter a
// graph, pause the run or return an error. In a dry run, it must record any effect other than a write
// instead of causing it.
type runner struct {
	begin func(*segment, *frame) error
	// proceed goes on with a node after a graph that it entered has ended, or after it has yielded.
	proceed func(*segment, *frame) error
}

// runners has the runner for the name of each flowplan.NodeType.
var runners = map[string]runner{}

// define adds a runner whose functions take the type's own step. proceed is nil for a node that neither
// enters graphs nor yields.
func define[Step flowplan.Step](nodeType string, begin, proceed func(*segment, *frame, Step) error) {
	runners[nodeType] = runner{
		begin: func(g *segment, f *frame) error { return begin(g, f, f.node.Step.(Step)) },
		proceed: func(g *segment, f *frame) error {
			if proceed == nil {
				return fmt.Errorf("flow: no code goes on with a node of type %s", nodeType)
			}
			return proceed(g, f, f.node.Step.(Step))
		},
	}
}

// proceed goes on with the frame's node, which has begun before.
func (g *segment) proceed(f *frame) error { return runners[f.node.Type].proceed(g, f) }
