package notify

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/outside/mail"
)

// RecordsPath is where the app shows the records of each object.
const RecordsPath = "/console/app/objects"

// Letter returns the notification as a mail to a user.
func (n *Notification) Letter(to, publicURL string) *mail.Letter {
	letter := &mail.Letter{To: to, Subject: n.Title, Body: cmp.Or(n.Message, n.Title)}
	letter.AddLink(n.LinkForUsers(publicURL))
	return letter
}

// LinkForUsers returns the notification's own address, or else that of its record, or else that of the console at
// publicURL.
func (n *Notification) LinkForUsers(publicURL string) string {
	switch {
	case strings.HasPrefix(n.ActionURL, "/"):
		return publicURL + n.ActionURL
	case strings.HasPrefix(n.ActionURL, "http"):
		return n.ActionURL
	case n.SourceObject != "" && n.SourceID != "":
		return publicURL + RecordsPath + "/" + n.SourceObject + "/" + url.PathEscape(n.SourceID)
	}
	return publicURL + "/console/"
}

// LinkForOutsiders is LinkForUsers for someone who cannot sign in. It is empty if it would lead to any page of this
// server but a public form.
func (n *Notification) LinkForOutsiders(publicURL string) string {
	link := n.LinkForUsers(publicURL)
	if path, isOurs := strings.CutPrefix(link, publicURL+"/"); isOurs && !strings.HasPrefix("/"+path, metadata.PublicFormPath) {
		return ""
	}
	return link
}
