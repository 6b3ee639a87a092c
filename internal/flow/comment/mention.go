package comment

import (
	"context"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/draftgate/draftgate/internal/base/collation"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/base/wording"
	"github.com/draftgate/draftgate/internal/data/history"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow/notify"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/plain"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

const (
	maxMentions    = 50
	maxSuggestions = 6
	// maxNameBytes bounds the text after an @ that is compared with names.
	maxNameBytes = 320
)

// directory has the active users by each folded name that mentions them.
type directory map[string][]*auth.User

func directoryOf(users []*auth.User) directory {
	d := directory{}
	for _, user := range users {
		mailbox, _, _ := strings.Cut(user.Email, "@")
		first, _, _ := strings.Cut(user.Name, " ")
		for _, name := range []string{user.Email, user.Name, mailbox, first} {
			if name = collation.Fold(name); name != "" && !user.Disabled && !slices.Contains(d[name], user) {
				d[name] = append(d[name], user)
			}
		}
	}
	return d
}

// mention is a name after an @, as it was typed, and the users who have it.
type mention struct {
	typed string
	users []*auth.User
}

func isInWord(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) || r == '_'
}

// endsName reports whether a name may end before rest. It does not in the middle of ann.lee or ann@example.com.
func endsName(rest string) bool {
	next, size := utf8.DecodeRuneInString(rest)
	if strings.ContainsRune(".-+@", next) {
		next, _ = utf8.DecodeRuneInString(rest[size:])
	}
	return !isInWord(next)
}

// mentionsIn finds a text's distinct mentions. Each is the longest name that follows an @, or else one word.
func (d directory) mentionsIn(text string) (found []mention) {
	for at, r := range text {
		previous, _ := utf8.DecodeLastRuneInString(text[:at])
		if r != '@' || isInWord(previous) || previous == '/' {
			continue
		}
		var m mention
		rest := text[at+1:] + " "
		if first, _ := utf8.DecodeRuneInString(rest); !isInWord(first) {
			continue
		}
		for end := range rest[:min(len(rest), maxNameBytes)] {
			if !endsName(rest[end:]) {
				continue
			}
			if users := d[collation.Fold(rest[:end])]; users != nil || m.typed == "" {
				m = mention{"@" + rest[:end], users}
			}
		}
		if m.typed != "" && !slices.ContainsFunc(found, func(known mention) bool { return known.typed == m.typed }) {
			found = append(found, m)
		}
	}
	return found
}

// seenBy returns a record as a user sees it, or nil if they may not read it.
func seenBy(data *records.Session, user *auth.User, ref Ref) (*records.Record, error) {
	p, err := auth.PrincipalFor(data.Tx, user.ID, auth.KindSystem, "mention")
	if err != nil {
		return nil, err
	}
	record, err := data.As(records.Actor{User: p}).Get(ref.ObjectName, ref.RecordID)
	if code := problem.CodeOf(err); code == problem.NotFound || code == problem.Forbidden {
		return nil, nil
	}
	return record, err
}

// notifyMentioned tells those whom a new comment mentions, and adds them to the note. It returns the mentions
// that name no reader of the record, or several. It does not say which, since the writer may not know the users.
func (s *Service) notifyMentioned(data *records.Session, ref Ref, note *history.Note) (unreached []string, err error) {
	if !strings.Contains(note.Text, "@") {
		return nil, nil
	}
	users, err := auth.AllUsers(data.Tx)
	if err != nil {
		return nil, err
	}
	mentions := directoryOf(users).mentionsIn(note.Text)
	if len(mentions) > maxMentions {
		return nil, problem.Refuse(problem.Invalid, "text", "a comment may mention %d people, and this mentions %d", maxMentions, len(mentions))
	}
	for _, m := range mentions {
		var readers []*auth.User
		var seen *records.Record
		for _, user := range m.users {
			if record, err := seenBy(data, user, ref); err != nil {
				return nil, err
			} else if record != nil {
				readers, seen = append(readers, user), record
			}
		}
		if len(readers) != 1 {
			unreached = append(unreached, m.typed)
		} else if reader := readers[0]; reader.ID != note.UserID && !slices.Contains(note.Mentions, reader.ID) {
			n := notificationOf(data, seen, note)
			if err := s.flows.Tell(data, reader, n); err != nil {
				return nil, err
			}
			note.Mentions, note.Notification = append(note.Mentions, reader.ID), n.ID
		}
	}
	return unreached, nil
}

// notificationOf words a mention for someone who sees the record as given.
func notificationOf(data *records.Session, seen *records.Record, note *history.Note) *notify.Notification {
	object := seen.Object()
	about := plain.Item(data.Catalog, metadata.TypeObject, object)
	if title, _ := seen.Field(data.Catalog.Object(object).Def.TitleField().Name); value.Text(title) != "" && title != seen.ID() {
		about += " " + wording.Quoted(value.Text(title), 120)
	}
	return &notify.Notification{
		ID: note.Notification, Title: data.Actor.User.User.DisplayName() + " mentioned you on " + about, Message: note.Text, Topic: "mention",
		ActorID: note.UserID, SourceObject: object, SourceID: seen.ID(), ActionURL: "/console/app/objects/" + object + "/" + seen.ID(),
		Sources: history.Sources{Objects: []string{object}, Quoted: history.Quoted{IDs: []string{seen.ID()}}},
	}
}

// Suggestion is someone who can be mentioned. Mention is what to write after the @.
type Suggestion struct {
	Name    string `json:"name"`
	Email   string `json:"email"`
	Mention string `json:"mention"`
}

// Suggest returns some readers of a record of whose name or address a word begins with typed. A person who may
// not list users gets none.
func (s *Service) Suggest(ctx context.Context, p *auth.Principal, ref Ref, typed string) (found []Suggestion, err error) {
	typed = " " + collation.Fold(typed)
	err = s.data.Read(ctx, p, false, func(data *records.Session) error {
		if _, err := open(data, ref); err != nil || !data.ReadsAll(metadata.SysUserName) {
			return err
		}
		users, err := auth.AllUsers(data.Tx)
		if err != nil {
			return err
		}
		d := directoryOf(users)
		for _, user := range users {
			if len(found) == maxSuggestions || user.Disabled || user.ID == p.User.ID || !strings.Contains(collation.Fold(" "+user.Name+" "+user.Email), typed) {
				continue
			}
			if record, err := seenBy(data, user, ref); err != nil {
				return err
			} else if record == nil {
				continue
			}
			suggested := Suggestion{user.Name, user.Email, user.Email}
			if len(d[collation.Fold(user.Name)]) == 1 {
				suggested.Mention = user.Name
			}
			found = append(found, suggested)
		}
		return nil
	})
	return found, err
}
