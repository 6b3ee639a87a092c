package console

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/catalog"
	"github.com/draftgate/draftgate/internal/catalogstore"
	"github.com/draftgate/draftgate/internal/console/page"
	"github.com/draftgate/draftgate/internal/diff"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/flowplan"
	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/problem"
	"github.com/draftgate/draftgate/internal/records"
	"github.com/draftgate/draftgate/internal/shape"
	"github.com/draftgate/draftgate/internal/value"
)

const (
	// maxTrials is how many flows one page tries. Each of the others has its own page.
	maxTrials      = 10
	offeredRecords = 20
)

// trial is a flow's dry run, with the form that repeats it.
type trial struct {
	// Form holds recordId, record, previous and inputs.
	page.Form
	Object  string
	Records []recordChoice
	// Basis and On say on what the flow was tried, if the person did not choose.
	Basis, On string
	Run       *flow.DryRun
}

type recordChoice struct{ ID, Title string }

// tryFlows gives the cards of flows their dry runs and pictures.
func (c *Console) tryFlows(r *page.Request, form *reviewForm, snapshot *catalogstore.Snapshot, cards []*draftCard) {
	trials := 0
	for _, card := range cards {
		if card.Type != metadata.TypeFlow {
			continue
		}
		var path []string
		asked := card.draft.Key() == form.tried
		if plan := snapshot.DraftView().Flow(card.Name); plan != nil && (trials < maxTrials || asked) {
			trials++
			t := &trial{Form: page.Form{Values: url.Values{}}, Object: plan.Trigger.Object}
			for _, input := range []string{"recordId", "record", "previous", "inputs"} {
				if text := strings.TrimSpace(typed(form.Get(input + "." + card.ID))); text != "" {
					t.Set(input, text)
				}
			}
			if err := c.try(r, t, snapshot, plan, asked); err != nil {
				t.Problems = problem.Public(r.Context(), err).Problems
			}
			if card.Trial = t; t.Run != nil {
				path = t.Run.Path
			}
		}
		card.Detail.Picture = flowPicture(card.draft.Before, card.draft.After, path)
	}
}

// try runs a flow on what the form holds, or else on the best example at hand.
func (c *Console) try(r *page.Request, t *trial, snapshot *catalogstore.Snapshot, plan *flowplan.Plan, asked bool) (err error) {
	if t.Object != "" {
		t.Records = c.recentRecords(r, snapshot.DraftView().Objects().Object(t.Object))
	}
	switch {
	case asked || len(t.Values) > 0:
	case c.tryRecent(r, t, plan.Def.Name):
		return nil
	case t.copyTest(snapshot.DraftView(), plan.Def.Name):
	case plan.Trigger.Kind != flowplan.Scheduled:
		return nil // it would need made-up input
	}
	in := flow.DryRunInput{Name: plan.Def.Name, RecordID: t.Get("recordId")}
	var problems problem.List
	object := func(input string) shape.Object {
		raw := []byte(t.Get(input))
		if len(raw) == 0 {
			return nil
		}
		if shape.Limits(raw) != nil || jsontext.Value(raw).Kind() != '{' {
			problems.Add(problem.Invalid, problem.Path(input), `is not a JSON object; write it as {"name": "value"}`)
		}
		return raw
	}
	if in.Record, in.Previous, in.Inputs = object("record"), object("previous"), object("inputs"); len(problems) > 0 {
		return problems.Err()
	}
	t.Run, err = c.app.Flows.DryRun(r.Context(), r.Principal, in)
	return err
}

// tryRecent runs a flow on the newest record that meets its condition, and
// reports whether there is one among those on offer.
func (c *Console) tryRecent(r *page.Request, t *trial, name string) bool {
	for _, record := range t.Records {
		run, err := c.app.Flows.DryRun(r.Context(), r.Principal, flow.DryRunInput{Name: name, RecordID: record.ID})
		if err != nil {
			return false
		}
		if run.Triggered {
			t.Run, t.Basis, t.On = run, "on the stored record", record.Title
			return true
		}
	}
	return false
}

// copyTest fills the form from a stored test that needs no other records.
func (t *trial) copyTest(view *catalog.Catalog, name string) bool {
	for key := range view.Dependents(metadata.Key{Type: metadata.TypeFlow, Name: name}) {
		test, ok := view.Definition(key).(*metadata.FlowTest)
		if !ok || test.Flow != name || test.Given.Len() > 0 {
			continue
		}
		for input, raw := range map[string]shape.Object{"record": test.Record, "previous": test.Previous, "inputs": test.Inputs} {
			t.Set(input, string(raw))
		}
		t.Basis, t.On = "on the input of the test", key.Name
		return true
	}
	return false
}

// recentRecords offers an object's newest records. A reviewer who may read none gets none.
func (c *Console) recentRecords(r *page.Request, object *metadata.Object) (choices []recordChoice) {
	if object == nil {
		return nil
	}
	err := c.app.Records.Read(r.Context(), r.Principal, true, func(s *records.Session) error {
		found, err := s.Query(records.Query{Object: object.Name, OrderBy: []records.Order{{Field: "id", Order: "desc"}}, Limit: offeredRecords})
		if err != nil {
			return err
		}
		choices = make([]recordChoice, len(found.Records))
		for i, record := range found.Records {
			title, _ := record.Field(object.TitleField().Name)
			choices[i] = recordChoice{record.ID(), diff.Visible(problem.Shorten(cmp.Or(value.Text(title), record.ID()), 80))}
		}
		return nil
	})
	if err != nil {
		return nil
	}
	return choices
}
