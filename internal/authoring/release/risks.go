package release

import (
	"slices"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/risk"
	"github.com/draftgate/draftgate/store"
)

// ItemRisks is the risks of a change to one item.
type ItemRisks struct {
	authoring.ItemRef
	Risks []risk.Risk
}

// ShownRisks reports whether the person who makes a release was shown a risk of one of its items.
// An item's revision does not settle its risks: they also depend on what is published with it, and on what is live.
type ShownRisks func(metadata.Key, risk.Risk) bool

// UnshownRisks is the error for a release with risks that the person was not shown. It wraps a Conflict refusal.
type UnshownRisks struct{ Items []ItemRisks }

func (e *UnshownRisks) Error() string { return e.Unwrap().Error() }

func (e *UnshownRisks) Unwrap() error {
	return problem.Refuse(problem.Conflict, "", "there are risks that the page did not show; read them first")
}

// risks returns those risks of the change to an item that follow from the definitions.
func (t transition) risks(key metadata.Key) []risk.Risk {
	if t.isRollback {
		return risk.OfRollback(t.live, t.next, key)
	}
	return risk.Of(t.live, t.next, key)
}

// authorize refuses a release that needs an admin if the person is not one, and a release with risks that the person
// was not shown.
func (c *candidate) authorize() error {
	if c.by.IsAdmin() && c.shown == nil {
		return nil
	}
	var refusals problem.List
	var unshown []ItemRisks
	for _, key := range c.keys {
		risks := c.risks(key)
		refusals = append(refusals, c.beyondMaker(key, risks)...)
		if risks = slices.DeleteFunc(risks, func(r risk.Risk) bool { return c.shown == nil || c.shown(key, r) }); len(risks) > 0 {
			unshown = append(unshown, ItemRisks{authoring.Ref(key), risks})
		}
	}
	if len(refusals) == 0 && len(unshown) > 0 {
		return &UnshownRisks{unshown}
	}
	return refusals.Err()
}

// authorizeForWaitingRuns requires an admin if the release makes waiting runs expose more. Call it in the release's own
// transaction, since a run can begin to wait at any time before that.
func (c *candidate) authorizeForWaitingRuns(tx store.Reader) error {
	if c.by.IsAdmin() {
		return nil
	}
	risks, err := c.forRuns().Exposures(tx)
	if err != nil {
		return err
	}
	var refusals problem.List
	for _, key := range c.keys {
		refusals = append(refusals, c.beyondMaker(key, risks[key])...)
	}
	return refusals.Err()
}

// beyondMaker returns a refusal for each risk that needs an admin, unless an admin is making the release.
func (c *candidate) beyondMaker(key metadata.Key, risks []risk.Risk) (refusals problem.List) {
	for _, r := range risks {
		if r.NeedsAdmin() && !c.by.IsAdmin() {
			refusals = append(refusals, authoring.Finding(problem.Forbidden, key, "only an admin may release this change, so ask one: %s", problem.Term{Agent: r.Message, Person: r.Plain()})...)
		}
	}
	return refusals
}
