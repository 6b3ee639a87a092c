package flow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

// DryRunInput says which flow to try, and on what.
type DryRunInput struct {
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
func (s *Service) DryRun(ctx context.Context, p *auth.Principal, in DryRunInput) (result *DryRun, err error) {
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
	err = s.db.View(ctx, func(tx store.Reader) error {
		snapshot, err := s.catalogs.At(tx)
		if err != nil {
			return err
		}
		view, plan, err := chooseFlow(snapshot.DraftView(), in)
		if err != nil {
			return err
		}
		if err := checkInputs(plan, given.inputs, answerNames(view, plan)); err != nil {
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
	result.fit(shape.MaxAnswerBytes)
	return result, nil
}

// chooseFlow returns the flow that in names or gives, and the draft view that holds it.
func chooseFlow(view *catalog.Catalog, in DryRunInput) (*catalog.Catalog, *flowplan.Plan, error) {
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
		return newTrial(s, s.data.Session(store.NewOverlay(tx), view, live, records.Actor{User: p, Reader: p}), plan), nil
	}
	data, err := emptySession(s, view, live, p, s.now())
	return newTrial(s, data, plan), err
}

// fit cuts the largest parts of the result until its JSON is at most size bytes.
func (d *DryRun) fit(size int) {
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

const (
	maxSamples  = 3
	sampleBytes = 12 << 10
	sampleTime  = 10 * time.Second
)

// Sample tries the named flow of view on the stored records that p may read.
// Each is taken as if it had just been given its values.
func (s *Service) Sample(ctx context.Context, tx store.Reader, live, view *catalog.Catalog, p *auth.Principal, name string) (*Sampled, error) {
	t, err := s.trialFor(tx, live, view, p, view.Flow(name))
	if err != nil {
		return nil, err
	}
	sampled := &Sampled{Samples: []Sample{}}
	var scenarios []scenario
	switch object := t.plan.Trigger.Object; {
	case t.plan.Trigger.Kind == flowplan.Scheduled:
		scenarios = []scenario{{}}
	case object == "" || t.plan.Trigger.Kind == flowplan.Webhook:
		sampled.Warnings = []string{"no stored record starts this flow; try it with dry_run_flow"}
	case !p.Scopes.Has(auth.DataRead):
		sampled.Warnings = []string{noStoredRecords}
	default:
		ids, err := t.matches(ctx, sampled)
		if err != nil {
			return nil, err
		}
		for _, id := range ids {
			scenarios = append(scenarios, scenario{record: map[string]any{metadata.ID: id}})
		}
	}
	for _, given := range scenarios {
		result, err := t.run(given)
		if failed, ok := errors.AsType[*failure](asFailure(err)); ok {
			sampled.Warnings = append(sampled.Warnings, failed.message)
			continue
		} else if err != nil {
			return nil, err
		}
		result.fit(sampleBytes)
		sampled.Samples = append(sampled.Samples, Sample{RecordID: value.Text(given.record[metadata.ID]), DryRun: *result})
	}
	return sampled, nil
}

// matches counts the records that meet the trigger, and returns the ids of the first few.
func (t *trial) matches(ctx context.Context, sampled *Sampled) (ids []string, err error) {
	trigger, data := &t.plan.Trigger, *t.data
	if data.Live.Object(trigger.Object) == nil {
		return nil, nil
	}
	if !data.ReadsAll(trigger.Object) {
		sampled.Warnings = append(sampled.Warnings, "matched counts only what you may read")
	}
	var where *filter.Filter
	if trigger.Sweep != nil {
		where, err = sweepFilter(data.Catalog, t.plan, data.Now)
	}
	data.Triggers = triggers{svc: t.svc, dry: &recorder{live: data.Live}}
	g := t.svc.newSegment(&data)
	var stop error
	began := time.Now()
	if err == nil {
		err = data.Scan(trigger.Object, where, func(record *records.Record) bool {
			about := subject{object: trigger.Object, id: record.ID(), record: record}
			if trigger.Delete {
				about.previous = record
			} else if trigger.Update && !trigger.Create {
				about.previous = map[string]any{metadata.ID: about.id}
			}
			g.frames = g.frames[:0]
			var matched bool
			if matched, stop = g.enterFlow(&call{plan: t.plan, subject: about}); matched {
				if sampled.Matched++; len(ids) < maxSamples {
					ids = append(ids, about.id)
				}
			}
			if stop = cmp.Or(stop, ctx.Err()); stop == nil && time.Since(began) > sampleTime {
				stop = fault("it took more than %s", sampleTime)
			}
			return stop == nil
		})
	}
	err = cmp.Or(asFailure(err), stop)
	if failed, ok := errors.AsType[*failure](err); ok {
		sampled.Warnings = append(sampled.Warnings, "the count stopped early: "+failed.message)
		return ids, nil
	}
	return ids, err
}
