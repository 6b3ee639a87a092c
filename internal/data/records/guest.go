package records

import (
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records/codec"
)

// ErrNotAccepted stands for a refusal whose reason a guest may not learn.
var ErrNotAccepted = problem.Refuse(problem.Invalid, "", "this could not be accepted; check what you entered, or get in touch another way")

// Submitted is the record that a public form has made.
type Submitted struct {
	ID string
	// TwinID names a stored record that has one of its unique values. If it is set, the write must be dropped.
	TwinID string
}

// Submit is Create for the guest of a public form, and needs an overlay as Tx. The presets are the form's own, which
// an admin has published, so they are written with the system's rights.
//
// A value that is taken does not stop the write, so that the guest meets the same refusals with it as without.
func (s *Session) Submit(object string, values, presets map[string]any) (Submitted, error) {
	h, err := s.openToWrite(object, Create)
	if err != nil {
		return Submitted{}, err
	}
	p, err := h.begin(codec.NewID(), nil)
	if err != nil {
		return Submitted{}, err
	}
	p.bearsTwin = true
	if err := p.assign(p.full, presets); err != nil {
		return Submitted{}, err
	}
	if _, err = p.save(values); err != nil && !isFailure(err) && len(p.problems) == 0 {
		err = ErrNotAccepted // a flow or another record refused it, in words that may quote anything
	}
	return Submitted{p.id, p.twinID}, err
}
