package datachange

import (
	"cmp"
	"context"
	"hash/maphash"
	"slices"
	"time"

	"github.com/draftgate/draftgate/internal/base/compact"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/data/history"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

// Of says which writes an undo takes back. Each key that is given must match.
type Of struct {
	Writer     string                  `json:"writer,omitzero"`
	Flow       shape.OneOrMany[string] `json:"flow,omitzero"`
	ChangeID   string                  `json:"changeId,omitzero"`
	ObjectName string                  `json:"objectName,omitzero"`
	RecordID   string                  `json:"recordId,omitzero"`
	// Since is the first instant of the period, and Until the first after it.
	Since string `json:"since,omitzero"`
	Until string `json:"until,omitzero"`
}

// me stands for the caller's own id as a writer.
const me = "me"

// Subject is what an undo is of, as it is stored and shown.
type Subject struct {
	Of `json:",inline"`
	// Client is the name of the writer, if it is an agent that has written.
	Client string `json:"client,omitzero"`
}

// scope is the entries of the history that an Of selects, for one person.
type scope struct {
	user *auth.Principal
	of   Of
	// filters are alternatives, one for each flow. They are all about the same object, if any.
	filters []history.Filter
	span    history.Span
}

const maxFlowsOfUndo = 100

func (s *Service) newScope(session *records.Session, of Of) (*scope, error) {
	sc := &scope{user: session.Actor.User, span: history.Span{NewestFirst: true}}
	if of.Writer == me {
		of.Writer = sc.user.WriterID()
	}
	var problems problem.List
	zone := session.ViewerNow().Location()
	sc.span.Since, sc.span.Until = readBound(&of.Since, zone, "since", &problems), readBound(&of.Until, zone, "until", &problems)
	switch {
	case of.RecordID != "" && of.ObjectName == "":
		problems.Add(problem.Invalid, "objectName", "recordId needs it; name the record's object")
	case of.Writer == "" && len(of.Flow) == 0 && of.ChangeID == "" && of.ObjectName == "":
		problems.Add(problem.Invalid, "", "say whose writes to undo: give writer, flow, changeId or objectName")
	case len(of.Flow) > maxFlowsOfUndo || slices.Contains(of.Flow, "") || shape.EncodedSize(of) > 16<<10:
		problems.Add(problem.Invalid, "", "a name is empty or too long, or there are more than %d flows", maxFlowsOfUndo)
	case !sc.span.Until.IsZero() && !sc.span.Until.After(sc.span.Since):
		problems.Add(problem.Invalid, "until", "the period ends before it begins")
	}
	if len(problems) > 0 {
		return nil, problems.Under("of").Err()
	}
	filter := history.Filter{Writer: of.Writer, ChangeID: of.ChangeID, RecordID: of.RecordID}
	if err := cmp.Or(sc.findRecords(session, of, &filter), s.findChange(session, sc, of.ChangeID)); err != nil {
		return nil, err
	}
	for _, flow := range of.Flow {
		filter.Flow = flow
		sc.filters = append(sc.filters, filter)
	}
	if sc.of = of; sc.filters == nil {
		sc.filters = []history.Filter{filter}
	}
	return sc, nil
}

// readBound reads an instant, or a day or a time of day in a zone, and rewrites it in UTC. "" is the zero time.
func readBound(text *string, zone *time.Location, at problem.Path, problems *problem.List) time.Time {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if instant, err := time.ParseInLocation(layout, *text, zone); err == nil {
			*text = instant.UTC().Format(time.RFC3339Nano)
			return instant
		}
	}
	if *text != "" {
		problems.Add(problem.Invalid, at, "%s is not a time%s", problem.Quote(*text), problem.ForAgents("; write it like 2027-03-10T12:00:00Z"))
	}
	return time.Time{}
}

