// Package trial tries flows without changing anything: dry runs on a given record, samples on stored records,
// and stored flow tests.
package trial

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/flow/internal/txn"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/store"
)

// Service makes dry runs.
type Service struct {
	txn txn.Opener
	now func() time.Time
}

// New returns the service.
func New(db store.Store, catalogs *catalogs.Cache, data *records.Service, now func() time.Time) *Service {
	return &Service{txn: txn.Opener{DB: db, Catalogs: catalogs, Data: data}, now: now}
}

func flowKey(name string) metadata.Key { return metadata.Key{Type: metadata.TypeFlow, Name: name} }

// Input says which flow to try, and on what.
type Input struct {
	Name       string       `json:"name,omitzero" jsonschema_description:"A drafted or published flow."`
	Flow       shape.Object `json:"flow,omitzero" jsonschema_description:"Or a whole flow, which is not stored."`
	RecordID   string       `json:"recordId,omitzero" jsonschema_description:"A stored record to start from."`
	Record     shape.Object `json:"record,omitzero" jsonschema_description:"The record after the change, or a webhook's body."`
	Previous   shape.Object `json:"previous,omitzero" jsonschema_description:"The fields that differed before the change."`
	Inputs     shape.Object `json:"inputs,omitzero" jsonschema_description:"Input variables, screen answers, <approval id>.decision and <http id>.response."`
	ObjectName string       `json:"objectName,omitzero" jsonschema_description:"The record's object, if the flow names none."`
}

const noStoredRecords = "stored records are left out, since they need the scope data:read"

// DryRun tries a flow on the draft view. It changes nothing, calls nothing, and reads only what p may read.
func (s *Service) DryRun(ctx context.Context, p *auth.Principal, in Input) (*flow.DryRun, error) {
	result, err := s.dryRun(ctx, p, in)
	if err == nil {
		fit(result, shape.MaxAnswerBytes)
	}
	return result, err
}

func (s *Service) dryRun(ctx context.Context, p *auth.Principal, in Input) (result *flow.DryRun, err error) {
	if err := p.Require(auth.MetadataRead); err != nil {
		return nil, err
	}
	given, err := newScenario(in.Record, in.Previous, in.Inputs)
	if err != nil {
		return nil, err
	}
	if given.object = in.ObjectName; in.RecordID != "" {
		if given.record == nil {
			given.record = map[string]any{}
		}
		given.record[metadata.ID] = in.RecordID
	}
	if len(given.record) == 1 && given.record[metadata.ID] != nil || in.RecordID != "" {
		if err := p.Require(auth.DataRead); err != nil {
			return nil, err
		}
	}
	err = s.txn.DB.View(ctx, func(tx store.Reader) error {
		snapshot, err := s.txn.Catalogs.At(tx)
		if err != nil {
			return err
		}
		view, plan, err := chooseFlow(snapshot.DraftView(), in)
		if err != nil {
			return err
		}
		if err := flow.CheckInputs(plan, given.inputs, answerNames(view, plan)); err != nil {
			return err
		}
		t, err := s.trialFor(tx, snapshot.Live, view, p, plan)
		if err != nil {
			return err
		}
		if object := plan.Trigger.Object; in.ObjectName != "" && object != "" && in.ObjectName != object {
			return problem.Refuse(problem.Invalid, "objectName", "the flow is about records of %s; leave it out", object)
		}
		result, err = t.run(given)
		return err
	})
	if err != nil {
		return nil, err
	}
	if !p.Scopes.Has(auth.DataRead) {
		result.Warnings = append(result.Warnings, noStoredRecords)
	}
	return result, nil
}

// chooseFlow returns the flow that in names or gives, and the draft view that holds it.
func chooseFlow(view *catalog.Catalog, in Input) (*catalog.Catalog, *flowplan.Plan, error) {
	name := in.Name
	if name == "" && in.Flow == nil {
		return nil, nil, problem.Refuse(problem.Invalid, "name", "no flow is given; give the name of one, or a whole flow as flow")
	}
	if in.Flow != nil {
		name = cmp.Or(name, gjson.GetBytes(in.Flow, "name").Str)
		item, problems := catalog.NewItem(flowKey(name), in.Flow)
		if problems != nil {
			return nil, nil, problems.Err()
		}
		view = view.With(item)
	}
	item := view.Get(flowKey(name))
	if item == nil {
		return nil, nil, problem.Refuse(problem.NotFound, "name", "there is no flow %s; %s", problem.Quote(name), problem.Suggest(name, view.Names(metadata.TypeFlow)))
	}
	return view, view.Flow(name), item.Errors.Err()
}

func (s *Service) trialFor(tx store.Reader, live, view *catalog.Catalog, p *auth.Principal, plan *flowplan.Plan) (*trial, error) {
	if p.Scopes.Has(auth.DataRead) {
		return newTrial(s.txn.Data.Session(store.NewOverlay(tx), view, live, records.Actor{User: p, Reader: p}), plan), nil
	}
	data, err := emptySession(view, live, p, s.now())
	return newTrial(data, plan), err
}

// fit cuts the largest parts of the result until its JSON is at most size bytes.
func fit(d *flow.DryRun, size int) {
	path, writes, effects, warnings := len(d.Path), len(d.Writes), len(d.Effects), len(d.Warnings)
	for shape.EncodedSize(d) > size {
		parts := []int{shape.EncodedSize(d.Path), shape.EncodedSize(d.Writes), shape.EncodedSize(d.Effects), shape.EncodedSize(d.Outputs)}
		if slices.Max(parts) <= len("{},") {
			return
		}
		switch slices.Index(parts, slices.Max(parts)) {
		case 0:
			d.Path = d.Path[:len(d.Path)/2]
		case 1:
			d.Writes = d.Writes[:len(d.Writes)/2]
		case 2:
			d.Effects = d.Effects[:len(d.Effects)/2]
		case 3:
			d.Outputs.V = map[string]any{}
		}
		d.Warnings = append(d.Warnings[:warnings], fmt.Sprintf(
			"the answer is cut to fit: it shows %d of %d steps, %d of %d writes and %d of %d effects, and large outputs are left out; try it on less data",
			len(d.Path), path, len(d.Writes), writes, len(d.Effects), effects))
	}
}
