package console

import (
	"maps"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/authoring/release"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/risk"
	"github.com/draftgate/draftgate/internal/ui/page"
)

// riskKinds lists the kinds of risk, the gravest first.
var riskKinds = []struct {
	kind risk.Kind
	badge
}{
	{risk.AccessWidened, badge{"bad", "Widens access"}},
	{risk.RunsAsSystem, badge{"bad", "Runs as the system"}},
	{risk.BeyondRights, badge{"bad", "Goes beyond your rights"}},
	{risk.DeletesRecords, badge{"bad", "Deletes records"}},
	{risk.CallsOutside, badge{"warn", "Calls an outside address"}},
	{risk.RunsAsUser, badge{"warn", "Borrows its user's rights"}},
	{risk.DataHidden, badge{"warn", "Hides data"}},
	{risk.DataConverted, badge{"warn", "Converts data"}},
	{risk.RecordsAffected, badge{"warn", "Affects stored records"}},
	{risk.BreaksRuns, badge{"warn", "Breaks waiting runs"}},
	{risk.CancelsRuns, badge{"warn", "Cancels waiting runs"}},
	{risk.PendingDraft, badge{"warn", "A draft would redo it"}},
	{risk.TestChanged, badge{"warn", "Changes a test"}},
	{risk.ExposedToAI, badge{"ai", "Exposed to AI"}},
	{risk.AgentInstruction, badge{"ai", "Instructs agents"}},
}

// riskGroup is the risks of one kind.
type riskGroup struct {
	badge
	Drafts []draftRisks
	Count  int
}

// draftRisks is one draft's risks of one kind.
type draftRisks struct {
	Item     itemName
	Messages []string
}

// namedRisks is the risks of a change to one item.
type namedRisks struct {
	item  itemName
	risks []risk.Risk
}

// riskToken identifies a risk in a form, to record that the person was shown it.
func riskToken(id string, r risk.Risk) string { return id + "@" + r.ID() }

func riskTokens(items []namedRisks) string {
	var tokens strings.Builder
	for _, named := range items {
		for _, r := range named.risks {
			tokens.WriteString(riskToken(named.item.ID, r) + " ")
		}
	}
	return tokens.String()
}

// shownRisks reads what riskTokens wrote.
func shownRisks(tokens string) release.ShownRisks {
	shown := map[string]bool{}
	for token := range strings.FieldsSeq(tokens) {
		shown[token] = true
	}
	return func(key metadata.Key, r risk.Risk) bool { return shown[riskToken(anchor(key), r)] }
}

// groupRisks sorts the risks of some drafts by kind.
func groupRisks(drafts ...namedRisks) (groups []riskGroup) {
	byKind := map[risk.Kind][]draftRisks{}
	for _, draft := range drafts {
		for kind, messages := range riskMessages(draft.risks) {
			byKind[kind] = append(byKind[kind], draftRisks{draft.item, messages})
		}
	}
	add := func(kind risk.Kind, b badge) {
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
	for _, kind := range slices.Sorted(maps.Keys(byKind)) { // every risk is recorded as shown, so unknown kinds must appear too
		add(kind, badge{"warn", page.Capital(typeName(kind))})
	}
	return groups
}

// riskMessages groups the risks' messages by kind. If a path has both a general warning that data is hidden and a count
// of affected records, the count replaces the warning.
func riskMessages(risks []risk.Risk) map[risk.Kind][]string {
	hidden, counted := map[problem.Path]bool{}, map[problem.Path]bool{}
	for _, r := range risks {
		hidden[r.Path] = hidden[r.Path] || r.Kind == risk.DataHidden
		counted[r.Path] = counted[r.Path] || r.Kind == risk.RecordsAffected
	}
	messages := map[risk.Kind][]string{}
	for _, r := range risks {
		if r.Kind == risk.DataHidden && counted[r.Path] {
			continue
		}
		if r.Kind == risk.RecordsAffected && hidden[r.Path] {
			r.Kind = risk.DataHidden
		}
		messages[r.Kind] = append(messages[r.Kind], strings.TrimSuffix(r.Plain(), ".")+".")
	}
	return messages
}
