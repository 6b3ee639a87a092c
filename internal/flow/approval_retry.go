package flow

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/flowplan"
)

// A failure unlocks a run's record. This file keeps a retry from taking content to the next approver that the
// earlier ones never saw.

// halfApproved is a record that has passed one approval, and may need another.
type halfApproved struct {
	Object   string `json:"object"`
	RecordID string `json:"recordId"`
	// Content is the digest of the record and its details as the run's failure left them.
	Content string `json:"content,omitzero"`
}

// halfApprovedBy returns the frame's record if a decision leaves it half approved, or else nil.
func halfApprovedBy(f *frame, step *flowplan.Approval, decision string) *halfApproved {
	if decision != flowplan.Approve || !step.LockRecord || !leadsToApproval(nextIfApproved(f), func(*flowplan.Approval) bool { return true }) {
		return nil
	}
	return &halfApproved{Object: f.object, RecordID: f.id}
}

func (h *halfApproved) content(data *records.Session) (string, error) {
	if data.Catalog.Object(h.Object) == nil {
		return "", nil
	}
	return data.ContentDigest(h.Object, h.RecordID)
}

// noteHalfApproved completes the checkpoint of a run that has failed. Its status fields must have been reset.
func noteHalfApproved(data *records.Session, e *entry) error {
	run, err := loadState(data.Tx, e)
	if err != nil || run.saved.Progress.HalfApproved == nil {
		return err
	}
	record := run.saved.Progress.HalfApproved
	if record.Content, err = record.content(data); err != nil {
		return err
	}
	raw, err := json.Marshal(run.saved, jsontext.AllowInvalidUTF8(true))
	if err == nil {
		data.Tx.Put(states.Key(e.ID), raw)
	}
	return err
}

// checkUnchanged refuses the retry of a run whose half-approved record, if it has one, has changed since the failure.
func (h *halfApproved) checkUnchanged(data *records.Session) error {
	if h == nil {
		return nil
	}
	now, err := h.content(data)
	if err == nil && now != h.Content {
		return problem.Refuse(problem.Conflict, "runId", "the record or its details have changed since they were approved; put them back, or dismiss the run and ask for approval anew")
	}
	return err
}
