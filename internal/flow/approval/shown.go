package approval

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"

	"github.com/go-json-experiment/json"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

// This file binds a decision to what its approver saw.

// showings holds, by approval id, user id and revision, the records.Snapshot that a person was shown.
const showings store.Space = "fh"

// keptShowings bounds the snapshots of one person and approval.
const keptShowings = 16

// showing is a pending approval's record and details as one approver sees them now. Each approver has
// their own revision, so a field that is hidden from them can neither be guessed from it nor change it.
type showing struct {
	dossier  *records.Dossier
	snapshot records.Snapshot
	encoded  []byte
	revision string
}

// showTo returns what p sees of the approval now. Call it only for someone who may decide the approval or
// has voted on it.
func (a *Approval) showTo(data *records.Session, p *auth.Principal) (s *showing, err error) {
	s = new(showing)
	if s.dossier, err = data.As(records.Actor{User: p}).Dossier(a.Object, a.RecordID); err != nil {
		return nil, err
	}
	if s.snapshot, err = s.dossier.Snapshot(a.RequestedAt); err != nil {
		return nil, err
	}
	s.encoded, err = json.Marshal(s.snapshot)
	digest := sha256.Sum256(s.encoded)
	s.revision = hex.EncodeToString(digest[:revisionDigits/2])
	return s, err
}

// isOrphan reports whether a release has removed the object of the approval's record.
func (a *Approval) isOrphan(data *records.Session) bool { return data.Catalog.Object(a.Object) == nil }

const revisionDigits = 32

// remember keeps the snapshot, so that a later change can be pointed out.
func (s *showing) remember(tx store.Writer, approvalID, userID string) error {
	kept, all := 0, showings.Key(approvalID, userID)
	err := tx.Scan(store.Prefix(all), func(_, _ []byte) bool { kept++; return true })
	if err == nil && kept >= keptShowings {
		err = query.Clear(tx, all)
	}
	tx.Put(showings.Key(approvalID, userID, s.revision), s.encoded)
	return err
}

// expireVotes marks each vote of this round as outdated if what its voter saw has changed since. If onlyOf
// is not empty, it checks only that user's vote.
func (a *Request) expireVotes(data *records.Session, onlyOf string) error {
	if a.isOrphan(data) {
		return nil
	}
	for i := a.Earlier; i < len(a.History); i++ {
		vote := &a.History[i]
		if vote.Outdated || onlyOf != "" && vote.UserID != onlyOf {
			continue
		}
		voter, err := auth.PrincipalFor(data.Tx, vote.UserID, auth.KindSystem, "flow "+a.Flow)
		if problem.CodeOf(err) == problem.Forbidden { // a disabled user's vote does not count anyway
			continue
		} else if err != nil {
			return err
		}
		now, err := a.showTo(data, voter)
		if err != nil {
			return err
		}
		if cast, known := a.Ballots[vote.UserID]; known {
			vote.Outdated = cast.Revision != now.revision
		} else { // a vote of store format 1
			vote.Outdated = now.dossier.UpdatedSince(vote.Time)
		}
	}
	return nil
}

// Opened is an approval as its page shows it to one person.
type Opened struct {
	Approval
	// MayDecide is false for an approver who has already voted and is waiting for the others.
	MayDecide bool
	// Dossier is nil while the submitter reworks the record, because such a request grants no extra read
	// access. It is also nil if the record's object has been removed.
	Dossier *records.Dossier
	// Changed is set if the content is no longer what the person saw, or voted for. Changes says how, where that is known.
	Changed bool
	Changes []records.Difference
}

var errNotYours = problem.Refuse(problem.NotFound, "id", "this request does not wait for you; it may have been decided already")

// Open shows an approval to one of its approvers, and remembers what they were shown. seen is the
// revision that they saw before, if any.
func (s *Service) Open(ctx context.Context, h auth.Human, id, seen string) (open *Opened, err error) {
	p, err := h.Require(auth.Member)
	if err != nil {
		return nil, err
	}
	var unsaved *showing
	err = s.txn.View(ctx, func(tx store.Reader, live *catalog.Catalog) (err error) {
		open, unsaved, err = openApproval(s.txn.Reading(tx, live, p), id, seen)
		return err
	})
	if unsaved == nil || err != nil {
		return open, err
	}
	return open, s.txn.DB.Update(ctx, func(tx store.Writer) error {
		if a, err := Find(tx, id); a == nil {
			return err
		}
		return unsaved.remember(tx, id, p.User.ID)
	})
}

// DossierOf returns what a request shows to the session's user now, or nil if it shows them nothing.
func DossierOf(data *records.Session, id string) (*records.Dossier, error) {
	open, _, err := openApproval(data, id, "")
	if open == nil {
		if problem.CodeOf(err) == problem.NotFound {
			err = nil
		}
		return nil, err
	}
	return open.Dossier, err
}

// openApproval does the reading for Open. It returns the showing only if that is not stored yet.
func openApproval(data *records.Session, id, seen string) (*Opened, *showing, error) {
	p := data.Actor.User
	a, err := Find(data.Tx, id)
	if a == nil {
		return nil, nil, cmp.Or(err, errNotYours)
	}
	rescues, err := a.admitsAsRescuer(data.Tx, p.User)
	if err != nil || !rescues && !a.seats(p.User) {
		return nil, nil, cmp.Or(err, errNotYours)
	}
	if err := a.expireVotes(data, ""); err != nil {
		return nil, nil, err
	}
	open := &Opened{Approval: a.Approval, MayDecide: rescues || !a.hasVoted(p.User)}
	if a.Status != Pending || a.isOrphan(data) {
		return open, nil, nil
	}
	now, err := a.showTo(data, p)
	if err != nil {
		return nil, nil, err
	}
	open.Dossier, open.Revision = now.dossier, now.revision
	if len(seen) != revisionDigits {
		seen = a.Ballots[p.User.ID].Revision
	}
	kept, err := data.Tx.GetMany([][]byte{showings.Key(id, p.User.ID, seen), showings.Key(id, p.User.ID, now.revision)})
	if err != nil {
		return nil, nil, err
	}
	if open.Changed = seen != "" && seen != now.revision; open.Changed && kept[0] != nil {
		var earlier records.Snapshot
		err = json.Unmarshal(kept[0], &earlier)
		open.Changes = now.dossier.Compare(earlier, now.snapshot)
	}
	if kept[1] != nil {
		now = nil
	}
	return open, now, err
}
