// Package blueprint keeps plans for many items, which a person approves before any is drafted.
package blueprint

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/authoring/draft"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/store"
)

const (
	proposalSpace store.Space = "dp" // id -> Stored
	plannedSpace  store.Space = "db" // id -> planned
	proposedSpace store.Space = "du" // user id -> ids of their proposals, oldest first

	// keptProposals is how many of each user's blueprints stay stored.
	keptProposals = 20
)

// Service keeps the blueprints.
type Service struct {
	base   *authoring.Base
	drafts *draft.Service
}

// New returns the service.
func New(base *authoring.Base, drafts *draft.Service) *Service { return &Service{base, drafts} }

// Outline is a blueprint without its items.
type Outline struct {
	Summary     string   `json:"summary" jsonschema:"required,minLength=1,maxLength=2000"`
	Assumptions []string `json:"assumptions" jsonschema:"maxItems=50,maxLength=500" jsonschema_description:"What you decided without asking."`
	Questions   []string `json:"questions,omitzero" jsonschema:"maxItems=2,maxLength=500"`
}

// Blueprint is a plan for many items, which a person approves before any is drafted.
type Blueprint struct {
	Outline
	Items []authoring.Item `json:"items" jsonschema:"required,minItems=1"`
}

// State says where a blueprint stands.
type State string

// The states of a blueprint. A person may decide again until it is applied.
const (
	StateProposed State = "proposed"
	StateApproved State = "approved"
	StateReturned State = "returned"
	StateApplied  State = "applied"
)

// Stored is a proposed blueprint with its state. Its items are stored separately.
type Stored struct {
	ID string `json:"blueprintId"`
	Outline
	State      State     `json:"state"`
	PackageID  string    `json:"packageId"`
	ProposedAt time.Time `json:"proposedAt"`
	// Authors are the proposer, then whoever edited the items.
	Authors []catalogs.Author `json:"authors"`
	// Answers go with the questions, in order.
	Answers []string `json:"answers,omitzero"`
	// Decision is the last approval or sending back.
	Decision *draft.Comment `json:"decision,omitzero"`
}

// planned is the large part of a stored blueprint.
type planned struct {
	Items []authoring.Item `json:"items"`
	// Revisions holds, in the order of Items, each item's revision when the blueprint was proposed or approved.
	Revisions []string `json:"revisions,omitzero"`
}

func newPlan(snap *catalogs.Snapshot, items []authoring.Item) *planned {
	plan := &planned{Items: items, Revisions: make([]string, len(items))}
	for i, item := range items {
		plan.Revisions[i] = snap.Revision(item.Key())
	}
	return plan
}

// overtaken returns the items that would overwrite work done since the plan was made.
func (plan *planned) overtaken(snap *catalogs.Snapshot) (keys []metadata.Key) {
	for i, revision := range plan.Revisions {
		item := plan.Items[i]
		if key := item.Key(); snap.Revision(key) != revision && !authoring.SameContent(snap.Current(key).Raw, []byte(item.Definition)) {
			keys = append(keys, key)
		}
	}
	return keys
}

// ProposeInput is a blueprint to put before a person.
type ProposeInput struct {
	Blueprint Blueprint `json:"blueprint" jsonschema:"required"`
	PackageID string    `json:"packageId,omitzero"`
}

// Proposed is the answer to a proposal.
type Proposed struct {
	OK          bool     `json:"ok"`
	BlueprintID string   `json:"blueprintId"`
	Summary     string   `json:"summary"`
	ApproveURL  string   `json:"approveUrl"`
	Warnings    []string `json:"warnings,omitempty"`
}

// Propose checks a blueprint as an import, and stores it for approval. It drafts nothing.
func (s *Service) Propose(ctx context.Context, p *auth.Principal, in ProposeInput) (*Proposed, error) {
	return authoring.Write(ctx, s.base, func(tx store.Writer, snap *catalogs.Snapshot) (*Proposed, error) {
		proposal := &Stored{
			ID: strings.ToLower(rand.Text()[:16]), Outline: in.Blueprint.Outline, State: StateProposed,
			PackageID: cmp.Or(in.PackageID, authoring.ActivePackage(p)), ProposedAt: s.base.Now().UTC(), Authors: []catalogs.Author{authoring.AuthorOf(p)},
		}
		warnings, err := s.tryBlueprint(tx, p, proposal, in.Blueprint.Items)
		if err != nil {
			return nil, err
		}
		if err := keepNewest(tx, p.User.ID, proposal.ID); err != nil {
			return nil, err
		}
		answer := &Proposed{true, proposal.ID, proposal.Summary, s.approveURL(proposal.ID), warnings}
		return answer, s.saveProposal(tx, p, audit.BlueprintPropose, proposal, newPlan(snap, in.Blueprint.Items))
	})
}

func (s *Service) approveURL(id string) string { return s.base.PublicURL + "/console/blueprints/" + id }

func (s *Service) tryBlueprint(tx store.Reader, p *auth.Principal, proposal *Stored, items []authoring.Item) (warnings []string, err error) {
	trial, err := s.drafts.TryImport(tx, p, draft.ImportInput{Bundle: authoring.Bundle{Items: items, PackageID: proposal.PackageID}})
	if err != nil {
		return nil, err
	}
	if shape.EncodedSize(trial.Items) > shape.MaxAnswerBytes-2*authoring.ListBudget {
		return nil, problem.Refuse(problem.TooLarge, "blueprint.items", "the answer to applying these %d items would be too large for a client; split them into several blueprints", len(items))
	}
	for _, item := range trial.Items {
		if len(item.ChangedKeys) > 0 {
			warnings = append(warnings, authoring.Finding(problem.Exists, item.Key(), "this item exists, and the blueprint replaces it whole, which changes %s; keep in it all that should stay", problem.Choices(item.ChangedKeys)).Strings()...)
		}
	}
	return authoring.CutShort(append(warnings, trial.Warnings...)), nil
}

