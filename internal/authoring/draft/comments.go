package draft

import (
	"cmp"
	"context"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/store"
)

const commentSpace store.Space = "dc" // type, name -> thread

const (
	maxComments = 100
	// MaxCommentLength is in characters.
	MaxCommentLength = 4000
)

// Comment is a reviewer's remark on a draft. It is deleted when the draft is published or discarded.
type Comment struct {
	UserID string    `json:"userId"`
	Author string    `json:"author"`
	Time   time.Time `json:"time"`
	Text   string    `json:"comment"`
	// ChangesRequested asks the draft's writer to act. It does not block publishing.
	ChangesRequested bool   `json:"changesRequested"`
	Revision         string `json:"revision"`
	// Outdated is set when the draft has changed since.
	Outdated bool `json:"outdated,omitzero"`
}

// Thread is a draft's comments, oldest first.
type Thread struct {
	authoring.ItemRef
	Comments []Comment `json:"comments"`
}

func commentKey(key metadata.Key) []byte { return commentSpace.Key(string(key.Type), key.Name) }

// At returns the comments as they stand at the draft's current revision.
func (t Thread) At(revision string) []Comment {
	for i := range t.Comments {
		t.Comments[i].Outdated = t.Comments[i].Revision != revision
	}
	return t.Comments
}

// Threads returns the comments on every draft.
func Threads(tx store.Reader, snap *catalogs.Snapshot) (map[metadata.Key]Thread, error) {
	if snap.DraftCount() == 0 {
		return nil, nil
	}
	threads := map[metadata.Key]Thread{}
	return threads, store.ScanJSON(tx, store.Prefix(commentSpace.Key()), func(_ []byte, t *Thread) bool {
		threads[t.Key()] = *t
		return true
	})
}

// FitsAComment reports whether text is short enough for a comment, and valid.
func FitsAComment(text string) bool {
	return utf8.RuneCountInString(text) <= MaxCommentLength && utf8.ValidString(text)
}

// DropComments deletes the comments on a draft that is published or discarded.
func DropComments(tx store.Writer, key metadata.Key) { tx.Delete(commentKey(key)) }

// CommentInput is a remark on a draft.
type CommentInput struct {
	Item           authoring.ItemRef `json:"-"`
	Text           string            `json:"comment" jsonschema:"required"`
	RequestChanges bool              `json:"requestChanges,omitzero"`
	// Revision is the one that the person saw; the current one if empty.
	Revision string `json:"revision,omitzero" jsonschema:"maxLength=64"`
}

// Comment adds a person's remark to a draft, where agents read it through get_context.
func (s *Service) Comment(ctx context.Context, h auth.Human, in CommentInput) (*Comment, error) {
	p, err := h.Require(auth.Author)
	if err != nil {
		return nil, err
	}
	text := strings.TrimSpace(in.Text)
	if text == "" || !FitsAComment(text) {
		return nil, problem.Refuse(problem.Invalid, "comment", "a comment is text of 1 to %d characters", MaxCommentLength)
	}
	return authoring.Write(ctx, s.base, func(tx store.Writer, snap *catalogs.Snapshot) (*Comment, error) {
		key := in.Item.Key()
		if snap.Draft(key) == nil {
			return nil, s.NoDraft(snap, key)
		}
		t, err := store.GetJSON[Thread](tx, commentKey(key))
		if err != nil {
			return nil, err
		}
		if t = cmp.Or(t, &Thread{ItemRef: in.Item}); len(t.Comments) >= maxComments {
			return nil, problem.Refuse(problem.TooLarge, "comment", "a draft holds at most %d comments; publish or discard it", maxComments)
		}
		comment := Comment{
			UserID: p.User.ID, Author: p.User.DisplayName(), Time: s.base.Now().UTC(), Text: text,
			ChangesRequested: in.RequestChanges, Revision: cmp.Or(in.Revision, snap.Revision(key)),
		}
		t.Comments = append(t.Comments, comment)
		if err := store.PutJSON(tx, commentKey(key), t); err != nil {
			return nil, err
		}
		event := p.Event(comment.Time, audit.DraftComment, string(key.Type), key.Name)
		if in.RequestChanges {
			event.Detail = "changes requested"
		}
		return &comment, audit.Append(tx, event)
	})
}

// Feedback is a comment with the draft that it is about.
type Feedback struct {
	authoring.ItemRef
	Comment
}
