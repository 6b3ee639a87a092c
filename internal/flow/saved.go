package flow

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow/approval"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

// savedRun is the stored form of a waiting run. It names nodes by id, records by
// object and id, and each flow by the version with which it started.
type savedRun struct {
	Progress progress     `json:"progress"`
	Frames   []savedFrame `json:"frames"`
	Legend   legend       `json:"shelf,omitzero"`
	// Restart is set in the checkpoint of a failed run.
	Restart *restart `json:"restart,omitzero"`
}

type savedFrame struct {
	// Call is set on the root frame of a flow; the frames above share it.
	Call    *savedCall     `json:"call,omitzero"`
	Pending []string       `json:"pending,omitzero"`
	Returns map[string]int `json:"returns,omitzero"`
	Node    string         `json:"node,omitzero"`
	Index   int            `json:"index,omitzero"`
	Items   value.JSON     `json:"items"`
	Results value.JSON     `json:"results"`
	Pages   value.JSON     `json:"pages"`
	Caught  bool           `json:"caught,omitzero"`

	LeftOut      int            `json:"leftOut,omitzero"`
	WritesBefore map[string]int `json:"writesBefore,omitzero"`
	Batch        *batch         `json:"batch,omitzero"`
	// Values are by their fields' ids.
	Values value.JSON `json:"values,omitzero"`
}

type savedCall struct {
	version
	Object    string         `json:"object,omitzero"`
	RecordID  string         `json:"recordId,omitzero"`
	Record    value.JSON     `json:"record"`
	Previous  value.JSON     `json:"previous"`
	Original  value.JSON     `json:"original"`
	Vars      value.JSON     `json:"vars"`
	Inputs    value.JSON     `json:"inputs"`
	Attempts  int            `json:"attempts,omitzero"`
	Paused    bool           `json:"paused,omitzero"`
	Revisions map[string]int `json:"revisions,omitzero"`
	HeldBack  []fieldID      `json:"heldBack,omitempty"`
}

// save stores the run's frames, and the definitions that they need.
func (g *segment) save() error {
	saved, err := g.pack()
	if err != nil {
		return err
	}
	return g.putState(saved, waitingIn)
}

// pack returns the run's stored form, and stores the long lists and the definitions to which that refers.
func (g *segment) pack() (*savedRun, error) {
	g.keepOriginals()
	saved := new(savedRun)
	p := newPacker(g)
	for _, f := range g.frames {
		frame := savedFrame{
			Returns: f.returns, Index: f.index, Items: p.pack(f.items), Results: p.pack(f.results), Pages: p.pack(f.pages), Caught: f.caught,
			LeftOut: f.leftOut, WritesBefore: f.writesBefore, Batch: f.batch,
		}
		for _, node := range f.pending {
			frame.Pending = append(frame.Pending, node.ID)
		}
		if f.node != nil {
			frame.Node = f.node.ID
			if step, isUpdate := f.node.Step.(*flowplan.UpdateRecord); isUpdate {
				frame.Values = p.pack(g.withKeys(step.Object, namingIn(g.data.Catalog, step.Object).byID(maps.All(f.values))))
			}
		}
		if f.isRoot {
			if err := g.pin(f.call); err != nil {
				return nil, err
			}
			frame.Call = &savedCall{
				version: f.version, Object: f.object, RecordID: f.id,
				Record: p.pack(f.record), Previous: p.pack(f.previous), Original: p.pack(f.original),
				Vars: p.pack(f.vars), Inputs: p.pack(f.inputs),
				Attempts: f.attempts, Paused: f.paused, Revisions: f.revisions, HeldBack: f.heldBack,
			}
		}
		saved.Frames = append(saved.Frames, frame)
	}
	if err := cmp.Or(p.err, p.keepLost()); err != nil {
		return nil, err
	}
	saved.Progress, saved.Legend, g.lists.needed = g.progress, p.legend, p.Sizes
	return saved, nil
}

