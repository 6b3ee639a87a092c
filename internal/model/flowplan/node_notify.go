package flowplan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

func init() {
	define(readNotify, NodeType{
		Name:     "notify",
		Summary:  "Notifies users in their inbox, and by e-mail if the server has SMTP.",
		Effect:   NotifiesPeople,
		Waits:    never,
		synonyms: []string{"email", "send_email", "notification", "send_notification"},
		oldKeys:  []oldKey{{"to", "recipients"}, {"subject", "title"}, {"body", "message"}, {"url", "actionUrl"}},
	})
}

// NotifyConfig is the config of a notify node.
type NotifyConfig struct {
	Recipients   metadata.FlowValue      `json:"recipients" jsonschema:"required" jsonschema_description:"One or a list of: a user id, an e-mail address, user:<id>, role:<role or position>, owner_of:<object>:<id>."`
	Title        metadata.FlowValue      `json:"title,omitzero" jsonschema_description:"Required without a template."`
	Message      metadata.FlowValue      `json:"message,omitzero"`
	Channels     shape.OneOrMany[string] `json:"channels,omitzero" jsonschema_description:"inbox, email, or by default both. Mail needs SMTP on the server."`
	Topic        metadata.FlowValue      `json:"topic,omitzero"`
	Severity     string                  `json:"severity,omitzero" jsonschema:"enum=info,enum=warning,enum=critical"`
	SourceObject string                  `json:"sourceObject,omitzero"`
	SourceID     metadata.FlowValue      `json:"sourceId,omitzero"`
	ActionURL    metadata.FlowValue      `json:"actionUrl,omitzero"`
	ActorID      metadata.FlowValue      `json:"actorId,omitzero"`
	Payload      metadata.FlowValue      `json:"payload,omitzero"`
	Template     string                  `json:"template,omitzero" jsonschema_description:"An email_template, in place of title and message."`
	TemplateData shape.Object            `json:"templateData,omitzero" jsonschema_description:"The values of the template's variables."`
	Attachments  metadata.FlowValue      `json:"attachments,omitzero" jsonschema_description:"One or a list of tokens of file fields, whose files the mail carries."`
}

// Notify sends a notification.
type Notify struct {
	// Recipients gives a string or a list, in which lists may nest. Each string is a user's id,
	// an e-mail address, user:<id>, role:<role or position>, position:<name> or owner_of:<object>:<id>.
	Recipients     *Value
	Title, Message *Value
	// Mail, if it is set, gives the title and the message.
	Mail *Mail
	// Attachments each give a file, or lists of them.
	Attachments  []*Value
	Inbox, Email bool
	// Severity is info, warning or critical.
	Severity                                     string
	SourceObject                                 string
	Topic, SourceID, ActionURL, ActorID, Payload *Value
}

func (s *Notify) describe(w Vocabulary) string {
	recipients := say(w, s.Recipients)
	if s.Recipients != nil && s.Recipients.list != nil {
		recipients = list(s.Recipients.list, func(v *Value) string { return say(w, v) })
	} else if constant, _ := s.Recipients.Constant(); constant != nil {
		if several, ok := constant.([]any); ok {
			recipients = list(several, func(v any) string { return fmt.Sprint(v) })
		}
	}
	channel := when(s.Inbox, " in the inbox") + when(s.Inbox && s.Email, " and") + when(s.Email, " by e-mail") + when(s.Inbox && s.Email, " if that is set up")
	channel += when(len(s.Attachments) > 0, ", attaching "+list(s.Attachments, func(v *Value) string { return say(w, v) }))
	if s.Mail != nil {
		return "notify " + recipients + channel + ": the template " + s.Mail.Name
	}
	return "notify " + recipients + channel + ": " + say(w, s.Title)
}

func (*Notify) trace(*usesTracer, *Node) {}

var (
	channels  = []string{"inbox", "email"}
	urlScheme = pattern(`^[A-Za-z][A-Za-z\d+.-]*:`)
	roles     = []string{"member", "author", "publisher", "admin"}
)

