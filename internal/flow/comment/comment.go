// Package comment lets people comment on the records that they may read, and notifies those whom they mention.
package comment

import (
	"context"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/data/history"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/flow/notify"
	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

const (
	maxCharacters = 4000
	pageSize      = 50
)

// Service is the package's entry point.
type Service struct {
	data  *records.Service
	flows *flow.Service
}

// New returns the service, which sends its notifications through flows.
func New(data *records.Service, flows *flow.Service) *Service { return &Service{data, flows} }

// Ref names a record.
type Ref struct {
	ObjectName string `json:"objectName" jsonschema:"required"`
	RecordID   string `json:"recordId" jsonschema:"required"`
}

// ListInput asks for a page of a record's comments.
type ListInput struct {
	Ref
	Cursor string `json:"cursor,omitzero"`
}

// Comment is what a person wrote about a record.
type Comment struct {
	ID     string    `json:"id"`
	UserID string    `json:"userId"`
	Time   time.Time `json:"time"`
	Text   string    `json:"text"`
	// Mentions are the ids of the users who were notified.
	Mentions []string `json:"mentions,omitzero"`
}

// Page is some of a record's comments, newest first.
type Page struct {
	Comments   []Comment `json:"comments"`
	NextCursor string    `json:"nextCursor,omitzero"`
	// Unreached are the mentions in a new comment that name no one person who may read the record.
	Unreached []string `json:"unreached,omitzero"`
}

// IDOf returns the id of the comment that a note holds.
func IDOf(n *history.Note) string { return strconv.FormatInt(n.Stamp, 10) }

// open returns a record, even one in the trash, if the session's actor may see its comments.
func open(data *records.Session, ref Ref) (history.RecordRef, error) {
	if err := data.RequireAPI(ref.ObjectName, "get"); err != nil {
		return history.RecordRef{}, err
	}
	o := data.Catalog.Object(ref.ObjectName)
	if o == nil || !o.Def.Enable.Feeds.On() {
		return history.RecordRef{}, problem.Refuse(problem.Forbidden, "objectName", "these records take no comments%s", problem.ForAgents("; an object's enable.feeds switches them on"))
	}
	_, err := history.GetRecord(data, ref.ObjectName, ref.RecordID)
	return history.RecordRef{ObjectID: o.ID, ID: ref.RecordID}, err
}

// List returns a page of a record's comments.
func (s *Service) List(ctx context.Context, p *auth.Principal, in ListInput) (page *Page, err error) {
	var before int64
	if in.Cursor != "" {
		if before, err = strconv.ParseInt(in.Cursor, 10, 64); err != nil || before <= 0 {
			return nil, shape.ErrBadCursor
		}
	}
	err = s.data.Read(ctx, p, false, func(data *records.Session) error {
		record, err := open(data, in.Ref)
		if err == nil {
			page, err = pageOf(data, record, before)
		}
		return err
	})
	return page, err
}

func pageOf(data *records.Session, record history.RecordRef, before int64) (*Page, error) {
	page := &Page{Comments: []Comment{}}
	return page, record.ScanNotes(data.Tx, before, pageSize+1, func(n *history.Note) bool {
		switch {
		case n.Kind != history.Comment:
		case len(page.Comments) == pageSize:
			page.NextCursor = page.Comments[pageSize-1].ID
		default:
			page.Comments = append(page.Comments, Comment{IDOf(n), n.UserID, n.Time(), n.Text, n.Mentions})
		}
		return page.NextCursor == ""
	})
}

// Add comments on a record, and returns the page of comments that begins with the new one.
func (s *Service) Add(ctx context.Context, h auth.Human, ref Ref, text string) (page *Page, err error) {
	p, err := h.Require(auth.Member)
	if err != nil {
		return nil, err
	}
	text = strings.TrimSpace(strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\r\n", "\n"))
	if text == "" {
		return nil, problem.Refuse(problem.Invalid, "text", "write a comment first")
	} else if length := utf8.RuneCountInString(text); length > maxCharacters {
		return nil, problem.Refuse(problem.Invalid, "text", "a comment may have %d characters, and this has %d; shorten it", maxCharacters, length)
	}
	err = s.data.Write(ctx, p, func(data *records.Session) error {
		record, err := open(data, ref)
		if err != nil {
			return err
		}
		if _, err := data.Get(ref.ObjectName, ref.RecordID); err != nil { // one in the trash takes no more
			return err
		}
		note := &history.Note{Kind: history.Comment, UserID: p.User.ID, Text: text}
		unreached, err := s.notifyMentioned(data, ref, note)
		if err != nil {
			return err
		}
		if err := history.AddNote(data, ref.ObjectName, ref.RecordID, note); err != nil {
			return err
		}
		page, err = pageOf(data, record, 0)
		page.Unreached = unreached
		return err
	})
	return page, err
}

// MayDelete reports whether a person may delete a note: a comment of their own, or as an admin anyone's.
func MayDelete(p *auth.Principal, n *history.Note) bool {
	return n.Kind == history.Comment && (n.UserID == p.User.ID || p.IsAdmin())
}

// Delete removes a comment, and the notifications that quote it.
func (s *Service) Delete(ctx context.Context, h auth.Human, ref Ref, id string) error {
	p, err := h.Require(auth.Member)
	if err != nil {
		return err
	}
	stamp, _ := strconv.ParseInt(id, 10, 64) // no note has the stamp of a malformed id
	return s.data.Write(ctx, p, func(data *records.Session) error {
		record, err := open(data, ref)
		if err != nil {
			return err
		}
		note, err := record.Note(data.Tx, stamp)
		switch {
		case err != nil:
			return err
		case note == nil || note.Kind != history.Comment:
			return problem.Refuse(problem.NotFound, "", "there is no such comment; it may have been deleted already")
		case !MayDelete(p, note):
			return problem.Refuse(problem.Forbidden, "", "only its writer or an admin may delete a comment")
		}
		record.DeleteNote(data.Tx, stamp)
		for _, user := range note.Mentions {
			notify.Delete(data.Tx, user, note.Notification)
		}
		return audit.Append(data.Tx, p.Event(data.Now, audit.CommentDelete, ref.ObjectName, ref.RecordID).WithDetail("written by the user %s", note.UserID))
	})
}
