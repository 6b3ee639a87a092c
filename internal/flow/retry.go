package flow

import (
	"cmp"
	"context"
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

// Retried is where a run stands after a retry.
type Retried struct {
	OK     bool   `json:"ok"`
	RunID  string `json:"runId"`
	Status Status `json:"status"`
	Error  string `json:"error,omitzero"`
	// OldVersion is set if the run went on in the version in which it had failed, because the published one does not fit it.
	OldVersion bool `json:"oldVersion,omitzero"`
}

// Retrying is the answer of RetryAll.
type Retrying struct {
	// Runs is how many are being retried in the background.
	Runs int `json:"runs"`
}

// changeFailed lets an admin do something with a failed run that has a checkpoint.
func (s *Service) changeFailed(ctx context.Context, h auth.Human, id string, action audit.Action, change func(*records.Session, *parked) error) error {
	p, err := h.Require(auth.Admin)
	if err != nil {
		return err
	}
	if err := s.keeper.logOrphans(ctx); err != nil {
		return err
	}
	return s.txn.Update(ctx, func(data *records.Session) error {
		e, err := viewer{p, data}.find(id)
		switch {
		case err != nil:
			return err
		case e.Status != Failed:
			return problem.Refuse(problem.Conflict, "runId", "the run is %s, and only a failed one can be retried or dismissed", e.Status)
		case !e.Retryable:
			return problem.Refuse(problem.Conflict, "runId", "the run has nothing to go on from: it was cancelled or dismissed, or it refused the write that started it; start the flow anew")
		}
		run, err := loadState(data.Tx, e)
		if err == nil {
			err = change(data, run)
		}
		if err != nil {
			return err
		}
		return audit.Append(data.Tx, p.Event(data.Now, action, string(metadata.TypeFlow), e.Flow).WithDetail("run %s", id))
	})
}

// Retry lets an admin go on with a failed run from its failed segment. The run keeps its id and its user's rights.
func (s *Service) Retry(ctx context.Context, h auth.Human, id string) (result *Retried, err error) {
	err = s.changeFailed(ctx, h, id, audit.RunRetry, func(data *records.Session, run *parked) (err error) {
		result, err = s.retry(data, run)
		return err
	})
	return result, err
}

// Dismiss lets an admin give up a failed run, which can then no longer be retried.
func (s *Service) Dismiss(ctx context.Context, h auth.Human, id string) error {
	return s.changeFailed(ctx, h, id, audit.RunDismiss, func(data *records.Session, run *parked) error {
		return cmp.Or(s.dropFailure(data.Tx, run.entry), s.log(data.Tx, run.entry, data.Now))
	})
}

func requireRunning(data *records.Session, flow string) error {
	if plan := data.Catalog.Flow(flow); plan == nil || !plan.Def.Enabled() {
		return problem.Refuse(problem.Conflict, "", "the flow %s is not published, or is switched off; publish it first", flowTerm(data.Catalog, flow))
	}
	return nil
}

// retry goes on with a failed run. If it refuses, it has written nothing.
func (s *Service) retry(data *records.Session, run *parked) (*Retried, error) {
	e, how := run.entry, run.saved.Restart
	if err := requireRunning(data, e.Flow); err != nil {
		return nil, err
	}
	if err := run.saved.Progress.HalfApproved.checkUnchanged(data); err != nil {
		return nil, err
	}
	versions, err := versionsToRetry(data, run)
	if err != nil {
		return nil, err
	}
	barred, err := withdrawnPins(data.Tx, run)
	if err != nil {
		return nil, err
	}
	run.deleteState(data.Tx, failedIn)
	data.Tx.Delete(failures.Key(e.Flow, e.ID))
	result, failedNode := &Retried{RunID: e.ID}, e.FailedNode
	e.Retries, e.Retryable, e.lastingSteps = e.Retries+1, false, e.stepCount()
	e.Error, e.PlainError, e.Code, e.FailedNode, e.PublicError = "", "", "", "", false
	for c, v := range versions {
		// A flow that was changed since has its start condition tested again.
		how.Admitted = how.Admitted && c.Digest == digestOf(data.Catalog.Get(flowKey(e.Flow)))
		c.version, result.OldVersion = v, result.OldVersion || v.Digest != ""
	}
	if how.From == fromDelivery {
		e.Status, e.Steps = Completed, []loggedStep{{Node: failedNode, Note: "queued again; if it is given up again, that is listed as a new run"}}
		err = cmp.Or(s.deliveries.Put(data.Tx, how.DeliveryID, data.Now, *how.Delivery), s.log(data.Tx, e, data.Now))
	} else {
		var g *segment
		if g, err = s.resume(data, run, how.goOn); err == nil {
			e, err = &g.entry, withdrawAgain(data.Tx, barred)
		}
	}
	result.OK, result.Status, result.Error = e.Status != Failed, e.Status, e.Error
	return result, err
}

// goOn takes the first step from a checkpoint.
func (how *restart) goOn(g *segment, f *frame) error {
	if how.From == fromStart {
		return startAgain(g, f.call, how.Admitted)
	}
	g.markPaused() // the flow's own retry policy would start it anew
	switch how.From {
	case fromAnswer:
		if err := g.completeBy(f, how.Branch); err != nil {
			return err
		}
		// The step is not listed twice, as if it had been repeated.
		if last := len(g.Steps) - 1; slices.Contains(g.Steps[:last], g.Steps[last]) {
			g.Steps = g.Steps[:last]
		}
		g.lastingSteps = g.stepCount()
		return nil
	case fromNode:
		g.release(nodeLevel(len(g.frames) - 1))
		f.schedule(f.node)
		f.node = nil
	}
	return g.goOn()
}

// startAgain enters a flow whose first segment had failed. Its start condition sees the record as it was then.
func startAgain(g *segment, c *call, admitted bool) error {
	current := c.record
	if c.admitted, g.frames = admitted, nil; !admitted && c.original != nil {
		c.record = c.original
	}
	entered, err := g.enterFlow(c)
	if c.record = current; err == nil && !entered {
		g.Status, g.Error, g.PublicError = Refused, "the flow's start condition now leaves this run out", true
	}
	return err
}

// withdrawn is the value of a key of failedIn if the run may not go on in that version: it has been rolled back,
// or the run would begin anew.
const withdrawn = "withdrawn"

// withdrawnPins returns those of a failed run's keys in failedIn whose version has been rolled back.
func withdrawnPins(tx store.Reader, run *parked) (keys [][]byte, err error) {
	for _, frame := range run.saved.Frames {
		if c := frame.Call; c != nil && run.saved.Restart.From != fromStart {
			key := failedIn.Key(c.Flow, run.entry.ID, c.Digest)
			if pin, err := tx.Get(key); err != nil {
				return nil, err
			} else if string(pin) == withdrawn {
				keys = append(keys, key)
			}
		}
	}
	return keys, nil
}

// withdrawAgain marks the keys that a retry has stored anew, because it failed at the same checkpoint.
func withdrawAgain(tx store.Writer, keys [][]byte) error {
	for _, key := range keys {
		if pin, err := tx.Get(key); err != nil {
			return err
		} else if pin != nil {
			tx.Put(key, []byte(withdrawn))
		}
	}
	return nil
}

// versionsToRetry chooses the version in which each flow of a checkpoint goes on: the published one if it fits.
func versionsToRetry(data *records.Session, run *parked) (map[*savedCall]version, error) {
	chosen, frames, from := map[*savedCall]version{}, run.saved.Frames, run.saved.Restart.From
	for i, root := range frames {
		c := root.Call
		if c == nil {
			continue
		}
		if err := requireRunning(data, c.Flow); err != nil {
			return nil, err
		}
		old, err := c.in(data.Tx, data.Catalog)
		if err != nil {
			return nil, err
		}
		live, inBatch := data.Catalog.Flow(c.Flow), false
		var places []flowplan.Place
		for j := i; j == i || j < len(frames) && frames[j].Call == nil; j++ {
			places = append(places, flowplan.Place{Node: frames[j].Node, Pending: frames[j].Pending, Again: from == fromNode && j == len(frames)-1})
			inBatch = inBatch || frames[j].Batch != nil // it has stored what the old node selects and writes
		}
		takesSubject := i > 0 || !live.Trigger.Before && slices.Contains([]string{"", c.Object}, live.Trigger.Object)
		if old.plan == live || takesSubject && (from == fromStart || old.plan != nil && !inBatch && live.TakesOver(old.plan, places)) {
			chosen[c] = version{Flow: c.Flow}
			continue
		}
		pin, err := data.Tx.Get(failedIn.Key(c.Flow, run.entry.ID, c.Digest))
		if err != nil {
			return nil, err
		} else if string(pin) == withdrawn {
			return nil, problem.Refuse(problem.Conflict, "runId", "the published version of the flow %s does not fit this run, whose own is no longer in force; dismiss the run, and start the flow anew", flowTerm(data.Catalog, c.Flow))
		}
		chosen[c] = c.version
	}
	return chosen, nil
}

// withdrawVersion keeps failed runs from going on in a version that has been rolled back.
func withdrawVersion(tx store.Writer, flow, digest string) error {
	var runs []string
	err := scanKeys(tx, failedIn.Key(flow), func(parts [][]byte) bool {
		if string(parts[1]) == digest {
			runs = append(runs, string(parts[0]))
		}
		return true
	})
	for _, id := range runs {
		tx.Put(failedIn.Key(flow, id, digest), []byte(withdrawn))
	}
	return err
}

// RetryAll lets an admin retry a flow's failed runs, oldest first. It leaves out those that failed at once, in
// front of whoever started them.
func (s *Service) RetryAll(ctx context.Context, h auth.Human, flow string) (*Retrying, error) {
	p, err := h.Require(auth.Admin)
	if err != nil {
		return nil, err
	}
	var result Retrying
	return &result, s.txn.Update(ctx, func(data *records.Session) error {
		if err := requireRunning(data, flow); err != nil {
			return err
		}
		t := task{Kind: retryTask, Flow: flow}
		result.Runs = 0
		err := scanFailures(data.Tx, flow, store.Prefix(failures.Key(flow)), func(id string, f *failedRun) bool {
			if f.InAll {
				result.Runs, t.Last = result.Runs+1, id
			}
			return true
		})
		if result.Runs == 0 || err != nil {
			return err
		}
		return cmp.Or(s.tasks.Put(data.Tx, retryTask+":"+flow, data.Now, t),
			audit.Append(data.Tx, p.Event(data.Now, audit.RunRetry, string(metadata.TypeFlow), flow).WithDetail("all failed runs: %d", result.Runs)))
	})
}

// retryNext does one run of a RetryAll, so that other writers get their turn, and queues the rest.
func (s *Service) retryNext(data *records.Session, t task) error {
	rest := store.Prefix(failures.Key(t.Flow))
	if rest.Expect = 1; t.After != "" {
		_, rest = rest.CutAfter(failures.Key(t.Flow, t.After))
	}
	t.After = ""
	err := scanFailures(data.Tx, t.Flow, rest, func(id string, f *failedRun) bool {
		if f.InAll && id <= t.Last {
			t.After = id
		}
		return t.After == ""
	})
	if t.After == "" || err != nil {
		return err
	}
	run, err := findFailed(data.Tx, t.After)
	if run != nil {
		_, err = s.retry(data, run)
	}
	if err != nil && problem.CodeOf(err) != problem.Conflict { // a run that cannot be retried stays failed
		return err
	}
	return s.tasks.Put(data.Tx, retryTask+":"+t.Flow, data.Now, t)
}
