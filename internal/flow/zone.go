package flow

import (
	"time"

	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/store"
)

// ZoneChanged requeues the schedules that have no time zone of their own. It is called inside the
// transaction that changes the deployment's zone.
//
// A schedule that has fired before keeps its next local day and time, now read in the new zone. Computing
// the next time from the present instead would fire twice today after a move to the west, and skip today
// after a move to the east.
func (s *Service) ZoneChanged(tx store.Writer, live *catalog.Catalog, from *time.Location) error {
	now := s.now().In(live.Zone())
	for name := range live.Names(metadata.TypeFlow) {
		plan := scheduled(live, name)
		if plan == nil || !plan.Trigger.Schedule.FollowsDeployment() {
			continue
		}
		queued, err := s.tasks.Get(tx, scheduleID(name))
		if err != nil {
			return err
		}
		if queued == nil {
			continue
		}
		schedule, isDue := plan.Trigger.Schedule, !queued.Due.After(now)
		switch moved := schedule.Moved(queued.Due.In(from), live.Zone()); {
		case !moved.IsZero() && (isDue || !queued.First):
			queued.Due = moved
		case !isDue:
			queued.Due = schedule.Next(now)
		}
		if err := s.schedule(tx, *queued); err != nil {
			return err
		}
	}
	return nil
}

// forPeople renders text for people to read. Instants appear in the deployment's time zone, with their offset.
func (g *segment) forPeople(v *flowplan.Value) (string, error) {
	local := func(text string) string {
		if instant, ok := metadata.ParseInstant(text); ok && text == metadata.InstantText(instant) {
			return instant.In(g.data.Now.Location()).Format("2006-01-02T15:04:05.000Z07:00")
		}
		return text
	}
	text, err := v.Render(&g.env, func(_, token string) (string, error) { return local(token), nil })
	return local(text), g.checked(text, err) // Render does not call the function for text that is a single token
}