// putState stores the run's state. Its keys in users, which is waitingIn or failedIn, keep the versions that it needs.
func (g *segment) putState(saved *savedRun, users store.Space) error {
	raw, err := json.Marshal(saved, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	size := len(raw)
	for _, listSize := range g.lists.needed {
		size += listSize
	}
	if size > maxStateBytes {
		return stopped(problem.TooLarge, "the run must wait, but its variables pass the limit of 32 MiB; keep less in them")
	}
	g.tx().Put(states.Key(g.id()), raw)
	for _, frame := range saved.Frames {
		if c := frame.Call; c != nil {
			pin := strconv.AppendUint(nil, c.Rename, 10)
			if saved.Restart != nil && saved.Restart.From == fromStart {
				pin = []byte(withdrawn)
			}
			g.tx().Put(users.Key(c.Flow, g.id(), c.Digest), pin)
		}
	}
	return nil
}

// parked is a waiting run, or a failed one with its checkpoint, as it is stored.
type parked struct {
	entry *entry
	saved *savedRun
	// raw is saved before it was decoded.
	raw []byte
}

// deleteState undoes putState.
func (p *parked) deleteState(tx store.Writer, users store.Space) {
	tx.Delete(states.Key(p.entry.ID))
	for _, frame := range p.saved.Frames {
		if c := frame.Call; c != nil {
			tx.Delete(users.Key(c.Flow, p.entry.ID, c.Digest))
		}
	}
}

// findParked returns a waiting run, or nil.
func findParked(tx store.Reader, id string) (*parked, error) {
	e, err := findEntry(tx, id)
	if e == nil || e.Status != Waiting {
		return nil, err
	}
	return loadState(tx, e)
}

func loadState(tx store.Reader, e *entry) (*parked, error) {
	raw, err := tx.Get(states.Key(e.ID))
	if err != nil {
		return nil, err
	}
	p := &parked{e, new(savedRun), slices.Clone(raw)}
	if err := json.Unmarshal(raw, p.saved); err != nil {
		return nil, fmt.Errorf("flow: cannot read the state of the run %s: %w", e.ID, err)
	}
	return p, nil
}

// resume loads a waiting run and continues it. It first calls next, which completes the node at which the
// run waited.
func (s *Service) resume(data *records.Session, p *parked, next func(*segment, *frame) error) (*segment, error) {
	g := s.newSegment(data)
	g.entry, g.progress, g.resumed = *p.entry, p.saved.Progress, p
	g.Status, g.WaitingFor, g.Screen, g.Awaited, g.Approval = "", "", nil, nil, ""
	if last := len(g.Steps) - 1; last >= 0 && g.Steps[last].Status == Waiting {
		g.Steps = g.Steps[:last]
		if p.entry.WaitingFor != forRetry {
			g.lastingSteps = g.stepCount() + 1
		}
	}
	if p.entry.WaitingFor == forTurn {
		g.turn = laterTurnWork
	}
	var err error
	if g.Pending, err = pendingOf(data, p); err != nil {
		return nil, err
	}
	if err := cmp.Or(g.actFor(g.UserID), s.unpark(data, p)); err != nil {
		return nil, err
	}
	err = g.drive(func() error {
		if err := g.restore(p.saved); err != nil {
			return err
		}
		dropped := g.dropGoneItem()
		if g.guardAll(); dropped {
			return g.goOn()
		}
		if !slices.Contains([]string{"", forTimer, forTurn, forRetry}, p.entry.WaitingFor) { // these bring no answer to keep
			g.answered = g.top()
		}
		return next(g, g.top())
	})
	if err != nil {
		return nil, err
	}
	if g.Status == Waiting {
		g.lists.putBack(&g.svc.lists)
		s.deleteLists(data.Tx, p.saved.Legend.Sizes, g.lists.needed)
		return g, nil
	}
	// The run's user was told that it would continue, and has no other way to learn that it failed.
	if g.Status == Failed && (g.broken || slices.Contains([]string{forTurn, forApproval}, p.entry.WaitingFor)) {
		if err := g.alertUser(); err != nil {
			return nil, err
		}
	}
	if g.Retryable {
		s.deleteLists(data.Tx, p.saved.Legend.Sizes, g.lists.needed)
		if err := s.takeBackPending(data, &g.entry, g.Pending); err != nil {
			return nil, err
		}
		return g, noteHalfApproved(data, &g.entry)
	}
	return g, cmp.Or(s.takeBackPending(data, &g.entry, g.Pending), s.discard(data.Tx, p))
}

// actFor gives the segment the rights that a user has now. It has no user if they are disabled, or the id is empty.
func (g *segment) actFor(userID string) (err error) {
	if g.user = nil; userID == "" {
		return nil
	}
	if g.user, err = auth.PrincipalFor(g.data.Tx, userID, auth.KindSystem, "flow "+g.Flow); problem.CodeOf(err) == problem.Forbidden {
		return nil
	}
	return err
}

// discard deletes what a run that has ended stored apart from its state.
func (s *Service) discard(tx store.Writer, p *parked) error {
	s.deleteLists(tx, p.saved.Legend.Sizes, nil)
	if !p.saved.Progress.HasAside {
		return nil
	}
	var keys [][]byte
	err := tx.Scan(store.Prefix(aside.Key(p.entry.ID)), func(key, _ []byte) bool {
		keys = append(keys, slices.Clone(key))
		return true
	})
	for _, key := range keys {
		tx.Delete(key)
	}
	return err
}

// unpark deletes a waiting run's state, jobs and approval. It leaves the keys that discard deletes.
func (s *Service) unpark(data *records.Session, p *parked) error {
	id := p.entry.ID
	p.deleteState(data.Tx, waitingIn)
	if request := p.saved.Progress.Approval; request != "" {
		if err := s.tasks.Cancel(data.Tx, request); err != nil {
			return err
		}
	}
	return errors.Join(s.tasks.Cancel(data.Tx, id), s.deliveries.Cancel(data.Tx, id), approval.Close(data, p.saved.Progress.Approval))
}

func (g *segment) restore(saved *savedRun) (err error) {
	saved.Legend.lendTo(g)
	unpack := func(v value.JSON) any {
		return saved.Legend.unpack(v, func(id string) []any {
			list, readErr := g.lists.load(g, id)
			err = cmp.Or(err, readErr)
			return list
		})
	}
	var c *call
	for _, from := range saved.Frames {
		if s := from.Call; s != nil {
			flow, err := s.in(g.meter.Writer, g.data.Catalog) // read unmetered, so that a cache miss does not change the work
			if err != nil {
				return err
			}
			if why, isBroken := flow.faultAhead(&from); isBroken {
				g.broken = true
				return stopped(problem.Conflict, "the version of the flow%s with which the run started no longer fits the %s", problem.ForAgents(" "+s.Flow), problem.Either("schema: "+why.Message, "app"))
			}
			c = &call{
				plan: flow.plan, names: flow.names, version: s.version, attempts: s.Attempts, paused: s.Paused, revisions: s.Revisions, heldBack: s.HeldBack,
				subject: subject{object: s.Object, id: s.RecordID, record: unpack(s.Record), previous: unpack(s.Previous), original: unpack(s.Original)},
			}
			c.vars, _ = unpack(s.Vars).(map[string]any)
			c.inputs, _ = unpack(s.Inputs).(map[string]any)
		}
		f := &frame{call: c, isRoot: from.Call != nil, returns: from.Returns, node: c.plan.Node(from.Node)}
		f.index, f.caught, f.leftOut, f.writesBefore, f.batch = from.Index, from.Caught, from.LeftOut, from.WritesBefore, from.Batch
		if values, isUpdate := unpack(from.Values).(map[string]any); isUpdate {
			object := f.node.Step.(*flowplan.UpdateRecord).Object
			f.values = namingIn(g.data.Catalog, object).byName(g.carried(object, values))
		}
		f.items, _ = unpack(from.Items).([]any)
		f.results, _ = unpack(from.Results).([]any)
		f.pages, _ = unpack(from.Pages).([]any)
		for _, id := range from.Pending {
			f.schedule(c.plan.Node(id))
		}
		g.frames = append(g.frames, f)
	}
	return err
}
