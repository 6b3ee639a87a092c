package action

import (
	"context"
	"time"

	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

// RunResult says where p's own run stands, with the screen to show if it waits at one.
func (s *Service) RunResult(ctx context.Context, p *auth.Principal, runID string) (result *Result, err error) {
	if err := p.Require(auth.ActionsExecute); err != nil {
		return nil, err
	}
	err = s.txn.View(ctx, func(tx store.Reader, live *catalog.Catalog) error {
		run, err := flow.OwnRun(tx, p, runID)
		if err == nil {
			result, err = resultOf(s.txn.Reading(tx, live, p), run)
		}
		return err
	})
	return result, err
}

// patience is how long a caller waits for a run that is paused for an HTTP call, a retry or its next turn.
const patience = 20 * time.Second

// perform calls advance in a write transaction, commits even if the run fails, and returns the run's
// result. It waits up to patience for a run that will soon continue by itself.
func (s *Service) perform(ctx context.Context, p *auth.Principal, advance func(*records.Session) (*flow.Run, error)) (result *Result, refusal error) {
	err := s.txn.Update(ctx, func(data *records.Session) error {
		data.Actor.User, data.Warnings = p, &records.Warnings{For: p}
		run, err := advance(data)
		if err == nil {
			result, refusal = resultOf(data, run)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	began := time.Now()
	for refusal == nil && s.flows.ResumesSoon(result.Result) && time.Since(began) < patience {
		select {
		case <-ctx.Done():
			return result, nil
		case <-time.After(min(time.Millisecond+time.Since(began)/4, 250*time.Millisecond)):
			// If the store cannot be read, keep waiting: the run is delayed, not failed.
			if now, err := s.RunResult(ctx, p, result.Result.RunID); err == nil {
				now.Warnings = result.Warnings
				result = now
			} else if _, failed := flow.FailureMessage(err); failed {
				return nil, err
			}
		}
	}
	return result, refusal
}

// resultOf returns a run as its caller sees it, with the messages of the action that started it.
func resultOf(data *records.Session, run *flow.Run) (_ *Result, err error) {
	var onSuccess, onFailure string
	result := &Result{OK: true, Action: run.Action, RecordID: run.RecordID, Warnings: data.Warnings.All()}
	if def := publishedAction(data.Live, run.Object, run.Action); def != nil {
		result.ObjectName, onSuccess, onFailure = def.ObjectName, string(def.SuccessMessage), string(def.ErrorMessage)
	}
	if result.Result, err = run.Result(data, onSuccess, onFailure); err != nil {
		return nil, err
	}
	return result, nil
}

func auditDetail(run *flow.Run) string {
	detail := string(run.Status)
	if run.RecordID != "" {
		detail += " on " + run.Object + " " + run.RecordID
	}
	if run.ID != "" {
		detail += ", run " + run.ID
	}
	return detail
}
