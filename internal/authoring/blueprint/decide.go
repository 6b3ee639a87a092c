package blueprint

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/authoring/draft"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/store"
)

// Decision is what a person says of a blueprint.
type Decision struct {
	BlueprintID string `json:"-"`
	// Blueprint is the edited version to approve, or nil to approve the blueprint as proposed.
	Blueprint *Blueprint `json:"blueprint,omitzero"`
	// Answers go with the questions, in order.
	Answers []string `json:"answers,omitzero"`
	Comment string   `json:"comment,omitzero"`
	// IfVersion, if set, is the Version that the person saw. The decision is refused if someone has decided since.
	IfVersion string `json:"-"`
}

// Version changes with each decision on the blueprint.
func (b *Stored) Version() string {
	raw, _ := json.Marshal(b) // it was decoded from JSON
	return auth.Digest(string(raw))
}

// CheckVersion returns a conflict if someone has decided on the blueprint since its Version was seen.
func (b *Stored) CheckVersion(seen string) error {
	if seen == "" || seen == b.Version() || b.Decision == nil || b.State == StateApplied {
		return nil
	}
	what := "approved this blueprint"
	if b.Decision.ChangesRequested {
		what = "sent this blueprint back"
	}
	return problem.Refuse(problem.Conflict, "", "%s %s after you opened it, so your decision is not recorded; read it as it is now, then decide again", b.Decision.Author, what)
}

// Approve lets a blueprint be applied, if it is still sound.
func (s *Service) Approve(ctx context.Context, h auth.Human, in Decision) (*Stored, error) {
	return s.decide(ctx, h, in, func(tx store.Writer, snap *catalogs.Snapshot, p *auth.Principal, proposal *Stored, plan *planned) error {
		items := plan.Items
		if in.Blueprint != nil {
			if items = in.Blueprint.Items; editsItems(plan.Items, items) {
				proposal.Authors = append(proposal.Authors, authoring.AuthorOf(p))
			}
		}
		var collisions problem.List
		for _, key := range plan.overtaken(snap) {
			if slices.ContainsFunc(items, func(item authoring.Item) bool { return item.Key() == key }) {
				collisions = append(collisions, authoring.Finding(problem.Conflict, key, "this item changed after the blueprint was written, which would overwrite that work; drop this part, or send the blueprint back")...)
			}
		}
		if collisions != nil {
			return collisions.Err()
		}
		plan = newPlan(snap, items)
		// Naming the revisions skips the check for other writers' drafts, which is made when the blueprint is applied.
		trial := slices.Clone(plan.Items)
		for i := range trial {
			trial[i].IfRevision = plan.Revisions[i]
		}
		if _, err := s.tryBlueprint(tx, p, proposal, trial); err != nil {
			return err
		}
		proposal.State = StateApproved
		return s.saveProposal(tx, p, audit.BlueprintApprove, proposal, plan)
	})
}

// editsItems reports whether a person has written anything, rather than only dropped items.
func editsItems(proposed, approved []authoring.Item) bool {
	before := make(map[metadata.Key][]byte, len(proposed))
	for _, item := range proposed {
		before[item.Key()] = item.Definition
	}
	return slices.ContainsFunc(approved, func(item authoring.Item) bool {
		return !authoring.SameContent(before[item.Key()], []byte(item.Definition))
	})
}

// Return sends a blueprint back, with a comment that its proposer reads in get_context.
func (s *Service) Return(ctx context.Context, h auth.Human, in Decision) (*Stored, error) {
	return s.decide(ctx, h, in, func(tx store.Writer, _ *catalogs.Snapshot, p *auth.Principal, proposal *Stored, plan *planned) error {
		if in.Blueprint != nil {
			return problem.Refuse(problem.Invalid, "blueprint", "edits are kept only with an approval; approve them, or describe them in the comment")
		}
		if proposal.Decision.Text == "" {
			return problem.Refuse(problem.Invalid, "comment", "there is no comment; say what should change")
		}
		proposal.State, proposal.Decision.ChangesRequested = StateReturned, true
		return s.saveProposal(tx, p, audit.BlueprintReturn, proposal, plan)
	})
}

