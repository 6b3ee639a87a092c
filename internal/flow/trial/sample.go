package trial

import (
	"cmp"
	"context"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

// Sampled is a flow tried on stored records.
type Sampled struct {
	// Matched counts the stored records that meet the trigger's condition.
	Matched  int      `json:"matched"`
	Samples  []Sample `json:"samples"`
	Warnings []string `json:"warnings,omitzero"`
}

// Sample is the dry run for one stored record.
type Sample struct {
	RecordID string `json:"recordId,omitzero"`
	flow.DryRun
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
		if message, ok := flow.FailureMessage(err); ok {
			sampled.Warnings = append(sampled.Warnings, message)
			continue
		} else if err != nil {
			return nil, err
		}
		fit(result, sampleBytes)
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
		where, err = flow.SweepFilter(data.Catalog, t.plan, data.Now)
	}
	starts := flow.StartCondition(data, t.plan)
	var stop error
	began := time.Now()
	if err == nil {
		err = data.Scan(trigger.Object, where, func(record *records.Record) bool {
			about := flow.Subject{Object: trigger.Object, ID: record.ID(), Record: record}
			if trigger.Delete {
				about.Previous = record
			} else if trigger.Update && !trigger.Create {
				about.Previous = map[string]any{metadata.ID: about.ID}
			}
			var matched bool
			if matched, stop = starts(about); matched {
				if sampled.Matched++; len(ids) < maxSamples {
					ids = append(ids, about.ID)
				}
			}
			if stop = cmp.Or(stop, ctx.Err()); stop == nil && time.Since(began) > sampleTime {
				stop = problem.Refuse(problem.TooLarge, "", "it took more than %s", sampleTime)
			}
			return stop == nil
		})
	}
	err = cmp.Or(err, stop)
	if message, ok := flow.FailureMessage(err); ok {
		sampled.Warnings = append(sampled.Warnings, "the count stopped early: "+message)
		return ids, nil
	}
	return ids, err
}
