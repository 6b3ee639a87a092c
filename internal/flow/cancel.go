package flow

import (
	"cmp"
	"context"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

// CancelRun ends a waiting run. An admin may end any, such as one whose approver is away
// while its record is locked. Anyone may abandon a screen that waits for their own answers.
func (s *Service) CancelRun(ctx context.Context, h auth.Human, id string) error {
	p, err := h.Require(auth.Member)
	if err != nil {
		return err
	}
	return s.txn.Update(ctx, func(data *records.Session) error {
		run, err := findParked(data.Tx, id)
		if err != nil {
			return err
		}
		reason := "an admin ended it"
		switch {
		case run != nil && run.entry.WaitingFor == forScreen && run.entry.UserID == p.User.ID:
			reason = "its screen was abandoned"
		case !p.IsAdmin():
			return problem.Refuse(problem.Forbidden, "runId", "this run does not wait at a screen of yours, so only an admin can cancel it")
		case run == nil:
			return problem.Refuse(problem.NotFound, "runId", "the run%s is not waiting; it may have ended already", problem.ForAgents(" "+problem.Quote(id)))
		}
		if err := s.cancel(data, run, reason); err != nil {
			return err
		}
		return audit.Append(data.Tx, p.Event(data.Now, audit.RunCancel, string(metadata.TypeFlow), run.entry.Flow).WithDetail("run %s", id))
	})
}

// cancel ends a waiting run, closes its approval and releases its lock. reason is the text that follows
// "cancelled because".
func (s *Service) cancel(data *records.Session, run *parked, reason string) error {
	fields, err := pendingOf(data, run)
	if err != nil {
		return err
	}
	if err := cmp.Or(s.tellOfCancel(data, run, reason), s.unpark(data, run), s.discard(data.Tx, run), s.takeBackPending(data, run.entry, fields)); err != nil {
		return err
	}
	e := run.entry
	e.Status, e.WaitingFor, e.Screen, e.Awaited = Failed, "", nil, nil
	e.Error, e.Code, e.PublicError = "cancelled because "+reason, problem.Conflict, true
	if last := len(e.Steps) - 1; last >= 0 && e.Steps[last].Status == Waiting {
		e.Steps[last].Status = Failed
	}
	return s.log(data.Tx, e, data.Now)
}
