package flow

import (
	"cmp"
	netmail "net/mail"
	"net/url"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/history"
	"github.com/draftgate/draftgate/internal/flow/notify"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/outside/mail"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

func init() { define("notify", runNotify, nil) }

const maxNotificationBytes = 256 << 10

func runNotify(g *segment, f *frame, step *flowplan.Notify) error {
	named, err := g.eval(step.Recipients)
	if err != nil {
		return err
	}
	recipients := flatten(named)
	if len(recipients) == 0 {
		return fault("no recipient is left once the tokens are filled in; guard the node with a condition")
	}
	n, letter, err := composeNotification(g, f, step)
	if err != nil {
		return err
	}
	var missed []string
	if g.dry != nil {
		effect := Effect{Type: "notify", Recipients: recipients, Title: n.Title, Message: n.Message, HTML: letter.HTML}
		for _, file := range letter.Files {
			effect.Files = append(effect.Files, file.Name)
		}
		g.record(f, effect)
	} else if missed, err = sendNotification(g, f, step, n, letter, recipients); err != nil {
		return err
	}
	if err = g.complete(f); err == nil && len(missed) > 0 {
		g.note("reached nobody at " + problem.Choices(missed))
	}
	return err
}

// composeNotification returns what the inbox gets, and the same as a mail that has no recipient yet.
func composeNotification(g *segment, f *frame, step *flowplan.Notify) (n *notify.Notification, letter *mail.Letter, err error) {
	n = &notify.Notification{Time: g.data.Now.UTC(), Flow: f.plan.Def.Name, Severity: step.Severity, SourceObject: step.SourceObject}
	for _, part := range []struct {
		text   *string
		value  *flowplan.Value
		render func(*flowplan.Value) (string, error)
	}{
		{&n.Title, step.Title, g.forPeople}, {&n.Message, step.Message, g.forPeople}, {&n.Topic, step.Topic, g.text},
		{&n.SourceID, step.SourceID, g.text}, {&n.ActionURL, step.ActionURL, g.text}, {&n.ActorID, step.ActorID, g.text},
	} {
		if *part.text, err = part.render(part.value); err != nil {
			return nil, nil, err
		}
	}
	if n.Payload.V, err = g.eval(step.Payload); err != nil {
		return nil, nil, err
	}
	letter = &mail.Letter{Subject: n.Title, Body: cmp.Or(n.Message, n.Title)}
	if step.Mail != nil {
		filled, err := g.fillTemplate(step.Mail)
		if err != nil {
			return nil, nil, err
		}
		n.Title, n.Message = filled.Subject, filled.Text
		letter = &mail.Letter{Subject: filled.Subject, Body: filled.Text, HTML: filled.HTML, ReplyTo: filled.ReplyTo}
	}
	if g.dry != nil || g.svc.cfg.SMTP.Host != "" { // the inbox has no attachments, so their size cannot fail it
		if err := g.attach(f, step.Attachments, letter); err != nil {
			return nil, nil, err
		}
	}
	switch link, err := url.Parse(n.ActionURL); {
	case strings.TrimSpace(n.Title) == "":
		return nil, nil, fault("no title is left once the tokens are filled in")
	case err == nil && !slices.Contains([]string{"", "http", "https", "mailto"}, link.Scheme):
		return nil, nil, fault("%s has the scheme %s; give a path or an http address", problem.Either("actionUrl", "the link"), link.Scheme)
	case shape.EncodedSize(n) > maxNotificationBytes || len(letter.HTML) > maxNotificationBytes:
		return nil, nil, fault("the notification passes the limit of 256 KiB; send less, and link to the record")
	}
	n.Sources = g.sources() // last, since encoding the payload reads its records
	return n, letter, nil
}

// sendNotification delivers a notification once to each person, and returns the recipients that matched no user.
func sendNotification(g *segment, f *frame, step *flowplan.Notify, n *notify.Notification, letter *mail.Letter, recipients []string) (missed []string, err error) {
	// Without a mail server the inbox stands in for e-mail.
	byMail := step.Email && g.svc.cfg.SMTP.Host != ""
	ownerOf := func(object, id string) (string, error) {
		if g.data.Catalog.Object(object) == nil {
			return "", nil
		}
		record, err := g.system(f.call, object).Get(object, id)
		if err != nil {
			return "", unlessNotFound(err)
		}
		owner, _ := record.Field("owner_id")
		return value.Text(owner), nil
	}
	reached, told := map[string]bool{}, 0
	for _, recipient := range recipients {
		users, err := notify.Users(g.tx(), recipient, ownerOf)
		if err != nil {
			return nil, err
		}
		if _, err := netmail.ParseAddress(recipient); len(users) == 0 && byMail && err == nil {
			users = []*auth.User{{Email: recipient}}
		}
		if len(users) == 0 {
			missed = append(missed, recipient)
		}
		for _, user := range users {
			if reached[strings.ToLower(user.Email)] || user.Disabled {
				continue
			}
			reached[strings.ToLower(user.Email)] = true
			n.ID = g.svc.ids.Next(g.data.Now)
			if user.ID != "" && (step.Inbox || !byMail) {
				err = n.Put(g.tx(), user.ID)
			}
			if err == nil && byMail {
				err = g.enqueue(f, n.ID, delivery{Letter: g.letterTo(user, *letter, *n)})
			}
			g.work += costOfWrite
			told++
			if err := cmp.Or(err, g.checkWork()); err != nil {
				return nil, err
			}
		}
	}
	if told > 0 {
		history.NoteSent(g.system(f.call, ""), told, "")
	}
	return missed, nil
}
