package flowplan

import (
	"strconv"

	"github.com/draftgate/draftgate/internal/model/metadata"
)

func init() {
	define(readParallel, NodeType{
		Name:    "parallel",
		Summary: "Runs two or more branches, and goes on once when all have finished.",
		Effect:  NoEffect,
		Waits:   never,
		Regions: []RegionKey{{Key: "branches", Title: "branch", IsList: true}},
	})
}

// ParallelConfig is the config of a parallel node.
type ParallelConfig struct {
	Branches []ParallelBranch `json:"branches" jsonschema:"required" jsonschema_description:"Two or more."`
}

// ParallelBranch is one branch of a parallel node.
type ParallelBranch struct {
	Name string `json:"name,omitzero"`
	metadata.Region
}

// Parallel runs every branch, in order.
type Parallel struct{ Branches []*Region }

func (s *Parallel) describe(Vocabulary) string {
	return "run " + strconv.Itoa(len(s.Branches)) + " branches, and go on when all have finished"
}

func (*Parallel) trace(*usesTracer, *Node) {}

func (s *Parallel) regions() (regions []innerRegion) {
	for i, branch := range s.Branches {
		heading := "Branch " + strconv.Itoa(i+1) + when(branch.Name != "", " ("+oneLine(branch.Name, maxPhraseBytes)+")")
		regions = append(regions, innerRegion{heading, branch})
	}
	return regions
}

func readParallel(c *compiler, n *node, config *ParallelConfig) func() Step {
	if len(config.Branches) < 2 && !n.undecoded {
		c.Errorf(n.key("branches"), "a parallel node needs two or more branches; add one, or put the nodes in the flow itself")
	}
	branches := make([]*graph, len(config.Branches))
	for i := range config.Branches {
		branches[i] = c.readRegion(n, &config.Branches[i].Region, n.key("branches").Index(i))
		c.requireNodes(branches[i])
		n.sure = n.sure.union(branches[i].sure)
	}
	return func() Step {
		step := &Parallel{}
		entry := c.state
		for i, branch := range branches { // they run in order, so each sees what those before it set
			region := c.region(branch, entry)
			region.Name = config.Branches[i].Name
			step.Branches = append(step.Branches, region)
			entry.sure = entry.sure.union(branch.sure)
			entry.may = entry.may.union(branch.may)
		}
		return step
	}
}