func (sc *scope) findRecords(session *records.Session, of Of, filter *history.Filter) (err error) {
	if of.ObjectName == "" {
		return nil
	}
	if filter.ObjectID, err = session.ObjectID(of.ObjectName); err == nil && filter.ObjectID == 0 {
		return problem.Refuse(problem.Invalid, "of.objectName", "changes to users cannot be undone here")
	}
	if of.RecordID != "" && err == nil {
		_, err = history.GetRecord(session, of.ObjectName, of.RecordID)
	}
	return err
}

// findChange narrows the scope to the time since a data change was drafted.
func (s *Service) findChange(session *records.Session, sc *scope, id string) error {
	if id == "" {
		return nil
	}
	found, _, err := s.open(session.Tx, sc.user, id)
	switch {
	case err != nil:
		return err
	case found.Status == Running:
		return problem.Refuse(problem.Conflict, "of.changeId", "that change is still being applied; stop it, or wait until it has ended")
	case found.AppliedBy == "":
		return problem.Refuse(problem.Conflict, "of.changeId", "that change has not been applied, so there is nothing to undo")
	}
	if start := found.DraftedAt.Add(-clockSlack); start.After(sc.span.Since) {
		sc.span.Since = start
	}
	return nil
}

// selects reports whether an entry is in the scope, whoever may undo it. What followed from a deletion goes with that.
func (sc *scope) selects(tx store.Reader, e *history.Entry) (bool, error) {
	if e.Op == history.Erased || e.Reason == records.Summarized || e.Cause.Origin == records.FromRelease || e.Stamp < sc.span.Since.UnixMicro() ||
		!sc.span.Until.IsZero() && e.Stamp >= sc.span.Until.UnixMicro() {
		return false, nil
	}
	if slices.ContainsFunc(sc.filters, func(f history.Filter) bool { return f.Matches(e) }) {
		return true, nil
	}
	if e.Because.Stamp == 0 || sc.filters[0].ObjectID == 0 {
		return false, nil
	}
	deletion, err := history.Get(tx, e.Because)
	if deletion == nil {
		return false, err
	}
	return sc.selects(tx, deletion)
}

// allows reports whether the person may undo an entry.
func (sc *scope) allows(e *history.Entry) bool {
	return sc.user.IsAdmin() || e.Cause.UserID == sc.user.User.ID && !e.BySystem
}

// maxExamined is how many entries one transaction reads in search of those in a scope.
const maxExamined = 50_000

var errOthersWrites = problem.Refuse(problem.Forbidden, "of.writer", "those writes are someone else's, so only an admin may see or undo them")

// scan visits the scope's next entries, newest first, until visit returns false or many have been passed over.
// It returns the place from which to go on, whose Stamp is 0 at the end.
func (sc *scope) scan(tx store.Reader, after records.WriteRef, visit func(*history.Entry) (bool, error)) (next records.WriteRef, failure error) {
	span, examined := sc.span, 0
	span.After = after
	err := history.Scan(tx, span, func(e *history.Entry) bool {
		selected, err := sc.selects(tx, e)
		more := err == nil
		if selected && sc.of.Writer != "" && e.Cause.UserID != sc.user.User.ID && !sc.user.IsAdmin() {
			more, err = false, errOthersWrites
		} else if selected {
			more, err = visit(e)
		}
		if examined++; !more || examined == maxExamined || err != nil {
			next, failure = e.WriteRef, err
		}
		return next.Stamp == 0
	})
	return next, cmp.Or(err, failure)
}

