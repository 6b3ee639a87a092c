package datachange

import (
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/platform/jobs"
	"github.com/draftgate/draftgate/store"
)

// progress is what a change's task remembers between batches.
type progress struct {
	// KeysNoted is set once noteTakenKeys has finished.
	KeysNoted bool `json:"keysNoted,omitzero"`
}

// schedule saves a plan that is not running, and has its task wake when it is due.
func (s *Service) schedule(tx store.Writer, p *plan) error {
	if err := s.tasks.Put(tx, &jobs.Task[progress]{ID: p.ID, NotBefore: p.Due}); err != nil {
		return err
	}
	return p.save(tx)
}

var errExpired = problem.Errorf("nobody applied it within a week")

// advance does the next batch of whatever a change is due for.
func (s *Service) advance(b *jobs.Batch, task *jobs.Task[progress]) (complete bool, err error) {
	p, err := loadPlan(b, task.ID)
	if p == nil {
		return true, err
	}
	switch now := s.now(); {
	case p.Status == Running:
		if err = s.applySome(b, p, task); !isRefusal(err) {
			return false, err
		}
		p.end(b, Failed, now, err)
		task.Place = nil
	case now.Before(p.Due):
	case p.Status == Drafting:
		p.end(b, Failed, now, errInterrupted)
	case p.Status == Drafted:
		p.end(b, Discarded, now, errExpired)
	case !p.Cleared:
		if task.Place, err = b.Walk(task.Place, store.Clearing(chunks.Key(p.ID)), store.Clearing(taken.Key(p.ID))); err != nil || task.Place != nil {
			return false, err
		}
		// Notes may quote records.
		if p.Cleared, p.Notes, p.Due = true, nil, now.Add(keepSummary); p.AppliedBy == "" {
			p.Due = now.Add(keepSteps)
		}
	default:
		b.Delete(plans.Key(p.ID))
		b.Delete(byUser.Key(p.By.UserID, p.ID))
		return true, nil
	}
	task.NotBefore = p.Due
	return false, p.save(b)
}
