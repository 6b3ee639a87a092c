package flow

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"sync"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/store"
)

// Release is a change from the live catalog to another. Its methods work out the effect on waiting runs.
type Release struct {
	Before, After *catalog.Catalog
	// Items are those that differ.
	Items      []metadata.Key
	IsRollback bool
}

// Loss is the waiting runs of one flow that a release cancels, or that will fail after it.
type Loss struct {
	// Item is the changed item that the loss comes from.
	Item metadata.Key
	Flow problem.Term
	Runs int
	// Why is the error that the runs will fail with. It is empty if they are cancelled.
	Why string
}

// waiter is a run that waits in a version of a flow.
type waiter struct {
	run string
	version
}

// waiters returns the runs that wait in the given flow, including as a subflow. With no flow it returns
// all waiting runs.
func waiters(tx store.Reader, flow ...string) ([]waiter, error) {
	return runsIn(tx, waitingIn, flow...)
}

// runsIn returns the runs of waitingIn or failedIn, with the versions in which they may go on.
func runsIn(tx store.Reader, users store.Space, flow ...string) (all []waiter, err error) {
	err = tx.Scan(store.Prefix(users.Key(flow...)), func(key, rename []byte) bool {
		if string(rename) == withdrawn {
			return true
		}
		parts := splitKey(key[len(users):])
		number, _ := strconv.ParseUint(string(rename), 10, 64) // an empty value means 0
		all = append(all, waiter{string(parts[1]), version{Flow: string(parts[0]), Digest: string(parts[2]), Rename: number}})
		return true
	})
	return all, err
}

// cancels returns the runs that the release ends because it deletes or rolls back the flow in which they
// wait. A rollback that renames fields spares them, except for runs of the version being undone if that
// version changed more than field names.
func (r Release) cancels(tx store.Reader, item metadata.Key) (ids []string, err error) {
	if item.Type != metadata.TypeFlow {
		return nil, nil
	}
	before, after := r.Before.Get(item), r.After.Get(item)
	if before == nil || after != nil && !r.IsRollback {
		return nil, nil
	}
	var renamesFields, more bool
	if after != nil {
		renamesFields, more = r.compare(before.Raw, after.Raw)
	}
	all, err := waiters(tx, item.Name)
	for _, w := range all {
		if !renamesFields || more && w.Digest == digestOf(before) {
			ids = append(ids, w.run)
		}
	}
	return slices.Compact(ids), err
}

var words = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\w+|\W+`) })

// compare reports whether the release renames fields, and whether the two definitions differ in more than
// those field names.
func (r Release) compare(before, after []byte) (renamesFields, more bool) {
	renamed := map[[2]string]bool{}
	for object, taken := range renameBetween(r.Before, r.After, r.Items) {
		for was, id := range taken {
			if is := namingIn(r.After, object).name(id); is != "" {
				renamed[[2]string{was, is}] = true
			}
		}
	}
	same := func(was, is string) bool { return was == is || renamed[[2]string{was, is}] }
	return len(renamed) > 0, !slices.EqualFunc(words().FindAllString(string(before), -1), words().FindAllString(string(after), -1), same)
}

// Cancelled counts the waiting runs that the release cancels.
func (r Release) Cancelled(tx store.Reader) (count int, err error) {
	for _, item := range r.Items {
		ids, err := r.cancels(tx, item)
		if count += len(ids); err != nil {
			return 0, err
		}
	}
	return count, nil
}

// Losses counts the waiting runs that the release cancels or breaks.
func (r Release) Losses(tx store.Reader) (losses []Loss, err error) {
	lost, matters := map[string]bool{}, false
	for _, item := range r.Items {
		ids, err := r.cancels(tx, item)
		if err != nil {
			return nil, err
		}
		for _, id := range ids {
			lost[id] = true
		}
		if len(ids) > 0 {
			losses = append(losses, Loss{Item: item, Flow: flowTerm(r.Before, item.Name), Runs: len(ids)})
		}
		matters = matters || (item.Type == metadata.TypeFlow || item.Type == metadata.TypeObject) && r.Before.Get(item) != nil
	}
	if !matters {
		return losses, nil
	}
	all, err := waiters(tx)
	if err != nil {
		return nil, err
	}
	unlogged, after := renameBetween(r.Before, r.After, r.Items), map[version]*compiled{}
	for _, w := range all {
		if after[w.version] == nil {
			if after[w.version], err = w.compile(tx, r.After, unlogged); err != nil {
				return nil, err
			}
		}
		if lost[w.run] || len(after[w.version].faults) == 0 {
			continue
		}
		why, breaks, err := r.breaks(tx, w, after[w.version])
		if err != nil {
			return nil, err
		} else if !breaks {
			continue
		}
		lost[w.run] = true
		if last := len(losses) - 1; last >= 0 && losses[last].Flow.Agent == w.Flow && losses[last].Why != "" {
			losses[last].Runs++
		} else {
			losses = append(losses, Loss{Item: r.blame(w.Flow, after[w.version]), Flow: flowTerm(r.Before, w.Flow), Runs: 1, Why: why.Message})
		}
	}
	return losses, nil
}

// breaks reports whether a run that could go on before the release cannot after it.
func (r Release) breaks(tx store.Reader, w waiter, after *compiled) (why problem.Problem, breaks bool, err error) {
	before, err := w.in(tx, r.Before)
	if err != nil {
		return why, false, err
	}
	saved, err := store.GetJSON[savedRun](tx, states.Key(w.run))
	if saved == nil {
		return why, false, err
	}
	for i := range saved.Frames {
		if frame := &saved.Frames[i]; frame.Call != nil && frame.Call.version == w.version {
			if _, wasBroken := before.faultAhead(frame); wasBroken {
				return why, false, nil
			}
			if why, breaks = after.faultAhead(frame); breaks {
				break
			}
		}
	}
	return why, breaks, nil
}

// blame returns the changed item that best explains why a flow's runs break: one that the flow uses.
func (r Release) blame(flow string, c *compiled) metadata.Key {
	for _, of := range []metadata.Type{metadata.TypeObject, metadata.TypeFlow} {
		for _, item := range r.Items {
			if item.Type == of && slices.Contains(c.uses, item) {
				return item
			}
		}
	}
	return r.Items[max(slices.Index(r.Items, flowKey(flow)), 0)]
}

// Released is called inside the transaction that makes a release. undone is the one that it rolls back, or 0.
func (s *Service) Released(tx store.Writer, r Release, undone uint64) error {
	data := s.txn.Data.Session(tx, r.After, r.After, records.Actor{System: true})
	reason := "its flow was deleted"
	if r.IsRollback {
		reason = fmt.Sprintf("release %d of its flow was rolled back", undone)
	}
	// This comes first, because a cancelled run resets its status fields under their new names.
	if err := logRename(tx, renameBetween(r.Before, r.After, r.Items)); err != nil {
		return err
	}
	var flows []string
	for _, item := range r.Items {
		ids, err := r.cancels(tx, item)
		for _, id := range ids {
			run, findErr := findParked(tx, id)
			if err = cmp.Or(err, findErr); run != nil && err == nil {
				err = s.cancel(data, run, reason)
			}
		}
		if err != nil {
			return err
		}
		if item.Type == metadata.TypeFlow {
			flows = append(flows, item.Name)
			if before := r.Before.Get(item); before != nil && r.IsRollback {
				if err := withdrawVersion(tx, item.Name, digestOf(before)); err != nil {
					return err
				}
			}
		}
	}
	return s.published(tx, r.After, flows)
}