// undone returns the steps that take back the writes of in.Of.
func (s *Service) undone(ctx context.Context, p *auth.Principal, in DraftInput, drafted *plan) (Source, error) {
	var sc *scope
	err := s.data.Read(ctx, p, false, func(session *records.Session) (err error) {
		session.Viewer = in.Viewer
		sc, err = s.newScope(session, *in.Of)
		return err
	})
	if err != nil {
		return nil, err
	}
	drafted.By.Origin, drafted.Of, drafted.Object = records.FromUndo, &Subject{Of: sc.of}, sc.filters[0].ObjectID
	u := &undo{scope: sc, fromPage: in.FromPage}
	return func(yield func(Batch, error) bool) {
		for rounds := 0; rounds == 0 || u.after.Stamp != 0; rounds++ {
			if rounds == smallDraft {
				if err := s.checkSize(ctx, sc); err != nil {
					yield(nil, err)
					return
				}
			}
			var round *undoRound
			batch := func(session *records.Session, try func(Step) error) error {
				round = u.newRound(session, try)
				return round.run()
			}
			if !yield(batch, nil) {
				return
			}
			round.commit()
		}
		sent, err := s.sentIn(ctx, sc)
		yield(func(_ *records.Session, try func(Step) error) error {
			return try(Step{amend: func(p *plan) {
				if p.Sent, p.Of = sent, (&Subject{sc.of, u.client}); p.Counts == (Counts{}) && !in.FromPage {
					p.note(problem.Termf("the history has nothing to undo that matches%s", problem.ForAgents("; get_record_history gives a write's writer, flow and time")))
				}
			}})
		}, err)
	}, nil
}

// checkSize refuses a scope with too many records, much sooner than trying their steps would.
func (s *Service) checkSize(ctx context.Context, sc *scope) error {
	var seen compact.Digests
	var place records.WriteRef
	for count := 0; count <= MaxSteps; {
		from := place
		err := s.db.View(ctx, func(tx store.Reader) (err error) {
			place, err = sc.scan(tx, from, func(e *history.Entry) (bool, error) {
				if seen.Add(maphash.Comparable(markSeed, history.RecordRef{ObjectID: e.ObjectID, ID: e.ID}), count) == count {
					count++
				}
				return true, nil
			})
			return err
		})
		if err != nil || place.Stamp == 0 && count <= MaxSteps {
			return err
		}
	}
	return errTooMany
}

// sentIn counts the notifications and the calls that the scope's flows have sent.
func (s *Service) sentIn(ctx context.Context, sc *scope) (all Effects, err error) {
	for from, more := []byte(nil), true; more && err == nil; more = from != nil {
		var page Effects
		var next []byte
		err = s.db.View(ctx, func(tx store.Reader) (err error) {
			page = slices.Clone(all)
			next, err = history.ScanSent(tx, sc.span, from, func(sent *history.Sent) {
				e := &history.Entry{Cause: sent.Cause}
				if !sc.allows(e) || !slices.ContainsFunc(sc.filters, func(f history.Filter) bool { return f.Matches(e) }) {
					return
				}
				if counts := page.Of(sent.Cause.Flow()); sent.Notifications > 0 {
					counts.Notifications += sent.Notifications
				} else {
					counts.AddCall(sent.Host)
				}
			})
			return err
		})
		all, from = page, next
	}
	return all, err
}

var errLeftTrash = &records.StaleError{Reason: problem.Termf("the record has been restored since, or has left the trash")}

// revert carries out one step of an undo.
func (a *application) revert(w *records.Planned) error {
	if w.Op == records.Create {
		latest, stored, err := history.Latest(a.batch, w.Object, w.ID)
		if err != nil || stored != nil || uint64(latest.Stamp) != w.Inputs[0].Digest {
			return cmp.Or[error](err, errLeftTrash)
		}
	}
	return a.reverter.Redo(w, a.DraftedAt.UnixMicro())
}

// showDeleted shows a step of an undo whose record is in the trash, if the session may read it there.
func showDeleted(session *records.Session, e *entry, shown *records.Shown) (*records.Shown, error) {
	record, err := history.GetRecord(session, records.NameOfObject(session.Live, e.Object), e.ID)
	switch {
	case isRefusal(err):
		return nil, nil
	case shown == nil || len(e.Cells) == 0:
		return &records.Shown{Before: record}, err
	}
	return shown, err
}
