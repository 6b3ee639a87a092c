package datachange

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/wording"
	"github.com/draftgate/draftgate/internal/data/history"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/jobs"
	"github.com/draftgate/draftgate/store"
)

// ApplyInput is a person's consent to a change.
type ApplyInput struct {
	// Revision is that of the change as the person saw it.
	Revision string `json:"revision" jsonschema:"required"`
	// SkipRefused applies the rest although some rows are refused.
	SkipRefused bool `json:"skipRefused,omitzero"`
	// SkipAfterTriggers, which needs an admin, starts none of the flows that run after a write.
	SkipAfterTriggers bool `json:"skipAfterTriggers,omitzero"`
}

// Apply starts to carry out a change. A small one is finished when it returns.
func (s *Service) Apply(ctx context.Context, h auth.Human, id string, in ApplyInput) (*Change, error) {
	p, err := h.Require(auth.Member)
	if err != nil {
		return nil, err
	}
	err = s.db.Update(ctx, func(tx store.Writer) error {
		found, live, err := s.open(tx, p, id)
		switch {
		case err != nil:
			return err
		case found.Status != Drafted:
			return found.errStatus()
		case in.Revision != found.revision(live):
			return problem.Reword(problem.Refuse(problem.Conflict, "revision", "this is not the change's current revision; review it again"),
				"the flows that this change starts have changed since you opened it; review it again")
		case found.Counts.Refused > 0 && !in.SkipRefused:
			return problem.Reword(problem.Refuse(problem.Invalid, "skipRefused", "%d rows are refused; set skipRefused to apply the others, or draft the change again", found.Counts.Refused),
				"some rows are refused; tick the box to apply the others without them")
		case in.SkipAfterTriggers && !p.IsAdmin():
			return problem.Refuse(problem.Forbidden, "skipAfterTriggers", "only an admin may keep flows from starting")
		}
		proof, err := h.Confirm(found.act(in))
		if err != nil {
			return err
		}
		found.Status, found.AppliedBy, found.SkipAfterTriggers = Running, p.User.ID, in.SkipAfterTriggers
		found.KeepSeconds = int(min(keepSteps, cmp.Or(s.cfg.Retention, keepSteps)).Seconds())
		tx.Delete(waiting.Key(found.By.UserID, id))
		event := s.event(p, audit.DataApply, found)
		if in.SkipAfterTriggers {
			event.Detail += ", without after-triggers"
		}
		if proof != nil {
			event.Detail += ", with a passkey"
		}
		if err := audit.Append(tx, event); err != nil {
			return err
		}
		task := &jobs.Task[progress]{ID: id}
		if err := s.applySome(jobs.NewBatch(tx), found, task); err != nil {
			return err
		}
		return s.tasks.Put(tx, task)
	})
	if err != nil {
		return nil, err
	}
	return s.Get(ctx, p, GetInput{id})
}

// act is what a passkey signs to apply the change. Its steps never change once it is drafted, so its id stands for them.
func (p *plan) act(in ApplyInput) auth.Act {
	return auth.Act{
		What:  "apply a data change to " + wording.Count(p.Counts.Create+p.Counts.Update+p.Counts.Delete, "record"),
		Facts: []string{p.ID, in.Revision, fmt.Sprint("skipRefused ", in.SkipRefused), fmt.Sprint("skipAfterTriggers ", in.SkipAfterTriggers)},
	}
}

func (p *plan) errStatus() error {
	return problem.Refuse(problem.Conflict, "", "this change %s", map[Status]string{
		Drafting: "is still being worked out; wait until it is drafted", Running: "is being applied already", Applied: "has been applied already",
		Failed: "has failed; draft it again", Discarded: "has been discarded; draft it again",
	}[p.Status])
}

