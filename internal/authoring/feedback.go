package authoring

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/draftgate/draftgate/internal/access"
	"github.com/draftgate/draftgate/internal/audit"
	"github.com/draftgate/draftgate/internal/catalogstore"
	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/problem"
	"github.com/draftgate/draftgate/internal/shape"
	"github.com/draftgate/draftgate/store"
)

const (
	maxComments      = 100
	maxCommentLength = 4000
)

// Comment is a reviewer's remark on a draft. It goes when the draft does.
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

func readThreads(tx store.Reader) (map[metadata.Key]thread, error) {
	threads := map[metadata.Key]thread{}
	return threads, store.ScanJSON(tx, store.Prefix(commentSpace.Key()), func(_ []byte, t *thread) bool {
		threads[t.Key()] = *t
		return true
	})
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
func (s *Service) Comment(ctx context.Context, h access.Human, in CommentInput) (*Comment, error) {
	p, err := h.Require(access.Author)
	if err != nil {
		return nil, err
	}
	text := strings.TrimSpace(in.Text)
	if text == "" || utf8.RuneCountInString(text) > maxCommentLength || !utf8.ValidString(text) {
		return nil, problem.Refuse(problem.Invalid, "comment", "a comment is text of 1 to %d characters", maxCommentLength)
	}
	return write(ctx, s, func(tx store.Writer, snap *catalogstore.Snapshot) (*Comment, error) {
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

// SetEditing notes the item that a person has open, which their agents see in Context.
func (s *Service) SetEditing(ctx context.Context, h access.Human, item ItemRef) error {
	p, err := h.Require(access.Author)
	if err != nil {
		return err
	}
	_, err = write(ctx, s, func(tx store.Writer, snap *catalogstore.Snapshot) (any, error) {
		if !known(snap, item.Key()) {
			return nil, s.notFound(snap, item.Key())
		}
		return nil, store.PutJSON(tx, editingSpace.Key(p.User.ID), item)
	})
	return err
}

// known reports whether an item is published or drafted.
func known(snap *catalogstore.Snapshot, key metadata.Key) bool {
	return snap.Draft(key) != nil || snap.Current(key).Raw != nil
}

// Context tells an agent who it acts for and what awaits it. Without
// metadata:read it holds nothing about metadata.
type Context struct {
	User          ContextUser   `json:"user"`
	PrincipalKind access.Kind   `json:"principalKind"`
	Scopes        access.Scopes `json:"scopes"`
	ActivePackage string        `json:"activePackage"`
	// AIAuthoring is the active package's mode.
	AIAuthoring string         `json:"aiAuthoring"`
	Editing     *ItemRef       `json:"editing,omitzero"`
	Drafts      []ContextDraft `json:"drafts"`
	// Feedback is newest first.
	Feedback   []Feedback         `json:"feedback"`
	Blueprints []ContextBlueprint `json:"blueprints,omitzero"`
	ReviewURL  string             `json:"reviewUrl,omitzero"`
	Warnings   []string           `json:"warnings,omitzero"`
}

// ContextUser is the user behind a credential.
type ContextUser struct {
	ID    string      `json:"id"`
	Email string      `json:"email"`
	Name  string      `json:"name,omitzero"`
	Role  access.Role `json:"role"`
}

// ContextDraft is a pending draft.
type ContextDraft struct {
	ReleasedItem
	Revision string `json:"revision"`
}

// Feedback is a comment with the draft that it is about.
type Feedback struct {
	ItemRef
	Comment
}

// Context returns the caller's context.
func (s *Service) Context(ctx context.Context, p *access.Principal, _ struct{}) (*Context, error) {
	return read(ctx, s, func(tx store.Reader, snap *catalogstore.Snapshot) (*Context, error) {
		pkg, err := catalogstore.GetPackage(tx, activePackage(p))
		if err != nil {
			return nil, err
		}
		c := &Context{
			User: ContextUser{p.User.ID, p.User.Email, p.User.Name, p.User.Role}, PrincipalKind: p.Kind, Scopes: p.Scopes,
			ActivePackage: pkg.ID, AIAuthoring: pkg.AIAuthoring,
		}
		if !p.Scopes.Has(access.MetadataRead) {
			return c, nil
		}
		c.ReviewURL = s.ReviewURL()
		if c.Editing, err = store.GetJSON[ItemRef](tx, editingSpace.Key(p.User.ID)); err != nil {
			return nil, err
		}
		if c.Editing != nil && !known(snap, c.Editing.Key()) {
			c.Editing = nil
		}
		if c.Blueprints, c.Feedback, err = s.openBlueprints(tx, p.User.ID); err != nil {
			return nil, err
		}
		c.addDrafts(snap)
		return c, c.addFeedback(tx, snap)
	})
}

func (c *Context) addDrafts(snap *catalogstore.Snapshot) {
	const most = 100
	for draft := range snap.Drafts() {
		if len(c.Drafts) == most {
			c.Warnings = append(c.Warnings, fmt.Sprintf(`drafts: %d more are not shown; list_metadata with "state": "draft" lists all`, snap.DraftCount()-most))
			return
		}
		live, _ := snap.Live.Item(draft.Key)
		c.Drafts = append(c.Drafts, ContextDraft{ReleasedItem{Ref(draft.Key), opOf(live.Raw, draft.Raw)}, snap.Revision(draft.Key)})
	}
}

func (c *Context) addFeedback(tx store.Reader, snap *catalogstore.Snapshot) error {
	threads, err := readThreads(tx)
	all := c.Feedback
	for _, key := range slices.SortedFunc(maps.Keys(threads), metadata.Key.Compare) {
		for _, comment := range slices.Backward(threads[key].at(snap.Revision(key))) {
			all = append(all, Feedback{Ref(key), comment})
		}
	}
	slices.SortStableFunc(all, func(a, b Feedback) int { return b.Time.Compare(a.Time) })
	c.Feedback = fitting(all, 3*listBudget, shape.EncodedSize)
	if left := len(all) - len(c.Feedback); left > 0 {
		c.Warnings = append(c.Warnings, fmt.Sprintf("feedback: %d older comments are not shown; they are on the review page", left))
	}
	return err
}
