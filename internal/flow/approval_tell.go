package flow

import (
	"cmp"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/history"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow/approval"
	"github.com/draftgate/draftgate/internal/flow/notify"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

// This file words what people are told about approvals.

// news is a message about a request, before it is fitted to its reader.
type news struct {
	// heading is followed by the request's label.
	heading, text string
	// toDecide links to the request's page rather than to the record.
	toDecide bool
}

// notificationOf fits news to a user. It names the record only if their own rights let them read it, since a
// mail outlasts the request that lends it. Without that right, a submitter who may not know of the record gets nil.
func notificationOf(data *records.Session, a *approval.Request, user *auth.User, about news) (*notify.Notification, error) {
	n := &notify.Notification{Flow: a.RunFlow, Title: about.heading + ": " + a.Label, Message: about.text}
	n.Sources.Objects, n.Sources.IDs = []string{a.Object}, []string{a.RecordID}
	reader, err := auth.PrincipalFor(data.Tx, user.ID, auth.KindSystem, "flow "+a.Flow)
	if err != nil {
		return nil, err
	}
	switch record, err := data.As(records.Actor{User: reader}).Get(a.Object, a.RecordID); {
	case err == nil:
		n.SourceObject, n.SourceID, n.ActionURL = a.Object, a.RecordID, "/console/app/objects/"+a.Object+"/"+a.RecordID
		field := data.Catalog.Objects().Object(a.Object).TitleField()
		if title, _ := record.Field(field.Name); value.Text(title) != "" && field.Name != metadata.ID && field.Target() == "" {
			n.Title += " – " + problem.Shorten(value.Text(title), labelBytes)
		}
	case problem.CodeOf(err) != problem.NotFound && problem.CodeOf(err) != problem.Forbidden:
		return nil, err
	case a.Indirect && user.ID == a.SubmitterID && !about.toDecide:
		return nil, nil
	}
	if about.toDecide {
		n.ActionURL = "/console/app/approvals/" + a.ID
	}
	return n, nil
}

// spread sends news to some users, through Tell or tellByMail.
func spread(data *records.Session, a *approval.Request, users []*auth.User, about news, send func(*records.Session, *auth.User, *notify.Notification) error) error {
	for _, user := range users {
		n, err := notificationOf(data, a, user, about)
		if n != nil {
			err = send(data, user, n)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Service) tellSubmitter(data *records.Session, a *approval.Request, about news) error {
	users, err := approval.Holders(data.Tx, []approval.Seat{{UserID: a.SubmitterID}})
	return cmp.Or(err, spread(data, a, users, about, s.Tell))
}

// said is a sentence that begins with a user's name, or with nobody if there is no such user. A comment follows it.
func said(data *records.Session, userID, nobody, rest, comment string) (string, error) {
	user, err := auth.UserByID(data.Tx, userID)
	if user != nil {
		nobody = user.DisplayName()
	}
	return strings.TrimSpace(nobody + " " + rest + "\n\n" + comment), err
}

// askByMail tells the approvers of a new request. They need no notification, since the request itself is in their inbox.
func (s *Service) askByMail(data *records.Session, a *approval.Request) (err error) {
	if s.cfg.SMTP.Host == "" {
		return nil
	}
	about := news{heading: "Please decide", toDecide: true}
	if a.Status == approval.Revising {
		last := a.History[len(a.History)-1]
		about.heading = approval.Words(last.Decision)
		about.text, err = said(data, last.UserID, "An approver", "asks you to change the record and resubmit it.", last.Comment)
	} else {
		about.text, err = said(data, a.SubmitterID, "A flow", "asks for your approval.", "")
	}
	users, awaitedErr := a.Awaited(data)
	return cmp.Or(err, awaitedErr, spread(data, a, users, about, s.tellByMail))
}

func (s *Service) remind(data *records.Session, a *approval.Request) error {
	users, err := a.Awaited(data)
	return cmp.Or(err, spread(data, a, users, news{"Reminder", "This request still waits for you.", true}, s.Tell))
}

// Remind implements approval.Runs.
func (r approvalRuns) Remind(data *records.Session, a *approval.Request) error {
	return r.svc.remind(data, a)
}

// TellOfHandOn implements approval.Runs.
func (r approvalRuns) TellOfHandOn(data *records.Session, a *approval.Request, by, to *auth.User, comment string) error {
	text, err := said(data, by.ID, "", "has handed this request on to you.", comment)
	return cmp.Or(err, spread(data, a, []*auth.User{to}, news{"Please decide", text, true}, r.svc.Tell))
}

// tellOutcome tells the submitter of the vote that approved or rejected their request, unless it is their own.
func (s *Service) tellOutcome(data *records.Session, a *approval.Request, last approval.Vote, goesOn bool) error {
	if last.UserID == a.SubmitterID {
		return nil
	}
	did := approval.StatusAfter(last.Decision) + " your request."
	if goesOn && last.Decision == flowplan.Approve {
		did += " It now waits for a further approval."
	}
	text, err := said(data, last.UserID, "The flow", did, last.Comment)
	return cmp.Or(err, s.tellSubmitter(data, a, news{heading: approval.Words(last.Decision), text: text}))
}

func (s *Service) tellOfEscalation(data *records.Session, a *approval.Request, e *approval.Escalation, reassigned bool) error {
	awaited, err := a.Awaited(data)
	if err != nil {
		return err
	}
	toDecide, toOthers := news{"Overdue", "This request still waits for you.", true}, news{heading: "Overdue", text: "This request was not decided in time. Its approvers have been reminded."}
	if reassigned {
		toDecide, toOthers.text = news{"Please decide", "This request was not decided in time, so it has come to you.", true}, "This request was not decided in time, so it has gone to someone else."
	}
	seats := e.To
	if e.NotifySubmitter {
		seats = append(slices.Clip(seats), approval.Seat{UserID: a.SubmitterID})
	}
	others, err := approval.Holders(data.Tx, seats)
	others = slices.DeleteFunc(others, func(other *auth.User) bool {
		return slices.ContainsFunc(awaited, func(user *auth.User) bool { return user.ID == other.ID })
	})
	return cmp.Or(err, spread(data, a, awaited, toDecide, s.Tell), spread(data, a, others, toOthers, s.Tell))
}

// tellOfCancel says that the request at which a run waits, if any, ends undecided.
func (s *Service) tellOfCancel(data *records.Session, run *parked, reason string) error {
	a, err := approval.Find(data.Tx, run.saved.Progress.Approval)
	if a == nil {
		return err
	}
	return cmp.Or(a.Note(data, history.Note{What: "Cancelled"}), s.tellSubmitter(data, a, news{heading: "Cancelled", text: "Your request was cancelled because " + reason + "."}))
}