// Discard drops a change that has not been applied. One that is being applied stops where it is.
func (s *Service) Discard(ctx context.Context, p *auth.Principal, in GetInput) (*Change, error) {
	if err := p.Require(auth.DataDraft, auth.DataRead); err != nil {
		return nil, err
	}
	err := s.db.Update(ctx, func(tx store.Writer) error {
		found, _, err := s.open(tx, p, in.ChangeID)
		if err != nil {
			return err
		}
		switch isPerson := p.Kind == auth.KindHuman; {
		case !isPerson && (found.By.Writer != p.WriterID() || found.Status == Running):
			return problem.Refuse(problem.Forbidden, "", "an agent may discard only what it has drafted itself, and only until a person applies it")
		case found.Status == Drafting || found.Status == Drafted:
			found.end(tx, Discarded, s.now(), problem.Errorf("%s discarded it", p.User.DisplayName()))
		case found.Status == Running:
			found.end(tx, Failed, s.now(), problem.Errorf("%s stopped it", p.User.DisplayName()))
		default:
			return found.errStatus()
		}
		if err := audit.Append(tx, s.event(p, audit.DataDiscard, found)); err != nil {
			return err
		}
		return s.schedule(tx, found)
	})
	if err != nil {
		return nil, err
	}
	return s.Get(ctx, p, in)
}

// application is one batch of a change that is being applied.
type application struct {
	*plan
	batch   *jobs.Batch
	session *records.Session
	planner *records.Planner
	// reverter takes the planner's place in an undo.
	reverter *records.Reverter
	// matches tests the change's filter, if it has one.
	matches func(*records.Record) (bool, error)
	left    appender
}

// applySome carries out steps until the batch is full, and saves the plan. A refusal is about the whole change.
func (s *Service) applySome(b *jobs.Batch, p *plan, task *jobs.Task[progress]) error {
	a, err := s.newApplication(b, p)
	if err != nil {
		return err
	}
	if !task.State.KeysNoted && p.rechecksKeys() {
		if err := a.noteTakenKeys(task); err != nil || !task.State.KeysNoted {
			return cmp.Or(err, p.save(b))
		}
	}
	for more := p.Done < p.Lengths[Writes]; more; more = p.Done < p.Lengths[Writes] && !b.Full() {
		if err := a.applyChunk(); err != nil {
			return err
		}
	}
	a.left.put(b)
	for _, warning := range a.session.Warnings.All() {
		p.note(warning)
	}
	if p.Done == p.Lengths[Writes] {
		p.end(b, Applied, s.now(), nil)
		task.NotBefore = p.Due
	}
	return p.save(b)
}

// newApplication checks anew, for each batch, what the change as a whole depends on.
func (s *Service) newApplication(b *jobs.Batch, p *plan) (*application, error) {
	drafter, err := auth.PrincipalFor(b, p.By.UserID, p.By.Kind, p.By.Client)
	if isRefusal(err) {
		return nil, problem.Refuse(problem.Forbidden, "", "the user who drafted this change is disabled, and it would be made with their rights")
	} else if err != nil {
		return nil, err
	}
	// An admin has every right, so each row passes the rights of both people if it passes the drafter's.
	if p.AppliedBy != p.By.UserID {
		if applier, err := auth.UserByID(b, p.AppliedBy); err != nil {
			return nil, err
		} else if applier == nil || applier.Disabled || applier.Role != auth.Admin {
			return nil, problem.Refuse(problem.Forbidden, "", "the person who applied this change is no longer an admin")
		}
	}
	session, err := s.session(b, drafter)
	if err != nil {
		return nil, err
	}
	session.Cause, session.SkipAfterTriggers, session.Warnings = p.By, p.SkipAfterTriggers, &records.Warnings{For: drafter}
	a := &application{plan: p, batch: b, session: session, planner: records.NewPlanner(session)}
	if p.Op == Undo {
		a.reverter = records.NewReverter(session)
	}
	where, err := p.checkFits(session.Live)
	if where != nil && err == nil {
		if a.matches, err = session.Matcher(records.NameOfObject(session.Live, p.Object), where); isRefusal(err) {
			// The drafter may no longer read what the filter tests, which refuses each record.
			refusal := err
			a.matches, err = func(*records.Record) (bool, error) { return false, refusal }, nil
		}
	}
	return a, err
}

// readAhead is how many records are fetched together.
const readAhead = 250

