package flow

import (
	"cmp"
	"errors"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow/approval"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/store"
)

// This file keeps an approval's status field up to date, even when a run ends without a decision.

// pendingField is a status field that a run has set to pending, and that no decision has replaced yet.
type pendingField struct {
	Object   string  `json:"object"`
	RecordID string  `json:"recordId"`
	Field    fieldID `json:"field"`
	// Before is the value that the field had before it was set to pending.
	Before string `json:"before,omitzero"`
}

func (p pendingField) key(runID ...string) []byte {
	return pendingFields.Key(append([]string{p.RecordID, p.Field}, runID...)...)
}

func statusField(g *segment, f *frame, step *flowplan.Approval) fieldID {
	return namingIn(g.data.Catalog, f.object).id(f.names.live(g.data.Catalog, f.object, step.StatusField))
}

// setStatus writes the status field of the frame's approval, if that has one. It holds "approved" back while
// a further approval may write the same field, so that nothing acts on a record that is only half approved.
func setStatus(g *segment, f *frame, step *flowplan.Approval, status string) error {
	if step.StatusField == "" {
		return nil
	}
	field := statusField(g, f, step)
	f.heldBack = without(f.heldBack, field)
	if status == approval.StatusAfter(flowplan.Approve) {
		if leadsToApproval(nextIfApproved(f), writesStatus(g, f, field)) {
			f.heldBack, status = append(f.heldBack, field), approval.Pending
		}
	}
	return putStatus(g, f, field, status)
}

// without returns a copy, because a checkpoint may share the list.
func without(fields []fieldID, field fieldID) []fieldID {
	return slices.DeleteFunc(slices.Clone(fields), func(other fieldID) bool { return other == field })
}

// nextIfApproved returns the nodes with which a frame goes on if its approval is given.
func nextIfApproved(f *frame) []*flowplan.Node {
	next := slices.Clone(f.pending)
	for _, edge := range f.node.Edges {
		if edge.Branch == flowplan.Approve {
			next = append(next, edge.To)
		}
	}
	return next
}

// writesStatus returns a test for the approvals that have a status field.
func writesStatus(g *segment, f *frame, field fieldID) func(*flowplan.Approval) bool {
	return func(step *flowplan.Approval) bool { return step.StatusField != "" && statusField(g, f, step) == field }
}

// leadsToApproval reports whether a run can get from some nodes to an approval that counts.
func leadsToApproval(from []*flowplan.Node, counts func(*flowplan.Approval) bool) bool {
	ahead := slices.Clone(from)
	for i := 0; i < len(ahead); i++ {
		if step, ok := ahead[i].Step.(*flowplan.Approval); ok && counts(step) {
			return true
		}
		for _, edge := range ahead[i].Edges {
			if !slices.Contains(ahead, edge.To) {
				ahead = append(ahead, edge.To)
			}
		}
	}
	return false
}

// finishApproving writes each "approved" that was held back, once the run has passed by the further approvals.
func finishApproving(g *segment, f *frame) error {
	for _, field := range f.heldBack {
		if leadsToApproval(f.pending, writesStatus(g, f, field)) {
			continue
		}
		f.heldBack = without(f.heldBack, field)
		p := pendingField{Object: f.object, RecordID: f.id, Field: field}
		now, err := readStatus(g, f.call, p)
		if err != nil {
			return err
		}
		// A value that a step has written since stays. One that a failure has put back does not.
		if now != approval.Pending && g.pendingAt(p) >= 0 {
			continue
		}
		if err := putStatus(g, f, field, approval.StatusAfter(flowplan.Approve)); err != nil {
			return err
		}
		if f.paused { // people's decision stands, even if a later node fails
			g.keepWrites()
			g.keepAnswer(restart{From: fromTurn})
			g.lastingSteps = g.stepCount()
		}
	}
	return nil
}

// pendingAt returns the field's index among those that the run has left pending, or -1.
func (r *run) pendingAt(p pendingField) int {
	return slices.IndexFunc(r.Pending, func(other pendingField) bool { return other.RecordID == p.RecordID && other.Field == p.Field })
}

func putStatus(g *segment, f *frame, field fieldID, status string) (err error) {
	p := pendingField{Object: f.object, RecordID: f.id, Field: field}
	if p.Before, err = readStatus(g, f.call, p); err != nil {
		return err
	}
	if p.Before != status || g.pendingAt(p) < 0 {
		if err := writeStatus(g, f.call, p, status); err != nil {
			return err
		}
	}
	at := g.pendingAt(p)
	if status == approval.Pending {
		if g.tx().Put(p.key(g.id()), nil); at < 0 {
			g.Pending = append(g.Pending, p)
		}
	} else if at >= 0 {
		g.tx().Delete(p.key(g.id()))
		g.Pending = slices.Delete(g.Pending, at, at+1)
	}
	return nil
}

