package impact

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow"
)

const (
	// maxSamples bounds each list of samples. A flow has that many again for its failures.
	maxSamples = 25
	maxPath    = 100
)

// Counts is what one flow did under one catalog.
type Counts struct {
	Runs   int `json:"runs"`
	Failed int `json:"failed"`
	// Refused counts the runs that refused their save.
	Refused       int `json:"refused"`
	Writes        int `json:"writes"`
	Notifications int `json:"notifications"`
	Calls         int `json:"calls"`
	Approvals     int `json:"approvals"`
}

func (c *Counts) add(other Counts) {
	*c = Counts{
		c.Runs + other.Runs, c.Failed + other.Failed, c.Refused + other.Refused, c.Writes + other.Writes,
		c.Notifications + other.Notifications, c.Calls + other.Calls, c.Approvals + other.Approvals,
	}
}

// FlowChange is a flow that would have acted differently.
type FlowChange struct {
	Flow    string `json:"flow"`
	Live    Counts `json:"live"`
	Drafted Counts `json:"drafted"`
	// Differing counts the changes and due times for which it did. Equal totals can hide those, as when it writes other values.
	Differing int `json:"differing"`
	// Samples are some of those, failures first and then the latest.
	Samples []Sample `json:"samples"`

	failures []Sample
}

// RuleChange is a validation rule, or a field's own requirement, that would have refused saves which the live app accepts.
type RuleChange struct {
	Object string `json:"object"`
	// Rule is the rule's name or, with IsField, the field's.
	Rule    string   `json:"rule"`
	IsField bool     `json:"isField,omitzero"`
	Refused int      `json:"refused"`
	Samples []Sample `json:"samples"`
}

// Sample is a past change or due time.
type Sample struct {
	Object   string    `json:"object,omitzero"`
	RecordID string    `json:"recordId,omitzero"`
	Time     time.Time `json:"time"`
	// Live and Drafted say how a flow's run ended, and are empty if there was none.
	Live    flow.Status `json:"live,omitzero"`
	Drafted flow.Status `json:"drafted,omitzero"`
	// FailedAt, Error and Path are about the drafted run.
	FailedAt string   `json:"failedAt,omitzero"`
	Error    string   `json:"error,omitzero"`
	Path     []string `json:"path,omitzero"`
}

// outcome is what one change or due time led to under one catalog.
type outcome struct {
	objection *records.Objection
	moves     []flow.Move
	flows     map[string]*acts
}

// acts is one flow's part of an outcome.
type acts struct {
	Counts
	// run is the first that failed, or else the first.
	run     flow.TriggeredRun
	writes  []flow.Write
	effects []flow.Effect
}

func (o *outcome) of(name string) *acts {
	if o.flows == nil {
		o.flows = map[string]*acts{}
	}
	if o.flows[name] == nil {
		o.flows[name] = new(acts)
	}
	return o.flows[name]
}

func (o *outcome) add(done flow.Replayed) {
	o.moves = done.Moves
	for _, run := range done.Runs {
		a := o.of(run.Flow)
		if a.Runs++; a.Runs == 1 || run.Status == flow.Failed && a.Failed == 0 {
			a.run = run
		}
		switch run.Status {
		case flow.Failed:
			a.Failed++
		case flow.Refused:
			a.Refused++
		}
	}
	if o.objection != nil { // all that the flows did is rolled back with the save
		return
	}
	for _, write := range done.Writes {
		a := o.of(write.Flow)
		a.Writes, a.writes = a.Writes+1, append(a.writes, write)
	}
	for _, effect := range done.Effects {
		a := o.of(effect.Flow)
		switch a.effects = append(a.effects, effect); effect.Type {
		case "notify":
			a.Notifications++
		case "http":
			a.Calls++
		case "approval":
			a.Approvals++
		}
	}
}

type ruleKey struct {
	object, rule string
	isField      bool
}

// tally adds up the outcomes.
type tally struct {
	flows map[string]*FlowChange
	rules map[ruleKey]*RuleChange
	moves map[flow.Move]int
}

func newTally() tally {
	return tally{map[string]*FlowChange{}, map[ruleKey]*RuleChange{}, map[flow.Move]int{}}
}

func (t tally) add(about Sample, outcomes [2]outcome) {
	live, drafted := &outcomes[0], &outcomes[1]
	for _, move := range drafted.moves {
		t.moves[move]++
	}
	for name := range live.flows {
		drafted.of(name)
	}
	made := newRecords(outcomes)
	for name, is := range drafted.flows {
		was, change := live.of(name), t.flows[name]
		if change == nil {
			change = &FlowChange{Flow: name}
			t.flows[name] = change
		}
		change.Live.add(was.Counts)
		change.Drafted.add(is.Counts)
		if was.Counts == is.Counts && made.areAlike(was, is) {
			continue
		}
		change.Differing++
		samples := &change.Samples
		if is.Failed > was.Failed {
			samples = &change.failures
		}
		if len(*samples) < maxSamples {
			*samples = append(*samples, sampleOf(about, name, was, is, drafted.moves))
		}
	}
	if live.objection == nil && drafted.objection != nil {
		for _, rule := range drafted.objection.Rules {
			t.addRefusal(ruleKey{about.Object, rule, false}, about)
		}
		for _, field := range drafted.objection.Fields {
			t.addRefusal(ruleKey{about.Object, field, true}, about)
		}
	}
}

func sampleOf(s Sample, name string, was, is *acts, moves []flow.Move) Sample {
	if run := cmp.Or(is.run, was.run); run.RecordID != "" {
		s.Object, s.RecordID = run.Object, run.RecordID
	}
	if s.Live, s.Drafted = was.run.Status, is.run.Status; is.run.Status == flow.Failed {
		s.FailedAt, s.Error = is.run.FailedNode, problem.Shorten(is.run.Error, 300)
	}
	for _, move := range moves[is.run.FirstMove:is.run.EndOfMoves] {
		if move.Flow == name && move.From == "" && len(s.Path) < maxPath {
			s.Path = append(s.Path, move.To)
		}
	}
	return s
}

func (t tally) addRefusal(key ruleKey, about Sample) {
	if t.rules[key] == nil {
		t.rules[key] = &RuleChange{Object: key.object, Rule: key.rule, IsField: key.isField}
	}
	change := t.rules[key]
	if change.Refused++; len(change.Samples) < maxSamples {
		change.Samples = append(change.Samples, about)
	}
}

func (t tally) report(e *Evidence) {
	e.Moves = t.moves
	for _, name := range slices.Sorted(maps.Keys(t.flows)) {
		if change := t.flows[name]; change.Differing > 0 {
			change.Samples = append(change.failures, change.Samples...)
			e.Flows = append(e.Flows, change)
		}
	}
	e.Rules = slices.AppendSeq(e.Rules, maps.Values(t.rules))
	slices.SortFunc(e.Rules, func(a, b *RuleChange) int {
		return cmp.Or(cmp.Compare(a.Object, b.Object), cmp.Compare(a.Rule, b.Rule))
	})
}
