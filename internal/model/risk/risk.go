// Package risk finds what a release newly allows people and flows to do, which decides who may make the release. It
// reads compiled code and stable field keys, and never searches a definition's text.
package risk

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// Kind classifies what a reviewer should look at twice.
type Kind string

// The kinds of risk that follow from the definitions.
const (
	DataHidden       Kind = "data_hidden"
	DataConverted    Kind = "data_converted"
	AccessWidened    Kind = "access_widened"
	RunsAsSystem     Kind = "runs_as_system"
	RunsAsUser       Kind = "runs_as_user"
	CallsOutside     Kind = "calls_outside"
	DeletesRecords   Kind = "deletes_records"
	ExposedToAI      Kind = "exposed_to_ai"
	AgentInstruction Kind = "agent_instruction"
	TestChanged      Kind = "test_changed"
)

// The kinds of risk that follow from what is stored, which Of cannot see.
const (
	RecordsAffected Kind = "records_affected"
	CancelsRuns     Kind = "cancels_runs"
	BreaksRuns      Kind = "breaks_runs"
	PendingDraft    Kind = "pending_draft"
	// BeyondRights is a conversion of stored records that the reader could not make by hand.
	BeyondRights Kind = "beyond_rights"
)

// Risk is one consequence of publishing a change.
type Risk struct {
	Kind    Kind         `json:"kind"`
	Path    problem.Path `json:"path,omitzero"`
	Message string       `json:"message"`

	plain string
}

// From returns a risk that has a problem's path and words.
func From(kind Kind, p problem.Problem) Risk {
	return Risk{Kind: kind, Path: p.Path, Message: p.Message, plain: p.Plain()}
}

// Plain returns the message as a page shows it, with labels in place of names.
func (r Risk) Plain() string { return cmp.Or(r.plain, r.Message) }

// ID identifies the risk among those of its item.
func (r Risk) ID() string {
	sum := sha256.Sum256([]byte(string(r.Kind) + "\x00" + r.Message))
	return hex.EncodeToString(sum[:8])
}

// IsCount reports whether the risk counts stored records or waiting runs.
func (r Risk) IsCount() bool {
	return r.Kind == RecordsAffected || r.Kind == CancelsRuns || r.Kind == BreaksRuns
}

// NeedsAdmin reports whether the risk is wider access for someone, or a change to something that bypasses users'
// permissions. A change that cannot be proved harmless is given such a risk.
func (r Risk) NeedsAdmin() bool {
	return r.Kind == AccessWidened || r.Kind == RunsAsSystem || r.Kind == BeyondRights
}

// NeedsAdmin reports whether only an admin may release a change with these risks.
func NeedsAdmin(risks []Risk) bool { return slices.ContainsFunc(risks, Risk.NeedsAdmin) }

// Of returns the risks of the change to one item, in a release that leads from live to next.
func Of(live, next *catalog.Catalog, key metadata.Key) []Risk {
	j := &judgement{key: key, live: live, next: next, risks: []Risk{}}
	if judge := judges[key.Type]; judge != nil {
		judge(j)
	}
	return j.risks
}

// judgement gathers the risks of one item. live and next are the catalogs before and after the whole release.
type judgement struct {
	key        metadata.Key
	live, next *catalog.Catalog
	risks      []Risk
}

func (j *judgement) risk(kind Kind, at problem.Path, format string, args ...any) {
	if r := From(kind, problem.New(problem.Invalid, at, format, args...)); !slices.Contains(j.risks, r) {
		j.risks = append(j.risks, r)
	}
}

var judges = map[metadata.Type]func(*judgement){
	metadata.TypeManifest:      judgeOf(judgeManifest),
	metadata.TypeObject:        judgeOf(judgeObject),
	metadata.TypeView:          judgeOf(judgeView),
	metadata.TypeFlow:          judgeOf(judgeFlow),
	metadata.TypeEmailTemplate: judgeOf(judgeEmailTemplate),
	metadata.TypeFlowTest:      judgeOf(judgeFlowTest),
	metadata.TypeAction:        judgeOf(judgeAction),
	metadata.TypeApp:           judgeOf(judgeApp),
	metadata.TypeCapability:    judgeOf(judgeCapability),
	metadata.TypePermission:    judgeOf(judgePermission),
	metadata.TypePosition:      judgeOf(judgePosition),
	metadata.TypeSharingRule:   judgeOf(judgeSharingRule),
	metadata.TypeSeed:          judgeOf(judgeSeed),
	metadata.TypeSkill:         judgeOf(judgeSkill),
}

// judgeOf gives a judge the item's definitions. before is nil for a new item, and after for a deleted one.
func judgeOf[T any](judge func(j *judgement, before, after *T)) func(*judgement) {
	return func(j *judgement) {
		judge(j, lookup[T](j.live, j.key.Type, j.key.Name), lookup[T](j.next, j.key.Type, j.key.Name))
	}
}

func lookup[T any](c *catalog.Catalog, t metadata.Type, name string) *T {
	definition, _ := c.Definition(metadata.Key{Type: t, Name: name}).(*T)
	return definition
}

// orZero returns version, or a pointer to a zero value if it is nil.
func orZero[T any](version *T) *T {
	if version == nil {
		return new(T)
	}
	return version
}

func objectKey(name string) metadata.Key { return metadata.Key{Type: metadata.TypeObject, Name: name} }

// missing returns the names in some that others lacks.
func missing(some, others []string) []string {
	present := make(map[string]bool, len(others))
	for _, name := range others {
		present[name] = true
	}
	return slices.DeleteFunc(slices.Clone(some), func(name string) bool { return present[name] })
}
