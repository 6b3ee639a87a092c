package diff

import (
	"fmt"
	"iter"
	"slices"

	"github.com/draftgate/draftgate/internal/flowplan"
	"github.com/draftgate/draftgate/internal/metadata"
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
	RunsAsUser       RiskKind = "runs_as_user"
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

// NeedsAdmin reports whether anyone may come to see or do more, or something that
// runs past users' permissions is added or altered. When in doubt a change has such a risk.
func (r Risk) NeedsAdmin() bool { return r.Kind == AccessWidened || r.Kind == RunsAsSystem }

// Description is what a change to one item means.
type Description struct {
	// Lines say what changes, one sentence each. An author's own words appear only in quotes.
	Lines []string `json:"lines"`
	Risks []Risk   `json:"risks"`
}

// NeedsAdmin reports whether publishing the change is beyond a publisher.
func (d Description) NeedsAdmin() bool { return slices.ContainsFunc(d.Risks, Risk.NeedsAdmin) }

// Catalog is the items around the one that changes.
type Catalog interface {
	// Definition returns a decoded definition, such as a *metadata.Object, or nil.
	Definition(key metadata.Key) any
	// FieldKey identifies a declared field's stored values within its object.
	FieldKey(object, field string) uint32
	// Flow returns a flow's plan, or nil if it is missing or has errors.
	Flow(name string) *flowplan.Plan
	// Dependents yields the items that refer to one.
	Dependents(key metadata.Key) iter.Seq[metadata.Key]
}

func lookup[T any](c Catalog, t metadata.Type, name string) *T {
	definition, _ := c.Definition(metadata.Key{Type: t, Name: name}).(*T)
	return definition
}

// Versions is a change to one item.
type Versions[T any] struct {
	Name string
	// Before is nil for a new item, and After for a deleted one.
	Before, After *T
	// Changes is what Changes returned for the two.
	Changes []Change
	// Live and Next are the catalog before and after all that is published together.
	Live, Next Catalog
}

// describe starts a description: with an item's deletion, with each of its
// changes, or with its addition and the clause that introduce gives.
func (v Versions[T]) describe(noun string, introduce func(*T) string) Description {
	d := Description{Risks: []Risk{}}
	switch {
	case v.After == nil:
		d.say("Deletes the %s %s.", noun, word(v.Name))
	case v.Before == nil:
		d.say("Adds the %s %s%s.", noun, word(v.Name), introduce(v.After))
	default:
		d.Lines = InWords(v.Changes)
	}
	return d
}

// orZero lets a missing version be read as one that holds nothing.
func orZero[T any](version *T) *T {
	if version == nil {
		return new(T)
	}
	return version
}

func (d *Description) say(format string, args ...any) {
	d.Lines = append(d.Lines, fmt.Sprintf(format, args...))
}

func (d *Description) risk(kind RiskKind, at problem.Path, format string, args ...any) {
	d.Risks = append(d.Risks, Risk{Kind: kind, Path: at, Message: fmt.Sprintf(format, args...)})
}

// missing returns the names in some that others lacks.
func missing(some, others []string) []string {
	present := make(map[string]bool, len(others))
	for _, name := range others {
		present[name] = true
	}
	return slices.DeleteFunc(slices.Clone(some), func(name string) bool { return present[name] })
}
