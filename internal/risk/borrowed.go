package risk

import (
	"slices"

	"github.com/draftgate/draftgate/internal/catalog"
	"github.com/draftgate/draftgate/internal/filter"
	"github.com/draftgate/draftgate/internal/flowplan"
)

// borrowedRights names the objects whose other records a flow and those that it
// calls use with the rights of whoever starts it, who may be an admin and may not
// know that it runs. Creating a record is left out: it reveals and destroys nothing.
func (d *findings) borrowedRights(plans []*flowplan.Plan) {
	objects := map[string][]string{}
	for _, plan := range plans {
		for node := range plan.Nodes() {
			if verb, object, where := selectionOf(node); verb != "" && (object != plan.Trigger.Object || !where.NamesOneRecord()) {
				objects[verb] = append(objects[verb], object)
			}
		}
	}
	for _, verb := range []string{"read", "change", "delete"} {
		if names := objects[verb]; len(names) > 0 {
			slices.Sort(names)
			d.risk(RunsAsUser, "", "It can %s records of %s with the rights of whoever starts it, also an admin's.", verb, words(slices.Compact(names)))
		}
	}
}

// plansOf returns the plans of those of the flows that run as their user.
func plansOf(c *catalog.Catalog, flows []string) (plans []*flowplan.Plan) {
	for _, name := range flows {
		if plan := c.Flow(name); plan != nil && !plan.Def.RunsAsSystem() {
			plans = append(plans, plan)
		}
	}
	return plans
}

func selectionOf(node *flowplan.Node) (verb, object string, where *filter.Filter) {
	switch step := node.Step.(type) {
	case *flowplan.GetRecord:
		return "read", step.Object, step.Filter
	case *flowplan.UpdateRecord:
		return "change", step.Object, step.Filter
	case *flowplan.DeleteRecord:
		return "delete", step.Object, step.Filter
	}
	return "", "", nil
}
