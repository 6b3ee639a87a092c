package flow

import (
	"bytes"
	"cmp"

	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/store"
)

// published deals with the flows that a release has created, changed or deleted.
func (s *Service) published(tx store.Writer, live *catalog.Catalog, flows []string) error {
	for _, name := range flows {
		if err := s.reschedule(tx, live, name); err != nil {
			return err
		}
		if err := dropUnusedVersions(tx, name); err != nil {
			return err
		}
	}
	return nil
}

func (s *Service) reschedule(tx store.Writer, live *catalog.Catalog, name string) error {
	next := task{Kind: scheduleTask, Flow: name, First: true}
	if plan := scheduled(live, name); plan != nil {
		// A job that is already due is left to fire. It then queues the next one by the new schedule.
		queued, err := s.tasks.Get(tx, scheduleID(name))
		if err != nil || queued != nil && !queued.Due.After(s.now()) {
			return err
		}
		if next.Due = plan.Trigger.Schedule.Next(s.now().In(live.Zone())); queued != nil && queued.Due.Equal(next.Due) {
			return nil
		}
	}
	return s.schedule(tx, next)
}

func dropUnusedVersions(tx store.Writer, flow string) error {
	unused := map[string]bool{}
	err := scanKeys(tx, versions.Key(flow), func(parts [][]byte) bool {
		unused[string(parts[0])] = true
		return true
	})
	if err != nil || len(unused) == 0 {
		return err
	}
	for _, users := range []store.Space{waitingIn, failedIn} {
		err = cmp.Or(err, scanKeys(tx, users.Key(flow), func(parts [][]byte) bool {
			delete(unused, string(parts[1]))
			return len(unused) > 0
		}))
	}
	for version := range unused {
		tx.Delete(versions.Key(flow, version))
	}
	return err
}

// scanKeys visits the parts that follow prefix in each key.
func scanKeys(tx store.Reader, prefix []byte, visit func(parts [][]byte) bool) error {
	return tx.Scan(store.Prefix(prefix), func(key, _ []byte) bool { return visit(splitKey(key[len(prefix):])) })
}

func splitKey(parts []byte) [][]byte { return bytes.Split(parts, []byte{0}) }
