package authoring

import (
	"cmp"
	"context"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/store"
)

const (
	maxComments      = 100
	maxCommentLength = 4000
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

// thread is a draft's comments, oldest first.
type thread struct {
	ItemRef
	Comments []Comment `json:"comments"`
}

func commentKey(key metadata.Key) []byte { return commentSpace.Key(string(key.Type), key.Name) }

// at returns the comments as they stand at the draft's current revision.
func (t thread) at(revision string) []Comment {
	for i := range t.Comments {
		t.Comments[i].Outdated = t.Comments[i].Revision != revision
	}
	return t.Comments
}

func readThreads(tx store.Reader, snap *catalogs.Snapshot) (map[metadata.Key]thread, error) {
	if snap.DraftCount() == 0 {
		return nil, nil
	}
	threads := map[metadata.Key]thread{}
	return threads, store.ScanJSON(tx, store.Prefix(commentSpace.Key()), func(_ []byte, t *thread) bool {
		threads[t.Key()] = *t
		return true
	})
}

func fitsAComment(text string) bool {
	return utf8.RuneCountInString(text) <= maxCommentLength && utf8.ValidString(text)
}

// CommentInput is a remark on a draft.
type CommentInput struct {
	Item           ItemRef `json:"-"`
	Text           string  `json:"comment" jsonschema:"required"`
	RequestChanges bool    `json:"requestChanges,omitzero"`
	// Revision is the one that the person saw; the current one if empty.
	Revision string `json:"revision,omitzero" jsonschema:"maxLength=64"`
}

// Comment adds a person's remark to a draft, where agents read it through Context.
func (s *Service) Comment(ctx context.Context, h auth.Human, in CommentInput) (*Comment, error) {
	p, err := h.Require(auth.Author)
	if err != nil {
		return nil, err
	}
	text := strings.TrimSpace(in.Text)
	if text == "" || !fitsAComment(text) {
		return nil, problem.Refuse(problem.Invalid, "comment", "a comment is text of 1 to %d characters", maxCommentLength)
	}
	return write(ctx, s, func(tx store.Writer, snap *catalogs.Snapshot) (*Comment, error) {
		key := in.Item.Key()
		if snap.Draft(key) == nil {
			return nil, s.noDraft(snap, key)
		}
		t, err := store.GetJSON[thread](tx, commentKey(key))
		if err != nil {
			return nil, err
		}
		if t = cmp.Or(t, &thread{ItemRef: in.Item}); len(t.Comments) >= maxComments {
			return nil, problem.Refuse(problem.TooLarge, "comment", "a draft holds at most %d comments; publish or discard it", maxComments)
		}
		comment := Comment{
			UserID: p.User.ID, Author: p.User.DisplayName(), Time: s.now().UTC(), Text: text,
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
