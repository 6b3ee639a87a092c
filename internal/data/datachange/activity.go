package datachange

import (
	"strconv"
	"time"

	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/data/history"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

// Activity is a page of the writes that an undo could take back, newest first.
type Activity struct {
	Writes []Written
	// Client is the name of the writer, if it is an agent and has a write on the page.
	Client string
	// NextCursor is set if older writes are still to be looked through.
	NextCursor string
}

// Written is a write to a record that its reader may see. Record is as it is now, or as it was deleted.
type Written struct {
	Record *records.Record
	Event  *history.Event
}

const (
	activityPage = 50
	// activityScans bounds the search for the writes of one page.
	activityScans = 10
)

// ActivityIn returns the writes that an undo of something would cover, as the session's user may see them.
func (s *Service) ActivityIn(session *records.Session, of Of, cursor string) (*Activity, error) {
	sc, err := s.newScope(session, of)
	if err != nil {
		return nil, err
	}
	if cursor != "" {
		// A cursor is only a stamp, so that it names no hidden record.
		stamp, err := strconv.ParseInt(cursor, 10, 64)
		if err != nil || stamp <= 0 {
			return nil, shape.ErrBadCursor
		}
		sc.span.Until = time.UnixMicro(stamp)
	}
	var page Activity
	var place records.WriteRef
	met := 0
	hasRoom := func() bool { return len(page.Writes) < activityPage && met < 20*activityPage }
	for range activityScans {
		place, err = sc.scan(session.Tx, place, func(e *history.Entry) (bool, error) {
			if met++; of.Writer != "" && e.Cause.Kind == auth.KindAgent {
				page.Client = e.Cause.Client
			}
			record, event, err := history.Show(session, e)
			if event != nil {
				page.Writes = append(page.Writes, Written{record, event})
			}
			return hasRoom(), err
		})
		if place.Stamp == 0 || err != nil {
			return &page, err
		} else if !hasRoom() {
			break
		}
	}
	page.NextCursor = strconv.FormatInt(place.Stamp, 10)
	return &page, nil
}
