package diff

import (
	"cmp"
	"slices"

	"github.com/draftgate/draftgate/internal/filter"
	"github.com/draftgate/draftgate/internal/flowplan"
	"github.com/draftgate/draftgate/internal/metadata"
)

// A flow that runs as its user borrows the rights of whoever starts it, who may be
// an admin and may not know that it runs. This file finds what it does with them.

// Verb is what a step does to stored records.
type Verb string

// The verbs. Creating a record is not among them, since it reveals and destroys nothing.
const (
	Reading  Verb = "read"
	Changing Verb = "change"
	Deleting Verb = "delete"
)

// Access is a step that uses records other than the one that starts the run.
type Access struct {
	Flow, Node string
	Verb       Verb
	Object     string
	// Searches is set unless the step names one record by its id, reads one by a key, or uses those that point to one.
	Searches bool
}

// Accesses lists what a flow, and those that it calls, do with their user's rights.
func Accesses(c Catalog, flow string) (accesses []Access) {
	for _, plan := range plansOf(c, reachedFrom(c, flow)) {
		for node := range plan.Nodes() {
			verb, object, where := selectionOf(node)
			if verb == "" || object == plan.Trigger.Object && where.NamesOneRecord() {
				continue
			}
			def := lookup[metadata.Object](c, metadata.TypeObject, object)
			accesses = append(accesses, Access{plan.Def.Name, node.ID, verb, object, !isAnchored(where, def) && !readsByKey(node)})
		}
	}
	slices.SortFunc(accesses, func(a, b Access) int { return cmp.Or(cmp.Compare(a.Flow, b.Flow), cmp.Compare(a.Node, b.Node)) })
	return accesses
}

// plansOf returns the plans of those of the flows that run as their user.
func plansOf(c Catalog, flows []string) (plans []*flowplan.Plan) {
	for _, name := range flows {
		if plan := c.Flow(name); plan != nil && !plan.Def.RunsAsSystem() {
			plans = append(plans, plan)
		}
	}
	return plans
}

func selectionOf(node *flowplan.Node) (verb Verb, object string, where *filter.Filter) {
	switch step := node.Step.(type) {
	case *flowplan.GetRecord:
		return Reading, step.Object, step.Filter
	case *flowplan.UpdateRecord:
		return Changing, step.Object, step.Filter
	case *flowplan.DeleteRecord:
		return Deleting, step.Object, step.Filter
	}
	return "", "", nil
}

// isAnchored reports whether a filter finds records only by way of one id. That of
// a user does not count, since it is no secret and leads to all that they own.
func isAnchored(where *filter.Filter, object *metadata.Object) bool {
	for name, field := range orZero(object).Fields.All() {
		if target := field.Target(); target != "" && target != metadata.SysUserName && where.Pins(name) {
			return true
		}
	}
	return where.NamesOneRecord()
}

// readsByKey reports whether a step reads the one record that a value of the run names,
// as an email address names a customer. With only equalities it cannot page through the others.
func readsByKey(node *flowplan.Node) bool {
	step, ok := node.Step.(*flowplan.GetRecord)
	return ok && step.Limit == 1 && !step.Filter.IsBound() &&
		!slices.ContainsFunc(step.Filter.Conjuncts(), func(test *filter.Filter) bool { return !test.Pins(test.Field) })
}

// Beyond is the risk of a search that its publisher may not make in person.
func (a Access) Beyond() Risk {
	var d Description
	d.risk(AccessWidened, "", "The step %s of %s can %s any record of %s when an admin starts it, which you may not.", word(a.Node), word(a.Flow), a.Verb, word(a.Object))
	return d.Risks[0]
}

func (d *Description) borrowedRights(accesses []Access) {
	objects := map[Verb][]string{}
	for _, access := range accesses {
		objects[access.Verb] = append(objects[access.Verb], access.Object)
	}
	for _, verb := range []Verb{Reading, Changing, Deleting} {
		if names := objects[verb]; len(names) > 0 {
			slices.Sort(names)
			d.risk(RunsAsUser, "", "It can %s records of %s with the rights of whoever starts it, also an admin's.", verb, words(slices.Compact(names)))
		}
	}
}
