package flow

import (
	"time"

	"github.com/draftgate/draftgate/internal/catalog"
	"github.com/draftgate/draftgate/internal/flowplan"
	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/store"
)

// ZoneChanged is called inside the transaction that gave live its time zone. It queues
// again the schedules that name none.
//
// One that is under way keeps the day and time that it waits for, and waits for the new zone's
// clocks to show them. Going by the present instead would run today's time twice after a move
// to the west, and never after one to the east.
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

// forPeople renders text that people read, in which an instant shows the deployment's time of day with its offset.
func (g *segment) forPeople(v *flowplan.Value) (string, error) {
	local := func(text string) string {
		if instant, ok := metadata.ParseInstant(text); ok && text == metadata.InstantText(instant) {
			return instant.In(g.data.Now.Location()).Format("2006-01-02T15:04:05.000Z07:00")
		}
		return text
	}
	text, err := v.Render(&g.env, func(_, token string) (string, error) { return local(token), nil })
	return local(text), g.checked(text, err) // a lone token does not pass through the escape
}