func readNotify(c *compiler, n *node, config *NotifyConfig) func() Step {
	return func() Step {
		at := func(key string, written metadata.FlowValue) problem.Path {
			if written == nil { // most keys are absent, and need no path for errors
				return ""
			}
			return n.key(key)
		}
		message := func(key string, raw metadata.FlowValue) *Value { return c.message(raw, at(key, raw)) }
		id := func(key string, raw metadata.FlowValue) *Value { return c.dataValue(raw, expr.Text, at(key, raw)) }
		step := &Notify{
			Recipients: c.value(config.Recipients, n.key("recipients")),
			Title:      message("title", config.Title), Message: message("message", config.Message),
			Topic: message("topic", config.Topic), ActionURL: message("actionUrl", config.ActionURL),
			SourceID: id("sourceId", config.SourceID), ActorID: id("actorId", config.ActorID),
			Payload:  c.value(config.Payload, at("payload", config.Payload)),
			Severity: cmp.Or(config.Severity, "info"), SourceObject: config.SourceObject,
			Inbox: len(config.Channels) == 0, Email: len(config.Channels) == 0,
		}
		checkRecipients(c, n, step.Recipients, gjson.ParseBytes(config.Recipients))
		switch {
		case config.Template != "" && (step.Title != nil || step.Message != nil):
			c.Errorf(n.key("template"), "a template has its own subject and text; remove title and message, or this key")
		case config.Template != "":
			step.Mail = compileMail(c, n, config.Template)
		case config.TemplateData != nil:
			c.Errorf(n.key("templateData"), "only a template reads this; name one in template, or use tokens in the title and message")
		case isBlank(step.Title):
			c.reportMissing(n, "title", "a notification needs a title; give one")
		}
		for i, channel := range config.Channels {
			switch at := n.key("channels").Index(i); {
			case channel == "inbox" || channel == "in_app":
				step.Inbox = true
			case channel == "email":
				step.Email = true
			case problem.Nearest(channel, slices.Values(channels)) != "":
				c.Errorf(at, "there is no channel %s; %s", problem.Quote(channel), problem.Suggest(channel, slices.Values(channels)))
			default:
				c.Unsupportedf(at, "the channel %s is not supported; use inbox or email, or reach the service with an http node", problem.Quote(channel))
			}
		}
		if step.Attachments = compileAttachments(c, n, config.Attachments); len(step.Attachments) > 0 && !step.Email {
			c.Errorf(n.key("attachments"), "only a mail carries files; add email to channels, or remove this key")
		}
		if scheme := urlScheme().FindString(gjson.ParseBytes(config.ActionURL).Str); scheme != "" && !slices.Contains([]string{"http:", "https:", "mailto:"}, strings.ToLower(scheme)) {
			c.Errorf(n.key("actionUrl"), "a notification cannot link to %s; give a path, or an http or mailto address", problem.Quote(scheme))
		}
		if object := c.needObject(config.SourceObject, n.key("sourceObject")); object != nil {
			c.expect(step.SourceID, expr.IDOf(object.Name), n.key("sourceId"), "sourceId")
		}
		return step
	}
}

func checkRecipients(c *compiler, n *node, recipients *Value, written gjson.Result) {
	at := n.key("recipients")
	switch {
	case recipients == nil || written.IsArray() && len(written.Array()) == 0:
		c.reportMissing(n, "recipients", `nobody would be notified; give recipients such as ["{record.owner_id}"]`)
	case recipients.list != nil:
		for i, recipient := range recipients.list {
			checkRecipient(c, recipient, at.Index(i))
		}
	case written.IsArray():
		for i, element := range written.Array() {
			checkRecipient(c, c.json(element, expr.Any, at.Index(i)), at.Index(i))
		}
	default:
		checkRecipient(c, recipients, at)
	}
}

func checkRecipient(c *compiler, v *Value, at problem.Path) {
	if isBlank(v) {
		c.Errorf(at, "the recipient is blank; give a user's id or e-mail address")
		return
	}
	kind, name, prefixed := strings.Cut(v.source, ":")
	if !prefixed || v.typ.Kind != expr.KindText || v.program != nil || strings.Contains(kind, "{") {
		checkPerson(c, v, at)
		return
	}
	kinds := []string{"user", "role", "position", "owner_of"}
	switch {
	case kind == "team" || kind == "department" || kind == "queue":
		c.Unsupportedf(at, "%ss are not supported; notify the holders of a position with role:<position>", kind)
	case !slices.Contains(kinds, kind):
		c.Errorf(at, "a recipient cannot begin with %s; %s", problem.Quote(kind), problem.Suggest(kind, slices.Values(kinds)))
	case kind == "owner_of":
		if object, _, ok := strings.Cut(name, ":"); !ok {
			c.Errorf(at, "the record is not named; write owner_of:<object>:<id>")
		} else if !expr.HasToken(object) {
			c.NeedObject(at, object)
		}
	case kind == "user" || expr.HasToken(name) || kind == "role" && slices.Contains(roles, name):
	case !c.Exists(metadata.TypePosition, name) && !c.Full():
		known := slices.Collect(c.Names(metadata.TypePosition))
		if kind == "role" {
			known = append(known, roles...)
		}
		c.Errorf(at, "there is no %s %s; %s", kind, problem.Quote(name), problem.Suggest(name, slices.Values(known)))
	}
}

// checkPerson checks a value that must give users' ids or e-mail addresses.
func checkPerson(c *compiler, v *Value, at problem.Path) {
	text := v.constantText()
	switch {
	case v.invalid || c.forgetsBraces(text, at):
	case !namesPeople(v.typ):
		c.Errorf(at, "%s is %s, which names nobody; use a user field such as {record.owner_id}, or an e-mail address", problem.Quote(v.source), v.typ)
	case strings.ContainsAny(text, ", ;"):
		c.Errorf(at, "%s is not one user's id or e-mail address; give several as an array", problem.Quote(text))
	case c.record.has(text):
		c.Errorf(at, "%s is taken as a user's id; to use the field write {record.%s}", problem.Quote(text), text)
	case text != "" && !strings.ContainsAny(text, "@0123456789"):
		c.Warnf(at, "%s is taken as a user's id, and does not look like one; give an e-mail address or a token such as {record.owner_id}", problem.Quote(text))
	}
}

// namesPeople reports whether a value of a type can be users' ids or e-mail addresses.
func namesPeople(t expr.Type) bool {
	switch t.Kind {
	case expr.KindAny:
		return true
	case expr.KindList:
		return namesPeople(t.Element())
	case expr.KindText:
		return t.Target == metadata.SysUserName || t.Target == "" && (t.Field == nil || t.Field.Kind() != metadata.KindOption)
	}
	return false
}
