package diff

import (
	"slices"

	"github.com/draftgate/draftgate/internal/problem"
)

// RiskKind classifies what a reviewer should look at twice.
type RiskKind string

// The kinds of risk.
const (
	DataHidden       RiskKind = "data_hidden"
	DataConverted    RiskKind = "data_converted"
	AccessWidened    RiskKind = "access_widened"
	RunsAsSystem     RiskKind = "runs_as_system"
	CallsOutside     RiskKind = "calls_outside"
	DeletesRecords   RiskKind = "deletes_records"
	ExposedToAI      RiskKind = "exposed_to_ai"
	AgentInstruction RiskKind = "agent_instruction"
	TestChanged      RiskKind = "test_changed"
)

// Risk is one consequence of publishing a change.
type Risk struct {
	Kind    RiskKind     `json:"kind"`
	Path    problem.Path `json:"path,omitzero"`
	Message string       `json:"message"`
}

// Description is what a change to one item means.
type Description struct {
	// Lines say what changes, one sentence each. An author's own words appear only in quotes.
	Lines []string `json:"lines"`
	Risks []Risk   `json:"risks"`
}

// Has reports whether the change carries a kind of risk.
func (d Description) Has(kind RiskKind) bool {
	return slices.ContainsFunc(d.Risks, func(risk Risk) bool { return risk.Kind == kind })
}

// WidensAccess reports whether anyone may come to see or do more. When in doubt it says yes.
func (d Description) WidensAccess() bool { return d.Has(AccessWidened) }

// RunsAsSystem reports whether the change adds or alters something that runs
// past users' permissions. When in doubt it says yes.
func (d Description) RunsAsSystem() bool { return d.Has(RunsAsSystem) }

// NeedsAdmin reports whether publishing the change is beyond a publisher.
func (d Description) NeedsAdmin() bool { return d.WidensAccess() || d.RunsAsSystem() }
