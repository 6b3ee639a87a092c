package flow

import (
	"strings"

	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow/notify"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

// Tell gives a user a notification of the server's own, in their inbox and, with a mail server, by mail. Both
// exist only if data's transaction commits. It sets the notification's time, and its id unless it has one.
func (s *Service) Tell(data *records.Session, user *auth.User, n *notify.Notification) error {
	if n.Time = data.Now.UTC(); n.ID == "" {
		n.ID = s.ids.Next(data.Now)
	}
	if err := n.Put(data.Tx, user.ID); err != nil {
		return err
	}
	return s.tellByMail(data, user, n)
}

// tellByMail is Tell without the inbox.
func (s *Service) tellByMail(data *records.Session, user *auth.User, n *notify.Notification) error {
	if s.cfg.SMTP.Host == "" {
		return nil
	}
	linked := *n
	if strings.HasPrefix(n.ActionURL, "/") {
		linked.ActionURL = s.cfg.PublicURL + n.ActionURL
	}
	// The log names no flow, so the history gets no entry if the mail is given up. It only lets an erase find the mail.
	return s.deliveries.Put(data.Tx, s.ids.Next(data.Now), data.Now, delivery{
		Letter: linked.Letter(user.Email, s.cfg.PublicURL), Retries: queuedRetries, Log: &entry{Objects: n.Sources.Objects, Quoted: n.Sources.Quoted},
	})
}
