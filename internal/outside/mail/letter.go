package mail

import (
	"errors"
	"html"
	"io"
	"slices"
	"strings"
	"unicode"

	gomail "github.com/wneessen/go-mail"
)

// Letter is a mail to one recipient, so that one who is refused costs the others nothing.
type Letter struct {
	To      string `json:"to"`
	ReplyTo string `json:"replyTo,omitzero"`
	Subject string `json:"subject"`
	// Body is plain text. HTML, if there is any, says the same.
	Body  string `json:"body"`
	HTML  string `json:"html,omitzero"`
	Files []File `json:"files,omitzero"`
}

// File is an attachment. A queued letter has only its ID, and whoever sends it sets Content.
type File struct {
	ID      string        `json:"id"`
	Name    string        `json:"name"`
	Type    string        `json:"type"`
	Content io.ReadSeeker `json:"-"`
}

// Attach adds a file, and reports whether the letter did not have it yet.
func (l *Letter) Attach(file File) (isNew bool) {
	if isNew = !slices.ContainsFunc(l.Files, func(f File) bool { return f.ID == file.ID }); isNew {
		l.Files = append(l.Files, file)
	}
	return isNew
}

// AddLink ends the letter with a web address. Anything else, such as no address, adds nothing.
func (l *Letter) AddLink(address string) {
	if !strings.HasPrefix(address, "https://") && !strings.HasPrefix(address, "http://") {
		return
	}
	if l.Body += "\n\n" + address; l.HTML == "" {
		return
	}
	end, escaped := max(strings.LastIndex(l.HTML, "</body"), strings.LastIndex(l.HTML, "</BODY")), html.EscapeString(address)
	if end < 0 {
		end = len(l.HTML)
	}
	l.HTML = l.HTML[:end] + `<p><a href="` + escaped + `">` + escaped + "</a></p>" + l.HTML[end:]
}

func (l *Letter) message(from string) (*gomail.Msg, error) {
	message := gomail.NewMsg()
	message.Subject(strings.Join(strings.FieldsFunc(l.Subject, unicode.IsControl), " "))
	message.SetBodyString(gomail.TypeTextPlain, l.Body)
	if l.HTML != "" {
		message.AddAlternativeString(gomail.TypeTextHTML, l.HTML)
	}
	for _, file := range l.Files {
		message.AttachReadSeeker(file.Name, file.Content, gomail.WithFileContentType(gomail.ContentType(file.Type)))
	}
	err := errors.Join(message.From(from), message.To(l.To))
	if l.ReplyTo != "" {
		err = errors.Join(err, message.ReplyTo(l.ReplyTo))
	}
	return message, err
}
