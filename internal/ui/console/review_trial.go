package console

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/base/wording"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/flow/trial"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/plain"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/internal/ui/page"
)

const (
	// maxTrials is how many flows one page dry-runs without being asked. Any other is run on its own review page.
	maxTrials      = 10
	offeredRecords = 20
	// triedInput is kept with a card's inputs once the person has asked for its dry run.
	triedInput = "tried"
)

// trialInputs are the inputs of a dry run's form.
var trialInputs = []string{"find", "recordId", "record", "previous", "inputs"}

// trialForm is a flow's dry run, with the form that repeats it.
type trialForm struct {
	// Form holds the trialInputs.
	page.Form
	// Object is the label of the object whose Records are on offer.
	Object  string
	Records []recordChoice
	// More is set if further records match.
	More  bool
	Asked bool
	// Example is a stored test's input. The form shows it only as a hint, because as a value it would override the
	// fields of a record that is chosen later.
	Example map[string]string
	// Basis and On describe the dry run's input, such as "on the stored record" and that record's title.
	Basis, On string
	Outcome   *runOutcome

	run *flow.DryRun
}

type recordChoice struct{ ID, Title string }

// tryFlows gives the cards of flows their dry runs and pictures.
func (c *Console) tryFlows(r *page.Request, snapshot *catalogs.Snapshot, cards []*draftCard) {
	view, trials := snapshot.DraftView(), 0
	for _, card := range cards {
		if card.Type != metadata.TypeFlow {
			continue
		}
		var run *flow.DryRun
		asked := card.Typed[triedInput] != ""
		if plan := view.Flow(card.Name); plan != nil && (trials < maxTrials || asked) {
			trials++
			t := &trialForm{Form: page.Form{Values: url.Values{}}, Asked: asked}
			for _, input := range trialInputs {
				t.Set(input, strings.TrimSpace(card.Typed[input]))
			}
			if err := c.try(r, t, view, plan); err != nil {
				t.Problems = problem.Public(r.Context(), err).Problems
			}
			if card.Trial, run = t, t.run; run != nil {
				t.Outcome = outcomeOf(view, plan, run, c.directory(r))
			}
		}
		card.Detail.Picture = flowPicture(view, card.Name, card.draft.Before, run)
	}
}

// try runs a flow on what the form holds, or else on the best example at hand.
func (c *Console) try(r *page.Request, t *trialForm, view *catalog.Catalog, plan *flowplan.Plan) (err error) {
	if object := view.Objects().Object(trial.RecordObject(view, plan)); object != nil {
		t.Object = plain.Item(view, metadata.TypeObject, object.Name)
		if err := c.offerRecords(r, t, object); err != nil {
			return err
		}
	}
	switch {
	case slices.ContainsFunc(trialInputs, func(input string) bool { return t.Get(input) != "" }):
	case c.tryRecent(r, t, plan.Def.Name):
		return nil
	case t.takeTest(view, plan.Def.Name):
	case !t.Asked && plan.Trigger.Kind != flowplan.Scheduled:
		return nil // it would need made-up input
	}
	in := trial.Input{Name: plan.Def.Name, RecordID: t.Get("recordId")}
	var problems problem.List
	object := func(input string) shape.Object {
		raw := []byte(cmp.Or(t.Get(input), t.Example[input]))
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
	t.run, err = c.app.Trials.DryRun(r.Context(), r.Principal, in)
	return err
}

// tryRecent runs a flow on the newest record that meets its condition, and
// reports whether there is one among those on offer.
func (c *Console) tryRecent(r *page.Request, t *trialForm, name string) bool {
	for _, record := range t.Records {
		run, err := c.app.Trials.DryRun(r.Context(), r.Principal, trial.Input{Name: name, RecordID: record.ID})
		if err != nil {
			return false
		}
		if run.Triggered {
			t.run, t.Basis, t.On = run, "on the stored record", record.Title
			return true
		}
	}
	return false
}

// takeTest takes the example from a stored test that needs no other records.
func (t *trialForm) takeTest(view *catalog.Catalog, name string) bool {
	for key := range view.Dependents(metadata.Key{Type: metadata.TypeFlow, Name: name}) {
		test, ok := view.Definition(key).(*metadata.FlowTest)
		if !ok || test.Flow != name || test.Given.Len() > 0 {
			continue
		}
		t.Example = map[string]string{"record": string(test.Record), "previous": string(test.Previous), "inputs": string(test.Inputs)}
		t.Basis, t.On = "on the input of the test", nameOf(key, view).Label
		return true
	}
	return false
}

// offerRecords lists the newest records that match the search, and the chosen record if it matches too. After a search
// it chooses the first, unless a listed one is chosen already. The list is empty if the reviewer may read no records.
func (c *Console) offerRecords(r *page.Request, t *trialForm, object *metadata.Object) error {
	search, chosen := t.Get("find"), t.Get("recordId")
	err := c.app.Records.Read(r.Context(), r.Principal, true, func(s *records.Session) error {
		newest := []records.Order{{Field: metadata.ID, Order: "desc"}}
		found, err := s.Query(records.Query{Object: object.Name, Where: titleHas(object, search), OrderBy: newest, Limit: offeredRecords, CountTo: offeredRecords})
		if err != nil {
			return err
		}
		offered := found.Records
		if chosen != "" && !slices.ContainsFunc(offered, func(record *records.Record) bool { return record.ID() == chosen }) {
			where := filter.And(filter.In(metadata.ID, chosen), titleHas(object, search))
			earlier, err := s.Query(records.Query{Object: object.Name, Where: where, Limit: 1})
			if err != nil {
				return err
			}
			offered = append(offered, earlier.Records...)
		}
		t.Records, t.More = nil, found.HasMore
		for _, record := range offered {
			title, _ := record.Field(object.TitleField().Name)
			t.Records = append(t.Records, recordChoice{record.ID(), wording.Visible(problem.Shorten(cmp.Or(value.Text(title), record.ID()), 80))})
		}
		return nil
	})
	at := slices.IndexFunc(t.Records, func(record recordChoice) bool { return record.ID == chosen })
	switch {
	case search != "" && len(t.Records) == 0:
		return cmp.Or(err, problem.Refuse(problem.NotFound, "", "no %s that you may read has that in its title or as its id", t.Object))
	case search != "" || at >= 0:
		record := t.Records[max(at, 0)]
		t.Set("recordId", record.ID)
		t.Basis, t.On = when(t.Get("record") != "", "with the values below, ")+"on the stored record", record.Title
	}
	return nil
}

// titleHas selects the record with an id, and those whose title has every word of a text.
func titleHas(object *metadata.Object, text string) *filter.Filter {
	if text == "" {
		return nil
	}
	var words []*filter.Filter
	for word := range strings.FieldsSeq(problem.Shorten(text, 200)) {
		has, err := filter.Condition(object.TitleField(), "$icontains", word)
		if err != nil { // the title is not text
			has, err = filter.Condition(object.TitleField(), "$eq", word)
		}
		if err != nil {
			has = filter.None()
		}
		words = append(words, has)
	}
	return filter.Or(filter.In(metadata.ID, text), filter.And(words...))
}
