package flow

import (
	"slices"

	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/risk"
	"github.com/draftgate/draftgate/store"
)

// Exposures returns, by item, the risks that the release creates through the data that runs will
// pass on when they resume or are retried.
func (r Release) Exposures(tx store.Reader) (map[metadata.Key][]risk.Risk, error) {
	if !slices.ContainsFunc(r.Items, func(item metadata.Key) bool {
		return item.Type == metadata.TypeFlow || item.Type == metadata.TypeObject
	}) {
		return nil, nil
	}
	waiting, err := r.outliving(tx)
	if len(waiting) == 0 {
		return nil, err
	}
	return risk.OfWaiting(r.Before, r.After, r.Items, waiting), err
}

// outliving returns the flow versions in which waiting or failed runs can go on after the release, once for each
// object that their records may belong to. It omits a published version whose trigger names an object,
// because the risk check of the catalog covers that.
func (r Release) outliving(tx store.Reader) (waiting []risk.Waiting, err error) {
	all, err := waiters(tx)
	if err != nil {
		return nil, err
	}
	failed, err := runsIn(tx, failedIn)
	if all = append(all, slices.DeleteFunc(failed, r.withdraws)...); err != nil || len(all) == 0 {
		return nil, err
	}
	cancelled := map[string]bool{}
	for _, item := range r.Items {
		ids, err := r.cancels(tx, item)
		if err != nil {
			return nil, err
		}
		for _, id := range ids {
			cancelled[id] = true
		}
	}
	type onObject struct {
		version
		object string
	}
	unlogged, after, listed := renameBetween(r.Before, r.After, r.Items), map[version]*compiled{}, map[onObject]bool{}
	for _, w := range all {
		if after[w.version] == nil {
			if after[w.version], err = w.compile(tx, r.After, unlogged); err != nil {
				return nil, err
			}
		}
		c := after[w.version]
		if cancelled[w.run] || c.plan == nil || c.plan == r.After.Flow(w.Flow) && c.plan.Trigger.Object != "" {
			continue
		}
		objects := []string{c.plan.Trigger.Object}
		if c.plan.Trigger.Object == "" {
			e, err := findEntry(tx, w.run)
			if err != nil {
				return nil, err
			} else if e != nil {
				objects = append(e.Objects, e.Object)
			}
		}
		for _, object := range objects {
			if key := (onObject{w.version, object}); !listed[key] {
				listed[key] = true
				waiting = append(waiting, risk.Waiting{Plan: c.plan, Object: object, FieldName: func(object, field string) string { return c.names.live(r.After, object, field) }})
			}
		}
	}
	return waiting, nil
}

// withdraws reports whether the release rolls back the version in which a run has failed.
func (r Release) withdraws(failed waiter) bool {
	item := flowKey(failed.Flow)
	before := r.Before.Get(item)
	return r.IsRollback && before != nil && digestOf(before) == failed.Digest && slices.Contains(r.Items, item)
}
