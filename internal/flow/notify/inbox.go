// Package notify keeps each user's inbox, finds the users that a flow's recipients stand for, and writes the
// mail for a notification.
package notify

import (
	"bytes"
	"context"
	"time"

	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/history"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow/approval"
	"github.com/draftgate/draftgate/internal/flow/internal/timeid"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

// The package's stored keys.
const (
	notifications store.Space = "fn" // user id, notification id -> Notification
	readUpTo      store.Space = "fm" // user id -> key of the last notification read
)

const (
	keptNotifications = 1000
	pageSize          = 50
	maxUnread         = 100
)

// Notification is one entry of a user's inbox.
type Notification struct {
	ID           string     `json:"id"`
	Time         time.Time  `json:"time"`
	Flow         string     `json:"flow"`
	Title        string     `json:"title"`
	Message      string     `json:"message,omitzero"`
	Topic        string     `json:"topic,omitzero"`
	Severity     string     `json:"severity,omitzero"`
	SourceObject string     `json:"sourceObject,omitzero"`
	SourceID     string     `json:"sourceId,omitzero"`
	ActionURL    string     `json:"actionUrl,omitzero"`
	ActorID      string     `json:"actorId,omitzero"`
	Payload      value.JSON `json:"payload,omitzero"`
	Read         bool       `json:"read"`
	// Sources is only stored, since it may name records that the recipient cannot read.
	Sources history.Sources `json:"sources,omitzero"`
}

// Inbox is a page of a user's notifications, newest first.
type Inbox struct {
	Notifications []Notification `json:"notifications"`
	NextCursor    string         `json:"nextCursor,omitzero"`
}

// Put adds the notification to a user's inbox.
func (n *Notification) Put(tx store.Writer, userID string) error {
	return store.PutJSON(tx, notifications.Key(userID, n.ID), n)
}

// Delete takes a notification out of a user's inbox.
func Delete(tx store.Writer, userID, id string) { tx.Delete(notifications.Key(userID, id)) }

// Service lets people read their inboxes.
type Service struct{ db store.Store }

// New returns the service.
func New(db store.Store) *Service { return &Service{db} }

func newestNotifications(userID string, expect int) store.Range {
	r := store.Prefix(notifications.Key(userID))
	r.Reverse, r.Expect = true, expect
	return r
}

// Page returns a page of the person's notifications.
func (s *Service) Page(ctx context.Context, h auth.Human, cursor string) (page *Inbox, err error) {
	p, err := h.Require(auth.Member)
	if err != nil {
		return nil, err
	}
	newest := newestNotifications(p.User.ID, pageSize+1)
	if cursor != "" {
		if len(cursor) != timeid.Digits {
			return nil, shape.ErrBadCursor
		}
		newest.End = notifications.Key(p.User.ID, cursor)
	}
	err = s.db.View(ctx, func(tx store.Reader) error {
		page = &Inbox{Notifications: []Notification{}}
		lastRead, err := tx.Get(readUpTo.Key(p.User.ID))
		if err != nil {
			return err
		}
		return store.ScanJSON(tx, newest, func(key []byte, n *Notification) bool {
			if len(page.Notifications) == pageSize {
				page.NextCursor = page.Notifications[pageSize-1].ID
				return false
			}
			n.Read, n.Sources = bytes.Compare(key, lastRead) <= 0, history.Sources{}
			page.Notifications = append(page.Notifications, *n)
			return true
		})
	})
	return page, err
}

// Unread counts the unread notifications and open approvals of the session's user, up to 100.
func Unread(data *records.Session) (int, error) {
	user := data.Actor.User.User
	count, err := approval.Count(data, maxUnread)
	if err != nil {
		return 0, err
	}
	lastRead, err := data.Tx.Get(readUpTo.Key(user.ID))
	if err != nil {
		return 0, err
	}
	err = data.Tx.Scan(newestNotifications(user.ID, maxUnread), func(key, _ []byte) bool {
		if count >= maxUnread || bytes.Compare(key, lastRead) <= 0 {
			return false
		}
		count++
		return true
	})
	return count, err
}

// MarkRead marks all of the person's notifications as read.
func (s *Service) MarkRead(ctx context.Context, h auth.Human) error {
	p, err := h.Require(auth.Member)
	if err != nil {
		return err
	}
	return s.db.Update(ctx, func(tx store.Writer) error {
		var newest []byte
		err := tx.Scan(newestNotifications(p.User.ID, 1), func(key, _ []byte) bool {
			newest = bytes.Clone(key)
			return false
		})
		tx.Put(readUpTo.Key(p.User.ID), newest)
		return err
	})
}

// Surplus returns the range of all inboxes, and a test for the notifications that a full inbox loses. Call
// the test once for each key, scanning the range backwards.
func Surplus() (all store.Range, isSurplus func(key, _ []byte) bool) {
	var user []byte
	count := 0
	return store.Prefix(notifications.Key()), func(key, _ []byte) bool {
		if owner, _, _ := bytes.Cut(key, []byte{0}); !bytes.Equal(owner, user) {
			user, count = bytes.Clone(owner), 0
		}
		count++
		return count > keptNotifications
	}
}
