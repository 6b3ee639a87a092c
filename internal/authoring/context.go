package authoring

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/store"
)

// SetEditing notes the item that a person has open, which their agents see in Context.
func (s *Service) SetEditing(ctx context.Context, h auth.Human, item ItemRef) error {
	p, err := h.Require(auth.Author)
	if err != nil {
		return err
	}
	_, err = write(ctx, s, func(tx store.Writer, snap *catalogs.Snapshot) (any, error) {
		if !known(snap, item.Key()) {
			return nil, s.notFound(snap, item.Key())
		}
		return nil, store.PutJSON(tx, editingSpace.Key(p.User.ID), item)
	})
	return err
}

// Context tells an agent who it acts for and what awaits it. Without
// metadata:read it holds nothing about metadata.
type Context struct {
	User          ContextUser `json:"user"`
	PrincipalKind auth.Kind   `json:"principalKind"`
	Scopes        auth.Scopes `json:"scopes"`
	// Timezone is the deployment's, and Now the time there.
	Timezone      string `json:"timezone"`
	Now           string `json:"now"`
	ActivePackage string `json:"activePackage"`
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
	ID    string    `json:"id"`
	Email string    `json:"email"`
	Name  string    `json:"name,omitzero"`
	Role  auth.Role `json:"role"`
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
func (s *Service) Context(ctx context.Context, p *auth.Principal, _ struct{}) (*Context, error) {
	return read(ctx, s, func(tx store.Reader, snap *catalogs.Snapshot) (*Context, error) {
		pkg, err := catalogs.GetPackage(tx, activePackage(p))
		if err != nil {
			return nil, err
		}
		c := &Context{
			User: ContextUser{p.User.ID, p.User.Email, p.User.Name, p.User.Role}, PrincipalKind: p.Kind, Scopes: p.Scopes,
			Timezone: snap.Live.Zone().String(), Now: s.now().In(snap.Live.Zone()).Format(time.RFC3339),
			ActivePackage: pkg.ID, AIAuthoring: pkg.AIAuthoring,
		}
		if !p.Scopes.Has(auth.MetadataRead) {
			return c, nil
		}
		c.ReviewURL = s.ReviewURL()
		editing, proposalIDs, err := readOwnWork(tx, p.User.ID)
		if err != nil {
			return nil, err
		}
		if known(snap, editing.Key()) {
			c.Editing = &editing
		}
		if c.Blueprints, c.Feedback, err = s.openBlueprints(tx, proposalIDs); err != nil {
			return nil, err
		}
		c.addDrafts(snap)
		return c, c.addFeedback(tx, snap)
	})
}

// readOwnWork returns, in one round trip, the item that a user has open and the ids of their blueprints.
func readOwnWork(tx store.Reader, userID string) (editing ItemRef, proposalIDs []string, err error) {
	raws, err := tx.GetMany([][]byte{editingSpace.Key(userID), proposedSpace.Key(userID)})
	for i, into := range []any{&editing, &proposalIDs} {
		if err == nil && raws[i] != nil {
			err = json.Unmarshal(raws[i], into)
		}
	}
	return editing, proposalIDs, err
}

func (c *Context) addDrafts(snap *catalogs.Snapshot) {
	const most = 100
	c.Drafts = make([]ContextDraft, 0, min(snap.DraftCount(), most))
	for draft := range snap.Drafts() {
		if len(c.Drafts) == most {
			c.Warnings = append(c.Warnings, fmt.Sprintf(`drafts: %d more are not shown; list_metadata with "state": "draft" lists all`, snap.DraftCount()-most))
			return
		}
		live, _ := snap.Live.Item(draft.Key)
		c.Drafts = append(c.Drafts, ContextDraft{ReleasedItem{Ref(draft.Key), opOf(live.Raw, draft.Raw)}, snap.Revision(draft.Key)})
	}
}

func (c *Context) addFeedback(tx store.Reader, snap *catalogs.Snapshot) error {
	threads, err := readThreads(tx, snap)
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