// proposalsOf returns the ids of a user's blueprints, oldest first.
func proposalsOf(tx store.Reader, userID string) ([]string, error) {
	ids, err := store.GetJSON[[]string](tx, proposedSpace.Key(userID))
	if ids == nil {
		return nil, err
	}
	return *ids, nil
}

// keepNewest adds a proposal to its user's, and forgets their oldest beyond keptProposals.
func keepNewest(tx store.Writer, userID, id string) error {
	ids, err := proposalsOf(tx, userID)
	if err != nil {
		return err
	}
	for ids = append(ids, id); len(ids) > keptProposals; ids = ids[1:] {
		tx.Delete(proposalSpace.Key(ids[0]))
		tx.Delete(plannedSpace.Key(ids[0]))
	}
	return store.PutJSON(tx, proposedSpace.Key(userID), ids)
}

func (s *Service) saveProposal(tx store.Writer, p *auth.Principal, action audit.Action, proposal *Stored, plan *planned) error {
	return errors.Join(
		store.PutJSON(tx, proposalSpace.Key(proposal.ID), proposal),
		store.PutJSON(tx, plannedSpace.Key(proposal.ID), plan),
		audit.Append(tx, p.Event(s.base.Now(), action, "blueprint", proposal.ID)),
	)
}

func loadProposal(tx store.Reader, id string) (*Stored, *planned, error) {
	proposal, err := store.GetJSON[Stored](tx, proposalSpace.Key(problem.Shorten(id, 64)))
	if proposal == nil {
		return nil, nil, cmp.Or(err, problem.Refuse(problem.NotFound, "blueprintId", "there is no %s", problem.Either("blueprint "+problem.Quote(id)+"; get_context lists yours", "such blueprint")))
	}
	plan, err := store.GetJSON[planned](tx, plannedSpace.Key(id))
	return proposal, plan, err
}

// Ref names a blueprint.
type Ref struct {
	BlueprintID string `json:"blueprintId" jsonschema:"required"`
}

// Whole is a stored blueprint with its items.
type Whole struct {
	*Stored
	Items []authoring.Item `json:"items"`
}

// Get returns a blueprint as it was proposed, or as it was approved.
func (s *Service) Get(ctx context.Context, p *auth.Principal, in Ref) (*Whole, error) {
	return authoring.ReadAs(ctx, s.base, p, func(tx store.Reader, _ *catalogs.Snapshot) (*Whole, error) {
		proposal, plan, err := loadProposal(tx, in.BlueprintID)
		if err != nil {
			return nil, err
		}
		return &Whole{proposal, plan.Items}, nil
	})
}

// List is everyone's blueprints, newest first.
type List struct {
	Blueprints []*Stored `json:"blueprints"`
}

// List lists the stored blueprints.
func (s *Service) List(ctx context.Context, p *auth.Principal, _ struct{}) (*List, error) {
	return authoring.ReadAs(ctx, s.base, p, func(tx store.Reader, _ *catalogs.Snapshot) (*List, error) {
		var all []*Stored
		err := store.ScanJSON(tx, store.Prefix(proposalSpace.Key()), func(_ []byte, proposal *Stored) bool {
			all = append(all, proposal)
			return true
		})
		slices.SortFunc(all, func(a, b *Stored) int { return b.ProposedAt.Compare(a.ProposedAt) })
		return &List{all}, err
	})
}

// Open is a blueprint that its user's agent has yet to apply.
type Open struct {
	BlueprintID string   `json:"blueprintId"`
	State       State    `json:"state"`
	Summary     string   `json:"summary"`
	ApproveURL  string   `json:"approveUrl"`
	Answers     []Answer `json:"answers,omitzero"`
}

// Answer is what a person said to one of a blueprint's questions.
type Answer struct {
	Question string `json:"question"`
	Answer   string `json:"answer"`
}

func (p *Stored) answers() (answers []Answer) {
	for i, answer := range p.Answers {
		if answer != "" {
			answers = append(answers, Answer{p.Questions[i], answer})
		}
	}
	return answers
}

// OpenOf returns those of a user's blueprints that are not yet applied, newest first, and the comments on them.
func (s *Service) OpenOf(tx store.Reader, userID string) (open []Open, feedback []draft.Feedback, err error) {
	ids, err := proposalsOf(tx, userID)
	if len(ids) == 0 {
		return nil, nil, err
	}
	var keys [][]byte
	for _, id := range slices.Backward(ids) {
		keys = append(keys, proposalSpace.Key(id))
	}
	proposals, err := authoring.GetAll[Stored](tx, keys)
	for _, p := range proposals {
		if p.State == StateApplied {
			continue
		}
		open = append(open, Open{p.ID, p.State, problem.Shorten(p.Summary, 200), s.approveURL(p.ID), p.answers()})
		if p.Decision != nil && p.Decision.Text != "" {
			feedback = append(feedback, draft.Feedback{ItemRef: authoring.ItemRef{Type: "blueprint", Name: p.ID}, Comment: *p.Decision})
		}
	}
	return authoring.Fitting(open, authoring.ListBudget, shape.EncodedSize), feedback, err
}