// readStatus returns the field's value, or "" if it is empty or the field or record no longer exists.
func readStatus(g *segment, c *call, p pendingField) (string, error) {
	name := namingIn(g.data.Catalog, p.Object).name(p.Field)
	if name == "" {
		return "", nil
	}
	record, err := g.system(c, p.Object).Get(p.Object, p.RecordID)
	if err != nil {
		return "", unlessNotFound(err)
	}
	status, _ := record.Field(name)
	text, _ := status.(string)
	return text, nil
}

func writeStatus(g *segment, c *call, p pendingField, status any) error {
	g.mirroring = true
	_, err := g.system(c, p.Object).Update(p.Object, p.RecordID, map[string]any{namingIn(g.data.Catalog, p.Object).name(p.Field): status})
	g.mirroring = false
	return unlessNotFound(err)
}

// fallbacks returns the values to which the field may be reset, best first. It is never approved again. It becomes
// rejected only if it takes nothing else, because flows would mistake that for a decision.
func (p pendingField) fallbacks(field *metadata.Field) []any {
	approved, rejected := approval.StatusAfter(flowplan.Approve), approval.StatusAfter(flowplan.Reject)
	statuses := []any{p.Before, nil}
	if p.Before == rejected {
		statuses = []any{nil, rejected}
	}
	if initial := gjson.ParseBytes(field.DefaultValue); initial.Type == gjson.String {
		statuses = append(statuses, initial.Str)
	}
	for _, option := range field.Options {
		if option.Default {
			statuses = append(statuses, option.Value)
		}
	}
	statuses = append(statuses, approval.StatusAfter(approval.Withdraw), "cancelled", "draft", rejected)
	return slices.DeleteFunc(statuses, func(status any) bool { return status == "" || status == approval.Pending || status == approved })
}

// takeBackPending resets the status fields that an ended run has left pending.
func (s *Service) takeBackPending(data *records.Session, e *entry, fields []pendingField) error {
	for _, p := range fields {
		data.Tx.Delete(p.key(e.ID))
		shared := false // another run may still ask for a decision on the same field
		if err := data.Tx.Scan(store.Prefix(p.key()), func(_, _ []byte) bool { shared = true; return false }); err != nil {
			return err
		} else if shared {
			continue
		}
		g := s.newSegment(data)
		g.entry = entry{ID: e.ID, Flow: e.Flow, RecordID: e.RecordID}
		if err := g.actFor(e.UserID); err != nil {
			return err
		}
		if err := resetStatus(g, p); err != nil {
			return err
		}
	}
	return nil
}

// resetStatus writes the first fallback that the app's rules accept. If they refuse all of them, it leaves
// the field alone, because a rule must not keep a run from ending.
func resetStatus(g *segment, p pendingField) error {
	name := namingIn(g.data.Catalog, p.Object).name(p.Field)
	if name == "" {
		return nil
	}
	for _, status := range p.fallbacks(g.data.Catalog.Objects().Object(p.Object).Field(name)) {
		g.guard(0)
		now, err := readStatus(g, nil, p)
		if now == approval.Pending {
			err = writeStatus(g, nil, p, status)
		}
		if _, refused := errors.AsType[*failure](err); !refused {
			g.release(0)
			return err
		}
		g.undo(0)
	}
	return nil
}

// pendingOf returns a waiting run's pending fields. A run saved in store format 1 has no such list, so its
// field is taken from the approval node at which it waits.
func pendingOf(data *records.Session, run *parked) ([]pendingField, error) {
	if len(run.saved.Progress.Pending) > 0 || run.entry.WaitingFor != forApproval {
		return run.saved.Progress.Pending, nil
	}
	var c *savedCall
	var node string
	for _, frame := range run.saved.Frames {
		c, node = cmp.Or(frame.Call, c), frame.Node
	}
	flow, err := c.in(data.Tx, data.Catalog)
	if err != nil || flow.plan == nil || flow.plan.Node(node) == nil {
		return nil, err
	}
	step, _ := flow.plan.Node(node).Step.(*flowplan.Approval)
	if step == nil || step.StatusField == "" {
		return nil, nil
	}
	name := flow.names.live(data.Catalog, c.Object, step.StatusField)
	return []pendingField{{Object: c.Object, RecordID: c.RecordID, Field: namingIn(data.Catalog, c.Object).id(name)}}, nil
}
