package flow

import (
	"strings"
	"time"

	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow/notify"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

// Tell gives a user a notification of the server's own, in their inbox and, with a mail server, by mail. Both
// exist only if data's transaction commits. It sets the notification's time, and its id unless it has one.
func (s *Service) Tell(data *records.Session, user *auth.User, n *notify.Notification) error {
	return s.tell(data.Tx, data.Now, user, n)
}

func (s *Service) tell(tx store.Writer, now time.Time, user *auth.User, n *notify.Notification) error {
	if n.Time = now.UTC(); n.ID == "" {
		n.ID = s.ids.Next(now)
	}
	if err := n.Put(tx, user.ID); err != nil {
		return err
	}
	return s.queueMail(tx, now, user, n)
}

// tellByMail is Tell without the inbox.
func (s *Service) tellByMail(data *records.Session, user *auth.User, n *notify.Notification) error {
	return s.queueMail(data.Tx, data.Now, user, n)
}

func (s *Service) queueMail(tx store.Writer, now time.Time, user *auth.User, n *notify.Notification) error {
	if s.cfg.SMTP.Host == "" {
		return nil
	}
	linked := *n
	if strings.HasPrefix(n.ActionURL, "/") {
		linked.ActionURL = s.cfg.PublicURL + n.ActionURL
	}
	// The log names no flow, so the history gets no entry if the mail is given up. It only lets an erase find the mail.
	return s.deliveries.Put(tx, s.ids.Next(now), now, delivery{
		Letter: linked.Letter(user.Email, s.cfg.PublicURL), Retries: queuedRetries, Log: &entry{Objects: n.Sources.Objects, Quoted: n.Sources.Quoted},
	})
}
