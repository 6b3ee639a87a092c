package flow

import (
	"bytes"
	"context"

	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

const (
	keptNotifications = 1000
	maxUnread         = 100
)

func newestNotifications(userID string, expect int) store.Range {
	r := store.Prefix(notifications.Key(userID))
	r.Reverse, r.Expect = true, expect
	return r
}

// Inbox returns a page of the person's notifications.
func (s *Service) Inbox(ctx context.Context, h auth.Human, cursor string) (page *Inbox, err error) {
	p, err := h.Require(auth.Member)
	if err != nil {
		return nil, err
	}
	newest := newestNotifications(p.User.ID, defaultPage+1)
	if cursor != "" {
		if len(cursor) != idDigits {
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
			if len(page.Notifications) == defaultPage {
				page.NextCursor = page.Notifications[defaultPage-1].ID
				return false
			}
			n.Read = bytes.Compare(key, lastRead) <= 0
			page.Notifications = append(page.Notifications, *n)
			return true
		})
	})
	return page, err
}

// Unread counts the unread notifications and open approvals of the session's user, up to 100.
func Unread(data *records.Session) (int, error) {
	user := data.Actor.User.User
	rechecked := 0
	open, err := approvalsOf(data.Tx, user, maxUnread, func(a *approval) error {
		// Every page shows this count, so the number of votes to recheck is limited. A preview rechecks
		// none, because its drafts must not outdate a vote.
		if !a.hasVoted(user) || rechecked == maxUnread || data.Catalog != data.Live {
			return nil
		}
		rechecked++
		return a.expireVotes(data, user.ID)
	})
	if err != nil {
		return 0, err
	}
	lastRead, err := data.Tx.Get(readUpTo.Key(user.ID))
	if err != nil {
		return 0, err
	}
	count := len(open)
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
