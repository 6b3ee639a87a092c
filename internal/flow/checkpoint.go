package flow

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/store"
)

// A failure undoes its segment. So that a retry can run that segment again, a failed run keeps its state as the
// segment found it, with the answer that had ended the wait before. That state is its checkpoint.

// restart says how a retry goes on from a checkpoint.
type restart struct {
	From string `json:"from"`
	// Admitted is set if the flow's start condition had held.
	Admitted bool `json:"admitted,omitzero"`
	// Branch is the one by which the node in progress is left, such as an approval's decision.
	Branch string `json:"branch,omitzero"`
	// Delivery is the call or mail that was given up, and DeliveryID its job's id.
	Delivery   *delivery `json:"delivery,omitzero"`
	DeliveryID string    `json:"deliveryId,omitzero"`
}

const (
	fromStart    = "start"    // the flow begins
	fromNode     = "node"     // the node in progress begins again, since it got no answer that could be used
	fromAnswer   = "answer"   // the node in progress is done, and is left
	fromTurn     = "turn"     // the run goes on between two steps
	fromDelivery = "delivery" // the delivery is queued again
)

// checkpoints is what a segment knows of its checkpoint. Nothing is stored unless the segment fails.
type checkpoints struct {
	// first is the flow's call, in the run's first segment. resumed is the stored run, in a later one.
	first   *call
	resumed *parked
	// answered is the frame whose node has done something that no failure undoes. afterAnswer is a copy of the
	// run as that node is left, from which restart goes on.
	answered    *frame
	afterAnswer *run
	restart     restart
	// cancelled is set if the run ended because its record is gone, so that there is nothing to mend.
	cancelled bool
}

// clone copies the run's state. It shares the values, which a run never changes in place.
func (r *run) clone() *run {
	copied := &run{progress: r.progress}
	copied.Writes = maps.Clone(r.Writes)
	var c *call
	for _, f := range r.frames {
		if f.isRoot {
			c = new(*f.call)
			c.vars, c.revisions = maps.Clone(c.vars), maps.Clone(c.revisions)
		}
		f = new(*f)
		f.call, f.pending, f.returns = c, slices.Clone(f.pending), maps.Clone(f.returns)
		copied.frames = append(copied.frames, f)
	}
	return copied
}

// keepAnswer makes the run as it now stands the segment's checkpoint.
func (g *segment) keepAnswer(how restart) { g.answered, g.afterAnswer, g.restart = nil, g.clone(), how }

// checkpoint returns the checkpoint of a segment that has failed, whose long lists it stores.
func (g *segment) checkpoint() (saved *savedRun, err error) {
	var how restart
	switch {
	case g.afterAnswer != nil:
		g.frames, g.progress, how = g.afterAnswer.frames, g.afterAnswer.progress, g.restart
	case g.first != nil:
		g.frames = []*frame{{isRoot: true, call: &call{plan: g.first.plan, subject: g.first.subject, inputs: g.first.inputs}}}
		g.progress, how = progress{Ancestors: g.Ancestors, Origin: g.Origin, Cause: g.Cause}, restart{From: fromStart, Admitted: g.first.admitted}
	default:
		// The segment has changed the decoded state, so it is decoded again.
		saved = new(savedRun)
		if err = json.Unmarshal(g.resumed.raw, saved); saved.Restart == nil {
			from := map[string]string{forTimer: fromAnswer, forTurn: fromTurn, forRetry: fromTurn}[g.resumed.entry.WaitingFor]
			saved.Restart = &restart{From: cmp.Or(from, fromNode)}
		}
		g.lists.needed = saved.Legend.Sizes
		return saved, err
	}
	// The segment's writes are undone, and with them any list that it had stored.
	g.written = nil
	maps.DeleteFunc(g.lists.stored, func(_ listIdentity, list *storedList) bool { return list.items == nil })
	if saved, err = g.pack(); err == nil {
		saved.Restart = &how
	}
	return saved, err
}

// keepFailure stores the checkpoint of a run that has failed, and tells those who should know.
func (g *segment) keepFailure() error {
	ended := g.progress
	g.guard(0)
	saved, err := g.checkpoint()
	if err == nil {
		// The failure closes the run's approval and resets its status fields.
		saved.Progress.Approval, saved.Progress.Pending = "", nil
		err = g.putState(saved, failedIn)
	}
	g.frames, g.progress, g.Retryable = nil, ended, err == nil
	if _, isTooLarge := errors.AsType[*failure](err); isTooLarge {
		g.undo(0)
	} else if g.release(0); err != nil {
		return err
	}
	// Someone who saw their own action fail has probably tried it again.
	wasSeen := g.Writer != "" && g.Retryable && saved.Restart.From == fromStart
	return g.svc.noteFailure(g.base, g.data.Catalog, &g.entry, g.Retryable && !wasSeen)
}

// giveUp logs a delivery that has failed for good, and keeps it for a retry.
func (s *Service) giveUp(data *records.Session, id string, d delivery, why string) error {
	if d.Log.Flow == "" { // the server's own mail belongs to no run
		return nil
	}
	e := *d.Log
	e.ID, e.Status, e.Error, e.Retryable, d.Failed = s.ids.Next(data.Now), Failed, why, true, 0
	raw, err := json.Marshal(savedRun{Restart: &restart{From: fromDelivery, Delivery: &d, DeliveryID: id}}, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	data.Tx.Put(states.Key(e.ID), raw)
	return cmp.Or(s.noteFailure(data.Tx, data.Catalog, &e, true), s.log(data.Tx, &e, data.Now))
}

// findFailed returns a failed run that has a checkpoint, or nil.
func findFailed(tx store.Reader, id string) (*parked, error) {
	e, err := findEntry(tx, id)
	if e == nil || !e.Retryable {
		return nil, err
	}
	return loadState(tx, e)
}

// dropFailure takes a run off its flow's failures, and deletes its checkpoint. The caller stores or deletes the entry.
func (s *Service) dropFailure(tx store.Writer, e *entry) error {
	if tx.Delete(failures.Key(e.Flow, e.ID)); !e.Retryable {
		return nil
	}
	p, err := loadState(tx, e)
	if err != nil {
		return err
	}
	e.Retryable = false
	p.deleteState(tx, failedIn)
	return s.discard(tx, p)
}
