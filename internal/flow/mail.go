package flow

import (
	"cmp"
	"context"
	"io"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/flow/notify"
	"github.com/draftgate/draftgate/internal/model/emailtemplate"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/outside/mail"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

// This file makes the mail of a notify node.

// maxAttachedBytes keeps a mail, in which files grow by a third, under the 25 MB that most servers take.
const maxAttachedBytes = 16 << 20

// Files gives the bytes of uploads, which a run's rights were checked for when it queued its mail.
type Files interface {
	OpenAttached(ctx context.Context, id string) (io.ReadSeekCloser, error)
}

// fillTemplate evaluates a node's template, which sees the node's data in place of the flow's variables.
func (g *segment) fillTemplate(m *flowplan.Mail) (filled emailtemplate.Filled, err error) {
	data, err := g.members(m.Data)
	if err != nil {
		return filled, err
	}
	defer g.showing(data)()
	filled, err = m.Fill(&g.env)
	return filled, g.checked(filled.HTML, err)
}

// attach adds the files in a node's attachments to a letter. A field that holds a link adds that link.
func (g *segment) attach(f *frame, attachments []*flowplan.Value, letter *mail.Letter) error {
	var size int64
	for _, attachment := range attachments {
		given, err := g.eval(attachment)
		if err != nil {
			return err
		}
		for _, file := range elementsOf(given) {
			if metadata.UploadID(file) == "" {
				address, _ := value.Member(file, "url")
				letter.AddLink(value.Text(cmp.Or(address, file)))
				continue
			}
			data, err := g.session(f.call, g.Object)
			if err != nil {
				return err
			}
			// The value may have come from a caller, so the store is asked what the file is, and whether the run may read it.
			if file, err = data.AdmitUploads(&metadata.Field{Type: "file"}, file); err != nil {
				return err
			}
			member := func(name string) any { v, _ := value.Member(file, name); return v }
			if letter.Attach(mail.File{ID: metadata.UploadID(file), Name: value.Text(member("name")), Type: value.Text(member("mimeType"))}) {
				bytes, _ := value.Decimal(member("size"))
				size += bytes.IntPart()
			}
		}
	}
	if size > maxAttachedBytes {
		return fault("the files have %s together, and a mail takes %s; attach fewer or smaller ones", metadata.SizeText(size), metadata.SizeText(maxAttachedBytes))
	}
	return nil
}

// elementsOf lists the values in lists that may nest, without the empty ones.
func elementsOf(v any) (elements []any) {
	list, isList := v.([]any)
	if !isList && v != nil && v != "" {
		return []any{v}
	}
	for _, element := range list {
		elements = append(elements, elementsOf(element)...)
	}
	return elements
}

// letterTo returns one recipient's copy of a mail, which ends in a link that they can open.
func (g *segment) letterTo(user *auth.User, letter mail.Letter, n notify.Notification) *mail.Letter {
	if n.SourceID == "" && !g.top().plan.Trigger.Delete {
		n.SourceObject, n.SourceID = g.Object, g.RecordID
	}
	if object, _, _ := strings.Cut(strings.TrimPrefix(n.ActionURL, "/"), "/"); strings.HasPrefix(n.ActionURL, "/") && g.data.Catalog.Object(object) != nil {
		n.ActionURL = notify.RecordsPath + n.ActionURL // as the inbox reads /<object>/<id>
	}
	if letter.To = user.Email; user.ID == "" {
		letter.AddLink(n.LinkForOutsiders(g.svc.cfg.PublicURL))
	} else {
		letter.AddLink(n.LinkForUsers(g.svc.cfg.PublicURL))
	}
	return &letter
}

// sendLetter makes one attempt to send a queued mail.
func (s *Service) sendLetter(ctx context.Context, id string, queued *mail.Letter) outcome {
	letter := *queued
	letter.Files = nil
	for _, file := range queued.Files {
		// A mail that is on its way outlasts a shutdown for a moment, and so must its files.
		content, err := s.cfg.Files.OpenAttached(context.WithoutCancel(ctx), file.ID)
		if err != nil {
			return outcome{failed: fault("the mail to %s cannot be sent without its file: %v", letter.To, err), transient: problem.CodeOf(err) != problem.NotFound}
		}
		defer func() { _ = content.Close() }() // it was only read
		file.Content = content
		letter.Files = append(letter.Files, file)
	}
	if final, err := s.cfg.SMTP.Send(ctx, id, &letter); err != nil {
		return outcome{failed: fault("%v", err), transient: !final}
	}
	return outcome{}
}