// decide sets the person's answers and comment on a blueprint that is not yet applied. It then calls finish, which must
// set the state and save the blueprint.
func (s *Service) decide(ctx context.Context, h auth.Human, in Decision, finish func(store.Writer, *catalogs.Snapshot, *auth.Principal, *Stored, *planned) error) (*Stored, error) {
	p, err := h.Require(auth.Author)
	if err != nil {
		return nil, err
	}
	for _, text := range append([]string{in.Comment}, in.Answers...) {
		if !draft.FitsAComment(text) {
			return nil, problem.Refuse(problem.Invalid, "comment", "a comment or an answer is text of at most %d characters", draft.MaxCommentLength)
		}
	}
	return authoring.Write(ctx, s.base, func(tx store.Writer, snap *catalogs.Snapshot) (*Stored, error) {
		proposal, plan, err := loadProposal(tx, in.BlueprintID)
		if err != nil {
			return nil, err
		}
		if proposal.State == StateApplied {
			return nil, problem.Refuse(problem.Conflict, "", "this blueprint has been applied; review or discard its drafts instead")
		}
		if err := proposal.CheckVersion(in.IfVersion); err != nil {
			return nil, err
		}
		if in.Blueprint != nil {
			proposal.Outline = in.Blueprint.Outline
		}
		if len(in.Answers) > len(proposal.Questions) {
			return nil, problem.Refuse(problem.Invalid, "answers", "there are %d answers to %d questions; put anything else in the comment", len(in.Answers), len(proposal.Questions))
		}
		proposal.Answers = in.Answers
		proposal.Decision = &draft.Comment{UserID: p.User.ID, Author: p.User.DisplayName(), Time: s.base.Now().UTC(), Text: strings.TrimSpace(in.Comment)}
		return proposal, finish(tx, snap, p, proposal, plan)
	})
}

// Applied is the answer to applying a blueprint.
type Applied struct {
	*draft.Imported
	Answers []Answer `json:"answers,omitzero"`
	Comment string   `json:"comment,omitzero"`
}

// Apply drafts an approved blueprint, all or nothing. A second time it changes nothing.
func (s *Service) Apply(ctx context.Context, p *auth.Principal, in Ref) (*Applied, error) {
	if err := p.Require(auth.MetadataWrite); err != nil {
		return nil, err
	}
	return authoring.Write(ctx, s.base, func(tx store.Writer, snap *catalogs.Snapshot) (*Applied, error) {
		proposal, plan, err := loadProposal(tx, in.BlueprintID)
		if err != nil {
			return nil, err
		}
		var imported *draft.Imported
		switch proposal.State {
		case StateProposed:
			err = problem.Refuse(problem.NotApproved, "blueprintId", "no person has approved this blueprint yet; give the user %s and wait", s.approveURL(proposal.ID))
		case StateReturned:
			err = problem.Refuse(problem.NotApproved, "blueprintId", "a person sent this blueprint back; read their comment in get_context, and propose a new one")
		case StateApproved:
			imported, err = s.draftPlan(tx, snap, p, proposal, plan)
		case StateApplied:
			imported = &draft.Imported{OK: true, Status: draft.Unchanged, ReviewURL: s.base.ReviewURL()}
			for _, item := range plan.Items {
				imported.Items = append(imported.Items, draft.ImportedItem{ItemRef: item.ItemRef, Status: draft.Unchanged})
			}
		}
		if err != nil {
			return nil, err
		}
		return &Applied{imported, proposal.answers(), proposal.Decision.Text}, nil
	})
}

func (s *Service) draftPlan(tx store.Writer, snap *catalogs.Snapshot, p *auth.Principal, proposal *Stored, plan *planned) (*draft.Imported, error) {
	var collisions problem.List
	for _, key := range plan.overtaken(snap) {
		collisions = append(collisions, authoring.Finding(problem.Conflict, key, "this item changed after the blueprint was approved, so nothing was drafted; read it with describe_metadata, and propose a blueprint that fits it")...)
	}
	if collisions != nil {
		return nil, collisions.Err()
	}
	imported, err := s.drafts.ImportIn(tx, p, draft.ImportInput{Bundle: authoring.Bundle{Items: plan.Items, PackageID: proposal.PackageID}, Coauthors: proposal.Authors})
	if refusal, ok := errors.AsType[*problem.Refusal](err); ok && refusal.Code == problem.Invalid {
		// It was sound when it was approved, so something that it uses has changed.
		return nil, &problem.Refusal{Code: problem.Conflict, Problems: refusal.Problems}
	}
	if err != nil || imported.Status == draft.GitOps { // in gitops mode it stays approved, so that the files can be requested again
		return imported, err
	}
	imported.Warnings = authoring.CutShort(imported.Warnings)
	proposal.State = StateApplied
	return imported, s.saveProposal(tx, p, audit.BlueprintApply, proposal, plan)
}
