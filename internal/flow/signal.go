package flow

import (
	"cmp"
	"context"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/outside/webhook"
	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

// SignalInput ends a wait that no timer ends.
type SignalInput struct {
	RunID string `json:"runId" jsonschema:"required"`
	// Signal, if given, must be the signalName of the wait.
	Signal  string       `json:"signal,omitzero"`
	Payload shape.Object `json:"payload,omitzero"`
}

// awaited is the event for which a run waits.
type awaited struct {
	Type   string `json:"type"`
	Signal string `json:"signal,omitzero"`
	Secret string `json:"secret,omitzero"`
}

// maySignal reports whether p may end the run's wait. An admin may end any wait for a signal. The run's
// own user may end only a manual one, because the others wait for an outside event.
func (e *entry) maySignal(p *auth.Principal) bool {
	return e.WaitingFor == forSignal && p.Kind == auth.KindHuman &&
		(p.IsAdmin() || e.UserID == p.User.ID && e.Awaited.Type == "manual")
}

// Signal lets a person end a run's wait.
func (s *Service) Signal(ctx context.Context, h auth.Human, in SignalInput) (*Accepted, error) {
	p, err := h.Require(auth.Member)
	if err != nil {
		return nil, err
	}
	return &Accepted{OK: true, RunID: in.RunID}, s.txn.Update(ctx, func(data *records.Session) error {
		data.Actor.User = p
		e, err := viewer{p, data}.find(in.RunID)
		if err != nil {
			return err
		}
		if e.WaitingFor == forSignal && !e.maySignal(p) {
			return problem.Refuse(problem.Forbidden, "runId", "only an admin, or for a manual wait the run's own user, may end this wait; ask one")
		}
		if err := s.signal(data, e, in); err != nil {
			return err
		}
		return audit.Append(data.Tx, p.Event(data.Now, audit.RunSignal, string(metadata.TypeFlow), e.Flow).WithDetail("run %s", e.ID))
	})
}

// maxUnverified limits how many bytes of a signal are decoded before its signature is verified.
const maxUnverified = 64 << 10

// HookSignal ends a run's wait for a request that has the wait's secret.
// The body names the run, so a signature is good for that run alone.
func (s *Service) HookSignal(ctx context.Context, flow string, r *webhook.Request) (*Accepted, error) {
	id := gjson.GetBytes(r.Body, "runId").Str
	if id == "" {
		body, _, _ := r.Read(maxUnverified) // one that cannot be read names no run
		named, _ := value.Member(body, "runId")
		id = value.Text(named)
	}
	verify := func(tx store.Reader) (*entry, *webhook.Verified, error) {
		e, err := findEntry(tx, id)
		switch {
		case err != nil:
			return nil, nil, err
		case e == nil || e.Flow != flow:
			return nil, nil, problem.Reword(problem.Refuse(problem.NotFound, "runId", "the flow has no run %s; post the {$runId} that the flow gave you", problem.Quote(id)), "there is no such run")
		case e.WaitingFor != forSignal:
			return nil, nil, errAwaitsNoSignal
		}
		verified, err := s.verify(tx, flow, e.Awaited.Secret, r)
		return e, verified, err
	}
	// Anyone can call this, so the signature is verified before the write lock is taken.
	var verified *webhook.Verified
	err := s.txn.DB.View(ctx, func(tx store.Reader) (err error) {
		_, verified, err = verify(tx)
		return err
	})
	if err != nil {
		return nil, err
	}
	event, err := verified.Event()
	if err != nil {
		return nil, err
	}
	body, problems := shape.Decode[hookSignal](value.AppendJSON(nil, event.Body), "")
	if len(problems) > 0 {
		return nil, problems.Err()
	}
	answer := &Accepted{OK: true, RunID: id}
	return answer, s.txn.Update(ctx, func(data *records.Session) error {
		e, _, err := verify(data.Tx)
		if err != nil {
			return err
		}
		// A run may wait again, and the first signal must not end that wait too.
		earlier, err := event.RunOf(data.Tx, id, data.Now)
		if answer.Duplicate = earlier != ""; answer.Duplicate || err != nil {
			return err
		}
		event.Remember(data.Tx, id, id, data.Now)
		return s.signal(data, e, body.SignalInput)
	})
}

// hookSignal is the body of a signed signal.
type hookSignal struct {
	SignalInput
	IdempotencyKey string `json:"idempotencyKey,omitzero"`
}

var errAwaitsNoSignal = problem.Refuse(problem.Conflict, "runId", "the run does not wait for a signal now; if it has yet to reach its wait, try again")

func (s *Service) signal(data *records.Session, e *entry, in SignalInput) error {
	switch {
	case e.WaitingFor != forSignal:
		return errAwaitsNoSignal
	case in.Signal != "" && in.Signal != e.Awaited.Signal:
		return problem.Refuse(problem.Conflict, "signal", "the run waits for %s; send that signal", problem.Quote(cmp.Or(e.Awaited.Signal, e.Awaited.Type)))
	}
	payload, err := value.DecodeObject(in.Payload)
	if err != nil {
		return err
	}
	return s.resumeByID(data, e.ID, func(g *segment, f *frame) error {
		g.leaveChain()
		if payload != nil {
			f.output("payload", payload)
		}
		return g.complete(f)
	})
}
