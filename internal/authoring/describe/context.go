package describe

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/authoring/blueprint"
	"github.com/draftgate/draftgate/internal/authoring/draft"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/data/datachange"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/store"
)

const editingSpace store.Space = "de" // user id -> ItemRef

// SetEditing notes the item that a person has open, which their agents see in Context.
func (s *Service) SetEditing(ctx context.Context, h auth.Human, item authoring.ItemRef) error {
	p, err := h.Require(auth.Author)
	if err != nil {
		return err
	}
	_, err = authoring.Write(ctx, s.base, func(tx store.Writer, snap *catalogs.Snapshot) (any, error) {
		if !authoring.Known(snap, item.Key()) {
			return nil, s.drafts.NotFound(snap, item.Key())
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
	AIAuthoring string             `json:"aiAuthoring"`
	Editing     *authoring.ItemRef `json:"editing,omitzero"`
	Drafts      []ContextDraft     `json:"drafts"`
	// Feedback is newest first.
	Feedback   []draft.Feedback `json:"feedback"`
	Blueprints []blueprint.Open `json:"blueprints,omitzero"`
	// DataChanges are the newest of those that await the user.
	DataChanges []datachange.Brief `json:"dataChanges,omitzero"`
	// FailingFlows have failed runs that nobody has retried or dismissed.
	FailingFlows []flow.FailingFlow `json:"failingFlows,omitzero"`
	ReviewURL    string             `json:"reviewUrl,omitzero"`
	Warnings     []string           `json:"warnings,omitzero"`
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
	authoring.ItemRef
	Op       authoring.Op `json:"op"`
	Revision string       `json:"revision"`
}

const maxContextChanges = 10

// Context returns the caller's context.
func (s *Service) Context(ctx context.Context, p *auth.Principal, _ struct{}) (*Context, error) {
	return authoring.Read(ctx, s.base, func(tx store.Reader, snap *catalogs.Snapshot) (*Context, error) {
		pkg, err := catalogs.GetPackage(tx, authoring.ActivePackage(p))
		if err != nil {
			return nil, err
		}
		c := &Context{
			User: ContextUser{p.User.ID, p.User.Email, p.User.Name, p.User.Role}, PrincipalKind: p.Kind, Scopes: p.Scopes,
			Timezone: snap.Live.Zone().String(), Now: s.base.Now().In(snap.Live.Zone()).Format(time.RFC3339),
			ActivePackage: pkg.ID, AIAuthoring: pkg.AIAuthoring,
		}
		if c.DataChanges, err = s.changes.Waiting(tx, p, maxContextChanges); err != nil {
			return nil, err
		}
		if !p.Scopes.Has(auth.MetadataRead) {
			return c, nil
		}
		c.ReviewURL = s.base.ReviewURL()
		editing, err := store.GetJSON[authoring.ItemRef](tx, editingSpace.Key(p.User.ID))
		if err != nil {
			return nil, err
		}
		if editing != nil && authoring.Known(snap, editing.Key()) {
			c.Editing = editing
		}
		if c.Blueprints, c.Feedback, err = s.blueprints.OpenOf(tx, p.User.ID); err != nil {
			return nil, err
		}
		if c.FailingFlows, err = s.flows.Failing(tx, snap.Live, p); err != nil {
			return nil, err
		}
		c.addDrafts(snap)
		return c, c.addFeedback(tx, snap)
	})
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
		c.Drafts = append(c.Drafts, ContextDraft{authoring.Ref(draft.Key), authoring.OpOf(live.Raw, draft.Raw), snap.Revision(draft.Key)})
	}
}

func (c *Context) addFeedback(tx store.Reader, snap *catalogs.Snapshot) error {
	threads, err := draft.Threads(tx, snap)
	all := c.Feedback
	for _, key := range slices.SortedFunc(maps.Keys(threads), metadata.Key.Compare) {
		for _, comment := range slices.Backward(threads[key].At(snap.Revision(key))) {
			all = append(all, draft.Feedback{ItemRef: authoring.Ref(key), Comment: comment})
		}
	}
	slices.SortStableFunc(all, func(a, b draft.Feedback) int { return b.Time.Compare(a.Time) })
	c.Feedback = authoring.Fitting(all, 3*authoring.ListBudget, shape.EncodedSize)
	if left := len(all) - len(c.Feedback); left > 0 {
		c.Warnings = append(c.Warnings, fmt.Sprintf("feedback: %d older comments are not shown; they are on the review page", left))
	}
	return err
}
