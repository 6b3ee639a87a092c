package flow

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/access"
	"github.com/draftgate/draftgate/internal/catalog"
	"github.com/draftgate/draftgate/internal/flowplan"
	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/problem"
	"github.com/draftgate/draftgate/internal/records"
	"github.com/draftgate/draftgate/internal/value"
	"github.com/draftgate/draftgate/store"
)

// savedRun is the stored form of a waiting run. It names nodes by id, and each
// flow by the version with which it started.
type savedRun struct {
	Progress progress     `json:"progress"`
	Frames   []savedFrame `json:"frames"`
	Shelf    shelf        `json:"shelf,omitzero"`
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
}

type savedCall struct {
	Flow      string         `json:"flow"`
	Version   string         `json:"version"`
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
}

// save stores the run's frames, and the definitions that they need.
func (g *segment) save() error {
	saved := savedRun{Progress: g.progress}
	for _, f := range g.frames {
		frame := savedFrame{Returns: f.returns, Index: f.index, Items: g.pack(f.items), Results: g.pack(f.results), Pages: g.pack(f.pages), Caught: f.caught}
		for _, node := range f.pending {
			frame.Pending = append(frame.Pending, node.ID)
		}
		if f.node != nil {
			frame.Node = f.node.ID
		}
		if f.isRoot {
			if err := g.pin(f.call); err != nil {
				return err
			}
			frame.Call = &savedCall{
				Flow: f.plan.Def.Name, Version: f.version, Object: f.object, RecordID: f.id,
				Record: g.pack(f.record), Previous: g.pack(f.previous), Original: g.pack(f.original),
				Vars: g.pack(f.vars), Inputs: g.pack(f.inputs),
				Attempts: f.attempts, Paused: f.paused, Revisions: f.revisions,
			}
		}
		saved.Frames = append(saved.Frames, frame)
	}
	saved.Shelf = g.shelf
	raw, err := json.Marshal(saved, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	size := len(raw)
	for _, listSize := range g.shelf.Sizes {
		size += listSize
	}
	if size > maxStateBytes {
		return stopped(problem.TooLarge, "the run must wait, but its variables pass the limit of 32 MiB; read fewer records or fields")
	}
	g.tx().Put(states.Key(g.id()), raw)
	return nil
}

// pin keeps the call's version of its flow for as long as the run waits in it.
func (g *segment) pin(c *call) error {
	name := c.plan.Def.Name
	if c.version == "" {
		item := g.data.Catalog.Get(flowKey(name))
		c.version = versionOf(item)
		key := versions.Key(name, c.version)
		if kept, err := g.tx().Get(key); err != nil {
			return err
		} else if kept == nil {
			g.tx().Put(key, item.Raw)
		}
	}
	g.tx().Put(waitingIn.Key(name, g.id(), c.version), nil)
	return nil
}

func flowKey(name string) metadata.Key { return metadata.Key{Type: metadata.TypeFlow, Name: name} }

func versionOf(item *catalog.Entry) string {
	type version struct{}
	return catalog.Memo(item, version{}, func() string {
		digest := sha256.Sum256(item.Raw)
		return hex.EncodeToString(digest[:12])
	})
}

// planAt compiles a version of a flow against the live schema.
func planAt(tx store.Reader, live *catalog.Catalog, name, version string) (*flowplan.Plan, error) {
	item := live.Get(flowKey(name))
	if item == nil || versionOf(item) != version {
		raw, err := tx.Get(versions.Key(name, version))
		if err != nil {
			return nil, err
		}
		if raw == nil {
			return nil, stopped(problem.NotFound, "the version of the flow %s with which the run started is no longer stored", name)
		}
		type earlier struct{ name, version string }
		item = catalog.Memo(live, earlier{name, version}, func() *catalog.Entry {
			return live.With(catalog.Item{Key: flowKey(name), Raw: bytes.Clone(raw)}).Get(flowKey(name))
		})
	}
	if len(item.Errors) > 0 {
		return nil, stopped(problem.Conflict, "the version of the flow %s with which the run started no longer fits the schema: %s", name, item.Errors[0])
	}
	plan, _ := item.Compiled.(*flowplan.Plan)
	return plan, nil
}

// parked is a waiting run as it is stored.
type parked struct {
	entry *entry
	saved *savedRun
}

// findParked returns a waiting run, or nil.
func findParked(tx store.Reader, id string) (*parked, error) {
	e, err := findEntry(tx, id)
	if e == nil || e.Status != Waiting {
		return nil, err
	}
	saved, err := store.GetJSON[savedRun](tx, states.Key(id))
	if saved == nil {
		return nil, errors.Join(err, fmt.Errorf("flow: cannot read the state of the waiting run %s", id))
	}
	return &parked{e, saved}, nil
}

// resume takes a run out of the store, and drives it on from next, which
// answers the node at which it waited.
func (s *Service) resume(data *records.Session, p *parked, next func(*segment, *frame) error) (*segment, error) {
	g := s.newSegment(data)
	g.entry, g.progress, g.user = *p.entry, p.saved.Progress, nil
	g.Status, g.WaitingFor, g.Screen, g.Awaited, g.Approval = "", "", nil, nil, ""
	if last := len(g.Steps) - 1; last >= 0 && g.Steps[last].Status == Waiting {
		g.Steps = g.Steps[:last]
		if p.entry.WaitingFor != forRetry {
			g.lastingSteps = g.stepCount() + 1
		}
	}
	if g.UserID != "" {
		var err error
		if g.user, err = access.PrincipalFor(data.Tx, g.UserID, access.KindSystem, "flow "+g.Flow); err != nil && problem.CodeOf(err) != problem.Forbidden {
			return nil, err
		}
	}
	if err := s.unpark(data, p); err != nil {
		return nil, err
	}
	err := g.drive(func() error {
		if err := g.restore(p.saved); err != nil {
			return err
		}
		g.guardAll()
		return next(g, g.top())
	})
	if g.Status != Waiting {
		g.shelf = shelf{}
	}
	s.clearShelf(data.Tx, p.saved.Shelf, g.shelf)
	return g, err
}

// unpark removes all that keeps a run waiting, but for its shelf.
func (s *Service) unpark(data *records.Session, p *parked) error {
	id := p.entry.ID
	data.Tx.Delete(states.Key(id))
	for _, frame := range p.saved.Frames {
		if c := frame.Call; c != nil {
			data.Tx.Delete(waitingIn.Key(c.Flow, id, c.Version))
		}
	}
	return errors.Join(s.tasks.Cancel(data.Tx, id), s.deliveries.Cancel(data.Tx, id), closeApproval(data, p.saved.Progress.Approval))
}

func (g *segment) restore(saved *savedRun) (err error) {
	unpack := func(v value.JSON) any { return g.unpack(saved.Shelf, v, &err) }
	var c *call
	for _, from := range saved.Frames {
		if s := from.Call; s != nil {
			plan, err := planAt(g.base, g.data.Catalog, s.Flow, s.Version)
			if err != nil {
				return err
			}
			c = &call{
				plan: plan, version: s.Version, attempts: s.Attempts, paused: s.Paused, revisions: s.Revisions,
				subject: subject{object: s.Object, id: s.RecordID, record: unpack(s.Record), previous: unpack(s.Previous), original: unpack(s.Original)},
			}
			c.vars, _ = unpack(s.Vars).(map[string]any)
			c.inputs, _ = unpack(s.Inputs).(map[string]any)
		}
		f := &frame{call: c, isRoot: from.Call != nil, returns: from.Returns, node: c.plan.Node(from.Node)}
		f.index, f.caught = from.Index, from.Caught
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
