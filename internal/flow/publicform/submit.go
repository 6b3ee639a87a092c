package publicform

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/notation"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/files"
	"github.com/draftgate/draftgate/internal/data/history"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow/notify"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/plain"
	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

// Sender is where a submission comes from and goes to.
type Sender struct {
	// Link is the form's, and RemoteAddr the request's.
	Link, RemoteAddr string
}

func (from Sender) network() string { return auth.Network(from.RemoteAddr).String() }

var errNotAsked = problem.Refuse(problem.Invalid, "", "this form has changed since you opened it, so nothing was sent; check it as it is now, and send it again")

// Receive stores a file for a field that the form lists.
func (s *Service) Receive(ctx context.Context, from Sender, field string, upload files.Upload) (*files.File, error) {
	var guest *auth.Principal
	err := s.Open(ctx, from.Link, func(form *Form, data *records.Session) error {
		f := form.Object.Def.Field(field)
		if !slices.Contains(form.Asked(), field) || f.Kind() != metadata.KindFile {
			return errNotAsked
		}
		if guest, upload.MaxSize = data.Actor.User, MaxFileSize; f.MaxSize != nil {
			upload.MaxSize = min(MaxFileSize, files.Size(*f.MaxSize))
		}
		return nil
	})
	if err == nil {
		err = s.uploaders.take(from.network())
	}
	if err != nil {
		return nil, err
	}
	file, err := s.files.Store(ctx, guest, upload)
	if err == nil {
		s.uploaders.charge(from.network(), int(file.Size>>20))
	}
	return file, err
}

// Answers gives the values of a submission, and the problems that reading them has found. It may run twice.
type Answers func(*Form, *records.Session) (map[string]any, problem.List, error)

// Submit creates a record from a form's answers. What it returns depends on no stored record, unless a flow or a
// rule that an admin has opened to strangers refuses because of one.
func (s *Service) Submit(ctx context.Context, from Sender, answers Answers) error {
	if err := s.senders.take(from.network()); err != nil {
		return err
	}
	counted := false
	return s.db.Update(ctx, func(tx store.Writer) error {
		attempt := store.NewOverlay(tx)
		form, guest, err := s.enter(attempt, from.Link)
		if err != nil {
			return err
		}
		values, unread, err := answers(form, guest)
		if err != nil {
			return err
		}
		made, err := form.create(guest, values)
		refusal, refused := errors.AsType[*problem.Refusal](err)
		if err != nil && (!refused || refusal.Code == problem.Internal || refusal.Code == problem.Unavailable) {
			return err
		}
		if told := form.told(ctx, unread, refusal); len(told) > 0 {
			return told.Err()
		}
		if !counted { // only what is taken counts, so that nobody closes a form with refusals
			if err := s.forms.take(from.Link); err != nil {
				return err
			}
			counted = true
		}
		if made.TwinID != "" {
			return s.passOn(tx, form, guest, values, made.TwinID)
		}
		attempt.Flush(tx)
		return audit.Append(tx, guest.Actor.User.Event(guest.Now, audit.RecordCreate, form.Object.Name, made.ID))
	})
}

func (form *Form) create(guest *records.Session, values map[string]any) (none records.Submitted, err error) {
	asked := form.Asked()
	for name, v := range values {
		if !slices.Contains(asked, name) {
			return none, errNotAsked
		}
		if f := form.Object.Def.Field(name); f.Kind() == metadata.KindFile && hasLink(v) {
			return none, problem.Refuse(problem.Invalid, problem.Path(name), "choose a file")
		}
	}
	if len(value.AppendJSON(nil, values)) > maxTextBytes {
		return none, problem.Refuse(problem.TooLarge, "", "this is more text than the form takes; shorten it to %d KB", maxTextBytes>>10)
	}
	presets := map[string]any{}
	env := &expr.Env{Vars: &expr.RecordVars{User: guest.Rights().User()}, Now: guest.Now, Follow: guest.Follow}
	for _, preset := range form.Initial {
		if !slices.Contains(asked, preset.Field.Name) { // the others only start their inputs off
			presets[preset.Field.Name], _ = preset.Eval(env) // one that fails leaves its field empty, as in any form
		}
	}
	return guest.Submit(form.Object.Name, values, presets)
}

func hasLink(v any) bool {
	if list, ok := v.([]any); ok {
		return slices.ContainsFunc(list, hasLink)
	}
	return v != nil && metadata.UploadID(v) == ""
}

// told returns the problems that a guest is shown: nothing of a field that is not listed.
func (form *Form) told(ctx context.Context, unread problem.List, refusal *problem.Refusal) problem.List {
	told, asked, withheld := unread, form.Asked(), false
	for _, p := range cmp.Or(refusal, &problem.Refusal{}).Problems {
		switch {
		case slices.ContainsFunc(unread, func(known problem.Problem) bool { return known.Path == p.Path }):
		case p.Path == "" || slices.Contains(asked, string(p.Path)):
			told = append(told, p)
		default:
			withheld = true
			slog.WarnContext(ctx, "a public form was refused for a field that it does not list", "form", form.Sharing.PublicLink, "field", p.Path)
		}
	}
	if withheld && len(told) == 0 {
		general, _ := errors.AsType[*problem.Refusal](records.ErrNotAccepted)
		return general.Problems
	}
	return told
}

// passOn gives the admins a submission that repeats a unique value. Its sender is thanked like any other, since a
// refusal would tell anyone which values are stored.
func (s *Service) passOn(tx store.Writer, form *Form, guest *records.Session, values map[string]any, twinID string) error {
	lines := []string{"It repeats a value that must be unique, so no record was created. Its sender was not told so."}
	for _, name := range form.Asked() {
		if f, v := form.Object.Def.Field(name), values[name]; v != nil && f.Kind() == metadata.KindFile {
			lines = append(lines, f.Label.Or(plain.Name(name))+": a file, which was not kept")
		} else if v != nil {
			lines = append(lines, f.Label.Or(plain.Name(name))+": "+f.PlainText(v, notation.Conventions{Zone: guest.Now.Location()}))
		}
	}
	admins, err := auth.UsersWithRole(tx, auth.Admin)
	for _, admin := range admins {
		n := &notify.Notification{
			ID: s.ids.Next(guest.Now), Time: guest.Now.UTC(), Severity: "warning",
			Title: "A repeated submission at " + form.Sharing.PublicLink, Message: strings.Join(lines, "\n"),
			// Erasing the record that it repeats erases this too.
			SourceObject: form.Object.Name, SourceID: twinID,
			Sources: history.Sources{Objects: []string{form.Object.Name}, Quoted: history.Quoted{IDs: []string{twinID}}},
		}
		err = errors.Join(err, n.Put(tx, admin.ID))
	}
	return err
}
