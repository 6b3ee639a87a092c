package datachange

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/store"
)

// Op is a kind of data change.
type Op string

// The kinds.
const (
	Update Op = "update"
	Delete Op = "delete"
	Import Op = "import"
	Undo   Op = "undo"
)

// Status is how far a change has come.
type Status string

// The statuses.
const (
	Drafting  Status = "drafting"
	Drafted   Status = "drafted"
	Running   Status = "running"
	Applied   Status = "applied"
	Failed    Status = "failed"
	Discarded Status = "discarded"
)

// Counts says what becomes of the records or rows. Applying moves those that it leaves to Refused or Skipped.
type Counts struct {
	Create    int `json:"create"`
	Update    int `json:"update"`
	Delete    int `json:"delete"`
	Unchanged int `json:"unchanged"`
	Refused   int `json:"refused"`
	// Skipped counts the records that are left because someone else has changed them.
	Skipped int `json:"skipped"`
}

// Writes is how many records are created, updated or deleted.
func (c Counts) Writes() int { return c.Create + c.Update + c.Delete }

func (c *Counts) of(op records.Op) *int {
	switch op {
	case records.Create:
		return &c.Create
	case records.Delete:
		return &c.Delete
	}
	return &c.Update
}

// plan is all that is stored of a change, besides its steps.
type plan struct {
	ID      string `json:"id"`
	Op      Op     `json:"op"`
	Summary string `json:"summary,omitzero"`
	Status  Status `json:"status"`
	// By is the drafter, as the cause of the writes.
	By        records.Cause `json:"by"`
	DraftedAt time.Time     `json:"draftedAt"`
	// Due is when the plan next ages: a draft that has stalled fails, one that waits expires, and one that
	// has ended loses its steps, and later the rest.
	Due time.Time `json:"due"`

	// Object is the one that the change is about, if there is one. Where has its fields by their keys.
	Object uint64            `json:"object,omitzero"`
	Where  *filter.Stored    `json:"where,omitzero"`
	Key    *records.MatchKey `json:"key,omitzero"`
	File   *ImportedFile     `json:"file,omitzero"`
	Of     *Subject          `json:"of,omitzero"`
	// Slots has the objects that the steps write, with the fields that they give.
	Slots map[uint64][]codec.Slot `json:"slots,omitzero"`
	// Flows has the version of each flow that could be triggered when the steps were tried.
	Flows map[string]uint64 `json:"flows,omitzero"`

	Counts Counts `json:"counts"`
	// Lengths is the number of entries in each List.
	Lengths [listCount]int `json:"lengths"`
	Reach   []reach        `json:"reach,omitzero"`
	Effects Effects        `json:"effects,omitzero"`
	// Sent is what the flows whose writes an undo takes back have sent out.
	Sent  Effects `json:"sent,omitzero"`
	Notes []words `json:"notes,omitzero"`
	// Failure says why a change failed or was discarded.
	Failure words `json:"failure,omitzero"`
	// Cleared is set once the steps are removed.
	Cleared bool `json:"cleared,omitzero"`

	// Done is how many entries of Writes have been dealt with.
	Done              int    `json:"done,omitzero"`
	AppliedBy         string `json:"appliedBy,omitzero"`
	SkipAfterTriggers bool   `json:"skipAfterTriggers,omitzero"`
	// KeepSeconds is how long the steps, which tell what was done and what was left, outlast the end.
	KeepSeconds int       `json:"keepSeconds,omitzero"`
	EndedAt     time.Time `json:"endedAt,omitzero"`
}

// words is a problem.Term that is stored with both of its wordings.
type words struct {
	Agent  string `json:"agent"`
	Person string `json:"person"`
}

// reach counts the records of one object that deletions also delete or unlink.
type reach struct {
	Object  uint64 `json:"object"`
	Deleted bool   `json:"deleted,omitzero"`
	Count   int    `json:"count"`
}

// addReach adds records to the counts, or with a sign of -1 takes them off.
func addReach(counts []reach, reached []records.Reached, sign int) []reach {
	for _, other := range reached {
		i := slices.IndexFunc(counts, func(r reach) bool { return r.Object == other.Object && r.Deleted == other.Deleted })
		if i < 0 {
			i, counts = len(counts), append(counts, reach{Object: other.Object, Deleted: other.Deleted})
		}
		counts[i].Count += sign
	}
	return counts
}

func loadPlan(tx store.Reader, id string) (*plan, error) {
	return store.GetJSON[plan](tx, plans.Key(id))
}

func (p *plan) save(tx store.Writer) error { return store.PutJSON(tx, plans.Key(p.ID), p) }

