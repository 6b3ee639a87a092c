package notify

import (
	"cmp"
	"strings"

	"github.com/draftgate/draftgate/internal/outside/mail"
)

// Letter returns the notification as a mail. It links to the notification's own address if that is
// absolute, and otherwise to the console at publicURL.
func (n *Notification) Letter(to, publicURL string) *mail.Letter {
	link := publicURL + "/console/"
	if strings.HasPrefix(n.ActionURL, "http") {
		link = n.ActionURL
	}
	return &mail.Letter{To: to, Subject: n.Title, Body: cmp.Or(n.Message, n.Title) + "\n\n" + link}
}
