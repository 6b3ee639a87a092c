package datachange

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"time"

	"github.com/draftgate/draftgate/internal/base/compact"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/plain"
	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

const (
	// maxCarriedBytes bounds the memory in which earlier batches' writes are kept for later ones to see.
	// When it is full it starts afresh. Unique values are remembered throughout, and applying checks all again.
	maxCarriedBytes = 16 << 20
	// keyOverhead is about what a key costs in an overlay, besides its bytes.
	keyOverhead = 96
	// Steps are stored once there are this many bytes of them, or after this time, which shows the progress.
	flushBytes = 1 << 20
	flushTime  = time.Second
	// smallDraft is how many batches a draft may have before it needs one of the turns for large ones.
	smallDraft = 10
)

// rehearsal works out one plan. Each batch has a read transaction of its own, so that none lasts long.
type rehearsal struct {
	svc     *Service
	drafter *auth.Principal
	plan    *plan

	// carried has the writes of earlier batches. It lies over snapshot, which is the current transaction.
	carried      *store.Overlay
	carriedBytes int
	snapshot     struct{ store.Reader }
	// kept lies between the two, and never starts afresh. It has the new records that later steps point to.
	kept *store.Overlay
	// claimed has the unique values that earlier batches have used.
	claimed compact.Digests
	// flows has the version that each flow had when it could first be triggered.
	flows map[string]uint64

	unstored                  []*appender
	unstoredBytes, totalBytes int
	storedAt                  time.Time
}

func newRehearsal(svc *Service, drafter *auth.Principal, drafted *plan) *rehearsal {
	r := &rehearsal{svc: svc, drafter: drafter, plan: drafted, flows: map[string]uint64{}, storedAt: time.Now()}
	r.kept = store.NewOverlay(&r.snapshot)
	r.carried = store.NewOverlay(r.kept)
	return r
}

func (r *rehearsal) run(ctx context.Context, source Source) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic while drafting a data change: %v\n%s", cause, debug.Stack())
		}
	}()
	count := 0
	for batch, err := range source {
		if count++; count == smallDraft {
			select {
			case r.svc.large <- struct{}{}:
				defer func() { <-r.svc.large }()
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		if err == nil {
			err = r.tryBatch(ctx, batch)
		}
		if err == nil && (r.unstoredBytes >= flushBytes || time.Since(r.storedAt) >= flushTime) {
			err = r.store(ctx, Drafting)
		}
		if err != nil {
			return err
		}
	}
	return r.store(ctx, Drafted)
}

// rehearsed is a batch's transaction, in which the writes of earlier steps lie over what is stored.
type rehearsed struct {
	*store.Overlay
	stored store.Reader
}

// withoutSteps returns a batch's session as it would be if no step had been tried.
func withoutSteps(session *records.Session) *records.Session {
	untouched := *session
	untouched.Tx = store.NewOverlay(session.Tx.(rehearsed).stored)
	return &untouched
}

// attempt is one run of a batch. Nothing of it counts until its transaction has ended well.
type attempt struct {
	*rehearsal
	next    *plan
	live    *catalog.Catalog
	writes  *store.Overlay
	planner *records.Planner
	// collect adds what flows have done since its last call.
	collect func(*Effects)
	entries appender
	claims  []uint64
	// named has the ids that steps have chosen for their new records.
	named [][]byte
}

func (r *rehearsal) tryBatch(ctx context.Context, batch Batch) error {
	var a *attempt
	var written [][2][]byte
	err := r.svc.db.View(ctx, func(tx store.Reader) error {
		store.Remember(tx)
		r.snapshot.Reader = tx
		a = &attempt{rehearsal: r, next: r.plan.clone(), writes: store.NewOverlay(r.carried)}
		session, err := r.svc.session(rehearsed{a.writes, tx}, r.drafter)
		if err != nil {
			return err
		}
		session.Actor.Reader, session.Observer, a.live = r.drafter, records.Observers(nil), session.Live
		a.collect = r.svc.flows.Rehearse(session)
		a.planner = records.NewPlanner(session)
		err = batch(session, func(step Step) error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return a.try(step)
		})
		written = written[:0]
		for key, value := range a.writes.Writes {
			written = append(written, [2][]byte{bytes.Clone(key), bytes.Clone(value)})
		}
		return err
	})
	if err != nil {
		return err
	}
	r.plan, r.unstored = a.next, append(r.unstored, &a.entries)
	r.unstoredBytes += a.entries.size()
	for _, claim := range a.claims {
		r.claimed.Add(claim, 0)
	}
	versions := r.plan.flowVersions(a.live)
	maps.Copy(versions, r.flows)
	r.flows = versions
	r.carry(written, a.named)
	if c := r.plan.Counts; c.Writes()+c.Unchanged+c.Refused+c.Skipped > MaxSteps {
		return errTooMany
	}
	if r.totalBytes+r.unstoredBytes > maxPlanBytes {
		return problem.Refuse(problem.TooLarge, "", "the values of this change pass the limit of 1 GiB; split it into several")
	}
	return nil
}

