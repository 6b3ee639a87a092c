package files

import (
	"cmp"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

// Origin implements records.Uploads.
func (s *Service) Origin() string { return s.cfg.PublicURL }

// Admit implements records.Uploads.
func (s *Service) Admit(session *records.Session, use records.UploadUse) (map[string]any, error) {
	e, err := load(session.Tx, use.ID)
	if e == nil {
		return nil, cmp.Or(err, noFile(use.ID))
	}
	if allowed, err := e.usableIn(session, use); !allowed {
		return nil, cmp.Or(err, noFile(use.ID))
	}
	if err := use.Field.CheckUpload(e.Name, trueExtension(e.Name, e.MimeType), e.MimeType, e.Bytes.Size); err != nil {
		return nil, problem.Refuse(problem.Invalid, "", "%s", err)
	}
	if use.ForFlow && !e.UnusedUntil.IsZero() {
		err = e.keepUntil(session.Tx, s.now().Add(handedLifetime))
	}
	return metadata.UploadValue(e.ID, e.Name, e.MimeType, e.Bytes.Size), err
}

func (e *entry) usableIn(session *records.Session, use records.UploadUse) (bool, error) {
	actor := session.Actor
	if actor.System && use.Seen {
		return true, nil
	}
	if use.RecordID != "" { // a record may take back what it once had, as in an undo
		h := &hold{File: e.ID, ObjectID: use.ObjectID, RecordID: use.RecordID}
		if former, err := store.GetJSON[hold](session.Tx, h.key()); err != nil || former != nil && former.Slot == use.Slot {
			return err == nil, err
		}
	}
	if actor.Reader != nil {
		if allowed, err := e.readableBy(session, actor.Reader); !allowed || actor.User == nil {
			return allowed, err
		}
	}
	if actor.User == nil {
		return false, nil
	}
	return e.readableBy(session, actor.User)
}

// readableBy reports whether p uploaded the file, or may read a field that holds it. An agent that may not read
// records has only its own uploads.
func (e *entry) readableBy(session *records.Session, p *auth.Principal) (bool, error) {
	if p.IsGuest() { // whether a record has taken the file makes no difference, or this would tell them
		return e.Writer == p.Writer && session.Now.Before(e.UploadedAt.Add(guestLifetime)), nil
	}
	reads := p.Scopes.Has(auth.DataRead)
	if e.UserID == p.User.ID && (reads || e.Writer == p.Writer) {
		return true, nil
	}
	if !reads {
		return false, nil
	}
	return shownInRecord(session.As(records.Actor{User: p}), e.ID)
}
