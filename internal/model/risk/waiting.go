package risk

import (
	"slices"

	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// Waiting is a version of a flow that has waiting or failed runs. After a release they go on in that version, even if the flow
// has changed, but they read the new fields and call the new versions of other flows.
type Waiting struct {
	Plan *flowplan.Plan
	// Object is the object of the runs' record.
	Object string
	// FieldName maps a field's name in this version to its name after the release, or to "" if it is removed.
	FieldName func(object, field string) string
}

// OfWaiting returns, by item, the risks that a release makes waiting runs expose guarded values or records.
func OfWaiting(live, next *catalog.Catalog, keys []metadata.Key, waiting []Waiting) map[metadata.Key][]Risk {
	outlets := make([]*outlet, len(waiting))
	for i, w := range waiting {
		outlets[i] = w.outlet(next)
	}
	risks := map[metadata.Key][]Risk{}
	for _, key := range keys {
		j := &judgement{key: key, live: live, next: next}
		switch after := next.Definition(key).(type) {
		case *metadata.Object:
			changes := j.changedFields(orZero(lookup[metadata.Object](live, key.Type, key.Name)), after)
			for _, o := range outlets {
				j.changesUnderOutlet(changes, o)
			}
		case *metadata.Flow:
			for _, o := range outlets {
				if slices.Contains(o.plans[1:], next.Flow(key.Name)) {
					j.exposedBy(o)
				}
			}
		}
		risks[key] = j.risks
	}
	return risks
}

func (w Waiting) outlet(next *catalog.Catalog) *outlet {
	uses := *w.Plan.Uses()
	reads := uses.Reads
	uses.Reads, uses.Writes = nil, nil
	for _, f := range reads {
		if f.Object == flowplan.Subject {
			f.Object = w.Object
		}
		if f.Field == "" {
			uses.Reads = append(uses.Reads, f)
		} else if name := w.FieldName(f.Object, f.Field); name != "" {
			uses.Reads = append(uses.Reads, expr.Read{Object: f.Object, Field: name})
		}
	}
	o := &outlet{noun: "work that failed or waiting runs have left in the flow", name: named(w.Plan.Def.Name, w.Plan.Def.Label)}
	o.addUses(next, w.Plan, &uses, w.Object)
	return o
}
