package history

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/data/records"
)

// Activity is one page of a record's events and notes together, newest first.
type Activity struct {
	Items      []Item
	NextCursor string
	// Partial, Record and Deleted are as in a Timeline.
	Partial bool
	Record  *records.Record
	Deleted bool
}

// Item is either an event or a note.
type Item struct {
	Event *Event
	Note  *Note
}

func (i Item) stamp() int64 {
	if i.Note != nil {
		return i.Note.Stamp
	}
	return i.Event.Time.UnixMicro()
}

// ActivityIn is TimelineIn with the record's notes among its events. It leaves out comments while the object
// has them switched off.
//
// Its cursor has two parts: the stamp before which the page begins, and the Timeline's cursor.
func ActivityIn(s *records.Session, in Input) (a *Activity, err error) {
	before, limit := int64(math.MaxInt64), cmp.Or(in.Limit, pageEvents)
	if in.Cursor != "" {
		bound, rest, _ := strings.Cut(in.Cursor, "-")
		if before, err = stampOfCursor(bound); err != nil {
			return nil, err
		}
		in.Cursor = rest
	}
	in.Limit = limit + 1 // the first may be the last of the page before
	t, err := TimelineIn(s, in)
	if err != nil {
		return nil, err
	}
	a = &Activity{Record: t.Record, Deleted: t.Deleted}
	for _, e := range t.Events {
		if item := (Item{Event: e}); item.stamp() < before {
			a.Items = append(a.Items, item)
		}
	}
	// A note that is older than the next event to be read must wait for it.
	unread, _ := stampOfCursor(t.NextCursor)
	o, room := s.Catalog.Object(in.ObjectName), limit+1
	err = RecordRef{o.ID, in.RecordID}.ScanNotes(s.Tx, before, room, func(n *Note) bool {
		if n.Stamp > unread && (n.Kind != Comment || o.Def.Enable.Feeds.On()) {
			a.Items, room = append(a.Items, Item{Note: n}), room-1
		}
		return n.Stamp > unread && room > 0
	})
	slices.SortStableFunc(a.Items, func(x, y Item) int { return cmp.Compare(y.stamp(), x.stamp()) })

	isCut := len(a.Items) > limit
	if !isCut && t.NextCursor == "" {
		a.Partial = t.Partial
		return a, err
	}
	a.Items = a.Items[:min(len(a.Items), limit)]
	for _, item := range a.Items {
		if before = item.stamp(); item.Event != nil {
			in.Cursor = cursorOf(before)
		}
	}
	if !isCut {
		in.Cursor = t.NextCursor
	}
	a.NextCursor = cursorOf(before) + "-" + in.Cursor
	return a, err
}
