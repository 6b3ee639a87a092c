// Package impact works out what drafts would have done in the owner's own data: which flows would have
// run and which saves been refused, and who would gain or lose access. It stores and sends nothing.
package impact

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/store"
)

const (
	defaultDays = 30
	// maxTime is how long a replay goes on. It is within what clients and proxies wait for an answer.
	maxTime = 25 * time.Second
	// maxWrites bounds the writes that are taken back, each of which stays in memory.
	maxWrites = 250_000
)

// Service computes evidence.
type Service struct {
	base *authoring.Base
	data *records.Service
	// turn lets one computation run at a time, so that evidence never takes more than one processor.
	turn chan struct{}
}

// New returns the service.
func New(base *authoring.Base, data *records.Service) *Service {
	return &Service{base, data, make(chan struct{}, 1)}
}

// Input is the arguments of preview_impact.
type Input struct {
	Days int `json:"days,omitzero" jsonschema:"minimum=1,maximum=366" jsonschema_description:"How far back to replay; 30 by default."`
	// Drafts are those to judge as one release. Without any, all are.
	Drafts []metadata.Key `json:"-"`
}

// Evidence lists only what the drafts change.
type Evidence struct {
	Days int `json:"days"`
	// Replayed counts the past saves and deletions that were tried. Complete is false if LeftOut says of any that they were not.
	Replayed int                     `json:"replayed"`
	Complete bool                    `json:"complete"`
	Flows    []*FlowChange           `json:"flows"`
	Rules    []*RuleChange           `json:"rules"`
	Access   []*records.AccessChange `json:"access"`
	LeftOut  []problem.Term          `json:"leftOut,omitzero"`

	// Live and Next are the two catalogs that were compared.
	Live *catalog.Catalog `json:"-"`
	Next *catalog.Catalog `json:"-"`
	// Moves counts, for each flow of Next, how often its nodes and edges were reached.
	Moves map[flow.Move]int `json:"-"`
}

func (e *Evidence) leaveOut(format string, args ...any) {
	if note := problem.Termf(format, args...); !slices.Contains(e.LeftOut, note) {
		e.Complete, e.LeftOut = false, append(e.LeftOut, note)
	}
}

// IsRelevant reports whether a draft can change what flows do, what is refused or who has access.
func IsRelevant(key metadata.Key) bool {
	return slices.Contains([]metadata.Type{metadata.TypeObject, metadata.TypeFlow, metadata.TypePermission, metadata.TypePosition, metadata.TypeSharingRule}, key.Type)
}

// comparison is a release that is being judged for a caller.
type comparison struct {
	*Evidence
	caller  *auth.Principal
	changed []metadata.Key
	// stored reads the records as they are now, as the caller.
	stored *records.Session
}

// compare returns nil if the drafts have errors.
func (s *Service) compare(tx store.Reader, snap *catalogs.Snapshot, p *auth.Principal, in Input) (*Evidence, *comparison) {
	e := &Evidence{
		Days: cmp.Or(in.Days, defaultDays), Complete: true, Live: snap.Live, Next: snap.DraftView(),
		Flows: []*FlowChange{}, Rules: []*RuleChange{}, Access: []*records.AccessChange{},
	}
	changed := slices.DeleteFunc(slices.Clone(in.Drafts), func(key metadata.Key) bool { return snap.Draft(key) == nil })
	if in.Drafts != nil {
		e.Next = snap.LiveWith(changed)
	} else {
		for draft := range snap.Drafts() {
			changed = append(changed, draft.Key)
		}
	}
	changed = slices.DeleteFunc(changed, func(key metadata.Key) bool { return !IsRelevant(key) })
	for _, key := range slices.Concat(changed, e.Next.DependentsOf(changed)) {
		if entry := e.Next.Get(key); entry != nil && IsRelevant(key) && len(entry.Errors) > 0 {
			e.leaveOut("nothing was tried, because the drafts have errors%s", problem.ForAgents("; see verify_drafts"))
			return e, nil
		}
	}
	return e, &comparison{e, p, changed, s.data.Session(store.NewOverlay(tx), snap.Live, snap.Live, records.Actor{User: p})}
}

// read runs fn for a caller who may see drafts and records, once it is their turn.
func read[T any](ctx context.Context, s *Service, p *auth.Principal, fn func(store.Reader, *catalogs.Snapshot) (T, error)) (none T, err error) {
	if err := cmp.Or(p.Require(auth.MetadataRead), p.Require(auth.DataRead)); err != nil {
		return none, err
	}
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
		return authoring.Read(ctx, s.base, fn)
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// Preview returns all the evidence.
func (s *Service) Preview(ctx context.Context, p *auth.Principal, in Input) (*Evidence, error) {
	return read(ctx, s, p, func(tx store.Reader, snap *catalogs.Snapshot) (*Evidence, error) {
		e, c := s.compare(tx, snap, p, in)
		if c == nil {
			return e, nil
		}
		if err := c.compareAccess(ctx); err != nil {
			return nil, err
		}
		return e, c.replay(ctx, tx, reach{writes: maxWrites, entries: math.MaxInt, patience: maxTime})
	})
}

// PreviewBriefly is Preview cut to what a model can take in.
func (s *Service) PreviewBriefly(ctx context.Context, p *auth.Principal, in Input) (*Evidence, error) {
	const samples = 3
	e, err := s.Preview(ctx, p, in)
	if err != nil {
		return nil, err
	}
	for _, change := range e.Flows {
		change.Samples = change.Samples[:min(len(change.Samples), samples)]
	}
	for _, change := range e.Rules {
		change.Samples = change.Samples[:min(len(change.Samples), samples)]
	}
	e.Flows, e.Rules, e.Access = fit(e, "flows", e.Flows), fit(e, "rules", e.Rules), fit(e, "access", e.Access)
	return e, nil
}

func fit[T any](e *Evidence, name string, list []T) []T {
	shown := authoring.Fitting(list, authoring.ListBudget, shape.EncodedSize)
	if len(shown) < len(list) {
		e.leaveOut("%d more entries of %s do not fit in this answer; the review page has them all", len(list)-len(shown), name)
	}
	return shown
}

// Warnings replays the latest changes under all drafts, and warns of the flows that would have failed more often.
func (s *Service) Warnings(ctx context.Context, tx store.Reader, snap *catalogs.Snapshot, p *auth.Principal) (warnings problem.List, err error) {
	e, c := s.compare(tx, snap, p, Input{})
	if c == nil || !p.Scopes.Has(auth.DataRead) {
		return nil, nil
	}
	err = c.replay(ctx, tx, reach{writes: 5000, entries: 50_000, patience: 5 * time.Second, onlyFlows: true})
	for _, change := range e.Flows {
		if change.Drafted.Failed > change.Live.Failed {
			first := change.Samples[0]
			warnings = append(warnings, authoring.Finding(problem.Invalid, metadata.Key{Type: metadata.TypeFlow, Name: change.Flow},
				"replayed on the latest %d real changes, %d of its %d runs fail, such as at nodes.%s: %s; mend the flow, and see preview_impact",
				e.Replayed, change.Drafted.Failed, change.Drafted.Runs, first.FailedAt, first.Error)...)
		}
	}
	return warnings, err
}