// clone returns a copy that can be changed without changing p.
func (p *plan) clone() *plan {
	c := *p
	c.Slots, c.Reach, c.Effects = maps.Clone(p.Slots), slices.Clone(p.Reach), slices.Clone(p.Effects)
	return &c
}

const maxNotes = 20

func (p *plan) note(note problem.Term) {
	if len(p.Notes) < maxNotes && !slices.Contains(p.Notes, words(note)) {
		p.Notes = append(slices.Clip(p.Notes), words(note))
	}
}

// end gives the change its last status. reason is nil if it was applied.
func (p *plan) end(tx store.Writer, status Status, now time.Time, reason error) {
	p.Status, p.EndedAt, p.Due = status, now.UTC(), now.Add(time.Duration(p.KeepSeconds)*time.Second)
	if reason != nil {
		p.Failure = words(problem.WordsOf(reason))
	}
	p.Where = nil // it may hold a record's values
	tx.Delete(waiting.Key(p.By.UserID, p.ID))
}

var errOutdated = problem.Refuse(problem.Conflict, "", "a field or an object that this change uses has since been removed or converted; discard the change, and draft it again")

// checkFits refuses a plan whose fields are no longer all in the app. It returns the filter under today's names.
func (p *plan) checkFits(live *catalog.Catalog) (*filter.Filter, error) {
	for object, slots := range p.Slots {
		if !records.HasSlots(live, object, slots) {
			return nil, errOutdated
		}
	}
	if p.Key != nil && !records.HasSlots(live, p.Key.Object, p.Key.Slots) {
		return nil, errOutdated
	}
	return restoreFilter(live, records.NameOfObject(live, p.Object), p.Where)
}

// flowVersions returns the version of each flow that the plan's writes could start under a catalog.
func (p *plan) flowVersions(live *catalog.Catalog) map[string]uint64 {
	versions := map[string]uint64{}
	if p.Op == Undo {
		return versions
	}
	add := func(name string) {
		if item, found := live.Item(metadata.Key{Type: metadata.TypeFlow, Name: name}); found && live.Flow(name) != nil && live.Flow(name).Def.Enabled() {
			versions[name] = item.Version
		}
	}
	for object := range p.Slots {
		for _, flow := range live.FlowsOn(records.NameOfObject(live, object)) {
			add(flow.Def.Name)
		}
	}
	for _, effect := range p.Effects {
		add(effect.Flow)
	}
	return versions
}

// untriedFlows names the flows that have been published or changed since the steps were tried.
func (p *plan) untriedFlows(live *catalog.Catalog) (names []string) {
	for name, version := range p.flowVersions(live) {
		if tried, known := p.Flows[name]; !known || tried != version {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// revision stands for all that a person reviews. It changes if the change could start a flow that they have not been shown.
func (p *plan) revision(live *catalog.Catalog) string {
	h := sha256.New()
	_, _ = fmt.Fprintln(h, p.ID, p.Status == Drafting)
	if p.Status == Drafted {
		versions := p.flowVersions(live)
		for _, name := range p.untriedFlows(live) {
			_, _ = fmt.Fprintln(h, name, versions[name])
		}
	}
	return hex.EncodeToString(h.Sum(nil)[:8])
}

// Effects is what the flows that a change starts would do, flow by flow.
type Effects []Effect

// Effect counts what one flow would do.
type Effect struct {
	Flow          string `json:"flow"`
	Runs          int    `json:"runs"`
	Failed        int    `json:"failed,omitzero"`
	Writes        int    `json:"writes,omitzero"`
	Notifications int    `json:"notifications,omitzero"`
	Approvals     int    `json:"approvals,omitzero"`
	Calls         int    `json:"calls,omitzero"`
	// FailedAt is the node at which the first failed run stops. Its error is left out, since it may quote a record.
	FailedAt string `json:"failedAt,omitzero"`
	// Hosts are the first few that are called.
	Hosts []string `json:"hosts,omitzero"`
}

// Of returns a flow's entry, which it adds if there is none. The pointer is valid until the next call.
func (all *Effects) Of(flow string) *Effect {
	i := slices.IndexFunc(*all, func(e Effect) bool { return e.Flow == flow })
	if i < 0 {
		i, *all = len(*all), append(*all, Effect{Flow: flow})
	}
	return &(*all)[i]
}

const maxHosts = 5

// AddCall counts a call to a host.
func (e *Effect) AddCall(host string) {
	if e.Calls++; host != "" && len(e.Hosts) < maxHosts && !slices.Contains(e.Hosts, host) {
		e.Hosts = append(slices.Clip(e.Hosts), host)
	}
}
