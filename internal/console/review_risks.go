package console

import (
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/authoring"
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

type draftRisks struct {
	Card     *draftCard
	Messages []string
}

// riskCard is as much of a card as a list of risks needs.
func riskCard(item authoring.ItemRisks) *draftCard {
	review := &authoring.DraftReview{DraftInfo: authoring.DraftInfo{ItemRef: item.ItemRef}, Description: diff.Description{Risks: item.Risks}}
	return &draftCard{DraftReview: review, ID: anchor(item.Key())}
}

// groupRisks sorts the risks of some drafts by kind.
func groupRisks(cards ...*draftCard) []riskGroup {
	groups := make([]riskGroup, len(riskKinds))
	for _, card := range cards {
		messages := riskMessages(card.Risks)
		for i, known := range riskKinds {
			if found := messages[known.kind]; len(found) > 0 {
				groups[i] = riskGroup{known.badge, append(groups[i].Drafts, draftRisks{card, found}), groups[i].Count + len(found)}
			}
		}
	}
	return slices.DeleteFunc(groups, func(group riskGroup) bool { return group.Count == 0 })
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
