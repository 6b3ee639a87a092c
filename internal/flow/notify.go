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
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/outside/mail"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

const maxNotificationBytes = 256 << 10

func (g *segment) notify(f *frame, step *flowplan.Notify) error {
	named, err := g.eval(step.Recipients)
	if err != nil {
		return err
	}
	recipients := flatten(named)
	if len(recipients) == 0 {
		return fault("no recipient is left once the tokens are filled in; guard the node with a condition")
	}
	n, err := g.compose(f, step)
	if err != nil {
		return err
	}
	var missed []string
	if g.dry != nil {
		g.record(f, Effect{Type: "notify", Recipients: recipients, Title: n.Title, Message: n.Message})
	} else if missed, err = g.send(f, step, n, recipients); err != nil {
		return err
	}
	if err = g.complete(f); err == nil && len(missed) > 0 {
		g.note("reached nobody at " + problem.Choices(missed))
	}
	return err
}

func (g *segment) compose(f *frame, step *flowplan.Notify) (n *Notification, err error) {
	n = &Notification{Time: g.data.Now.UTC(), Flow: f.plan.Def.Name, Severity: step.Severity, SourceObject: step.SourceObject}
	for _, part := range []struct {
		text   *string
		value  *flowplan.Value
		render func(*flowplan.Value) (string, error)
	}{
		{&n.Title, step.Title, g.forPeople}, {&n.Message, step.Message, g.forPeople}, {&n.Topic, step.Topic, g.text},
		{&n.SourceID, step.SourceID, g.text}, {&n.ActionURL, step.ActionURL, g.text}, {&n.ActorID, step.ActorID, g.text},
	} {
		if *part.text, err = part.render(part.value); err != nil {
			return nil, err
		}
	}
	if n.Payload.V, err = g.eval(step.Payload); err != nil {
		return nil, err
	}
	switch link, err := url.Parse(n.ActionURL); {
	case strings.TrimSpace(n.Title) == "":
		return nil, fault("no title is left once the tokens are filled in")
	case err == nil && !slices.Contains([]string{"", "http", "https", "mailto"}, link.Scheme):
		return nil, fault("%s has the scheme %s; give a path or an http address", problem.Either("actionUrl", "the link"), link.Scheme)
	case shape.EncodedSize(n) > maxNotificationBytes:
		return nil, fault("the notification passes the limit of 256 KiB; send less, and link to the record")
	}
	return n, nil
}

// send delivers a notification once to each person, and returns the recipients that matched no user.
func (g *segment) send(f *frame, step *flowplan.Notify, n *Notification, recipients []string) (missed []string, err error) {
	// Without a mail server the inbox stands in for e-mail.
	byMail := step.Email && g.svc.cfg.SMTP.Host != ""
	reached := map[string]bool{}
	for _, recipient := range recipients {
		users, err := g.usersFor(f, recipient)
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
			n.ID = g.svc.ids.next(g.data.Now)
			if user.ID != "" && (step.Inbox || !byMail) {
				err = store.PutJSON(g.tx(), notifications.Key(user.ID, n.ID), n)
			}
			if err == nil && byMail {
				err = g.enqueue(f, n.ID, delivery{Letter: &mail.Letter{To: user.Email, Subject: n.Title, Body: g.svc.mailBody(n)}})
			}
			g.work += costOfWrite
			if err := cmp.Or(err, g.checkWork()); err != nil {
				return nil, err
			}
		}
	}
	return missed, nil
}

func (s *Service) mailBody(n *Notification) string {
	body := cmp.Or(n.Message, n.Title)
	if strings.HasPrefix(n.ActionURL, "http") {
		return body + "\n\n" + n.ActionURL
	}
	return body + "\n\n" + s.cfg.PublicURL + "/console/"
}

// usersFor resolves one recipient.
func (g *segment) usersFor(f *frame, recipient string) ([]*auth.User, error) {
	switch kind, rest, _ := strings.Cut(recipient, ":"); kind {
	case "role", "position":
		if role := auth.Role(rest); kind == "role" && slices.Contains(auth.Roles, role) {
			return auth.UsersWithRole(g.tx(), role)
		}
		return auth.UsersInPosition(g.tx(), rest)
	case "owner_of":
		object, id, _ := strings.Cut(rest, ":")
		if g.data.Catalog.Object(object) == nil {
			return nil, nil
		}
		record, err := g.system(f.call, object).Get(object, id)
		if err != nil {
			return nil, unlessNotFound(err)
		}
		owner, _ := record.Field("owner_id")
		recipient = value.Text(owner)
	case "user":
		recipient = rest
	}
	user, err := findUser(g.tx(), recipient)
	if user == nil {
		return nil, err
	}
	return []*auth.User{user}, nil
}

// findUser looks a user up by id or e-mail address.
func findUser(tx store.Reader, name string) (*auth.User, error) {
	if strings.Contains(name, "@") {
		return auth.UserByEmail(tx, name)
	}
	return auth.UserByID(tx, name)
}

func unlessNotFound(err error) error {
	if problem.CodeOf(err) == problem.NotFound {
		return nil
	}
	return asFailure(err)
}