// applyChunk carries out steps of the next chunk, until it ends or the batch is full.
func (a *application) applyChunk() error {
	c, err := chunkAt(a.batch, a.ID, Writes, a.Done)
	if err != nil {
		return err
	} else if c == nil {
		return problem.Refuse(problem.Conflict, "", "the steps of this change are missing; draft it again")
	}
	rest, marked := c.entries[a.Done-c.first:], false
	for i := range rest {
		if i%readAhead == 0 {
			if err := a.readAhead(rest[i:min(i+readAhead, len(rest))]); err != nil {
				return err
			}
		}
		e := &rest[i]
		list, reasons, err := judge(a.redo(e))
		if err != nil {
			return err
		}
		if list != Writes {
			*a.Counts.of(e.Op)--
			a.Reach = addReach(a.Reach, e.Reach, -1)
			e.Reasons, marked = reasons, true
			a.left.add(a.plan, list, e)
		}
		if a.Done++; a.batch.Full() {
			break
		}
	}
	if marked {
		a.batch.Put(chunkKey(a.ID, Writes, c.first), encodeEntries(c.entries))
	}
	return nil
}

func (a *application) readAhead(entries []entry) error {
	var keys [][]byte
	var restored []history.RecordRef
	for i, e := range entries {
		if key := a.takenKey(&entries[i]); key != nil {
			keys = append(keys, key)
		} else if a.reverter != nil && e.Op == records.Create {
			restored = append(restored, history.RecordRef{ObjectID: e.Object, ID: e.ID})
		}
	}
	if _, err := history.Heads(a.batch, restored); err != nil {
		return err
	}
	if _, err := a.batch.GetMany(keys); err != nil {
		return err
	}
	return readAheadOf(a.session, slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return e.Op == records.Create }))
}

var errKeyTaken = &records.StaleError{Reason: problem.Termf("a record that matches this row has been added since")}

func (a *application) redo(e *entry) error {
	if e.Op == "" {
		return nil // erasing its record has counted it as skipped
	}
	if a.reverter != nil {
		return a.revert(&e.Planned)
	}
	if key := a.takenKey(e); key != nil {
		if found, err := a.batch.Get(key); found != nil || err != nil {
			return cmp.Or[error](err, errKeyTaken)
		}
	}
	err := a.planner.Redo(&e.Planned, a.matches)
	if e.Op == records.Create && a.Key != nil && slices.ContainsFunc(problemsIn(err), a.isTakenKey) {
		return errKeyTaken
	}
	return err
}

// isTakenKey reports whether a problem is that another record has a value by which rows are matched.
func (a *application) isTakenKey(found problem.Problem) bool {
	return found.Code == problem.Exists && a.Key.Includes(a.session, string(found.Path))
}

// rechecksKeys reports whether the change creates records for keys that no unique field keeps others from taking.
func (p *plan) rechecksKeys() bool { return p.Key != nil && !p.Key.Unique && p.Counts.Create > 0 }

// clockSlack allows for the clocks of several nodes, and for a write that began before the draft.
const clockSlack = time.Minute

// noteTakenKeys goes through the object's records, and notes the keys of those written since the draft. A row
// with such a key must not be created, as when one file is drafted twice.
func (a *application) noteTakenKeys(task *jobs.Task[progress]) error {
	pass, err := a.Key.WrittenSince(a.session, a.DraftedAt.Add(-clockSlack), func(key records.KeyValue) {
		a.batch.Put(taken.Key(a.ID, store.Ordered(key.Digest())), nil)
	})
	if err == nil {
		task.Place, err = a.batch.Walk(task.Place, pass)
	}
	task.State.KeysNoted = task.Place == nil
	return err
}

// takenKey returns the key that noteTakenKeys has stored if a record has the match key of a planned create.
// It is nil if there is nothing to check.
func (a *application) takenKey(e *entry) []byte {
	if e.Op != records.Create || !a.rechecksKeys() {
		return nil
	}
	key := a.Key.Created(a.session, &e.Planned)
	if key == nil {
		return nil
	}
	return taken.Key(a.ID, store.Ordered(key.Digest()))
}