func (r *rehearsal) carry(written [][2][]byte, named [][]byte) {
	if r.carriedBytes > maxCarriedBytes {
		r.carried, r.carriedBytes = store.NewOverlay(r.kept), 0
	}
	for _, pair := range written {
		if key, value := pair[0], pair[1]; value == nil {
			r.carried.Delete(key)
		} else {
			r.carried.Put(key, value)
			if slices.ContainsFunc(named, func(id []byte) bool { return bytes.Contains(key, id) }) {
				r.kept.Put(key, value)
			}
		}
		r.carriedBytes += len(pair[0]) + len(pair[1]) + keyOverhead
	}
}

func (a *attempt) try(step Step) error {
	if step.amend != nil {
		step.amend(a.next)
		return nil
	} else if a.next.Op == Undo {
		a.addReversal(step)
		return nil
	}
	if step.Op == records.Create && step.ID != "" {
		a.named = append(a.named, []byte(step.ID))
	}
	planned, err := a.planOf(step)
	if err != nil {
		a.collect(new(Effects))
	}
	list, reasons, err := judge(err)
	switch {
	case err != nil:
		return err
	case planned == nil:
		a.next.Counts.Unchanged++
		return nil
	case list == Writes:
		a.collect(&a.next.Effects)
		a.next.cover(planned)
	default:
		planned = &records.Planned{Op: step.Op, Object: planned.Object, ID: step.ID}
		if step.Op == records.Create {
			planned.ID = "" // no record gets it
		}
	}
	a.entries.add(a.next, list, &entry{*planned, step.Row, reasons})
	return nil
}

// cover notes the fields and the other records that a write touches.
func (p *plan) cover(w *records.Planned) {
	p.Reach = addReach(p.Reach, w.Reach, 1)
	slots := p.Slots[w.Object]
	for _, cell := range w.Cells {
		if cell.Role == records.Written && !slices.Contains(slots, cell.Slot) {
			slots = append(slices.Clip(slots), cell.Slot)
		}
	}
	p.Slots[w.Object] = slots
}

// addReversal records a step of an undo. A record that goes back only in part is in more than one list.
func (a *attempt) addReversal(step Step) {
	if step.tried != nil {
		a.next.cover(step.tried)
		a.entries.add(a.next, Writes, &entry{Planned: *step.tried})
	}
	for list, problems := range [...]problem.List{Refused: step.Problems, Skipped: step.left} {
		if len(problems) > 0 {
			named := records.Planned{Op: step.Op, Object: a.live.Object(step.Object).ID, ID: step.ID}
			a.entries.add(a.next, List(list), &entry{Planned: named, Reasons: reasonsOf(problems)})
		}
	}
}

// planOf is Planner.Try, with the refusals that only the whole change can know of.
func (a *attempt) planOf(step Step) (*records.Planned, error) {
	if len(step.Problems) > 0 {
		var refused records.Planned
		if object := a.live.Object(step.Object); object != nil {
			refused.Object = object.ID
		}
		return &refused, step.Problems.Err()
	}
	planned, err := a.planner.Try(step.Op, step.Object, step.ID, step.Values, step.Inputs)
	if planned == nil || err != nil {
		return planned, err
	}
	claims, err := a.planner.Claims(planned)
	for _, claim := range claims {
		if a.claimed.Has(claim.Digest) {
			found := problem.New(problem.Exists, problem.Path(claim.Field.Name), "this change gives another record the same value, which must be unique; use another")
			return planned, problem.List{found.About(claim.Field.Label.Or(plain.Name(claim.Field.Name)))}.Err()
		}
	}
	for _, claim := range claims {
		a.claims = append(a.claims, claim.Digest)
	}
	return planned, err
}

// store saves the steps so far, and the plan with a status.
func (r *rehearsal) store(ctx context.Context, status Status) error {
	s, p := r.svc, r.plan
	err := s.whileDrafting(ctx, p.ID, func(tx store.Writer, _ *plan) error {
		for _, entries := range r.unstored {
			entries.put(tx)
		}
		if p.Status, p.Flows, p.Due = status, r.flows, s.now().Add(draftLease); status == Drafting {
			return p.save(tx)
		}
		p.Due = s.now().Add(keepSteps)
		if p.Counts.Writes() == 0 { // there is nothing for a person to do
			tx.Delete(waiting.Key(p.By.UserID, p.ID))
		}
		if err := audit.Append(tx, s.event(r.drafter, audit.DataDraft, p)); err != nil {
			return err
		}
		return s.schedule(tx, p)
	})
	r.unstored, r.unstoredBytes, r.totalBytes, r.storedAt = nil, 0, r.totalBytes+r.unstoredBytes, time.Now()
	return err
}
