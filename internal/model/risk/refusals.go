package risk

import (
	"cmp"
	"slices"

	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// probedBy returns the fields that decide whether an outlet's writes are refused. If a check compares a field that a
// flow sets with a guarded field, the flow can find the guarded value by trial, even if each refusal stops it. A check
// that the flow cannot influence counts only if the flow catches failures; otherwise one rule would make every flow on
// the object need an admin.
func (j *judgement) probedBy(o *outlet) (probed []expr.Read) {
	var objects []string
	for _, f := range o.writes {
		objects = append(objects, f.Object)
	}
	catches := false
	for _, plan := range o.plans {
		for node := range plan.Nodes() {
			_, tries := node.Step.(*flowplan.TryCatch)
			catches = catches || tries || node.Fault != nil
			if object, _ := node.Selects(); node.Effect() == flowplan.DeletesRecords {
				objects = append(objects, object)
			}
		}
	}
	slices.Sort(objects)
	for _, object := range slices.Compact(objects) {
		for _, check := range checksOn(j.next, object) {
			reads := j.withSources(check.reads)
			steers := func(set expr.Read) bool {
				return slices.Contains(reads, set) || slices.Contains(check.reads, expr.Read{Object: set.Object}) ||
					set.Object == object && slices.Contains(check.tests, set.Field)
			}
			if !check.seesSecrets {
				reads = slices.DeleteFunc(reads, func(f expr.Read) bool { return orZero(fieldOf(j.next, f)).IsMasked() && !j.isGuarded(f) })
			}
			if catches || slices.ContainsFunc(o.writes, steers) {
				probed = append(probed, reads...)
			}
		}
	}
	return probed
}

// checksOn returns what can refuse a write to an object: its rules, its masters' locks, and the flows that run before the write.
func checksOn(c *catalog.Catalog, object string) []*outlet {
	type checks string
	return catalog.Memo(c, checks(object), func() (found []*outlet) {
		for _, o := range outletsOf(c, objectKey(object)) {
			if o.tests != nil {
				found = append(found, o)
			}
		}
		for _, master := range withMasters(c, object)[1:] {
			for _, o := range outletsOf(c, objectKey(master)) {
				if o.at == lockPath {
					found = append(found, o)
				}
			}
		}
		for key := range c.Dependents(objectKey(object)) {
			if plan := c.Flow(key.Name); key.Type == metadata.TypeFlow && plan != nil && plan.Trigger.Before && plan.Trigger.Object == object {
				found = append(found, outletsOf(c, key)...)
			}
		}
		// A risk's ID is a hash of its message, so the order must be stable.
		slices.SortStableFunc(found, func(a, b *outlet) int { return cmp.Compare(a.name.Agent, b.name.Agent) })
		return found
	})
}
