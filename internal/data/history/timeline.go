package history

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

const (
	pageEvents = 50
	// examinedEach bounds the entries that are read for each place on a page, since a reader may have nothing
	// to see in most of them.
	examinedEach = 20

	// A page ends before its values pass this many bytes of JSON.
	toolBytes  = shape.MaxAnswerBytes / 2
	largeBytes = 8 << 20
)

// Event is an entry as one reader may see it.
type Event struct {
	Time time.Time  `json:"time"`
	Op   records.Op `json:"op"`
	// Reason is set if nobody asked for the write itself.
	Reason        string    `json:"reason,omitzero"`
	UserID        string    `json:"userId"`
	Writer        string    `json:"writer"`
	PrincipalKind auth.Kind `json:"principalKind"`
	Client        string    `json:"client,omitzero"`
	Flow          string    `json:"flow,omitzero"`
	RunID         string    `json:"runId,omitzero"`
	ChangeID      string    `json:"changeId,omitzero"`
	Fields        Fields    `json:"fields"`
	// Cut is set if long values were shortened to fit the answer.
	Cut bool `json:"cut,omitzero"`
}

// The values of Event.Reason.
const (
	ByCascade = "cascade"
	ByUnlink  = "unlink"
	BySummary = "summary"
	BySeed    = "seed"
	ByRestore = "restore"
	ByUndo    = "undo"
)

var reasons = map[records.Reason]string{
	records.Cascaded: ByCascade, records.Unlinked: ByUnlink, records.Summarized: BySummary, records.Loaded: BySeed, records.Restored: ByRestore,
}

func eventOf(e *Entry) *Event {
	c := &e.Cause
	reason := reasons[e.Reason]
	if reason == "" && c.Origin == records.FromUndo {
		reason = ByUndo
	}
	return &Event{
		Time: e.Time(), Op: e.Op, Reason: reason, Flow: c.Flow(), RunID: c.RunID, ChangeID: c.ChangeID,
		UserID: c.UserID, Writer: c.Writer, PrincipalKind: cmp.Or(c.Kind, auth.KindSystem), Client: c.Client,
	}
}

// FieldChange is a field's values before and after an event. Each is nil if the field was empty.
type FieldChange struct {
	Field         *metadata.Field
	Before, After any
}

// Fields are the changes of an event. In JSON they are an object, by the fields' names.
type Fields []FieldChange

// MarshalJSON implements json.Marshaler.
func (fields Fields) MarshalJSON() ([]byte, error) {
	dst := []byte{'{'}
	for i, c := range fields {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst, _ = jsontext.AppendQuote(dst, c.Field.Name) // a name is valid UTF-8
		dst = value.AppendJSON(append(dst, `:{"before":`...), c.Before)
		dst = append(value.AppendJSON(append(dst, `,"after":`...), c.After), '}')
	}
	return append(dst, '}'), nil
}

// size is about how long the event is as JSON.
func (e *Event) size() int {
	const envelope = 300
	raw, _ := e.Fields.MarshalJSON()
	return envelope + len(raw)
}

// shorten cuts the event's long values, so that it takes about size bytes.
func (e *Event) shorten(size int) {
	each := max(size/(2*len(e.Fields)+1)/2, 20) // escapes may double a text
	for i := range e.Fields {
		for _, v := range []*any{&e.Fields[i].Before, &e.Fields[i].After} {
			if text := value.Text(*v); len(text) > each {
				*v, e.Cut = problem.Shorten(text, each), true
			}
		}
	}
}

// Timeline is one page of a record's events, newest first.
type Timeline struct {
	Events     []*Event `json:"changes"`
	NextCursor string   `json:"nextCursor,omitzero"`
	// Partial is set on the last page if the record is older than its history.
	Partial bool `json:"partial,omitzero"`

	// Record is the record as it is now or, if Deleted is set, as it last was.
	Record  *records.Record `json:"-"`
	Deleted bool            `json:"-"`
}

// Input is the arguments of get_record_history.
type Input struct {
	records.ObjectRef
	RecordID string `json:"recordId" jsonschema:"required"`
	Cursor   string `json:"cursor,omitzero"`
	// Limit is the most events that the page may have, if that is less than the usual.
	Limit int `json:"-"`
}

// Timeline returns a page of the history of a record, which may be deleted.
func (s *Service) Timeline(ctx context.Context, p *auth.Principal, in Input) (t *Timeline, err error) {
	err = s.data.Read(ctx, p, false, func(session *records.Session) error {
		if err := session.RequireAPI(in.ObjectName, "get"); err != nil {
			return err
		}
		t, err = TimelineIn(session, in)
		return err
	})
	return t, err
}

// GetRecord returns a record, or its last copy if it is in the trash, as the session's actor may see it.
func GetRecord(s *records.Session, object, id string) (*records.Record, error) {
	return s.GetEvenDeleted(object, id, func(objectID uint64, id string) (codec.Record, error) {
		e, err := Deleted(s.Tx, objectID, id)
		if e == nil {
			return nil, err
		}
		return e.Copy(), nil
	})
}

