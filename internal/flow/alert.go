package flow

import (
	"time"

	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow/notify"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

// alert notifies the run's user and the admins that a run failed in the background. Admins are notified at
// most once a day for each flow, however many of its runs fail.
func (s *Service) alert(data *records.Session, e *entry) error {
	told := map[string]bool{}
	if e.UserID != "" && !e.Indirect {
		told[e.UserID] = true
	}
	mark := swept.Key(data.Now.Format(time.DateOnly), e.Flow, "alert")
	if marked, err := data.Tx.Get(mark); err != nil {
		return err
	} else if marked == nil {
		admins, err := auth.UsersWithRole(data.Tx, auth.Admin)
		if err != nil {
			return err
		}
		for _, admin := range admins {
			told[admin.ID] = true
		}
		data.Tx.Put(mark, nil)
	}
	title := "The flow " + flowTerm(data.Catalog, e.Flow).Person + " could not finish"
	for user := range told {
		n := &notify.Notification{
			ID: s.ids.Next(data.Now), Time: data.Now.UTC(), Flow: e.Flow, Severity: "warning", ActionURL: "/console/app/runs/" + e.ID,
			Title: title, Message: "It failed after it had begun, so its remaining steps were not done. The run's page says why.",
		}
		if err := n.Put(data.Tx, user); err != nil {
			return err
		}
	}
	return nil
}
