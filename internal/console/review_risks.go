package console

import (
	"maps"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/console/page"
	"github.com/draftgate/draftgate/internal/diff"
	"github.com/draftgate/draftgate/internal/problem"
)

// riskKinds lists the kinds of risk, the gravest first.
var riskKinds = []struct {
	kind diff.RiskKind
	badge
}{
	{diff.AccessWidened, badge{"bad", "Widens access"}},
	{diff.RunsAsSystem, badge{"bad", "Runs as the system"}},
	{diff.DeletesRecords, badge{"bad", "Deletes records"}},
	{diff.CallsOutside, badge{"warn", "Calls an outside address"}},
	{diff.RunsAsUser, badge{"warn", "Borrows its user's rights"}},
	{diff.DataHidden, badge{"warn", "Hides data"}},
	{diff.DataConverted, badge{"warn", "Converts data"}},
	{authoring.RecordsAffected, badge{"warn", "Affects stored records"}},
	{authoring.CancelsRuns, badge{"warn", "Cancels waiting runs"}},
	{diff.TestChanged, badge{"warn", "Changes a test"}},
	{diff.ExposedToAI, badge{"ai", "Exposed to AI"}},
	{diff.AgentInstruction, badge{"ai", "Instructs agents"}},
}

// riskGroup is the risks of one kind.
type riskGroup struct {
	badge
	Drafts []draftRisks
	Count  int
}

// draftRisks is one draft's risks of one kind. ID is the anchor of its card.
type draftRisks struct {
	ID, Name string
	Messages []string
}

func risksOf(draft *authoring.DraftReview) authoring.ItemRisks {
	return authoring.ItemRisks{ItemRef: draft.ItemRef, Risks: draft.Risks}
}

// groupRisks sorts the risks of some drafts by kind.
func groupRisks(drafts ...authoring.ItemRisks) (groups []riskGroup) {
	byKind := map[diff.RiskKind][]draftRisks{}
	for _, draft := range drafts {
		for kind, messages := range riskMessages(draft.Risks) {
			byKind[kind] = append(byKind[kind], draftRisks{anchor(draft.Key()), draft.Name, messages})
		}
	}
	add := func(kind diff.RiskKind, b badge) {
		group := riskGroup{badge: b, Drafts: byKind[kind]}
		for _, draft := range group.Drafts {
			group.Count += len(draft.Messages)
		}
		if delete(byKind, kind); group.Count > 0 {
			groups = append(groups, group)
		}
	}
	for _, known := range riskKinds {
		add(known.kind, known.badge)
	}
	for _, kind := range slices.Sorted(maps.Keys(byKind)) { // a risk counts as seen, so none may be left out
		add(kind, badge{"warn", page.Capital(typeName(kind))})
	}
	return groups
}

// riskMessages lets what is known of the stored records, which has the count,
// stand in for the general warning that the same data is hidden.
func riskMessages(risks []diff.Risk) map[diff.RiskKind][]string {
	hidden, counted := map[problem.Path]bool{}, map[problem.Path]bool{}
	for _, risk := range risks {
		hidden[risk.Path] = hidden[risk.Path] || risk.Kind == diff.DataHidden
		counted[risk.Path] = counted[risk.Path] || risk.Kind == authoring.RecordsAffected
	}
	messages := map[diff.RiskKind][]string{}
	for _, risk := range risks {
		if risk.Kind == diff.DataHidden && counted[risk.Path] {
			continue
		}
		if risk.Kind == authoring.RecordsAffected && hidden[risk.Path] {
			risk.Kind = diff.DataHidden
		}
		messages[risk.Kind] = append(messages[risk.Kind], strings.TrimSuffix(risk.Message, ".")+".")
	}
	return messages
}
