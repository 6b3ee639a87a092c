package release

import (
	"maps"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/risk"
	"github.com/draftgate/draftgate/store"
)

// forRuns returns the transition in the form that package flow needs to judge waiting runs.
func (t transition) forRuns() flow.Release {
	return flow.Release{Before: t.live, After: t.next, Items: t.keys, IsRollback: t.isRollback}
}

// runRisks returns, by item, what the transition does to waiting runs.
func (t transition) runRisks(tx store.Reader) (map[metadata.Key][]risk.Risk, error) {
	exposures, err := t.forRuns().Exposures(tx)
	if err != nil {
		return nil, err
	}
	risks := map[metadata.Key][]risk.Risk{}
	maps.Copy(risks, exposures)
	losses, err := t.forRuns().Losses(tx)
	for _, loss := range losses {
		r := risk.From(risk.CancelsRuns, problem.New(problem.Conflict, "", "Cancels this flow's waiting runs: %d.", loss.Runs))
		if loss.Why != "" {
			r = risk.From(risk.BreaksRuns, problem.New(problem.Conflict, "",
				"Waiting runs of the flow %s that will fail: %d. Their remaining steps no longer fit%s. To spare them, let them finish first.",
				loss.Flow, loss.Runs, problem.ForAgents(" ("+loss.Why+")")))
		}
		risks[loss.Item] = append(risks[loss.Item], r)
	}
	return risks, err
}

// cancelledByUndoing counts the waiting runs that rolling back some changes would cancel.
func cancelledByUndoing(tx store.Reader, live *catalog.Catalog, changes []*storedChange) (int, error) {
	var items []catalog.Item
	for _, change := range changes {
		if key := change.Key(); key.Type == metadata.TypeFlow || key.Type == metadata.TypeObject {
			items = append(items, change.Before.item(key))
		}
	}
	return transition{live: live, next: live.With(items...), keys: catalog.Keys(items), isRollback: true}.forRuns().Cancelled(tx)
}