// TimelineIn is Service.Timeline inside a transaction. It has the fields that the session's actor may read
// today, and leaves out the updates that changed none of those.
func TimelineIn(s *records.Session, in Input) (*Timeline, error) {
	record, err := GetRecord(s, in.ObjectName, in.RecordID)
	if err != nil {
		return nil, err
	}
	objectID, err := s.ObjectID(in.ObjectName)
	if err != nil {
		return nil, err
	} else if objectID == 0 {
		return nil, problem.Refuse(problem.Invalid, "objectName", "users have no history here; an admin finds their changes in the audit log")
	}
	latest, data, err := Latest(s.Tx, objectID, in.RecordID)
	if err != nil {
		return nil, err
	}
	from := latest
	if in.Cursor != "" {
		if from.Stamp, err = stampOfCursor(in.Cursor); err != nil {
			return nil, err
		}
	}
	t := &Timeline{Events: []*Event{}, Record: record, Deleted: data == nil}
	limit, budget := cmp.Or(in.Limit, pageEvents), toolBytes
	if in.Large {
		budget = largeBytes
	}
	for room, examined := budget, 0; ; examined++ {
		e, err := Get(s.Tx, from)
		if e == nil {
			t.Partial = true
			return t, err
		}
		if len(t.Events) == limit || examined == limit*examinedEach {
			break
		}
		changes := slices.Collect(e.Changes())
		switch e.Op {
		case records.Create:
			created, err := rewindTo(s, latest, data, e.Stamp)
			if err != nil {
				return nil, err
			}
			for i := range changes {
				changes[i].After = created.Get(changes[i].Slot)
			}
		case records.Delete:
			changes = lastValues(s, in.ObjectName, e)
		}
		if event := shownTo(record, e, changes); e.Op != records.Update || len(event.Fields) > 0 {
			if room -= event.size(); room < 0 && len(t.Events) > 0 {
				break
			} else if room < 0 {
				event.shorten(budget)
			}
			t.Events = append(t.Events, event)
		}
		if from.Stamp = e.Previous; e.Previous == 0 {
			t.Partial = e.Op != records.Create
			return t, nil
		}
	}
	t.NextCursor = cursorOf(from.Stamp)
	return t, nil
}

func cursorOf(stamp int64) string { return strconv.FormatInt(stamp, 10) }

func stampOfCursor(cursor string) (int64, error) {
	stamp, err := strconv.ParseInt(cursor, 10, 64)
	if err != nil || stamp <= 0 {
		return 0, shape.ErrBadCursor
	}
	return stamp, nil
}

// rewindTo returns a record as the write with a stamp left it. data is the record after its latest write.
func rewindTo(s *records.Session, latest records.WriteRef, data codec.Record, stamp int64) (codec.Record, error) {
	err := Walk(s.Tx, latest, func(e *Entry) bool {
		if e.Stamp != stamp {
			data = e.Rewind(data)
		}
		return e.Stamp != stamp
	})
	return data, err
}

// lastValues returns what a deletion removed, as restoring the record would bring it back. The copy may also
// hold outdated values from before a conversion, which are left out.
func lastValues(s *records.Session, object string, deletion *Entry) (changes []Change) {
	layout := s.Catalog.Object(object).Layout
	for slot, v := range s.CarryRecord(object, deletion.Copy()).All() {
		if isTracked(slot) && (slot < codec.FirstField || layout.FormerKey(uint32(slot-codec.FirstField)) == nil) {
			changes = append(changes, Change{Slot: slot, Before: v})
		}
	}
	return changes
}

// Show returns an entry, with an update's changes, and its record as the session's actor may see them. Both are nil
// if there is nothing for them to see.
func Show(s *records.Session, e *Entry) (*records.Record, *Event, error) {
	record, err := GetRecord(s, records.NameOfObject(s.Catalog, e.ObjectID), e.ID)
	if code := problem.CodeOf(err); code == problem.NotFound || code == problem.Forbidden {
		return nil, nil, nil
	} else if err != nil || e.Op != records.Update {
		return record, eventOf(e), err
	}
	if event := shownTo(record, e, slices.Collect(e.Changes())); len(event.Fields) > 0 {
		return record, event, nil
	}
	return nil, nil, nil
}

// shownTo returns an entry with those of its changes that the reader of record may see.
func shownTo(record *records.Record, e *Entry, changes []Change) *Event {
	event := eventOf(e)
	for _, c := range changes {
		f, before := record.Earlier(c.Slot, c.Before)
		if f == nil || c.Before == nil && c.After == nil {
			continue
		}
		_, after := record.Earlier(c.Slot, c.After)
		// A restored record may hold a converted field under several keys. The highest is the newest.
		event.Fields = append(slices.DeleteFunc(event.Fields, func(known FieldChange) bool { return known.Field.Name == f.Name }), FieldChange{f, before, after})
	}
	return event
}
