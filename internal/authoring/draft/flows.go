package draft

import (
	"context"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/flow/trial"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/store"
)

// ProposeInput is a flow to check.
type ProposeInput struct {
	Flow shape.Object `json:"flow" jsonschema:"required" jsonschema_description:"The whole flow, as describe_type shows it."`
}

// Proposal is the verdict on a flow.
type Proposal struct {
	OK       bool     `json:"ok"`
	Name     string   `json:"name,omitzero"`
	Preview  string   `json:"preview,omitzero"`
	Errors   []string `json:"errors,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// RegisterInput is a flow to draft.
type RegisterInput struct {
	ProposeInput
	PackageID  string `json:"packageId,omitzero"`
	DryRun     bool   `json:"dryRun,omitzero" jsonschema_description:"Store nothing, and try the flow on stored records."`
	IfRevision string `json:"ifRevision,omitzero" jsonschema_description:"Needed if another writer changed the draft last."`
}

// Sampled is a flow tried on stored records.
type Sampled struct {
	Matched int            `json:"matched"`
	Samples []trial.Sample `json:"samples"`
}

func flowKey(definition shape.Object) metadata.Key {
	return metadata.Key{Type: metadata.TypeFlow, Name: gjson.GetBytes(definition, "name").Str}
}

// ProposeFlow checks a flow against the draft view, and stores nothing. A flow
// with errors is an answer, not a refusal.
func (s *Service) ProposeFlow(ctx context.Context, p *auth.Principal, in ProposeInput) (*Proposal, error) {
	if err := p.Require(auth.MetadataRead); err != nil {
		return nil, err
	}
	snap, err := s.base.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	key, view := flowKey(in.Flow), snap.DraftView()
	entry := view.TryFlow(key.Name, in.Flow)
	if len(entry.Errors) > 0 {
		return &Proposal{Errors: entry.Errors.Strings(), Warnings: authoring.Briefly(entry.Warnings)}, nil
	}
	warnings := entry.Warnings
	if changed := []metadata.Key{key}; len(view.DependentsOf(changed)) > 0 {
		warnings = slices.Concat(warnings, brokenDependents(view.With(entry.Item), changed))
	}
	preview := entry.Compiled.(*flowplan.Plan).Preview()
	return &Proposal{OK: true, Name: key.Name, Preview: problem.Shorten(preview, 2*authoring.ListBudget), Warnings: authoring.Briefly(warnings)}, nil
}

// RegisterFlow creates or replaces the draft of a flow.
func (s *Service) RegisterFlow(ctx context.Context, p *auth.Principal, in RegisterInput) (*Envelope, error) {
	if err := p.Require(auth.FlowWrite); err != nil {
		return nil, err
	}
	key := flowKey(in.Flow)
	if !in.DryRun {
		return s.replace(ctx, p, ReplaceInput{ItemRef: authoring.Ref(key), Definition: in.Flow, PackageID: in.PackageID, IfRevision: in.IfRevision})
	}
	raw, err := admit(key, in.Flow)
	if err != nil {
		return nil, err
	}
	return authoring.Read(ctx, s.base, func(tx store.Reader, snap *catalogs.Snapshot) (*Envelope, error) {
		e := &edit{key: key, raw: raw, merges: true} // it overwrites nothing
		st := s.stage(tx, snap, p, in.PackageID)
		if err := st.checkOne(e); err != nil {
			return nil, err
		}
		sampled, err := s.trials.Sample(ctx, tx, snap.Live, st.next.DraftView(), p, key.Name)
		if err != nil {
			return nil, err
		}
		return &Envelope{
			OK: true, Status: DryRun, ItemRef: authoring.Ref(key), PackageID: e.pkg.ID, ChangedKeys: ChangedKeys(e.changes),
			Summary:  "The flow is valid. Nothing was stored; leave out dryRun to draft it.",
			Sampled:  &Sampled{Matched: sampled.Matched, Samples: sampled.Samples},
			Warnings: append(sampled.Warnings, authoring.Briefly(st.warnings())...),
		}, nil
	})
}
