package apptest

import (
	"time"

	"github.com/draftgate/draftgate/internal/data/datachange"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

// DraftChange drafts a data change and waits for its plan, however slow the machine is.
func (a *App) DraftChange(p *auth.Principal, in datachange.DraftInput) (*datachange.Change, error) {
	change, err := a.DataChanges.Draft(a.t.Context(), p, in)
	for err == nil && change.Status == datachange.Drafting {
		time.Sleep(100 * time.Millisecond)
		change, err = a.DataChanges.Get(a.t.Context(), p, datachange.GetInput{ChangeID: change.ID})
	}
	return change, err
}
